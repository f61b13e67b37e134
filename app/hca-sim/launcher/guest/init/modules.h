/* SPDX-License-Identifier: BSD-3-Clause */

/* Loads the modules of the initramfs. */

#ifndef HCA_SIM_LAUNCHER_GUEST_INIT_MODULES_H
#define HCA_SIM_LAUNCHER_GUEST_INIT_MODULES_H

int modules_load(void);

#endif /* HCA_SIM_LAUNCHER_GUEST_INIT_MODULES_H */
