/* SPDX-License-Identifier: BSD-3-Clause */

/* The interfaces hcaN and wireN. They are veths, because not every user may open /dev/net/tun. */

#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <linux/veth.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/linux/addresses.h"
#include "launcher/linux/eswitch.h"
#include "launcher/linux/netdev.h"
#include "launcher/linux/netlink.h"
#include "launcher/report.h"
#include "wire/cable.h"
#include "wire/inbox.h"

#define LOOPBACK_IFINDEX 1
#define TAP_IFINDEX 200

struct namespace
{
	struct mnl_socket *requests;
	struct mnl_socket *events;
};

struct link {
	unsigned int flags;
	uint32_t mtu;
	uint64_t mac;
};

static struct namespace hidden, visible;
/* For the ports that have no netdev any more, because a guest drives them. */
static bool configured_up[WIRE_MAX_PORTS];

static int
open_sockets(struct namespace *space, unsigned int groups)
{
	space->requests = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	space->events = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (space->requests == NULL || space->events == NULL ||
	    mnl_socket_bind(space->requests, 0, MNL_SOCKET_AUTOPID) < 0 ||
	    mnl_socket_bind(space->events, groups, MNL_SOCKET_AUTOPID) < 0)
		return report_errno("cannot open a netlink socket");
	return 0;
}

static struct ifinfomsg *
put_link(struct nlmsghdr *header, uint32_t ifindex)
{
	struct ifinfomsg *info = mnl_nlmsg_put_extra_header(header, sizeof(*info));

	info->ifi_index = (int)ifindex;
	return info;
}

static int
set_up(const struct namespace *space, uint32_t ifindex, bool up)
{
	union netlink_message message;
	struct ifinfomsg *info = put_link(netlink_begin(&message, RTM_SETLINK), ifindex);

	info->ifi_change = IFF_UP;
	info->ifi_flags = up ? IFF_UP : 0;
	return netlink_talk(space->requests, &message, NULL, NULL);
}

static int
parse_link(const struct nlmsghdr *header, void *result)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(header);
	const struct nlattr *mtu = netlink_find(header, sizeof(*info), IFLA_MTU);
	const struct nlattr *mac = netlink_find(header, sizeof(*info), IFLA_ADDRESS);
	struct link *link = result;

	link->flags = info->ifi_flags;
	if (mtu != NULL)
		link->mtu = mnl_attr_get_u32(mtu);
	if (mac != NULL && mnl_attr_get_payload_len(mac) == WIRE_MAC_LEN)
		link->mac = wire_mac_value(mnl_attr_get_payload(mac));
	return MNL_CB_OK;
}

/* An interface that has been deleted or moved away reads as all zeros. */
static struct link
get_link(const struct namespace *space, uint32_t ifindex)
{
	struct link link = {0};
	union netlink_message message;

	put_link(netlink_begin(&message, RTM_GETLINK), ifindex);
	netlink_talk(space->requests, &message, parse_link, &link);
	return link;
}

static int
parse_neighbour(const struct nlmsghdr *header, void *result)
{
	const struct nlattr *mac = netlink_find(header, sizeof(struct ndmsg), NDA_LLADDR);
	struct address_list *list = result;

	if (mac != NULL && list->count < WIRE_VPORT_ADDRESSES)
		list->macs[list->count++] = wire_mac_value(mnl_attr_get_payload(mac));
	return MNL_CB_OK;
}

/* Read the addresses that a VF receives, which are those of `bridge fdb show dev hcaN`. */
static void
read_vport(struct wire_vport *vport, uint32_t ifindex, unsigned int flags)
{
	struct address_list list = {.count = 0};
	union netlink_message message;
	struct nlmsghdr *header = netlink_begin_dump(&message, RTM_GETNEIGH);

	put_link(header, ifindex)->ifi_family = AF_BRIDGE;
	netlink_talk(visible.requests, &message, parse_neighbour, &list);
	eswitch_set_addresses(vport, &list);
	vport->promiscuous = (flags & IFF_PROMISC) != 0;
	vport->all_multicast = (flags & IFF_ALLMULTI) != 0;
}

static int
create_veth(const char *name, uint32_t ifindex, const uint8_t mac[WIRE_MAC_LEN])
{
	union netlink_message message;
	struct nlmsghdr *header = netlink_begin(&message, RTM_NEWLINK);
	struct nlattr *info, *data, *peer;

	header->nlmsg_flags |= NLM_F_CREATE | NLM_F_EXCL;
	put_link(header, ifindex + WIRE_HIDDEN_IFINDEX_OFFSET);
	mnl_attr_put_u32(header, IFLA_MTU, ETH_MAX_MTU);
	info = mnl_attr_nest_start(header, IFLA_LINKINFO);
	mnl_attr_put_strz(header, IFLA_INFO_KIND, "veth");
	data = mnl_attr_nest_start(header, IFLA_INFO_DATA);
	peer = mnl_attr_nest_start(header, VETH_INFO_PEER);
	put_link(header, ifindex);
	mnl_attr_put_strz(header, IFLA_IFNAME, name);
	mnl_attr_put(header, IFLA_ADDRESS, WIRE_MAC_LEN, mac);
	mnl_attr_put_u32(header, IFLA_MTU, ETH_DATA_LEN);
	mnl_attr_put_u32(header, IFLA_NET_NS_PID, getpid());
	mnl_attr_nest_end(header, peer);
	mnl_attr_nest_end(header, data);
	mnl_attr_nest_end(header, info);
	return netlink_talk(hidden.requests, &message, NULL, NULL);
}

/*
 * Keep the kernel from giving the interface a link-local address, and from answering ARP on it for
 * the addresses of other interfaces.
 */
static int
silence(const struct namespace *space, uint32_t ifindex, int family)
{
	union netlink_message message;
	struct nlmsghdr *header = netlink_begin(&message, RTM_SETLINK);
	struct nlattr *families, *settings;
	int ret;

	put_link(header, ifindex);
	families = mnl_attr_nest_start(header, IFLA_AF_SPEC);
	settings = mnl_attr_nest_start(header, family);
	if (family == AF_INET6) {
		mnl_attr_put_u8(header, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	} else {
		struct nlattr *conf = mnl_attr_nest_start(header, IFLA_INET_CONF);

		mnl_attr_put_u32(header, IPV4_DEVCONF_ARP_IGNORE, 1);
		mnl_attr_nest_end(header, conf);
	}
	mnl_attr_nest_end(header, settings);
	mnl_attr_nest_end(header, families);
	ret = netlink_talk(space->requests, &message, NULL, NULL);
	/* A kernel without the protocol is silent anyway. */
	return ret == -EAFNOSUPPORT ? 0 : ret;
}

/*
 * An MTU below 1280 makes the kernel forget an interface's IPv6 settings, and it starts again from
 * the namespace's defaults. Without IPv6 or a writable /proc/sys, the adapter runs all the same.
 */
static void
silence_by_default(void)
{
	int fd = open("/proc/sys/net/ipv6/conf/default/addr_gen_mode", O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	dprintf(fd, "%d\n", IN6_ADDR_GEN_MODE_NONE);
	close(fd);
}

/* With its offloads on, a veth passes frames that lack checksums or far exceed the MTU. */
static int
disable_offloads(const char *name)
{
	static const uint32_t commands[] = {ETHTOOL_STSO, ETHTOOL_SGSO, ETHTOOL_STXCSUM};
	struct ethtool_value value = {0};
	struct ifreq request = {.ifr_data = &value};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
		value.cmd = commands[i];
		if (ioctl(mnl_socket_get_fd(visible.requests), SIOCETHTOOL, &request) < 0)
			return -errno;
	}
	return 0;
}

static int
create_interface(unsigned int port, bool tap)
{
	const uint8_t mac[WIRE_MAC_LEN] = {0x02, 0xca, 0, 0, tap, port};
	uint32_t ifindex = (tap ? TAP_IFINDEX : WIRE_NETDEV_IFINDEX) + port;
	char name[IFNAMSIZ];
	int ret;

	snprintf(name, sizeof(name), "%s%u", tap ? "wire" : "hca", port);
	ret = create_veth(name, ifindex, mac);
	if (ret < 0)
		return report_error(-ret,
				    "cannot create %s: %s; the kernel needs veth (modprobe veth)",
				    name, strerror(-ret));
	ret = disable_offloads(name);
	if (ret == 0)
		ret = silence(&visible, ifindex, AF_INET);
	if (ret == 0)
		ret = silence(&visible, ifindex, AF_INET6);
	if (ret == 0)
		ret = silence(&hidden, ifindex + WIRE_HIDDEN_IFINDEX_OFFSET, AF_INET6);
	if (ret == 0)
		ret = set_up(&hidden, ifindex + WIRE_HIDDEN_IFINDEX_OFFSET, true);
	if (ret == 0)
		ret = set_up(&visible, ifindex, true);
	return ret < 0 ? report_error(-ret, "cannot configure %s: %s", name, strerror(-ret)) : 0;
}

/* A veth has carrier while its peer is up. Returns whether the visible end is up as well. */
static bool
set_carrier(uint32_t hidden_ifindex, bool carrier)
{
	bool up = (get_link(&hidden, hidden_ifindex).flags & IFF_UP) != 0;

	if (up != carrier)
		set_up(&hidden, hidden_ifindex, carrier);
	/* Asking also makes the kernel finish a change of carrier, which it otherwise defers. */
	get_link(&visible, hidden_ifindex - WIRE_HIDDEN_IFINDEX_OFFSET);
	return (get_link(&hidden, hidden_ifindex).flags & IFF_LOWER_UP) != 0;
}

static void
read_ports(struct wire_shared *shared)
{
	const struct wire_settings *settings = &shared->adapter.settings;
	bool up[WIRE_MAX_PORTS] = {0};

	for (unsigned int port = 0; port < settings->port_count; port++) {
		struct wire_port *state = &shared->adapter.ports[port];
		struct link link;

		if (shared->junctions[port].configured) {
			up[port] = configured_up[port] && !state->unplugged;
			continue;
		}
		link = get_link(&visible, state->ifindex);
		up[port] = (link.flags & IFF_UP) != 0;
		if (link.mtu != 0) {
			/* A program that bypasses the preloaded library can set a larger MTU. */
			state->mtu = MIN(link.mtu, WIRE_MAX_MTU);
			state->mac = link.mac;
		}
		if (settings->vf)
			read_vport(&shared->junctions[port].vport, state->ifindex, link.flags);
	}
	for (unsigned int port = 0; port < settings->port_count; port++) {
		const struct wire_junction *junction = &shared->junctions[port];
		struct wire_port *state = &shared->adapter.ports[port];
		bool cut = shared->plan.ports[port].cable_cut;
		bool far_up, link_up;

		/*
		 * wireN is reached through its hidden peer, as it may be in any namespace by now.
		 */
		if (settings->cabling == WIRE_CABLING_TAP) {
			far_up = set_carrier(junction->tap_ifindex, up[port] && !cut);
		} else {
			unsigned int far = wire_far_port(settings, port);

			far_up = up[far] && !cut && !shared->plan.ports[far].cable_cut;
		}
		link_up = up[port] && far_up;
		if (atomic_exchange(&state->link_up, link_up) != link_up) {
			state->link_changes++;
			wire_wake_all(shared);
		}
		if (!junction->configured)
			set_carrier(junction->netdev_ifindex, far_up);
	}
}

int
netdev_open_hidden(void)
{
	return open_sockets(&hidden, RTMGRP_LINK);
}

int
netdev_create(struct wire_shared *shared)
{
	const struct wire_settings *settings = &shared->adapter.settings;
	/*
	 * A VF needs the address events too: the kernel does not announce that it joins a multicast
	 * group, only the new address that makes it join.
	 */
	unsigned int groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR;
	int ret = open_sockets(&visible, groups | (settings->vf ? RTMGRP_NEIGH : 0));

	if (ret < 0)
		return ret;
	silence_by_default();
	ret = set_up(&visible, LOOPBACK_IFINDEX, true);
	if (ret < 0)
		return report_error(-ret, "cannot bring the loopback interface up: %s",
				    strerror(-ret));
	for (unsigned int port = 0; port < settings->port_count; port++) {
		struct wire_junction *junction = &shared->junctions[port];

		shared->adapter.ports[port].ifindex = WIRE_NETDEV_IFINDEX + port;
		shared->adapter.ports[port].rx_pause = true;
		shared->adapter.ports[port].tx_pause = true;
		junction->netdev_ifindex = WIRE_NETDEV_IFINDEX + WIRE_HIDDEN_IFINDEX_OFFSET + port;
		junction->tap_ifindex = TAP_IFINDEX + WIRE_HIDDEN_IFINDEX_OFFSET + port;
		ret = create_interface(port, false);
		if (ret == 0 && settings->cabling == WIRE_CABLING_TAP)
			ret = create_interface(port, true);
		if (ret < 0)
			return ret;
	}
	read_ports(shared);
	return 0;
}

int
netdev_watch(int epoll_fd, uint32_t tag)
{
	struct epoll_event event = {.events = EPOLLIN, .data.u32 = tag};

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, mnl_socket_get_fd(visible.events), &event) < 0 ||
	    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, mnl_socket_get_fd(hidden.events), &event) < 0)
		return report_errno("cannot watch the netdevs");
	return 0;
}

/* The events' content is ignored: reading all state afresh also works after events were lost. */
static bool
discard_events(const struct namespace *space)
{
	bool any = false;

	while (recv(mnl_socket_get_fd(space->events), NULL, 0, MSG_TRUNC) >= 0 || errno == ENOBUFS)
		any = true;
	return any;
}

void
netdev_follow(struct wire_shared *shared)
{
	bool changed = discard_events(&visible);

	if (discard_events(&hidden) || changed)
		read_ports(shared);
	if (changed)
		addresses_follow(shared);
}

struct mnl_socket *
netdev_socket(void)
{
	return visible.requests;
}

/* This fails only if the netdev is gone already. */
static void
delete_netdev(const struct wire_junction *junction)
{
	union netlink_message message;

	put_link(netlink_begin(&message, RTM_DELLINK), junction->netdev_ifindex);
	netlink_talk(hidden.requests, &message, NULL, NULL);
}

void
netdev_replace(struct wire_shared *shared, unsigned int port, const struct wire_port_config *config)
{
	struct wire_junction *junction = &shared->junctions[port];
	struct wire_port *state = &shared->adapter.ports[port];
	struct address_list list = {.count = MIN(config->address_count, WIRE_VPORT_ADDRESSES)};

	if (!atomic_exchange(&junction->configured, true))
		delete_netdev(junction);
	configured_up[port] = config->up;
	state->mac = config->mac;
	state->mtu = MIN(config->mtu, WIRE_MAX_MTU);
	state->rx_pause = config->rx_pause;
	state->tx_pause = config->tx_pause;
	memcpy(list.macs, config->addresses, list.count * sizeof(list.macs[0]));
	eswitch_set_addresses(&junction->vport, &list);
	junction->vport.promiscuous = config->promiscuous;
	junction->vport.all_multicast = config->all_multicast;
	read_ports(shared);
}

int
netdev_unplug(struct wire_shared *shared, unsigned int port)
{
	if (atomic_exchange(&shared->adapter.ports[port].unplugged, true))
		return -ENODEV;
	delete_netdev(&shared->junctions[port]);
	read_ports(shared);
	wire_wake_all(shared);
	return 0;
}

void
netdev_carry_out_plan(struct wire_shared *shared)
{
	bool changed = false;

	for (unsigned int port = 0; port < shared->adapter.settings.port_count; port++) {
		static bool was_cut[WIRE_MAX_PORTS];
		bool cut = shared->plan.ports[port].cable_cut;

		changed |= cut != was_cut[port];
		was_cut[port] = cut;
		if (shared->plan.ports[port].unplug)
			netdev_unplug(shared, port);
	}
	if (changed)
		read_ports(shared);
}
