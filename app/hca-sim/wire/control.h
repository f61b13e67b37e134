/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The control socket between a program and the launcher. Each request has one reply. The end of
 * a connection tells the launcher that the process is gone, however it ended.
 */

#ifndef HCA_SIM_WIRE_CONTROL_H
#define HCA_SIM_WIRE_CONTROL_H

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

/*
 * The socket's name is this prefix and the launcher's process ID. It is abstract, and so private to
 * the network namespace.
 */
#define WIRE_CONTROL_PREFIX "hca-sim."

enum wire_request {
	WIRE_REQUEST_OPEN, /* gives a process number, and the descriptors of enum wire_open_fd */
	WIRE_REQUEST_SYNC,
	WIRE_REQUEST_ATTACH, /* takes a port; gives an inbox, and out_of_buffer's descriptor */
	WIRE_REQUEST_DETACH, /* takes a port */
	WIRE_REQUEST_UNPLUG, /* takes a port */
	WIRE_REQUEST_PLAN,
	WIRE_REQUEST_GIDS,
	WIRE_REQUEST_RESOLVE,	/* takes a port and a wire_lookup; -EINPROGRESS means ask again */
	WIRE_REQUEST_CONFIGURE, /* takes a port and its wire_junction.config */
};

enum wire_open_fd {
	WIRE_FD_MEMORY,
	WIRE_FD_PENDING, /* readable while the launcher has something to take in */
	WIRE_FD_INJECT,
	WIRE_FD_TIMER,
	WIRE_FD_CAPTURE,
	WIRE_FD_COUNT,
};

struct wire_message {
	uint32_t request;
	int32_t value;		/* the argument; in a reply, the result or a negative errno */
	int fds[WIRE_FD_COUNT]; /* the first fd_count travel with the message; the rest arrive as -1
				 */
	uint32_t fd_count;
};

/* Returns the length of the address. */
socklen_t wire_control_address(struct sockaddr_un *address, const char *launcher_pid);

/* Both return 0 or a negative errno, which is -EPIPE when the other side has gone. */
int wire_control_send(int fd, const struct wire_message *message);
int wire_control_receive(int fd, struct wire_message *message);

#endif /* HCA_SIM_WIRE_CONTROL_H */
