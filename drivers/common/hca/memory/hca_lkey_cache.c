/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_cycles.h>
#include <rte_eal.h>

#include "memory/hca_lkey_cache.h"
#include "memory/hca_memory.h"
#include "memory/hca_memory_follow.h"

#define RETRIES_PER_SECOND 10

static bool
load_any(struct hca_lkey_cache *cache, uintptr_t addr)
{
	return hca_lkey_cache_load(cache, addr) ||
	       hca_memory_find_claim(cache->memory, (struct hca_span){addr, addr + 1},
				     &cache->recent);
}

bool
hca_lkey_cache_load_pool(struct hca_lkey_cache *cache, struct rte_mbuf *seg, uintptr_t addr)
{
	struct rte_mempool *pool = (RTE_MBUF_CLONED(seg) ? rte_mbuf_from_indirect(seg) : seg)->pool;
	const bool due = rte_get_timer_cycles() >= cache->retry_at;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY || addr == UINTPTR_MAX)
		return false;
	if (load_any(cache, addr))
		return true;
	if (due || pool != cache->tried_pool || pool->populated_size != cache->tried_size) {
		if (hca_memory_add_tx_pool(cache->memory, pool) == 0 && load_any(cache, addr))
			return true;
		cache->tried_pool = pool;
		cache->tried_size = pool->populated_size;
	}
	if (!due)
		return false;
	/* An external buffer, such as a clone's of a pinned mbuf, does not say whose it is. */
	(void)hca_memory_catch_up(cache->memory);
	if (load_any(cache, addr))
		return true;
	cache->retry_at = rte_get_timer_cycles() + rte_get_timer_hz() / RETRIES_PER_SECOND;
	return false;
}

bool
hca_lkey_cache_load_whole(struct hca_lkey_cache *cache, uintptr_t addr, uint32_t len)
{
	struct hca_lkey_range range;

	if (hca_lkey_cache_load(cache, addr) && hca_lkey_holds(&cache->recent, addr, len))
		return true;
	if (rte_eal_process_type() != RTE_PROC_PRIMARY ||
	    hca_memory_add_buffer(cache->memory, addr, len, &range) != 0)
		return false;
	cache->recent = range;
	return true;
}
