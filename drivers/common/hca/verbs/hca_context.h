/* SPDX-License-Identifier: BSD-3-Clause */

/* What the kernel tells libmlx5 about a context, and libmlx5 keeps to itself. */

#ifndef HCA_CONTEXT_H
#define HCA_CONTEXT_H

#include <stdint.h>

struct hca_context_limits {
	uint32_t max_ring; /* WQEBBs of an SQ, and WQEs of an RQ */
	uint32_t min_inline;
};

/* Returns -ENOTSUP if the kernel cannot tell, as before Linux 5.9. It logs nothing. */
int hca_context_query(int command_fd, struct hca_context_limits *limits);

#endif /* HCA_CONTEXT_H */
