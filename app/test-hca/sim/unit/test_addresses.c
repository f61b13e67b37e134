/* SPDX-License-Identifier: BSD-3-Clause */

/* The launcher's GID tables over a scripted kernel, since not every real one has VLANs. */

#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>

#include "support/check.h"
#include "launcher/launcher.h"
#include "launcher/linux/addresses.h"
#include "launcher/linux/netdev.h"
#include "launcher/linux/netlink.h"
#include "launcher/linux/sysfs.h"
#include "launcher/report.h"

#define HCA0 WIRE_NETDEV_IFINDEX
#define HCA1 (WIRE_NETDEV_IFINDEX + 1)
#define INTERFACES 8

struct interface {
	const char *name;
	const char *kind;
	const char *address; /* or NULL */
	uint32_t ifindex;
	uint32_t lower;
	uint16_t vlan_id;
	bool lower_is_foreign;
};

static struct wire_shared shared = {
	.adapter = {.settings.port_count = 2, .ports = {{.ifindex = HCA0}, {.ifindex = HCA1}}}};
static char names_in_sysfs[2][WIRE_GIDS][16];

static struct {
	struct interface interfaces[INTERFACES];
	unsigned int next; /* in the dump */
	uint16_t request;
	bool disturbed; /* the next dump of addresses says so, and lacks them */
} kernel;

struct mnl_socket *
netdev_socket(void)
{
	return NULL;
}

int
report_error(int error, const char *format, ...)
{
	fail_msg("%s", format);
	return -error;
}

void
sysfs_set_gid(const struct wire_adapter *adapter, unsigned int port, unsigned int index,
	      const uint8_t gid[WIRE_GID_LEN], const char *interface)
{
	(void)adapter;
	(void)gid;
	snprintf(names_in_sysfs[port][index], sizeof(names_in_sysfs[0][0]), "%s", interface);
}

ssize_t
mnl_socket_sendto(const struct mnl_socket *socket, const void *request, size_t size)
{
	(void)socket;
	assert_int_equal(kernel.next, 0);
	kernel.request = ((const struct nlmsghdr *)request)->nlmsg_type;
	return (ssize_t)size;
}

static void
put_link(struct nlmsghdr *header, const struct interface *interface)
{
	struct ifinfomsg *link = mnl_nlmsg_put_extra_header(header, sizeof(*link));
	struct nlattr *info, *data;

	header->nlmsg_type = RTM_NEWLINK;
	link->ifi_index = (int)interface->ifindex;
	mnl_attr_put_strz(header, IFLA_IFNAME, interface->name);
	mnl_attr_put_u32(header, IFLA_LINK, interface->lower);
	if (interface->lower_is_foreign)
		mnl_attr_put_u32(header, IFLA_LINK_NETNSID, 0);
	info = mnl_attr_nest_start(header, IFLA_LINKINFO);
	mnl_attr_put_strz(header, IFLA_INFO_KIND, interface->kind);
	data = mnl_attr_nest_start(header, IFLA_INFO_DATA);
	mnl_attr_put_u16(header, IFLA_VLAN_PROTOCOL, htons(0x8100));
	mnl_attr_put_u16(header, IFLA_VLAN_ID, interface->vlan_id);
	mnl_attr_nest_end(header, data);
	mnl_attr_nest_end(header, info);
}

static void
put_address(struct nlmsghdr *header, const struct interface *interface)
{
	struct ifaddrmsg *info = mnl_nlmsg_put_extra_header(header, sizeof(*info));

	header->nlmsg_type = RTM_NEWADDR;
	info->ifa_family = AF_INET;
	info->ifa_index = interface->ifindex;
	mnl_attr_put_u32(header, IFA_LOCAL, inet_addr(interface->address));
}

ssize_t
mnl_socket_recvfrom(const struct mnl_socket *socket, void *buffer, size_t size)
{
	const struct interface *interface = &kernel.interfaces[kernel.next++];
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);

	(void)socket;
	(void)size;
	header->nlmsg_type = NLMSG_NOOP;
	if (interface->name == NULL) {
		header->nlmsg_type = NLMSG_DONE;
		kernel.next = 0;
		kernel.disturbed &= kernel.request != RTM_GETADDR;
	} else if (kernel.request == RTM_GETLINK) {
		put_link(header, interface);
	} else if (kernel.disturbed) {
		header->nlmsg_flags = NLM_F_DUMP_INTR;
	} else if (interface->address != NULL) {
		put_address(header, interface);
	}
	return header->nlmsg_len;
}

static void
expect_gid(unsigned int port, unsigned int index, const char *text, const char *name, int vlan_id)
{
	struct wire_gid_entry entry;
	uint8_t gid[WIRE_GID_LEN];

	assert_int_equal(inet_pton(AF_INET6, text, gid), 1);
	assert_int_equal(wire_gids_read(&shared.junctions[port].gids, index, &entry), 0);
	assert_memory_equal(entry.gid.raw, gid, sizeof(gid));
	assert_int_equal(entry.gid.tagged ? entry.gid.vlan_id : -1, vlan_id);
	assert_string_equal(names_in_sysfs[port][index], name);
}

static void
expect_empty(unsigned int port, unsigned int index)
{
	struct wire_gid_entry entry;

	assert_int_equal(wire_gids_read(&shared.junctions[port].gids, index, &entry), -ENODATA);
	assert_string_equal(names_in_sysfs[port][index], "");
}

static int
set_up(void **state)
{
	static const struct interface interfaces[INTERFACES] = {
		{"hca0", "veth", NULL, HCA0, 300, 0, true},
		{"hca1", "veth", "192.0.2.1", HCA1, 301, 0, true},
		{"other", "macvlan", "192.0.2.2", 2, HCA0, 0, false},
		{"stranger", "vlan", "192.0.2.3", 3, HCA0, 7, true},
		{"zero", "vlan", "192.0.2.4", 4, HCA1, 0, false},
		{"red", "vlan", "192.0.2.1", 5, HCA1, 4094, false},
	};

	(void)state;
	memset(&kernel, 0, sizeof(kernel));
	addresses_follow(&shared);
	memcpy(kernel.interfaces, interfaces, sizeof(interfaces));
	addresses_follow(&shared);
	return 0;
}

static void
test_only_a_vlan_on_the_netdev_gives_tagged_gids(void **state)
{
	(void)state;
	expect_empty(0, 1);
	expect_gid(1, 1, "::ffff:192.0.2.1", "hca1", -1);
	expect_gid(1, 2, "::ffff:192.0.2.4", "zero", 0);
	expect_gid(1, 3, "::ffff:192.0.2.1", "red", 4094);
	expect_empty(1, 4);
}

static void
test_gids_follow_a_vlan_that_is_renamed_or_deleted(void **state)
{
	(void)state;
	kernel.interfaces[4].name = "blue";
	kernel.interfaces[5].name = NULL;
	addresses_follow(&shared);
	expect_gid(1, 2, "::ffff:192.0.2.4", "blue", 0);
	expect_empty(1, 3);
}

static void
test_a_disturbed_dump_moves_no_gid(void **state)
{
	(void)state;
	kernel.interfaces[1].address = NULL;
	kernel.disturbed = true;
	addresses_follow(&shared);
	expect_empty(1, 1);
	expect_gid(1, 3, "::ffff:192.0.2.1", "red", 4094);
}

TEST_SUITE(addresses)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_only_a_vlan_on_the_netdev_gives_tagged_gids, set_up),
		cmocka_unit_test_setup(test_gids_follow_a_vlan_that_is_renamed_or_deleted, set_up),
		cmocka_unit_test_setup(test_a_disturbed_dump_moves_no_gid, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
