/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "flow/pattern/hca_transport_items.h"

#define PORT_BITS 32

static const struct hca_item_field tcp_fields[] = {
	{HCA_USE_RANGE, "tcp.hdr.src_port", 0, 16, HCA_LAYERED(TCP_SPORT), 0, 0},
	{HCA_USE_RANGE, "tcp.hdr.dst_port", 16, 16, HCA_LAYERED(TCP_DPORT), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "tcp.hdr.sent_seq", 32, 32),
	HCA_ITEM_FIELD(REFUSED, "tcp.hdr.recv_ack", 64, 32),
	HCA_ITEM_FIELD(REFUSED, "tcp.hdr.data_off", 96, 7),
	{HCA_USE_VALUE, "the flag in tcp.hdr.data_off", 103, 1, HCA_LAYERED(TCP_FLAGS), 0,
	 HCA_MATCH_TCP_FLAGS},
	{HCA_USE_RANGE, "tcp.hdr.tcp_flags", 104, 8, HCA_LAYERED(TCP_FLAGS), 1,
	 HCA_MATCH_TCP_FLAGS},
	HCA_ITEM_FIELD(REFUSED, "tcp.hdr.rx_win", 112, 16),
	HCA_ITEM_FIELD(REFUSED, "tcp.hdr.cksum", 128, 16),
	HCA_ITEM_FIELD(REFUSED, "tcp.hdr.tcp_urp", 144, 16),
	HCA_ITEM_END,
};

static const struct hca_item_field udp_fields[] = {
	{HCA_USE_RANGE, "udp.hdr.src_port", 0, 16, HCA_LAYERED(UDP_SPORT), 0, 0},
	{HCA_USE_RANGE, "udp.hdr.dst_port", 16, 16, HCA_LAYERED(UDP_DPORT), 0, 0},
	HCA_ITEM_FIELD(REFUSED, "udp.hdr.dgram_len", 32, 16),
	HCA_ITEM_FIELD(REFUSED, "udp.hdr.dgram_cksum", 48, 16),
	HCA_ITEM_END,
};

static const struct hca_item_field sctp_fields[] = {
	HCA_ITEM_FIELD(REFUSED, "sctp.hdr.src_port", 0, 16),
	HCA_ITEM_FIELD(REFUSED, "sctp.hdr.dst_port", 16, 16),
	HCA_ITEM_FIELD(REFUSED, "sctp.hdr.tag", 32, 32),
	HCA_ITEM_FIELD(REFUSED, "sctp.hdr.cksum", 64, 32),
	HCA_ITEM_END,
};

static const struct hca_item_field icmp_fields[] = {
	{HCA_USE_RANGE, "icmp.hdr.icmp_type", 0, 8, HCA_SINGLE(ICMP_TYPE), 0, HCA_MATCH_ICMP},
	{HCA_USE_RANGE, "icmp.hdr.icmp_code", 8, 8, HCA_SINGLE(ICMP_CODE), 0, HCA_MATCH_ICMP},
	HCA_ITEM_FIELD(REFUSED, "icmp.hdr.icmp_cksum", 16, 16),
	{HCA_USE_RANGE, "icmp.hdr.icmp_ident", 32, 16, HCA_SINGLE(ICMP_HEADER_DATA), 0,
	 HCA_MATCH_ICMP},
	{HCA_USE_RANGE, "icmp.hdr.icmp_seq_nb", 48, 16, HCA_SINGLE(ICMP_HEADER_DATA), 16,
	 HCA_MATCH_ICMP},
	HCA_ITEM_END,
};

static const struct hca_item_field icmp6_fields[] = {
	{HCA_USE_RANGE, "icmp6.type", 0, 8, HCA_SINGLE(ICMPV6_TYPE), 0, HCA_MATCH_ICMPV6},
	{HCA_USE_RANGE, "icmp6.code", 8, 8, HCA_SINGLE(ICMPV6_CODE), 0, HCA_MATCH_ICMPV6},
	HCA_ITEM_FIELD(REFUSED, "icmp6.checksum", 16, 16),
	HCA_ITEM_END,
};

static const struct hca_item_field esp_fields[] = {
	{HCA_USE_RANGE, "esp.hdr.spi", 0, 32, HCA_LAYERED(ESP_SPI), 0, HCA_MATCH_ESP},
	HCA_ITEM_FIELD(REFUSED, "esp.hdr.seq", 32, 32),
	HCA_ITEM_END,
};

/*
 * An item without a mask matches by protocol, and so matches fragments too. The adapter itself
 * keeps fragments from matching a port, so the first `guarded` bits need no help.
 */
static int
take_transport(struct hca_parser *p, uint8_t protocol, const struct hca_item_field *fields,
	       unsigned int guarded)
{
	const bool fragments = hca_match_is(p->match, HCA_FIELD(FRAG, p->inner), 1);
	const unsigned int start = fragments ? 0 : guarded;
	int ret = hca_parser_require_protocol(p, protocol);

	if (ret == 0)
		ret = hca_parser_copy(p, fields);
	if (ret == 0 && hca_parser_masks(p, start, sizeof(p->mask) * CHAR_BIT - start))
		ret = hca_parser_exclude_fragments(p);
	return ret;
}

static int
take_tcp(struct hca_parser *p)
{
	return take_transport(p, IPPROTO_TCP, tcp_fields, PORT_BITS);
}

static int
take_udp(struct hca_parser *p)
{
	return take_transport(p, IPPROTO_UDP, udp_fields, PORT_BITS);
}

static int
take_sctp(struct hca_parser *p)
{
	return take_transport(p, IPPROTO_SCTP, sctp_fields, 0);
}

static int
take_icmp(struct hca_parser *p)
{
	return take_transport(p, IPPROTO_ICMP, icmp_fields, 0);
}

static int
take_icmp6(struct hca_parser *p)
{
	return take_transport(p, IPPROTO_ICMPV6, icmp6_fields, 0);
}

static int
take_esp(struct hca_parser *p)
{
	return take_transport(p, IPPROTO_ESP, esp_fields, 0);
}

#define ANY_IP (HCA_AT_IP | HCA_AT_FRAGMENT)

const struct hca_item_kind hca_transport_items[] = {
	HCA_ITEM_KIND(TCP, tcp, take_tcp, HCA_AT_END, ANY_IP, "follow IPV4 or IPV6"),
	HCA_ITEM_KIND(UDP, udp, take_udp, HCA_AT_UDP, ANY_IP, "follow IPV4 or IPV6"),
	HCA_ITEM_KIND(SCTP, sctp, take_sctp, HCA_AT_END, ANY_IP, "follow IPV4 or IPV6"),
	HCA_ITEM_KIND(ESP, esp, take_esp, HCA_AT_END, ANY_IP, "follow IPV4 or IPV6"),
	HCA_ITEM_KIND(ICMP, icmp, take_icmp, HCA_AT_END, HCA_AT_IPV4, "follow IPV4"),
	HCA_ITEM_KIND(ICMP6, icmp6, take_icmp6, HCA_AT_END, HCA_AT_IPV6 | HCA_AT_FRAGMENT,
		      "follow IPV6"),
	{0},
};
