/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/action/hca_indirect.h"
#include "flow/action/hca_set_field.h"
#include "flow/hca_flow_error.h"
#include "flow/hca_flow_handle.h"
#include "flow/hca_flow_translate.h"
#include "rx/hca_rxq.h"

/* Tag 0 means none, so a mark is stored plus one. */
#define MAX_MARK (HCA_FLOW_TAG_FLAG - 2)

#define REFUSE(t, code, type, ...) \
	hca_flow_refuse((t)->error, code, RTE_FLOW_ERROR_TYPE_##type, (t)->cause, __VA_ARGS__)

struct translator {
	const struct hca_flow_limits *limits;
	const struct rte_flow_attr *attr;
	const struct rte_flow_item *items;
	struct hca_translation *out;
	bool has_fate;
	const void *cause;
	struct rte_flow_error *error;
};

static int
check_attributes(const struct translator *t)
{
	const struct rte_flow_attr *attr = t->attr;
	const struct hca_flow_limits *limits = t->limits;

	/* Open vSwitch tries transfer for each flow, and warns of any error type but ACTION. */
	if (attr->transfer)
		return REFUSE(t, ENOTSUP, ACTION,
			      "attr.transfer is not offered; use an ingress rule");
	if (attr->egress)
		return REFUSE(t, ENOTSUP, ATTR_EGRESS,
			      "attr.egress is not offered; use an ingress rule");
	if (!attr->ingress)
		return REFUSE(t, EINVAL, ATTR_INGRESS, "attr.ingress is clear; set it");
	if (attr->group != 0 && limits->groups == 1)
		return REFUSE(t, ENOTSUP, ATTR_GROUP,
			      "attr.group must be 0, because other groups need DevX flow tables");
	if (attr->group >= limits->groups)
		return REFUSE(t, ENOTSUP, ATTR_GROUP, "attr.group must be from 0 to %u",
			      limits->groups - 1);
	if (attr->priority >= limits->priorities)
		return REFUSE(t, ENOTSUP, ATTR_PRIORITY, "attr.priority must be from 0 to %u",
			      limits->priorities - 1);
	return 0;
}

static int
take_jump(const struct translator *t, const struct rte_flow_action_jump *jump)
{
	if (t->limits->groups == 1)
		return REFUSE(t, ENOTSUP, ACTION,
			      "JUMP needs DevX flow tables; order the rules by attr.priority");
	if (jump == NULL)
		return REFUSE(t, EINVAL, ACTION_CONF, "JUMP needs a conf");
	if (jump->group <= t->attr->group || jump->group >= t->limits->groups)
		return REFUSE(t, ENOTSUP, ACTION_CONF,
			      "jump.group must be above the rule's own group, and at most %u",
			      t->limits->groups - 1);
	t->out->action.jump = jump->group;
	return 0;
}

static int
claim_fate(struct translator *t)
{
	if (t->has_fate)
		return REFUSE(t, ENOTSUP, ACTION,
			      "a rule has one of QUEUE, RSS, JUMP and DROP; leave this one out");
	t->has_fate = true;
	return 0;
}

static int
take_fate(struct translator *t, const struct rte_flow_action *action)
{
	const int ret = claim_fate(t);

	if (ret != 0)
		return ret;
	if (action->type == RTE_FLOW_ACTION_TYPE_JUMP)
		return take_jump(t, action->conf);
	if (action->type != RTE_FLOW_ACTION_TYPE_DROP)
		return hca_rss_action_parse(&t->limits->rss, action, &t->out->rss, t->error);
	t->out->action.drop = true;
	return 0;
}

static int
take_tag(const struct translator *t, const struct rte_flow_action *action)
{
	const struct rte_flow_action_mark *mark = action->conf;

	if (t->out->action.tag != 0)
		return REFUSE(t, ENOTSUP, ACTION,
			      "a rule has one MARK or FLAG; leave this one out");
	t->out->action.tag = HCA_FLOW_TAG_FLAG;
	if (action->type == RTE_FLOW_ACTION_TYPE_FLAG)
		return 0;
	if (mark == NULL || mark->id > MAX_MARK)
		return REFUSE(t, EINVAL, ACTION_CONF, "MARK needs a mark.id from 0 to 0xfffffd");
	t->out->action.tag = mark->id + 1;
	return 0;
}

/* An entry has one counter, and AGE must see the packets of this rule alone. */
static int
check_age_and_count(const struct translator *t)
{
	if (t->out->age == NULL || t->out->shared_count == NULL)
		return 0;
	return REFUSE(t, ENOTSUP, ACTION,
		      "AGE cannot go with an indirect COUNT; give the rule a COUNT of its own");
}

static int
take_count(const struct translator *t, struct rte_flow_action_handle *shared)
{
	if (t->out->counted)
		return REFUSE(t, ENOTSUP, ACTION, "a rule has one COUNT; leave this one out");
	t->out->counted = true;
	t->out->shared_count = shared;
	return check_age_and_count(t);
}

static int
take_age(const struct translator *t, const struct rte_flow_action_age *age)
{
	if (t->out->age != NULL)
		return REFUSE(t, ENOTSUP, ACTION, "a rule has one AGE; leave this one out");
	if (age == NULL || age->timeout == 0)
		return REFUSE(t, EINVAL, ACTION_CONF, "AGE needs an age.timeout of 1 s or more");
	t->out->age = age;
	return check_age_and_count(t);
}

static int
take_indirect(struct translator *t, const void *conf)
{
	struct rte_flow_action_handle *handle =
		hca_indirect_find(&t->limits->indirects, conf, t->error);

	if (handle == NULL)
		return -EINVAL;
	if (handle->type == RTE_FLOW_ACTION_TYPE_COUNT)
		return take_count(t, handle);
	t->out->shared_rss = handle;
	t->out->rss = handle->rss;
	return claim_fate(t);
}

static bool
has_item(const struct rte_flow_item *items, enum rte_flow_item_type type)
{
	for (; items != NULL && items->type != RTE_FLOW_ITEM_TYPE_END; items++)
		if (items->type == type)
			return true;
	return false;
}

static int
take_decap(const struct translator *t)
{
	struct hca_rewrite_plan *plan = &t->out->plan;

	if (!t->limits->decap)
		return REFUSE(t, ENOTSUP, ACTION,
			      "VXLAN_DECAP needs DevX and an adapter that decapsulates; MARK the "
			      "packets, and remove the tunnel in software");
	if (!has_item(t->items, RTE_FLOW_ITEM_TYPE_VXLAN))
		return REFUSE(t, EINVAL, ACTION, "VXLAN_DECAP needs a VXLAN item; add one");
	if (plan->decap)
		return REFUSE(t, ENOTSUP, ACTION, "a rule has one VXLAN_DECAP; leave this one out");
	if (plan->count != 0)
		return REFUSE(t, ENOTSUP, ACTION,
			      "VXLAN_DECAP would remove the headers that were rewritten; put it "
			      "first");
	plan->decap = true;
	t->out->tunnel = HCA_TUNNEL_REMOVED;
	return 0;
}

static struct hca_known_headers
known_headers(const struct hca_match *match, bool inner)
{
	const enum hca_field version = HCA_FIELD(IP_VERSION, inner);
	const enum hca_field type = HCA_FIELD(ETHERTYPE, inner);
	const enum hca_field protocol = HCA_FIELD(IP_PROTOCOL, inner);
	struct hca_known_headers known = {0};

	if (hca_match_is(match, version, 4) || hca_match_is(match, type, RTE_ETHER_TYPE_IPV4))
		known.ip_version = 4;
	if (hca_match_is(match, version, 6) || hca_match_is(match, type, RTE_ETHER_TYPE_IPV6))
		known.ip_version = 6;
	if (hca_match_mask(match, protocol) == UINT8_MAX)
		known.protocol = (uint8_t)hca_match_value(match, protocol);
	return known;
}

static int
take_rewrite(const struct translator *t, const struct rte_flow_action *action)
{
	struct hca_translation *out = t->out;

	if (t->limits->rewrite_steps == 0)
		return REFUSE(t, ENOTSUP, ACTION,
			      "rewriting needs DevX and an adapter that modifies headers; MARK the "
			      "packets, and change them in software");
	return hca_set_field(&out->plan, t->limits->rewrite_steps,
			     known_headers(&out->pattern.common, out->plan.decap), action,
			     t->error);
}

static int
refuse_type(const struct translator *t, enum rte_flow_action_type type)
{
	const char *name = NULL;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): rte_flow_conv() takes the type this way. */
	rte_flow_conv(RTE_FLOW_CONV_OP_ACTION_NAME_PTR, (void *)&name, sizeof(name),
		      (const void *)(uintptr_t)type, NULL);
	return REFUSE(
		t, ENOTSUP, ACTION,
		"the action's type, %s, is not offered; use QUEUE, RSS, JUMP, DROP, MARK, "
		"FLAG, COUNT, AGE, INDIRECT, VXLAN_DECAP, MODIFY_FIELD, DEC_TTL, or SET of an "
		"address, a port or the TTL",
		name != NULL ? name : "which has no name");
}

static int
take_action(struct translator *t, const struct rte_flow_action *action)
{
	t->cause = action;
	switch (action->type) {
	case RTE_FLOW_ACTION_TYPE_VOID:
		return 0;
	case RTE_FLOW_ACTION_TYPE_QUEUE:
	case RTE_FLOW_ACTION_TYPE_RSS:
	case RTE_FLOW_ACTION_TYPE_JUMP:
	case RTE_FLOW_ACTION_TYPE_DROP:
		return take_fate(t, action);
	case RTE_FLOW_ACTION_TYPE_MARK:
	case RTE_FLOW_ACTION_TYPE_FLAG:
		return take_tag(t, action);
	case RTE_FLOW_ACTION_TYPE_COUNT:
		return take_count(t, NULL);
	case RTE_FLOW_ACTION_TYPE_AGE:
		return take_age(t, action->conf);
	case RTE_FLOW_ACTION_TYPE_INDIRECT:
		return take_indirect(t, action->conf);
	case RTE_FLOW_ACTION_TYPE_VXLAN_DECAP:
		return take_decap(t);
	default:
		return hca_sets_field(action->type) ? take_rewrite(t, action)
						    : refuse_type(t, action->type);
	}
}

static int
take_actions(struct translator *t, const struct rte_flow_action *actions)
{
	struct hca_translation *out = t->out;

	out->tunnel = out->pattern.tunnel ? HCA_TUNNEL_NAMED : HCA_TUNNEL_UNNAMED;
	for (const struct rte_flow_action *action = actions;
	     action != NULL && action->type != RTE_FLOW_ACTION_TYPE_END; action++) {
		int ret = take_action(t, action);

		if (ret != 0)
			return ret;
	}
	t->cause = NULL;
	if (!t->has_fate)
		return REFUSE(t, EINVAL, ACTION_NUM,
			      "the rule sends packets nowhere; add JUMP, QUEUE, RSS or DROP");
	/* The kernel refuses to change a packet that is dropped, and nobody would see it. */
	if (out->action.drop) {
		memset(&out->plan, 0, sizeof(out->plan));
		out->action.tag = 0;
	}
	return 0;
}

int
hca_flow_translate(const struct hca_flow_limits *limits, const struct rte_flow_attr *attr,
		   const struct rte_flow_item *items, const struct rte_flow_action *actions,
		   struct hca_translation *out, struct rte_flow_error *error)
{
	struct translator t = {.limits = limits,
			       .attr = attr,
			       .items = items,
			       .out = out,
			       .cause = attr,
			       .error = error};
	int ret = check_attributes(&t);

	memset(out, 0, offsetof(struct hca_translation, pattern));
	if (ret == 0)
		ret = hca_pattern_parse(items, limits->match_features, &out->pattern, error);
	return ret != 0 ? ret : take_actions(&t, actions);
}
