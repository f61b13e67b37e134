/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One end of the serial port: it carries messages between the port and the sockets of the sessions.
 * It never blocks, and the host and the guest run the same code.
 */

#ifndef HCA_SIM_LAUNCHER_GUEST_HUB_H
#define HCA_SIM_LAUNCHER_GUEST_HUB_H

#include <stdbool.h>

#include "launcher/guest/message.h"

struct hub_owner {
	/* The other side has begun a session. Returns a socket for it, or a negative errno. */
	int (*open)(void);
	/* Takes a message of SESSION_MACHINE. */
	void (*receive)(enum message_type type);
	bool is_guest;
};

/* Returns a descriptor that is readable when hub_serve() has work. */
int hub_create(int port_fd, const struct hub_owner *owner);
/* Begins a session, and takes its socket over. */
void hub_add(int fd);
/* Sends a message of SESSION_MACHINE. */
void hub_tell(enum message_type type);
/* Returns 0, -EPIPE once the port is closed, or -EPROTO. Prints nothing. */
int hub_serve(void);

#endif /* HCA_SIM_LAUNCHER_GUEST_HUB_H */
