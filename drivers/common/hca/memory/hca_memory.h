/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The port's table of lkeys. An lkey is the number by which a WQE names registered memory. Bursts
 * only read the table, in any process and without a lock.
 */

#ifndef HCA_MEMORY_H
#define HCA_MEMORY_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include <rte_byteorder.h>
#include <rte_seqcount.h>

/* The table cannot grow, because it is changed from inside DPDK's allocator. */
#define HCA_MAX_LKEY_RANGES 4096u

/* How the table registers memory. The device supplies these, so that it needs no verbs. */
struct hca_registrar {
	/* Sets the registration's handle and its lkey. Logs a failure as "cannot <what>". */
	int (*reg)(void *domain, uintptr_t start, size_t len, const char *what, void **handle,
		   uint32_t *lkey);
	void (*dereg)(void *handle);
};

struct hca_lkey_range {
	uintptr_t start, end;
	rte_be32_t lkey;
};

struct hca_lkey_entry {
	struct hca_lkey_range range;
	struct hca_mr *mr;
};

struct hca_memory {
	/* It changes with the table, so an lkey copied at another version may be stale. */
	rte_seqcount_t version;
	uint32_t count;
	struct hca_lkey_entry entries[HCA_MAX_LKEY_RANGES]; /* sorted and disjoint */

	pthread_mutex_t lock; /* among writers, all in the primary process */
	const struct hca_registrar *registrar;
	void *domain; /* NULL while the device is closed */
	LIST_HEAD(, hca_mr) mrs;
	uint8_t followers; /* of enum hca_follower */
	bool heap_events;
};

static __rte_always_inline bool
hca_lkey_covers(const struct hca_lkey_range *range, uintptr_t addr, uint32_t len)
{
	return addr >= range->start && addr + len <= range->end;
}

static __rte_always_inline uint32_t
hca_memory_version(const struct hca_memory *memory)
{
	return rte_seqcount_read_begin(&memory->version);
}

/* Sets *range to the range around addr, if there is one. */
bool hca_memory_find(const struct hca_memory *memory, uintptr_t addr, struct hca_lkey_range *range);

/* The rest changes the table. An owner is what the memory was registered for, such as a pool. */
void hca_memory_init(struct hca_memory *memory, const struct hca_registrar *registrar);
void hca_memory_fini(struct hca_memory *memory);
/* The ranges outlast a device that is closed, and get new lkeys when it opens again. */
int hca_memory_attach(struct hca_memory *memory, void *domain);
void hca_memory_detach(struct hca_memory *memory);
/* Puts a new lkey over the range, in place of any that it had. */
int hca_memory_claim(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner);
/* The same, unless one lkey covers it already. */
int hca_memory_cover(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner);
/* Registers the parts of the range that have no lkey. */
int hca_memory_fill(struct hca_memory *memory, uintptr_t start, uintptr_t end, const void *owner);
/* Takes the lkeys of this owner, or with NULL of any, off the range. Returns whether it had one. */
bool hca_memory_forget(struct hca_memory *memory, uintptr_t start, uintptr_t end,
		       const void *owner);
void hca_memory_drop_owner(struct hca_memory *memory, const void *owner);
void hca_memory_drop_others(struct hca_memory *memory, const void *owner);

#endif /* HCA_MEMORY_H */
