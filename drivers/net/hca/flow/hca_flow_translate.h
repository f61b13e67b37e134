/* SPDX-License-Identifier: BSD-3-Clause */

/* From an rte_flow rule to the port's rules. These functions depend only on their arguments. */

#ifndef HCA_FLOW_TRANSLATE_H
#define HCA_FLOW_TRANSLATE_H

#include <rte_flow.h>

#include "flow/hca_flow_pattern.h"
#include "flow/hca_rss_split.h"
#include "flow/hca_rules.h"

#define HCA_RULE_PRIORITIES 4u
#define HCA_FLOW_MATCHES 4u

struct hca_flow_limits {
	uint32_t tunnels; /* HCA_MATCH_* */
	bool inner_rss;
	uint16_t rx_queues;
	uint16_t rss_queues;
	unsigned int levels; /* that the default rules leave */
};

/* The pointers lead into the actions. The rules lack their queue set and counter. */
struct hca_translation {
	const uint16_t *queues; /* NULL for a rule that drops */
	unsigned int queue_count;
	const uint8_t *key; /* NULL for the port's */
	bool counted;
	struct hca_spread spread;
	unsigned int match_count;
	unsigned int own_rules[HCA_FLOW_MATCHES]; /* the index of each match's widest rule */
	unsigned int rule_count;
	struct hca_rule rules[HCA_FLOW_MATCHES * HCA_RSS_KINDS];
};

int hca_flow_translate(const struct hca_flow_limits *limits, const struct rte_flow_attr *attr,
		       const struct rte_flow_item *items, const struct rte_flow_action *actions,
		       struct hca_translation *out, struct rte_flow_error *error);

#endif /* HCA_FLOW_TRANSLATE_H */
