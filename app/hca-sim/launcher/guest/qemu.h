/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's machine, as QEMU's command line describes it. */

#ifndef HCA_SIM_LAUNCHER_GUEST_QEMU_H
#define HCA_SIM_LAUNCHER_GUEST_QEMU_H

#include "launcher/guest/image.h"

/* What booting, shutting down and a blocked task may take beyond --patience. */
#define QEMU_BOOT_SECONDS 60

/* QEMU's sockets, by their use. Port N has QEMU_FUNCTION + N. */
enum {
	QEMU_CONSOLE,
	QEMU_SERIAL_PORT,
	QEMU_QTEST,
	QEMU_FUNCTION,
	QEMU_SOCKETS_MAX = QEMU_FUNCTION + WIRE_MAX_PORTS,
};

/* Returns QEMU's process ID, and our ends of its sockets. QEMU dies with the caller. */
pid_t qemu_start(const struct options *options, const struct image *image, int initramfs_fd,
		 int sockets[QEMU_SOCKETS_MAX]);

#endif /* HCA_SIM_LAUNCHER_GUEST_QEMU_H */
