/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeps each port's GID table in step with the addresses of its netdev and of VLANs on it. */

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>

#include "launcher/launcher.h"
#include "launcher/linux/addresses.h"
#include "launcher/linux/netdev.h"
#include "launcher/linux/netlink.h"
#include "launcher/linux/sysfs.h"
#include "launcher/report.h"

/* The most interfaces, and addresses, that are read for one port. A GID table holds far fewer. */
#define SURVEY_SIZE 256

struct named_gid {
	struct wire_gid_entry entry;
	char interface[IF_NAMESIZE];
};

struct gid_list {
	struct named_gid items[SURVEY_SIZE];
	unsigned int count;
};

/* The interfaces and addresses that the kernel reports for one port. */
struct survey {
	struct gid_list interfaces; /* entries without an address */
	struct gid_list addresses;
};

static struct survey surveys[WIRE_MAX_PORTS];
static struct named_gid tables[WIRE_MAX_PORTS][WIRE_GIDS];
static bool overflowed[WIRE_MAX_PORTS];

static void
append(struct gid_list *list, const struct named_gid *gid)
{
	if (list->count < SURVEY_SIZE)
		list->items[list->count++] = *gid;
}

static const struct nlattr *
link_attribute(const struct nlmsghdr *header, uint16_t type)
{
	return netlink_find(header, sizeof(struct ifinfomsg), type);
}

/* If the link is a VLAN, notes its tag and returns the interface beneath. Otherwise returns 0. */
static uint32_t
parse_vlan(const struct nlmsghdr *header, struct wire_gid *gid)
{
	const struct nlattr *info = link_attribute(header, IFLA_LINKINFO);
	const struct nlattr *lower = link_attribute(header, IFLA_LINK);
	const struct nlattr *kind = netlink_find_nested(info, IFLA_INFO_KIND);
	const struct nlattr *id;

	if (lower == NULL || kind == NULL || strcmp(mnl_attr_get_str(kind), "vlan") != 0 ||
	    link_attribute(header, IFLA_LINK_NETNSID) != NULL)
		return 0;
	id = netlink_find_nested(netlink_find_nested(info, IFLA_INFO_DATA), IFLA_VLAN_ID);
	if (id == NULL)
		return 0;
	gid->vlan_id = mnl_attr_get_u16(id);
	gid->tagged = true;
	return mnl_attr_get_u32(lower);
}

static int
note_interface(const struct nlmsghdr *header, void *unused)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(header);
	const struct nlattr *name = link_attribute(header, IFLA_IFNAME);
	struct named_gid found = {.entry.ifindex = link->ifi_index};
	uint32_t lower = parse_vlan(header, &found.entry.gid);
	uint32_t port = (lower != 0 ? lower : found.entry.ifindex) - WIRE_NETDEV_IFINDEX;

	(void)unused;
	if (port < WIRE_MAX_PORTS && name != NULL) {
		strncpy(found.interface, mnl_attr_get_str(name), sizeof(found.interface) - 1);
		append(&surveys[port].interfaces, &found);
	}
	return MNL_CB_OK;
}

static const struct named_gid *
find_interface(const struct survey *survey, uint32_t ifindex)
{
	for (unsigned int i = 0; i < survey->interfaces.count; i++) {
		if (survey->interfaces.items[i].entry.ifindex == ifindex)
			return &survey->interfaces.items[i];
	}
	return NULL;
}

static int
note_address(const struct nlmsghdr *header, void *unused)
{
	const struct ifaddrmsg *info = mnl_nlmsg_get_payload(header);
	/* IFA_LOCAL is preferred, because beside it IFA_ADDRESS is the peer's address. */
	const struct nlattr *address = netlink_find(header, sizeof(*info), IFA_LOCAL);

	(void)unused;
	if (address == NULL)
		address = netlink_find(header, sizeof(*info), IFA_ADDRESS);
	if (address == NULL || (info->ifa_family != AF_INET && info->ifa_family != AF_INET6))
		return MNL_CB_OK;
	for (unsigned int port = 0; port < WIRE_MAX_PORTS; port++) {
		const struct named_gid *interface = find_interface(&surveys[port], info->ifa_index);
		struct named_gid found;

		if (interface == NULL)
			continue;
		found = *interface;
		wire_gid_of_address(mnl_attr_get_payload(address), info->ifa_family == AF_INET,
				    found.entry.gid.raw);
		append(&surveys[port].addresses, &found);
	}
	return MNL_CB_OK;
}

static int
take_surveys(struct mnl_socket *socket)
{
	union netlink_message message;
	int ret;

	for (unsigned int port = 0; port < WIRE_MAX_PORTS; port++) {
		surveys[port].interfaces.count = 0;
		surveys[port].addresses.count = 0;
	}
	mnl_nlmsg_put_extra_header(netlink_begin_dump(&message, RTM_GETLINK),
				   sizeof(struct ifinfomsg));
	ret = netlink_talk(socket, &message, note_interface, NULL);
	if (ret < 0)
		return ret;
	mnl_nlmsg_put_extra_header(netlink_begin_dump(&message, RTM_GETADDR),
				   sizeof(struct ifaddrmsg));
	return netlink_talk(socket, &message, note_address, NULL);
}

static bool
is_same(const struct named_gid *a, const struct named_gid *b)
{
	return a->entry.ifindex == b->entry.ifindex &&
	       memcmp(a->entry.gid.raw, b->entry.gid.raw, WIRE_GID_LEN) == 0;
}

static const struct named_gid *
find_same(const struct named_gid *items, unsigned int count, const struct named_gid *gid)
{
	for (unsigned int i = 0; i < count; i++) {
		if (is_same(&items[i], gid))
			return &items[i];
	}
	return NULL;
}

static void
set_entry(struct wire_shared *shared, unsigned int port, unsigned int index,
	  const struct named_gid *gid)
{
	struct named_gid *old = &tables[port][index];

	if (is_same(old, gid) && strcmp(old->interface, gid->interface) == 0)
		return;
	*old = *gid;
	wire_gids_write(&shared->junctions[port].gids, index, &gid->entry);
	sysfs_set_gid(&shared->adapter, port, index, gid->entry.gid.raw, gid->interface);
}

static bool
add_entry(struct wire_shared *shared, unsigned int port, const struct named_gid *gid)
{
	for (unsigned int index = 1; index < WIRE_GIDS; index++) {
		if (tables[port][index].entry.ifindex == 0) {
			set_entry(shared, port, index, gid);
			return true;
		}
	}
	return false;
}

static void
update_table(struct wire_shared *shared, unsigned int port)
{
	const struct wire_port *state = &shared->adapter.ports[port];
	const struct named_gid *netdev = find_interface(&surveys[port], state->ifindex);
	const struct gid_list *addresses = &surveys[port].addresses;
	bool full = false;

	if (netdev != NULL) {
		struct named_gid first = *netdev;

		wire_link_local_gid(state->mac, first.entry.gid.raw);
		set_entry(shared, port, 0, &first);
	}
	for (unsigned int index = 1; index < WIRE_GIDS; index++) {
		const struct named_gid *kept =
			find_same(addresses->items, addresses->count, &tables[port][index]);

		set_entry(shared, port, index, kept != NULL ? kept : &(struct named_gid){0});
	}
	for (unsigned int i = 0; i < addresses->count; i++) {
		if (find_same(tables[port], WIRE_GIDS, &addresses->items[i]) == NULL)
			full |= !add_entry(shared, port, &addresses->items[i]);
	}
	if (full && !overflowed[port])
		report_error(
			0,
			"the GID table of port %u is full: only %d addresses at a time get a GID",
			port, WIRE_GIDS - 1);
	overflowed[port] = full;
}

void
addresses_follow(struct wire_shared *shared)
{
	int ret;

	do {
		ret = take_surveys(netdev_socket());
	} while (ret == -EINTR);
	if (ret < 0) {
		report_error(-ret, "cannot read the netdevs' addresses: %s", strerror(-ret));
		return;
	}
	for (unsigned int port = 0; port < shared->adapter.settings.port_count; port++)
		update_table(shared, port);
}
