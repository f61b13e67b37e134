/* SPDX-License-Identifier: BSD-3-Clause */

#include "device/rdma/rdma_rq.h"

#define NEXT_INDEX 2

void
receives_add(struct receives *receives)
{
	LIST_INSERT_HEAD(&receives->queue.port->rdma_receives, receives, link);
}

void
receives_remove(struct receives *receives)
{
	LIST_REMOVE(receives, link);
}

struct receives *
receives_find_xrc(const struct port *port, uint32_t xrc_domain, uint32_t number)
{
	struct receives *receives;

	LIST_FOREACH(receives, &port->rdma_receives, link)
		if (xrc_domain != 0 && receives->xrc_domain == xrc_domain &&
		    receives->queue.number == number && !receives->queue.unmapped)
			return receives;
	return NULL;
}

uint32_t
receives_posted(struct receives *receives)
{
	const struct queue *queue = &receives->queue;
	/* The tail of a list is never posted: its link is not written yet. */
	uint32_t room = queue->size - receives->linked;
	uint16_t posted;

	if (queue->ring == NULL || queue->unmapped)
		return 0;
	posted = queue_read_record(queue) - queue->consumer;
	if (posted <= room)
		return posted;
	if (!receives->overfill_reported)
		report_rule(&queue->name, queue->consumer,
			    "the doorbell record overfills the ring: %u WQEs, room for %u", posted,
			    room);
	receives->overfill_reported = true;
	return 0;
}

static void
follow_link(struct receives *receives, const uint8_t *wqe, struct roce_receive *receive)
{
	uint16_t next = load_be16(wqe + NEXT_INDEX);

	if (next >= receives->queue.size || next == receives->head) {
		report_rule(&receives->queue.name, receives->head,
			    "its link, %u, is not another of the %u WQEs", next,
			    receives->queue.size);
		receive->unusable = true;
	}
	receives->head = next & (receives->queue.size - 1);
}

bool
receives_take(struct receives *receives, struct roce_receive *receive)
{
	struct queue *queue = &receives->queue;
	uint32_t posted = receives_posted(receives);
	const uint8_t *wqe;

	if (posted == 0)
		return false;
	receive->id = receives->linked ? receives->head : queue->consumer;
	receive->domain = queue->domain;
	wqe = queue_entry(queue, receive->id);
	for (uint32_t offset = receives->linked ? RECEIVES_LINK_SIZE : 0; offset < queue->stride;
	     offset += WQE_UNIT_SIZE) {
		struct pointer pointer = wqe_read_pointer(wqe + offset);

		if (pointer.key == KEY_END_OF_LIST)
			break;
		receive->segments[receive->segment_count++] =
			(struct roce_segment){pointer.address, pointer.length, pointer.key};
	}
	if (receives->linked)
		follow_link(receives, wqe, receive);
	queue->consumer++;
	if (posted - 1 < receives->limit) {
		receives->limit = 0;
		receives->below_limit(receives);
	}
	return true;
}
