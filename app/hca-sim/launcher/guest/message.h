/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the host and the guest say to each other over their one virtio serial port. A session joins
 * a socket on one side to a socket on the other, and each packet on those is one message.
 */

#ifndef HCA_SIM_LAUNCHER_GUEST_MESSAGE_H
#define HCA_SIM_LAUNCHER_GUEST_MESSAGE_H

#include <limits.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "inject/spec.h"

/* A pipe that polls as writable takes this much without blocking. */
#define MESSAGE_DATA_MAX PIPE_BUF
/* The session of the messages that concern the whole guest. */
#define SESSION_MACHINE 0

enum message_type {
	/* Of SESSION_MACHINE. The guest's first heartbeat says that it is ready for commands. */
	MESSAGE_HEARTBEAT,
	MESSAGE_POWER_OFF,
	MESSAGE_SHUT_DOWN, /* the driver has given up every function */
	/* Between the hubs. */
	MESSAGE_OPEN,
	MESSAGE_CLOSE,
	/* The value of these three is a stream's number. */
	MESSAGE_DATA,	/* an empty one ends the stream */
	MESSAGE_CREDIT, /* the sender may send STREAM_CREDIT more messages */
	MESSAGE_UNREAD, /* the stream's reader has gone */
	/* Of a command. */
	MESSAGE_STARTED,
	MESSAGE_SIGNAL,
	MESSAGE_TERMINAL_SIGNAL, /* for the whole process group */
	MESSAGE_RESIZE,		 /* the data is a struct winsize */
	MESSAGE_EXIT,
	/* The calls of hca_sim.h, with their text as data, and a struct answer. */
	MESSAGE_STEP,
	MESSAGE_FAULT,
	MESSAGE_COUNT,
	MESSAGE_ANSWER,
};

struct message_header {
	uint32_t session; /* only the hubs use it */
	uint32_t type;
	int32_t value;
	uint32_t length;
};

struct message {
	struct message_header header;
	char data[MESSAGE_DATA_MAX];
};

/* A command's first three streams have the numbers of its descriptors. */
#define STREAM_REQUEST 3
#define STREAM_COUNT 4

/*
 * The start of STREAM_REQUEST. The working directory, the arguments and the environment follow,
 * each ended by a NUL.
 */
struct request {
	uint32_t argument_count;
	uint32_t variable_count;
	uint64_t ignored_signals; /* bit 0 is signal 1 */
	uint32_t umask;
	uint32_t has_terminal;	   /* as standard input and output */
	uint32_t errors_to_output; /* both are one file, whose order is to be kept */
	struct winsize size;
	struct termios modes;
};

struct answer {
	int64_t result;
	char complaint[INJECT_MESSAGE_SIZE];
};

/* Returns 0 or a negative errno, and prints nothing. */
int message_send(int fd, enum message_type type, int value, const void *data, uint32_t length);
/* Returns 0, or -EPIPE if the session is over or the packet is no message. */
int message_receive(int fd, struct message *message);

#endif /* HCA_SIM_LAUNCHER_GUEST_MESSAGE_H */
