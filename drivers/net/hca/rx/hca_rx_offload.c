/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_geneve.h>
#include <rte_ip.h>
#include <rte_mbuf_dyn.h>
#include <rte_net.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "hca_frame.h"
#include "hw/hca_cqe.h"
#include "rx/hca_rx_offload.h"
#include "rx/hca_rxq.h"

struct hca_rx_class hca_rx_classes[HCA_CQE_HEADER_BITS + 1];

static uint32_t
l4_type(unsigned int headers)
{
	if (headers & HCA_CQE_FRAGMENT)
		return RTE_PTYPE_L4_FRAG;
	switch (headers & HCA_CQE_L4_TYPE) {
	case HCA_CQE_L4_UDP:
		return RTE_PTYPE_L4_UDP;
	case HCA_CQE_L4_TCP:
	case HCA_CQE_L4_TCP_EMPTY_ACK:
	case HCA_CQE_L4_TCP_ACK:
		return RTE_PTYPE_L4_TCP;
	default:
		return RTE_PTYPE_L4_NONFRAG;
	}
}

static struct hca_rx_class
classify(unsigned int headers)
{
	struct hca_rx_class class = {.packet_type = RTE_PTYPE_L2_ETHER};
	unsigned int l3 = headers & HCA_CQE_L3_TYPE;
	uint32_t l4 = l4_type(headers);

	if (headers & HCA_CQE_VLAN_STRIPPED)
		class.ol_flags = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	if (l3 != HCA_CQE_L3_IPV4 && l3 != HCA_CQE_L3_IPV6)
		return class;
	class.packet_type |= l4 | (l3 == HCA_CQE_L3_IPV4 ? RTE_PTYPE_L3_IPV4_EXT_UNKNOWN
							 : RTE_PTYPE_L3_IPV6_EXT_UNKNOWN);
	class.ol_flags |= headers & HCA_CQE_L3_OK ? RTE_MBUF_F_RX_IP_CKSUM_GOOD : HCA_RX_UNVERIFIED;
	if (l4 == RTE_PTYPE_L4_TCP || l4 == RTE_PTYPE_L4_UDP)
		class.ol_flags |=
			headers & HCA_CQE_L4_OK ? RTE_MBUF_F_RX_L4_CKSUM_GOOD : HCA_RX_UNVERIFIED;
	return class;
}

RTE_INIT(hca_rx_classes_init)
{
	for (unsigned int headers = 0; headers < RTE_DIM(hca_rx_classes); headers++)
		hca_rx_classes[headers] = classify(headers);
}

/* The ones' complement sum of part of a packet, or -1 if the packet ends before that. */
static int
sum_range(const struct rte_mbuf *m, uint32_t offset, uint32_t len)
{
	uint16_t sum;

	return rte_raw_cksum_mbuf(m, offset, len, &sum) == 0 ? sum : -1;
}

/* Reads as zero past the packet's end. */
static __rte_always_inline uint16_t
word_at(const struct rte_mbuf *m, uint32_t offset)
{
	rte_be16_t copy, word = 0;
	const void *found = rte_pktmbuf_read(m, offset, sizeof(copy), &copy);

	if (found != NULL)
		memcpy(&word, found, sizeof(word));
	return rte_be_to_cpu_16(word);
}

/* Where an IP packet lies in a frame. */
struct ip_packet {
	uint32_t start, payload, end;
	int protocol; /* negative if there is no IP packet */
	bool v4;
};

static __rte_always_inline struct ip_packet
find_ip(const struct rte_mbuf *m, uint16_t ether_type, uint32_t at)
{
	struct ip_packet ip = {
		.start = at, .protocol = -1, .v4 = ether_type == RTE_ETHER_TYPE_IPV4};
	int fragment;

	if (ip.v4) {
		ip.payload = at + (word_at(m, at) >> 8 & RTE_IPV4_HDR_IHL_MASK) *
					  RTE_IPV4_IHL_MULTIPLIER;
		ip.end = at + word_at(m, at + offsetof(struct rte_ipv4_hdr, total_length));
		ip.protocol = word_at(m, at + offsetof(struct rte_ipv4_hdr, time_to_live)) & 0xff;
	} else if (ether_type == RTE_ETHER_TYPE_IPV6) {
		ip.payload = at + (uint32_t)sizeof(struct rte_ipv6_hdr);
		ip.end = ip.payload + word_at(m, at + offsetof(struct rte_ipv6_hdr, payload_len));
		ip.protocol = rte_net_skip_ip6_ext(
			word_at(m, at + offsetof(struct rte_ipv6_hdr, proto)) >> 8, m, &ip.payload,
			&fragment);
	}
	return ip;
}

static __rte_always_inline struct ip_packet
find_ip_in_frame(const struct rte_mbuf *m, uint32_t at)
{
	at += HCA_ETHER_TYPE_OFFSET;
	while (hca_is_tag(rte_cpu_to_be_16(word_at(m, at))))
		at += RTE_VLAN_HLEN;
	return find_ip(m, word_at(m, at), at + RTE_ETHER_TYPE_LEN);
}

static uint64_t
verify_ip(const struct rte_mbuf *m, const struct ip_packet *ip)
{
	uint32_t len = ip->payload - ip->start;

	return !ip->v4 || (len >= sizeof(struct rte_ipv4_hdr) &&
			   sum_range(m, ip->start, len) == 0xffff)
		       ? RTE_MBUF_F_RX_IP_CKSUM_GOOD
		       : RTE_MBUF_F_RX_IP_CKSUM_BAD;
}

static bool
l4_is_right(const struct rte_mbuf *m, const struct ip_packet *ip)
{
	uint32_t len = ip->end - ip->payload;
	uint16_t words[4];

	if (ip->end <= ip->payload || ip->end > m->pkt_len)
		return false;
	/* Over IPv4 a sender may leave the UDP checksum out. */
	if (ip->protocol == IPPROTO_UDP &&
	    word_at(m, ip->payload + offsetof(struct rte_udp_hdr, dgram_cksum)) == 0)
		return ip->v4;
	words[0] = (uint16_t)sum_range(m, ip->payload, len);
	words[1] =
		(uint16_t)(ip->v4 ? sum_range(m,
					      ip->start + offsetof(struct rte_ipv4_hdr, src_addr),
					      8)
				  : sum_range(m,
					      ip->start + offsetof(struct rte_ipv6_hdr, src_addr),
					      32));
	words[2] = rte_cpu_to_be_16((uint16_t)ip->protocol);
	words[3] = rte_cpu_to_be_16((uint16_t)len);
	return rte_raw_cksum(words, sizeof(words)) == 0xffff;
}

/*
 * A clear OK bit may mean "wrong" or "not checked", and applications drop what
 * is flagged bad. So the verdict on such a packet comes from software.
 */
static void
verify(struct rte_mbuf *m, const struct ip_packet *ip)
{
	m->ol_flags &= ~(RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK);
	if (ip->protocol < 0)
		return;
	m->ol_flags |= verify_ip(m, ip);
	if ((m->packet_type & RTE_PTYPE_L4_MASK) != RTE_PTYPE_L4_FRAG &&
	    (ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_UDP))
		m->ol_flags |= l4_is_right(m, ip) ? RTE_MBUF_F_RX_L4_CKSUM_GOOD
						  : RTE_MBUF_F_RX_L4_CKSUM_BAD;
}

struct tunnel {
	uint32_t packet_type; /* of the tunnel and the UDP header before it */
	uint16_t ether_type;  /* of what it carries */
	uint32_t payload;
};

/* The CQE does not say which kind of tunnel it saw. */
static struct tunnel
find_tunnel(const struct rte_mbuf *m, const struct ip_packet *outer)
{
	const uint32_t udp_type = RTE_PTYPE_L4_UDP;
	uint32_t at = outer->payload;

	if (outer->protocol == IPPROTO_GRE) {
		/* The checksum, lkey and sequence flags each add a word. */
		unsigned int options = (unsigned int)__builtin_popcount(word_at(m, at) & 0xb000);

		return (struct tunnel){RTE_PTYPE_TUNNEL_GRE, word_at(m, at + 2),
				       at + 4 + 4 * options};
	}
	at += sizeof(struct rte_udp_hdr);
	switch (outer->protocol == IPPROTO_UDP ? word_at(m, outer->payload + 2) : 0) {
	case RTE_VXLAN_DEFAULT_PORT:
		return (struct tunnel){udp_type | RTE_PTYPE_TUNNEL_VXLAN, RTE_ETHER_TYPE_TEB,
				       at + 8};
	case RTE_GENEVE_DEFAULT_PORT:
		return (struct tunnel){udp_type | RTE_PTYPE_TUNNEL_GENEVE, word_at(m, at + 2),
				       at + 8 + 4 * (word_at(m, at) >> 8 & 0x3f)};
	default:
		return (struct tunnel){.packet_type = RTE_PTYPE_TUNNEL_GRENAT};
	}
}

static uint32_t
as_inner(uint32_t packet_type)
{
	if ((packet_type & RTE_PTYPE_L3_MASK) == 0)
		return 0;
	/* The L4 types are numbered alike in both places. */
	return (RTE_ETH_IS_IPV4_HDR(packet_type) ? RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN
						 : RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN) |
	       (packet_type & RTE_PTYPE_L4_MASK) / RTE_PTYPE_L4_TCP * RTE_PTYPE_INNER_L4_TCP;
}

/* The CQE gave the inner headers' types and checksum flags. This adds the outer types. */
static void
finish_tunnel(struct rte_mbuf *m, bool unverified)
{
	struct ip_packet outer = find_ip_in_frame(m, 0);
	struct tunnel tunnel = find_tunnel(m, &outer);
	bool bridged = tunnel.ether_type == RTE_ETHER_TYPE_TEB;

	if (unverified) {
		struct ip_packet inner = bridged ? find_ip_in_frame(m, tunnel.payload)
						 : find_ip(m, tunnel.ether_type, tunnel.payload);

		verify(m, &inner);
		if (verify_ip(m, &outer) == RTE_MBUF_F_RX_IP_CKSUM_BAD)
			m->ol_flags |= RTE_MBUF_F_RX_OUTER_IP_CKSUM_BAD;
	}
	m->packet_type =
		RTE_PTYPE_L2_ETHER |
		(outer.v4 ? RTE_PTYPE_L3_IPV4_EXT_UNKNOWN : RTE_PTYPE_L3_IPV6_EXT_UNKNOWN) |
		tunnel.packet_type | (bridged ? RTE_PTYPE_INNER_L2_ETHER : 0) |
		as_inner(m->packet_type);
}

void
hca_rx_finish(const struct hca_rxq *rxq, struct rte_mbuf **pkts, unsigned int n, uint32_t extra,
	      const struct hca_cqe *cqe)
{
	uint32_t tag = extra & HCA_FLOW_TAG_MASK;

	for (unsigned int i = 0; i < n; i++) {
		struct rte_mbuf *m = pkts[i];

		if (tag == HCA_FLOW_TAG_FLAG) {
			m->ol_flags |= RTE_MBUF_F_RX_FDIR;
		} else if (tag != 0) {
			m->ol_flags |= RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID;
			m->hash.fdir.hi = tag - 1;
		}
		if (extra & HCA_RX_TUNNELLED) {
			finish_tunnel(m, (extra & HCA_RX_UNVERIFIED) != 0);
		} else if (extra & HCA_RX_UNVERIFIED) {
			struct ip_packet ip = find_ip_in_frame(m, 0);

			verify(m, &ip);
		}
	}
	if ((extra & HCA_RX_TIMESTAMP) != 0 && cqe != NULL)
		*RTE_MBUF_DYNFIELD(pkts[0], rxq->timestamp_offset, rte_mbuf_timestamp_t *) =
			rte_be_to_cpu_64(cqe->timestamp);
}
