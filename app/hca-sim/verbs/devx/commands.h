/* SPDX-License-Identifier: BSD-3-Clause */

/* The methods by which a program sends its own commands to the firmware. */

#ifndef HCA_SIM_DEVX_COMMANDS_H
#define HCA_SIM_DEVX_COMMANDS_H

#include "verbs/uverbs/method.h"

extern const struct method devx_command_methods[];

#endif /* HCA_SIM_DEVX_COMMANDS_H */
