/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device/counts.h"
#include "launcher/guest/calls.h"
#include "launcher/guest/message.h"
#include "launcher/report.h"
#include "pci/card.h"

static int callers_fd;

int
calls_create(void)
{
	callers_fd = epoll_create1(EPOLL_CLOEXEC);
	return callers_fd < 0 ? report_errno("cannot wait for the guest's calls") : callers_fd;
}

int
calls_open(void)
{
	struct epoll_event event = {.events = EPOLLIN};
	int ends[2];
	int ret;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return report_errno("cannot make a socket for the guest's calls");
	event.data.fd = ends[0];
	if (epoll_ctl(callers_fd, EPOLL_CTL_ADD, ends[0], &event) == 0)
		return ends[1];
	ret = report_errno("cannot wait for the guest's calls");
	close(ends[0]);
	close(ends[1]);
	return ret;
}

static int
add_fault(const struct wire_adapter *adapter, const char *text, char complaint[INJECT_MESSAGE_SIZE])
{
	unsigned int port_count = adapter->settings.port_count;
	struct inject_spec spec;
	int ret = inject_parse(text, port_count, &spec, complaint);

	if (ret < 0)
		return ret;
	if (card_unsupported_fault(&spec) != NULL) {
		snprintf(complaint, INJECT_MESSAGE_SIZE, "%s", card_unsupported_fault(&spec));
		return -EINVAL;
	}
	ret = inject_add_text(wire_plan(), text, port_count, &spec, complaint);
	return ret < 0 ? ret : wire_carry_out_plan();
}

static void
answer_call(enum message_type type, const char *text, struct answer *answer)
{
	const struct wire_adapter *adapter;

	answer->result = wire_open(&adapter);
	if (answer->result < 0)
		return;
	if (type == MESSAGE_STEP) {
		answer->result = card_step();
	} else if (type == MESSAGE_COUNT) {
		/* Only the guest's kernel knows which process an object belongs to. */
		answer->result =
			strcmp(text, "objects") == 0 ? -ENOTSUP : counts_read(adapter, text);
	} else if (type == MESSAGE_FAULT) {
		answer->result = add_fault(adapter, text, answer->complaint);
	} else {
		answer->result = -EINVAL;
	}
}

void
calls_serve(void)
{
	struct answer answer = {0};
	struct epoll_event event;
	struct message call;

	if (epoll_wait(callers_fd, &event, 1, 0) != 1)
		return;
	if (message_receive(event.data.fd, &call) < 0 || call.header.length == MESSAGE_DATA_MAX) {
		close(event.data.fd);
		return;
	}
	call.data[call.header.length] = '\0';
	answer_call(call.header.type, call.data, &answer);
	message_send(event.data.fd, MESSAGE_ANSWER, 0, &answer, sizeof(answer));
}
