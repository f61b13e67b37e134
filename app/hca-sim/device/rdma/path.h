/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's own end of RoCE paths: its MAC, its GID table and its MTU. */

#ifndef HCA_SIM_PATH_H
#define HCA_SIM_PATH_H

#include "device/port.h"

/* An entry of a port's GID table. */
struct path_source {
	struct wire_gid gid;
	uint64_t mac;
};

/*
 * A kernel's driver writes the table itself; NULL empties an entry. Until its first write, and
 * again after path_forget_sources(), the port has the host's GIDs and MAC.
 */
void path_write_source(const struct port *port, unsigned int index,
		       const struct path_source *source);
void path_forget_sources(const struct port *port);

/* Returns 0, -EINVAL for an index beyond the table, or -ENODATA for an empty entry. */
int path_read_source(const struct port *port, unsigned int index, struct path_source *source);

/*
 * Add the source to a path that has its destination. Returns 0, -EINVAL for an index beyond the
 * table or GIDs of different IP versions, or -ENODATA for an empty entry.
 */
int path_set_source(const struct port *port, uint8_t gid_index, uint8_t priority,
		    struct roce_path *path);

bool path_is_own_mac(const struct port *port, const uint8_t *mac);

/* Whether the port has this GID on the frame's VLAN. An untagged frame counts as VLAN 0. */
bool path_is_own_gid(const struct port *port, const uint8_t gid[16], uint16_t vlan_tci);

/* The largest RDMA payload that fits the netdev's MTU. */
uint32_t path_active_mtu(const struct port *port);

#endif /* HCA_SIM_PATH_H */
