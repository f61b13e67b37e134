/* SPDX-License-Identifier: BSD-3-Clause */

/* The shared memory and the control socket. */

#ifndef HCA_SIM_LAUNCHER_SERVER_H
#define HCA_SIM_LAUNCHER_SERVER_H

#include "launcher/launcher.h"
#include "launcher/options.h"

/* Make the shared memory and the capture file. */
int server_create(const struct options *options, struct wire_access **access);
/* Open the control socket. Returns a descriptor that is readable when server_serve() has work. */
int server_listen(int kernel_fd);
void server_serve(void);
/* Carry what the kernel sent last, for the capture and the counters. */
void server_flush(void);

#endif /* HCA_SIM_LAUNCHER_SERVER_H */
