/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>

#include <rte_flow_driver.h>

#include "hca_port.h"
#include "flow/action/hca_age.h"
#include "flow/action/hca_count.h"
#include "flow/action/hca_indirect.h"
#include "flow/hca_filter.h"
#include "flow/hca_flow.h"
#include "flow/hca_flow_dump.h"
#include "flow/hca_flow_error.h"
#include "flow/hca_flow_handle.h"
#include "flow/hca_flow_translate.h"
#include "flow/hca_route.h"
#include "verbs/flow/hca_vxlan_port.h"

static int
report_obstacle(const struct hca_port *port, struct rte_flow_error *error, int ret,
		const struct hca_obstacle *obstacle)
{
	char other[HCA_FLOW_MESSAGE_SIZE / 2] = "";
	FILE *file;

	if (obstacle->reason == NULL)
		return hca_flow_fail(error, ret);
	if (tfind(obstacle->owner, &port->flows.tree, hca_compare_handles) == NULL)
		return hca_flow_refuse(error, -ret, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, "%s",
				       obstacle->reason);
	file = fmemopen(other, sizeof(other) - 1, "w");
	if (file != NULL) {
		hca_flow_describe(file, obstacle->owner);
		(void)fclose(file);
	}
	return hca_flow_refuse(error, -ret, RTE_FLOW_ERROR_TYPE_HANDLE, obstacle->owner,
			       "%s; in the way is %s", obstacle->reason, other);
}

static struct hca_route_spec
spec_of(const struct rte_flow_attr *attr, const struct hca_translation *t,
	const struct hca_match *match, struct hca_queue_set *queue_set)
{
	return (struct hca_route_spec){
		.group = attr->group,
		.priority = attr->priority,
		.match = match,
		.action = t->action,
		.spread = hca_rss_action_spread(&t->rss, queue_set, t->tunnel),
	};
}

static bool
rewrites(const struct hca_translation *t)
{
	return t->plan.decap || t->plan.count != 0;
}

static int
check_routes(struct hca_port *port, const struct rte_flow_attr *attr,
	     const struct hca_translation *t, bool may_clash, struct rte_flow_error *error)
{
	/* The check reads of these only whether the rule has one. */
	static struct hca_queue_set any_queues;
	static struct hca_counter any_counter;
	struct hca_obstacle obstacle = {0};
	struct hca_match match = {0};
	struct hca_route_spec spec =
		spec_of(attr, t, &match, t->rss.queues != NULL ? &any_queues : NULL);
	int ret = 0;

	if (t->counted || t->age != NULL)
		spec.action.counter = &any_counter;
	if (rewrites(t)) {
		spec.action.rewrite = hca_rewrite_find(&port->device, &t->plan);
		ret = spec.action.rewrite != NULL ? 0 : -ENOMEM;
	}
	for (unsigned int i = 0; i < t->pattern.count && ret == 0; i++) {
		hca_pattern_match(&t->pattern, i, &match);
		ret = hca_route_check(&port->rules, &spec, &obstacle);
		if (ret == -EEXIST && may_clash)
			ret = 0;
	}
	hca_rewrite_put(spec.action.rewrite);
	return ret != 0 ? report_obstacle(port, error, ret, &obstacle) : 0;
}

/*
 * The kernel's tables take some rules only as verbs' specifications, which say "any tag" in another
 * way than a matcher does.
 */
static void
prefer_form_that_fits(struct hca_port *port, const struct hca_flow_limits *limits,
		      const struct rte_flow_attr *attr, const struct rte_flow_item *items,
		      struct hca_translation *t)
{
	if (port->device.caps.table_return || check_routes(port, attr, t, true, NULL) != -ENOTSUP)
		return;
	if (hca_pattern_parse(items, limits->match_features & HCA_MATCH_BY_VERBS, &t->pattern,
			      NULL) != 0)
		(void)hca_pattern_parse(items, limits->match_features, &t->pattern, NULL);
}

static struct hca_flow_limits
limits_of(const struct rte_eth_dev *dev, uint32_t group)
{
	const struct hca_port *port = hca_port(dev);

	return (struct hca_flow_limits){
		.match_features = port->device.caps.match,
		.groups = hca_route_groups(&port->rules),
		.priorities = hca_route_priorities(&port->rules, group),
		.rss = hca_rss_limits_of(dev),
		.rewrite_steps = port->device.caps.max_rewrite_steps,
		.decap = port->device.caps.decap,
		.indirects = port->flows.indirects,
	};
}

static int
translate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	  const struct rte_flow_item *items, const struct rte_flow_action *actions,
	  struct hca_translation *out, struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	struct hca_flow_limits limits;
	int ret;

	if (attr == NULL) {
		hca_flow_refuse(error, EINVAL, RTE_FLOW_ERROR_TYPE_ATTR, NULL,
				"attr is NULL; give one with ingress set");
		return -EINVAL;
	}
	limits = limits_of(dev, attr->group);
	/* Open vSwitch tries a transfer rule for every flow, so its refusal takes no command. */
	ret = attr->transfer ? 0 : hca_probe_ioctl(dev);
	if (ret == -ENOTSUP) {
		limits.match_features &= HCA_MATCH_BY_VERBS;
	} else if (ret != 0) {
		hca_flow_fail(error, ret);
		return ret;
	}
	ret = hca_flow_translate(&limits, attr, items, actions, out, error);
	if (ret != 0)
		return ret;
	prefer_form_that_fits(port, &limits, attr, items, out);
	return out->counted || out->age != NULL ? hca_count_check(dev, error) : 0;
}

static int
flow_validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	      const struct rte_flow_item *items, const struct rte_flow_action *actions,
	      struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	struct hca_translation translation;

	HCA_LOCK_PORT(dev);
	const int ret = translate(dev, attr, items, actions, &translation, error);

	/* A bond that restarts checks its rule before it destroys the one from the last start. */
	return ret != 0 ? ret : check_routes(port, attr, &translation, !port->started, error);
}

static void
release(struct rte_eth_dev *dev, struct rte_flow *flow)
{
	struct hca_port *port = hca_port(dev);

	while (flow->count != 0)
		hca_route_remove(&port->rules, flow->routes[--flow->count]);
	tdelete(flow, &port->flows.tree, hca_compare_handles);
	TAILQ_REMOVE(&port->flows.list, flow, next);
	if (flow->shared_count != NULL)
		flow->shared_count->users--;
	if (flow->shared_rss != NULL) {
		flow->shared_rss->users--;
		LIST_REMOVE(flow, same_rss);
	}
	hca_age_destroy(dev, flow->age);
	hca_counter_release(flow->tally.counter);
	hca_rewrite_put(flow->rewrite);
	hca_vxlan_port_put(flow->vxlan_port);
	free(flow);
}

/* If the adapter keeps one part, the others are put back and the handle stays valid. */
static int
destroy(struct rte_eth_dev *dev, struct rte_flow *flow)
{
	for (unsigned int i = flow->count; i-- > 0;) {
		int ret = hca_route_withdraw(&hca_port(dev)->rules, flow->routes[i]);

		if (ret != 0) {
			hca_filter_insist(dev);
			return ret;
		}
	}
	release(dev, flow);
	return 0;
}

static int
report_kept(struct rte_flow_error *error, int ret, const struct rte_flow *flow)
{
	return rte_flow_error_set(error, -ret, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
				  "the adapter refused to destroy a rule, which still stands; see "
				  "dmesg, and try again");
}

static struct rte_flow *
new_flow(struct hca_port *port, const struct hca_translation *t)
{
	struct rte_flow *flow = calloc(1, sizeof(*flow) + t->pattern.count * sizeof(void *));

	if (flow == NULL || tsearch(flow, &port->flows.tree, hca_compare_handles) == NULL) {
		free(flow);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&port->flows.list, flow, next);
	flow->tunnel = t->tunnel;
	flow->counted = t->counted;
	flow->shared_count = t->shared_count;
	flow->shared_rss = t->shared_rss;
	if (flow->shared_count != NULL)
		flow->shared_count->users++;
	if (flow->shared_rss != NULL) {
		flow->shared_rss->users++;
		LIST_INSERT_HEAD(&flow->shared_rss->spread_flows, flow, same_rss);
	}
	return flow;
}

/* Returns false without memory. */
static bool
make_actions(struct rte_eth_dev *dev, struct rte_flow *flow, const struct hca_translation *t)
{
	struct hca_device *device = &hca_port(dev)->device;

	if ((t->counted && t->shared_count == NULL) || t->age != NULL) {
		flow->tally.counter = hca_counter_create(device);
		if (flow->tally.counter == NULL)
			return false;
	}
	if (t->age != NULL) {
		flow->age = hca_age_create(dev, flow->tally.counter, t->age->timeout,
					   t->age->context != NULL ? t->age->context : flow);
		if (flow->age == NULL)
			return false;
	}
	if (!rewrites(t))
		return true;
	flow->rewrite = hca_rewrite_find(device, &t->plan);
	return flow->rewrite != NULL;
}

static int
add_vxlan_port(struct hca_port *port, struct rte_flow *flow, uint16_t number,
	       struct hca_obstacle *obstacle)
{
	const int ret =
		number != 0 ? hca_vxlan_port_get(&port->device, number, &flow->vxlan_port) : 0;

	if (ret == -ENOSPC)
		obstacle->reason = "the adapter has no room for another VXLAN port; give "
				   "udp.hdr.dst_port one that is in use";
	else if (ret == -EINVAL)
		obstacle->reason = "the adapter refuses udp.hdr.dst_port as a VXLAN port; remove "
				   "any VXLAN interface of the kernel's on it, or use another";
	return ret;
}

static int
add_routes(struct rte_eth_dev *dev, struct rte_flow *flow, const struct rte_flow_attr *attr,
	   const struct hca_translation *t, struct hca_obstacle *obstacle)
{
	struct hca_rules *rules = &hca_port(dev)->rules;
	struct hca_queue_set *queue_set =
		t->rss.queues != NULL ? hca_rss_action_queues(dev, &t->rss) : NULL;
	struct hca_match match = {0};
	struct hca_route_spec spec = spec_of(attr, t, &match, queue_set);
	int ret = t->rss.queues != NULL && queue_set == NULL ? -ENOMEM : 0;

	if (ret == 0)
		ret = add_vxlan_port(hca_port(dev), flow, t->pattern.vxlan_port, obstacle);
	spec.owner = flow;
	spec.action.counter = hca_flow_tally(flow)->counter;
	spec.action.rewrite = flow->rewrite;
	while (ret == 0 && flow->count < t->pattern.count) {
		hca_pattern_match(&t->pattern, flow->count, &match);
		ret = hca_route_add(rules, &spec, &flow->routes[flow->count], obstacle);
		flow->count += ret == 0;
	}
	hca_queue_set_put(rules, queue_set);
	return ret;
}

static struct rte_flow *
flow_create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	    const struct rte_flow_item *items, const struct rte_flow_action *actions,
	    struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	struct hca_translation translation;
	struct hca_obstacle obstacle = {0};
	struct rte_flow *flow;
	int ret = -ENOMEM;

	HCA_LOCK_PORT(dev);
	if (translate(dev, attr, items, actions, &translation, error) != 0)
		return NULL;
	/* Adding checks a route too, but the first ones of a refused rule must take no packet. */
	if (translation.pattern.count > 1 &&
	    check_routes(port, attr, &translation, false, error) != 0)
		return NULL;
	flow = new_flow(port, &translation);
	if (flow != NULL && make_actions(dev, flow, &translation))
		ret = add_routes(dev, flow, attr, &translation, &obstacle);
	if (ret == 0)
		return flow;
	if (flow != NULL)
		release(dev, flow);
	report_obstacle(port, error, ret, &obstacle);
	return NULL;
}

static int
check_handle(struct hca_port *port, struct rte_flow *flow, struct rte_flow_error *error)
{
	if (tfind(flow, &port->flows.tree, hca_compare_handles) != NULL)
		return 0;
	rte_flow_error_set(error, ENOENT, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
			   "the port has no such rule; it is destroyed, or another port's");
	return -ENOENT;
}

static int
flow_destroy(struct rte_eth_dev *dev, struct rte_flow *flow, struct rte_flow_error *error)
{
	HCA_LOCK_PORT(dev);
	int ret = check_handle(hca_port(dev), flow, error);

	if (ret != 0)
		return ret;
	ret = destroy(dev, flow);
	return ret != 0 ? report_kept(error, ret, flow) : 0;
}

void
hca_flows_init(struct hca_flows *flows)
{
	TAILQ_INIT(&flows->list);
	hca_ages_init(&flows->ages);
}

void
hca_flows_fini(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	struct rte_flow *later;

	HCA_LOCK_PORT(dev);
	for (struct rte_flow *flow = TAILQ_FIRST(&port->flows.list); flow != NULL; flow = later) {
		later = TAILQ_NEXT(flow, next);
		release(dev, flow);
	}
	hca_indirects_fini(dev);
}

static int
flow_flush(struct rte_eth_dev *dev, struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	struct rte_flow *earlier;
	int result = 0, ret;

	HCA_LOCK_PORT(dev);
	for (struct rte_flow *flow = TAILQ_LAST(&port->flows.list, hca_flow_list); flow != NULL;
	     flow = earlier) {
		earlier = TAILQ_PREV(flow, hca_flow_list, next);
		ret = destroy(dev, flow);
		if (ret != 0)
			result = report_kept(error, ret, flow);
	}
	/* A rule whose creation failed half way may have left a stray. */
	ret = result == 0 ? hca_rules_sweep(&port->rules) : 0;
	return ret != 0 ? report_kept(error, ret, NULL) : result;
}

static bool
asks_for_count(const struct rte_flow *flow, const struct rte_flow_action *action)
{
	if (action->type == RTE_FLOW_ACTION_TYPE_INDIRECT)
		return flow->shared_count != NULL && action->conf == flow->shared_count;
	return action->type == RTE_FLOW_ACTION_TYPE_COUNT && flow->counted;
}

static int
flow_query(struct rte_eth_dev *dev, struct rte_flow *flow, const struct rte_flow_action *action,
	   void *data, struct rte_flow_error *error)
{
	HCA_LOCK_PORT(dev);
	const int ret = check_handle(hca_port(dev), flow, error);

	if (ret != 0)
		return ret;
	if (action != NULL && asks_for_count(flow, action))
		return hca_count_query(hca_flow_tally(flow), data, error);
	if (action == NULL || action->type != RTE_FLOW_ACTION_TYPE_AGE || flow->age == NULL)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, action,
					  "only COUNT and AGE can be queried, in a rule that has "
					  "them");
	if (data == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
					  "data is NULL; give a struct rte_flow_query_age");
	hca_age_query(flow->age, data);
	return 0;
}

static int
dump_rules(struct rte_eth_dev *dev, struct rte_flow *flow, FILE *file, struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);

	HCA_LOCK_PORT(dev);
	const int ret = flow != NULL ? check_handle(port, flow, error) : 0;

	if (ret != 0)
		return ret;
	if (flow != NULL) {
		hca_flow_dump(file, flow);
		return 0;
	}
	TAILQ_FOREACH(flow, &port->flows.list, next)
		hca_flow_dump(file, flow);
	hca_filters_dump(file, &port->rules);
	return 0;
}

/* The text goes through memory, because a stream that nobody reads must not hold the lock. */
static int
flow_dump(struct rte_eth_dev *dev, struct rte_flow *flow, FILE *file, struct rte_flow_error *error)
{
	char *text = NULL;
	size_t size = 0;
	FILE *memory;
	int ret;

	if (file == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
					  "file is NULL; give an open stream");
	memory = open_memstream(&text, &size);
	if (memory == NULL)
		return hca_flow_fail(error, -ENOMEM);
	ret = dump_rules(dev, flow, memory, error);
	if (fclose(memory) != 0)
		ret = hca_flow_fail(error, -ENOMEM);
	else if (fwrite(text, 1, size, file) != size || fflush(file) != 0)
		ret = rte_flow_error_set(error, EIO, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
					 "cannot write the dump; check the file and its disk");
	free(text);
	return ret;
}

static int
flow_isolate(struct rte_eth_dev *dev, int on, struct rte_flow_error *error)
{
	HCA_LOCK_PORT(dev);
	int ret = HCA_FILTER_CHANGE(dev, hca_port(dev)->flows.isolated, on != 0);

	return ret != 0 ? hca_flow_fail(error, ret) : 0;
}

int
hca_flow_ops_get(struct rte_eth_dev *dev __rte_unused, const struct rte_flow_ops **ops)
{
	static const struct rte_flow_ops flow_ops = {
		.validate = flow_validate,
		.create = flow_create,
		.destroy = flow_destroy,
		.flush = flow_flush,
		.query = flow_query,
		.isolate = flow_isolate,
		.dev_dump = flow_dump,
		.get_aged_flows = hca_get_aged_flows,
		.action_handle_create = hca_indirect_create,
		.action_handle_destroy = hca_indirect_destroy,
		.action_handle_update = hca_indirect_update,
		.action_handle_query = hca_indirect_query,
	};

	*ops = &flow_ops;
	return 0;
}

/* Marks cost nothing until a rule sets one, so they are always delivered. */
int
hca_rx_metadata_negotiate(struct rte_eth_dev *dev __rte_unused, uint64_t *features)
{
	*features &= RTE_ETH_RX_METADATA_USER_FLAG | RTE_ETH_RX_METADATA_USER_MARK;
	return 0;
}
