/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <netinet/in.h>

#include "device/packet/bytes.h"
#include "device/packet/tunnel.h"

#define GTP_PORT 2152
#define VXLAN_GPE_PORT 4790
#define GENEVE_PORT 6081
#define MPLS_PORT 6635
#define UDP_TUNNEL_HEADER_SIZE 8
#define GENEVE_OPTION_WORDS 0x3fU
#define WORD_SIZE 4
#define MPLS_BOTTOM 0x100
#define GTP_HAS_EXTENSION 0x04
#define GTP_HAS_OPTIONS 0x07
#define GTP_USER_DATA 0xff
#define HINT_UNIT 2U

enum gre_flag {
	GRE_HAS_CHECKSUM = 0x8000,
	GRE_HAS_ROUTING = 0x4000,
	GRE_HAS_KEY = 0x2000,
	GRE_HAS_SEQUENCE = 0x1000,
	GRE_VERSION = 0x0007,
};

/* The outer headers' flags are the same, four bits up. */
enum hint_flag {
	HINT_IPV6 = 1 << 0,
	HINT_UDP = 1 << 1,
};

#define HINT_OUTER_SHIFT 4

/* As in the list of firmware settings in DPDK's guide to mlx5. */
static const uint32_t profiles[] = {
	FLEX_VXLAN_GPE | FLEX_IP_IN_IP | FLEX_GENEVE,
	FLEX_MPLS | FLEX_GENEVE,
	FLEX_VXLAN_GPE | FLEX_ICMP,
	FLEX_GTP,
};

static const struct {
	uint16_t port;
	enum tunnel_kind kind;
	uint32_t needs;
} known_ports[] = {
	{VXLAN_PORT, TUNNEL_VXLAN, 0},
	{VXLAN_GPE_PORT, TUNNEL_VXLAN_GPE, FLEX_VXLAN_GPE},
	{GENEVE_PORT, TUNNEL_GENEVE, FLEX_GENEVE},
	{GTP_PORT, TUNNEL_GTP, FLEX_GTP},
	{MPLS_PORT, TUNNEL_MPLS, FLEX_MPLS},
};

#define KNOWN_PORTS (sizeof(known_ports) / sizeof(known_ports[0]))

static uint32_t flex_protocols;
static uint8_t vxlan_port_users[UINT16_MAX + 1];
/* Every UDP frame asks for its port's tunnel, so the answers are kept ready. */
static uint8_t tunnel_of_port[UINT16_MAX + 1];

static void
update_port(uint16_t port)
{
	tunnel_of_port[port] = TUNNEL_NONE;
	for (size_t i = 0; i < KNOWN_PORTS; i++)
		if (known_ports[i].port == port && (known_ports[i].needs & ~flex_protocols) == 0)
			tunnel_of_port[port] = known_ports[i].kind;
	if (vxlan_port_users[port] != 0)
		tunnel_of_port[port] = TUNNEL_VXLAN;
}

void
layers_use_profile(unsigned int profile)
{
	flex_protocols = profiles[profile];
	for (size_t i = 0; i < KNOWN_PORTS; i++)
		update_port(known_ports[i].port);
}

/* Another library's constructor may open a device before this one runs. */
__attribute__((constructor)) static void
use_first_profile(void)
{
	if (flex_protocols == 0)
		layers_use_profile(0);
}

uint32_t
layers_flex_protocols(void)
{
	return flex_protocols;
}

void
layers_add_vxlan_port(uint16_t port)
{
	vxlan_port_users[port]++;
	update_port(port);
}

void
layers_remove_vxlan_port(uint16_t port)
{
	vxlan_port_users[port]--;
	update_port(port);
}

static void
enter(struct layers *layers, enum tunnel_kind kind)
{
	*layers = (struct layers){.outer = layers->outer, .tunnel = kind};
}

static void
parse_inner(const uint8_t *frame, uint32_t length, uint32_t offset, uint16_t type,
	    struct layers *layers)
{
	if (type != ETH_P_TEB) {
		headers_parse_network(frame, length, offset, type, &layers->inner);
	} else if (offset + ETH_HEADER_SIZE <= length) {
		layers->inner_l2 = offset;
		headers_parse_ethernet(frame, length, offset, &layers->inner);
	}
}

/* Nothing announces what follows GTP or MPLS, so its first four bits decide. */
static void
parse_by_version(const uint8_t *frame, uint32_t length, uint32_t offset, struct layers *layers)
{
	if (offset < length && frame[offset] >> 4 == 4)
		parse_inner(frame, length, offset, ETH_P_IP, layers);
	else if (offset < length && frame[offset] >> 4 == 6)
		parse_inner(frame, length, offset, ETH_P_IPV6, layers);
}

static void
parse_mpls(const uint8_t *frame, uint32_t length, uint32_t offset, struct layers *layers)
{
	if (offset + WORD_SIZE > length)
		return;
	layers->mpls = offset;
	while (offset + WORD_SIZE <= length && !(load_be32(frame + offset) & MPLS_BOTTOM))
		offset += WORD_SIZE;
	offset += WORD_SIZE;
	/* A control word starts with zeros, and precedes Ethernet. */
	if (offset < length && frame[offset] >> 4 == 0)
		parse_inner(frame, length, offset + WORD_SIZE, ETH_P_TEB, layers);
	else
		parse_by_version(frame, length, offset, layers);
}

/* An extension starts with its length in words, and ends with the type of the next. */
static void
parse_gtp(const uint8_t *frame, uint32_t length, struct layers *layers)
{
	const uint8_t *header = frame + layers->outer.payload;
	uint32_t end = layers->outer.payload + UDP_TUNNEL_HEADER_SIZE;

	if (header[1] != GTP_USER_DATA)
		return;
	if (header[0] & GTP_HAS_OPTIONS)
		end += WORD_SIZE;
	while ((header[0] & GTP_HAS_EXTENSION) && end < length && frame[end - 1] != 0) {
		if (frame[end] == 0)
			return;
		end += frame[end] * WORD_SIZE;
	}
	parse_by_version(frame, length, end, layers);
}

static void
parse_udp_tunnel(const uint8_t *frame, uint32_t length, enum tunnel_kind kind,
		 struct layers *layers)
{
	static const uint16_t gpe_types[] = {0, ETH_P_IP, ETH_P_IPV6, ETH_P_TEB};
	const uint8_t *header = frame + layers->outer.payload;
	uint32_t end = layers->outer.payload + UDP_TUNNEL_HEADER_SIZE;

	if (end > length)
		return;
	enter(layers, kind);
	if (kind == TUNNEL_VXLAN) {
		layers->tunnel_id = load_be32(header + WORD_SIZE) >> 8;
		parse_inner(frame, length, end, ETH_P_TEB, layers);
	} else if (kind == TUNNEL_GENEVE) {
		parse_inner(frame, length, end + (header[0] & GENEVE_OPTION_WORDS) * WORD_SIZE,
			    load_be16(header + 2), layers);
	} else if (kind == TUNNEL_GTP) {
		parse_gtp(frame, length, layers);
	} else if (kind == TUNNEL_MPLS) {
		parse_mpls(frame, length, layers->outer.payload, layers);
	} else if (header[3] < sizeof(gpe_types) / sizeof(gpe_types[0])) {
		parse_inner(frame, length, end, gpe_types[header[3]], layers);
	}
}

static void
parse_gre(const uint8_t *frame, uint32_t length, struct layers *layers)
{
	uint32_t start = layers->outer.ip_payload;
	uint32_t key, end;
	uint16_t flags;

	if (start + WORD_SIZE > length)
		return;
	flags = load_be16(frame + start);
	key = start + WORD_SIZE + (flags & GRE_HAS_CHECKSUM ? WORD_SIZE : 0);
	end = key + (flags & GRE_HAS_KEY ? WORD_SIZE : 0) +
	      (flags & GRE_HAS_SEQUENCE ? WORD_SIZE : 0);
	if (end > length || (flags & (GRE_HAS_ROUTING | GRE_VERSION)))
		return;
	enter(layers, TUNNEL_GRE);
	layers->gre_protocol = load_be16(frame + start + 2);
	if (flags & GRE_HAS_KEY)
		layers->tunnel_id = load_be32(frame + key);
	if (layers->gre_protocol == ETH_P_MPLS_UC && (flex_protocols & FLEX_MPLS))
		parse_mpls(frame, length, end, layers);
	else
		parse_inner(frame, length, end, layers->gre_protocol, layers);
}

static void
parse_ip_tunnel(const uint8_t *frame, uint32_t length, struct layers *layers)
{
	const uint8_t protocol = layers->outer.protocol;

	if (protocol == IPPROTO_GRE) {
		parse_gre(frame, length, layers);
	} else if ((protocol == IPPROTO_IPIP || protocol == IPPROTO_IPV6) &&
		   (flex_protocols & FLEX_IP_IN_IP)) {
		enter(layers, TUNNEL_IP_IN_IP);
		parse_inner(frame, length, layers->outer.ip_payload,
			    protocol == IPPROTO_IPIP ? ETH_P_IP : ETH_P_IPV6, layers);
	}
}

void
layers_parse(const uint8_t *frame, uint32_t length, struct layers *layers)
{
	const struct headers *outer = &layers->outer;

	headers_parse(frame, length, &layers->outer);
	layers->tunnel = TUNNEL_NONE;
	if (outer->l4 == 0) {
		if (outer->ip_payload != 0)
			parse_ip_tunnel(frame, length, layers);
	} else if (outer->protocol == IPPROTO_UDP) {
		const uint8_t kind = tunnel_of_port[load_be16(frame + outer->l4 + UDP_DESTINATION)];

		if (kind != TUNNEL_NONE)
			parse_udp_tunnel(frame, length, kind, layers);
	}
}

static void
follow_hints(const uint8_t *frame, uint32_t length, uint8_t l3, uint8_t l4, uint8_t flags,
	     struct headers *headers)
{
	*headers = (struct headers){0};
	if (l3 == 0)
		return;
	headers_parse_network(frame, length, l3 * HINT_UNIT,
			      flags & HINT_IPV6 ? ETH_P_IPV6 : ETH_P_IP, headers);
	headers->protocol = flags & HINT_UDP ? IPPROTO_UDP : IPPROTO_TCP;
	headers_parse_transport(frame, length, headers->l3 != 0 && l4 > l3 ? l4 * HINT_UNIT : 0,
				headers);
}

static void
prefer_parsed(const struct headers *parsed, struct headers *hinted)
{
	if (parsed->l3 != 0 && (parsed->l4 != 0 || parsed->l3 != hinted->l3))
		*hinted = *parsed;
}

void
layers_parse_hinted(const uint8_t *frame, uint32_t length, const struct parser_hints *hints,
		    bool parser_first, struct layers *layers)
{
	struct layers parsed;

	if ((hints->outer_l3 | hints->outer_l4 | hints->inner_l3 | hints->inner_l4) == 0) {
		layers_parse(frame, length, layers);
		return;
	}
	follow_hints(frame, length, hints->outer_l3, hints->outer_l4,
		     hints->flags >> HINT_OUTER_SHIFT, &layers->outer);
	enter(layers, hints->inner_l3 != 0 ? TUNNEL_BY_OFFSETS : TUNNEL_NONE);
	follow_hints(frame, length, hints->inner_l3, hints->inner_l4, hints->flags, &layers->inner);
	if (!parser_first)
		return;
	layers_parse(frame, length, &parsed);
	prefer_parsed(&parsed.outer, &layers->outer);
	if (layers_offload_inner(&parsed))
		prefer_parsed(&parsed.inner, &layers->inner);
}
