/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's memory, as DMA reaches it. No address is trusted. */

#ifndef HCA_SIM_PCI_RAM_H
#define HCA_SIM_PCI_RAM_H

#include <stddef.h>
#include <stdint.h>

#define RAM_MAX_REGIONS 8

/* A range of physical addresses, and where it lies in a file. */
struct ram_region {
	uint64_t address, size, offset;
	int fd;
};

/*
 * Replaces the map. All regions must be of one file, which stays mapped, so no pointer goes stale.
 * Returns 0 or a negative errno.
 */
int ram_set_map(const struct ram_region regions[], unsigned int count);

/* These have the contracts of their namesakes in struct firmware_host. */
uint8_t *ram_reach(uint64_t address, uint64_t length);
uint8_t *ram_join_pages(const uint64_t *addresses, size_t count, unsigned int log_size);
void ram_release_pages(uint8_t *joined, size_t length);

#endif /* HCA_SIM_PCI_RAM_H */
