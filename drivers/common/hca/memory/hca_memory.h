/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Memory keys. Memory is registered before a burst can meet it: all of DPDK's
 * heap and every mempool while the port runs or has RDMA queues, and what the
 * application maps. So bursts only read a table, in any process and without a lock.
 */

#ifndef HCA_MEMORY_H
#define HCA_MEMORY_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include <rte_byteorder.h>
#include <rte_mempool.h>

/* The table cannot grow, because it is changed from inside DPDK's allocator. */
#define HCA_MAX_REGIONS 4096u

struct ibv_pd;

enum hca_follower {
	HCA_FOR_ETHERNET = 1 << 0,
	HCA_FOR_RDMA = 1 << 1,
};

struct hca_key {
	uintptr_t start, end;
	rte_be32_t lkey;
};

struct hca_region {
	struct hca_key key;
	struct hca_mr *mr;
};

struct hca_memory {
	/* Odd while the table changes. A key copied under another version may be stale. */
	uint32_t version;
	uint32_t count;
	struct hca_region regions[HCA_MAX_REGIONS]; /* sorted and disjoint */

	pthread_mutex_t lock; /* among writers, all in the primary process */
	struct ibv_pd *pd;
	LIST_HEAD(, hca_mr) mrs;
	uint8_t followers; /* of enum hca_follower */
	bool heap_events;
};

static __rte_always_inline bool
hca_key_covers(const struct hca_key *key, uintptr_t addr, uint32_t len)
{
	return addr >= key->start && addr + len <= key->end;
}

static __rte_always_inline uint32_t
hca_memory_version(const struct hca_memory *memory)
{
	return __atomic_load_n(&memory->version, __ATOMIC_ACQUIRE);
}

/* Sets *key to the region around addr, if there is one. */
bool hca_memory_find(const struct hca_memory *memory, uintptr_t addr, struct hca_key *key);

/* The table's writers, in hca_memory.c. An owner is what memory was registered for. */
void hca_memory_init(struct hca_memory *memory);
void hca_memory_fini(struct hca_memory *memory);
/* The ranges outlast a device that is closed, and get new keys when it opens again. */
int hca_memory_attach(struct hca_memory *memory, struct ibv_pd *pd);
void hca_memory_detach(struct hca_memory *memory);
/* Puts a new key over the range, in place of any that it had. */
int hca_memory_claim(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner);
/* The same, unless one key covers it already. */
int hca_memory_cover(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner);
/* Registers the parts of the range that have no key. */
int hca_memory_fill(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner);
/* Takes the keys of this owner, or with NULL of any, off the range. Returns whether it had one. */
bool hca_memory_forget(struct hca_memory *memory, uintptr_t start, uintptr_t end,
		       const void *owner);
void hca_memory_drop_owner(struct hca_memory *memory, const void *owner);
void hca_memory_drop_others(struct hca_memory *memory, const void *owner);

/* What gets registered and when, in hca_memory_follow.c. */
int hca_memory_follow(struct hca_memory *memory, enum hca_follower follower);
/* Only once the adapter has let go of every buffer. The keys go with the last follower. */
void hca_memory_unfollow(struct hca_memory *memory, enum hca_follower follower);
/* Gives each buffer of a pool one key. Sets *key to the key of them all, or empties it. */
int hca_memory_add_rx_pool(struct hca_memory *memory, struct rte_mempool *pool,
			   struct hca_key *key);
/* Sets *key to one key over memory from rte_malloc(). */
int hca_memory_add_heap(struct hca_memory *memory, void *addr, size_t len, struct hca_key *key);
/* Sets *key to one key over a range that has several, because the heap grew beneath it. */
bool hca_memory_join(struct hca_memory *memory, uintptr_t addr, uint32_t len, struct hca_key *key);
/* For a pool that DPDK did not announce as it is now: one with pinned buffers, or not full. */
int hca_memory_add_tx_pool(struct hca_memory *memory, struct rte_mempool *pool);
int hca_memory_map(struct hca_memory *memory, void *addr, size_t len);
int hca_memory_unmap(struct hca_memory *memory, void *addr, size_t len);

#endif /* HCA_MEMORY_H */
