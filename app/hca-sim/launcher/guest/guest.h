/* SPDX-License-Identifier: BSD-3-Clause */

/* hca-sim --guest: the command runs under Linux, in a guest that has the adapter as a card. */

#ifndef HCA_SIM_LAUNCHER_GUEST_GUEST_H
#define HCA_SIM_LAUNCHER_GUEST_GUEST_H

#include "launcher/options.h"

/* Finds all that the guest needs. Call it in the adapter's namespace, before others can join. */
int guest_prepare(const struct options *options, const char *folder);
/* Boots, runs the command and powers off. Returns an exit status. For a child of the launcher. */
int guest_run(char **command);
/* Runs a command in the guest whose namespace we have joined. Returns an exit status. */
int guest_join(char **command);

#endif /* HCA_SIM_LAUNCHER_GUEST_GUEST_H */
