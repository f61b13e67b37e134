/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The port's table of lkeys. An lkey is the number by which a WQE names registered memory. Bursts
 * only read the table, in any process and without a lock.
 *
 * Behind the table are claims. A claim says that a holder, such as a pool, needs a range under one
 * MR. Claims may overlap and share MRs, and an MR ends with its last claim. The table shows one
 * claim for each address.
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
	int (*dereg)(void *handle);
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
	LIST_HEAD(hca_claims, hca_claim) claims;
	struct hca_mr *refused;	 /* unclaimed MRs that the adapter would not deregister */
	struct hca_memory *twin; /* another table, which needs this one's maps while it follows */
	bool following;
	bool heap_events;
};

static __rte_always_inline bool
hca_lkey_covers(const struct hca_lkey_range *range, uintptr_t addr, size_t len)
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

enum hca_holder_kind {
	HCA_HOLDER_HEAP = 1 << 0,
	HCA_HOLDER_POOL = 1 << 1,
	HCA_HOLDER_MAP = 1 << 2,
	/* One buffer across several lkeys. The table never shows it, and it ends with any page. */
	HCA_HOLDER_BUFFER = 1 << 3,
	HCA_HOLDER_ANY = (1 << 4) - 1,
};

/* To select holders, kind may have several bits, and an id of 0 stands for all. */
struct hca_holder {
	unsigned int kind;
	uintptr_t id; /* the address of a pool, a map or a buffer */
	size_t len;   /* of a map or a buffer */
};

struct hca_span {
	uintptr_t start, end;
};

#define HCA_EVERYWHERE ((struct hca_span){0, UINTPTR_MAX})

enum hca_claim_flag {
	HCA_CLAIM_BORROW = 1 << 0,   /* Share an MR that covers the range, if there is one. */
	HCA_CLAIM_REGISTER = 1 << 1, /* Otherwise make one. */
	HCA_CLAIM_ON_TOP = 1 << 2,   /* Show it in place of other lkeys, not only between them. */
};

/* The rest is for the primary process, and takes the table's lock. */
void hca_memory_init(struct hca_memory *memory, const struct hca_registrar *registrar);
void hca_memory_fini(struct hca_memory *memory);
/* The claims outlast a device that is closed, and get new lkeys when it opens again. */
int hca_memory_attach(struct hca_memory *memory, void *domain);
void hca_memory_detach(struct hca_memory *memory);
/* Sets *range, unless it is NULL. A full table refuses only maps, and hides other claims. */
int hca_memory_claim(struct hca_memory *memory, struct hca_holder holder, struct hca_span span,
		     unsigned int flags, struct hca_lkey_range *range);
/* Registers the parts of the heap's span that have no claim. Its first `head` bytes go apart. */
int hca_memory_claim_heap(struct hca_memory *memory, struct hca_span span, size_t head);
/* Like hca_memory_find() for a whole span, but it also sees the claims that the table hides. */
bool hca_memory_find_claim(struct hca_memory *memory, struct hca_span span,
			   struct hca_lkey_range *range);
bool hca_memory_has_claim(struct hca_memory *memory, struct hca_holder holder,
			  struct hca_span span);
/* Lets the heir keep those of the leaver's lkeys that WQEs may name for data in the span. */
void hca_memory_bequeath(struct hca_memory *memory, struct hca_holder leaver,
			 struct hca_holder heir, struct hca_span span);
/* Ends the holder's claims on the span. Maps that remain inherit as above. */
void hca_memory_release(struct hca_memory *memory, struct hca_holder holder, struct hca_span span);
/* Gives the twin a claim for each map. */
int hca_memory_copy_maps(struct hca_memory *memory);
/* Makes queues empty their caches. */
void hca_memory_touch(struct hca_memory *memory);

#endif /* HCA_MEMORY_H */
