/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_eal.h>

#include "memory/hca_lkey_cache.h"
#include "memory/hca_memory.h"
#include "memory/hca_memory_follow.h"

bool
hca_lkey_cache_load_pool(struct hca_lkey_cache *cache, struct rte_mbuf *seg, uintptr_t addr)
{
	struct rte_mempool *pool = (RTE_MBUF_CLONED(seg) ? rte_mbuf_from_indirect(seg) : seg)->pool;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY || pool == cache->unregistered_pool)
		return false;
	if (hca_memory_add_tx_pool(cache->memory, pool) == 0 && hca_lkey_cache_load(cache, addr))
		return true;
	cache->unregistered_pool = pool;
	return false;
}

bool
hca_lkey_cache_load_whole(struct hca_lkey_cache *cache, uintptr_t addr, uint32_t len)
{
	return hca_lkey_cache_load(cache, addr) &&
	       (hca_lkey_holds(&cache->recent, addr, len) ||
		hca_memory_join(cache->memory, addr, len, &cache->recent));
}
