/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <sys/param.h>

#include "device/packet/bytes.h"
#include "device/steering/match.h"

#define DWORD_BITS 32
#define ESP_PORT 4500
#define ICMP_HEADER_SIZE 8
#define MPLS_LABEL_SIZE 4
/* How far an inner field lies from the outer one, in fte_match_param and among the support bits. */
#define INNER_HEADERS 0x400
#define INNER_SUPPORT 0x20

/* A missing header reads as zeros, except these: a fragment does not match port 0. */
#define NEEDED_HEADERS (HEADER_TCP | HEADER_UDP | INNER(HEADER_TCP | HEADER_UDP))

struct description {
	uint32_t offset, width;
	int support_bit;
	uint32_t header;
	bool layered, rare;
};

/* clang-format off */
#define DESCRIBE(layered, rare, name, offset, width, bit, header, value) \
	{offset, width, bit, header, layered, rare},
#define DESCRIBE_LAYER(...) DESCRIBE(true, false, __VA_ARGS__)
#define DESCRIBE_MISC(...) DESCRIBE(false, false, __VA_ARGS__)
#define DESCRIBE_RARE_LAYER(...) DESCRIBE(true, true, __VA_ARGS__)
#define DESCRIBE_RARE_MISC(...) DESCRIBE(false, true, __VA_ARGS__)

static const struct description descriptions[MATCH_FIELDS] = {
	LAYER_FIELDS(DESCRIBE_LAYER)
	MISC_FIELDS(DESCRIBE_MISC)
	RARE_LAYER_FIELDS(DESCRIBE_RARE_LAYER)
	RARE_MISC_FIELDS(DESCRIBE_RARE_MISC)
};
/* clang-format on */

/* The outer or the inner headers of a frame. A pointer is valid only if its header is present. */
struct layer {
	const struct headers *headers;
	const uint8_t *l2, *ip, *ip_payload, *l4;
	const uint8_t *esp, *mpls; /* set by find_rare_headers() */
	uint32_t present;
};

/* The value in its place within a big-endian dword. */
static inline uint32_t
placed(uint32_t offset, uint32_t width, uint32_t value)
{
	return htobe32(value << (DWORD_BITS - width) >> offset % DWORD_BITS);
}

static uint32_t
offset_of(enum match_field field, bool inner)
{
	const struct description *description = &descriptions[field];

	return description->offset + (inner && description->layered ? INNER_HEADERS : 0);
}

uint32_t
match_get(const union flow_match *match, enum match_field field, bool inner)
{
	const uint32_t offset = offset_of(field, inner);

	return be32toh(match->dwords[offset / DWORD_BITS]) << offset % DWORD_BITS >>
	       (DWORD_BITS - descriptions[field].width);
}

void
match_set(union flow_match *match, enum match_field field, bool inner, uint32_t value)
{
	const uint32_t offset = offset_of(field, inner), width = descriptions[field].width;
	uint32_t *dword = &match->dwords[offset / DWORD_BITS];

	*dword = (*dword & ~placed(offset, width, UINT32_MAX)) | placed(offset, width, value);
}

static bool
has_service_tag(const struct layer *layer)
{
	return load_be16(layer->l2 + ETH_TYPE_OFFSET) == ETH_P_8021AD;
}

static uint8_t
traffic_class(const struct layer *layer)
{
	return layer->present & HEADER_IPV6 ? (uint8_t)(load_be16(layer->ip) >> 4) : layer->ip[1];
}

static uint32_t
ip_word(const struct layer *layer, uint32_t ipv4_offset, uint32_t ipv6_offset)
{
	return load_be32(layer->ip + (layer->present & HEADER_IPV6 ? ipv6_offset : ipv4_offset));
}

static uint8_t
time_to_live(const struct layer *layer)
{
	return layer->ip[layer->present & HEADER_IPV6 ? IPV6_HOP_LIMIT : IPV4_TTL];
}

/* With its EtherType in the upper half. */
static uint32_t
second_tag(const struct layer *layer)
{
	return load_be32(layer->l2 + ETH_TYPE_OFFSET + VLAN_TAG_SIZE);
}

static inline struct layer
find_layer(const uint8_t *frame, const struct headers *headers, bool has_l2, uint32_t l2)
{
	struct layer layer = {
		.headers = headers,
		.l2 = frame + l2,
		.ip = frame + headers->l3,
		.ip_payload = frame + headers->ip_payload,
		.l4 = frame + headers->l4,
		.present = HEADER_ANY | (has_l2 ? HEADER_L2 : 0),
	};

	if (headers->l3 != 0)
		layer.present |= HEADER_IP | (headers->ip_version == 6 ? HEADER_IPV6 : 0);
	if (headers->l4 != 0)
		layer.present |= headers->protocol == IPPROTO_TCP ? HEADER_TCP : HEADER_UDP;
	return layer;
}

/* Every frame passes here, so the fields are expanded into code and not read from a table. */
#define READ_FIELD(name, offset, width, bit, header, value) \
	dwords[(offset) / DWORD_BITS] |= present & (header) ? placed(offset, width, value) : 0;

static void
read_layer(const struct layer *layer, uint32_t *dwords)
{
	const uint32_t present = layer->present;

	LAYER_FIELDS(READ_FIELD)
}

static inline void
read_misc(const struct layers *layers, const struct layer *outer, const struct layer *inner,
	  uint32_t present, uint32_t *dwords)
{
	MISC_FIELDS(READ_FIELD)
}

void
match_read_frame(const uint8_t *frame, const struct layers *layers, struct frame_fields *fields)
{
	const struct layer outer = find_layer(frame, &layers->outer, true, 0);
	struct layer inner;

	*fields = (struct frame_fields){.headers = outer.present};
	read_layer(&outer, fields->values.dwords);
	if (layers->tunnel == TUNNEL_NONE) {
		read_misc(layers, &outer, &outer, outer.present, fields->values.dwords);
		return;
	}
	inner = find_layer(frame, &layers->inner, layers->inner_l2 != 0, layers->inner_l2);
	read_layer(&inner, &fields->values.dwords[INNER_HEADERS / DWORD_BITS]);
	fields->headers |= INNER(inner.present) |
			   (layers->tunnel == TUNNEL_VXLAN ? HEADER_VXLAN : 0) |
			   (layers->tunnel == TUNNEL_GRE ? HEADER_GRE : 0);
	read_misc(layers, &outer, &inner, fields->headers, fields->values.dwords);
}

static unsigned int
count_tags(const uint8_t *l2, size_t length)
{
	unsigned int tags = 0;

	for (; tags < MAX_VLAN_TAGS && ETH_HEADER_SIZE + (tags + 1) * VLAN_TAG_SIZE <= length;
	     tags++) {
		const uint16_t type =
			load_be16(l2 + ETH_TYPE_OFFSET + (size_t)tags * VLAN_TAG_SIZE);

		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}
	return tags;
}

static void
find_rare_headers(const uint8_t *frame, uint32_t length, struct layer *layer)
{
	const struct headers *headers = layer->headers;

	if (layer->present & HEADER_L2) {
		const size_t left = length - (size_t)(layer->l2 - frame);
		const size_t tags = count_tags(layer->l2, left);
		const size_t size = ETH_HEADER_SIZE + tags * VLAN_TAG_SIZE;

		layer->mpls = layer->l2 + size;
		if (tags == MAX_VLAN_TAGS)
			layer->present |= HEADER_SECOND_TAG;
		if (headers->ethertype == ETH_P_MPLS_UC && size + MPLS_LABEL_SIZE <= left)
			layer->present |= HEADER_MPLS;
	}
	if (headers->protocol == IPPROTO_ESP && headers->spi != 0) {
		layer->esp = frame + headers->spi;
		layer->present |= HEADER_ESP;
	} else if ((layer->present & HEADER_UDP) &&
		   load_be16(layer->l4 + UDP_DESTINATION) == ESP_PORT &&
		   headers->payload + SPI_SIZE <= length) {
		layer->esp = frame + headers->payload;
		layer->present |= HEADER_ESP;
	}
}

static uint32_t
tunnel_header(const struct layers *layers)
{
	switch (layers->tunnel) {
	case TUNNEL_GENEVE:
		return HEADER_GENEVE;
	case TUNNEL_VXLAN_GPE:
		return HEADER_GPE;
	case TUNNEL_GTP:
		return HEADER_GTP;
	case TUNNEL_MPLS:
		return HEADER_MPLS_OVER_UDP;
	case TUNNEL_GRE:
		return layers->mpls != 0 ? HEADER_MPLS_OVER_GRE : 0;
	default:
		return 0;
	}
}

static uint32_t
icmp_header(const struct headers *headers, uint32_t length)
{
	if (headers->ip_payload == 0 || headers->ip_payload + ICMP_HEADER_SIZE > length)
		return 0;
	if (headers->protocol == IPPROTO_ICMP)
		return HEADER_ICMP;
	return headers->protocol == IPPROTO_ICMPV6 ? HEADER_ICMPV6 : 0;
}

static void
read_rare_layer(const struct layer *layer, uint32_t *dwords)
{
	const uint32_t present = layer->present;

	RARE_LAYER_FIELDS(READ_FIELD)
}

static void
read_rare_misc(const uint8_t *frame, const struct layers *layers, const struct layer *outer,
	       const struct layer *inner, uint32_t present, uint32_t *dwords)
{
	const uint8_t *tunnel = frame + layers->outer.payload, *icmp = inner->ip_payload;

	RARE_MISC_FIELDS(READ_FIELD)
}

void
match_read_rare(const uint8_t *frame, uint32_t length, const struct layers *layers,
		struct frame_fields *fields)
{
	struct layer outer = find_layer(frame, &layers->outer, true, 0), inner;

	find_rare_headers(frame, length, &outer);
	read_rare_layer(&outer, fields->values.dwords);
	inner = outer;
	if (layers->tunnel != TUNNEL_NONE) {
		inner = find_layer(frame, &layers->inner, layers->inner_l2 != 0, layers->inner_l2);
		find_rare_headers(frame, length, &inner);
		read_rare_layer(&inner, &fields->values.dwords[INNER_HEADERS / DWORD_BITS]);
		fields->headers |= INNER(inner.present) | tunnel_header(layers);
	}
	fields->headers |= outer.present | icmp_header(inner.headers, length);
	read_rare_misc(frame, layers, &outer, &inner, fields->headers, fields->values.dwords);
}

bool
match_has_rare(const union flow_match *mask)
{
	for (int field = 0; field < MATCH_FIELDS; field++)
		if (descriptions[field].rare &&
		    (match_get(mask, field, false) | match_get(mask, field, true)) != 0)
			return true;
	return false;
}

void
match_load(union flow_match *match, const void *bytes, size_t size, uint8_t sections)
{
	*match = (union flow_match){0};
	for (size_t at = 0; at < MIN(size, MATCH_SIZE); at += MATCH_SECTION_SIZE)
		if (sections & 1U << at / MATCH_SECTION_SIZE)
			memcpy(match->bytes + at, (const uint8_t *)bytes + at,
			       MIN(size - at, MATCH_SECTION_SIZE));
}

int
match_first_bit_outside(const union flow_match *match, const union flow_match *allowed)
{
	for (size_t i = 0; i < MATCH_WORDS; i++) {
		const uint64_t outside = match->words[i] & ~allowed->words[i];

		if (outside != 0)
			return (int)(i * sizeof(outside) * CHAR_BIT) +
			       __builtin_clzll(be64toh(outside));
	}
	return -1;
}

static bool
is_in_profile(enum match_field field)
{
	const uint32_t flex = layers_flex_protocols();
	const uint32_t mpls =
		HEADER_MPLS | INNER(HEADER_MPLS) | HEADER_MPLS_OVER_GRE | HEADER_MPLS_OVER_UDP;
	const uint32_t missing = (flex & FLEX_GENEVE ? 0 : HEADER_GENEVE) |
				 (flex & FLEX_MPLS ? 0 : mpls) |
				 (flex & FLEX_VXLAN_GPE ? 0 : HEADER_GPE) |
				 (flex & FLEX_ICMP ? 0 : HEADER_ICMP | HEADER_ICMPV6) |
				 (flex & FLEX_GTP ? 0 : HEADER_GTP);

	return !(descriptions[field].header & missing);
}

const union flow_match *
match_supported(void)
{
	static union flow_match supported;
	static uint32_t filled_for;

	if (filled_for == layers_flex_protocols())
		return &supported;
	filled_for = layers_flex_protocols();
	for (int field = 0; field < MATCH_FIELDS; field++) {
		match_set(&supported, field, false, is_in_profile(field) ? UINT32_MAX : 0);
		match_set(&supported, field, true, is_in_profile(field) ? UINT32_MAX : 0);
	}
	return &supported;
}

uint32_t
match_needed_headers(const union flow_match *mask)
{
	uint32_t headers = 0;

	for (int field = 0; field < MATCH_FIELDS; field++) {
		const struct description *description = &descriptions[field];

		if (match_get(mask, field, false) != 0)
			headers |= description->header;
		if (description->layered && match_get(mask, field, true) != 0)
			headers |= INNER(description->header);
	}
	return headers & NEEDED_HEADERS;
}

void
match_advertise(struct view support)
{
	for (int field = 0; field < MATCH_FIELDS; field++) {
		const struct description *description = &descriptions[field];

		if (description->support_bit == NO_SUPPORT_BIT || !is_in_profile(field))
			continue;
		ifc_set(support, FIELD(description->support_bit, 1), 1);
		if (description->layered)
			ifc_set(support, FIELD(description->support_bit + INNER_SUPPORT, 1), 1);
	}
}
