/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/rdma/rdma_rq.h"

#define NEXT_INDEX 2

void
rdma_rq_add(struct rdma_rq *rdma_rq)
{
	LIST_INSERT_HEAD(&rdma_rq->queue.port->rdma_rqs, rdma_rq, link);
}

void
rdma_rq_remove(struct rdma_rq *rdma_rq)
{
	LIST_REMOVE(rdma_rq, link);
}

struct rdma_rq *
rdma_rq_find_xrc(const struct port *port, uint32_t xrc_domain, uint32_t number)
{
	struct rdma_rq *rdma_rq;

	LIST_FOREACH(rdma_rq, &port->rdma_rqs, link)
		if (xrc_domain != 0 && rdma_rq->xrc_domain == xrc_domain &&
		    rdma_rq->queue.number == number && !rdma_rq->queue.unmapped)
			return rdma_rq;
	return NULL;
}

uint32_t
rdma_rq_posted(struct rdma_rq *rdma_rq)
{
	const struct queue *queue = &rdma_rq->queue;
	/* An SRQ's last free WQE is never posted, because its link is not written yet. */
	uint32_t room = queue->size - (rdma_rq->linked && !rdma_rq->cyclic);
	uint16_t posted;

	if (queue->ring == NULL || queue->unmapped)
		return 0;
	posted = queue_read_record(queue) - queue->consumer;
	if (posted <= room)
		return posted;
	if (!rdma_rq->overfill_reported)
		report_rule(&queue->name, queue->consumer,
			    "the doorbell record overfills the ring: %u WQEs, room for %u", posted,
			    room);
	rdma_rq->overfill_reported = true;
	return 0;
}

static void
follow_link(struct rdma_rq *rdma_rq, const uint8_t *wqe, struct roce_receive *receive)
{
	uint16_t next = load_be16(wqe + NEXT_INDEX);

	if (next >= rdma_rq->queue.size || next == rdma_rq->head) {
		report_rule(&rdma_rq->queue.name, rdma_rq->head,
			    "its link, %u, is not another of the %u WQEs", next,
			    rdma_rq->queue.size);
		receive->unusable = true;
	}
	rdma_rq->head = next & (rdma_rq->queue.size - 1);
}

bool
rdma_rq_take(struct rdma_rq *rdma_rq, struct roce_receive *receive)
{
	struct queue *queue = &rdma_rq->queue;
	uint32_t posted = rdma_rq_posted(rdma_rq);
	const uint8_t *wqe;

	if (posted == 0)
		return false;
	receive->id = rdma_rq->linked ? rdma_rq->head : queue->consumer;
	receive->domain = queue->domain;
	wqe = queue_entry(queue, receive->id);
	for (uint32_t offset = rdma_rq->linked ? SRQ_NEXT_SEG_SIZE : 0; offset < queue->stride;
	     offset += DS_SIZE) {
		struct pointer pointer = wqe_read_pointer(wqe + offset);

		if (pointer.key == LKEY_END_OF_LIST)
			break;
		receive->segments[receive->segment_count++] =
			(struct roce_segment){pointer.address, pointer.length, pointer.key};
	}
	if (rdma_rq->cyclic)
		rdma_rq->head = (rdma_rq->head + 1) & (queue->size - 1);
	else if (rdma_rq->linked)
		follow_link(rdma_rq, wqe, receive);
	queue->consumer++;
	if (posted - 1 < rdma_rq->limit) {
		rdma_rq->limit = 0;
		rdma_rq->below_limit(rdma_rq);
	}
	return true;
}

bool
srq_size_is_valid(uint32_t receives, uint32_t pointers)
{
	return receives < MODEL_MAX_QUEUE_DEPTH && pointers <= MODEL_MAX_SRQ_SCATTER_ENTRIES;
}

int
srq_set_limit(struct rdma_rq *srq, uint32_t limit)
{
	if (limit >= srq->queue.size)
		return -EINVAL;
	srq->limit = limit;
	return 0;
}
