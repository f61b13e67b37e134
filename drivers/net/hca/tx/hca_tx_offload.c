/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_errno.h>
#include <rte_geneve.h>
#include <rte_ip.h>
#include <rte_mpls.h>
#include <rte_tcp.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "hca_frame.h"
#include "hw/hca_wqe.h"
#include "tx/hca_tx_offload.h"
#include "tx/hca_txq.h"

/* The software parser's offsets have eight bits, and count words. */
#define MAX_HEADERS 506u

static bool
is_ipv4(const uint8_t *header)
{
	return header[0] >> 4 == 4;
}

/* The length of the Ethernet header, its tags and its MPLS labels, but at most len. */
static unsigned int
l2_length(const uint8_t *frame, unsigned int len)
{
	unsigned int end = RTE_ETHER_HDR_LEN;

	while (end + RTE_VLAN_HLEN <= len && hca_is_tag(hca_ether_type_at(frame, end - 2)))
		end += RTE_VLAN_HLEN;
	if (hca_is_tag(hca_ether_type_at(frame, end - 2)))
		return len;
	if (hca_is_mpls(hca_ether_type_at(frame, end - 2))) {
		do
			end += sizeof(struct rte_mpls_hdr);
		while (end <= len && !((const struct rte_mpls_hdr *)(frame + end))[-1].bs);
	}
	return RTE_MIN(end, len);
}

/* The protocol after an IP header, or -1 unless one of just this length really is here. */
static int
ip_protocol(const uint8_t *header, unsigned int len)
{
	const struct rte_ipv4_hdr *ipv4 = (const void *)header;
	unsigned int at = sizeof(struct rte_ipv6_hdr);
	int next;

	if (len < sizeof(*ipv4))
		return -1;
	if (is_ipv4(header))
		return rte_ipv4_hdr_len(ipv4) == len ? ipv4->next_proto_id : -1;
	if (header[0] >> 4 != 6 || len < at)
		return -1;
	next = ((const struct rte_ipv6_hdr *)header)->proto;
	while (next >= 0 && at + 2 <= len) {
		size_t extension = 0;

		next = rte_ipv6_get_next_ext(header + at, next, &extension);
		at += (unsigned int)extension;
	}
	return at == len ? next : -1;
}

/* Whether the L2 headers are this long, and name the IP version that follows them. */
static bool
is_l2_header(const uint8_t *frame, unsigned int len, unsigned int available)
{
	if (len < RTE_ETHER_HDR_LEN || len >= available || l2_length(frame, available) != len)
		return false;
	return hca_ether_type_at(frame, len - 2) == (is_ipv4(frame + len)
							     ? RTE_BE16(RTE_ETHER_TYPE_IPV4)
							     : RTE_BE16(RTE_ETHER_TYPE_IPV6));
}

/* Where the mbuf says that the headers start. Without a tunnel, the outer ones are 0. */
struct layers {
	const uint8_t *frame;
	unsigned int outer_l3, outer_l4, l3, l4, end;
	int outer_protocol, protocol;
	uint8_t copy[MAX_HEADERS];
};

/* The adapter parses the headers itself, so lengths that lie would stop the queue. */
static __rte_always_inline bool
find_layers(const struct rte_mbuf *m, unsigned int len, unsigned int l4_len, struct layers *at)
{
	bool tunnelled = (m->ol_flags & HCA_TX_TUNNELLED) != 0;

	at->outer_l3 = tunnelled ? m->outer_l2_len : 0;
	at->outer_l4 = tunnelled ? at->outer_l3 + m->outer_l3_len : 0;
	at->l3 = at->outer_l4 + m->l2_len;
	at->l4 = at->l3 + m->l3_len;
	at->end = at->l4 + l4_len;
	if (at->end > RTE_MIN(len, MAX_HEADERS))
		return false;
	at->frame = hca_read_head(m, at->end, at->copy);
	at->protocol = ip_protocol(at->frame + at->l3, m->l3_len);
	at->outer_protocol = tunnelled ? ip_protocol(at->frame + at->outer_l3, m->outer_l3_len) : 0;
	return at->protocol >= 0 && at->outer_protocol >= 0 &&
	       (at->outer_protocol != IPPROTO_UDP || m->l2_len >= sizeof(struct rte_udp_hdr)) &&
	       is_l2_header(at->frame, tunnelled ? at->outer_l3 : at->l3, at->end);
}

/* Tells the adapter where the headers of a tunnel lie that it does not know. */
static int
describe_tunnel(const struct layers *at, struct hca_tx_plan *plan)
{
	struct hca_eth_seg *eth = &plan->eth;
	bool udp = at->outer_protocol == IPPROTO_UDP;

	if ((at->outer_l3 | at->outer_l4 | at->l3 | at->l4) % 2 != 0)
		return -EINVAL;
	eth->outer_l3 = (uint8_t)((at->outer_l3 + plan->tag_len) / 2);
	eth->outer_l4 = udp ? (uint8_t)((at->outer_l4 + plan->tag_len) / 2) : 0;
	eth->inner_l3 = (uint8_t)((at->l3 + plan->tag_len) / 2);
	eth->inner_l4 = at->end != at->l4 ? (uint8_t)((at->l4 + plan->tag_len) / 2) : 0;
	eth->parser =
		(is_ipv4(at->frame + at->outer_l3) ? 0 : HCA_PARSER_OUTER_IPV6) |
		(udp ? HCA_PARSER_OUTER_UDP : 0) |
		(is_ipv4(at->frame + at->l3) ? 0 : HCA_PARSER_INNER_IPV6) |
		(eth->inner_l4 != 0 && at->protocol == IPPROTO_UDP ? HCA_PARSER_INNER_UDP : 0);
	return 0;
}

static int
plan_described_checksums(const struct hca_txq *txq, const struct rte_mbuf *m,
			 struct hca_tx_plan *plan)
{
	uint64_t l4 = m->ol_flags & RTE_MBUF_F_TX_L4_MASK;
	bool tcp = l4 == RTE_MBUF_F_TX_TCP_CKSUM;
	size_t l4_len = l4 == 0 ? 0 : tcp ? sizeof(struct rte_tcp_hdr) : sizeof(struct rte_udp_hdr);
	struct layers at;

	if (!txq->parser_checksum)
		return -ENOTSUP;
	if (!find_layers(m, plan->len, (unsigned int)l4_len, &at) ||
	    (l4 != 0 && at.protocol != (tcp ? IPPROTO_TCP : IPPROTO_UDP)))
		return -EINVAL;
	plan->eth.checksums = (m->ol_flags & RTE_MBUF_F_TX_OUTER_IP_CKSUM ? HCA_CSUM_L3 : 0) |
			      (m->ol_flags & RTE_MBUF_F_TX_IP_CKSUM ? HCA_CSUM_INNER_L3 : 0) |
			      (l4 != 0 ? HCA_CSUM_INNER_L4 : 0);
	return describe_tunnel(&at, plan);
}

static bool
has_odd_port(const struct rte_mbuf *m)
{
	uint64_t kind = m->ol_flags & RTE_MBUF_F_TX_TUNNEL_MASK;
	const struct rte_udp_hdr *udp;
	struct rte_udp_hdr copy;

	/* Without outer lengths the application relies on the adapter's parser, and so do we. */
	if ((kind != RTE_MBUF_F_TX_TUNNEL_VXLAN && kind != RTE_MBUF_F_TX_TUNNEL_GENEVE) ||
	    m->outer_l3_len == 0)
		return false;
	udp = rte_pktmbuf_read(m, m->outer_l2_len + m->outer_l3_len, sizeof(copy), &copy);
	return udp == NULL ||
	       rte_be_to_cpu_16(udp->dst_port) != (kind == RTE_MBUF_F_TX_TUNNEL_VXLAN
							   ? RTE_VXLAN_DEFAULT_PORT
							   : RTE_GENEVE_DEFAULT_PORT);
}

unsigned int
hca_tx_count_known_ports(struct rte_mbuf *const *pkts, unsigned int n)
{
	unsigned int count = 0;

	/* A run ends where the requests change, so look no further than that. */
	while (count < n && pkts[count]->nb_segs == 1 &&
	       ((pkts[count]->ol_flags ^ pkts[0]->ol_flags) & HCA_TX_REQUESTS) == 0 &&
	       !has_odd_port(pkts[count]))
		count++;
	return count;
}

static int
plan_tso(const struct hca_txq *txq, const struct rte_mbuf *m, struct hca_tx_plan *plan)
{
	unsigned int mss = m->tso_segsz, payload;
	struct layers at;

	if (txq->max_tso == 0)
		return -ENOTSUP;
	if (mss == 0 || m->l4_len < sizeof(struct rte_tcp_hdr) ||
	    !find_layers(m, plan->len, m->l4_len, &at) || at.protocol != IPPROTO_TCP ||
	    ((const struct rte_tcp_hdr *)(at.frame + at.l4))->data_off >> 4 << 2 != m->l4_len)
		return -EINVAL;
	payload = plan->len - at.end;
	if (at.end + plan->tag_len > HCA_MAX_INLINE_HEADER || payload > txq->max_tso ||
	    at.end + plan->tag_len + RTE_MIN(mss, payload) > txq->max_len)
		return -EINVAL;
	plan->header_len = at.end;
	/* With nothing to cut up, it is an ordinary packet. */
	if (payload != 0) {
		plan->eth.mss = rte_cpu_to_be_16((uint16_t)mss);
		plan->frames = (payload + mss - 1) / mss;
	}
	if (at.outer_l3 == 0) {
		plan->eth.checksums = HCA_CSUM_L4 | (is_ipv4(at.frame + at.l3) ? HCA_CSUM_L3 : 0);
		return 0;
	}
	plan->eth.checksums = HCA_CSUM_INNER_L4 |
			      (is_ipv4(at.frame + at.l3) ? HCA_CSUM_INNER_L3 : 0) |
			      (is_ipv4(at.frame + at.outer_l3) ? HCA_CSUM_L3 : 0);
	plan->outer_udp = at.outer_protocol == IPPROTO_UDP ? at.outer_l4 : 0;
	if (hca_tx_is_native_tunnel(txq, m->ol_flags) && !has_odd_port(m) &&
	    at.outer_protocol ==
		    ((m->ol_flags & RTE_MBUF_F_TX_TUNNEL_MASK) == RTE_MBUF_F_TX_TUNNEL_GRE
			     ? IPPROTO_GRE
			     : IPPROTO_UDP))
		return 0;
	return txq->parser_tso ? describe_tunnel(&at, plan) : -ENOTSUP;
}

/* Where the IP header at l3 ends, or the TCP or UDP header after it, but at most len. */
static __rte_noinline unsigned int
upper_headers_end(const uint8_t *frame, unsigned int l3, unsigned int len, bool with_l4)
{
	const rte_be16_t type = hca_ether_type_at(frame, l3 - 2);
	unsigned int end = l3 + sizeof(struct rte_ipv4_hdr);
	int next;

	if (type != RTE_BE16(RTE_ETHER_TYPE_IPV4) && type != RTE_BE16(RTE_ETHER_TYPE_IPV6))
		return l3;
	if (end > len)
		return len;
	if (type == RTE_BE16(RTE_ETHER_TYPE_IPV4)) {
		const struct rte_ipv4_hdr *ipv4 = (const void *)(frame + l3);

		end = l3 + rte_ipv4_hdr_len(ipv4);
		next = ipv4->next_proto_id;
	} else {
		end = l3 + sizeof(struct rte_ipv6_hdr);
		next = frame[l3 + offsetof(struct rte_ipv6_hdr, proto)];
		while (end + 2 <= len) {
			size_t extension = 0;
			int after = rte_ipv6_get_next_ext(frame + end, next, &extension);

			if (after < 0 || next == IPPROTO_ESP)
				break;
			end += (unsigned int)extension;
			if (next == IPPROTO_FRAGMENT &&
			    (hca_ether_type_at(frame, RTE_MIN(end - 6, len - 2)) &
			     RTE_BE16(RTE_IPV6_EHDR_FO_MASK)) != 0)
				return RTE_MIN(end, len);
			next = after;
		}
	}
	if (with_l4 && next == IPPROTO_UDP)
		end += sizeof(struct rte_udp_hdr);
	else if (with_l4 && next == IPPROTO_TCP && end + sizeof(struct rte_tcp_hdr) <= len)
		end += (((const struct rte_tcp_hdr *)(frame + end))->data_off >> 4) * 4u;
	else if (with_l4 && next == IPPROTO_TCP)
		return len;
	return RTE_MIN(end, len);
}

static int
plan_header(const struct hca_txq *txq, const struct rte_mbuf *m, struct hca_tx_plan *plan)
{
	const unsigned int most = HCA_MAX_INLINE_HEADER - plan->tag_len;
	unsigned int len = 0;

	if (plan->len + plan->tag_len > txq->max_len)
		return -EINVAL;
	if (plan->tag_len != 0 || plan->len < HCA_TX_MIN_POINTED)
		len = HCA_L2_INLINE - plan->tag_len;
	if (txq->min_inline != 0) {
		/* "18 bytes" stands for all the L2 headers, however many. */
		uint8_t copy[HCA_MAX_INLINE_HEADER + 1];
		unsigned int available = RTE_MIN(plan->len, most + 1);
		const uint8_t *frame = hca_read_head(m, available, copy);

		len = l2_length(frame, available);
		if (txq->min_inline >= HCA_L3_INLINE)
			len = upper_headers_end(frame, len, available,
						txq->min_inline >= HCA_L4_INLINE);
		if (len > most)
			return -EINVAL;
		len = RTE_MAX(len, txq->min_inline - plan->tag_len);
	}
	plan->header_len = RTE_MIN(len, plan->len);
	return 0;
}

/* The segments count, and not pkt_len, since only they say which memory may be read. */
static int
measure(const struct rte_mbuf *m, struct hca_tx_plan *plan)
{
	const uint32_t pkt_len = m->pkt_len;

	plan->segs = m->nb_segs;
	if (plan->segs - 1 >= HCA_TX_MAX_SEGS)
		return -EINVAL;
	plan->len = m->data_len;
	for (unsigned int i = 1; i < plan->segs; i++) {
		m = m->next;
		if (m == NULL)
			return -EINVAL;
		plan->len += m->data_len;
	}
	/* If the lengths agree, a further segment is a stale link and no part of the packet. */
	return plan->len < RTE_ETHER_HDR_LEN || (m->next != NULL && plan->len != pkt_len) ? -EINVAL
											  : 0;
}

int
hca_tx_plan(const struct hca_txq *txq, const struct rte_mbuf *m, struct hca_tx_plan *plan)
{
	uint64_t requests = m->ol_flags & HCA_TX_REQUESTS;
	int checksums, ret = measure(m, plan);

	if (ret != 0)
		return ret;
	if ((requests & HCA_TX_UNSUPPORTED) != 0 ||
	    (requests & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_SCTP_CKSUM)
		return -ENOTSUP;
	plan->eth = (struct hca_eth_seg){0};
	plan->tag_len = requests & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0;
	plan->frames = 1;
	plan->outer_udp = 0;
	if (requests & RTE_MBUF_F_TX_TCP_SEG)
		return plan_tso(txq, m, plan);
	checksums = hca_tx_checksum_flags(txq, requests & ~RTE_MBUF_F_TX_VLAN);
	if (checksums >= 0 &&
	    ((checksums & (HCA_CSUM_INNER_L3 | HCA_CSUM_INNER_L4)) == 0 || !has_odd_port(m)))
		plan->eth.checksums = (uint8_t)checksums;
	else
		ret = txq->checksum ? plan_described_checksums(txq, m, plan) : -ENOTSUP;
	return ret != 0 ? ret : plan_header(txq, m, plan);
}

/* What a burst puts up with, but is a sign of a bug in the application. */
static bool
is_sloppy(const struct rte_mbuf *m, const struct hca_tx_plan *plan)
{
	unsigned int outer = m->ol_flags & HCA_TX_TUNNELLED ? m->outer_l2_len + m->outer_l3_len : 0;

	if (m->pkt_len != plan->len ||
	    ((m->ol_flags & HCA_TX_CHECKSUMS) != 0 && outer + m->l2_len + m->l3_len > plan->len))
		return true;
	for (unsigned int i = 0; i < plan->segs; i++, m = m->next)
		if (m->data_len == 0 || m->data_off + m->data_len > m->buf_len)
			return true;
	return false;
}

/* Only checks: the adapter needs no pseudo-header sums. */
uint16_t
hca_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t n)
{
	for (uint16_t i = 0; i < n; i++) {
		struct hca_tx_plan plan;
		int ret = hca_tx_plan(queue, pkts[i], &plan);

		if (ret != 0 || is_sloppy(pkts[i], &plan)) {
			rte_errno = ret != 0 ? -ret : EINVAL;
			return i;
		}
	}
	return n;
}
