/* SPDX-License-Identifier: BSD-3-Clause */

/* The receive queues of RDMA: a queue pair's own, which is cyclic, and shared ones, which link. */

#ifndef HCA_SIM_RECEIVES_H
#define HCA_SIM_RECEIVES_H

#include "device/port.h"

/* What precedes the pointers of a shared queue's WQE. */
#define RECEIVES_LINK_SIZE 16

struct receives {
	/* Without a ring, it only says where a queue pair's receives complete. */
	struct queue queue;
	bool linked;
	uint16_t head;
	uint32_t xrc_domain; /* 0 for none */
	uint32_t limit;	     /* 0 while not armed */
	void (*below_limit)(struct receives *receives);
	bool overfill_reported;
	LIST_ENTRY(receives) link;
};

/* It must stay in place until it is removed. */
void receives_add(struct receives *receives);
void receives_remove(struct receives *receives);

/* NULL unless the domain has such a queue on this port. */
struct receives *receives_find_xrc(const struct port *port, uint32_t xrc_domain, uint32_t number);

uint32_t receives_posted(struct receives *receives);

/* The receive's id is the WQE counter of its completion. */
bool receives_take(struct receives *receives, struct roce_receive *receive);

#endif /* HCA_SIM_RECEIVES_H */
