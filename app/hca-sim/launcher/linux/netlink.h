/* SPDX-License-Identifier: BSD-3-Clause */

/* Requests to the kernel's routing socket. */

#ifndef HCA_SIM_LAUNCHER_NETLINK_H
#define HCA_SIM_LAUNCHER_NETLINK_H

#include <libmnl/libmnl.h>

#define NETLINK_MESSAGE_SIZE 8192

union netlink_message {
	struct nlmsghdr header;
	char bytes[NETLINK_MESSAGE_SIZE];
};

struct nlmsghdr *netlink_begin(union netlink_message *message, uint16_t type);
struct nlmsghdr *netlink_begin_dump(union netlink_message *message, uint16_t type);

/*
 * Returns 0 or a negative errno, and prints nothing. -EINTR means that a change disturbed a dump,
 * which may then lack something.
 */
int netlink_talk(struct mnl_socket *socket, union netlink_message *message, mnl_cb_t on_reply,
		 void *result);

/* An attribute that follows a message's fixed part, or one inside `nest`, or else NULL. */
const struct nlattr *netlink_find(const struct nlmsghdr *header, size_t fixed_size, uint16_t type);
const struct nlattr *netlink_find_nested(const struct nlattr *nest, uint16_t type);

#endif /* HCA_SIM_LAUNCHER_NETLINK_H */
