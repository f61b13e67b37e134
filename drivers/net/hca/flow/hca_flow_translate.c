/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/hca_flow_pattern.h"
#include "flow/hca_flow_translate.h"
#include "flow/hca_rss_split.h"
#include "flow/hca_rules.h"
#include "rx/hca_rxq.h"
#include "verbs/hca_rqt.h"

/* Tag 0 means none, so a mark is stored plus one. */
#define MAX_MARK (HCA_FLOW_TAG_FLAG - 2)

struct translator {
	const struct hca_flow_limits *limits;
	struct hca_pattern pattern;
	struct hca_translation *out;
	struct hca_action action;
	uint64_t rss_types;
	bool inner, has_fate;
	const void *cause;
	struct rte_flow_error *error;
};

static int
refuse(const struct translator *t, int code, enum rte_flow_error_type type, const char *message)
{
	rte_flow_error_set(t->error, code, type, t->cause, message);
	return -code;
}

static int
refuse_conf(const struct translator *t, int code, const char *message)
{
	return refuse(t, code, RTE_FLOW_ERROR_TYPE_ACTION_CONF, message);
}

static int
check_attributes(struct translator *t, const struct rte_flow_attr *attr)
{
	t->cause = attr;
	if (attr == NULL)
		return refuse(t, EINVAL, RTE_FLOW_ERROR_TYPE_ATTR,
			      "attr is NULL; give one with ingress set");
	if (attr->transfer)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_TRANSFER,
			      "attr.transfer is not offered; use an ingress rule");
	if (attr->egress)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_EGRESS,
			      "attr.egress is not offered; use an ingress rule");
	if (!attr->ingress)
		return refuse(t, EINVAL, RTE_FLOW_ERROR_TYPE_ATTR_INGRESS,
			      "attr.ingress is clear; set it");
	if (attr->group != 0)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_GROUP, "attr.group must be 0");
	if (attr->priority >= HCA_RULE_PRIORITIES)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY,
			      "attr.priority must be from 0 to 3");
	return 0;
}

static int
take_queue(struct translator *t, const struct rte_flow_action_queue *queue)
{
	if (queue->index >= t->limits->rx_queues)
		return refuse_conf(
			t, EINVAL,
			"queue.index is not one of the port's Rx queues; configure more");
	t->out->queues = &queue->index;
	t->out->queue_count = 1;
	return 0;
}

static int
take_rss_level(struct translator *t, const struct rte_flow_action_rss *rss)
{
	const bool outermost = rss->level == 1 || (t->rss_types & RTE_ETH_RSS_LEVEL_OUTERMOST) != 0;

	t->inner = rss->level == 2 || (t->rss_types & RTE_ETH_RSS_LEVEL_INNERMOST) != 0;
	if (rss->level > 2 || (t->inner && !t->limits->inner_rss))
		return refuse_conf(t, ENOTSUP,
				   "the adapter cannot hash at this rss.level; use a lower one");
	if (t->inner && outermost)
		return refuse_conf(
			t, EINVAL,
			"rss.level and rss.types ask for both outer and inner headers; choose one");
	if (t->inner && !t->pattern.tunnel)
		return refuse_conf(t, EINVAL, "an inner rss.level needs a VXLAN or GRE item");
	return 0;
}

static int
take_rss(struct translator *t, const struct rte_flow_action_rss *rss)
{
	if (rss->func != RTE_ETH_HASH_FUNCTION_DEFAULT &&
	    rss->func != RTE_ETH_HASH_FUNCTION_TOEPLITZ)
		return refuse_conf(t, ENOTSUP, "rss.func must be Toeplitz");
	if ((rss->types & ~(HCA_RSS_TYPES | HCA_RSS_MODIFIERS)) != 0)
		return refuse_conf(t, ENOTSUP,
				   "rss.types must lie within flow_type_rss_offloads of dev_info");
	if (rss->key_len != 0 && rss->key_len != HCA_RSS_KEY_SIZE)
		return refuse_conf(t, ENOTSUP, "rss.key_len must be 40, or 0 for the port's key");
	if (rss->queue_num == 0 || rss->queue == NULL || rss->queue_num > t->limits->rss_queues)
		return refuse_conf(t, EINVAL,
				   "rss.queue_num must be from 1 to reta_size of dev_info");
	for (uint32_t i = 0; i < rss->queue_num; i++)
		if (rss->queue[i] >= t->limits->rx_queues)
			return refuse_conf(t, EINVAL,
					   "an entry of rss.queue is not one of the port's Rx "
					   "queues; configure more");
	t->out->queues = rss->queue;
	t->out->queue_count = rss->queue_num;
	t->out->key = rss->key_len != 0 ? rss->key : NULL;
	t->rss_types = hca_rss_or_default(hca_rss_refine(rss->types));
	return take_rss_level(t, rss);
}

static int
take_fate(struct translator *t, const struct rte_flow_action *action)
{
	if (t->has_fate)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION,
			      "a rule has one of QUEUE, RSS and DROP; leave this one out");
	t->has_fate = true;
	t->action.drop = action->type == RTE_FLOW_ACTION_TYPE_DROP;
	if (t->action.drop)
		return 0;
	if (action->conf == NULL)
		return refuse_conf(t, EINVAL, "QUEUE and RSS need a conf");
	return action->type == RTE_FLOW_ACTION_TYPE_QUEUE ? take_queue(t, action->conf)
							  : take_rss(t, action->conf);
}

static int
take_tag(struct translator *t, const struct rte_flow_action *action)
{
	const struct rte_flow_action_mark *mark = action->conf;

	if (t->action.tag != 0)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION,
			      "a rule has one MARK or FLAG; leave this one out");
	t->action.tag = HCA_FLOW_TAG_FLAG;
	if (action->type == RTE_FLOW_ACTION_TYPE_FLAG)
		return 0;
	if (mark == NULL || mark->id > MAX_MARK)
		return refuse_conf(t, EINVAL, "MARK needs a mark.id from 0 to 0xfffffd");
	t->action.tag = mark->id + 1;
	return 0;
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
	case RTE_FLOW_ACTION_TYPE_DROP:
		return take_fate(t, action);
	case RTE_FLOW_ACTION_TYPE_MARK:
	case RTE_FLOW_ACTION_TYPE_FLAG:
		return take_tag(t, action);
	case RTE_FLOW_ACTION_TYPE_COUNT:
		if (t->out->counted)
			return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION,
				      "a rule has one COUNT; leave this one out");
		t->out->counted = true;
		return 0;
	default:
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION,
			      "the action's type is not offered; use QUEUE, RSS, DROP, MARK, FLAG "
			      "and COUNT");
	}
}

static int
take_actions(struct translator *t, const struct rte_flow_action *actions)
{
	for (const struct rte_flow_action *action = actions;
	     action != NULL && action->type != RTE_FLOW_ACTION_TYPE_END; action++) {
		int ret = take_action(t, action);

		if (ret != 0)
			return ret;
	}
	t->cause = NULL;
	return t->has_fate ? 0
			   : refuse(t, EINVAL, RTE_FLOW_ERROR_TYPE_ACTION_NUM,
				    "the rule sends packets nowhere; add QUEUE, RSS or DROP");
}

static int
make_rules(struct translator *t, const struct rte_flow_attr *attr)
{
	struct hca_translation *out = t->out;
	struct hca_rule rule = {.level = attr->priority * HCA_DEPTHS, .action = t->action};

	if (t->pattern.count > HCA_FLOW_MATCHES)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_LAST,
			      "the pattern's ranges need too many entries; use masks");
	for (unsigned int i = 0; i < t->pattern.count; i++) {
		hca_pattern_match(&t->pattern, i, &rule.match);
		out->rule_count +=
			hca_rss_split(&rule, t->rss_types, t->inner, &out->rules[out->rule_count]);
		out->own_rules[out->match_count++] = out->rule_count - 1;
	}
	out->spread.types = t->rss_types;
	out->spread.level = t->inner ? HCA_HASH_LEVEL_INNER : HCA_HASH_LEVEL_OUTER;
	t->cause = attr;
	if (out->rules[out->rule_count - 1].level >= t->limits->levels)
		return refuse(t, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY,
			      "the port's VLAN filter or inner RSS has this rule's place in "
			      "attr.priority 3; use 0 to 2");
	return 0;
}

int
hca_flow_translate(const struct hca_flow_limits *limits, const struct rte_flow_attr *attr,
		   const struct rte_flow_item *items, const struct rte_flow_action *actions,
		   struct hca_translation *out, struct rte_flow_error *error)
{
	struct translator t = {.limits = limits, .out = out, .error = error};
	int ret = check_attributes(&t, attr);

	memset(out, 0, offsetof(struct hca_translation, rules));
	if (ret == 0)
		ret = hca_pattern_parse(items, limits->tunnels, &t.pattern, error);
	if (ret == 0)
		ret = take_actions(&t, actions);
	return ret != 0 ? ret : make_rules(&t, attr);
}
