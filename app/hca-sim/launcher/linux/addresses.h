/* SPDX-License-Identifier: BSD-3-Clause */

/* The ports' GID tables. */

#ifndef HCA_SIM_LAUNCHER_ADDRESSES_H
#define HCA_SIM_LAUNCHER_ADDRESSES_H

#include "launcher/launcher.h"

/* Bring the GID tables up to date, in the sysfs tree too. */
void addresses_follow(struct wire_shared *shared);

#endif /* HCA_SIM_LAUNCHER_ADDRESSES_H */
