/* SPDX-License-Identifier: BSD-3-Clause */

/* What rule.c needs to read a rule's actions and to report a refusal. */

#ifndef FLOW_ACTION_H
#define FLOW_ACTION_H

#include <rte_ethdev.h>
#include <rte_flow.h>

#include "protocol.h"

#define ACTION_BYTES 64

struct action_data {
	union {
		struct rte_flow_action_queue queue;
		struct rte_flow_action_mark mark;
		struct rte_flow_action_jump jump;
		struct rte_flow_action_age age;
		struct rte_flow_action_rss rss;
		struct rte_flow_action_modify_field modify;
		uint8_t bytes[ACTION_BYTES];
	} conf;
	uint8_t bytes[ACTION_BYTES]; /* the RSS key, or the value that a pointer leads to */
	uint16_t queues[RTE_MAX_QUEUES_PER_PORT];
};

int flow_type_by_name(enum rte_flow_conv_op namer, const char *name);
/* The data starts zeroed. */
void read_action(json_t *json, struct rte_flow_action *action, struct action_data *data);
/* A refusal has more to say than its code, so it is a reply and not a failure. */
int report_refusal(json_t *reply, int ret, const struct rte_flow_error *error);

#endif
