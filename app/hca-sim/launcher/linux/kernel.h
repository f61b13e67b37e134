/* SPDX-License-Identifier: BSD-3-Clause */

/* The frames that the kernel sends. */

#ifndef HCA_SIM_LAUNCHER_KERNEL_H
#define HCA_SIM_LAUNCHER_KERNEL_H

#include "launcher/launcher.h"

/* Call in the hidden namespace. Sets access->inject_fd, and returns the descriptor to wait on. */
int kernel_open(struct wire_access *access);
/* Carry up to `limit` frames that the kernel has sent on hcaN and wireN. */
void kernel_carry_frames(const struct wire_access *access, unsigned int limit);
void kernel_report_drops(void);

#endif /* HCA_SIM_LAUNCHER_KERNEL_H */
