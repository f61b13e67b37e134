/* SPDX-License-Identifier: BSD-3-Clause */

/* The command's environment. */

#ifndef HCA_SIM_LAUNCHER_ENVIRONMENT_H
#define HCA_SIM_LAUNCHER_ENVIRONMENT_H

#include "launcher/launcher.h"

int environment_link_library(const char *folder);
/* Set the variables that put a program on the adapter. */
int environment_set(const struct wire_shared *shared, pid_t launcher);

#endif /* HCA_SIM_LAUNCHER_ENVIRONMENT_H */
