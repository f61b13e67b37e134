/* SPDX-License-Identifier: BSD-3-Clause */

/* The parser of send WQEs. It has no state and follows no pointer. */

#ifndef HCA_SIM_WQE_H
#define HCA_SIM_WQE_H

#include "device/memory.h"
#include "device/model.h"
#include "device/packet/bytes.h"
#include "device/packet/tunnel.h"

/* A send ring is made of WQE basic blocks (WQEBBs). A WQE's size, DS, counts 16-byte segments. */
#define WQEBB_SIZE 64
#define DS_SIZE 16
#define DS_PER_WQEBB (WQEBB_SIZE / DS_SIZE)
#define WQE_MAX_DS 63
#define WQE_MAX_SIZE 1024

#define WQE_INLINE_DATA 0x80000000U

enum wqe_opcode {
	WQE_NOP = 0x00,
	WQE_SEND_INVALIDATE = 0x01,
	WQE_WRITE = 0x08,
	WQE_WRITE_IMMEDIATE = 0x09,
	WQE_SEND = 0x0a,
	WQE_SEND_IMMEDIATE = 0x0b,
	WQE_TSO = 0x0e,
	WQE_READ = 0x10,
	WQE_COMPARE_SWAP = 0x11,
	WQE_FETCH_ADD = 0x12,
	WQE_MASKED_COMPARE_SWAP = 0x14,
	WQE_MASKED_ADD = 0x15,
	WQE_UMR = 0x25,
	WQE_ENHANCED_MPW = 0x29,
};

enum wqe_completion {
	WQE_COMPLETE_ON_ERROR,
	WQE_COMPLETE_ON_FIRST_ERROR,
	WQE_COMPLETE_ALWAYS,
	WQE_COMPLETE_WITH_EVENT,
};

enum wqe_checksum {
	WQE_CHECKSUM_INNER_L3 = 0x10,
	WQE_CHECKSUM_INNER_L4 = 0x20,
	WQE_CHECKSUM_L3 = 0x40,
	WQE_CHECKSUM_L4 = 0x80,
};

/* The control segment, decoded: struct mlx5_wqe_ctrl_seg in rdma-core's mlx5dv.h. */
struct wqe_control {
	uint32_t queue_number;
	uint32_t immediate; /* or a key. In an Ethernet WQE newer cards read a TIS number here. */
	uint16_t index;
	uint8_t opcode;
	uint8_t opmod;
	uint8_t ds;
	enum wqe_completion completion;
};

struct wqe_segment {
	const uint8_t *data;	/* NULL for a pointer segment, until it is translated */
	struct pointer pointer; /* of inline data, only the length */
	bool is_inline;
};

struct wqe {
	struct wqe_control control;
	uint8_t checksums;
	struct parser_hints hints;
	bool parser_first;
	bool insert_vlan;
	uint16_t vlan_type, vlan_tci;
	uint16_t mss;
	uint32_t header_length; /* if not 0, the inline header is the first segment */
	struct layers layers;	/* TSO only */
	uint64_t length;	/* of all segments */
	uint32_t segment_count;
	struct wqe_segment segments[WQE_MAX_DS];
};

static inline struct wqe_control
wqe_read_control(const uint8_t *bytes)
{
	return (struct wqe_control){
		.opmod = bytes[0],
		.index = load_be16(bytes + 1),
		.opcode = bytes[3],
		.queue_number = load_be32(bytes + 4) >> 8,
		.ds = bytes[7],
		.immediate = load_be32(bytes + 12),
		.completion = (bytes[11] >> 2) & 3,
	};
}

/* A WQE of an illegal size counts as one WQEBB, so that a walk over a ring always advances. */
static inline uint16_t
wqebb_count(const struct wqe_control *control)
{
	if (control->ds == 0 || control->ds > WQE_MAX_DS)
		return 1;
	return (control->ds + DS_PER_WQEBB - 1) / DS_PER_WQEBB;
}

static inline struct pointer
wqe_read_pointer(const uint8_t *bytes)
{
	return (struct pointer){
		.length = load_be32(bytes),
		.key = load_be32(bytes + 4),
		.address = load_be64(bytes + 8),
	};
}

/* Each returns 0, or -EINVAL and a violation. */
int wqe_check_size(const struct wqe_control *control, struct violation *violation);

/* Add the data segments from this byte to the WQE's end. */
int wqe_parse_data(const uint8_t *bytes, uint32_t offset, struct wqe *wqe,
		   struct violation *violation);

/*
 * Decode the wqebb_count() contiguous WQEBBs at bytes, and check every rule that needs nothing
 * else. Returns 0, or a negative errno and a violation.
 */
int wqe_parse(const uint8_t *bytes, const struct model *model, struct wqe *wqe,
	      struct violation *violation);

void wqe_trace_data(const struct wqe *wqe);
void wqe_trace(const struct queue_name *queue, const struct wqe *wqe);

#endif /* HCA_SIM_WQE_H */
