/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include <rte_malloc.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "traffic.h"
#include "tool/commands.h"
#include "support/frame.h"

#define L3_OFFSET sizeof(struct rte_ether_hdr)
#define L4_OFFSET (L3_OFFSET + sizeof(struct rte_ipv4_hdr))
#define UDP_HEADERS (L4_OFFSET + sizeof(struct rte_udp_hdr))
#define TCP_HEADERS (L4_OFFSET + sizeof(struct rte_tcp_hdr))
#define MSS 1460U
#define TSO_PAYLOAD (BENCH_TSO_FRAMES * MSS)
#define VLAN_ID 100
#define IMIX_LARGEST 1518
#define SECOND_POOL_MBUFS 4095
#define CHECKSUMS_GOOD (RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD)

/* Each byte is one more than the last, so a packet's number picks where its payload starts. */
static uint8_t tcp_stream[TSO_PAYLOAD + UINT8_MAX];

int
bench_traffic_validate(const struct bench_traffic *traffic, uint32_t descriptors, bool fast_free)
{
	uint32_t mbufs = traffic->scatter ? traffic->size / RTE_MBUF_DEFAULT_DATAROOM + 1 : 1;

	if (!rte_is_power_of_2(traffic->queues) || !rte_is_power_of_2(descriptors))
		return fail(EINVAL, "--queues and --descriptors take powers of two");
	if (traffic->external && !traffic->tso)
		return fail(EINVAL, "--external needs --tso");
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
	if (traffic->chain || traffic->scatter || traffic->tso)
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	if (traffic->tso)
		needs.tx_offloads |= RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
				     RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
	return needs;
}

int
bench_traffic_start(struct bench_traffic *traffic)
{
	unsigned int found[BENCH_MAX_QUEUES] = {0};
	unsigned int missing = traffic->queues * BENCH_FLOWS_PER_QUEUE;

	for (uint16_t source_port = UINT16_MAX; missing > 0; source_port--) {
		uint32_t hash = port_rss_hash(source_port);
		uint32_t queue = hash % traffic->queues;

		if (found[queue] < BENCH_FLOWS_PER_QUEUE) {
			traffic->flows[queue][found[queue]++] =
				(struct bench_flow){source_port, hash};
			missing--;
		}
	}
	for (size_t i = 0; i < sizeof(tcp_stream); i++)
		tcp_stream[i] = i;

	if (traffic->two_pools) {
		traffic->second_pool =
			rte_pktmbuf_pool_create("second", SECOND_POOL_MBUFS, PORT_POOL_CACHE, 0,
						RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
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

/* Returns the frame's length. */
static uint32_t
write_udp(const struct bench_traffic *traffic, struct bench_packet packet, uint8_t *data)
{
	static const uint16_t imix[] = {64,	      594, 64,	64, 594, 64,
					IMIX_LARGEST, 64,  594, 64, 64,	 594};
	uint32_t len = traffic->imix ? imix[packet.sequence % RTE_DIM(imix)] : traffic->size;

	frame_build(data, (struct frame_label){packet.port->id, packet.sequence}, len,
		    flow_of(traffic, packet)->source_port);
	return len;
}

/* The headers of a TSO packet's frames, from frame number `first` on. */
static struct packet_ip
tcp_headers(const struct bench_traffic *traffic, struct bench_packet packet, uint32_t first)
{
	struct packet_ip ip = frame_ip(flow_of(traffic, packet)->source_port);

	ip.protocol = IPPROTO_TCP;
	ip.id = first;
	ip.tcp_sequence = packet.sequence * TSO_PAYLOAD + first * MSS;
	ip.tcp_flags = RTE_TCP_ACK_FLAG;
	return ip;
}

/* Writes some of a TSO packet's frames as one, without a TCP checksum. Returns its length. */
static uint32_t
write_tcp(const struct bench_traffic *traffic, struct bench_packet packet, uint32_t first,
	  uint32_t frames, uint8_t *data)
{
	const struct packet_ip ip = tcp_headers(traffic, packet, first);
	uint32_t offset = first * MSS, payload = frames * MSS;

	frame_put_headers(data, TCP_HEADERS + payload, &ip);
	memcpy(data + TCP_HEADERS, tcp_stream + (uint8_t)packet.sequence + offset, payload);
	return TCP_HEADERS + payload;
}

static struct rte_mbuf *
external_alloc(struct bench_traffic *traffic, struct bench_packet packet)
{
	struct rte_mbuf *head = packet_alloc(packet.port->pool, TCP_HEADERS + 1, TCP_HEADERS, 1);
	uint8_t *payload = traffic->external_bytes + (uint8_t)packet.sequence;

	if (head == NULL)
		return NULL;
	rte_mbuf_ext_refcnt_update(&traffic->external_info, 1);
	rte_pktmbuf_attach_extbuf(head->next, payload, RTE_BAD_IOVA, TSO_PAYLOAD,
				  &traffic->external_info);
	head->next->data_len = TSO_PAYLOAD;
	head->pkt_len = TCP_HEADERS + TSO_PAYLOAD;
	return head;
}

static struct rte_mbuf *
mbuf_for(struct bench_traffic *traffic, struct bench_packet packet, uint32_t len,
	 struct rte_mbuf *received)
{
	bool second = traffic->two_pools && packet.sequence % 2 != 0;

	if (received != NULL && received->pkt_len == len && !traffic->chain && !second)
		return received;
	rte_pktmbuf_free(received);
	if (traffic->external)
		return external_alloc(traffic, packet);
	return packet_alloc(second ? traffic->second_pool : packet.port->pool, len,
			    traffic->chain ? UDP_HEADERS : len, len);
}

static void
ask_for_offloads(const struct bench_traffic *traffic, struct rte_mbuf *mbuf)
{
	struct rte_ipv4_hdr *ip = rte_pktmbuf_mtod_offset(mbuf, struct rte_ipv4_hdr *, L3_OFFSET);

	if (traffic->checksum || traffic->tso) {
		ip->hdr_checksum = 0;
		mbuf->l2_len = L3_OFFSET;
		mbuf->l3_len = sizeof(*ip);
		mbuf->ol_flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM |
				  (traffic->tso ? RTE_MBUF_F_TX_TCP_SEG : RTE_MBUF_F_TX_UDP_CKSUM);
	}
	if (traffic->tso) {
		mbuf->l4_len = sizeof(struct rte_tcp_hdr);
		mbuf->tso_segsz = MSS;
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
	static __rte_cache_aligned uint8_t bytes[TCP_HEADERS + TSO_PAYLOAD];
	uint32_t len = traffic->tso ? write_tcp(traffic, packet, 0, BENCH_TSO_FRAMES, bytes)
				    : write_udp(traffic, packet, bytes);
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
	const struct packet_ip ip = traffic->tso ? tcp_headers(traffic, packet, frame)
						 : frame_ip(flow_of(traffic, packet)->source_port);
	uint32_t len = traffic->tso ? write_tcp(traffic, packet, frame, 1, data)
				    : write_udp(traffic, packet, data);

	if (traffic->tso || traffic->checksum)
		frame_put_checksum(data, len, &ip);
	return len;
}

const char *
bench_packet_fault(const struct bench_traffic *traffic, struct bench_packet packet,
		   unsigned int frame, const struct rte_mbuf *mbuf)
{
	static __rte_cache_aligned uint8_t expected[BENCH_MAX_SIZE], gathered[BENCH_MAX_SIZE];
	uint32_t len = write_expected(traffic, packet, frame, expected);
	const void *bytes = mbuf->pkt_len == len ? rte_pktmbuf_read(mbuf, 0, len, gathered) : NULL;

	if (bytes == NULL || memcmp(bytes, expected, len) != 0)
		return "came back damaged or out of order";
	if ((traffic->hashing_port == NULL || traffic->hashing_port == packet.port) &&
	    (!(mbuf->ol_flags & RTE_MBUF_F_RX_RSS_HASH) ||
	     mbuf->hash.rss != flow_of(traffic, packet)->hash))
		return "lacks its RSS hash";
	if (traffic->checksum && (mbuf->ol_flags & (RTE_MBUF_F_RX_IP_CKSUM_MASK |
						    RTE_MBUF_F_RX_L4_CKSUM_MASK)) != CHECKSUMS_GOOD)
		return "is not marked as having good checksums";
	if (traffic->vlan &&
	    (!(mbuf->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) || mbuf->vlan_tci != VLAN_ID))
		return "lacks its VLAN tag";
	return NULL;
}
