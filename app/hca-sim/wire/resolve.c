/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/resolve.h"

#include <string.h>

/* Map a multicast group to its MAC, by RFC 1112, section 6.4, and RFC 2464, section 7. */
static bool
multicast_mac(const uint8_t gid[WIRE_GID_LEN], uint8_t mac[WIRE_MAC_LEN])
{
	const uint8_t ipv4[] = {0x01, 0x00, 0x5e, gid[13] & 0x7f, gid[14], gid[15]};
	const uint8_t ipv6[] = {0x33, 0x33, gid[12], gid[13], gid[14], gid[15]};

	if (roce_gid_is_ipv4(gid) && gid[ROCE_GID_IPV4_OFFSET] >> 4 == 0xe)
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
	/* Several ports may have the address, so the search starts at this port and its pair. */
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
