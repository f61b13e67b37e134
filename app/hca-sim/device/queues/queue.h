/* SPDX-License-Identifier: BSD-3-Clause */

/* What send and receive queues have in common. */

#ifndef HCA_SIM_QUEUE_H
#define HCA_SIM_QUEUE_H

#include <endian.h>
#include <sys/queue.h>

#include "device/memory.h"
#include "device/queues/cq.h"

enum queue_state {
	QUEUE_RESET,
	QUEUE_READY,
	QUEUE_ERROR,
};

struct queue {
	/* Set by the creator, with all else zero. */
	struct queue_name name;
	struct port *port;
	struct cq *cq; /* NULL for a shared queue that completes on those of its users */
	const uint8_t *ring;
	const _Atomic uint32_t *record;
	uint32_t size; /* a power of two */
	uint32_t stride;
	uint32_t number;
	uint32_t user_index;
	uint32_t domain;
	bool no_flush; /* In the error state, posted WQEs get no completion. */

	enum queue_state state;
	bool unmapped; /* the rings or the port are gone */
	uint16_t consumer;
};

/* Returns 0 if the device can use a ring of any kind and its record, or else a negative errno. */
int ring_check(const void *ring, uint32_t entries, uint32_t stride, const _Atomic uint32_t *record);

/* Whether the adapter takes an SQ's or RQ's number of entries and their size. */
bool queue_size_is_valid(const struct queue *queue);

/* Like ring_check(), and also holds a new SQ or RQ to the adapter's limits. */
int queue_check(const struct queue *queue);

/* Whether a command may move the queue to the state. Only a reset leads out of the error state. */
bool queue_may_enter(const struct queue *queue, enum queue_state state);

/* A ready queue fails once its CQ has overrun. Returns whether it has failed in this call. */
bool queue_fail_on_cq_overrun(struct queue *queue);

static inline uint16_t
queue_read_record(const struct queue *queue)
{
	return (uint16_t)be32toh(atomic_load_explicit(queue->record, memory_order_acquire));
}

static inline size_t
queue_offset(const struct queue *queue, uint16_t index)
{
	return (size_t)(index & (queue->size - 1)) * queue->stride;
}

static inline const uint8_t *
queue_entry(const struct queue *queue, uint16_t index)
{
	return queue->ring + queue_offset(queue, index);
}

static inline struct cqe
queue_cqe(const struct queue *queue, enum cqe_opcode opcode, uint16_t wqe)
{
	return (struct cqe){
		.user_index = htobe32(queue->user_index),
		.opcode_and_queue = htobe32(queue->number),
		.wqe_counter = htobe16(wqe),
		.op_own = opcode << CQE_OPCODE_SHIFT,
	};
}

static inline void
queue_serve_events(const struct queue *queue)
{
	struct cq *cq = queue->cq;

	if (queue->unmapped)
		return;
	if (cq->withheld != 0 && !cq->manner->late)
		cq_release(cq);
	if (cq->notify != NULL)
		cq_serve_events(cq);
}

/* A command returns only when the completions that came before it can be read. */
static inline void
queue_catch_up(const struct queue *queue)
{
	if (!queue->unmapped)
		cq_release(queue->cq);
}

static inline void
queue_forget_memory(struct queue *queue, const void *start, size_t length)
{
	if (memory_overlaps(queue->ring, (size_t)queue->size * queue->stride, start, length) ||
	    memory_overlaps(queue->record, sizeof(*queue->record), start, length) ||
	    (queue->cq != NULL && cq_uses_memory(queue->cq, start, length)))
		queue->unmapped = true;
}

#endif /* HCA_SIM_QUEUE_H */
