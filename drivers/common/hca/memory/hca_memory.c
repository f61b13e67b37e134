/* SPDX-License-Identifier: BSD-3-Clause */

/* The table of memory keys. */

#include <inttypes.h>

#include <rte_pause.h>

#include "memory/hca_memory.h"
#include "verbs/hca_verbs.h"

/* A registration. Freeing part of it leaves the rest in the table under the same key. */
struct hca_mr {
	LIST_ENTRY(hca_mr) next;
	struct ibv_mr *verbs; /* NULL while the device is closed */
	uintptr_t start, end;
	const void *owner;
	unsigned int regions;
	/* Another key took over memory in use, so posted WQEs may hold this one. */
	bool superseded;
};

/* The index of the first region that ends after addr. */
static uint32_t
search(const struct hca_memory *memory, uint32_t count, uintptr_t addr)
{
	uint32_t low = 0, high = count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (memory->regions[middle].key.end <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
hca_memory_find(const struct hca_memory *memory, uintptr_t addr, struct hca_key *key)
{
	for (;; rte_pause()) {
		uint32_t version = hca_memory_version(memory);
		uint32_t count = __atomic_load_n(&memory->count, __ATOMIC_RELAXED);
		uint32_t at = search(memory, count, addr);
		struct hca_key found = at < count ? memory->regions[at].key : (struct hca_key){0};

		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (version % 2 != 0 || version != hca_memory_version(memory))
			continue;
		if (!hca_key_covers(&found, addr, 1))
			return false;
		*key = found;
		return true;
	}
}

/* Called before and after a change. */
static void
step_version(struct hca_memory *memory)
{
	__atomic_fetch_add(&memory->version, 1, __ATOMIC_SEQ_CST);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static void
insert_at(struct hca_memory *memory, uint32_t at, struct hca_region region)
{
	struct hca_region *place = &memory->regions[at];

	memmove(place + 1, place, (memory->count - at) * sizeof(*place));
	*place = region;
	memory->count++;
	region.mr->regions++;
}

static void
remove_at(struct hca_memory *memory, uint32_t at)
{
	struct hca_region *place = &memory->regions[at];

	place->mr->regions--;
	memory->count--;
	memmove(place, place + 1, (memory->count - at) * sizeof(*place));
}

static bool
cut(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner, bool still_in_use)
{
	uint32_t at = search(memory, memory->count, start);
	bool any = false;

	while (at < memory->count && memory->regions[at].key.start < end) {
		struct hca_region *region = &memory->regions[at];
		struct hca_region upper = *region;

		if (owner != NULL && region->mr->owner != owner) {
			at++;
			continue;
		}
		any = true;
		region->mr->superseded |= still_in_use && region->mr->verbs != NULL;
		upper.key.start = end;
		if (region->key.start < start) {
			region->key.end = start;
			at++;
		} else {
			remove_at(memory, at);
		}
		if (upper.key.end <= end)
			continue;
		/* With no room the upper part loses its key, and its packets are counted. */
		if (memory->count < HCA_MAX_REGIONS)
			insert_at(memory, at, upper);
		else
			upper.mr->superseded = true;
	}
	return any;
}

static void
release_unused(struct hca_memory *memory)
{
	struct hca_mr *mr = LIST_FIRST(&memory->mrs);

	while (mr != NULL) {
		struct hca_mr *following = LIST_NEXT(mr, next);

		if (mr->regions == 0 && !mr->superseded) {
			LIST_REMOVE(mr, next);
			HCA_DESTROY(ibv_dereg_mr, mr->verbs);
			free(mr);
		}
		mr = following;
	}
}

static int
add(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner)
{
	struct hca_region region = {.key = {.start = start, .end = end}};
	char what[80];

	snprintf(what, sizeof(what), "register %zu bytes at 0x%" PRIxPTR, end - start, start);
	if (memory->pd == NULL)
		return hca_verbs_check(ENODEV, what);
	/* One more slot for the region that this one may split. */
	if (memory->count + 2 > HCA_MAX_REGIONS) {
		HCA_LOG(ERR, "cannot %s: all %u regions are in use; use fewer and larger ones",
			what, HCA_MAX_REGIONS);
		return -ENOSPC;
	}
	region.mr = calloc(1, sizeof(*region.mr));
	if (region.mr == NULL)
		return -ENOMEM;
	*region.mr = (struct hca_mr){.start = start, .end = end, .owner = owner};
	/* That windows may lie over it gives no peer any right. */
	region.mr->verbs = ibv_reg_mr(memory->pd, (void *)start, end - start,
				      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	if (region.mr->verbs == NULL) {
		int ret = hca_verbs_error(what);

		free(region.mr);
		return ret;
	}
	region.key.lkey = rte_cpu_to_be_32(region.mr->verbs->lkey);
	LIST_INSERT_HEAD(&memory->mrs, region.mr, next);
	step_version(memory);
	cut(memory, start, end, NULL, true);
	insert_at(memory, search(memory, memory->count, start), region);
	step_version(memory);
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
	struct hca_key key;

	if (hca_memory_find(memory, start, &key) && key.end >= end)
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
		struct hca_key next = {.start = end, .end = end};

		if (at < memory->count)
			next = memory->regions[at].key;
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
	step_version(memory);
	any = cut(memory, start, end, owner, false);
	step_version(memory);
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
	step_version(memory);
	for (uint32_t at = memory->count; at-- > 0;)
		if ((memory->regions[at].mr->owner != owner) == others)
			remove_at(memory, at);
	step_version(memory);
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
hca_memory_attach(struct hca_memory *memory, struct ibv_pd *pd)
{
	int ret = 0;

	pthread_mutex_lock(&memory->lock);
	memory->pd = pd;
	for (uint32_t at = 0; at < memory->count && ret == 0; at++) {
		const struct hca_region *region = &memory->regions[at];

		ret = add(memory, region->key.start, region->key.end, region->mr->owner);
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
		HCA_DESTROY(ibv_dereg_mr, mr->verbs);
		mr->superseded = false;
	}
	memory->pd = NULL;
	pthread_mutex_unlock(&memory->lock);
}

void
hca_memory_init(struct hca_memory *memory)
{
	pthread_mutex_init(&memory->lock, NULL);
	LIST_INIT(&memory->mrs);
}

void
hca_memory_fini(struct hca_memory *memory)
{
	hca_memory_drop_others(memory, NULL);
	pthread_mutex_destroy(&memory->lock);
}
