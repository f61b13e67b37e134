/* SPDX-License-Identifier: BSD-3-Clause */

/* The polling burst: from send CQEs to completions, and sent mbufs back to their pools. */

#ifndef HCA_RDMA_COMPLETE_H
#define HCA_RDMA_COMPLETE_H

#include "rdma/hca_rdma.h"

/* Retires what the application did not ask to hear of. It posts nothing. */
void hca_rdma_reap(struct rte_pmd_hca_qp *qp);
void hca_rdma_free_mbufs(struct rte_pmd_hca_qp *qp, uint32_t first_wqebb, uint32_t end_wqebb);

#endif /* HCA_RDMA_COMPLETE_H */
