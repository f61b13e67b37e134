/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's file systems. */

#ifndef HCA_SIM_LAUNCHER_GUEST_INIT_ROOT_H
#define HCA_SIM_LAUNCHER_GUEST_INIT_ROOT_H

/* Mounts /proc in the initramfs. */
int root_mount_proc(void);
/* Makes the host's files the root, read-only but for the folders of temporary files. */
int root_switch_to_host(void);

#endif /* HCA_SIM_LAUNCHER_GUEST_INIT_ROOT_H */
