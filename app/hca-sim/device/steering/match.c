/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <sys/param.h>

#include "device/packet/bytes.h"
#include "device/steering/match.h"

#define DWORD_BITS 32
/* How far an inner field lies from the outer one, in fte_match_param and among the support bits. */
#define INNER_HEADERS 0x400
#define INNER_SUPPORT 0x20

/* A missing header reads as zeros, except these: a fragment does not match port 0. */
#define NEEDED_HEADERS (HEADER_TCP | HEADER_UDP | INNER(HEADER_TCP | HEADER_UDP))

struct description {
	uint32_t offset, width;
	int support_bit;
	uint32_t header;
	bool layered;
};

#define DESCRIBE_LAYER(name, offset, width, bit, header, value) {offset, width, bit, header, true},
#define DESCRIBE_MISC(name, offset, width, bit, header, value) {offset, width, bit, header, false},

static const struct description descriptions[MATCH_FIELDS] = {LAYER_FIELDS(DESCRIBE_LAYER)
								      MISC_FIELDS(DESCRIBE_MISC)};

/* The outer or the inner headers of a frame. A pointer is valid only if its header is present. */
struct layer {
	const struct headers *headers;
	const uint8_t *l2, *ip, *ip_payload, *l4;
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

static struct layer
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

static void
read_misc(const struct layers *layers, const struct layer *outer, const struct layer *inner,
	  uint32_t present, uint32_t *dwords)
{
	MISC_FIELDS(READ_FIELD)
}

void
match_read_frame(const uint8_t *frame, const struct layers *layers, struct frame_fields *fields)
{
	const struct layer outer = find_layer(frame, &layers->outer, true, 0);
	struct layer inner = outer;

	*fields = (struct frame_fields){.headers = outer.present};
	read_layer(&outer, fields->values.dwords);
	if (layers->tunnel != TUNNEL_NONE) {
		inner = find_layer(frame, &layers->inner, layers->inner_l2 != 0, layers->inner_l2);
		read_layer(&inner, &fields->values.dwords[INNER_HEADERS / DWORD_BITS]);
		fields->headers |= INNER(inner.present) |
				   (layers->tunnel == TUNNEL_VXLAN ? HEADER_VXLAN : 0) |
				   (layers->tunnel == TUNNEL_GRE ? HEADER_GRE : 0);
	}
	read_misc(layers, &outer, &inner, fields->headers, fields->values.dwords);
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

const union flow_match *
match_supported(void)
{
	static union flow_match supported;
	static bool filled;

	for (int field = 0; field < MATCH_FIELDS && !filled; field++) {
		match_set(&supported, field, false, UINT32_MAX);
		match_set(&supported, field, true, UINT32_MAX);
	}
	filled = true;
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

		if (description->support_bit == NO_SUPPORT_BIT)
			continue;
		ifc_set(support, FIELD(description->support_bit, 1), 1);
		if (description->layered)
			ifc_set(support, FIELD(description->support_bit + INNER_SUPPORT, 1), 1);
	}
}
