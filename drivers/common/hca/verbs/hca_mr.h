/* SPDX-License-Identifier: BSD-3-Clause */

/* Registers memory for the adapter's own use. */

#ifndef HCA_MR_H
#define HCA_MR_H

#include "memory/hca_memory.h"

/* Their domain is a protection domain of verbs. Only Ethernet's lkeys have relaxed ordering. */
extern const struct hca_registrar hca_ethernet_registrar, hca_rdma_registrar;

#endif /* HCA_MR_H */
