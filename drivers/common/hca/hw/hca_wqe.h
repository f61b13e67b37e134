/* SPDX-License-Identifier: BSD-3-Clause */

/* What the adapter reads and writes in its rings. */

#ifndef HCA_WQE_H
#define HCA_WQE_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#include <rte_byteorder.h>

/* A send WQE starts on a 64-byte block and is measured in 16-byte units. */
#define HCA_UNIT_SIZE 16u
#define HCA_BLOCK_UNITS 4u
/* The size field holds 63, but drivers known to work on cards stop here. */
#define HCA_WQE_MAX_UNITS 60u
/* The control and Ethernet segments. */
#define HCA_WQE_HEAD_UNITS 2u

enum hca_opcode {
	HCA_OP_NOP = 0x00,
	HCA_OP_SEND_INVALIDATE = 0x01,
	HCA_OP_WRITE = 0x08,
	HCA_OP_WRITE_IMMEDIATE = 0x09,
	HCA_OP_SEND = 0x0a,
	HCA_OP_SEND_IMMEDIATE = 0x0b,
	HCA_OP_TSO = 0x0e,
	HCA_OP_READ = 0x10,
	HCA_OP_COMPARE_SWAP = 0x11,
	HCA_OP_FETCH_ADD = 0x12,
	HCA_OP_MASKED_COMPARE_SWAP = 0x14,
	HCA_OP_MASKED_FETCH_ADD = 0x15,
	HCA_OP_CHANGE_KEY = 0x25,
	HCA_OP_EMPW = 0x29,
};

/* Without either, a failed queue would complete every WQE and overrun its small CQ. */
#define HCA_COMPLETE_FIRST_ERROR 0x04
#define HCA_COMPLETE_ALWAYS 0x08

struct hca_ctrl_seg {
	rte_be32_t index_opcode; /* modifier 8, block counter 16, opcode 8 */
	rte_be32_t qpn_units;	 /* queue number 24, size in units 8 */
	uint8_t reserved[3];
	uint8_t flags;
	/* Or a key. Zero in an Ethernet WQE: newer cards read a TIS number here. */
	rte_be32_t immediate;
};

#define HCA_CSUM_INNER_L3 0x10
#define HCA_CSUM_INNER_L4 0x20
#define HCA_CSUM_L3 0x40
#define HCA_CSUM_L4 0x80

#define HCA_PARSER_INNER_IPV6 0x01
#define HCA_PARSER_INNER_UDP 0x02
#define HCA_PARSER_OUTER_IPV6 0x10
#define HCA_PARSER_OUTER_UDP 0x20

/* Inline header bytes that lie within the Ethernet segment; the rest follows it. */
#define HCA_ETH_INLINE_BYTES 2u
/* An Ethernet header with one tag: it fills the segment and exactly one more unit. */
#define HCA_L2_INLINE 18u
#define HCA_MAX_INLINE_HEADER 192u

struct hca_eth_seg {
	uint8_t outer_l4, outer_l3, inner_l4, inner_l3; /* offsets in 2-byte words */
	uint8_t checksums;
	uint8_t parser;
	rte_be16_t mss;
	rte_be32_t metadata;
	rte_be16_t inline_len;
	uint8_t inline_start[HCA_ETH_INLINE_BYTES];
};

/* In a length: the data follows in place of the key and address. */
#define HCA_INLINE_DATA 0x80000000u

struct hca_data_seg {
	rte_be32_t len;
	rte_be32_t lkey;
	rte_be64_t addr;
};

union hca_unit {
	struct hca_ctrl_seg ctrl;
	struct hca_eth_seg eth;
	struct hca_data_seg data;
	uint8_t bytes[HCA_UNIT_SIZE];
};

/* The last byte of a CQE: opcode 4, format 2, solicited 1, owner 1. */
#define HCA_CQE_OWNER 0x01
#define HCA_CQE_SOLICITED 0x02
#define HCA_CQE_COMPRESSED 0x0c
#define HCA_CQE_OPCODE 0xf0
#define HCA_CQE_SENT 0x00
#define HCA_CQE_RECEIVED 0x20
#define HCA_CQE_INVALID 0xf0

#define HCA_CQE_TUNNELLED 0x01

/* hca_cqe.headers. In a tunnelled packet the types are those of the inner headers. */
#define HCA_CQE_VLAN_STRIPPED 0x0001
#define HCA_CQE_L3_TYPE 0x000c
#define HCA_CQE_L3_IPV6 0x0004
#define HCA_CQE_L3_IPV4 0x0008
#define HCA_CQE_L4_TYPE 0x0070
#define HCA_CQE_L4_TCP 0x0010
#define HCA_CQE_L4_UDP 0x0020
#define HCA_CQE_L4_TCP_EMPTY_ACK 0x0030
#define HCA_CQE_L4_TCP_ACK 0x0040
#define HCA_CQE_FRAGMENT 0x0080
#define HCA_CQE_L3_OK 0x0200
#define HCA_CQE_L4_OK 0x0400
#define HCA_CQE_HEADER_BITS 0x07ff

#define HCA_FLOW_TAG_MASK 0xffffffu

/* A byte count on a striding queue. A filler has no packet, and uses up the rest of a WQE. */
#define HCA_STRIDE_LEN_MASK 0xffffu
#define HCA_STRIDE_COUNT_SHIFT 16
#define HCA_STRIDE_COUNT_MASK 0x3fffu
#define HCA_STRIDE_FILLER 0x80000000u
/* A striding WQE has a header unit, which a cyclic queue leaves zero, and then its pointer. */
#define HCA_STRIDING_WQE_UNITS 2u
/* net_mlx5's choice at MTU 1500: any such frame takes one stride. */
#define HCA_LOG_STRIDE 11u

#define HCA_SYNDROME_LENGTH 0x01
#define HCA_SYNDROME_FLUSHED 0x05

/*
 * A compression session of N packets takes N slots. The first, the title, has
 * what the packets share, and N as its byte count. Arrays of eight minis lie
 * 1, 8, 16... slots after it, and the other slots are not written.
 */
#define HCA_MINIS_PER_ARRAY 8u

struct hca_mini_cqe {
	rte_be32_t rss_hash;
	rte_be32_t byte_count;
};

struct hca_cqe {
	uint8_t tunnel;
	uint8_t reserved1[11];
	rte_be32_t rss_hash;
	uint8_t rss_hash_type;
	uint8_t reserved17[7];
	rte_be32_t source_qpn;
	rte_be16_t headers;
	rte_be16_t vlan_tci;
	uint8_t reserved32[4];
	rte_be32_t immediate;
	uint8_t reserved40[4];
	rte_be32_t byte_count;
	union {
		rte_be64_t timestamp;
		struct {
			uint8_t reserved48[6];
			uint8_t vendor_syndrome;
			uint8_t syndrome;
		};
	};
	union {
		rte_be32_t flow_tag;
		rte_be32_t qpn; /* of RDMA */
	};
	rte_be16_t wqe_counter;
	uint8_t reserved62;
	uint8_t op_own;
};

static_assert(sizeof(union hca_unit) == HCA_UNIT_SIZE, "segments are one unit long");
static_assert(offsetof(struct hca_cqe, headers) == 28, "CQE layout");
static_assert(offsetof(struct hca_cqe, byte_count) == 44, "CQE layout");
static_assert(offsetof(struct hca_cqe, syndrome) == 55, "CQE layout");
static_assert(sizeof(struct hca_cqe) == HCA_MINIS_PER_ARRAY * sizeof(struct hca_mini_cqe),
	      "an array of minis fills a slot");

static inline void
hca_point(struct hca_data_seg *seg, uintptr_t addr, uint32_t len, rte_be32_t lkey)
{
	seg->len = rte_cpu_to_be_32(len);
	seg->lkey = lkey;
	seg->addr = rte_cpu_to_be_64(addr);
}

static inline unsigned int
hca_blocks(unsigned int units)
{
	return (units + HCA_BLOCK_UNITS - 1) / HCA_BLOCK_UNITS;
}

static inline unsigned int
hca_ctrl_units(const struct hca_ctrl_seg *ctrl)
{
	return rte_be_to_cpu_32(ctrl->qpn_units) & 0x3f;
}

/* Units that the control and Ethernet segments take with this much inline header. */
static inline unsigned int
hca_head_units(unsigned int inline_len)
{
	return HCA_WQE_HEAD_UNITS +
	       (inline_len + HCA_UNIT_SIZE - 1 - HCA_ETH_INLINE_BYTES) / HCA_UNIT_SIZE;
}

/* Units that an inline data segment of this many bytes takes. */
static inline unsigned int
hca_inline_units(unsigned int len)
{
	return (len + (unsigned int)sizeof(rte_be32_t) + HCA_UNIT_SIZE - 1) / HCA_UNIT_SIZE;
}

#endif /* HCA_WQE_H */
