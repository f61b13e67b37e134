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

void
frame_build(uint8_t *data, struct frame_label label, uint16_t len, uint16_t source_port)
{
	struct frame_head head = {
		.eth.dst_addr = {{0x02, 0, 0, 0, 0, 0x02}},
		.eth.src_addr = {{0x02, 0, 0, 0, 0, 0x01}},
		.eth.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.ip.version_ihl = RTE_IPV4_VHL_DEF,
		.ip.total_length = rte_cpu_to_be_16(len - sizeof(head.eth)),
		.ip.time_to_live = 1,
		.ip.next_proto_id = IPPROTO_UDP,
		.ip.src_addr = RTE_BE32(FRAME_SOURCE_IP),
		.ip.dst_addr = RTE_BE32(FRAME_DESTINATION_IP),
		.udp.src_port = rte_cpu_to_be_16(source_port),
		.udp.dst_port = RTE_BE16(FRAME_DESTINATION_PORT),
		.udp.dgram_len = rte_cpu_to_be_16(len - sizeof(head.eth) - sizeof(head.ip)),
		.magic = FRAME_MAGIC,
		.label = label,
	};
	struct rte_ipv4_hdr ip = head.ip;

	head.ip.hdr_checksum = rte_ipv4_cksum(&ip);
	memcpy(data, &head, sizeof(head));
	for (size_t i = sizeof(head); i < len; i++)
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
