/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks a packet and its requests, and plans its WQE. */

#ifndef HCA_TX_OFFLOAD_H
#define HCA_TX_OFFLOAD_H

#include "hw/hca_wqe.h"
#include "tx/hca_txq.h"

/* How a packet goes into a WQE of its own. */
struct hca_tx_plan {
	struct hca_eth_seg eth;
	uint32_t len;
	uint32_t segs;
	uint32_t header_len; /* bytes of the packet that go inline */
	uint32_t tag_len;
	uint32_t frames;
	uint32_t outer_udp; /* if not 0, where a UDP header lies whose checksum TSO would spoil */
};

/* Returns -EINVAL or -ENOTSUP for a packet that can never be sent. */
int hca_tx_plan(const struct hca_txq *txq, const struct rte_mbuf *m, struct hca_tx_plan *plan);
/* How many packets from the start have tunnels on the UDP ports that the adapter knows. */
unsigned int hca_tx_count_known_ports(struct rte_mbuf *const *pkts, unsigned int n);
uint16_t hca_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t n);

#endif /* HCA_TX_OFFLOAD_H */
