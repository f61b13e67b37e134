/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/hca_flow_pattern.h"
#include "flow/pattern/hca_link_items.h"
#include "flow/pattern/hca_network_items.h"
#include "flow/pattern/hca_parser.h"
#include "flow/pattern/hca_transport_items.h"
#include "flow/pattern/hca_tunnel_items.h"

static const struct hca_item_kind *
find_kind(enum rte_flow_item_type type)
{
	static const struct hca_item_kind *const layers[] = {hca_link_items, hca_network_items,
							     hca_transport_items, hca_tunnel_items};

	for (size_t i = 0; i < RTE_DIM(layers); i++)
		for (const struct hca_item_kind *kind = layers[i]; kind->take != NULL; kind++)
			if (kind->type == type)
				return kind;
	return NULL;
}

static int
refuse_type(const struct hca_parser *p)
{
	const void *name = NULL;

	/* The name stays NULL for a type that DPDK does not know. */
	(void)rte_flow_conv(RTE_FLOW_CONV_OP_ITEM_NAME_PTR, (void *)&name, sizeof(name),
			    (const void *)(uintptr_t)p->item->type, NULL);
	return hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM,
				 "%s is not offered; use ETH, VLAN, IPV4, IPV6, IPV6_FRAG_EXT, "
				 "TCP, UDP, SCTP, ICMP, ICMP6, ESP, VXLAN, VXLAN_GPE, GENEVE, GTP, "
				 "GRE, GRE_KEY, NVGRE and MPLS",
				 name != NULL ? (const char *)name : "the item's type");
}

static int
read_item(struct hca_parser *p, const struct hca_item_kind *kind)
{
	const struct rte_flow_item *item = p->item;
	const uint8_t *spec = item->spec, *last = item->last;

	memset(&p->value, 0, sizeof(p->value));
	memset(&p->mask, 0, sizeof(p->mask));
	memset(&p->last, 0, sizeof(p->last));
	if (spec == NULL && (item->mask != NULL || last != NULL))
		return hca_parser_refuse(p, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_SPEC,
					 "the item has a mask or last, but no spec; give one");
	if (spec == NULL)
		return 0;
	memcpy(&p->mask, item->mask != NULL ? item->mask : kind->default_mask, kind->size);
	for (size_t i = 0; i < kind->size; i++) {
		p->value.bytes[i] = spec[i] & p->mask.bytes[i];
		p->last.bytes[i] = last != NULL ? last[i] & p->mask.bytes[i] : 0;
	}
	return 0;
}

static int
take_item(struct hca_parser *p)
{
	const struct hca_item_kind *kind = find_kind(p->item->type);
	int ret;

	if (kind == NULL)
		return refuse_type(p);
	if ((kind->follows & p->stage) == 0)
		return hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, "%s",
					 kind->misplaced);
	p->next_stage = kind->stage;
	ret = read_item(p, kind);
	if (ret == 0)
		ret = kind->take(p);
	p->stage = p->next_stage;
	return ret;
}

static int
count_matches(struct hca_parser *p)
{
	struct hca_pattern *pattern = p->pattern;

	pattern->count = 1;
	for (unsigned int i = 0; i < pattern->choice_count; i++) {
		pattern->count *= hca_choice_count(&pattern->choices[i]);
		if (pattern->count > HCA_PATTERN_MAX_MATCHES)
			return hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_LAST,
						 "the pattern's ranges need more than %u entries; "
						 "align their ends to powers of two, or use masks",
						 HCA_PATTERN_MAX_MATCHES);
	}
	return 0;
}

int
hca_pattern_parse(const struct rte_flow_item *items, uint32_t features, struct hca_pattern *pattern,
		  struct rte_flow_error *error)
{
	struct hca_parser p = {
		.pattern = pattern,
		.match = &pattern->common,
		.features = features,
		.stage = HCA_AT_START,
		.error = error,
	};
	int ret = 0;

	memset(pattern, 0, sizeof(*pattern));
	if (items == NULL)
		return hca_parser_refuse(&p, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM_NUM,
					 "the pattern is NULL; give at least END");
	hca_link_begin(&p);
	for (p.item = items; ret == 0 && p.item->type != RTE_FLOW_ITEM_TYPE_END; p.item++)
		if (p.item->type != RTE_FLOW_ITEM_TYPE_VOID)
			ret = take_item(&p);
	p.item = items;
	if (ret == 0)
		ret = hca_link_finish(&p);
	return ret != 0 ? ret : count_matches(&p);
}

void
hca_pattern_match(const struct hca_pattern *pattern, unsigned int index, struct hca_match *match)
{
	*match = pattern->common;
	for (unsigned int i = 0; i < pattern->choice_count; i++) {
		const unsigned int count = hca_choice_count(&pattern->choices[i]);

		hca_choice_apply(&pattern->choices[i], index % count, match);
		index /= count;
	}
}
