/* SPDX-License-Identifier: BSD-3-Clause */

/* The wire's counters, as those of the vport and of the physical port. */

#ifndef HCA_SIM_FIRMWARE_CORE_COUNTERS_H
#define HCA_SIM_FIRMWARE_CORE_COUNTERS_H

#include "firmware/command.h"

/* Reads the register PPCNT. */
int fw_read_port_counters(struct fw_command *command, struct view in, struct view out);

#endif /* HCA_SIM_FIRMWARE_CORE_COUNTERS_H */
