/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "device/packet/bytes.h"
#include "device/packet/checksum.h"
#include "device/steering/rewrite.h"

#define STEP_ACTION_TYPE FIELD(0x0, 0x4)
#define STEP_FIELD FIELD(0x4, 0xc)
#define STEP_OFFSET FIELD(0x13, 0x5)
#define STEP_LENGTH FIELD(0x1b, 0x5) /* 0 stands for 32 */
#define STEP_DATA FIELD(0x20, 0x20)

#define DWORD_BITS 32

enum {
	ACTION_TYPE_SET = 1,
	ACTION_TYPE_ADD = 2,
};

enum place {
	IN_ETHERNET,
	IN_VLAN_TAG,
	IN_IPV4,
	IN_IPV6,
	IN_TCP,
	IN_UDP,
};

enum {
	IN_PSEUDO_HEADER = 1 << 0,
	MAY_ADD = 1 << 1,
};

struct rewritable {
	uint16_t number; /* MLX5_ACTION_IN_FIELD_OUT_* */
	enum place place;
	struct field bits; /* within that header, and within two of its 16-bit words */
	unsigned int flags;
};

/* A number that has two lines serves either header. */
static const struct rewritable fields[] = {
	{0x01, IN_ETHERNET, {48, 32}, 0}, /* SMAC_47_16 */
	{0x02, IN_ETHERNET, {80, 16}, 0}, /* SMAC_15_0 */
	{0x04, IN_ETHERNET, {0, 32}, 0},  /* DMAC_47_16 */
	{0x05, IN_ETHERNET, {32, 16}, 0}, /* DMAC_15_0 */
	{0x06, IN_IPV4, {8, 6}, 0},	  /* IP_DSCP */
	{0x06, IN_IPV6, {4, 6}, 0},
	{0x08, IN_TCP, {0, 16}, 0},		     /* TCP_SPORT */
	{0x09, IN_TCP, {16, 16}, 0},		     /* TCP_DPORT */
	{0x0a, IN_IPV4, {64, 8}, MAY_ADD},	     /* IP_TTL */
	{0x0b, IN_UDP, {0, 16}, 0},		     /* UDP_SPORT */
	{0x0c, IN_UDP, {16, 16}, 0},		     /* UDP_DPORT */
	{0x0d, IN_IPV6, {64, 32}, IN_PSEUDO_HEADER}, /* SIPV6_127_96 */
	{0x0e, IN_IPV6, {96, 32}, IN_PSEUDO_HEADER},
	{0x0f, IN_IPV6, {128, 32}, IN_PSEUDO_HEADER},
	{0x10, IN_IPV6, {160, 32}, IN_PSEUDO_HEADER},
	{0x11, IN_IPV6, {192, 32}, IN_PSEUDO_HEADER}, /* DIPV6_127_96 */
	{0x12, IN_IPV6, {224, 32}, IN_PSEUDO_HEADER},
	{0x13, IN_IPV6, {256, 32}, IN_PSEUDO_HEADER},
	{0x14, IN_IPV6, {288, 32}, IN_PSEUDO_HEADER},
	{0x15, IN_IPV4, {96, 32}, IN_PSEUDO_HEADER},  /* SIPV4 */
	{0x16, IN_IPV4, {128, 32}, IN_PSEUDO_HEADER}, /* DIPV4 */
	{0x17, IN_VLAN_TAG, {4, 12}, 0},	      /* FIRST_VID */
	{0x47, IN_IPV6, {56, 8}, MAY_ADD},	      /* IPV6_HOPLIMIT */
	{0},
};

const char *
rewrite_append(struct rewrite *rewrite, struct view step)
{
	const uint64_t type = ifc_get(step, STEP_ACTION_TYPE);
	uint32_t shift = (uint32_t)ifc_get(step, STEP_OFFSET);
	uint32_t length = ((uint32_t)ifc_get(step, STEP_LENGTH) - 1) % DWORD_BITS + 1;
	const struct rewritable *field = fields;

	while (field->number != 0 && field->number != ifc_get(step, STEP_FIELD))
		field++;
	if (type != ACTION_TYPE_SET && type != ACTION_TYPE_ADD)
		return "neither sets nor adds";
	if (field->number == 0)
		return "names a field that the model cannot change";
	if (type == ACTION_TYPE_ADD) {
		if (!(field->flags & MAY_ADD))
			return "adds to a field that can only be set";
		shift = 0;
		length = field->bits.width;
	}
	if (shift + length > field->bits.width)
		return "has an offset and a length that exceed its field";
	rewrite->steps[rewrite->count++] = (struct rewrite_step){
		.field = field,
		.adds = type == ACTION_TYPE_ADD,
		.shift = (uint8_t)shift,
		.mask = UINT32_MAX >> (DWORD_BITS - length),
		.data = (uint32_t)ifc_get(step, STEP_DATA),
	};
	return NULL;
}

static uint8_t *
find_header(enum place place, uint8_t *frame, const struct headers *headers)
{
	switch (place) {
	case IN_ETHERNET:
		return frame;
	case IN_VLAN_TAG:
		return headers->customer_tag ||
				       load_be16(frame + ETH_TYPE_OFFSET) != headers->ethertype
			       ? frame + ETH_HEADER_SIZE
			       : NULL;
	case IN_IPV4:
	case IN_IPV6:
		return headers->ip_version == (place == IN_IPV4 ? 4 : 6) ? frame + headers->l3
									 : NULL;
	default:
		return headers->l4 != 0 && (headers->protocol == IPPROTO_TCP) == (place == IN_TCP)
			       ? frame + headers->l4
			       : NULL;
	}
}

/* RFC 1624: the sum of the covered bytes has changed from `before` to `after`. */
static uint16_t
adjusted(const uint8_t *checksum, uint16_t before, uint16_t after)
{
	uint8_t terms[3 * sizeof(uint16_t)];

	store_be16(terms, (uint16_t)~load_be16(checksum));
	store_be16(terms + 2, (uint16_t)~before);
	store_be16(terms + 4, after);
	return (uint16_t)~checksum_sum(terms, sizeof(terms));
}

/* In UDP, zero means that there is no checksum. */
static void
adjust_transport(uint8_t *frame, const struct headers *headers, uint16_t before, uint16_t after)
{
	const bool udp = headers->protocol == IPPROTO_UDP;
	uint8_t *field = frame + headers->l4 + (udp ? UDP_CHECKSUM : TCP_CHECKSUM);
	uint16_t checksum;

	if (headers->l4 == 0 || (udp && load_be16(field) == 0))
		return;
	checksum = adjusted(field, before, after);
	store_be16(field, udp && checksum == 0 ? UINT16_MAX : checksum);
}

static void
change_field(const struct rewrite_step *step, const struct rewritable *field, uint8_t *frame,
	     const struct headers *headers)
{
	const struct field bits = FIELD(field->bits.offset % 16, field->bits.width);
	uint8_t *header = find_header(field->place, frame, headers);
	struct view words = {NULL, bits.offset + bits.width > 16 ? 4 : 2};
	uint16_t before, after;
	uint32_t value;

	if (header == NULL)
		return;
	words.bytes = header + (size_t)(field->bits.offset / 16) * 2;
	before = checksum_sum(words.bytes, (uint32_t)words.size);
	value = (uint32_t)ifc_get(words, bits);
	ifc_set(words, bits,
		(value & ~(step->mask << step->shift)) |
			((step->data + (step->adds ? value : 0)) & step->mask) << step->shift);
	after = checksum_sum(words.bytes, (uint32_t)words.size);
	if (field->place == IN_IPV4)
		store_be16(header + IPV4_CHECKSUM, adjusted(header + IPV4_CHECKSUM, before, after));
	if (field->place >= IN_TCP || (field->flags & IN_PSEUDO_HEADER))
		adjust_transport(frame, headers, before, after);
}

void
rewrite_apply(const struct rewrite *rewrite, uint8_t *frame, const struct headers *headers)
{
	for (const struct rewrite_step *step = rewrite->steps;
	     step < rewrite->steps + rewrite->count; step++)
		for (const struct rewritable *field = step->field;
		     field->number == step->field->number; field++)
			change_field(step, field, frame, headers);
}
