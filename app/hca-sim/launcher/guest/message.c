/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/guest/message.h"

int
message_send(int fd, enum message_type type, int value, const void *data, uint32_t length)
{
	struct message_header header = {.type = type, .value = value, .length = length};
	struct iovec parts[] = {{&header, sizeof(header)}, {(void *)data, length}};
	struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};

	return TEMP_FAILURE_RETRY(sendmsg(fd, &packet, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int
message_receive(int fd, struct message *message)
{
	ssize_t size = TEMP_FAILURE_RETRY(recv(fd, message, sizeof(*message), 0));

	/* A peer that left messages unread causes this error once, ahead of its own last words. */
	if (size < 0 && errno == ECONNRESET)
		size = recv(fd, message, sizeof(*message), 0);
	if (size < (ssize_t)sizeof(message->header) ||
	    message->header.length != size - sizeof(message->header))
		return -EPIPE;
	return 0;
}
