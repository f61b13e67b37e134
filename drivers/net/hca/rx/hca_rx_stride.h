/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Receiving by strides. One WQE names a large buffer of the queue's own, which
 * the adapter fills packet after packet, so it hardly reads descriptors. Each
 * packet is then copied to an mbuf: nothing else gives the application plain
 * mbufs of its own pool, to keep and free as it likes.
 */

#ifndef HCA_RX_STRIDE_H
#define HCA_RX_STRIDE_H

#include "rx/hca_rxq.h"

uint16_t hca_rx_striding(struct hca_rxq *rxq, struct rte_mbuf **pkts, uint16_t n);
/* Gives the adapter back the WQEs whose strides have all been read. */
void hca_rx_strides_repost(struct hca_rxq *rxq);

#endif /* HCA_RX_STRIDE_H */
