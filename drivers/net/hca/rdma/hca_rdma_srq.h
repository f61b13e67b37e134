/* SPDX-License-Identifier: BSD-3-Clause */

/* Creating and destroying shared receive queues. */

#ifndef HCA_RDMA_SRQ_H
#define HCA_RDMA_SRQ_H

struct rte_pmd_hca_srq;

/* Frees our side of a queue, but not its mbufs, which the adapter may still hold. */
void hca_rdma_forget_srq(struct rte_pmd_hca_srq *srq);

#endif /* HCA_RDMA_SRQ_H */
