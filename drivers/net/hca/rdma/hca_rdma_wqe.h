/* SPDX-License-Identifier: BSD-3-Clause */

/* From any request to its WQE: the checks, and every segment after the control segment. */

#ifndef HCA_RDMA_WQE_H
#define HCA_RDMA_WQE_H

#include "rte_pmd_hca.h"
#include "hw/hca_wqe.h"
#include "hw/hca_wqe_rdma.h"
#include "rdma/hca_rdma.h"

struct hca_wqe_plan {
	uint32_t opcode; /* with the modifier in its top byte */
	uint32_t immediate;
	uint32_t ds;
};

/* Writes all but the control segment, in contiguous room. Returns 0, or sets qp->refusal. */
int hca_rdma_build(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
		   union hca_wqe_seg *wqe, struct hca_wqe_plan *plan);
void hca_rdma_build_invalidation(uint32_t key, union hca_wqe_seg *wqe, struct hca_wqe_plan *plan);
void hca_rdma_choose_ops(struct rte_pmd_hca_qp *qp, bool peer_serves_reads);

static inline uint32_t
hca_next_mkey(uint32_t key)
{
	return (key & ~HCA_MKEY_TAG) | ((key + 1) & HCA_MKEY_TAG);
}

#endif /* HCA_RDMA_WQE_H */
