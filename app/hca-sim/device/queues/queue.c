/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/port.h"
#include "device/queues/queue.h"
#include "device/queues/wqe.h"

/* A card is told a ring's offset in its page in steps of 64 bytes. */
#define RING_ALIGNMENT 64

int
ring_check(const void *ring, uint32_t entries, uint32_t stride, const _Atomic uint32_t *record)
{
	int ret;

	if (entries == 0 || !powerof2(entries) || (uintptr_t)ring % RING_ALIGNMENT != 0 ||
	    (uintptr_t)record % sizeof(*record) != 0)
		return -EINVAL;
	ret = device_host->check_memory(ring, (uint64_t)entries * stride, true);
	return ret < 0 ? ret : device_host->check_memory(record, sizeof(*record), true);
}

bool
queue_size_is_valid(const struct queue *queue)
{
	return queue->size <= MODEL_MAX_QUEUE_DEPTH && queue->stride >= DS_SIZE &&
	       queue->stride <= MODEL_MAX_RECEIVE_WQE_SIZE;
}

int
queue_check(const struct queue *queue)
{
	if (!queue_size_is_valid(queue))
		return -EINVAL;
	return ring_check(queue->ring, queue->size, queue->stride, queue->record);
}

bool
queue_may_enter(const struct queue *queue, enum queue_state state)
{
	if (state == QUEUE_READY)
		return queue->state != QUEUE_ERROR;
	return state == QUEUE_RESET || queue->state != QUEUE_RESET;
}

bool
queue_fail_on_cq_overrun(struct queue *queue)
{
	if (!queue->cq->overrun || queue->state != QUEUE_READY)
		return false;
	queue->state = QUEUE_ERROR;
	return true;
}
