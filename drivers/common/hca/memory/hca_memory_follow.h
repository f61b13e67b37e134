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

enum hca_follower {
	HCA_FOR_ETHERNET = 1 << 0,
	HCA_FOR_RDMA = 1 << 1,
};

/* Registers the heap and the pools, and follows their changes from now on. */
int hca_memory_follow(struct hca_memory *memory, enum hca_follower follower);
/* Only once the adapter has let go of every buffer. The lkeys go with the last follower. */
void hca_memory_unfollow(struct hca_memory *memory, enum hca_follower follower);
/* Gives each buffer of a pool one lkey. Sets *range to the lkey of them all, or empties it. */
int hca_memory_add_rx_pool(struct hca_memory *memory, struct rte_mempool *pool,
			   struct hca_lkey_range *range);
/* Sets *range to one lkey over memory from rte_malloc(). */
int hca_memory_add_heap(struct hca_memory *memory, void *addr, size_t len,
			struct hca_lkey_range *range);
/* Sets *range to one lkey over a range that has several, because the heap grew beneath it. */
bool hca_memory_join(struct hca_memory *memory, uintptr_t addr, uint32_t len,
		     struct hca_lkey_range *range);
/* For a pool that DPDK did not announce as it is now: one with pinned buffers, or not full. */
int hca_memory_add_tx_pool(struct hca_memory *memory, struct rte_mempool *pool);
int hca_memory_map(struct hca_memory *memory, void *addr, size_t len);
int hca_memory_unmap(struct hca_memory *memory, void *addr, size_t len);

#endif /* HCA_MEMORY_FOLLOW_H */
