/* SPDX-License-Identifier: BSD-3-Clause */

/* Creates completion queues (CQs), and the channels that carry their interrupts. */

#ifndef HCA_CQ_H
#define HCA_CQ_H

#include "hw/hca_ring.h"

struct hca_device;
struct ibv_cq;

/* It starts zeroed. Its descriptor becomes readable once an armed CQ has a completion. */
struct hca_channel {
	struct ibv_comp_channel *verbs;
	int fd;
};

/* The size is a power of two. The channel may be NULL. */
int hca_cq_create(struct hca_device *device, struct hca_cq *cq, struct ibv_cq **verbs_cq,
		  unsigned int size, bool compress, struct hca_channel *channel);

/* It does nothing if the channel exists. */
int hca_channel_create(struct hca_device *device, struct hca_channel *channel);
void hca_channel_destroy(struct hca_channel *channel);

#endif /* HCA_CQ_H */
