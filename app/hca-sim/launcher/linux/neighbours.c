/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds the MAC of the next hop to an address, in the kernel's routes and neighbours. */

#include <errno.h>
#include <linux/rtnetlink.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/linux/neighbours.h"
#include "launcher/linux/netdev.h"
#include "launcher/linux/netlink.h"

#define NEIGHBOUR_DISCOVERY_HOP_LIMIT 255
/* RFC 4291: a solicited-node group is ff02::1:ff00:0 with the last bytes of an address. */
#define SOLICITED_NODE_PREFIX_LEN 13

struct hop {
	uint32_t ifindex;
	uint8_t family;
	uint8_t address[sizeof(struct in6_addr)];
	uint8_t mac[WIRE_MAC_LEN];
	bool known;
};

static size_t
address_size(uint8_t family)
{
	return family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static const uint8_t *
address_in(const uint8_t gid[WIRE_GID_LEN])
{
	return roce_gid_is_ipv4(gid) ? gid + ROCE_GID_IPV4_OFFSET : gid;
}

static int
note_gateway(const struct nlmsghdr *header, void *result)
{
	const struct nlattr *gateway = netlink_find(header, sizeof(struct rtmsg), RTA_GATEWAY);
	const struct nlattr *foreign = netlink_find(header, sizeof(struct rtmsg), RTA_VIA);
	struct hop *hop = result;

	if (gateway != NULL) {
		memcpy(hop->address, mnl_attr_get_payload(gateway), address_size(hop->family));
	} else if (foreign != NULL) {
		const struct rtvia *via = mnl_attr_get_payload(foreign);

		hop->family = via->rtvia_family;
		memcpy(hop->address, via->rtvia_addr, address_size(hop->family));
	}
	return MNL_CB_OK;
}

/* Replaces the hop's address with its gateway's, if it has one. */
static int
follow_route(struct hop *hop, const uint8_t *source)
{
	union netlink_message message;
	struct nlmsghdr *header = netlink_begin(&message, RTM_GETROUTE);
	struct rtmsg *route = mnl_nlmsg_put_extra_header(header, sizeof(*route));
	size_t size = address_size(hop->family);

	route->rtm_family = hop->family;
	route->rtm_dst_len = route->rtm_src_len = size * 8;
	mnl_attr_put(header, RTA_DST, size, hop->address);
	mnl_attr_put(header, RTA_SRC, size, source);
	mnl_attr_put_u32(header, RTA_OIF, hop->ifindex);
	return netlink_talk(netdev_socket(), &message, note_gateway, hop);
}

static struct ndmsg *
put_neighbour(struct nlmsghdr *header, uint8_t family)
{
	struct ndmsg *neighbour = mnl_nlmsg_put_extra_header(header, sizeof(*neighbour));

	neighbour->ndm_family = family;
	return neighbour;
}

/* The kernel gives a MAC only for an entry that is valid. */
static int
note_neighbour(const struct nlmsghdr *header, void *result)
{
	const struct ndmsg *neighbour = mnl_nlmsg_get_payload(header);
	const struct nlattr *address = netlink_find(header, sizeof(*neighbour), NDA_DST);
	const struct nlattr *mac = netlink_find(header, sizeof(*neighbour), NDA_LLADDR);
	struct hop *hop = result;

	if ((uint32_t)neighbour->ndm_ifindex == hop->ifindex && address != NULL && mac != NULL &&
	    memcmp(mnl_attr_get_payload(address), hop->address, address_size(hop->family)) == 0) {
		memcpy(hop->mac, mnl_attr_get_payload(mac), WIRE_MAC_LEN);
		hop->known = true;
	}
	return MNL_CB_OK;
}

static int
find_neighbour(struct hop *hop)
{
	union netlink_message message;

	put_neighbour(netlink_begin_dump(&message, RTM_GETNEIGH), hop->family);
	return netlink_talk(netdev_socket(), &message, note_neighbour, hop);
}

/* Create a neighbour entry, which makes the kernel ask for the MAC on the link. */
static int
use_neighbour(const struct hop *hop)
{
	union netlink_message message;
	struct nlmsghdr *header = netlink_begin(&message, RTM_NEWNEIGH);
	struct ndmsg *neighbour = put_neighbour(header, hop->family);

	header->nlmsg_flags |= NLM_F_CREATE;
	neighbour->ndm_ifindex = (int)hop->ifindex;
	neighbour->ndm_flags = NTF_USE;
	mnl_attr_put(header, NDA_DST, address_size(hop->family), hop->address);
	return netlink_talk(netdev_socket(), &message, NULL, NULL);
}

/*
 * Send an IPv6 neighbour solicitation. The kernel would send one only from a link-local address,
 * which the netdev lacks. Sending fails while the netdev's own address is tentative, but the
 * program asks again later.
 */
static void
solicit(const struct hop *hop, const struct wire_port *port)
{
	const int hop_limit = NEIGHBOUR_DISCOVERY_HOP_LIMIT;
	struct sockaddr_in6 group = {
		.sin6_family = AF_INET6,
		.sin6_addr.s6_addr = {0xff, 0x02, [11] = 0x01, 0xff},
		.sin6_scope_id = hop->ifindex,
	};
	struct {
		struct nd_neighbor_solicit request;
		struct nd_opt_hdr option;
		uint8_t mac[WIRE_MAC_LEN];
	} packet = {.request.nd_ns_type = ND_NEIGHBOR_SOLICIT,
		    .option = {ND_OPT_SOURCE_LINKADDR, 1}};
	int fd = socket(AF_INET6, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_ICMPV6);

	if (fd < 0)
		return;
	memcpy(group.sin6_addr.s6_addr + SOLICITED_NODE_PREFIX_LEN,
	       hop->address + SOLICITED_NODE_PREFIX_LEN,
	       sizeof(hop->address) - SOLICITED_NODE_PREFIX_LEN);
	memcpy(&packet.request.nd_ns_target, hop->address, sizeof(hop->address));
	wire_port_mac(port, packet.mac);
	if (setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, &hop_limit, sizeof(hop_limit)) == 0)
		sendto(fd, &packet, sizeof(packet), 0, (struct sockaddr *)&group, sizeof(group));
	close(fd);
}

int
neighbours_look_up(const struct wire_port *port, struct wire_lookup *lookup)
{
	struct hop hop = {
		.ifindex = lookup->source.ifindex,
		.family = roce_gid_is_ipv4(lookup->gid) ? AF_INET : AF_INET6,
	};
	int ret;

	memcpy(hop.address, address_in(lookup->gid), address_size(hop.family));
	ret = follow_route(&hop, address_in(lookup->source.gid.raw));
	if (ret == 0)
		ret = find_neighbour(&hop);
	if (hop.known) {
		memcpy(lookup->mac, hop.mac, WIRE_MAC_LEN);
		return 0;
	}
	if (ret == 0 && lookup->solicit) {
		ret = use_neighbour(&hop);
		if (ret == 0 && hop.family == AF_INET6)
			solicit(&hop, port);
	}
	return ret < 0 && ret != -EINTR ? ret : -EINPROGRESS;
}
