/* SPDX-License-Identifier: BSD-3-Clause */

/* Exposed ranges and windows. */

#ifndef HCA_RDMA_REGION_H
#define HCA_RDMA_REGION_H

#include "rdma/hca_rdma.h"

/* Destroys a region of a port that is closing, where nobody can act on a failure. */
void hca_rdma_drop_region(struct rte_pmd_hca_region *region);

#endif /* HCA_RDMA_REGION_H */
