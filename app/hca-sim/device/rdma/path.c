/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/rdma/path.h"

#define VLAN_ID 0x0fff
#define VLAN_PRIORITY_SHIFT 13
/* What Linux sets aside from the netdev's MTU for RoCE's headers. */
#define ROCE_OVERHEAD 96

int
path_set_source(const struct port *port, uint8_t gid_index, uint8_t priority,
		struct roce_path *path)
{
	struct wire_gid gid;
	int ret = device_host->gid(port->index, gid_index, &gid);

	if (ret < 0)
		return ret;
	if (roce_gid_is_ipv4(gid.raw) != roce_gid_is_ipv4(path->destination_gid))
		return -EINVAL;
	memcpy(path->source_gid, gid.raw, sizeof(path->source_gid));
	wire_mac_bytes(device_host->mac(port->index), path->source_mac);
	path->tagged = gid.tagged;
	path->vlan_tci = gid.tagged ? (priority & 7) << VLAN_PRIORITY_SHIFT | gid.vlan_id : 0;
	return 0;
}

bool
path_is_own_mac(const struct port *port, const uint8_t *mac)
{
	return wire_mac_value(mac) == device_host->mac(port->index);
}

bool
path_is_own_gid(const struct port *port, const uint8_t gid[16], uint16_t vlan_tci)
{
	struct wire_gid own;

	for (unsigned int i = 0; i < WIRE_GIDS; i++)
		if (device_host->gid(port->index, i, &own) == 0 &&
		    memcmp(own.raw, gid, sizeof(own.raw)) == 0 &&
		    (own.tagged ? own.vlan_id : 0) == (vlan_tci & VLAN_ID))
			return true;
	return false;
}

uint32_t
path_active_mtu(const struct port *port)
{
	uint32_t mtu = ROCE_MAX_MTU;

	while (mtu > ROCE_MIN_MTU && mtu + ROCE_OVERHEAD > device_host->mtu(port->index))
		mtu /= 2;
	return mtu;
}
