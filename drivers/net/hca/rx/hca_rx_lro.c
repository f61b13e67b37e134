/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "hw/hca_cqe.h"
#include "rx/hca_rx_lro.h"
#include "rx/hca_rxq.h"

#define MAX_TAGS 2u
#define MIN_HEADERS (RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_tcp_hdr))

/* The sums here are in network order. len is a multiple of four. */
static __rte_always_inline uint64_t
sum_words(const void *bytes, size_t len)
{
	uint64_t sum = 0;

#pragma GCC unroll 8
	for (size_t at = 0; at < len; at += sizeof(uint32_t)) {
		uint32_t word;

		memcpy(&word, RTE_PTR_ADD(bytes, at), sizeof(word));
		sum += word;
	}
	return sum;
}

/* A ones' complement sum of 16 bits is the plain sum, modulo 65535. sum is not 0. */
static __rte_always_inline uint16_t
checksum_of(uint64_t sum)
{
	return (uint16_t)(UINT16_MAX - 1 - (sum - 1) % UINT16_MAX);
}

/* Returns the length of the TCP header. */
static __rte_always_inline uint32_t
finish_tcp(struct rte_tcp_hdr *tcp, uint32_t len, uint64_t addresses, const struct hca_cqe *cqe)
{
	const uint32_t header_len = (tcp->data_off >> 4) * sizeof(uint32_t);
	uint64_t sum = addresses + RTE_BE16(IPPROTO_TCP) + rte_cpu_to_be_16((uint16_t)len) +
		       cqe->lro_payload_sum;

	if ((cqe->headers & RTE_BE16(HCA_CQE_L4_TYPE)) != RTE_BE16(HCA_CQE_L4_TCP)) {
		tcp->tcp_flags |= RTE_TCP_ACK_FLAG;
		tcp->recv_ack = cqe->lro_ack;
		tcp->rx_win = cqe->lro_window;
	}
	if (cqe->lro_flags & HCA_CQE_LRO_PUSH)
		tcp->tcp_flags |= RTE_TCP_PSH_FLAG;
	tcp->cksum = 0;
	sum += sum_words(tcp, sizeof(*tcp));
#pragma GCC unroll 1
	for (size_t at = sizeof(*tcp); at < header_len; at += sizeof(uint32_t))
		sum += sum_words(RTE_PTR_ADD(tcp, at), sizeof(uint32_t));
	tcp->cksum = checksum_of(sum);
	return header_len;
}

/*
 * A sender's segments are full but for the last, so the first one's size lets TSO cut the packet
 * as it came. Otherwise the mean serves, which is no more than the largest.
 */
static __rte_always_inline uint32_t
segment_size(uint32_t first, uint32_t payload, uint32_t segments)
{
	if (likely(first < payload && first * segments >= payload))
		return first;
	return (payload + segments - 1) / segments;
}

/* len and first_len count TCP's bytes, in the merged packet and in its first segment. */
static __rte_always_inline void
finish_l4(struct rte_mbuf *m, const struct hca_cqe *cqe, void *ip, uint32_t l2_len, uint32_t l3_len,
	  uint32_t first_len, uint64_t addresses)
{
	const uint32_t len = m->pkt_len - l2_len - l3_len;
	const uint32_t l4_len = finish_tcp(RTE_PTR_ADD(ip, l3_len), len, addresses, cqe);
	const uint16_t mss =
		(uint16_t)segment_size(first_len - l4_len, len - l4_len, cqe->lro_segments);

	m->tx_offload = rte_mbuf_tx_offload(l2_len, l3_len, l4_len, mss, 0, 0, 0);
	m->ol_flags |= RTE_MBUF_F_RX_LRO;
}

static __rte_always_inline void
finish_ipv4(struct rte_mbuf *m, const struct hca_cqe *cqe, struct rte_ipv4_hdr *ip, uint32_t l2_len)
{
	const size_t fields = offsetof(struct rte_ipv4_hdr, src_addr);
	const uint64_t addresses = sum_words(RTE_PTR_ADD(ip, fields), sizeof(*ip) - fields);
	const uint32_t first_len = rte_be_to_cpu_16(ip->total_length) - sizeof(*ip);

	ip->total_length = rte_cpu_to_be_16((uint16_t)(m->pkt_len - l2_len));
	ip->time_to_live = cqe->lro_min_ttl;
	ip->hdr_checksum = 0;
	ip->hdr_checksum = checksum_of(addresses + sum_words(ip, fields));
	finish_l4(m, cqe, ip, l2_len, sizeof(*ip), first_len, addresses);
}

static __rte_always_inline void
finish_ipv6(struct rte_mbuf *m, const struct hca_cqe *cqe, struct rte_ipv6_hdr *ip, uint32_t l2_len)
{
	const size_t fields = offsetof(struct rte_ipv6_hdr, src_addr);
	const uint32_t first_len = rte_be_to_cpu_16(ip->payload_len);

	ip->payload_len = rte_cpu_to_be_16((uint16_t)(m->pkt_len - l2_len - sizeof(*ip)));
	ip->hop_limits = cqe->lro_min_ttl;
	finish_l4(m, cqe, ip, l2_len, sizeof(*ip), first_len,
		  sum_words(RTE_PTR_ADD(ip, fields), sizeof(*ip) - fields));
}

void
hca_rx_lro_finish(struct rte_mbuf *m, const struct hca_cqe *cqe)
{
	uint8_t *frame = rte_pktmbuf_mtod(m, uint8_t *);

	for (uint32_t l2_len = RTE_ETHER_HDR_LEN;
	     l2_len <= RTE_ETHER_HDR_LEN + MAX_TAGS * RTE_VLAN_HLEN; l2_len += RTE_VLAN_HLEN) {
		void *ip = frame + l2_len;
		rte_be16_t type;

		memcpy(&type, RTE_PTR_SUB(ip, sizeof(type)), sizeof(type));
		if (likely(type == RTE_BE16(RTE_ETHER_TYPE_IPV4))) {
			finish_ipv4(m, cqe, ip, l2_len);
			return;
		}
		if (type == RTE_BE16(RTE_ETHER_TYPE_IPV6)) {
			finish_ipv6(m, cqe, ip, l2_len);
			return;
		}
		if (type != RTE_BE16(RTE_ETHER_TYPE_VLAN) && type != RTE_BE16(RTE_ETHER_TYPE_QINQ))
			break;
	}
	/* net_mlx5's guide says that a card also merges behind MPLS. Those headers stay stale. */
	m->ol_flags = (m->ol_flags & ~RTE_MBUF_F_RX_L4_CKSUM_MASK) | RTE_MBUF_F_RX_L4_CKSUM_BAD;
}

bool
hca_rx_lro_explains(const struct hca_rxq *rxq, const struct hca_cqe *cqe)
{
	return (rxq->base_extra & HCA_RX_LRO) != 0 &&
	       rte_be_to_cpu_32(cqe->byte_count) <=
		       MIN_HEADERS + cqe->lro_segments * (rxq->max_len - MIN_HEADERS);
}
