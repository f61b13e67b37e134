/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/pattern/hca_link_items.h"
#include "flow/pattern/hca_tunnel_items.h"

#define VLAN_DEI 0x1000

/* What may stand in the place of a tag. */
enum {
	NO_TAG = 1 << 0,
	CUSTOMER_TAG = 1 << 1,
	SERVICE_TAG = 1 << 2,
	ANY_TAG = CUSTOMER_TAG | SERVICE_TAG,
	ANYTHING = NO_TAG | ANY_TAG,
};

enum place {
	FIRST,
	SECOND,
	THIRD,
};

static const struct hca_item_field eth_fields[] = {
	{HCA_USE_RANGE, "eth.hdr.dst_addr", 0, 48, HCA_LAYERED(DMAC), 0, 0},
	{HCA_USE_RANGE, "eth.hdr.src_addr", 48, 48, HCA_LAYERED(SMAC), 0, 0},
	HCA_ITEM_FIELD(OWN, "eth.hdr.ether_type", 96, 16),
	HCA_ITEM_END,
};

#define VLAN_FIELDS(tci)                                                                     \
	{                                                                                    \
		{HCA_USE_RANGE, "vlan.hdr.vlan_tci", 0, 3, HCA_LAYERED(tci), 0, 0},          \
			{HCA_USE_RANGE, "vlan.hdr.vlan_tci", 3, 1, HCA_LAYERED(tci), 3, 0},  \
			{HCA_USE_RANGE, "vlan.hdr.vlan_tci", 4, 12, HCA_LAYERED(tci), 4, 0}, \
			HCA_ITEM_FIELD(OWN, "vlan.hdr.eth_proto", 16, 16), HCA_ITEM_END,     \
	}

static const struct hca_item_field first_vlan_fields[] = VLAN_FIELDS(FIRST_TCI);
static const struct hca_item_field second_vlan_fields[] = VLAN_FIELDS(SECOND_TCI);

static int
allow(struct hca_parser *p, enum place place, uint8_t tags, const char *name)
{
	const enum rte_flow_error_type type = RTE_FLOW_ERROR_TYPE_ITEM_MASK;
	int ret = 0;

	if (place == THIRD)
		return hca_parser_refuse_mask(p,
					      "the adapter reads two tags, and %s asks about a "
					      "third; leave it out",
					      name);
	if (place == SECOND)
		ret = hca_parser_need(p, HCA_MATCH_SECOND_TAG, type, name);
	else if ((tags & CUSTOMER_TAG) == 0)
		ret = hca_parser_need(p, HCA_MATCH_RAW, type, name);
	p->tags[p->inner][place] &= tags;
	if (ret == 0 && p->tags[p->inner][place] == 0)
		return hca_parser_contradict(p,
					     "%s contradicts what the pattern has said about "
					     "this tag; change or unmask one of them",
					     name);
	return ret;
}

static int
take_flag(struct hca_parser *p, enum place place, int has_tag)
{
	static const char *const names[][2] = {
		{"untagged frames only (eth.has_vlan 0)", "eth.has_vlan"},
		{"vlan.has_more_vlan", "vlan.has_more_vlan"},
	};

	return has_tag < 0 ? 0
			   : allow(p, place, has_tag ? ANY_TAG : NO_TAG,
				   names[place != FIRST][has_tag]);
}

/*
 * The adapter compares the EtherType behind any tags, and knows each tag's TPID apart from that.
 * The type of ETH is the adapter's. That of VLAN is the one right behind the tag.
 */
static int
take_type(struct hca_parser *p, enum place place, rte_be16_t value_be, rte_be16_t mask_be)
{
	const uint16_t value = rte_be_to_cpu_16(value_be), mask = rte_be_to_cpu_16(mask_be);
	const char *name = place == FIRST ? "eth.hdr.ether_type" : "vlan.hdr.eth_proto";

	if (mask == 0)
		return 0;
	if (mask == UINT16_MAX && value == RTE_ETHER_TYPE_VLAN)
		return allow(p, place, CUSTOMER_TAG, name);
	if (mask == UINT16_MAX && value == RTE_ETHER_TYPE_QINQ)
		return allow(p, place, SERVICE_TAG,
			     place == FIRST ? "0x88a8 in eth.hdr.ether_type" : name);
	if ((RTE_ETHER_TYPE_VLAN & mask) == value || (RTE_ETHER_TYPE_QINQ & mask) == value)
		return hca_parser_refuse_value(
			p, "%s admits both a TPID and other types; give it a full mask", name);
	hca_match_set(p->match, HCA_FIELD(ETHERTYPE, p->inner), value, mask);
	return place == SECOND ? allow(p, place, NO_TAG, name) : 0;
}

static int
take_eth(struct hca_parser *p)
{
	int ret = hca_tunnel_carry(p, RTE_ETHER_TYPE_TEB);

	if (ret == 0)
		ret = hca_parser_copy(p, eth_fields);
	if (ret == 0)
		ret = take_flag(p, FIRST, HCA_ITEM_FLAG(p, eth.has_vlan));
	return ret != 0 ? ret
			: take_type(p, FIRST, p->value.eth.hdr.ether_type,
				    p->mask.eth.hdr.ether_type);
}

static int
take_vlan(struct hca_parser *p)
{
	const enum place place = p->stage == HCA_AT_VLAN ? SECOND : FIRST;
	const enum place next = place == FIRST ? SECOND : THIRD;
	int ret;

	if (hca_match_mask(p->match, HCA_FIELD(ETHERTYPE, p->inner)) != 0)
		return hca_parser_contradict(p, "%s excludes a tag; give 0x8100, or unmask it",
					     place == FIRST ? "eth.hdr.ether_type"
							    : "vlan.hdr.eth_proto");
	if (place == SECOND)
		p->next_stage = HCA_AT_SECOND_VLAN;
	ret = allow(p, place, ANY_TAG, place == FIRST ? "VLAN" : "a second VLAN");
	if (ret == 0)
		ret = hca_parser_copy(p, place == FIRST ? first_vlan_fields : second_vlan_fields);
	if (ret == 0)
		ret = take_flag(p, next, HCA_ITEM_FLAG(p, vlan.has_more_vlan));
	return ret != 0 ? ret
			: take_type(p, next, p->value.vlan.hdr.eth_proto,
				    p->mask.vlan.hdr.eth_proto);
}

const struct hca_item_kind hca_link_items[] = {
	HCA_ITEM_KIND(ETH, eth, take_eth, HCA_AT_ETH,
		      HCA_AT_START | HCA_AT_VXLAN | HCA_AT_TYPED_TUNNEL,
		      "come first, or follow VXLAN, VXLAN_GPE, GENEVE, GRE or NVGRE"),
	HCA_ITEM_KIND(VLAN, vlan, take_vlan, HCA_AT_VLAN, HCA_AT_START | HCA_AT_ETH | HCA_AT_VLAN,
		      "follow ETH or one VLAN; the adapter reads two tags"),
	{0},
};

void
hca_link_begin(struct hca_parser *p)
{
	memset(p->tags, ANYTHING, sizeof(p->tags));
}

static int
write_tag(struct hca_parser *p, uint8_t tags, enum hca_field customer, enum hca_field service)
{
	if (tags == ANY_TAG)
		return hca_parser_add_choice(
			p, &(struct hca_choice){.field = customer, .other = service});
	if (tags == NO_TAG || tags == CUSTOMER_TAG)
		hca_match_set(p->match, customer, tags != NO_TAG, 1);
	if (tags == NO_TAG || tags == SERVICE_TAG)
		hca_match_set(p->match, service, tags != NO_TAG, 1);
	return 0;
}

static bool
names_tci(const struct hca_parser *p, enum hca_field tci)
{
	for (unsigned int i = 0; i < p->pattern->choice_count; i++)
		if (hca_field_offset(p->pattern->choices[i].field) - hca_field_offset(tci) <
		    hca_field_width(tci))
			return true;
	return hca_match_mask(p->match, tci) != 0;
}

/* Verbs see only 802.1Q tags, and only by some bit of the TCI. Any tag is both values of a bit. */
static int
write_tag_for_verbs(struct hca_parser *p, bool inner)
{
	const struct hca_choice any_dei = {
		.field = HCA_FIELD(FIRST_TCI, inner),
		.high = {VLAN_DEI >> 8},
		.mask = {VLAN_DEI >> 8},
	};

	if (p->tags[inner][FIRST] == ANYTHING)
		return 0;
	hca_match_set(p->match, HCA_FIELD(CVLAN_TAG, inner), 1, 1);
	return names_tci(p, any_dei.field) ? 0 : hca_parser_add_choice(p, &any_dei);
}

static int
finish_layer(struct hca_parser *p, bool inner)
{
	int ret;

	if ((p->features & HCA_MATCH_RAW) == 0)
		return write_tag_for_verbs(p, inner);
	ret = write_tag(p, p->tags[inner][FIRST], HCA_FIELD(CVLAN_TAG, inner),
			HCA_FIELD(SVLAN_TAG, inner));
	return ret != 0 ? ret
			: write_tag(p, p->tags[inner][SECOND], HCA_FIELD(SECOND_CVLAN_TAG, inner),
				    HCA_FIELD(SECOND_SVLAN_TAG, inner));
}

int
hca_link_finish(struct hca_parser *p)
{
	const int ret = finish_layer(p, false);

	return ret != 0 ? ret : finish_layer(p, true);
}
