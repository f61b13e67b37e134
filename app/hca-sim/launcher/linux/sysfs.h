/* SPDX-License-Identifier: BSD-3-Clause */

/* The adapter's sysfs tree. */

#ifndef HCA_SIM_LAUNCHER_SYSFS_H
#define HCA_SIM_LAUNCHER_SYSFS_H

#include "launcher/launcher.h"

/* Build the tree and fill in each port's identity. */
int sysfs_create(struct wire_shared *shared);
/* An empty entry is all zeros, and its interface's name is empty. */
void sysfs_set_gid(const struct wire_adapter *adapter, unsigned int port, unsigned int index,
		   const uint8_t gid[WIRE_GID_LEN], const char *interface);

#endif /* HCA_SIM_LAUNCHER_SYSFS_H */
