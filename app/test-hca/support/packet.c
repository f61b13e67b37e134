/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "packet.h"

static uint8_t *
put16(uint8_t *out, uint16_t value)
{
	out[0] = value >> 8;
	out[1] = value;
	return out + 2;
}

void
packet_put_ethernet(uint8_t *out, const struct packet_ethernet *ethernet)
{
	uint8_t *next = out + offsetof(struct rte_ether_hdr, ether_type);

	memcpy(out, &ethernet->destination, RTE_ETHER_ADDR_LEN);
	memcpy(out + RTE_ETHER_ADDR_LEN, &ethernet->source, RTE_ETHER_ADDR_LEN);
	for (unsigned int i = 0; i < ethernet->tags; i++)
		next = put16(put16(next, RTE_ETHER_TYPE_VLAN), ethernet->first_tci + i);
	put16(next, ethernet->type);
}

static size_t
ip_header_len(const struct packet_ip *ip)
{
	return (ip->ipv6 ? sizeof(struct rte_ipv6_hdr) : sizeof(struct rte_ipv4_hdr)) + ip->options;
}

static size_t
addresses_len(const struct packet_ip *ip)
{
	return ip->ipv6 ? sizeof(ip->addresses) : 2 * sizeof(rte_be32_t);
}

static uint16_t
checksum_of(uint32_t sum)
{
	return ~rte_be_to_cpu_16(__rte_raw_cksum_reduce(sum));
}

static void
put_ipv4(uint8_t *out, uint32_t len, const struct packet_ip *ip)
{
	out[0] = 0x40 | ip_header_len(ip) / RTE_IPV4_IHL_MULTIPLIER;
	put16(out + offsetof(struct rte_ipv4_hdr, total_length), len);
	put16(out + offsetof(struct rte_ipv4_hdr, packet_id), ip->id);
	out[offsetof(struct rte_ipv4_hdr, time_to_live)] = 1;
	out[offsetof(struct rte_ipv4_hdr, next_proto_id)] = ip->protocol;
	memcpy(out + offsetof(struct rte_ipv4_hdr, src_addr), ip->addresses, addresses_len(ip));
	put16(out + offsetof(struct rte_ipv4_hdr, hdr_checksum),
	      checksum_of(rte_raw_cksum(out, ip_header_len(ip))));
}

static void
put_ipv6(uint8_t *out, uint32_t len, const struct packet_ip *ip)
{
	out[0] = 0x60;
	put16(out + offsetof(struct rte_ipv6_hdr, payload_len), len - sizeof(struct rte_ipv6_hdr));
	out[offsetof(struct rte_ipv6_hdr, proto)] =
		ip->options != 0 ? IPPROTO_DSTOPTS : ip->protocol;
	out[offsetof(struct rte_ipv6_hdr, hop_limits)] = 1;
	memcpy(out + offsetof(struct rte_ipv6_hdr, src_addr), ip->addresses, addresses_len(ip));
	if (ip->options != 0)
		out[sizeof(struct rte_ipv6_hdr)] = ip->protocol;
}

static void
put_udp(uint8_t *out, uint32_t len, const struct packet_ip *ip)
{
	const struct rte_udp_hdr udp = {
		.src_port = rte_cpu_to_be_16(ip->source_port),
		.dst_port = rte_cpu_to_be_16(ip->destination_port),
		.dgram_len = rte_cpu_to_be_16(len),
	};

	memcpy(out, &udp, sizeof(udp));
}

static void
put_tcp(uint8_t *out, const struct packet_ip *ip)
{
	const struct rte_tcp_hdr tcp = {
		.src_port = rte_cpu_to_be_16(ip->source_port),
		.dst_port = rte_cpu_to_be_16(ip->destination_port),
		.sent_seq = rte_cpu_to_be_32(ip->tcp_sequence),
		.data_off = (sizeof(tcp) + ip->tcp_options) / 4 << 4,
		.tcp_flags = ip->tcp_flags,
	};

	memcpy(out, &tcp, sizeof(tcp));
	memset(out + sizeof(tcp), 0, ip->tcp_options);
}

void
packet_put_ip(uint8_t *out, uint32_t len, const struct packet_ip *ip)
{
	size_t header_len = ip_header_len(ip);

	memset(out, 0, header_len);
	if (ip->ipv6)
		put_ipv6(out, len, ip);
	else
		put_ipv4(out, len, ip);
	if (ip->protocol == IPPROTO_UDP)
		put_udp(out + header_len, len - header_len, ip);
	else if (ip->protocol == IPPROTO_TCP)
		put_tcp(out + header_len, ip);
}

uint8_t *
packet_put_checksum(uint8_t *out, uint32_t len, const struct packet_ip *ip)
{
	bool udp = ip->protocol == IPPROTO_UDP;
	uint8_t *l4 = out + ip_header_len(ip);
	uint8_t *field = l4 + (udp ? offsetof(struct rte_udp_hdr, dgram_cksum)
				   : offsetof(struct rte_tcp_hdr, cksum));
	uint16_t l4_len = len - ip_header_len(ip);
	uint32_t pseudo_header = rte_raw_cksum(ip->addresses, addresses_len(ip)) +
				 rte_cpu_to_be_16(ip->protocol) + rte_cpu_to_be_16(l4_len);
	uint16_t checksum = checksum_of(pseudo_header + rte_raw_cksum(l4, l4_len));

	/* In UDP, zero says that there is no checksum (RFC 768). */
	put16(field, udp && checksum == 0 ? UINT16_MAX : checksum);
	return field;
}

struct rte_mbuf *
packet_alloc(struct rte_mempool *pool, uint32_t len, uint32_t first, uint32_t later)
{
	struct rte_mbuf *head = NULL;

	do {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);
		uint32_t part = RTE_MIN(len, head == NULL ? first : later);

		if (mbuf == NULL) {
			rte_pktmbuf_free(head);
			return NULL;
		}
		rte_pktmbuf_append(mbuf, RTE_MIN(part, (uint32_t)rte_pktmbuf_tailroom(mbuf)));
		len -= mbuf->data_len;
		if (head == NULL) {
			head = mbuf;
		} else if (rte_pktmbuf_chain(head, mbuf) < 0) {
			rte_pktmbuf_free(mbuf);
			rte_pktmbuf_free(head);
			return NULL;
		}
	} while (len > 0);
	return head;
}

void
packet_fill(struct rte_mbuf *chain, const void *bytes)
{
	const uint8_t *next = bytes;

	for (struct rte_mbuf *mbuf = chain; mbuf != NULL; mbuf = mbuf->next) {
		memcpy(rte_pktmbuf_mtod(mbuf, void *), next, mbuf->data_len);
		next += mbuf->data_len;
	}
}
