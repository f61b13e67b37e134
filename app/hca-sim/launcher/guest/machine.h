/* SPDX-License-Identifier: BSD-3-Clause */

/* The process that runs QEMU, serves the card and the sessions, and judges the run. */

#ifndef HCA_SIM_LAUNCHER_GUEST_MACHINE_H
#define HCA_SIM_LAUNCHER_GUEST_MACHINE_H

#include "launcher/guest/image.h"

struct machine_parts {
	const struct options *options;
	struct image image;
	int initramfs_fd;
	int listen_fd;	/* for the sessions of --join */
	int command_fd; /* the session of the launcher's own command */
	int stop_fd;	/* once this pipe is closed, the guest powers off */
};

/* Returns true if the run was clean. A request to end, such as SIGTERM, ends QEMU at once. */
bool machine_run(const struct machine_parts *parts);

#endif /* HCA_SIM_LAUNCHER_GUEST_MACHINE_H */
