/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "launcher/guest/streams.h"
#include "launcher/report.h"

static void
close_stream(struct stream *stream)
{
	close(stream->fd);
	stream->is_open = false;
}

void
streams_add_source(struct streams *streams, int number, int fd)
{
	streams_add_sink(streams, number, fd);
	streams->stream[number].is_source = true;
	streams->stream[number].credit = STREAM_WINDOW;
}

void
streams_add_sink(struct streams *streams, int number, int fd)
{
	streams->stream[number].is_open = true;
	streams->stream[number].fd = fd;
}

static bool
has_unwritten(const struct stream *stream)
{
	return stream->is_open && stream->written != stream->received;
}

void
streams_prepare_poll(const struct streams *streams, struct pollfd work[STREAM_COUNT])
{
	for (int number = 0; number < STREAM_COUNT; number++) {
		const struct stream *stream = &streams->stream[number];

		work[number] = (struct pollfd){.fd = -1};
		if (has_unwritten(stream))
			work[number] = (struct pollfd){.fd = stream->fd, .events = POLLOUT};
		else if (stream->is_open && stream->credit > 0)
			work[number] = (struct pollfd){.fd = stream->fd, .events = POLLIN};
	}
}

static void
read_source(struct streams *streams, int number)
{
	struct stream *stream = &streams->stream[number];
	char data[MESSAGE_DATA_MAX];
	ssize_t length = read(stream->fd, data, sizeof(data));

	if (length < 0 && errno == EAGAIN)
		return;
	/* A terminal ends with an error. */
	if (length <= 0) {
		length = 0;
		close_stream(stream);
	}
	stream->credit--;
	message_send(streams->session_fd, MESSAGE_DATA, number, data, length);
}

static void
write_sink(struct streams *streams, int number)
{
	struct stream *stream = &streams->stream[number];
	const struct message *oldest = &stream->queue[stream->written % STREAM_WINDOW];
	ssize_t length;

	if (oldest->header.length == 0) {
		close_stream(stream);
		return;
	}
	length = write(stream->fd, oldest->data + stream->offset,
		       oldest->header.length - stream->offset);
	if (length < 0 && errno == EAGAIN)
		return;
	if (length < 0) {
		if (errno != EPIPE && number != STDIN_FILENO)
			report_errno("cannot write the command's output");
		close_stream(stream);
		message_send(streams->session_fd, MESSAGE_UNREAD, number, NULL, 0);
		return;
	}
	stream->offset += length;
	if (stream->offset < oldest->header.length)
		return;
	stream->offset = 0;
	if (++stream->written % STREAM_CREDIT == 0)
		message_send(streams->session_fd, MESSAGE_CREDIT, number, NULL, 0);
}

void
streams_serve(struct streams *streams, const struct pollfd work[STREAM_COUNT])
{
	/* Standard error goes first, so that a complaint arrives before the answer that follows it.
	 */
	for (int number = STREAM_COUNT - 1; number >= 0; number--) {
		if (work[number].revents == 0 || !streams->stream[number].is_open)
			continue;
		if (streams->stream[number].is_source)
			read_source(streams, number);
		else
			write_sink(streams, number);
	}
}

bool
streams_take(struct streams *streams, const struct message *message)
{
	const struct message_header *header = &message->header;
	struct stream *stream;

	if (header->type != MESSAGE_DATA && header->type != MESSAGE_CREDIT &&
	    header->type != MESSAGE_UNREAD)
		return false;
	if (header->value < 0 || header->value >= STREAM_COUNT)
		return true;
	stream = &streams->stream[header->value];
	if (!stream->is_open || stream->is_source == (header->type == MESSAGE_DATA))
		return true;
	if (header->type == MESSAGE_CREDIT)
		stream->credit += STREAM_CREDIT;
	else if (header->type == MESSAGE_UNREAD)
		close_stream(stream);
	else if (stream->received - stream->written < STREAM_WINDOW)
		memcpy(&stream->queue[stream->received++ % STREAM_WINDOW], message,
		       sizeof(*header) + header->length);
	return true;
}

bool
streams_are_written(const struct streams *streams)
{
	for (int number = 0; number < STREAM_COUNT; number++) {
		if (has_unwritten(&streams->stream[number]))
			return false;
	}
	return true;
}
