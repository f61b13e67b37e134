/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_malloc.h>

#include "tool/commands.h"
#include "pools.h"

#define CACHE 64
#define SMALL_BUFFER (RTE_PKTMBUF_HEADROOM + 512)
#define SMALL_PRIVATE 24

struct external_buffer {
	struct rte_mbuf_ext_shared_info shared;
	struct pools *pools;
	void (*free)(void *buffer);
	uint8_t bytes[];
};

int
pools_create(struct pools *pools, const char *name)
{
	struct rte_pktmbuf_extmem pinned = {
		.buf_iova = RTE_BAD_IOVA,
		.buf_len = (size_t)POOL_MBUFS * RTE_MBUF_DEFAULT_BUF_SIZE,
		.elt_size = RTE_MBUF_DEFAULT_BUF_SIZE,
	};
	char names[POOL_KINDS][RTE_MEMPOOL_NAMESIZE];

	*pools = (struct pools){.pinned_memory = aligned_alloc(RTE_PGSIZE_64K, PINNED_BYTES)};
	/* The last buffer ends with its page, as net_mlx5 needs. */
	if (pools->pinned_memory != NULL &&
	    rte_extmem_register(pools->pinned_memory, PINNED_BYTES, NULL, 0, RTE_PGSIZE_64K) == 0)
		pinned.buf_ptr = RTE_PTR_ADD(pools->pinned_memory, PINNED_BYTES - pinned.buf_len);
	for (int i = 0; i < POOL_KINDS; i++)
		snprintf(names[i], sizeof(names[i]), "%s%d", name, i);
	pools->pool[POOL_PLAIN] = rte_pktmbuf_pool_create(names[POOL_PLAIN], POOL_MBUFS, CACHE, 0,
							  RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	pools->pool[POOL_SMALL] = rte_pktmbuf_pool_create(
		names[POOL_SMALL], POOL_MBUFS, 0, SMALL_PRIVATE, SMALL_BUFFER, SOCKET_ID_ANY);
	if (pinned.buf_ptr != NULL)
		pools->pool[POOL_PINNED] =
			rte_pktmbuf_pool_create_extbuf(names[POOL_PINNED], POOL_MBUFS, CACHE, 0,
						       pinned.elt_size, SOCKET_ID_ANY, &pinned, 1);
	for (int i = 0; i < POOL_KINDS; i++)
		if (pools->pool[i] == NULL)
			return fail(ENOMEM, "cannot create the mempools; give EAL -m 128 or more");
	return 0;
}

void
pools_free(struct pools *pools)
{
	for (int i = 0; i < POOL_KINDS; i++)
		rte_mempool_free(pools->pool[i]);
	if (pools->pinned_memory != NULL)
		rte_extmem_unregister(pools->pinned_memory, PINNED_BYTES);
	free(pools->pinned_memory);
}

/* Each mbuf is checked, because a leak and a double free would cancel out in a count. */
static int
check_full(struct rte_mempool *pool)
{
	static struct rte_mbuf *mbufs[POOL_MBUFS + 1];
	unsigned int count = 0, sound = 0;

	/* Threads that have ended leave their caches behind. */
	for (unsigned int lcore = 0; lcore < RTE_MAX_LCORE && pool->cache_size != 0; lcore++)
		rte_mempool_cache_flush(rte_mempool_default_cache(pool, lcore), pool);
	while (count < RTE_DIM(mbufs) && rte_mempool_get(pool, (void **)&mbufs[count]) == 0)
		mbufs[count++]->hash.usr = 0;
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];

		sound += mbuf->hash.usr++ == 0 && mbuf->pool == pool && mbuf->next == NULL &&
			 mbuf->nb_segs == 1 && rte_mbuf_refcnt_read(mbuf) == 1 &&
			 mbuf->buf_len == rte_pktmbuf_data_room_size(pool);
	}
	rte_mempool_put_bulk(pool, (void **)mbufs, count);
	if (count != POOL_MBUFS || sound != count)
		return fail(EIO, "pool %s holds %u mbufs of %u, and %u are repeated or unclean",
			    pool->name, count, POOL_MBUFS, count - sound);
	return 0;
}

int
pools_check_full(const struct pools *pools)
{
	for (int i = 0; i < POOL_KINDS; i++)
		if (check_full(pools->pool[i]) < 0)
			return -EIO;
	if (pools->external_buffers != 0)
		return fail(EIO, "%u external buffers were never freed", pools->external_buffers);
	return 0;
}

static void
free_external(void *bytes __rte_unused, void *opaque)
{
	struct external_buffer *buffer = opaque;

	__atomic_fetch_sub(&buffer->pools->external_buffers, 1, __ATOMIC_RELAXED);
	buffer->free(buffer);
}

bool
pools_attach_external(struct pools *pools, struct rte_mbuf *mbuf, uint16_t len, bool registered)
{
	size_t size = sizeof(struct external_buffer) + len;
	struct external_buffer *buffer = registered ? rte_malloc(NULL, size, 0) : malloc(size);

	if (buffer == NULL)
		return false;
	*buffer = (struct external_buffer){
		.shared = {.free_cb = free_external, .fcb_opaque = buffer, .refcnt = 1},
		.pools = pools,
		.free = registered ? rte_free : free,
	};
	__atomic_fetch_add(&pools->external_buffers, 1, __ATOMIC_RELAXED);
	rte_pktmbuf_attach_extbuf(mbuf, buffer->bytes, RTE_BAD_IOVA, len, &buffer->shared);
	return true;
}
