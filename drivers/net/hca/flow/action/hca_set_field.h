/* SPDX-License-Identifier: BSD-3-Clause */

/* From the actions that change header fields to the steps of a rewrite. */

#ifndef HCA_SET_FIELD_H
#define HCA_SET_FIELD_H

#include <rte_flow.h>

#include "verbs/flow/hca_rewrite.h"

/* What every packet of a rule has, in the headers that it will change. 0 stands for unknown. */
struct hca_known_headers {
	uint8_t ip_version, protocol;
};

bool hca_sets_field(enum rte_flow_action_type type);
/* Adds the action's steps to the plan, which may have max_steps. */
int hca_set_field(struct hca_rewrite_plan *plan, unsigned int max_steps,
		  struct hca_known_headers known, const struct rte_flow_action *action,
		  struct rte_flow_error *error);

#endif /* HCA_SET_FIELD_H */
