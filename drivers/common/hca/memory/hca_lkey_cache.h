/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A queue's copy of the two lkeys that it used last, which spares its bursts a search of the
 * port's table. Two suffice for headers and payloads that come from different pools.
 */

#ifndef HCA_LKEY_CACHE_H
#define HCA_LKEY_CACHE_H

#include <rte_mbuf.h>

#include "memory/hca_memory.h"

/* It starts zeroed, except for memory. */
struct hca_lkey_cache {
	struct hca_lkey_range recent, previous;
	uint32_t version; /* of the table, when the cache was last emptied */
	struct hca_memory *memory;
	/* After a vain search at this version, the next waits until then or for a fuller pool. */
	uint64_t retry_at;
	const struct rte_mempool *tried_pool;
	uint32_t tried_size;
};

static __rte_always_inline bool
hca_lkey_cache_is_stale(const struct hca_lkey_cache *cache)
{
	return cache->version != hca_memory_version(cache->memory);
}

static __rte_always_inline void
hca_lkey_cache_empty(struct hca_lkey_cache *cache)
{
	*cache = (struct hca_lkey_cache){.version = hca_memory_version(cache->memory),
					 .memory = cache->memory};
}

/* A burst calls this before its first look-up. */
static __rte_always_inline void
hca_lkey_cache_check(struct hca_lkey_cache *cache)
{
	if (unlikely(hca_lkey_cache_is_stale(cache)))
		hca_lkey_cache_empty(cache);
}

/* Makes the range around addr the recent one. Returns false if addr has no lkey. */
static inline bool
hca_lkey_cache_load(struct hca_lkey_cache *cache, uintptr_t addr)
{
	struct hca_lkey_range range = cache->previous;

	if ((addr < range.start || addr >= range.end) &&
	    !hca_memory_find(cache->memory, addr, &range))
		return false;
	cache->previous = cache->recent;
	cache->recent = range;
	return true;
}

/*
 * The same for data of an mbuf whose pool DPDK never announced, because it is not full or has
 * pinned buffers. It registers what is missing, so it calls verbs and takes the table's lock.
 */
__rte_cold bool hca_lkey_cache_load_pool(struct hca_lkey_cache *cache, struct rte_mbuf *seg,
					 uintptr_t addr);
/* The slow part of hca_lkey_cache_find(). */
bool hca_lkey_cache_load_whole(struct hca_lkey_cache *cache, uintptr_t addr, uint32_t len);

/* Like hca_lkey_covers(), but also right for a wild address, at which addr + len wraps. */
static __rte_always_inline bool
hca_lkey_holds(const struct hca_lkey_range *range, uintptr_t addr, uint32_t len)
{
	return addr - range->start < range->end - range->start && addr + len <= range->end;
}

/* Makes the recent lkey one that covers all of the data. Returns false if none can. */
static __rte_always_inline bool
hca_lkey_cache_find(struct hca_lkey_cache *cache, uintptr_t addr, uint32_t len)
{
	return likely(hca_lkey_holds(&cache->recent, addr, len)) ||
	       hca_lkey_cache_load_whole(cache, addr, len);
}

#endif /* HCA_LKEY_CACHE_H */
