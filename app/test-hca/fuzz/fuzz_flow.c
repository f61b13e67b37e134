/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input describes a rule, and counts as zeros beyond its end:
 *   limits (2 bytes), attributes (2), items up to a 0, actions up to a 0.
 * An item is its kind, a byte of PART_* bits, and those parts. A part is a count, then that many
 * pairs of an offset and a value: sparse masks get further than random ones.
 */

#include <errno.h>

#include "fuzz.h"
#include "flow/hca_flow_translate.h"
#include "flow/hca_rss_split.h"
#include "verbs/flow/hca_match_specs.h"
#include "verbs/hca_rqt.h"

#define MAX_ITEMS 12
#define MAX_ACTIONS 6
#define CHECKED_MATCHES 24U

enum {
	PART_SPEC = 1,
	PART_MASK = 2,
	PART_LAST = 4
};

struct kind {
	enum rte_flow_item_type type;
	size_t size, header_size;
	const void *default_mask;
};

#define KIND(type, item)                                                              \
	{                                                                             \
		RTE_FLOW_ITEM_TYPE_##type, sizeof(struct rte_flow_item_##item),       \
			sizeof(struct rte_##item##_hdr), &rte_flow_item_##item##_mask \
	}
#define rte_eth_hdr rte_ether_hdr
/* An item that is all header. */
#define PLAIN(type, size, mask)                                \
	{                                                      \
		RTE_FLOW_ITEM_TYPE_##type, size, size, &(mask) \
	}
#define PLAIN_KIND(type, item) \
	PLAIN(type, sizeof(struct rte_flow_item_##item), rte_flow_item_##item##_mask)

static const uint64_t no_mask, full_mask = UINT64_MAX;

static const struct kind kinds[] = {
	{.type = RTE_FLOW_ITEM_TYPE_END},
	KIND(ETH, eth),
	KIND(VLAN, vlan),
	KIND(IPV4, ipv4),
	KIND(IPV6, ipv6),
	KIND(TCP, tcp),
	KIND(UDP, udp),
	KIND(VXLAN, vxlan),
	KIND(GRE, gre),
	KIND(SCTP, sctp),
	{.type = RTE_FLOW_ITEM_TYPE_VOID, .size = 1},
	PLAIN_KIND(ESP, esp),
	PLAIN_KIND(ICMP, icmp),
	PLAIN_KIND(ICMP6, icmp6),
	PLAIN_KIND(VXLAN_GPE, vxlan_gpe),
	PLAIN_KIND(GENEVE, geneve),
	PLAIN_KIND(GTP, gtp),
	PLAIN_KIND(NVGRE, nvgre),
	PLAIN_KIND(MPLS, mpls),
	PLAIN(GRE_KEY, sizeof(rte_be32_t), full_mask),
	PLAIN(IPV6_FRAG_EXT, sizeof(struct rte_flow_item_ipv6_frag_ext), no_mask),
	{.type = RTE_FLOW_ITEM_TYPE_IGMP, .size = 1},
};

static const enum rte_flow_action_type action_types[] = {
	RTE_FLOW_ACTION_TYPE_END,	   RTE_FLOW_ACTION_TYPE_QUEUE,
	RTE_FLOW_ACTION_TYPE_RSS,	   RTE_FLOW_ACTION_TYPE_DROP,
	RTE_FLOW_ACTION_TYPE_MARK,	   RTE_FLOW_ACTION_TYPE_FLAG,
	RTE_FLOW_ACTION_TYPE_COUNT,	   RTE_FLOW_ACTION_TYPE_VOID,
	RTE_FLOW_ACTION_TYPE_JUMP,	   RTE_FLOW_ACTION_TYPE_AGE,
	RTE_FLOW_ACTION_TYPE_INDIRECT,	   RTE_FLOW_ACTION_TYPE_VXLAN_DECAP,
	RTE_FLOW_ACTION_TYPE_MODIFY_FIELD, RTE_FLOW_ACTION_TYPE_SET_IPV6_SRC,
	RTE_FLOW_ACTION_TYPE_SET_TP_DST,   RTE_FLOW_ACTION_TYPE_DEC_TTL,
	RTE_FLOW_ACTION_TYPE_METER,
};

struct rule {
	const uint8_t *next, *end;
	void *blocks[3 * (MAX_ITEMS + MAX_ACTIONS)];
	unsigned int block_count;

	struct hca_flow_limits limits;
	struct rte_flow_attr attr;
	struct rte_flow_item items[MAX_ITEMS + 1];
	const struct kind *item_kinds[MAX_ITEMS];
	uint8_t *specs[MAX_ITEMS];
	unsigned int item_count;
	struct rte_flow_action actions[MAX_ACTIONS + 1];
};

static uint64_t
take(struct rule *r, unsigned int bytes)
{
	uint64_t value = 0;

	while (bytes-- > 0)
		value = value << 8 | (r->next < r->end ? *r->next++ : 0);
	return value;
}

static void *
keep(struct rule *r, size_t size)
{
	return r->blocks[r->block_count++] = exact_copy(size, NULL, 0);
}

static uint8_t *
take_part(struct rule *r, size_t size)
{
	uint8_t *part = keep(r, size);

	for (uint64_t count = take(r, 1) % 8; count > 0; count--) {
		size_t offset = take(r, 1) % size;

		part[offset] = take(r, 1);
	}
	return part;
}

static void
take_items(struct rule *r)
{
	for (; r->item_count < MAX_ITEMS; r->item_count++) {
		const struct kind *kind = &kinds[take(r, 1) % RTE_DIM(kinds)];
		struct rte_flow_item *item = &r->items[r->item_count];
		uint64_t parts;

		if (kind->type == RTE_FLOW_ITEM_TYPE_END)
			return;
		parts = take(r, 1);
		r->item_kinds[r->item_count] = kind;
		item->type = kind->type;
		if (parts & PART_SPEC)
			item->spec = r->specs[r->item_count] = take_part(r, kind->size);
		if (parts & PART_MASK)
			item->mask = take_part(r, kind->size);
		if (parts & PART_LAST)
			item->last = take_part(r, kind->size);
	}
}

static void *
take_rss(struct rule *r)
{
	struct rte_flow_action_rss *rss = keep(r, sizeof(*rss));
	uint16_t *queues;

	rss->func = take(r, 1) % RTE_ETH_HASH_FUNCTION_MAX;
	rss->level = take(r, 1) % 4;
	rss->types = take(r, 8);
	rss->key_len = take(r, 1);
	rss->key = take(r, 1) % 2 ? NULL : keep(r, rss->key_len);
	rss->queue_num = take(r, 1) % 16;
	rss->queue = queues = keep(r, rss->queue_num * sizeof(*queues));
	for (uint32_t i = 0; i < rss->queue_num; i++)
		queues[i] = take(r, 1);
	return rss;
}

static void *
take_modify_field(struct rule *r)
{
	struct rte_flow_action_modify_field *modify = keep(r, sizeof(*modify));

	modify->operation = take(r, 1) % 4;
	modify->dst.field = take(r, 1) % RTE_FLOW_FIELD_VALUE;
	modify->dst.offset = take(r, 1) - 1;
	modify->width = take(r, 1);
	modify->src.field = RTE_FLOW_FIELD_VALUE;
	memset(modify->src.value, (int)take(r, 1), sizeof(modify->src.value));
	return modify;
}

static void *
take_conf(struct rule *r, enum rte_flow_action_type type)
{
	struct rte_flow_action_queue *queue;
	struct rte_flow_action_mark *mark;

	switch (type) {
	case RTE_FLOW_ACTION_TYPE_QUEUE:
		queue = keep(r, sizeof(*queue));
		queue->index = take(r, 1);
		return queue;
	case RTE_FLOW_ACTION_TYPE_MARK:
		mark = keep(r, sizeof(*mark));
		mark->id = take(r, 4);
		return mark;
	case RTE_FLOW_ACTION_TYPE_RSS:
		return take_rss(r);
	case RTE_FLOW_ACTION_TYPE_MODIFY_FIELD:
		return take_modify_field(r);
	case RTE_FLOW_ACTION_TYPE_JUMP:
		return take_part(r, sizeof(struct rte_flow_action_jump));
	case RTE_FLOW_ACTION_TYPE_AGE:
		return take_part(r, sizeof(struct rte_flow_action_age));
	case RTE_FLOW_ACTION_TYPE_SET_IPV6_SRC:
		return take_part(r, sizeof(struct rte_flow_action_set_ipv6));
	case RTE_FLOW_ACTION_TYPE_SET_TP_DST:
		return take_part(r, sizeof(struct rte_flow_action_set_tp));
	default:
		return NULL;
	}
}

/* Those of verbs, of a matcher on a bare adapter, or all. */
static uint32_t
match_features(uint64_t limits)
{
	if ((limits & 4) == 0)
		return limits & HCA_MATCH_BY_VERBS;
	return limits & 32 ? HCA_MATCH_RAW | HCA_MATCH_BY_VERBS : UINT32_MAX;
}

static void
take_rule(struct rule *r)
{
	uint64_t limits = take(r, 1), attr;

	r->limits = (struct hca_flow_limits){
		.match_features = match_features(limits),
		.groups = limits & 16 ? 1 : 32,
		.priorities = limits & 16 ? 4 : 16,
		.rewrite_steps = limits & 16 ? 0 : HCA_REWRITE_MAX_STEPS,
		.decap = !(limits & 16),
		.rss = {.inner = limits & 8,
			.symmetric = !(limits & 16),
			.rss_queues = 8,
			.rx_queues = take(r, 1)},
	};
	attr = take(r, 1);
	r->attr = (struct rte_flow_attr){
		.ingress = !(attr & 1),
		.egress = !!(attr & 2),
		.transfer = !!(attr & 4),
		.group = attr & 8,
		.priority = take(r, 1),
	};
	take_items(r);
	for (struct rte_flow_action *action = r->actions; action < r->actions + MAX_ACTIONS;
	     action++) {
		uint64_t choice = take(r, 1);

		action->type = action_types[(choice & 0x7f) % RTE_DIM(action_types)];
		if (action->type == RTE_FLOW_ACTION_TYPE_END)
			return;
		action->conf = choice & 0x80 ? NULL : take_conf(r, action->type);
	}
}

/* The result is first filled with the byte `litter`, which exposes a field that is left unset. */
static bool
translate(const struct rule *r, struct hca_translation *out, int litter)
{
	struct rte_flow_error error = {0};
	int ret;

	memset(out, litter, sizeof(*out));
	ret = hca_flow_translate(&r->limits, &r->attr, r->items, r->actions, out, &error);
	if (ret == 0)
		return true;
	REQUIRE((ret == -EINVAL || ret == -ENOTSUP) && rte_errno == -ret);
	REQUIRE(error.type != RTE_FLOW_ERROR_TYPE_NONE && error.message != NULL);
	return false;
}

static bool
same_bytes(const void *a, const void *b, size_t size)
{
	return memcmp(a, b, size) == 0;
}

static bool
same_matches(const struct hca_translation *a, const struct hca_translation *b)
{
	struct hca_match left, right;

	if (a->pattern.count != b->pattern.count)
		return false;
	for (unsigned int i = 0; i < a->pattern.count; i++) {
		hca_pattern_match(&a->pattern, i, &left);
		hca_pattern_match(&b->pattern, i, &right);
		if (!same_bytes(&left, &right, sizeof(left)))
			return false;
	}
	return true;
}

static bool
within(const void *value, const void *mask, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (((const uint8_t *)value)[i] & ~((const uint8_t *)mask)[i])
			return false;
	return true;
}

/* The adapter can hash only fields that the match guarantees. */
static void
check_hash(const struct rule *r, const struct hca_rule *rule)
{
	const uint64_t fields = rule->action.hash_fields;
	const bool inner = fields & HCA_HASH_INNER;
	const uint32_t version = hca_match_value(&rule->match, HCA_FIELD(IP_VERSION, inner));
	const bool tcp = hca_match_is(&rule->match, HCA_FIELD(IP_PROTOCOL, inner), IPPROTO_TCP);
	const bool udp = hca_match_is(&rule->match, HCA_FIELD(IP_PROTOCOL, inner), IPPROTO_UDP);

	REQUIRE(!inner || r->limits.rss.inner);
	REQUIRE(!(fields & (HCA_HASH_SRC_IPV4 | HCA_HASH_DST_IPV4)) || version == 4);
	REQUIRE(!(fields & (HCA_HASH_SRC_IPV6 | HCA_HASH_DST_IPV6)) || version == 6);
	REQUIRE(!(fields & (HCA_HASH_SRC_TCP | HCA_HASH_DST_TCP)) || tcp);
	REQUIRE(!(fields & (HCA_HASH_SRC_UDP | HCA_HASH_DST_UDP)) || udp);
}

static void
check_parts(const struct rule *r, const struct hca_translation *out, unsigned int index)
{
	struct hca_rule whole = {0}, parts[HCA_RSS_KINDS];
	struct hca_match_specs specs;
	unsigned int count;

	hca_pattern_match(&out->pattern, index, &whole.match);
	count = hca_rss_split(&whole, out->rss.types, out->rss.inner, parts);
	for (const struct hca_rule *rule = parts; rule < parts + count; rule++) {
		REQUIRE(within(rule->match.value, rule->match.mask, HCA_MATCH_SIZE));
		REQUIRE((r->limits.match_features & HCA_MATCH_RAW) ||
			hca_match_to_specs(&rule->match, &specs));
		check_hash(r, rule);
		/* Two equal rules would each get a copy of the frame. */
		for (const struct hca_rule *other = parts; other < rule; other++)
			REQUIRE(!same_bytes(&other->match, &rule->match, sizeof(rule->match)));
	}
}

static void
check_actions(const struct rule *r, const struct hca_translation *out)
{
	const struct hca_rewrite_plan *plan = &out->plan;

	REQUIRE(out->action.drop + (out->action.jump != 0) + (out->rss.count != 0) == 1);
	REQUIRE(out->action.jump < r->limits.groups && out->action.tag < 1U << 24);
	for (unsigned int i = 0; i < out->rss.count; i++)
		REQUIRE(out->rss.queues[i] < r->limits.rss.rx_queues);
	REQUIRE(plan->count <= r->limits.rewrite_steps && plan->decap <= r->limits.decap);
	for (const struct hca_rewrite_step *step = plan->steps; step < plan->steps + plan->count;
	     step++)
		REQUIRE(step->add || (step->length != 0 && step->offset + step->length <= 32 &&
				      (uint64_t)step->value >> step->length == 0));
}

/* Without both tags' bits in its mask, a match could not show that they exclude each other. */
static void
complete_tags(struct hca_match *match)
{
	for (int inner = 0; inner <= 1; inner++) {
		if (hca_match_is(match, HCA_FIELD(SVLAN_TAG, inner), 1))
			hca_match_set(match, HCA_FIELD(CVLAN_TAG, inner), 0, 1);
		if (hca_match_is(match, HCA_FIELD(SECOND_SVLAN_TAG, inner), 1))
			hca_match_set(match, HCA_FIELD(SECOND_CVLAN_TAG, inner), 0, 1);
	}
}

static bool
share_a_packet(const struct hca_pattern *pattern, unsigned int first, unsigned int second)
{
	struct hca_match a, b;

	hca_pattern_match(pattern, first, &a);
	hca_pattern_match(pattern, second, &b);
	complete_tags(&a);
	complete_tags(&b);
	for (size_t i = 0; i < HCA_MATCH_SIZE; i++)
		if ((a.value[i] ^ b.value[i]) & a.mask[i] & b.mask[i])
			return false;
	return true;
}

/* A pattern may have thousands of matches, so only its first ones are checked. */
static void
check_rules(const struct rule *r, const struct hca_translation *out)
{
	REQUIRE(out->pattern.count >= 1 && r->attr.priority < r->limits.priorities);
	check_actions(r, out);
	for (unsigned int i = 0; i < RTE_MIN(out->pattern.count, CHECKED_MATCHES); i++) {
		check_parts(r, out, i);
		for (unsigned int other = 0; other < i; other++)
			REQUIRE(!share_a_packet(&out->pattern, i, other));
	}
}

/* Changing a bit of a spec must change the rules if, and only if, the mask has that bit. */
static void
check_bit(const struct rule *r, const struct hca_translation *out, unsigned int item, size_t bit)
{
	static struct hca_translation flipped;
	const struct kind *kind = r->item_kinds[item];
	const uint8_t *mask =
		r->items[item].mask != NULL ? r->items[item].mask : kind->default_mask;
	const size_t byte = bit / 8 % kind->header_size;
	const uint8_t flip = 1 << bit % 8;
	bool same;

	r->specs[item][byte] ^= flip;
	same = translate(r, &flipped, 0xff) && same_matches(out, &flipped);
	r->specs[item][byte] ^= flip;
	/* A later item may pick the same value out of either range. */
	REQUIRE(mask[byte] & flip ? !same || r->items[item].last != NULL : same);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct hca_translation out;
	struct rule r = {.next = data, .end = data + size};

	take_rule(&r);
	if (translate(&r, &out, 0)) {
		check_rules(&r, &out);
		for (unsigned int i = 0; i < r.item_count; i++)
			if (r.specs[i] != NULL && r.item_kinds[i]->header_size != 0)
				check_bit(&r, &out, i, take(&r, 2));
	}
	while (r.block_count > 0)
		free(r.blocks[--r.block_count]);
	return 0;
}
