/* SPDX-License-Identifier: BSD-3-Clause */

/* The adapter's fte_match_param: the form of a mask, of an entry's value and of a frame's fields.
 */

#ifndef HCA_SIM_STEERING_MATCH_H
#define HCA_SIM_STEERING_MATCH_H

#include "device/ifc.h"
#include "device/packet/tunnel.h"
#include "device/steering/fields.h"

#define MATCH_SIZE 512
#define MATCH_WORDS (MATCH_SIZE / sizeof(uint64_t))
/* Each bit of match_criteria_enable stands for one section, in their order. */
#define MATCH_SECTION_SIZE 64
#define MATCH_ALL_SECTIONS 0x7f

union flow_match {
	uint8_t bytes[MATCH_SIZE];
	uint32_t dwords[MATCH_SIZE / sizeof(uint32_t)];
	uint64_t words[MATCH_WORDS];
};

#define MATCH_FIELD_NAME(name, ...) MATCH_##name,

enum match_field {
	/* clang-format off */
	LAYER_FIELDS(MATCH_FIELD_NAME)
	MISC_FIELDS(MATCH_FIELD_NAME)
	RARE_LAYER_FIELDS(MATCH_FIELD_NAME)
	RARE_MISC_FIELDS(MATCH_FIELD_NAME)
	MATCH_FIELDS
	/* clang-format on */
};

/* What a frame can have. */
enum match_header {
	HEADER_ANY = 1 << 0, /* the layer itself */
	HEADER_L2 = 1 << 1,
	HEADER_IP = 1 << 2,
	HEADER_IPV6 = 1 << 3,
	HEADER_TCP = 1 << 4,
	HEADER_UDP = 1 << 5,
	HEADER_SECOND_TAG = 1 << 6,
	HEADER_ESP = 1 << 7,
	HEADER_MPLS = 1 << 8,

	/* The inner layer's come between. A frame has each of the rest only once. */
	HEADER_VXLAN = 1 << 18,
	HEADER_GRE = 1 << 19,
	HEADER_GENEVE = 1 << 20,
	HEADER_GPE = 1 << 21,
	HEADER_GTP = 1 << 22,
	HEADER_MPLS_OVER_GRE = 1 << 23,
	HEADER_MPLS_OVER_UDP = 1 << 24,
	HEADER_ICMP = 1 << 25,
	HEADER_ICMPV6 = 1 << 26,
};

#define INNER(headers) ((uint32_t)(headers) << 9)

struct frame_fields {
	union flow_match values;
	uint32_t headers;
};

/* The frame has at least an Ethernet header. */
void match_read_frame(const uint8_t *frame, const struct layers *layers,
		      struct frame_fields *fields);

/* Adds the rare fields of fields.h to what that has read. */
void match_read_rare(const uint8_t *frame, uint32_t length, const struct layers *layers,
		     struct frame_fields *fields);
bool match_has_rare(const union flow_match *mask);

/* `inner` matters only to LAYER_FIELDS. A value is cut to the field's width. */
uint32_t match_get(const union flow_match *match, enum match_field field, bool inner);
void match_set(union flow_match *match, enum match_field field, bool inner, uint32_t value);

/* Copies the sections that match_criteria_enable names. The adapter ignores the others. */
void match_load(union flow_match *match, const void *bytes, size_t size, uint8_t sections);

/* The offset of the first bit that is set in `match` but not in `allowed`, or -1. */
int match_first_bit_outside(const union flow_match *match, const union flow_match *allowed);

/* The mask of all that the adapter can match, with its parser's profile. */
const union flow_match *match_supported(void);

/* The headers without which a frame never matches under this mask. */
uint32_t match_needed_headers(const union flow_match *mask);

/* Fills a flow_table_fields_supported. */
void match_advertise(struct view support);

#endif /* HCA_SIM_STEERING_MATCH_H */
