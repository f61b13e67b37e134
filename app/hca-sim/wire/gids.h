/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's GID table. The launcher alone writes it, and readers take no lock. */

#ifndef HCA_SIM_WIRE_GIDS_H
#define HCA_SIM_WIRE_GIDS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <roce_frame.h>

#include "wire/wire.h"

#define WIRE_GID_LEN 16

struct wire_gid_entry {
	struct wire_gid gid;
	uint32_t ifindex; /* of the interface that has the address; 0 in an empty entry */
};

#define WIRE_GID_ENTRY_WORDS (sizeof(struct wire_gid_entry) / sizeof(uint64_t))

struct wire_gid_table {
	_Atomic uint32_t version; /* odd during a change */
	_Atomic uint64_t entries[WIRE_GIDS][WIRE_GID_ENTRY_WORDS];
};

/* Returns 0, -EINVAL beyond the table, or -ENODATA for an empty entry. */
int wire_gids_read(const struct wire_gid_table *table, unsigned int index,
		   struct wire_gid_entry *entry);
void wire_gids_write(struct wire_gid_table *table, unsigned int index,
		     const struct wire_gid_entry *entry);
bool wire_gids_contain(const struct wire_gid_table *table, const uint8_t gid[WIRE_GID_LEN]);

/* The GUID that a MAC gives: the modified EUI-64 of RFC 4291. */
static inline uint64_t
wire_guid_of_mac(uint64_t mac)
{
	return ((mac >> 24) ^ 0x020000) << 40 | 0xfffeULL << 24 | (mac & 0xffffff);
}

void wire_gid_of_address(const void *address, bool ipv4, uint8_t gid[WIRE_GID_LEN]);

void wire_link_local_gid(uint64_t mac, uint8_t gid[WIRE_GID_LEN]);

/* Extract the MAC from a GID. Returns whether wire_link_local_gid() could give that GID. */
bool wire_mac_in_gid(const uint8_t gid[WIRE_GID_LEN], uint8_t mac[WIRE_MAC_LEN]);

#endif /* HCA_SIM_WIRE_GIDS_H */
