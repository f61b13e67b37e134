/* SPDX-License-Identifier: BSD-3-Clause */

/* The table of rates that pace SQs. */

#ifndef HCA_SIM_FIRMWARE_RATE_H
#define HCA_SIM_FIRMWARE_RATE_H

#include "firmware/command.h"

/* Finds an entry's rate in kbit/s, which is 0 for index 0. Returns 0, or refuses the command. */
int fw_rate_find(struct fw_command *command, uint32_t index, uint32_t *rate);

#endif /* HCA_SIM_FIRMWARE_RATE_H */
