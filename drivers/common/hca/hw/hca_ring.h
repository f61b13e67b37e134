/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Completion, send and receive rings. The inline functions are the data path,
 * and hold every barrier of the driver. The others call verbs, and work in the
 * primary process only. Counters run freely and are masked on use.
 */

#ifndef HCA_RING_H
#define HCA_RING_H

#include <stdbool.h>
#include <sys/types.h>

#include <rte_atomic.h>
#include <rte_common.h>

#include "hw/hca_wqe.h"

struct hca_device;
struct ibv_comp_channel;
struct ibv_cq;

/*
 * The adapter counts from 0, in 16 bits for WQEs and 24 for CQEs. We count in
 * 32, from just short of the wrap, so that a fault there shows within seconds.
 */
#define HCA_WQE_ORIGIN 0xffff0000u
#define HCA_CQE_ORIGIN 0xff000000u

struct hca_cq {
	struct hca_cqe *cqes;
	volatile rte_be32_t *record;
	uint32_t ci;
	uint32_t mask;
	volatile uint64_t *arm_register;
	uint32_t cqn;
};

struct hca_sq {
	struct hca_cq cq;
	union hca_unit *units;
	volatile rte_be32_t *record;
	volatile uint64_t *doorbell; /* as the primary process maps it */
	uint32_t pi, ci;	     /* in blocks */
	uint32_t mask;
	uint32_t qpn; /* shifted to its place in the control segment */
	uint32_t rate_kbps;
	off_t doorbell_page;
	struct ibv_qp *qp;
	struct ibv_cq *verbs_cq;
};

/* Steering may still point at a receive queue that its owner has let go. */
struct hca_rq_handle {
	struct ibv_wq *wq;
	struct ibv_cq *cq;
	unsigned int refs;
	uint32_t events; /* that its channel has delivered */
};

struct hca_rq {
	struct hca_cq cq;
	struct hca_data_seg *segs;
	volatile rte_be32_t *record;
	uint32_t pi, ci; /* in WQEs */
	uint32_t mask;
	struct hca_rq_handle *handle;
};

struct hca_rq_conf {
	unsigned int wqes;
	unsigned int segs_per_wqe;
	unsigned int log_strides; /* per WQE; 0 for a WQE per packet */
	int socket;
	struct ibv_comp_channel *channel; /* for interrupts, or NULL */
	bool compress;
	bool strip_vlan;
};

static __rte_always_inline struct hca_cqe *
hca_cq_slot(const struct hca_cq *cq, uint32_t index)
{
	return &cq->cqes[index & cq->mask];
}

/* Mini n of the session whose title is at this index. */
static __rte_always_inline const struct hca_mini_cqe *
hca_cq_mini(const struct hca_cq *cq, uint32_t title, uint32_t n)
{
	uint32_t array = RTE_MAX(RTE_ALIGN_FLOOR(n, HCA_MINIS_PER_ARRAY), 1u);

	return (const struct hca_mini_cqe *)hca_cq_slot(cq, title + array) +
	       n % HCA_MINIS_PER_ARRAY;
}

/* A slot's opcode and format, with HCA_CQE_OWNER set if it is left from the lap before. */
static __rte_always_inline unsigned int
hca_cq_kind(const struct hca_cq *cq, uint32_t index)
{
	unsigned int lap = (index & (cq->mask + 1)) != 0;

	return (__atomic_load_n(&hca_cq_slot(cq, index)->op_own, __ATOMIC_RELAXED) &
		~(unsigned int)HCA_CQE_SOLICITED) ^
	       lap;
}

static __rte_always_inline bool
hca_cqe_ready(unsigned int kind)
{
	return !(kind & HCA_CQE_OWNER) && kind < HCA_CQE_INVALID;
}

/* Between seeing that a CQE is ready, and reading it or its packet. */
static __rte_always_inline void
hca_cqe_acquire(void)
{
	rte_io_rmb();
}

/* Gives back the slots before index, once our loads from them and stores to them are done. */
static __rte_always_inline void
hca_cq_release(const struct hca_cq *cq, uint32_t index)
{
	rte_io_rmb();
	rte_io_wmb();
	*cq->record = rte_cpu_to_be_32(index & 0xffffff);
}

static __rte_always_inline union hca_unit *
hca_sq_block(const struct hca_sq *sq, uint32_t block)
{
	return &sq->units[(size_t)(block & sq->mask) * HCA_BLOCK_UNITS];
}

/* Unit n of the WQE that starts at this block, which may lie past the ring's end. */
static __rte_always_inline union hca_unit *
hca_sq_unit(const struct hca_sq *sq, uint32_t block, unsigned int n)
{
	return hca_sq_block(sq, block + n / HCA_BLOCK_UNITS) + n % HCA_BLOCK_UNITS;
}

/* The first word of the control segment for the WQE at the producer index, in host order. */
static __rte_always_inline uint64_t
hca_sq_ctrl_word(const struct hca_sq *sq, enum hca_opcode opcode, unsigned int units)
{
	return (uint64_t)((sq->pi & 0xffff) << 8 | opcode) << 32 | sq->qpn | units;
}

/* Added to that word. It holds up to the ring's end, before which the counter cannot wrap. */
#define HCA_CTRL_NEXT_BLOCK (UINT64_C(1) << 40)

static __rte_always_inline void
hca_ctrl_write(struct hca_ctrl_seg *ctrl, uint64_t word)
{
	rte_be64_t *words = (rte_be64_t *)ctrl;

	words[0] = rte_cpu_to_be_64(word);
	words[1] = RTE_BE64((uint64_t)HCA_COMPLETE_FIRST_ERROR << 32);
}

/* An Ethernet segment that asks for checksums only, in two stores. */
static __rte_always_inline void
hca_eth_write(struct hca_eth_seg *eth, uint64_t checksums, uint64_t inline_len)
{
	rte_be64_t *words = (rte_be64_t *)eth;

	words[0] = rte_cpu_to_be_64(checksums << 24);
	words[1] = rte_cpu_to_be_64(inline_len << 16);
}

/* Writes the control segment of the WQE at the producer index, and steps past the WQE. */
static __rte_always_inline struct hca_ctrl_seg *
hca_sq_close_wqe(struct hca_sq *sq, enum hca_opcode opcode, unsigned int units)
{
	struct hca_ctrl_seg *ctrl = &hca_sq_block(sq, sq->pi)->ctrl;
	uint64_t word = hca_sq_ctrl_word(sq, opcode, units);

	sq->pi += hca_blocks(units);
	hca_ctrl_write(ctrl, word);
	return ctrl;
}

static_assert(sizeof(void *) == sizeof(uint64_t), "a 32-bit CPU would split the doorbell store");

/* Starts the WQEs up to last. Queues share registers: one 64-bit store needs no lock. */
static __rte_always_inline void
hca_sq_ring(const struct hca_sq *sq, volatile uint64_t *doorbell, const struct hca_ctrl_seg *last)
{
	/* The adapter may fetch WQEs as soon as the record covers them. */
	rte_io_wmb();
	*sq->record = rte_cpu_to_be_32(sq->pi & 0xffff);
	/* The register is write-combining, so even x86 could let it pass the record. */
	rte_wmb();
	*doorbell = *(const uint64_t *)last;
	/* Or the store could wait in the write-combining buffer for the next burst. */
	rte_wmb();
}

/* Hands over the WQEs up to the producer index, after they and the CQ's record are written. */
static __rte_always_inline void
hca_rq_ring(const struct hca_rq *rq)
{
	rte_io_wmb();
	*rq->record = rte_cpu_to_be_32(rq->pi & 0xffff);
}

/* The same for RDMA. To share one body would cost each Ethernet refill an instruction. */
static __rte_always_inline void
hca_ring_receives(volatile rte_be32_t *record, uint32_t pi)
{
	rte_io_wmb();
	*record = rte_cpu_to_be_32(pi & 0xffff);
}

/* Sizes are powers of two. A new queue is ready and empty. */
int hca_cq_create(struct hca_device *device, struct hca_cq *cq, struct ibv_cq **verbs_cq,
		  unsigned int size, bool compress, struct ibv_comp_channel *channel);
/* Fills in the ring of a new sq->qp. */
int hca_sq_read_layout(struct hca_sq *sq);
int hca_sq_create(struct hca_device *device, struct hca_sq *sq, unsigned int blocks,
		  unsigned int cqes, int socket);
void hca_sq_destroy(struct hca_sq *sq);
/* Makes the adapter give up what is posted: it names the first such WQE in an error CQE. */
int hca_sq_flush(const struct hca_sq *sq);
/* The adapter lets go of all WQEs and restarts at index 0. The CQ's index goes on. */
int hca_sq_reset(const struct hca_sq *sq);
/* 0 lifts the limit. It outlasts a reset. */
int hca_sq_limit_rate(struct hca_sq *sq, uint32_t kbps);
/* The bytes of a frame that libmlx5 puts in the WQE because the device needs them there. */
int hca_sq_probe_min_inline(struct hca_device *device);

int hca_rq_create(struct hca_device *device, struct hca_rq *rq, const struct hca_rq_conf *conf);
void hca_rq_handle_put(struct hca_rq_handle *handle);
/* As hca_sq_reset(). The queue ends ready and empty, so what comes counts as missed. */
int hca_rq_reset(const struct hca_rq *rq);
int hca_rq_strip_vlan(const struct hca_rq *rq, bool on);

/* A channel's descriptor becomes readable once an armed queue has a completion. */
int hca_channel_create(struct hca_device *device, struct ibv_comp_channel **channel);
int hca_channel_fd(const struct ibv_comp_channel *channel);
void hca_channel_destroy(struct ibv_comp_channel *channel);
/* Arming asks for one event, which comes at once if a CQE waits. */
void hca_rq_arm(const struct hca_rq *rq);
void hca_rq_take_events(const struct hca_rq *rq);

#endif /* HCA_RING_H */
