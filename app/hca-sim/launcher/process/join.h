/* SPDX-License-Identifier: BSD-3-Clause */

/* Joining a running adapter. */

#ifndef HCA_SIM_LAUNCHER_JOIN_H
#define HCA_SIM_LAUNCHER_JOIN_H

#include "launcher/launcher.h"

/* Enter the namespace of the adapter that process `pid` runs, or runs on. Returns its launcher. */
pid_t join_namespace_of(pid_t pid);
int join_wire(pid_t launcher, const struct wire_adapter **adapter);

#endif /* HCA_SIM_LAUNCHER_JOIN_H */
