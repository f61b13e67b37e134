/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>

#include <rte_flow_driver.h>

#include "hca_port.h"
#include "flow/hca_filter.h"
#include "flow/hca_flow.h"
#include "flow/hca_flow_translate.h"
#include "flow/hca_queue_set.h"
#include "flow/hca_rules.h"
#include "verbs/hca_counter.h"

struct rte_flow {
	LIST_ENTRY(rte_flow) next;
	struct hca_counter *counter; /* or NULL */
	struct hca_counts base;	     /* where the counter stood at its last reset */
	unsigned int count;
	struct hca_route *routes[];
};

static int
compare_handles(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int
fail(struct rte_flow_error *error, int ret)
{
	const char *message = "the operation failed; the log says why";

	if (ret == -EEXIST)
		message = "another rule of this priority has the same match; destroy it, or use "
			  "another priority";
	else if (ret == -ENOSPC)
		message = "this priority's table is full; destroy rules, or use another priority";
	else if (ret == -ENOMEM)
		message = "no memory for the rule, in the process or in the adapter; destroy rules";
	rte_flow_error_set(error, -ret, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, message);
	return ret;
}

static int
check_counters(struct hca_port *port, struct rte_flow_error *error)
{
	int ret = port->flows.can_count || port->removed ? 0 : hca_counter_probe(&port->device);

	port->flows.can_count = ret == 0;
	if (ret == -ENOTSUP)
		return rte_flow_error_set(
			error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, NULL,
			"COUNT needs the kernel's ioctl verbs; use Linux 4.18 or later");
	return ret != 0 ? fail(error, ret) : 0;
}

static struct hca_route_spec
spec_of(const struct rte_flow_attr *attr, const struct hca_translation *t, unsigned int index)
{
	const struct hca_rule *rule = &t->rules[t->own_rules[index]];

	return (struct hca_route_spec){.priority = attr->priority,
				       .match = &rule->match,
				       .action = rule->action,
				       .spread = t->spread};
}

static int
translate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	  const struct rte_flow_item *items, const struct rte_flow_action *actions, bool may_clash,
	  struct hca_translation *out, struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	/* A bond checks its rule on a member that has no queues yet. */
	const bool configured = dev->data->dev_configured;
	const struct hca_flow_limits limits = {
		.tunnels = port->device.caps.match & HCA_MATCH_BY_VERBS,
		.inner_rss = port->device.caps.inner_rss,
		.rx_queues = configured ? dev->data->nb_rx_queues : HCA_MAX_QUEUES,
		.rss_queues = configured ? port->rss.reta_size
					 : hca_queue_set_table_size(port, HCA_MAX_QUEUES),
		.levels = HCA_LEVELS,
	};
	int ret = hca_flow_translate(&limits, attr, items, actions, out, error);

	for (unsigned int i = 0; ret == 0 && i < out->match_count; i++) {
		static struct hca_queue_set any_queues;
		struct hca_route_spec spec = spec_of(attr, out, i);
		struct hca_obstacle obstacle;

		spec.spread.queue_set = out->queues != NULL ? &any_queues : NULL;
		ret = hca_route_check(&port->rules, &spec, &obstacle);
		if (ret == -EEXIST && may_clash)
			ret = 0;
		if (ret != 0)
			rte_flow_error_set(error, -ret, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
					   obstacle.reason);
	}
	return ret == 0 && out->counted ? check_counters(port, error) : ret;
}

static int
flow_validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	      const struct rte_flow_item *items, const struct rte_flow_action *actions,
	      struct rte_flow_error *error)
{
	struct hca_translation translation;

	HCA_LOCK_PORT(dev);
	/* A bond that restarts checks its rule before it destroys the one from the last start. */
	return translate(dev, attr, items, actions, !hca_port(dev)->started, &translation, error);
}

/*
 * The widest part is removed first, as it was added last, so that it never takes a narrower part's
 * packets.
 */
static void
release(struct hca_port *port, struct rte_flow *flow)
{
	while (flow->count != 0)
		hca_route_remove(&port->rules, flow->routes[--flow->count]);
	tdelete(flow, &port->flows.tree, compare_handles);
	LIST_REMOVE(flow, next);
	hca_counter_release(flow->counter);
	free(flow);
}

/* If the adapter keeps one part, the others are put back and the handle stays valid. */
static int
destroy(struct rte_eth_dev *dev, struct rte_flow *flow)
{
	struct hca_port *port = hca_port(dev);

	for (unsigned int i = flow->count; i-- > 0;) {
		int ret = hca_route_withdraw(&port->rules, flow->routes[i]);

		if (ret != 0) {
			hca_filter_insist(dev);
			return ret;
		}
	}
	release(port, flow);
	return 0;
}

static int
report_kept(struct rte_flow_error *error, int ret, const struct rte_flow *flow)
{
	return rte_flow_error_set(error, -ret, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
				  "the adapter refused to destroy a rule, which still stands; see "
				  "dmesg, and try again");
}

static int
add_rules(struct hca_port *port, struct rte_flow *flow, const struct rte_flow_attr *attr,
	  const struct hca_translation *t)
{
	struct hca_queue_set *queue_set =
		t->queues == NULL ? NULL
				  : hca_queue_set_get(&port->rules, t->queues, t->queue_count,
						      t->key != NULL ? t->key : port->rss.key);
	int ret = queue_set != NULL || t->queues == NULL ? 0 : -ENOMEM;

	if (t->counted) {
		flow->counter = hca_counter_create(&port->device);
		if (flow->counter == NULL)
			ret = -ENOMEM;
	}
	while (ret == 0 && flow->count < t->match_count) {
		struct hca_route_spec spec = spec_of(attr, t, flow->count);
		struct hca_obstacle obstacle;

		spec.spread.queue_set = queue_set;
		spec.action.counter = flow->counter;
		ret = hca_route_add(&port->rules, &spec, &flow->routes[flow->count], &obstacle);
		flow->count += ret == 0;
	}
	hca_queue_set_put(&port->rules, queue_set);
	return ret;
}

static struct rte_flow *
flow_create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	    const struct rte_flow_item *items, const struct rte_flow_action *actions,
	    struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	struct hca_translation translation;
	struct rte_flow *flow;
	int ret = -ENOMEM;

	HCA_LOCK_PORT(dev);
	if (translate(dev, attr, items, actions, false, &translation, error) != 0)
		return NULL;
	flow = calloc(1, sizeof(*flow) + translation.match_count * sizeof(void *));
	if (flow == NULL) {
		fail(error, ret);
		return NULL;
	}
	LIST_INSERT_HEAD(&port->flows.list, flow, next);
	if (tsearch(flow, &port->flows.tree, compare_handles) != NULL)
		ret = add_rules(port, flow, attr, &translation);
	if (ret == 0)
		return flow;
	release(port, flow);
	fail(error, ret);
	return NULL;
}

static int
check_handle(struct hca_port *port, struct rte_flow *flow, struct rte_flow_error *error)
{
	if (tfind(flow, &port->flows.tree, compare_handles) != NULL)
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
hca_flows_fini(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);

	HCA_LOCK_PORT(dev);
	/* A node of the tree starts with its key. */
	while (port->flows.tree != NULL)
		release(port, *(struct rte_flow **)port->flows.tree);
}

static int
flow_flush(struct rte_eth_dev *dev, struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	struct rte_flow *following;
	int result = 0, ret;

	HCA_LOCK_PORT(dev);
	for (struct rte_flow *flow = LIST_FIRST(&port->flows.list); flow != NULL;
	     flow = following) {
		following = LIST_NEXT(flow, next);
		ret = destroy(dev, flow);
		if (ret != 0)
			result = report_kept(error, ret, flow);
	}
	/* A rule whose creation failed half way may have left a stray. */
	ret = result == 0 ? hca_rules_sweep(&port->rules) : 0;
	return ret != 0 ? report_kept(error, ret, NULL) : result;
}

static int
flow_query(struct rte_eth_dev *dev, struct rte_flow *flow, const struct rte_flow_action *action,
	   void *data, struct rte_flow_error *error)
{
	struct rte_flow_query_count *query = data;
	struct hca_counts now;

	HCA_LOCK_PORT(dev);
	int ret = check_handle(hca_port(dev), flow, error);

	if (ret != 0)
		return ret;
	if (action == NULL || action->type != RTE_FLOW_ACTION_TYPE_COUNT || flow->counter == NULL)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, action,
					  "only COUNT can be queried, in a rule that has it");
	if (query == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
					  "data is NULL; give a struct rte_flow_query_count");
	ret = hca_counter_read(flow->counter, &now);
	if (ret != 0)
		return fail(error, ret);
	query->hits_set = query->bytes_set = 1;
	query->hits = now.packets - flow->base.packets;
	query->bytes = now.bytes - flow->base.bytes;
	if (query->reset)
		flow->base = now;
	return 0;
}

static int
flow_isolate(struct rte_eth_dev *dev, int on, struct rte_flow_error *error)
{
	HCA_LOCK_PORT(dev);
	int ret = HCA_FILTER_CHANGE(dev, hca_port(dev)->flows.isolated, on != 0);

	return ret != 0 ? fail(error, ret) : 0;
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
