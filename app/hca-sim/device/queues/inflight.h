/* SPDX-License-Identifier: BSD-3-Clause */

/* Watches what software must leave alone between a WQE's doorbell and its completion. */

#ifndef HCA_SIM_INFLIGHT_H
#define HCA_SIM_INFLIGHT_H

#include "device/queues/queue.h"
#include "device/queues/wqe.h"

/*
 * A card may read a WQE and its payload at any time until it completes. The model reads at once,
 * so it remembers what it read and looks again before the completion.
 */
struct inflight {
	uint8_t *ring_copy;
	struct inflight_buffer *buffers;
	uint32_t buffer_count;
	uint16_t oldest; /* the first WQEBB that no completion has released */
	bool reported;
};

int inflight_init(struct inflight *inflight, const struct queue *queue);
void inflight_free(struct inflight *inflight);
void inflight_reset(struct inflight *inflight);

/* Remember an executed WQE that got no completion. Its pointers are translated. */
void inflight_add(struct inflight *inflight, const struct queue *queue, const uint8_t *bytes,
		  const struct wqe *wqe);

/* Check the remembered WQEs, which end at the queue's consumer, and release all before next. */
void inflight_release(struct inflight *inflight, const struct queue *queue, uint16_t next);

#endif /* HCA_SIM_INFLIGHT_H */
