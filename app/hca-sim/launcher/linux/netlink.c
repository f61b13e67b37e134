/* SPDX-License-Identifier: BSD-3-Clause */

#include "launcher/linux/netlink.h"

#include <errno.h>
#include <string.h>

struct nlmsghdr *
netlink_begin(union netlink_message *message, uint16_t type)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(memset(message, 0, sizeof(*message)));

	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	return header;
}

struct nlmsghdr *
netlink_begin_dump(union netlink_message *message, uint16_t type)
{
	struct nlmsghdr *header = netlink_begin(message, type);

	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	return header;
}

/*
 * Clear NLM_F_DUMP_INTR in the messages, and return whether any had it. libmnl would stop at that
 * flag, and the next request would then read the rest of this dump.
 */
static bool
take_marks_of_disturbance(struct nlmsghdr *header, int length)
{
	bool found = false;

	for (; mnl_nlmsg_ok(header, length); header = mnl_nlmsg_next(header, &length)) {
		found |= (header->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
		header->nlmsg_flags &= ~NLM_F_DUMP_INTR;
	}
	return found;
}

int
netlink_talk(struct mnl_socket *socket, union netlink_message *message, mnl_cb_t on_reply,
	     void *result)
{
	bool disturbed = false;
	int ret = MNL_CB_OK;

	if (mnl_socket_sendto(socket, message, message->header.nlmsg_len) < 0)
		return -errno;
	while (ret == MNL_CB_OK) {
		ssize_t length = mnl_socket_recvfrom(socket, message, sizeof(*message));

		if (length < 0)
			return -errno;
		disturbed |= take_marks_of_disturbance(&message->header, (int)length);
		ret = mnl_cb_run(message, length, 0, 0, on_reply, result);
	}
	if (ret != MNL_CB_STOP)
		return -errno;
	return disturbed ? -EINTR : 0;
}

static const struct nlattr *
find_between(const struct nlattr *attribute, const char *end, uint16_t type)
{
	for (; mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
	     attribute = mnl_attr_next(attribute)) {
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	}
	return NULL;
}

const struct nlattr *
netlink_find(const struct nlmsghdr *header, size_t fixed_size, uint16_t type)
{
	return find_between(mnl_nlmsg_get_payload_offset(header, fixed_size),
			    mnl_nlmsg_get_payload_tail(header), type);
}

const struct nlattr *
netlink_find_nested(const struct nlattr *nest, uint16_t type)
{
	if (nest == NULL)
		return NULL;
	return find_between(mnl_attr_get_payload(nest), (const char *)nest + mnl_attr_get_len(nest),
			    type);
}
