/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Decides what gets an lkey, and when. Memory is registered before a burst can meet it: all of
 * DPDK's heap and every mempool while the port runs or has RDMA queues, and whatever the
 * application maps.
 */

#ifndef HCA_MEMORY_FOLLOW_H
#define HCA_MEMORY_FOLLOW_H

#include <rte_mempool.h>

#include "memory/hca_memory.h"

/* Registers the heap and the pools, and follows their changes from now on. */
int hca_memory_follow(struct hca_memory *memory);
/* Only once the adapter has let go of every buffer. Only maps keep their lkeys. */
void hca_memory_unfollow(struct hca_memory *memory);
/* The same for the twin of this table, which has the maps only while it follows. */
int hca_memory_follow_twin(struct hca_memory *memory);
void hca_memory_unfollow_twin(struct hca_memory *memory);
/* Registers what DPDK has not announced, and what could not be registered before. */
int hca_memory_catch_up(struct hca_memory *memory);
/*
 * Gives each buffer of a pool one lkey. An lkey over a pool's memory lasts as long as the pool.
 * Sets *range to the lkey of all buffers that the pool will ever have, or empties it.
 */
int hca_memory_add_rx_pool(struct hca_memory *memory, struct rte_mempool *pool,
			   struct hca_lkey_range *range);
/* For a pool that DPDK did not announce as it is now: one with pinned buffers, or not full. */
int hca_memory_add_tx_pool(struct hca_memory *memory, struct rte_mempool *pool);
/*
 * Sets *range to one lkey over a buffer, even if the table has several or none there. The range is
 * empty if the lkey may serve this buffer alone.
 */
int hca_memory_add_buffer(struct hca_memory *memory, uintptr_t addr, size_t len,
			  struct hca_lkey_range *range);
/* Keeps one lkey over a block from rte_malloc(), until the second function frees it. */
int hca_memory_add_area(struct hca_memory *memory, void *area, size_t len,
			struct hca_lkey_range *range);
void hca_memory_free_area(struct hca_memory *memory, void *area);
int hca_memory_map(struct hca_memory *memory, void *addr, size_t len);
int hca_memory_unmap(struct hca_memory *memory, void *addr, size_t len);

#endif /* HCA_MEMORY_FOLLOW_H */
