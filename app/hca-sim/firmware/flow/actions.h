/* SPDX-License-Identifier: BSD-3-Clause */

/* What a flow entry does, as a command's flow_context says it. */

#ifndef HCA_SIM_FIRMWARE_FLOW_ACTIONS_H
#define HCA_SIM_FIRMWARE_FLOW_ACTIONS_H

#include "firmware/command.h"

/* The bits of modify_enable_mask. */
enum fte_part {
	FTE_MODIFY_ACTION = 1 << 0,
	FTE_MODIFY_FLOW_TAG = 1 << 1,
	FTE_MODIFY_DESTINATION_LIST = 1 << 2,
	FTE_MODIFY_FLOW_COUNTERS = 1 << 3,
	FTE_MODIFY_ALL = (1 << 4) - 1,
};

/* Actions, with room for their lists. */
struct fw_actions {
	struct flow_actions actions;
	struct tir *tirs[FLOW_MAX_DESTINATIONS];
	struct flow_counter *counters[FLOW_MAX_COUNTERS];
};

/* Replaces these parts of the actions, and checks the whole. Else it refuses. */
int fw_actions_parse(struct fw_command *command, struct view flow_context, unsigned int parts,
		     struct fw_actions *parsed);

/* Adds 1 or -1 to the users of every object that parsed actions name. */
void fw_actions_count_users(const struct flow_actions *actions, int change);

#endif /* HCA_SIM_FIRMWARE_FLOW_ACTIONS_H */
