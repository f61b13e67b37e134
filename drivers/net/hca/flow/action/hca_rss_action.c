/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_port.h"
#include "flow/action/hca_rss_action.h"
#include "flow/hca_queue_set.h"
#include "flow/hca_rss_split.h"

struct parser {
	const struct hca_rss_limits *limits;
	const struct rte_flow_action *action;
	struct hca_rss_action *out;
	struct rte_flow_error *error;
};

static int
refuse(const struct parser *p, int code, const char *message)
{
	rte_flow_error_set(p->error, code, RTE_FLOW_ERROR_TYPE_ACTION_CONF, p->action, message);
	return -code;
}

struct hca_rss_limits
hca_rss_limits_of(const struct rte_eth_dev *dev)
{
	const struct hca_port *port = hca_port(dev);
	/* A bond checks its rule on a member that has no queues yet. */
	const bool configured = dev->data->dev_configured;

	return (struct hca_rss_limits){
		.rx_queues = configured ? dev->data->nb_rx_queues : HCA_MAX_QUEUES,
		.rss_queues = configured ? port->rss.reta_size
					 : hca_queue_set_table_size(port, HCA_MAX_QUEUES),
		.inner = port->device.caps.inner_rss,
		.symmetric = port->device.caps.devx,
	};
}

static int
take_queue(const struct parser *p, const struct rte_flow_action_queue *queue)
{
	if (queue->index >= p->limits->rx_queues)
		return refuse(p, EINVAL,
			      "queue.index is not one of the port's Rx queues; configure more");
	p->out->queues = &queue->index;
	p->out->count = 1;
	return 0;
}

static int
take_level(const struct parser *p, const struct rte_flow_action_rss *rss)
{
	const uint64_t types = p->out->types;

	p->out->inner = rss->level == 2 || (types & RTE_ETH_RSS_LEVEL_INNERMOST) != 0;
	if (rss->level > 2 || (p->out->inner && !p->limits->inner))
		return refuse(p, ENOTSUP,
			      "the adapter cannot hash at this rss.level; use a lower one");
	if (p->out->inner && (rss->level == 1 || (types & RTE_ETH_RSS_LEVEL_OUTERMOST) != 0))
		return refuse(p, EINVAL,
			      "rss.level and rss.types ask for both outer and inner headers; "
			      "choose one");
	return 0;
}

static int
take_function(const struct parser *p, const struct rte_flow_action_rss *rss)
{
	p->out->symmetric = rss->func == RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ;
	if (!p->out->symmetric && rss->func != RTE_ETH_HASH_FUNCTION_DEFAULT &&
	    rss->func != RTE_ETH_HASH_FUNCTION_TOEPLITZ)
		return refuse(p, ENOTSUP, "rss.func must be Toeplitz or symmetric Toeplitz");
	if (p->out->symmetric && !p->limits->symmetric)
		return refuse(p, ENOTSUP,
			      "a symmetric rss.func needs DevX; Toeplitz is symmetric too, with a "
			      "key that repeats the bytes 6d 5a");
	if (p->out->symmetric && hca_rss_is_one_sided(rss->types))
		return refuse(p, EINVAL,
			      "a symmetric rss.func hashes both ends; leave SRC_ONLY and DST_ONLY "
			      "out of rss.types");
	return 0;
}

static int
take_rss(const struct parser *p, const struct rte_flow_action_rss *rss)
{
	int ret = take_function(p, rss);

	if (ret != 0)
		return ret;
	if ((rss->types & ~(HCA_RSS_TYPES | HCA_RSS_MODIFIERS)) != 0)
		return refuse(p, ENOTSUP,
			      "rss.types must lie within flow_type_rss_offloads of dev_info");
	if (rss->key_len != 0 && rss->key_len != HCA_RSS_KEY_SIZE)
		return refuse(p, ENOTSUP, "rss.key_len must be 40, or 0 for the port's key");
	if (rss->queue_num == 0 || rss->queue == NULL || rss->queue_num > p->limits->rss_queues)
		return refuse(p, EINVAL, "rss.queue_num must be from 1 to reta_size of dev_info");
	for (uint32_t i = 0; i < rss->queue_num; i++)
		if (rss->queue[i] >= p->limits->rx_queues)
			return refuse(p, EINVAL,
				      "an entry of rss.queue is not one of the port's Rx queues; "
				      "configure more");
	p->out->queues = rss->queue;
	p->out->count = rss->queue_num;
	p->out->key = rss->key_len != 0 ? rss->key : NULL;
	p->out->types = hca_rss_or_default(hca_rss_refine(rss->types));
	return take_level(p, rss);
}

int
hca_rss_action_parse(const struct hca_rss_limits *limits, const struct rte_flow_action *action,
		     struct hca_rss_action *out, struct rte_flow_error *error)
{
	const struct parser p = {limits, action, out, error};

	*out = (struct hca_rss_action){0};
	if (action->conf == NULL)
		return refuse(&p, EINVAL, "QUEUE and RSS need a conf");
	return action->type == RTE_FLOW_ACTION_TYPE_QUEUE ? take_queue(&p, action->conf)
							  : take_rss(&p, action->conf);
}

struct hca_queue_set *
hca_rss_action_queues(struct rte_eth_dev *dev, const struct hca_rss_action *rss)
{
	struct hca_port *port = hca_port(dev);

	return hca_queue_set_get(&port->rules, rss->queues, rss->count,
				 rss->key != NULL ? rss->key : port->rss.key);
}

struct hca_spread
hca_rss_action_spread(const struct hca_rss_action *rss, struct hca_queue_set *queue_set,
		      enum hca_tunnel_use tunnel)
{
	struct hca_spread spread = {
		.queue_set = queue_set, .types = rss->types, .symmetric = rss->symmetric};

	/* Without its tunnel, a packet's inner headers are its outer ones. */
	if (rss->inner && tunnel == HCA_TUNNEL_NAMED)
		spread.level = HCA_HASH_LEVEL_INNER;
	else if (rss->inner && tunnel == HCA_TUNNEL_UNNAMED)
		spread.level = HCA_HASH_LEVEL_INNERMOST;
	return spread;
}
