/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Copies a command's streams between descriptors and its session. Each has credit of its own, so
 * one that nobody reads holds up neither the others nor signals.
 */

#ifndef HCA_SIM_LAUNCHER_GUEST_STREAMS_H
#define HCA_SIM_LAUNCHER_GUEST_STREAMS_H

#include <poll.h>
#include <stdbool.h>

#include "launcher/guest/message.h"

/* Credit is returned in portions, which spares most messages an answer. */
#define STREAM_CREDIT 4
#define STREAM_WINDOW (2 * STREAM_CREDIT)

struct stream {
	bool is_open;
	bool is_source;
	int fd;
	unsigned int credit; /* a source's: messages that it may send */
	/* A sink's messages so far, and how much of the oldest one in the queue is written. */
	unsigned int received;
	unsigned int written;
	uint32_t offset;
	struct message queue[STREAM_WINDOW];
};

struct streams {
	int session_fd;
	struct stream stream[STREAM_COUNT];
};

/* Both take the descriptor over, and close it when the stream ends. */
void streams_add_source(struct streams *streams, int number, int fd);
void streams_add_sink(struct streams *streams, int number, int fd);
void streams_prepare_poll(const struct streams *streams, struct pollfd work[STREAM_COUNT]);
void streams_serve(struct streams *streams, const struct pollfd work[STREAM_COUNT]);
/* Returns false if the message is not about a stream. */
bool streams_take(struct streams *streams, const struct message *message);
/* Whether the sinks have written all that they got. */
bool streams_are_written(const struct streams *streams);

#endif /* HCA_SIM_LAUNCHER_GUEST_STREAMS_H */
