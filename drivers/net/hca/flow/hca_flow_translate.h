/* SPDX-License-Identifier: BSD-3-Clause */

/* From an rte_flow rule to the port's rules. These functions depend only on their arguments. */

#ifndef HCA_FLOW_TRANSLATE_H
#define HCA_FLOW_TRANSLATE_H

#include <rte_flow.h>

#include "flow/hca_filter.h"

#define HCA_RULE_PRIORITIES (HCA_DEFAULT_LEVEL / HCA_DEPTHS)
/* "Any tag" takes two matches, in the outer and in the inner headers. */
#define HCA_PATTERN_MATCHES 4

struct hca_flow_limits {
	uint32_t tunnels; /* HCA_TUNNEL_* */
	bool inner_rss;
	uint16_t rx_queues;
	uint16_t rss_queues;
	unsigned int levels; /* that the default rules leave */
};

/* A packet fits the pattern if it fits one of the matches. None fits two. */
struct hca_pattern {
	struct hca_match matches[HCA_PATTERN_MATCHES];
	unsigned int count;
	bool tunnel;
};

/* The pointers lead into the actions. The rules lack their target and counter. */
struct hca_translation {
	const uint16_t *queues; /* NULL for a rule that drops */
	unsigned int queue_count;
	const uint8_t *key; /* NULL for the port's */
	bool counted;
	unsigned int rule_count;
	struct hca_rule rules[HCA_PATTERN_MATCHES * HCA_RSS_KINDS];
};

int hca_pattern_parse(const struct rte_flow_item *items, uint32_t tunnels,
		      struct hca_pattern *pattern, struct rte_flow_error *error);
int hca_flow_translate(const struct hca_flow_limits *limits, const struct rte_flow_attr *attr,
		       const struct rte_flow_item *items, const struct rte_flow_action *actions,
		       struct hca_translation *out, struct rte_flow_error *error);

#endif /* HCA_FLOW_TRANSLATE_H */
