/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/gids.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <string.h>

#define LINK_LOCAL_PREFIX 0xfe80000000000000ULL

static_assert(sizeof(struct wire_gid_entry) % sizeof(uint64_t) == 0, "entries move as words");

int
wire_gids_read(const struct wire_gid_table *table, unsigned int index, struct wire_gid_entry *entry)
{
	uint64_t words[WIRE_GID_ENTRY_WORDS];
	uint32_t version;

	if (index >= WIRE_GIDS)
		return -EINVAL;
	do {
		version = table->version & ~1U;
		for (size_t i = 0; i < WIRE_GID_ENTRY_WORDS; i++)
			words[i] = table->entries[index][i];
	} while (table->version != version);
	memcpy(entry, words, sizeof(*entry));
	return entry->ifindex != 0 ? 0 : -ENODATA;
}

void
wire_gids_write(struct wire_gid_table *table, unsigned int index,
		const struct wire_gid_entry *entry)
{
	uint64_t words[WIRE_GID_ENTRY_WORDS];

	memcpy(words, entry, sizeof(words));
	table->version++;
	for (size_t i = 0; i < WIRE_GID_ENTRY_WORDS; i++)
		table->entries[index][i] = words[i];
	table->version++;
}

bool
wire_gids_contain(const struct wire_gid_table *table, const uint8_t gid[WIRE_GID_LEN])
{
	struct wire_gid_entry entry;

	for (unsigned int index = 0; index < WIRE_GIDS; index++) {
		if (wire_gids_read(table, index, &entry) == 0 &&
		    memcmp(entry.gid.raw, gid, WIRE_GID_LEN) == 0)
			return true;
	}
	return false;
}

void
wire_gid_of_address(const void *address, bool ipv4, uint8_t gid[WIRE_GID_LEN])
{
	if (ipv4)
		roce_gid_from_ipv4(gid, address);
	else
		memcpy(gid, address, WIRE_GID_LEN);
}

void
wire_link_local_gid(uint64_t mac, uint8_t gid[WIRE_GID_LEN])
{
	const uint64_t halves[] = {htobe64(LINK_LOCAL_PREFIX), htobe64(wire_guid_of_mac(mac))};

	memcpy(gid, halves, sizeof(halves));
}

bool
wire_mac_in_gid(const uint8_t gid[WIRE_GID_LEN], uint8_t mac[WIRE_MAC_LEN])
{
	const uint8_t inside[] = {gid[8] ^ 0x02, gid[9], gid[10], gid[13], gid[14], gid[15]};
	uint8_t rebuilt[WIRE_GID_LEN];

	wire_link_local_gid(wire_mac_value(inside), rebuilt);
	if (memcmp(rebuilt, gid, WIRE_GID_LEN) != 0)
		return false;
	memcpy(mac, inside, WIRE_MAC_LEN);
	return true;
}
