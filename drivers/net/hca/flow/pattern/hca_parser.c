/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>

#include "flow/pattern/hca_parser.h"

#define WORD_BITS 32u
#define MESSAGE_SIZE 256

int
hca_parser_refuse(const struct hca_parser *p, int code, enum rte_flow_error_type type,
		  const char *format, ...)
{
	static _Thread_local char message[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	rte_flow_error_set(p->error, code, type, p->item, message);
	return -code;
}

/* The values of FLEX_PARSER_PROFILE_ENABLE, from DPDK's guide to mlx5. */
static const char *
profiles_with(uint32_t feature)
{
	switch (feature) {
	case HCA_MATCH_IP_IN_IP:
		return "0";
	case HCA_MATCH_GENEVE:
		return "0 or 1";
	case HCA_MATCH_VXLAN_GPE:
		return "0 or 2";
	case HCA_MATCH_MPLS:
	case HCA_MATCH_MPLS_OVER_GRE:
	case HCA_MATCH_MPLS_OVER_UDP:
		return "1";
	case HCA_MATCH_ICMP:
	case HCA_MATCH_ICMPV6:
		return "2";
	case HCA_MATCH_GTP:
		return "3";
	default:
		return NULL;
	}
}

int
hca_parser_need(const struct hca_parser *p, uint32_t feature, enum rte_flow_error_type type,
		const char *name)
{
	const char *profiles = profiles_with(feature);
	const bool by_verbs = (feature & HCA_MATCH_BY_VERBS) != 0;

	if ((p->features & feature) == feature)
		return 0;
	if (!by_verbs && (p->features & HCA_MATCH_RAW) == 0)
		return hca_parser_refuse(p, ENOTSUP, type,
					 "verbs cannot match %s; leave it out, or use a kernel "
					 "with ioctl verbs and flow matchers",
					 name);
	if (!by_verbs && feature != HCA_MATCH_GENEVE && (p->features & HCA_MATCH_QUERIED) == 0)
		return hca_parser_refuse(p, ENOTSUP, type,
					 "matching %s needs DevX%s%s; without it, leave that out",
					 name, profiles != NULL ? " and parser profile " : "",
					 profiles != NULL ? profiles : "");
	if (profiles != NULL)
		return hca_parser_refuse(p, ENOTSUP, type,
					 "matching %s needs the firmware's parser profile %s; "
					 "leave it out, or set FLEX_PARSER_PROFILE_ENABLE=%c with "
					 "mlxconfig",
					 name, profiles, profiles[0]);
	return hca_parser_refuse(p, ENOTSUP, type, "this adapter cannot match %s; leave it out",
				 name);
}

static void
copy_bits(uint8_t *to, unsigned int to_offset, const uint8_t *from, unsigned int offset,
	  unsigned int width)
{
	for (unsigned int done = 0; done < width; done += WORD_BITS) {
		const unsigned int step = RTE_MIN(width - done, WORD_BITS);

		hca_bits_set(to, to_offset + done, step, hca_bits_get(from, offset + done, step));
	}
}

static bool
any_bit(const uint8_t *bytes, unsigned int offset, unsigned int width)
{
	for (unsigned int done = 0; done < width; done += WORD_BITS)
		if (hca_bits_get(bytes, offset + done, RTE_MIN(width - done, WORD_BITS)) != 0)
			return true;
	return false;
}

bool
hca_parser_masks(const struct hca_parser *p, unsigned int offset, unsigned int width)
{
	return any_bit(p->mask.bytes, offset, width);
}

int
hca_parser_add_choice(struct hca_parser *p, const struct hca_choice *choice)
{
	struct hca_pattern *pattern = p->pattern;

	if (pattern->choice_count == RTE_DIM(pattern->choices))
		return hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_LAST,
					 "the pattern has too many ranges; use masks for some");
	pattern->choices[pattern->choice_count++] = *choice;
	return 0;
}

/* A range of a member's high part could also be one of the whole member. */
static bool
has_lower_part(const struct hca_parser *p, const struct hca_item_field *field)
{
	for (const struct hca_item_field *next = field + 1;
	     next->use != HCA_USE_END && strcmp(next->name, field->name) == 0; next++)
		if (hca_parser_masks(p, next->offset, next->width))
			return true;
	return false;
}

static int
take_range(struct hca_parser *p, const struct hca_item_field *field, const struct hca_choice *range)
{
	if (memcmp(range->low, range->high, sizeof(range->low)) > 0)
		return hca_parser_refuse(p, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_LAST,
					 "the range of %s ends below its start; swap spec and last",
					 field->name);
	if (field->use != HCA_USE_RANGE)
		return hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_LAST,
					 "%s cannot have a range; make a rule for each value",
					 field->name);
	if (has_lower_part(p, field))
		return hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_LAST,
					 "a range of %s may vary only the lowest part that it "
					 "masks; make a rule for each value of the others",
					 field->name);
	return hca_parser_add_choice(p, range);
}

/* A field of last that is 0, or equal to the value, asks for no range. */
static int
take_field(struct hca_parser *p, const struct hca_item_field *field)
{
	const enum hca_field whole = p->inner ? field->inner : field->outer;
	const unsigned int to = hca_field_offset(whole) + field->at;
	int ret;

	if (field->use == HCA_USE_REFUSED)
		return hca_parser_refuse_mask(
			p, "the adapter cannot match %s; leave it out of the mask", field->name);
	ret = hca_parser_need(p, field->needs, RTE_FLOW_ERROR_TYPE_ITEM_MASK, field->name);
	if (ret != 0 || field->use == HCA_USE_OWN_RANGE)
		return ret;
	if (p->item->last != NULL && any_bit(p->item->last, field->offset, field->width)) {
		struct hca_choice range = {
			.field = (enum hca_field)HCA_FIELD_CODE(to, field->width)};

		copy_bits(range.low, 0, p->value.bytes, field->offset, field->width);
		copy_bits(range.high, 0, p->last.bytes, field->offset, field->width);
		copy_bits(range.mask, 0, p->mask.bytes, field->offset, field->width);
		if (memcmp(range.low, range.high, sizeof(range.low)) != 0)
			return take_range(p, field, &range);
	}
	if (field->use != HCA_USE_OWN) {
		copy_bits(p->match->value, to, p->value.bytes, field->offset, field->width);
		copy_bits(p->match->mask, to, p->mask.bytes, field->offset, field->width);
	}
	return 0;
}

int
hca_parser_copy(struct hca_parser *p, const struct hca_item_field *fields)
{
	int ret = 0;

	for (; fields->use != HCA_USE_END && ret == 0; fields++)
		if (hca_parser_masks(p, fields->offset, fields->width))
			ret = take_field(p, fields);
	return ret;
}

struct hca_choice *
hca_parser_range(const struct hca_parser *p, enum hca_field field)
{
	for (unsigned int i = 0; i < p->pattern->choice_count; i++)
		if (p->pattern->choices[i].field == field)
			return &p->pattern->choices[i];
	return NULL;
}

int
hca_parser_require(struct hca_parser *p, enum hca_field field, uint32_t value, const char *name)
{
	struct hca_choice *range = hca_parser_range(p, field);

	if (!hca_match_admits(p->match, field, value) ||
	    (range != NULL && !hca_choice_admits(range, value)))
		return hca_parser_contradict(
			p, "%s excludes this item, which needs %u (%#x); change or unmask it", name,
			value, value);
	if (range != NULL)
		*range = p->pattern->choices[--p->pattern->choice_count];
	hca_match_set(p->match, field, value, UINT32_MAX);
	return 0;
}

int
hca_parser_require_protocol(struct hca_parser *p, uint8_t protocol)
{
	const char *name = p->stage == HCA_AT_IPV4   ? "ipv4.hdr.next_proto_id"
			   : p->stage == HCA_AT_IPV6 ? "ipv6.hdr.proto"
						     : "ipv6_frag_ext.hdr.next_header";

	return hca_parser_require(p, HCA_FIELD(IP_PROTOCOL, p->inner), protocol, name);
}

int
hca_parser_exclude_fragments(struct hca_parser *p)
{
	const enum hca_field frag = HCA_FIELD(FRAG, p->inner);

	if (hca_match_is(p->match, frag, 1))
		return hca_parser_refuse_mask(
			p, "the adapter reads nothing behind the IP header of a fragment; match "
			   "only the protocol");
	if (p->features & HCA_MATCH_FRAG)
		hca_match_set(p->match, frag, 0, 1);
	return 0;
}
