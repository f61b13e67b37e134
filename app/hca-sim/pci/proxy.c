/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pci/proxy.h"

/* MPQemuCmd, in QEMU's hw/remote/mpqemu-link.h. All that follows is in the host's byte order. */
enum command {
	SYNC_SYSMEM,
	RET,
	PCI_CFGWRITE,
	PCI_CFGREAD,
	BAR_WRITE,
	BAR_READ,
	SET_IRQFD,
	DEVICE_RESET,
};

struct header {
	int32_t command;
	uint32_t padding;
	uint64_t size;
};

struct message {
	struct header header;
	union {
		struct {
			uint64_t addresses[RAM_MAX_REGIONS];
			uint64_t sizes[RAM_MAX_REGIONS];
			uint64_t offsets[RAM_MAX_REGIONS];
		} ram;
		struct {
			uint32_t offset, value, length;
		} config;
		struct {
			uint64_t address, value;
			uint32_t length;
		} bar;
	} body;
	int fds[RAM_MAX_REGIONS];
	unsigned int fd_count;
};

/* QEMU may be killed at any point of an exchange. */
static int
check_transfer(ssize_t length, size_t wanted)
{
	if (length < 0 && errno != ECONNRESET)
		return -errno;
	return length == (ssize_t)wanted ? 0 : -EPIPE;
}

static int
read_message(int fd, struct message *message)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(message->fds))];
	} control;
	struct iovec part = {&message->header, sizeof(message->header)};
	struct msghdr envelope = {.msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control)};
	const struct cmsghdr *rights;
	size_t size;
	int ret = check_transfer(
		TEMP_FAILURE_RETRY(recvmsg(fd, &envelope, MSG_WAITALL | MSG_CMSG_CLOEXEC)),
		sizeof(message->header));

	if (ret < 0)
		return ret;
	rights = CMSG_FIRSTHDR(&envelope);
	if (rights != NULL && rights->cmsg_type == SCM_RIGHTS) {
		message->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(message->fds, CMSG_DATA(rights), message->fd_count * sizeof(int));
	}
	size = message->header.size;
	if (size > sizeof(message->body) || (envelope.msg_flags & MSG_CTRUNC))
		return -EPROTO;
	if (size == 0)
		return 0;
	return check_transfer(TEMP_FAILURE_RETRY(recv(fd, &message->body, size, MSG_WAITALL)),
			      size);
}

static int
set_access(struct proxy_request *request, uint64_t address, uint32_t length, uint64_t value)
{
	if (length == 0 || length > sizeof(request->bytes) || (length & (length - 1)) != 0)
		return -EPROTO;
	request->address = address;
	request->length = length;
	value = htole64(value);
	memcpy(request->bytes, &value, length);
	return 0;
}

static int
decode(struct message *message, struct proxy_request *request)
{
	const int32_t command = message->header.command;

	switch (command) {
	case SYNC_SYSMEM:
		request->kind = PROXY_RAM_MAP;
		for (unsigned int i = 0; i < message->fd_count; i++)
			request->regions[i] = (struct ram_region){
				.address = message->body.ram.addresses[i],
				.size = message->body.ram.sizes[i],
				.offset = message->body.ram.offsets[i],
				.fd = message->fds[i],
			};
		request->region_count = message->fd_count;
		message->fd_count = 0;
		return 0;
	case PCI_CFGREAD:
	case PCI_CFGWRITE:
		request->kind = command == PCI_CFGREAD ? PROXY_CONFIG_READ : PROXY_CONFIG_WRITE;
		return set_access(request, message->body.config.offset, message->body.config.length,
				  message->body.config.value);
	case BAR_READ:
	case BAR_WRITE:
		request->kind = command == BAR_READ ? PROXY_BAR_READ : PROXY_BAR_WRITE;
		return set_access(request, message->body.bar.address, message->body.bar.length,
				  message->body.bar.value);
	case SET_IRQFD:
		/* These serve INTx, and only under KVM. */
		return 0;
	case DEVICE_RESET:
		request->kind = PROXY_RESET;
		return 0;
	default:
		return -EPROTO;
	}
}

int
proxy_receive(int fd, struct proxy_request *request)
{
	struct message message = {0};
	int ret = read_message(fd, &message);

	*request = (struct proxy_request){.kind = PROXY_NOTHING};
	if (ret == 0)
		ret = decode(&message, request);
	while (message.fd_count > 0)
		close(message.fds[--message.fd_count]);
	return ret;
}

int
proxy_answer(int fd, const struct proxy_request *request)
{
	struct {
		struct header header;
		uint64_t value;
	} answer = {.header = {.command = RET, .size = sizeof(answer.value)}};

	if (request->kind == PROXY_NOTHING || request->kind == PROXY_RAM_MAP)
		return 0;
	if (request->kind == PROXY_CONFIG_READ || request->kind == PROXY_BAR_READ)
		memcpy(&answer.value, request->bytes, request->length);
	answer.value = le64toh(answer.value);
	return check_transfer(TEMP_FAILURE_RETRY(send(fd, &answer, sizeof(answer), MSG_NOSIGNAL)),
			      sizeof(answer));
}

/* It must not wait, since QEMU may be waiting for us. So short a line goes whole or not at all. */
bool
proxy_write_word(int qtest_fd, uint32_t address, uint32_t value)
{
	char line[sizeof("writel 0x12345678 0x12345678\n")];
	const int length = snprintf(line, sizeof(line), "writel 0x%x 0x%x\n", address, value);

	return send(qtest_fd, line, length, MSG_NOSIGNAL | MSG_DONTWAIT) == length;
}

int
proxy_drain(int qtest_fd)
{
	char text[4096];
	const ssize_t length = recv(qtest_fd, text, sizeof(text) - 1, MSG_DONTWAIT);

	if (length < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (length <= 0)
		return -EPIPE;
	text[length] = '\0';
	return strspn(text, "OK\n") == (size_t)length ? 0 : -EPROTO;
}
