/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <netinet/in.h>

#include "device/packet/bytes.h"
#include "device/packet/tunnel.h"

#define GENEVE_PORT 6081
#define UDP_TUNNEL_HEADER_SIZE 8
#define GENEVE_OPTION_WORDS 0x3fU
#define WORD_SIZE 4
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

static uint8_t vxlan_port_users[UINT16_MAX + 1];

void
layers_add_vxlan_port(uint16_t port)
{
	vxlan_port_users[port]++;
}

void
layers_remove_vxlan_port(uint16_t port)
{
	vxlan_port_users[port]--;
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

static void
parse_udp_tunnel(const uint8_t *frame, uint32_t length, struct layers *layers)
{
	uint16_t port = load_be16(frame + layers->outer.l4 + UDP_DESTINATION);
	const uint8_t *header = frame + layers->outer.payload;
	uint32_t end = layers->outer.payload + UDP_TUNNEL_HEADER_SIZE;

	if (end > length)
		return;
	if (port == VXLAN_PORT || vxlan_port_users[port] != 0) {
		enter(layers, TUNNEL_VXLAN);
		layers->tunnel_id = load_be32(header + WORD_SIZE) >> 8;
		parse_inner(frame, length, end, ETH_P_TEB, layers);
	} else if (port == GENEVE_PORT) {
		enter(layers, TUNNEL_GENEVE);
		parse_inner(frame, length, end + (header[0] & GENEVE_OPTION_WORDS) * WORD_SIZE,
			    load_be16(header + 2), layers);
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
	parse_inner(frame, length, end, layers->gre_protocol, layers);
}

void
layers_parse(const uint8_t *frame, uint32_t length, struct layers *layers)
{
	const struct headers *outer = &layers->outer;

	headers_parse(frame, length, &layers->outer);
	layers->tunnel = TUNNEL_NONE;
	if (outer->protocol == IPPROTO_UDP && outer->l4 != 0)
		parse_udp_tunnel(frame, length, layers);
	else if (outer->protocol == IPPROTO_GRE && outer->ip_payload != 0)
		parse_gre(frame, length, layers);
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
	if (parsed.tunnel != TUNNEL_NONE)
		prefer_parsed(&parsed.inner, &layers->inner);
}
