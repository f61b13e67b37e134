/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include "linux/hca_netdev.h"

/* From linux/if.h, which clashes with net/if.h. */
#define HCA_IFF_LOWER_UP 0x10000

union netlink_buffer {
	struct nlmsghdr header;
	char bytes[16384];
};

static int
netdev_ioctl(unsigned int ifindex, unsigned long command, struct ifreq *request)
{
	int fd, ret;

	if (if_indextoname(ifindex, request->ifr_name) == NULL)
		return -ENODEV;
	fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	ret = ioctl(fd, command, request) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

int
hca_netdev_ethtool(unsigned int ifindex, void *command)
{
	struct ifreq request = {.ifr_data = command};

	return netdev_ioctl(ifindex, SIOCETHTOOL, &request);
}

/* Sends a request, and leaves the answer in reply. */
static int
netlink_ask(const struct nlmsghdr *request, union netlink_buffer *reply)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	ssize_t len;
	int ret;

	if (fd < 0)
		return -errno;
	len = send(fd, request, request->nlmsg_len, 0);
	if (len >= 0)
		len = TEMP_FAILURE_RETRY(recv(fd, reply, sizeof(*reply), 0));
	if (len < 0)
		ret = -errno;
	else if (!NLMSG_OK(&reply->header, (size_t)len))
		ret = -EMSGSIZE;
	else if (reply->header.nlmsg_type == NLMSG_ERROR)
		ret = ((const struct nlmsgerr *)NLMSG_DATA(&reply->header))->error;
	else
		ret = 0;
	close(fd);
	return ret;
}

int
hca_netdev_get_state(unsigned int ifindex, struct hca_netdev_state *state)
{
	const struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} request = {
		{.nlmsg_len = sizeof(request),
		 .nlmsg_type = RTM_GETLINK,
		 .nlmsg_flags = NLM_F_REQUEST},
		{.ifi_index = (int)ifindex},
	};
	union netlink_buffer reply = {0};
	const struct ifinfomsg *link = NLMSG_DATA(&reply.header);
	int ret = netlink_ask(&request.header, &reply);
	int left = (int)IFLA_PAYLOAD(&reply.header);

	if (ret != 0)
		return ret;
	*state = (struct hca_netdev_state){
		.up = (link->ifi_flags & IFF_UP) != 0,
		.carrier = (link->ifi_flags & HCA_IFF_LOWER_UP) != 0,
		.promiscuous = (link->ifi_flags & IFF_PROMISC) != 0,
		.all_multicast = (link->ifi_flags & IFF_ALLMULTI) != 0,
	};
	for (struct rtattr *attr = IFLA_RTA(link); RTA_OK(attr, left);
	     attr = RTA_NEXT(attr, left)) {
		if (attr->rta_type == IFLA_ADDRESS && RTA_PAYLOAD(attr) == sizeof(state->mac))
			memcpy(&state->mac, RTA_DATA(attr), sizeof(state->mac));
		else if (attr->rta_type == IFLA_MTU)
			memcpy(&state->mtu, RTA_DATA(attr), sizeof(state->mtu));
		else if (attr->rta_type == IFLA_MIN_MTU)
			memcpy(&state->min_mtu, RTA_DATA(attr), sizeof(state->min_mtu));
		else if (attr->rta_type == IFLA_MAX_MTU)
			memcpy(&state->max_mtu, RTA_DATA(attr), sizeof(state->max_mtu));
	}
	return 0;
}

int
hca_netdev_set_address(unsigned int ifindex, const struct rte_ether_addr *mac, bool add)
{
	const struct {
		struct nlmsghdr header;
		struct ndmsg entry;
		struct rtattr attr;
		struct rte_ether_addr mac;
		uint16_t padding;
	} request = {
		.header.nlmsg_len = sizeof(request),
		.header.nlmsg_type = add ? RTM_NEWNEIGH : RTM_DELNEIGH,
		.header.nlmsg_flags =
			NLM_F_REQUEST | NLM_F_ACK | (add ? NLM_F_CREATE | NLM_F_EXCL : 0),
		.entry.ndm_family = AF_BRIDGE,
		.entry.ndm_ifindex = (int)ifindex,
		.entry.ndm_state = NUD_NOARP | NUD_PERMANENT,
		.entry.ndm_flags = NTF_SELF,
		.attr = {.rta_len = RTA_LENGTH(sizeof(*mac)), .rta_type = NDA_LLADDR},
		.mac = *mac,
	};
	union netlink_buffer reply;

	return netlink_ask(&request.header, &reply);
}

static int
set_flag(unsigned int ifindex, short flag, bool on)
{
	struct ifreq request = {0};
	int ret = netdev_ioctl(ifindex, SIOCGIFFLAGS, &request);

	/* Changing nothing needs no privilege. */
	if (ret != 0 || ((request.ifr_flags & flag) != 0) == on)
		return ret;
	request.ifr_flags = (short)(request.ifr_flags ^ flag);
	return netdev_ioctl(ifindex, SIOCSIFFLAGS, &request);
}

int
hca_netdev_set_up(unsigned int ifindex, bool up)
{
	return set_flag(ifindex, IFF_UP, up);
}

int
hca_netdev_set_promiscuous(unsigned int ifindex, bool on)
{
	return set_flag(ifindex, IFF_PROMISC, on);
}

int
hca_netdev_set_allmulticast(unsigned int ifindex, bool on)
{
	return set_flag(ifindex, IFF_ALLMULTI, on);
}

int
hca_netdev_set_mtu(unsigned int ifindex, uint32_t mtu)
{
	struct ifreq request = {0};
	int ret = netdev_ioctl(ifindex, SIOCGIFMTU, &request);

	if (ret != 0 || request.ifr_mtu == (int)mtu)
		return ret;
	request.ifr_mtu = (int)mtu;
	return netdev_ioctl(ifindex, SIOCSIFMTU, &request);
}

int
hca_netdev_watch(void)
{
	struct sockaddr_nl groups = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);
	int error;

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&groups, sizeof(groups)) == 0)
		return fd;
	error = errno;
	close(fd);
	return -error;
}

bool
hca_netdev_changed(int fd, unsigned int ifindex)
{
	/* Each event is a datagram of its own, and its head says enough. */
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
	} event;
	bool changed = false;

	for (;;) {
		ssize_t len = recv(fd, &event, sizeof(event), 0);

		/* ENOBUFS means that events were lost. */
		if (len < 0 && errno != ENOBUFS)
			return changed;
		changed |= len != sizeof(event) || event.link.ifi_index == (int)ifindex;
	}
}
