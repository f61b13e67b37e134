/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <rte_pause.h>

#include "hca_atomic.h"
#include "hca_log.h"
#include "memory/hca_memory.h"

/* A registration. Freeing part of it leaves the rest in the table under the same lkey. */
struct hca_mr {
	LIST_ENTRY(hca_mr) next;
	void *handle; /* NULL while the device is closed */
	uintptr_t start, end;
	const void *owner;
	unsigned int entries;
	/* A newer lkey replaced this one, but posted WQEs may still name it. */
	bool superseded;
};

/* The index of the first range that ends after addr. */
static uint32_t
search(const struct hca_memory *memory, uint32_t count, uintptr_t addr)
{
	uint32_t low = 0, high = count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (memory->entries[middle].range.end <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
hca_memory_find(const struct hca_memory *memory, uintptr_t addr, struct hca_lkey_range *range)
{
	for (;; rte_pause()) {
		uint32_t version = hca_memory_version(memory);
		uint32_t count = HCA_READ_ONCE(uint32_t, memory->count);
		uint32_t at = search(memory, count, addr);
		struct hca_lkey_range found =
			at < count ? memory->entries[at].range : (struct hca_lkey_range){0};

		if (rte_seqcount_read_retry(&memory->version, version))
			continue;
		if (!hca_lkey_covers(&found, addr, 1))
			return false;
		*range = found;
		return true;
	}
}

static void
insert_at(struct hca_memory *memory, uint32_t at, struct hca_lkey_entry entry)
{
	struct hca_lkey_entry *place = &memory->entries[at];

	memmove(place + 1, place, (memory->count - at) * sizeof(*place));
	*place = entry;
	memory->count++;
	entry.mr->entries++;
}

static void
remove_at(struct hca_memory *memory, uint32_t at)
{
	struct hca_lkey_entry *place = &memory->entries[at];

	place->mr->entries--;
	memory->count--;
	memmove(place, place + 1, (memory->count - at) * sizeof(*place));
}

static bool
cut(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner, bool still_in_use)
{
	uint32_t at = search(memory, memory->count, start);
	bool any = false;

	while (at < memory->count && memory->entries[at].range.start < end) {
		struct hca_lkey_entry *entry = &memory->entries[at];
		struct hca_lkey_entry upper = *entry;

		if (owner != NULL && entry->mr->owner != owner) {
			at++;
			continue;
		}
		any = true;
		entry->mr->superseded |= still_in_use && entry->mr->handle != NULL;
		upper.range.start = end;
		if (entry->range.start < start) {
			entry->range.end = start;
			at++;
		} else {
			remove_at(memory, at);
		}
		if (upper.range.end <= end)
			continue;
		/*
		 * If the table is full, the upper part loses its lkey, and packets there are
		 * dropped and counted.
		 */
		if (memory->count < HCA_MAX_LKEY_RANGES)
			insert_at(memory, at, upper);
		else
			upper.mr->superseded = true;
	}
	return any;
}

static void
deregister(const struct hca_memory *memory, struct hca_mr *mr)
{
	if (mr->handle != NULL)
		memory->registrar->dereg(mr->handle);
	mr->handle = NULL;
}

static void
release_unused(struct hca_memory *memory)
{
	struct hca_mr *mr = LIST_FIRST(&memory->mrs);

	while (mr != NULL) {
		struct hca_mr *following = LIST_NEXT(mr, next);

		if (mr->entries == 0 && !mr->superseded) {
			LIST_REMOVE(mr, next);
			deregister(memory, mr);
			free(mr);
		}
		mr = following;
	}
}

static int
add(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner)
{
	struct hca_lkey_entry entry = {.range = {.start = start, .end = end}};
	char what[80];
	uint32_t lkey;
	int ret;

	snprintf(what, sizeof(what), "register %zu bytes at 0x%" PRIxPTR, end - start, start);
	/* One more slot for the range that this one may split. */
	if (memory->count + 2 > HCA_MAX_LKEY_RANGES) {
		HCA_LOG(ERR, "cannot %s: all %u regions are in use; use fewer and larger ones",
			what, HCA_MAX_LKEY_RANGES);
		return -ENOSPC;
	}
	entry.mr = calloc(1, sizeof(*entry.mr));
	if (entry.mr == NULL)
		return -ENOMEM;
	*entry.mr = (struct hca_mr){.start = start, .end = end, .owner = owner};
	ret = memory->registrar->reg(memory->domain, start, end - start, what, &entry.mr->handle,
				     &lkey);
	if (ret != 0) {
		free(entry.mr);
		return ret;
	}
	entry.range.lkey = rte_cpu_to_be_32(lkey);
	LIST_INSERT_HEAD(&memory->mrs, entry.mr, next);
	rte_seqcount_write_begin(&memory->version);
	cut(memory, start, end, NULL, true);
	insert_at(memory, search(memory, memory->count, start), entry);
	rte_seqcount_write_end(&memory->version);
	return 0;
}

int
hca_memory_claim(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner)
{
	int ret;

	pthread_mutex_lock(&memory->lock);
	ret = add(memory, start, end, owner);
	pthread_mutex_unlock(&memory->lock);
	return ret;
}

int
hca_memory_cover(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner)
{
	struct hca_lkey_range range;

	if (hca_memory_find(memory, start, &range) && range.end >= end)
		return 0;
	return hca_memory_claim(memory, start, end, owner);
}

int
hca_memory_fill(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner)
{
	int ret = 0;

	pthread_mutex_lock(&memory->lock);
	while (start < end && ret == 0) {
		uint32_t at = search(memory, memory->count, start);
		struct hca_lkey_range next = {.start = end, .end = end};

		if (at < memory->count)
			next = memory->entries[at].range;
		if (start < next.start)
			ret = add(memory, start, RTE_MIN(end, next.start), owner);
		start = next.end;
	}
	pthread_mutex_unlock(&memory->lock);
	return ret;
}

bool
hca_memory_forget(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner)
{
	struct hca_mr *mr;
	bool any;

	pthread_mutex_lock(&memory->lock);
	rte_seqcount_write_begin(&memory->version);
	any = cut(memory, start, end, owner, false);
	rte_seqcount_write_end(&memory->version);
	LIST_FOREACH(mr, &memory->mrs, next)
		if ((owner == NULL || mr->owner == owner) && mr->start >= start && mr->end <= end)
			mr->superseded = false;
	release_unused(memory);
	pthread_mutex_unlock(&memory->lock);
	return any;
}

/* Drops what this owner has, or what all others have. */
static void
drop(struct hca_memory *memory, const void *owner, bool others)
{
	struct hca_mr *mr;

	pthread_mutex_lock(&memory->lock);
	rte_seqcount_write_begin(&memory->version);
	for (uint32_t at = memory->count; at-- > 0;)
		if ((memory->entries[at].mr->owner != owner) == others)
			remove_at(memory, at);
	rte_seqcount_write_end(&memory->version);
	LIST_FOREACH(mr, &memory->mrs, next)
		if ((mr->owner != owner) == others)
			mr->superseded = false;
	release_unused(memory);
	pthread_mutex_unlock(&memory->lock);
}

void
hca_memory_drop_owner(struct hca_memory *memory, const void *owner)
{
	drop(memory, owner, false);
}

void
hca_memory_drop_others(struct hca_memory *memory, const void *owner)
{
	drop(memory, owner, true);
}

int
hca_memory_attach(struct hca_memory *memory, void *domain)
{
	int ret = 0;

	pthread_mutex_lock(&memory->lock);
	memory->domain = domain;
	for (uint32_t at = 0; at < memory->count && ret == 0; at++) {
		const struct hca_lkey_entry *entry = &memory->entries[at];

		ret = add(memory, entry->range.start, entry->range.end, entry->mr->owner);
	}
	release_unused(memory);
	pthread_mutex_unlock(&memory->lock);
	return ret;
}

void
hca_memory_detach(struct hca_memory *memory)
{
	struct hca_mr *mr;

	pthread_mutex_lock(&memory->lock);
	LIST_FOREACH(mr, &memory->mrs, next) {
		deregister(memory, mr);
		mr->superseded = false;
	}
	memory->domain = NULL;
	pthread_mutex_unlock(&memory->lock);
}

void
hca_memory_init(struct hca_memory *memory, const struct hca_registrar *registrar)
{
	memory->registrar = registrar;
	pthread_mutex_init(&memory->lock, NULL);
	LIST_INIT(&memory->mrs);
}

void
hca_memory_fini(struct hca_memory *memory)
{
	hca_memory_drop_others(memory, NULL);
	pthread_mutex_destroy(&memory->lock);
}
