/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks an rte_flow rule and says what its routes need. This depends only on its arguments. */

#ifndef HCA_FLOW_TRANSLATE_H
#define HCA_FLOW_TRANSLATE_H

#include <rte_flow.h>

#include "flow/action/hca_rss_action.h"
#include "flow/hca_flow_pattern.h"
#include "verbs/flow/hca_action.h"
#include "verbs/flow/hca_rewrite.h"

struct hca_flow_limits {
	uint32_t match_features; /* HCA_MATCH_* */
	uint32_t groups;
	uint32_t priorities; /* of the rule's group */
	struct hca_rss_limits rss;
	unsigned int rewrite_steps;
	bool decap;
	void *indirects; /* the tree of the port's indirect actions */
};

/* The pointers lead into the actions. */
struct hca_translation {
	struct hca_action action; /* It lacks the counter and the rewrite. */
	struct hca_rss_action rss;
	enum hca_tunnel_use tunnel;
	struct hca_rewrite_plan plan;
	bool counted;
	const struct rte_flow_action_age *age;
	struct rte_flow_action_handle *shared_count, *shared_rss;
	struct hca_pattern pattern;
};

int hca_flow_translate(const struct hca_flow_limits *limits, const struct rte_flow_attr *attr,
		       const struct rte_flow_item *items, const struct rte_flow_action *actions,
		       struct hca_translation *out, struct rte_flow_error *error);

#endif /* HCA_FLOW_TRANSLATE_H */
