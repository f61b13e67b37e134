/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include <rte_malloc.h>
#include <rte_tcp.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "traffic.h"
#include "tool/commands.h"
#include "support/frame.h"

#define UDP_HEADERS (RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_udp_hdr))
#define VXLAN_HEADERS (UDP_HEADERS + sizeof(struct rte_vxlan_hdr))
#define VXLAN_HAS_VNI 0x08000000
#define VXLAN_VNI 42
#define MAX_TSO_BYTES (BENCH_MAX_TSO_FRAMES * FRAME_MAX_LEN)
#define VLAN_ID 100
#define IMIX_LARGEST 1518
#define SECOND_POOL_MBUFS 4095
/* Drivers round the size of a merged packet down, by less than this. */
#define LRO_SLACK 320
#define CHECKSUMS_GOOD (RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD)

/* Each byte is one more than the last, so a packet's number picks where its payload starts. */
static uint8_t tcp_stream[MAX_TSO_BYTES + UINT8_MAX];

/* Where the innermost Ethernet header starts. */
static uint32_t
tunnel_len(const struct bench_traffic *traffic)
{
	return traffic->vxlan ? VXLAN_HEADERS : 0;
}

static uint32_t
ip_header_len(const struct bench_traffic *traffic)
{
	return traffic->ipv6 ? sizeof(struct rte_ipv6_hdr) : sizeof(struct rte_ipv4_hdr);
}

static uint32_t
headers_len(const struct bench_traffic *traffic)
{
	return tunnel_len(traffic) + RTE_ETHER_HDR_LEN + ip_header_len(traffic) +
	       (traffic->tso ? sizeof(struct rte_tcp_hdr) : sizeof(struct rte_udp_hdr));
}

/* Each frame of a TSO packet fills the usual MTU. */
static uint32_t
mss(const struct bench_traffic *traffic)
{
	return FRAME_MAX_LEN - headers_len(traffic);
}

static uint32_t
tso_payload(const struct bench_traffic *traffic)
{
	return traffic->tso_frames * mss(traffic);
}

static uint32_t
one_mbuf_size(const struct bench_traffic *traffic)
{
	return RTE_PKTMBUF_HEADROOM + headers_len(traffic) + tso_payload(traffic);
}

/* The innermost IP header and the one after it, before any field that counts frames is set. */
static struct packet_ip
inner_ip(const struct bench_traffic *traffic, uint16_t source_port)
{
	/* 2001:2::1 and 2001:2::2 are from the range set aside for benchmarks (RFC 5180). */
	static const uint8_t ipv6_addresses[2][16] = {{0x20, 0x01, 0, 0x02, [15] = 1},
						      {0x20, 0x01, 0, 0x02, [15] = 2}};
	struct packet_ip ip = frame_ip(source_port);

	ip.ipv6 = traffic->ipv6;
	if (traffic->ipv6)
		memcpy(ip.addresses, ipv6_addresses, sizeof(ipv6_addresses));
	if (traffic->tso)
		ip.protocol = IPPROTO_TCP;
	return ip;
}

static struct packet_ip
tunnel_ip(uint16_t source_port)
{
	struct packet_ip ip = frame_ip(source_port);

	ip.destination_port = RTE_VXLAN_DEFAULT_PORT;
	return ip;
}

int
bench_traffic_validate(const struct bench_traffic *traffic, uint32_t descriptors, bool fast_free)
{
	uint32_t longest = traffic->tso ? traffic->size : RTE_MAX(traffic->size, traffic->lro);
	uint32_t mbufs = traffic->scatter ? longest / RTE_MBUF_DEFAULT_DATAROOM + 1 : 1;

	if (!rte_is_power_of_2(traffic->queues) || !rte_is_power_of_2(descriptors))
		return fail(EINVAL, "--queues and --descriptors take powers of two");
	if (traffic->external && !traffic->tso)
		return fail(EINVAL, "--external needs --tso");
	if ((traffic->one_mbuf || traffic->ipv6) && !traffic->tso)
		return fail(EINVAL, "--one-mbuf and --ipv6 need --tso");
	if (traffic->one_mbuf && (traffic->external || traffic->chain || traffic->two_pools))
		return fail(EINVAL, "--one-mbuf excludes --external, --chain and --two-pools");
	if (traffic->vxlan && !traffic->tso &&
	    (traffic->imix || traffic->size < VXLAN_HEADERS + FRAME_MIN_LEN))
		return fail(EINVAL, "--vxlan needs --tso, or a --size of %zu or more and no --imix",
			    VXLAN_HEADERS + FRAME_MIN_LEN);
	if (traffic->lro != 0 && traffic->tso &&
	    (traffic->vxlan ||
	     traffic->lro < headers_len(traffic) + tso_payload(traffic) + LRO_SLACK))
		return fail(EINVAL, "--lro with --tso excludes --vxlan, and needs %u bytes or more",
			    headers_len(traffic) + tso_payload(traffic) + LRO_SLACK);
	if (fast_free && (traffic->two_pools || traffic->external))
		return fail(EINVAL, "--fast-free is for direct mbufs of one pool; leave it out");
	if (traffic->burst * bench_frames_per_packet(traffic) >
	    RTE_MIN(descriptors / 2 / mbufs, (uint32_t)BENCH_MAX_BURST))
		return fail(EINVAL,
			    "a burst may fill half an Rx ring, and make %u frames; "
			    "lower --burst",
			    BENCH_MAX_BURST);
	return 0;
}

struct port_settings
bench_traffic_needs(const struct bench_traffic *traffic)
{
	uint32_t largest = traffic->imix ? IMIX_LARGEST : traffic->size;
	struct port_settings needs = PORT_DEFAULTS;

	needs.queues = traffic->queues;
	needs.mtu = RTE_MAX(needs.mtu, (uint16_t)(largest - RTE_ETHER_HDR_LEN));
	if (traffic->checksum) {
		needs.rx_offloads |= RTE_ETH_RX_OFFLOAD_CHECKSUM;
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	}
	if (traffic->vlan) {
		needs.rx_offloads |= RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_VLAN_INSERT;
	}
	if (traffic->scatter)
		needs.rx_offloads |= RTE_ETH_RX_OFFLOAD_SCATTER;
	if (traffic->lro != 0) {
		needs.rx_offloads |= RTE_ETH_RX_OFFLOAD_TCP_LRO;
		needs.max_lro_pkt_size = traffic->lro;
	}
	if (traffic->chain || traffic->scatter || (traffic->tso && !traffic->one_mbuf))
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	if (traffic->tso)
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
				     RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
	if (traffic->vxlan && (traffic->tso || traffic->checksum))
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM;
	if (traffic->vxlan && traffic->tso)
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO;
	if (traffic->ipv6)
		needs.rss_types = RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_TCP;
	return needs;
}

int
bench_traffic_start(struct bench_traffic *traffic)
{
	unsigned int found[BENCH_MAX_QUEUES] = {0};
	unsigned int missing = traffic->queues * BENCH_FLOWS_PER_QUEUE;

	for (uint16_t source_port = UINT16_MAX; missing > 0; source_port--) {
		const struct packet_ip outermost =
			traffic->vxlan ? tunnel_ip(source_port) : inner_ip(traffic, source_port);
		uint32_t hash = port_rss_hash(&outermost);
		uint32_t queue = hash % traffic->queues;

		if (found[queue] < BENCH_FLOWS_PER_QUEUE) {
			traffic->flows[queue][found[queue]++] =
				(struct bench_flow){source_port, hash};
			missing--;
		}
	}
	for (size_t i = 0; i < sizeof(tcp_stream); i++)
		tcp_stream[i] = i;

	if (traffic->two_pools || traffic->one_mbuf) {
		uint16_t size =
			traffic->one_mbuf ? one_mbuf_size(traffic) : RTE_MBUF_DEFAULT_BUF_SIZE;

		traffic->second_pool = rte_pktmbuf_pool_create(
			"second", SECOND_POOL_MBUFS, PORT_POOL_CACHE, 0, size, SOCKET_ID_ANY);
		if (traffic->second_pool == NULL)
			return fail(ENOMEM, "cannot create the second pool (give EAL more memory)");
	}
	if (traffic->external) {
		traffic->external_bytes = rte_malloc(NULL, sizeof(tcp_stream), 0);
		if (traffic->external_bytes == NULL)
			return fail(ENOMEM, "cannot allocate the buffer (give EAL more memory)");
		memcpy(traffic->external_bytes, tcp_stream, sizeof(tcp_stream));
		/* Our own reference outlasts the ports, so no callback is ever needed. */
		rte_mbuf_ext_refcnt_set(&traffic->external_info, 1);
	}
	return 0;
}

int
bench_traffic_stop(struct bench_traffic *traffic)
{
	unsigned int kept = 0;

	if (traffic->second_pool != NULL)
		kept += rte_mempool_in_use_count(traffic->second_pool);
	if (traffic->external_bytes != NULL)
		kept += rte_mbuf_ext_refcnt_read(&traffic->external_info) - 1;
	rte_mempool_free(traffic->second_pool);
	rte_free(traffic->external_bytes);
	return kept == 0 ? 0 : fail(EIO, "%u sent buffers are still in use after close", kept);
}

static const struct bench_flow *
flow_of(const struct bench_traffic *traffic, struct bench_packet packet)
{
	return &traffic->flows[packet.queue][packet.sequence % BENCH_FLOWS_PER_QUEUE];
}

/* The innermost headers of a packet's frames, from frame number `first` on. */
static struct packet_ip
headers_of(const struct bench_traffic *traffic, struct bench_packet packet, uint32_t first)
{
	struct packet_ip ip = inner_ip(traffic, flow_of(traffic, packet)->source_port);

	if (traffic->tso) {
		ip.id = first;
		ip.tcp_sequence = packet.sequence * tso_payload(traffic) + first * mss(traffic);
		ip.tcp_flags = RTE_TCP_ACK_FLAG;
	}
	return ip;
}

/* The outer UDP checksum is zero, as RFC 7348 recommends and as testpmd sends it. */
static void
write_tunnel(const struct packet_ip *inner, uint32_t len, uint8_t *data)
{
	const struct rte_vxlan_hdr vxlan = {.vx_flags = RTE_BE32(VXLAN_HAS_VNI),
					    .vx_vni = RTE_BE32(VXLAN_VNI << 8)};
	struct packet_ip outer = tunnel_ip(inner->source_port);

	outer.id = inner->id;
	frame_put_headers(data, len, &outer);
	memcpy(data + UDP_HEADERS, &vxlan, sizeof(vxlan));
}

/* Writes some of a packet's frames as one, without a UDP or TCP checksum. Returns its length. */
static uint32_t
write_frames(const struct bench_traffic *traffic, struct bench_packet packet, uint32_t first,
	     uint32_t frames, uint8_t *data)
{
	static const uint16_t imix[] = {64,	      594, 64,	64, 594, 64,
					IMIX_LARGEST, 64,  594, 64, 64,	 594};
	const struct packet_ip ip = headers_of(traffic, packet, first);
	uint32_t tunnel = tunnel_len(traffic), len;

	if (traffic->tso) {
		uint32_t offset = (uint8_t)packet.sequence + first * mss(traffic);
		uint32_t payload = frames * mss(traffic);

		len = headers_len(traffic) + payload;
		frame_put_headers(data + tunnel, len - tunnel, &ip);
		memcpy(data + headers_len(traffic), tcp_stream + offset, payload);
	} else {
		len = traffic->imix ? imix[packet.sequence % RTE_DIM(imix)] : traffic->size;
		frame_build(data + tunnel, (struct frame_label){packet.port->id, packet.sequence},
			    len - tunnel, ip.source_port);
	}
	if (traffic->vxlan)
		write_tunnel(&ip, len, data);
	return len;
}

static struct rte_mbuf *
external_alloc(struct bench_traffic *traffic, struct bench_packet packet)
{
	uint32_t headers = headers_len(traffic);
	struct rte_mbuf *head = packet_alloc(packet.port->pool, headers + 1, headers, 1);
	uint8_t *payload = traffic->external_bytes + (uint8_t)packet.sequence;

	if (head == NULL)
		return NULL;
	rte_mbuf_ext_refcnt_update(&traffic->external_info, 1);
	rte_pktmbuf_attach_extbuf(head->next, payload, RTE_BAD_IOVA, tso_payload(traffic),
				  &traffic->external_info);
	head->next->data_len = tso_payload(traffic);
	head->pkt_len = headers + tso_payload(traffic);
	return head;
}

static struct rte_mbuf *
mbuf_for(struct bench_traffic *traffic, struct bench_packet packet, uint32_t len,
	 struct rte_mbuf *received)
{
	bool second = traffic->one_mbuf || (traffic->two_pools && packet.sequence % 2 != 0);

	if (received != NULL && received->pkt_len == len && !traffic->chain && !second)
		return received;
	rte_pktmbuf_free(received);
	if (traffic->external)
		return external_alloc(traffic, packet);
	return packet_alloc(second ? traffic->second_pool : packet.port->pool, len,
			    traffic->chain ? headers_len(traffic) : len, len);
}

/* Describes the headers to the driver, and clears the IPv4 checksums that the adapter must fill. */
static void
ask_for_checksums(const struct bench_traffic *traffic, struct rte_mbuf *mbuf)
{
	uint8_t *outermost = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, RTE_ETHER_HDR_LEN);

	mbuf->l2_len = RTE_ETHER_HDR_LEN;
	mbuf->l3_len = ip_header_len(traffic);
	mbuf->ol_flags |= traffic->tso ? RTE_MBUF_F_TX_TCP_SEG : RTE_MBUF_F_TX_UDP_CKSUM;
	if (traffic->ipv6) {
		mbuf->ol_flags |= RTE_MBUF_F_TX_IPV6;
	} else {
		((struct rte_ipv4_hdr *)(outermost + tunnel_len(traffic)))->hdr_checksum = 0;
		mbuf->ol_flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
	}
	if (traffic->vxlan) {
		((struct rte_ipv4_hdr *)outermost)->hdr_checksum = 0;
		mbuf->outer_l2_len = RTE_ETHER_HDR_LEN;
		mbuf->outer_l3_len = sizeof(struct rte_ipv4_hdr);
		mbuf->l2_len += RTE_ETHER_VXLAN_HLEN;
		mbuf->ol_flags |= RTE_MBUF_F_TX_TUNNEL_VXLAN | RTE_MBUF_F_TX_OUTER_IPV4 |
				  RTE_MBUF_F_TX_OUTER_IP_CKSUM;
	}
}

static void
ask_for_offloads(const struct bench_traffic *traffic, struct rte_mbuf *mbuf)
{
	if (traffic->checksum || traffic->tso)
		ask_for_checksums(traffic, mbuf);
	if (traffic->tso) {
		mbuf->l4_len = sizeof(struct rte_tcp_hdr);
		mbuf->tso_segsz = mss(traffic);
	}
	if (traffic->vlan) {
		mbuf->ol_flags |= RTE_MBUF_F_TX_VLAN;
		mbuf->vlan_tci = VLAN_ID;
	}
}

struct rte_mbuf *
bench_packet_build(struct bench_traffic *traffic, struct bench_packet packet,
		   struct rte_mbuf *received)
{
	static __rte_cache_aligned uint8_t bytes[MAX_TSO_BYTES];
	uint32_t len = write_frames(traffic, packet, 0, bench_frames_per_packet(traffic), bytes);
	struct rte_mbuf *head = mbuf_for(traffic, packet, len, received);

	if (head == NULL)
		return NULL;
	/* The external buffer holds the payload already. */
	if (traffic->external)
		memcpy(rte_pktmbuf_mtod(head, void *), bytes, head->data_len);
	else
		packet_fill(head, bytes);
	ask_for_offloads(traffic, head);
	return head;
}

static uint32_t
write_expected(const struct bench_traffic *traffic, struct bench_packet packet, unsigned int frame,
	       uint8_t *data)
{
	const struct packet_ip ip = headers_of(traffic, packet, frame);
	uint32_t len = write_frames(
		traffic, packet, frame,
		bench_frames_per_packet(traffic) / bench_arrivals_per_packet(traffic), data);

	if (traffic->tso || traffic->checksum)
		frame_put_checksum(data + tunnel_len(traffic), len - tunnel_len(traffic), &ip);
	if (traffic->swap)
		bench_swap_addresses(data);
	return len;
}

/* A checksum has two forms of zero, and drivers differ in which they give a merged packet. */
static void
allow_either_zero(const struct bench_traffic *traffic, uint8_t *expected, const uint8_t *bytes)
{
	uint32_t at = headers_len(traffic) - sizeof(struct rte_tcp_hdr) +
		      offsetof(struct rte_tcp_hdr, cksum);
	uint16_t wanted, found;

	memcpy(&wanted, expected + at, sizeof(wanted));
	memcpy(&found, bytes + at, sizeof(found));
	if (wanted % UINT16_MAX == found % UINT16_MAX)
		memcpy(expected + at, &found, sizeof(found));
}

const char *
bench_packet_fault(const struct bench_traffic *traffic, struct bench_packet packet,
		   unsigned int frame, const struct rte_mbuf *mbuf)
{
	static __rte_cache_aligned uint8_t expected[MAX_TSO_BYTES], gathered[MAX_TSO_BYTES];
	uint32_t len = write_expected(traffic, packet, frame, expected);
	const void *bytes = mbuf->pkt_len == len ? rte_pktmbuf_read(mbuf, 0, len, gathered) : NULL;

	if (bytes != NULL && traffic->lro != 0 && traffic->tso)
		allow_either_zero(traffic, expected, bytes);
	if (bytes == NULL || memcmp(bytes, expected, len) != 0)
		return "came back damaged or out of order";
	if ((traffic->hashing_port == NULL || traffic->hashing_port == packet.port) &&
	    (!(mbuf->ol_flags & RTE_MBUF_F_RX_RSS_HASH) ||
	     mbuf->hash.rss != flow_of(traffic, packet)->hash))
		return "lacks its RSS hash";
	if (traffic->checksum && (mbuf->ol_flags & (RTE_MBUF_F_RX_IP_CKSUM_MASK |
						    RTE_MBUF_F_RX_L4_CKSUM_MASK)) != CHECKSUMS_GOOD)
		return "is not marked as having good checksums";
	if (traffic->lro != 0 && traffic->tso && !(mbuf->ol_flags & RTE_MBUF_F_RX_LRO))
		return "is not marked as merged";
	if (traffic->vlan &&
	    (!(mbuf->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) || mbuf->vlan_tci != VLAN_ID))
		return "lacks its VLAN tag";
	return NULL;
}
