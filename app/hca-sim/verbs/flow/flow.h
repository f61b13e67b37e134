/* SPDX-License-Identifier: BSD-3-Clause */

/* A program's flow, whether verbs' specifications or a matcher made it. */

#ifndef HCA_SIM_FLOW_H
#define HCA_SIM_FLOW_H

#include "firmware/object.h"
#include "verbs/flow/bypass.h"
#include "verbs/uverbs/object.h"

/* A default flow has one rule for multicast and one for unicast. */
#define FLOW_MAX_RULES 2
#define FLOW_MAX_PARENTS 4

/* What a flow keeps alive. Unused places are NULL. */
struct flow_parents {
	struct object *objects[FLOW_MAX_PARENTS];
	struct fw_object *firmware[FLOW_MAX_PARENTS];
};

/* Installs all the rules or none. Returns the flow's handle, or a negative errno. */
int flow_create(struct context *context, const struct rule_request *requests, unsigned int count,
		const struct flow_parents *parents);

#endif /* HCA_SIM_FLOW_H */
