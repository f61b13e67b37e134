/* SPDX-License-Identifier: BSD-3-Clause */

/* Joining a running adapter. */

#ifndef HCA_SIM_LAUNCHER_JOIN_H
#define HCA_SIM_LAUNCHER_JOIN_H

#include "launcher/launcher.h"

/* Put this process on the adapter that process `pid` runs, or runs on. */
int join_adapter_of(pid_t pid, const struct wire_adapter **adapter);

#endif /* HCA_SIM_LAUNCHER_JOIN_H */
