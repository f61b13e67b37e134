/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns a QP's send WQEs into the transport's requests. */

#ifndef HCA_SIM_RDMA_FETCH_H
#define HCA_SIM_RDMA_FETCH_H

#include "device/rdma/qp.h"

/* Returns the number of WQEs fetched. */
unsigned int qp_fetch(struct qp *qp);

/* The transport calls this for a local request: a NOP, a UMR, or a WQE that is to fail. */
enum roce_status qp_execute(void *context, const struct roce_request *request);

#endif /* HCA_SIM_RDMA_FETCH_H */
