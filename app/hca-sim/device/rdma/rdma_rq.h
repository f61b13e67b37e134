/* SPDX-License-Identifier: BSD-3-Clause */

/* The receive queues of RDMA: a QP's own RQ is a ring, and an SRQ is a linked list of WQEs. */

#ifndef HCA_SIM_RDMA_RQ_H
#define HCA_SIM_RDMA_RQ_H

#include "device/port.h"

/* An SRQ's WQE begins with struct mlx5_wqe_srq_next_seg in rdma-core's mlx5dv.h. */
#define SRQ_NEXT_SEG_SIZE 16

struct rdma_rq {
	/* Without a ring, it only says where a queue pair's receives complete. */
	struct queue queue;
	bool linked;
	bool cyclic; /* Its WQEs have room for links, but are taken in the ring's order. */
	uint16_t head;
	uint32_t xrc_domain; /* 0 for none */
	uint32_t limit;	     /* 0 while not armed */
	void (*below_limit)(struct rdma_rq *rdma_rq);
	bool overfill_reported;
	LIST_ENTRY(rdma_rq) link;
};

/* The queue must stay in place until it is removed. */
void rdma_rq_add(struct rdma_rq *rdma_rq);
void rdma_rq_remove(struct rdma_rq *rdma_rq);

/* NULL unless the domain has such a queue on this port. */
struct rdma_rq *rdma_rq_find_xrc(const struct port *port, uint32_t xrc_domain, uint32_t number);

uint32_t rdma_rq_posted(struct rdma_rq *rdma_rq);

/* The receive's id is the WQE counter of its completion. */
bool rdma_rq_take(struct rdma_rq *rdma_rq, struct roce_receive *receive);

/* Whether the adapter offers an SRQ for so many receives, each with so many pointers. */
bool srq_size_is_valid(uint32_t receives, uint32_t pointers);

/* Arm below_limit(), or disarm it with 0. Returns 0, or -EINVAL if the SRQ cannot hold so many. */
int srq_set_limit(struct rdma_rq *srq, uint32_t limit);

#endif /* HCA_SIM_RDMA_RQ_H */
