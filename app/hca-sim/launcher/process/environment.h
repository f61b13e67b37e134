/* SPDX-License-Identifier: BSD-3-Clause */

/* The command's environment. */

#ifndef HCA_SIM_LAUNCHER_ENVIRONMENT_H
#define HCA_SIM_LAUNCHER_ENVIRONMENT_H

#include <limits.h>

#include "launcher/launcher.h"

/* Finds one of hca-sim's own files: beside the program, or else where it is installed. */
int environment_find_file(const char *name, char path[PATH_MAX]);
int environment_link_library(const char *folder);
/* Set the variables that put a program on the adapter. */
int environment_set(const struct wire_shared *shared, pid_t launcher);

#endif /* HCA_SIM_LAUNCHER_ENVIRONMENT_H */
