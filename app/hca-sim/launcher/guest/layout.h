/* SPDX-License-Identifier: BSD-3-Clause */

/* The names on which the launcher and the guest's init agree. */

#ifndef HCA_SIM_LAUNCHER_GUEST_LAYOUT_H
#define HCA_SIM_LAUNCHER_GUEST_LAYOUT_H

#define INIT_NAME "hca-sim-init"
/* In the initramfs: modules as NNN-NAME.ko in the order of loading, and a link to all modules. */
#define INITRAMFS_MODULES "modules"
#define INITRAMFS_MODULE_FOLDER "module-folder"
/* The 9p tag of the host's root. */
#define HOST_ROOT_TAG "host"
/* Where programs in the guest begin a session for the calls of hca_sim.h. */
#define CALLS_SOCKET "/dev/hca-sim"
/* The init's variable for the number of ports, from the kernel's command line. */
#define INIT_ENV_PORTS "HCA_SIM_PORTS"

#endif /* HCA_SIM_LAUNCHER_GUEST_LAYOUT_H */
