/* SPDX-License-Identifier: BSD-3-Clause */

/* The QUEUE and RSS actions, which choose a rule's queues. */

#ifndef HCA_RSS_ACTION_H
#define HCA_RSS_ACTION_H

#include <ethdev_driver.h>
#include <rte_flow.h>

#include "flow/hca_route.h"

struct hca_rss_limits {
	uint16_t rx_queues;
	uint16_t rss_queues;
	bool inner, symmetric;
};

/* The pointers lead into the action's conf. */
struct hca_rss_action {
	const uint16_t *queues; /* NULL for a rule that drops or jumps */
	unsigned int count;
	const uint8_t *key; /* NULL for the port's */
	uint64_t types;
	bool inner, symmetric;
};

/* What a rule says about tunnels, which decides where its hash comes from. */
enum hca_tunnel_use {
	HCA_TUNNEL_UNNAMED,
	HCA_TUNNEL_NAMED,
	HCA_TUNNEL_REMOVED,
};

struct hca_rss_limits hca_rss_limits_of(const struct rte_eth_dev *dev);
int hca_rss_action_parse(const struct hca_rss_limits *limits, const struct rte_flow_action *action,
			 struct hca_rss_action *out, struct rte_flow_error *error);
/* Returns a reference, or NULL without memory. */
struct hca_queue_set *hca_rss_action_queues(struct rte_eth_dev *dev,
					    const struct hca_rss_action *rss);
struct hca_spread hca_rss_action_spread(const struct hca_rss_action *rss,
					struct hca_queue_set *queue_set,
					enum hca_tunnel_use tunnel);

#endif /* HCA_RSS_ACTION_H */
