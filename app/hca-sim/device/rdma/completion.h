/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns the transport's completions into CQEs. */

#ifndef HCA_SIM_RDMA_COMPLETION_H
#define HCA_SIM_RDMA_COMPLETION_H

#include "device/rdma/qp.h"

void qp_complete(void *context, const struct roce_completion *completion);

#endif /* HCA_SIM_RDMA_COMPLETION_H */
