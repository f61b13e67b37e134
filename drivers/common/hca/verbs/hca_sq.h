/* SPDX-License-Identifier: BSD-3-Clause */

/* Creates and resets send queues (SQs), in the primary process. */

#ifndef HCA_SQ_H
#define HCA_SQ_H

#include "hw/hca_ring.h"

struct hca_device;

/* Makes an Ethernet queue, ready and empty. Sizes are powers of two. */
int hca_sq_create(struct hca_device *device, struct hca_sq *sq, unsigned int wqebbs,
		  unsigned int cqes, int socket);
/* RDMA makes its own queue pair, between these two steps of hca_sq_create(). */
int hca_sq_create_cq(struct hca_device *device, struct hca_sq *sq, unsigned int cqes);
int hca_sq_read_layout(struct hca_sq *sq);
/* It undoes any part of the above. After an error the adapter may still use the queue. */
int hca_sq_destroy(struct hca_sq *sq);

/* Makes the adapter give up what is posted: it names the first such WQE in an error CQE. */
int hca_sq_flush(const struct hca_sq *sq);
/* The adapter lets go of all WQEs and restarts at index 0, while the CQ's index goes on. */
int hca_sq_reset(const struct hca_sq *sq);
/* The two halves of a reset. The adapter has let go once the first has succeeded. */
int hca_sq_halt(const struct hca_sq *sq);
int hca_sq_resume(const struct hca_sq *sq);
/* A rate of 0 lifts the limit. The limit outlasts a reset. */
int hca_sq_limit_rate(struct hca_sq *sq, uint32_t kbps);
/* Returns how many bytes of a frame the device needs inside the WQE. */
int hca_sq_probe_min_inline(struct hca_device *device);
/*
 * With DevX, finds the domain that the kernel gives this context's send queues. A TIR in any other
 * could receive the port's own frames.
 */
int hca_sq_probe_transport_domain(struct hca_device *device, uint32_t *domain);

#endif /* HCA_SQ_H */
