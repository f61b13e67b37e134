/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "frame.h"

#define FRAME_MAGIC 0x68636121
#define FIRST_SOURCE_PORT 49152
#define FLOWS 1024

struct __attribute__((packed, aligned(2))) frame_head {
	struct rte_ether_hdr eth;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	uint32_t magic;
	struct frame_label label;
};

_Static_assert(sizeof(struct frame_head) <= FRAME_MIN_LEN, "the shortest frame holds the label");

struct packet_ip
frame_ip(uint16_t source_port)
{
	const rte_be32_t addresses[] = {RTE_BE32(FRAME_SOURCE_IP), RTE_BE32(FRAME_DESTINATION_IP)};
	struct packet_ip ip = {.protocol = IPPROTO_UDP,
			       .source_port = source_port,
			       .destination_port = FRAME_DESTINATION_PORT};

	memcpy(ip.addresses, addresses, sizeof(addresses));
	return ip;
}

void
frame_put_headers(uint8_t *data, uint32_t len, const struct packet_ip *ip)
{
	const struct packet_ethernet ethernet = {
		.destination = {{0x02, 0, 0, 0, 0, 0x02}},
		.source = {{0x02, 0, 0, 0, 0, 0x01}},
		.type = ip->ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4,
	};

	packet_put_ethernet(data, &ethernet);
	packet_put_ip(data + RTE_ETHER_HDR_LEN, len - RTE_ETHER_HDR_LEN, ip);
}

void
frame_put_checksum(uint8_t *data, uint32_t len, const struct packet_ip *ip)
{
	packet_put_checksum(data + RTE_ETHER_HDR_LEN, len - RTE_ETHER_HDR_LEN, ip);
}

void
frame_build(uint8_t *data, struct frame_label label, uint16_t len, uint16_t source_port)
{
	const struct packet_ip ip = frame_ip(source_port);
	const uint32_t magic = FRAME_MAGIC;

	frame_put_headers(data, len, &ip);
	memcpy(data + offsetof(struct frame_head, magic), &magic, sizeof(magic));
	memcpy(data + offsetof(struct frame_head, label), &label, sizeof(label));
	for (size_t i = sizeof(struct frame_head); i < len; i++)
		data[i] = label.sequence + i;
}

static uint16_t
source_port_of(struct frame_label label)
{
	return FIRST_SOURCE_PORT + label.sequence % FLOWS;
}

struct rte_mbuf *
frame_alloc(struct rte_mempool *pool, struct frame_label label, uint16_t len)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

	if (mbuf != NULL) {
		mbuf->data_len = len;
		mbuf->pkt_len = len;
		frame_build(rte_pktmbuf_mtod(mbuf, uint8_t *), label, len, source_port_of(label));
	}
	return mbuf;
}

bool
frame_read_label(const struct rte_mbuf *mbuf, struct frame_label *label)
{
	const struct frame_head *head = rte_pktmbuf_mtod(mbuf, const struct frame_head *);

	if (mbuf->data_len < sizeof(*head) || head->magic != FRAME_MAGIC)
		return false;
	*label = head->label;
	return true;
}

bool
frame_matches(const struct rte_mbuf *mbuf, struct frame_label label, uint16_t len)
{
	uint8_t expected[FRAME_MAX_LEN];

	frame_build(expected, label, len, source_port_of(label));
	return mbuf->pkt_len == len && mbuf->data_len == len &&
	       memcmp(rte_pktmbuf_mtod(mbuf, const void *), expected, len) == 0;
}
