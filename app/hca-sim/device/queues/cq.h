/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion queues, plain and compressed. */

#ifndef HCA_SIM_CQ_H
#define HCA_SIM_CQ_H

#include <assert.h>
#include <endian.h>
#include <stddef.h>

#include "device/model.h"
#include "device/pcie.h"
#include "device/report.h"

enum cqe_opcode {
	CQE_SEND = 0,
	CQE_WRITTEN_IMMEDIATE = 1,
	CQE_RECEIVE = 2,
	CQE_RECEIVE_IMMEDIATE = 3,
	CQE_RECEIVE_INVALIDATE = 4,
	CQE_SEND_ERROR = 13,
	CQE_RECEIVE_ERROR = 14,
	CQE_INVALID = 15,
};

#define CQE_OPCODE_SHIFT 4
#define CQE_SOLICITED 0x02
/* The payload lies in the first bytes of the CQE, and not in the WQE's buffers. */
#define CQE_SCATTERED 0x04
#define CQE_SCATTER_SIZE 32

/* The parts of a striding queue's byte count. */
#define CQE_MAX_LENGTH 0xffffU
#define CQE_STRIDES_SHIFT 16
#define CQE_MAX_STRIDES 0x7fffU
#define CQE_FILLER 0x80000000U

#define CQE_LRO_PUSH 0x40
#define CQE_LRO_SEGMENTS_SHIFT 24

enum verdict {
	VERDICT_L2_OK = 1 << 0,
	VERDICT_L3_OK = 1 << 1,
	VERDICT_L4_OK = 1 << 2,
};

enum tunnel_info {
	INFO_TUNNELLED = 1 << 0,
	INFO_OUTER_IPV6 = 1 << 1,
};

enum header_type {
	TYPE_VLAN_STRIPPED = 1 << 0,
	TYPE_IP_OPTIONS = 1 << 1,
	TYPE_IPV6 = 1 << 2,
	TYPE_IPV4 = 2 << 2,
	TYPE_TCP_WITHOUT_ACK = 1 << 4,
	TYPE_UDP = 2 << 4,
	TYPE_TCP_BARE_ACK = 3 << 4,
	TYPE_TCP_ACK_AND_DATA = 4 << 4,
	TYPE_FRAGMENT = 1 << 7,
};

/* A CQE, big-endian: struct mlx5_cqe64 in Linux's mlx5/device.h. */
struct cqe {
	uint8_t tunnel_info;
	uint8_t unused_1;
	uint16_t striding_wqe;
	struct {
		uint8_t flags;
		uint8_t min_ttl;
		uint16_t window;
		uint32_t acknowledgment;
	} lro;
	uint32_t hash;
	uint8_t hash_type;
	uint8_t unused_17[3];
	uint16_t checksum;
	uint8_t unused_22[6];
	uint8_t verdicts;
	uint8_t header_types;
	uint16_t vlan_tci;
	uint32_t user_index; /* and above it, the number of segments in an LRO session */
	uint8_t unused_36[8];
	uint32_t byte_count;
	union {
		uint64_t timestamp;
		struct {
			uint8_t unused_48[7];
			uint8_t syndrome;
		};
	};
	union {
		uint32_t opcode_and_queue;
		uint32_t flow_tag;
	};
	uint16_t wqe_counter; /* of a striding queue, the first stride */
	uint8_t signature;
	uint8_t op_own;
};

static_assert(sizeof(struct cqe) == 64, "a CQE has 64 bytes");
static_assert(offsetof(struct cqe, syndrome) == 55, "the syndrome is byte 55");

static inline bool
cqe_is_merged(const struct cqe *cqe)
{
	return be32toh(cqe->user_index) >> CQE_LRO_SEGMENTS_SHIFT > 1;
}

/* A compressed CQE: struct mlx5_mini_cqe8 in Linux's mlx5/device.h. */
struct mini_cqe {
	union {
		uint32_t hash;
		struct {
			uint16_t checksum;
			uint16_t stride;
		};
	};
	uint32_t byte_count;
};

enum cq_mini_format {
	CQ_MINI_HASH,
	CQ_MINI_CHECKSUM,
	CQ_MINI_CHECKSUM_AND_STRIDE,
};

/* How the CQs of a port behave in this round. */
struct cq_manner {
	bool late;
	bool hostile;
	bool wrap; /* sessions may cross the ring's end */
};

struct cq {
	/* Set by the creator, with all else zero. */
	struct queue_name name;
	uint8_t *ring;
	_Atomic uint32_t *record; /* the consumer index, then the request for an event */
	uint32_t size;
	uint32_t stride;
	bool ignore_overrun;
	enum wire_compress compress;
	enum cq_mini_format mini_format;
	const struct cq_manner *manner;
	struct pcie *pcie;
	uint64_t random;
	void (*notify)(struct cq *cq);	/* raises a completion event, if set */
	void (*overran)(struct cq *cq); /* may be NULL */
	bool trapped; /* Requests for events come by cq_arm(), and not from the record. */

	uint32_t producer;
	bool overrun;
	bool striding; /* a striding queue completes here */
	bool armed;
	uint32_t armed_at; /* the consumer index that software gave */
	bool solicited_only;
	uint32_t solicited_end; /* the producer after the last solicited or failed completion */
	uint32_t events;
	uint32_t spent_sequence; /* of the request that raised the last event */
	uint32_t withheld;	 /* slots before the producer that software cannot see yet */

	/* Receive completions that are held back in case more like them follow. */
	struct cqe title;
	struct mini_cqe minis[MODEL_MAX_SESSION];
	uint32_t held;
	uint32_t session_limit;
	uint16_t next_counter; /* the WQE counter that a completion needs to join them */
};

/* How many CQs have overrun. While this stays the same, no round has to search for one. */
extern uint32_t cq_overruns;

/* Whether the adapter takes a new CQ's number of entries and their size. */
static inline bool
cq_size_is_valid(const struct cq *cq)
{
	return cq->size <= MODEL_MAX_CQ_ENTRIES &&
	       (cq->stride == sizeof(struct cqe) || cq->stride == 2 * sizeof(struct cqe));
}

static inline bool
cq_mini_format_is_offered(const struct model *model, enum cq_mini_format format)
{
	return format != CQ_MINI_CHECKSUM_AND_STRIDE || model->striding_rq;
}

/* Write a completion now. `queue` is the name to report if a rule turns out to be broken. */
void cq_complete(struct cq *cq, const struct cqe *cqe, const struct queue_name *queue);

/* Like cq_complete(), for RDMA, whose fields lie where the hostile mode would put noise. */
void cq_complete_rdma(struct cq *cq, const struct cqe *cqe, const struct queue_name *queue);

/* Like cq_complete(), for a received frame, whose completion may be held until cq_flush(). */
void cq_complete_receive(struct cq *cq, const struct cqe *cqe, const struct queue_name *queue);

/* Like cq_complete_receive(), for one of `left` error CQEs that form a session of their own. */
void cq_complete_error_run(struct cq *cq, const struct cqe *cqe, uint32_t left,
			   const struct queue_name *queue);

void cq_flush(struct cq *cq);

/* Let software see the completions that the fault `late` has withheld. */
void cq_release(struct cq *cq);

/* Call before the first cq_serve_events(). */
void cq_enable_events(struct cq *cq, void (*notify)(struct cq *cq));

/* A request for an event, as software writes it to the register and to the record. */
void cq_arm(struct cq *cq, uint32_t request);

/* Take software's request for an event, and raise it once there are completions to read. */
void cq_serve_events(struct cq *cq);

/* Whether the ring or the doorbell record lies in the range. */
bool cq_uses_memory(const struct cq *cq, const void *start, size_t length);

#endif /* HCA_SIM_CQ_H */
