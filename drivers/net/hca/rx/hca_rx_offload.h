/* SPDX-License-Identifier: BSD-3-Clause */

/* Packet types, checksum flags, marks and timestamps. */

#ifndef HCA_RX_OFFLOAD_H
#define HCA_RX_OFFLOAD_H

#include "hw/hca_cqe.h"
#include "rx/hca_rxq.h"

/* Applies hca_rx_meta.extra to packets. Those of a compression session have no cqe. */
void hca_rx_finish(const struct hca_rxq *rxq, struct rte_mbuf **pkts, unsigned int n,
		   uint32_t extra, const struct hca_cqe *cqe);

#endif /* HCA_RX_OFFLOAD_H */
