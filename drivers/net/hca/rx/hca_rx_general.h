/* SPDX-License-Identifier: BSD-3-Clause */

/* The general Rx path: scatter, any pool, and queues that are not healthy. */

#ifndef HCA_RX_GENERAL_H
#define HCA_RX_GENERAL_H

#include "rx/hca_rxq.h"

uint16_t hca_rx_general(struct hca_rxq *rxq, struct rte_mbuf **pkts, uint16_t n);
/* Posts up to count WQEs, for any pool and any scatter. Returns whether it posted them all. */
bool hca_rxq_refill_general(struct hca_rxq *rxq, unsigned int count);

#endif /* HCA_RX_GENERAL_H */
