/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's first file system: its init program, and the modules that this loads. */

#ifndef HCA_SIM_LAUNCHER_GUEST_INITRAMFS_H
#define HCA_SIM_LAUNCHER_GUEST_INITRAMFS_H

#include "launcher/guest/image.h"

/* Returns a file that holds the archive. */
int initramfs_create(const struct image *image);

#endif /* HCA_SIM_LAUNCHER_GUEST_INITRAMFS_H */
