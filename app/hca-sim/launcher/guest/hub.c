/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/guest/hub.h"
#include "launcher/report.h"

#define SESSIONS_MAX 256
#define BUFFER_SIZE (16 * sizeof(struct message))
/* The sessions may fill only half of the output, so the hub's own messages have room. */
#define SESSIONS_SHARE (BUFFER_SIZE / 2)

struct buffer {
	size_t length;
	char bytes[BUFFER_SIZE];
};

struct session {
	uint32_t number; /* SESSION_MACHINE in a free slot */
	int fd;
};

static struct {
	const struct hub_owner *owner;
	int port_fd;
	int sessions_fd; /* an epoll of the sessions' sockets */
	int work_fd;	 /* an epoll of the port and, unless congested, of sessions_fd */
	bool congested;	 /* the port has not taken all of the output */
	uint32_t last_number;
	struct session sessions[SESSIONS_MAX];
	struct buffer input;
	struct buffer output;
} hub;

static int
watch(int epoll_fd, int operation, int fd, uint32_t events, void *tag)
{
	struct epoll_event event = {.events = events, .data.ptr = tag};

	return epoll_ctl(epoll_fd, operation, fd, &event);
}

static void
consume(struct buffer *buffer, size_t length)
{
	buffer->length -= length;
	memmove(buffer->bytes, buffer->bytes + length, buffer->length);
}

static void
enqueue(const struct message_header *header, const char *data)
{
	struct buffer *output = &hub.output;

	/* Only a peer that has long stopped reading lets the buffer fill. */
	if (output->length + sizeof(*header) + header->length > BUFFER_SIZE)
		return;
	memcpy(output->bytes + output->length, header, sizeof(*header));
	memcpy(output->bytes + output->length + sizeof(*header), data, header->length);
	output->length += sizeof(*header) + header->length;
}

static void
enqueue_notice(uint32_t number, enum message_type type)
{
	enqueue(&(struct message_header){.session = number, .type = type}, "");
}

static void
flush(void)
{
	bool congested;

	while (hub.output.length > 0) {
		ssize_t written = write(hub.port_fd, hub.output.bytes, hub.output.length);

		if (written <= 0)
			break;
		consume(&hub.output, written);
	}
	congested = hub.output.length > 0;
	if (congested == hub.congested)
		return;
	hub.congested = congested;
	watch(hub.work_fd, EPOLL_CTL_MOD, hub.port_fd, EPOLLIN | (congested ? EPOLLOUT : 0), NULL);
	watch(hub.work_fd, EPOLL_CTL_MOD, hub.sessions_fd, congested ? 0 : EPOLLIN, NULL);
}

static struct session *
find_session(uint32_t number)
{
	for (int i = 0; i < SESSIONS_MAX; i++) {
		if (hub.sessions[i].number == number)
			return &hub.sessions[i];
	}
	return NULL;
}

static bool
add_session(uint32_t number, int fd)
{
	struct session *session = find_session(SESSION_MACHINE);

	if (session == NULL || watch(hub.sessions_fd, EPOLL_CTL_ADD, fd, EPOLLIN, session) < 0) {
		report_error(EUSERS, "a guest runs at most %d commands at once", SESSIONS_MAX);
		close(fd);
		return false;
	}
	*session = (struct session){.number = number, .fd = fd};
	return true;
}

static void
remove_session(struct session *session)
{
	/* close() alone would leave it in the epoll while a new child still has a copy. */
	epoll_ctl(hub.sessions_fd, EPOLL_CTL_DEL, session->fd, NULL);
	close(session->fd);
	session->number = SESSION_MACHINE;
}

static void
end_session(struct session *session)
{
	enqueue_notice(session->number, MESSAGE_CLOSE);
	remove_session(session);
}

static void
open_for_peer(uint32_t number)
{
	int fd = find_session(number) == NULL ? hub.owner->open() : -EEXIST;

	if (fd < 0 || !add_session(number, fd))
		enqueue_notice(number, MESSAGE_CLOSE);
}

static void
deliver(const struct message_header *header, const char *bytes)
{
	struct session *session;

	if (header->session == SESSION_MACHINE) {
		hub.owner->receive(header->type);
		return;
	}
	if (header->type == MESSAGE_OPEN) {
		open_for_peer(header->session);
		return;
	}
	session = find_session(header->session);
	if (session == NULL)
		return;
	if (header->type == MESSAGE_CLOSE) {
		remove_session(session);
		return;
	}
	/*
	 * The streams' credit keeps a socket from filling. One that is closed may still hold its
	 * owner's last messages, so it stays until they are read.
	 */
	if (send(session->fd, bytes, sizeof(*header) + header->length,
		 MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
	    errno != EPIPE && errno != ECONNRESET)
		end_session(session);
}

static int
read_port(void)
{
	struct buffer *input = &hub.input;
	ssize_t length =
		read(hub.port_fd, input->bytes + input->length, BUFFER_SIZE - input->length);
	struct message_header header;
	size_t done = 0;

	if (length <= 0)
		return length < 0 && errno == EAGAIN ? 0 : -EPIPE;
	input->length += length;
	while (input->length - done >= sizeof(header)) {
		memcpy(&header, input->bytes + done, sizeof(header));
		if (header.length > MESSAGE_DATA_MAX)
			return -EPROTO;
		if (input->length - done < sizeof(header) + header.length)
			break;
		deliver(&header, input->bytes + done);
		done += sizeof(header) + header.length;
	}
	consume(input, done);
	return 0;
}

static void
read_sessions(void)
{
	struct epoll_event event;
	struct message message;

	while (hub.output.length < SESSIONS_SHARE &&
	       epoll_wait(hub.sessions_fd, &event, 1, 0) == 1) {
		struct session *session = event.data.ptr;

		if (message_receive(session->fd, &message) < 0) {
			end_session(session);
			continue;
		}
		message.header.session = session->number;
		enqueue(&message.header, message.data);
	}
}

int
hub_create(int port_fd, const struct hub_owner *owner)
{
	hub.owner = owner;
	hub.port_fd = port_fd;
	/* The guest's sessions have odd numbers, and the host's even ones. */
	hub.last_number = owner->is_guest;
	hub.sessions_fd = epoll_create1(EPOLL_CLOEXEC);
	hub.work_fd = epoll_create1(EPOLL_CLOEXEC);
	if (hub.sessions_fd < 0 || hub.work_fd < 0 || fcntl(port_fd, F_SETFL, O_NONBLOCK) < 0 ||
	    watch(hub.work_fd, EPOLL_CTL_ADD, port_fd, EPOLLIN, NULL) < 0 ||
	    watch(hub.work_fd, EPOLL_CTL_ADD, hub.sessions_fd, EPOLLIN, NULL) < 0)
		return report_errno("cannot watch the guest's serial port");
	return hub.work_fd;
}

void
hub_add(int fd)
{
	hub.last_number += 2;
	if (add_session(hub.last_number, fd))
		enqueue_notice(hub.last_number, MESSAGE_OPEN);
	flush();
}

void
hub_tell(enum message_type type)
{
	enqueue_notice(SESSION_MACHINE, type);
	flush();
}

int
hub_serve(void)
{
	int ret = read_port();

	read_sessions();
	flush();
	return ret;
}
