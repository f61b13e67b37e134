/* SPDX-License-Identifier: BSD-3-Clause */

/* The search for a next hop's MAC. */

#ifndef HCA_SIM_LAUNCHER_NEIGHBOURS_H
#define HCA_SIM_LAUNCHER_NEIGHBOURS_H

#include "launcher/launcher.h"

/* Returns 0, -EINPROGRESS while the kernel has no answer, or its error. Prints nothing. */
int neighbours_look_up(const struct wire_port *port, struct wire_lookup *lookup);

#endif /* HCA_SIM_LAUNCHER_NEIGHBOURS_H */
