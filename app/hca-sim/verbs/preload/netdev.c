/* SPDX-License-Identifier: BSD-3-Clause */

/* Recognises the netdevs, and bounds their MTU: a veth's limit cannot be set. */

#include "verbs/preload/netdev.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/rtnetlink.h>

#include "verbs/engine.h"

static bool
may_be_netdev(int ifindex)
{
	return ifindex >= WIRE_NETDEV_IFINDEX && ifindex < WIRE_NETDEV_IFINDEX + WIRE_MAX_PORTS;
}

int
netdev_find_port(int ifindex, const struct wire_adapter **adapter)
{
	int port = ifindex - WIRE_NETDEV_IFINDEX;

	if (!may_be_netdev(ifindex))
		return -1;
	engine_lock();
	*adapter = engine_adapter();
	if (*adapter != NULL)
		wire_sync();
	engine_unlock();
	return *adapter != NULL && port < (int)(*adapter)->settings.port_count ? port : -1;
}

int
netdev_ask_kernel(int fd, unsigned long command, struct ifreq *request)
{
	long ret = syscall(SYS_ioctl, fd, command, request);

	return ret < 0 ? -errno : (int)ret;
}

int
netdev_port_of_request(int fd, const struct ifreq *request, const struct wire_adapter **adapter)
{
	struct ifreq lookup = *request;

	if (netdev_ask_kernel(fd, SIOCGIFINDEX, &lookup) < 0)
		return -1;
	return netdev_find_port(lookup.ifr_ifindex, adapter);
}

int
netdev_set_mtu(int fd, struct ifreq *request)
{
	const struct wire_adapter *adapter;

	if (request->ifr_mtu > WIRE_MAX_MTU && netdev_port_of_request(fd, request, &adapter) >= 0)
		return -EINVAL;
	return netdev_ask_kernel(fd, SIOCSIFMTU, request);
}

static bool
has_option(int fd, int option, int expected)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == expected;
}

/* The data is checked before the socket, so that other traffic costs no system call. */
bool
netdev_is_message(int fd, const void *data, size_t length, uint16_t type, size_t fixed_size)
{
	const struct nlmsghdr *header = data;

	return header != NULL && (uintptr_t)header % NLMSG_ALIGNTO == 0 &&
	       length >= NLMSG_LENGTH(fixed_size) && header->nlmsg_type == type &&
	       NLMSG_OK(header, length) && has_option(fd, SO_DOMAIN, AF_NETLINK) &&
	       has_option(fd, SO_PROTOCOL, NETLINK_ROUTE);
}

static bool
is_about_link(int fd, const void *data, size_t length)
{
	return netdev_is_message(fd, data, length, RTM_NEWLINK, sizeof(struct ifinfomsg)) ||
	       netdev_is_message(fd, data, length, RTM_SETLINK, sizeof(struct ifinfomsg));
}

/* An attribute of a whole link message, or NULL. */
static uint32_t *
find_number(const struct nlmsghdr *header, unsigned short type)
{
	int left = (int)IFLA_PAYLOAD(header);

	for (struct rtattr *attribute = IFLA_RTA(NLMSG_DATA(header)); RTA_OK(attribute, left);
	     attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type == type && RTA_PAYLOAD(attribute) == sizeof(uint32_t))
			return RTA_DATA(attribute);
	}
	return NULL;
}

/*
 * Give an hcaN the adapter's largest MTU. It is recognised by the index of its veth peer, so the
 * launcher need not be asked.
 */
static void
edit_link(const struct nlmsghdr *header)
{
	const struct ifinfomsg *link = NLMSG_DATA(header);
	const uint32_t *peer = find_number(header, IFLA_LINK);
	uint32_t *max_mtu = find_number(header, IFLA_MAX_MTU);

	if (peer != NULL && max_mtu != NULL && may_be_netdev(link->ifi_index) &&
	    (int)*peer == link->ifi_index + WIRE_HIDDEN_IFINDEX_OFFSET)
		*max_mtu = WIRE_MAX_MTU;
}

void
netdev_edit_received(int fd, void *data, size_t length)
{
	ssize_t left = (ssize_t)length;

	if (!is_about_link(fd, data, length))
		return;
	for (struct nlmsghdr *header = data; NLMSG_OK(header, left);
	     header = NLMSG_NEXT(header, left)) {
		if (header->nlmsg_type == RTM_NEWLINK)
			edit_link(header);
	}
}

bool
netdev_asks_too_much(int fd, const void *data, size_t length)
{
	const struct wire_adapter *adapter;
	const struct ifinfomsg *link;
	const uint32_t *mtu;

	if (!is_about_link(fd, data, length))
		return false;
	link = NLMSG_DATA(data);
	mtu = find_number(data, IFLA_MTU);
	return mtu != NULL && *mtu > WIRE_MAX_MTU &&
	       netdev_find_port(link->ifi_index, &adapter) >= 0;
}
