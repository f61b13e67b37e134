/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for flow tables. Only the NIC's receive side has any. */

#ifndef HCA_SIM_FIRMWARE_FLOW_TABLE_H
#define HCA_SIM_FIRMWARE_FLOW_TABLE_H

#include "firmware/object.h"

/* The input of every command that has no match in it. */
#define FLOW_COMMAND_SIZE 64
#define TABLE_TYPE_NIC_RX 0
#define CAP_PROPERTIES_NIC_RECEIVE FIELD(0x200, 0x200)

struct fw_flow_table {
	struct fw_object object;
	struct flow_table table;
	struct fw_flow_table *miss;
};

/* The table that a command names, if the sender may change it. Else it refuses. */
struct fw_flow_table *fw_flow_table_named(struct fw_command *command);

/* Refuses the command for what a function of device/steering/flow_table.h returned. */
int fw_flow_refuse(struct fw_command *command, int error, const struct flow_refusal *refusal);

#endif /* HCA_SIM_FIRMWARE_FLOW_TABLE_H */
