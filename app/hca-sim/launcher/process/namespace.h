/* SPDX-License-Identifier: BSD-3-Clause */

/* The network and user namespaces. */

#ifndef HCA_SIM_LAUNCHER_NAMESPACE_H
#define HCA_SIM_LAUNCHER_NAMESPACE_H

#include "launcher/launcher.h"

/* Move to a new network namespace, inside a new user namespace if the user lacks privilege. */
int namespace_create(void);
int namespace_enter(pid_t pid);

#endif /* HCA_SIM_LAUNCHER_NAMESPACE_H */
