/* SPDX-License-Identifier: BSD-3-Clause */

/* The parser of RDMA send WQEs. It has no state and follows no key. */

#ifndef HCA_SIM_REQUEST_H
#define HCA_SIM_REQUEST_H

#include "device/rdma/umr.h"

/* A decoded WQE. It points into itself and into the WQE's bytes, so neither may move. */
struct request {
	struct roce_request work;
	struct roce_segment segments[WQE_MAX_DS];
	struct umr umr; /* the inline data of a local request that changes a window */
	bool any_fence;
	/* A datagram's path has no source yet: these two select it. */
	uint8_t gid_index;
	uint8_t priority;
	struct wqe wqe;
};

/* Decode the wqebb_count() contiguous WQEBBs at bytes. Returns 0, or -EINVAL and a violation. */
int request_parse(const uint8_t *bytes, enum roce_transport transport, struct request *request,
		  struct violation *violation);

void request_trace(const struct queue_name *queue, const struct request *request);

#endif /* HCA_SIM_REQUEST_H */
