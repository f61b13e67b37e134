/* SPDX-License-Identifier: BSD-3-Clause */

/* LRO: packets that the adapter has merged from consecutive TCP segments. */

#ifndef HCA_RX_LRO_H
#define HCA_RX_LRO_H

#include "hw/hca_cqe.h"
#include "rx/hca_rxq.h"

/* The longest headers of a merged packet, which must fit its first mbuf. TCP's may have 60 bytes.
 */
#define HCA_LRO_MAX_HEADERS (HCA_LRO_MAX_L2_L3 + 60u)

/* Makes the first segment's headers, which the adapter leaves as they were, describe the whole. */
void hca_rx_lro_finish(struct rte_mbuf *m, const struct hca_cqe *cqe);

/* Whether a packet is longer than the port's MTU allows only because it was merged. */
__rte_cold bool hca_rx_lro_explains(const struct hca_rxq *rxq, const struct hca_cqe *cqe);

#endif /* HCA_RX_LRO_H */
