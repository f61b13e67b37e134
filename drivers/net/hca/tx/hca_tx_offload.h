/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks a packet and its requests, and plans its WQE. */

#ifndef HCA_TX_OFFLOAD_H
#define HCA_TX_OFFLOAD_H

#include <rte_ip.h>

#include "hw/hca_wqe.h"
#include "tx/hca_txq.h"

/* Where the headers lie that an offload depends on. Those that a packet lacks are at 0. */
struct hca_tx_layout {
	uint32_t outer_l3, outer_udp, tunnel_id, inner_l2;
	uint32_t l3, l4, end;
};

/* How a packet goes into a WQE of its own. */
struct hca_tx_plan {
	struct hca_eth_seg eth;
	uint32_t len;
	uint32_t segs;
	uint32_t header_len; /* bytes of the packet that go inline */
	uint32_t tag_len;
	uint32_t frames;
	uint32_t patch_at; /* if not 0, where the inline header gets patch: a tunnel's checksum */
	rte_be16_t patch;
	bool repeatable; /* It suits any packet whose headers differ only in addresses and numbers.
			  */
	struct hca_tx_layout layout;
};

static __rte_always_inline uint16_t
hca_tx_l2_l3_lengths(const struct rte_mbuf *m)
{
	return (uint16_t)(m->tx_offload >> RTE_MIN(RTE_MBUF_L2_LEN_OFS, RTE_MBUF_L3_LEN_OFS));
}

/*
 * Whether the lengths leave no room for tags, options or extension headers. The adapter then needs
 * only flags for the checksums of a packet that is no tunnel, so nobody has to read it.
 */
static __rte_always_inline bool
hca_tx_has_plain_lengths(const struct rte_mbuf *m)
{
	return m->l2_len <= RTE_ETHER_HDR_LEN && (m->l3_len <= sizeof(struct rte_ipv4_hdr) ||
						  (m->l3_len == sizeof(struct rte_ipv6_hdr) &&
						   (m->ol_flags & RTE_MBUF_F_TX_IPV4) == 0));
}

/*
 * Returns -EINVAL or -ENOTSUP for a packet that can never be sent. The plan depends on the mbuf's
 * flags and lengths and on its headers, but never on its payload.
 */
int hca_tx_plan(const struct hca_txq *txq, const struct rte_mbuf *m, struct hca_tx_plan *plan);
/* The length of the Ethernet header, its tags and its MPLS labels, but at most len. */
unsigned int hca_l2_length(const uint8_t *frame, unsigned int len);
uint16_t hca_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t n);

#endif /* HCA_TX_OFFLOAD_H */
