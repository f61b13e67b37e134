/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "device/packet/checksum.h"
#include "device/queues/inflight.h"

struct inflight_buffer {
	struct pointer pointer;
	uint16_t wqe;
	uint16_t sum;
};

int
inflight_init(struct inflight *inflight, const struct queue *queue)
{
	*inflight = (struct inflight){
		.ring_copy = calloc(queue->size, WQEBB_SIZE),
		.buffers = calloc(queue->size, DS_PER_WQEBB * sizeof(*inflight->buffers)),
	};
	if (inflight->ring_copy == NULL || inflight->buffers == NULL) {
		inflight_free(inflight);
		return -ENOMEM;
	}
	return 0;
}

void
inflight_free(struct inflight *inflight)
{
	free(inflight->ring_copy);
	free(inflight->buffers);
}

void
inflight_reset(struct inflight *inflight)
{
	inflight->oldest = 0;
	inflight->buffer_count = 0;
	inflight->reported = false;
}

void
inflight_add(struct inflight *inflight, const struct queue *queue, const uint8_t *bytes,
	     const struct wqe *wqe)
{
	uint16_t index = wqe->control.index;

	for (size_t i = 0; i < wqebb_count(&wqe->control); i++)
		memcpy(inflight->ring_copy + queue_offset(queue, index + i), bytes + i * WQEBB_SIZE,
		       WQEBB_SIZE);
	for (uint32_t i = 0; i < wqe->segment_count; i++) {
		const struct wqe_segment *segment = &wqe->segments[i];

		if (!segment->is_inline)
			inflight->buffers[inflight->buffer_count++] = (struct inflight_buffer){
				.pointer = segment->pointer,
				.wqe = index,
				.sum = checksum_sum(segment->data, segment->pointer.length),
			};
	}
}

static bool
report_changed_wqe(const struct inflight *inflight, const struct queue *queue)
{
	uint16_t index = inflight->oldest;

	while (index != queue->consumer) {
		struct wqe_control control =
			wqe_read_control(inflight->ring_copy + queue_offset(queue, index));

		for (uint16_t i = 0; i < wqebb_count(&control); i++, index++) {
			if (memcmp(queue_entry(queue, index),
				   inflight->ring_copy + queue_offset(queue, index),
				   WQEBB_SIZE) != 0) {
				report_rule(&queue->name, control.index,
					    "the WQE changed before its completion");
				return true;
			}
		}
	}
	return false;
}

static bool
report_changed_payload(const struct inflight *inflight, const struct queue *queue)
{
	static uint8_t spare[MODEL_MAX_TSO_PAYLOAD];

	for (uint32_t i = 0; i < inflight->buffer_count; i++) {
		const struct inflight_buffer *buffer = &inflight->buffers[i];
		struct violation violation;
		const uint8_t *data =
			memory_view(&buffer->pointer, queue->domain, spare, &violation);

		if (data == NULL || checksum_sum(data, buffer->pointer.length) != buffer->sum) {
			report_rule(&queue->name, buffer->wqe,
				    "the payload at %#" PRIx64 " %s before its completion",
				    buffer->pointer.address,
				    data == NULL ? "was deregistered" : "changed");
			return true;
		}
	}
	return false;
}

void
inflight_release(struct inflight *inflight, const struct queue *queue, uint16_t next)
{
	/* A change in flight does not stop the queue, so it is reported only once. */
	if (!inflight->reported)
		inflight->reported = report_changed_wqe(inflight, queue) ||
				     report_changed_payload(inflight, queue);
	inflight->buffer_count = 0;
	inflight->oldest = next;
}
