/* SPDX-License-Identifier: BSD-3-Clause */

/* A list of pages, by their DMA addresses: what the vendor calls an MTT. */

#ifndef HCA_SIM_PAGES_H
#define HCA_SIM_PAGES_H

#include <stddef.h>
#include <stdint.h>

#define PAGE_ENTRY_SIZE 8
#define PAGES_MIN_LOG_SIZE 12
#define PAGES_MAX_LOG_SIZE 63

struct page_list {
	uint64_t *addresses;
	uint32_t count;
	uint8_t log_size;
};

/* Makes a list of absent pages. Returns 0, or -ENOMEM if all lists together would be too long. */
int pages_alloc(struct page_list *list, uint64_t count);
void pages_free(struct page_list *list);

/* Sets entries from big-endian ones, without their flags. The list must have room for them. */
void pages_load(struct page_list *list, size_t first, const uint8_t *entries, size_t count);

/* How many pages hold a range that starts at this offset in the list, counted from the first. */
uint64_t pages_needed(uint8_t log_size, uint64_t offset, uint64_t length);

/*
 * The address of a byte, and in *length, which it lowers, how many follow it side by side. Returns
 * 0 if the list has no such page.
 */
uint64_t pages_find(const struct page_list *list, uint64_t offset, uint32_t *length);

#endif /* HCA_SIM_PAGES_H */
