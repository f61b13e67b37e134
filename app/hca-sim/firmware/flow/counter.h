/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow counters: the packets and bytes that flow entries have matched. */

#ifndef HCA_SIM_FIRMWARE_FLOW_COUNTER_H
#define HCA_SIM_FIRMWARE_FLOW_COUNTER_H

#include "firmware/object.h"

struct fw_flow_counter {
	struct flow_counter counter;
	struct fw_object *bulk; /* An entry counts itself among its users. */
};

/* The object of type FW_FLOW_COUNTER: one counter, or many whose numbers follow its own. */
struct fw_counter_bulk {
	struct fw_object object;
	uint32_t size;
	struct fw_flow_counter counters[];
};

/* A counter that the sender may refer to. Else it refuses. */
struct fw_flow_counter *fw_flow_counter_find(struct fw_command *command, uint32_t number);

#endif /* HCA_SIM_FIRMWARE_FLOW_COUNTER_H */
