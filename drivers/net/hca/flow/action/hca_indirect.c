/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>

#include "hca_port.h"
#include "flow/action/hca_count.h"
#include "flow/action/hca_indirect.h"
#include "flow/hca_filter.h"
#include "flow/hca_flow_error.h"
#include "flow/hca_flow_handle.h"

struct rte_flow_action_handle *
hca_indirect_find(void *const *tree, const void *handle, struct rte_flow_error *error)
{
	struct rte_flow_action_handle **found = tfind(handle, tree, hca_compare_handles);

	if (found != NULL)
		return *found;
	hca_flow_refuse(error, EINVAL, RTE_FLOW_ERROR_TYPE_ACTION_CONF, handle,
			"the port has no such indirect action; it is destroyed, or another port's");
	return NULL;
}

static struct rte_flow_action_handle *
find(const struct rte_eth_dev *dev, const void *handle, struct rte_flow_error *error)
{
	return hca_indirect_find(&hca_port(dev)->flows.indirects, handle, error);
}

static void
release(struct hca_port *port, struct rte_flow_action_handle *handle)
{
	tdelete(handle, &port->flows.indirects, hca_compare_handles);
	hca_counter_release(handle->tally.counter);
	hca_queue_set_put(&port->rules, handle->queue_set);
	free(handle);
}

static int
respread_flows(struct hca_rules *rules, const struct rte_flow_action_handle *handle,
	       const struct hca_rss_action *rss, struct hca_queue_set *queue_set)
{
	const struct rte_flow *flow;
	int result = 0;

	LIST_FOREACH(flow, &handle->spread_flows, same_rss) {
		const struct hca_spread spread =
			hca_rss_action_spread(rss, queue_set, flow->tunnel);

		for (unsigned int i = 0; i < flow->count; i++) {
			const int ret = hca_route_respread(rules, flow->routes[i], &spread);

			result = result != 0 ? result : ret;
		}
	}
	return result;
}

/* After a failure the handle and its rules are as they were. */
static int
set_rss(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle,
	const struct rte_flow_action *action, struct rte_flow_error *error)
{
	const struct hca_rss_limits limits = hca_rss_limits_of(dev);
	struct hca_rules *rules = &hca_port(dev)->rules;
	struct hca_queue_set *queue_set;
	struct hca_rss_action rss;
	int ret = hca_rss_action_parse(&limits, action, &rss, error);

	if (ret != 0)
		return ret;
	queue_set = hca_rss_action_queues(dev, &rss);
	if (queue_set == NULL)
		return hca_flow_fail(error, -ENOMEM);
	ret = respread_flows(rules, handle, &rss, queue_set);
	if (ret == 0 && handle->users != 0)
		ret = hca_rules_refresh(rules);
	if (ret != 0) {
		(void)respread_flows(rules, handle, &handle->rss, handle->queue_set);
		hca_filter_insist(dev);
		hca_queue_set_put(rules, queue_set);
		return hca_flow_fail(error, ret);
	}
	hca_queue_set_put(rules, handle->queue_set);
	handle->queue_set = queue_set;
	handle->rss = rss;
	handle->rss.queues = queue_set->queues;
	handle->rss.key = queue_set->rss_key;
	return 0;
}

static int
set_counter(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle,
	    struct rte_flow_error *error)
{
	const int ret = hca_count_check(dev, error);

	if (ret != 0)
		return ret;
	handle->tally.counter = hca_counter_create(&hca_port(dev)->device);
	return handle->tally.counter != NULL ? 0 : hca_flow_fail(error, -ENOMEM);
}

static int
check_kind(const struct rte_flow_indir_action_conf *conf, const struct rte_flow_action *action,
	   struct rte_flow_error *error)
{
	if (conf != NULL && (conf->egress || conf->transfer))
		return hca_flow_refuse(
			error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR, conf,
			"conf.egress and conf.transfer are not offered; use ingress");
	if (action == NULL || (action->type != RTE_FLOW_ACTION_TYPE_COUNT &&
			       action->type != RTE_FLOW_ACTION_TYPE_RSS))
		return hca_flow_refuse(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, action,
				       "only COUNT and RSS can be indirect; put this action into "
				       "each rule");
	return 0;
}

struct rte_flow_action_handle *
hca_indirect_create(struct rte_eth_dev *dev, const struct rte_flow_indir_action_conf *conf,
		    const struct rte_flow_action *action, struct rte_flow_error *error)
{
	struct hca_port *port = hca_port(dev);
	struct rte_flow_action_handle *handle;
	int ret;

	HCA_LOCK_PORT(dev);
	if (check_kind(conf, action, error) != 0)
		return NULL;
	handle = calloc(1, sizeof(*handle));
	if (handle == NULL ||
	    tsearch(handle, &port->flows.indirects, hca_compare_handles) == NULL) {
		free(handle);
		hca_flow_fail(error, -ENOMEM);
		return NULL;
	}
	handle->type = action->type;
	ret = action->type == RTE_FLOW_ACTION_TYPE_RSS ? set_rss(dev, handle, action, error)
						       : set_counter(dev, handle, error);
	if (ret == 0)
		return handle;
	release(port, handle);
	return NULL;
}

int
hca_indirect_destroy(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle,
		     struct rte_flow_error *error)
{
	HCA_LOCK_PORT(dev);
	if (find(dev, handle, error) == NULL)
		return -EINVAL;
	if (handle->users != 0)
		return hca_flow_refuse(error, EBUSY, RTE_FLOW_ERROR_TYPE_ACTION, handle,
				       "the indirect action is in use; destroy its %u rules first",
				       handle->users);
	release(hca_port(dev), handle);
	return 0;
}

int
hca_indirect_update(struct rte_eth_dev *dev, struct rte_flow_action_handle *handle,
		    const void *update, struct rte_flow_error *error)
{
	const struct rte_flow_action *action = update;

	HCA_LOCK_PORT(dev);
	if (find(dev, handle, error) == NULL)
		return -EINVAL;
	if (handle->type != RTE_FLOW_ACTION_TYPE_RSS)
		return hca_flow_refuse(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, handle,
				       "a counter has nothing to update; a query can reset it");
	if (action == NULL || action->type != RTE_FLOW_ACTION_TYPE_RSS)
		return hca_flow_refuse(error, EINVAL, RTE_FLOW_ERROR_TYPE_ACTION, action,
				       "the update must be a struct rte_flow_action of type RSS");
	return set_rss(dev, handle, action, error);
}

int
hca_indirect_query(struct rte_eth_dev *dev, const struct rte_flow_action_handle *handle, void *data,
		   struct rte_flow_error *error)
{
	HCA_LOCK_PORT(dev);
	struct rte_flow_action_handle *found = find(dev, handle, error);

	if (found == NULL)
		return -EINVAL;
	if (found->type != RTE_FLOW_ACTION_TYPE_COUNT)
		return hca_flow_refuse(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, handle,
				       "an RSS action has nothing to query; only COUNT has");
	return hca_count_query(&found->tally, data, error);
}

void
hca_indirects_fini(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);

	/* A node of the tree starts with its key. */
	while (port->flows.indirects != NULL)
		release(port, *(struct rte_flow_action_handle **)port->flows.indirects);
}
