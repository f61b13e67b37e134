/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/rdma/path.h"

#define VLAN_ID 0x0fff
#define VLAN_PRIORITY_SHIFT 13
/* What Linux sets aside from the netdev's MTU for RoCE's headers. */
#define ROCE_OVERHEAD 96

static struct source_table {
	bool written;
	bool used[WIRE_GIDS];
	struct path_source entries[WIRE_GIDS];
} tables[WIRE_MAX_PORTS];

void
path_write_source(const struct port *port, unsigned int index, const struct path_source *source)
{
	struct source_table *table = &tables[port->index];

	table->written = true;
	table->used[index] = source != NULL;
	if (source != NULL)
		table->entries[index] = *source;
}

void
path_forget_sources(const struct port *port)
{
	tables[port->index] = (struct source_table){0};
}

int
path_read_source(const struct port *port, unsigned int index, struct path_source *source)
{
	const struct source_table *table = &tables[port->index];

	if (index >= WIRE_GIDS)
		return -EINVAL;
	if (!table->written) {
		source->mac = device_host->mac(port->index);
		return device_host->gid(port->index, index, &source->gid);
	}
	*source = table->entries[index];
	return table->used[index] ? 0 : -ENODATA;
}

int
path_set_source(const struct port *port, uint8_t gid_index, uint8_t priority,
		struct roce_path *path)
{
	struct path_source source;
	const struct wire_gid *gid = &source.gid;
	int ret = path_read_source(port, gid_index, &source);

	if (ret < 0)
		return ret;
	if (roce_gid_is_ipv4(gid->raw) != roce_gid_is_ipv4(path->destination_gid))
		return -EINVAL;
	memcpy(path->source_gid, gid->raw, sizeof(path->source_gid));
	wire_mac_bytes(source.mac, path->source_mac);
	path->tagged = gid->tagged;
	path->vlan_tci = gid->tagged ? (priority & 7) << VLAN_PRIORITY_SHIFT | gid->vlan_id : 0;
	return 0;
}

bool
path_is_own_mac(const struct port *port, const uint8_t *mac)
{
	const struct source_table *table = &tables[port->index];
	const uint64_t wanted = wire_mac_value(mac);

	if (!table->written)
		return wanted == device_host->mac(port->index);
	for (unsigned int i = 0; i < WIRE_GIDS; i++)
		if (table->used[i] && table->entries[i].mac == wanted)
			return true;
	return false;
}

bool
path_is_own_gid(const struct port *port, const uint8_t gid[16], uint16_t vlan_tci)
{
	struct path_source own;

	for (unsigned int i = 0; i < WIRE_GIDS; i++)
		if (path_read_source(port, i, &own) == 0 &&
		    memcmp(own.gid.raw, gid, sizeof(own.gid.raw)) == 0 &&
		    (own.gid.tagged ? own.gid.vlan_id : 0) == (vlan_tci & VLAN_ID))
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
