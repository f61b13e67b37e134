/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/resolve.h"

#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <string.h>

#define VLAN_TAG_LEN 4

/* RFC 1112, section 6.4, and RFC 2464, section 7. */
static bool
multicast_mac(const uint8_t gid[WIRE_GID_LEN], uint8_t mac[WIRE_MAC_LEN])
{
	const uint8_t ipv4[] = {0x01, 0x00, 0x5e, gid[13] & 0x7f, gid[14], gid[15]};
	const uint8_t ipv6[] = {0x33, 0x33, gid[12], gid[13], gid[14], gid[15]};

	if (wire_gid_is_ipv4(gid) && gid[WIRE_GID_IPV4_OFFSET] >> 4 == 0xe)
		memcpy(mac, ipv4, WIRE_MAC_LEN);
	else if (gid[0] == 0xff)
		memcpy(mac, ipv6, WIRE_MAC_LEN);
	else
		return false;
	return true;
}

static bool
mac_of_owner(const struct wire_shared *shared, unsigned int port, const uint8_t gid[WIRE_GID_LEN],
	     uint8_t mac[WIRE_MAC_LEN])
{
	/* Several ports may have the address: this one goes first, and then its pair. */
	for (unsigned int distance = 0; distance < WIRE_MAX_PORTS; distance++) {
		unsigned int owner = port ^ distance;

		if (owner < shared->adapter.settings.port_count &&
		    wire_gids_contain(&shared->junctions[owner].gids, gid)) {
			wire_port_mac(&shared->adapter.ports[owner], mac);
			return true;
		}
	}
	return false;
}

bool
wire_resolve_at_once(const struct wire_shared *shared, unsigned int port,
		     const uint8_t gid[WIRE_GID_LEN], uint8_t mac[WIRE_MAC_LEN])
{
	return multicast_mac(gid, mac) || wire_mac_in_gid(gid, mac) ||
	       mac_of_owner(shared, port, gid, mac);
}

static uint16_t
type_before(const uint8_t *frame, uint32_t offset)
{
	return frame[offset - 2] << 8 | frame[offset - 1];
}

bool
wire_is_neighbour_discovery(const uint8_t *frame, uint32_t length)
{
	uint32_t start = ETHER_HDR_LEN;
	uint8_t type;

	if (length < ETHER_HDR_LEN + VLAN_TAG_LEN)
		return false;
	if (type_before(frame, start) == ETHERTYPE_VLAN)
		start += VLAN_TAG_LEN;
	if (type_before(frame, start) == ETHERTYPE_ARP)
		return true;
	if (type_before(frame, start) != ETHERTYPE_IPV6 ||
	    length <= start + sizeof(struct ip6_hdr) ||
	    frame[start + offsetof(struct ip6_hdr, ip6_nxt)] != IPPROTO_ICMPV6)
		return false;
	type = frame[start + sizeof(struct ip6_hdr)];
	return type == ND_NEIGHBOR_SOLICIT || type == ND_NEIGHBOR_ADVERT;
}
