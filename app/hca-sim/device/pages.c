/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "device/packet/bytes.h"
#include "device/pages.h"

/* A card keeps its lists in memory that the host lends it. These describe 256 GiB at the least. */
#define MAX_ENTRIES (1U << 26)
#define ENTRY_FLAGS ((UINT64_C(1) << PAGES_MIN_LOG_SIZE) - 1)

static uint32_t entries_in_use;

int
pages_alloc(struct page_list *list, uint64_t count)
{
	if (count > MAX_ENTRIES - entries_in_use)
		return -ENOMEM;
	list->addresses = calloc(MAX(count, 1), sizeof(*list->addresses));
	if (list->addresses == NULL)
		return -ENOMEM;
	list->count = (uint32_t)count;
	entries_in_use += list->count;
	return 0;
}

void
pages_free(struct page_list *list)
{
	entries_in_use -= list->count;
	free(list->addresses);
	*list = (struct page_list){0};
}

void
pages_load(struct page_list *list, size_t first, const uint8_t *entries, size_t count)
{
	for (size_t i = 0; i < count; i++)
		list->addresses[first + i] =
			load_be64(entries + i * PAGE_ENTRY_SIZE) & ~ENTRY_FLAGS;
}

uint64_t
pages_needed(uint8_t log_size, uint64_t offset, uint64_t length)
{
	if (length == 0)
		return 0;
	if (length - 1 > UINT64_MAX - offset)
		return UINT64_MAX;
	return ((offset + length - 1) >> log_size) + 1;
}

uint64_t
pages_find(const struct page_list *list, uint64_t offset, uint32_t *length)
{
	const uint64_t size = UINT64_C(1) << list->log_size;
	const uint64_t first = offset >> list->log_size;
	uint64_t run = size - offset % size;

	if (first >= list->count || list->addresses[first] == 0)
		return 0;
	for (uint64_t next = first + 1; run < *length && next < list->count &&
					list->addresses[next] == list->addresses[next - 1] + size;
	     next++)
		run += size;
	*length = (uint32_t)MIN(*length, run);
	return list->addresses[first] + offset % size;
}
