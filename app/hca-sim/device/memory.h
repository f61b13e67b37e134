/* SPDX-License-Identifier: BSD-3-Clause */

/* Memory regions and windows: the only way from a WQE or a frame to the program's buffers. */

#ifndef HCA_SIM_MEMORY_H
#define HCA_SIM_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <roce_qp.h>

#include "device/pages.h"
#include "device/report.h"

#define MKEY_TAG 0xffU
#define LKEY_END_OF_LIST 0x100
#define ANY_QUEUE 0xffffffU
/* Linux gives a window this many entries, and the model offers no longer list. */
#define WINDOW_ENTRIES 4

/* A pointer segment, decoded: struct mlx5_wqe_data_seg in rdma-core's mlx5dv.h. */
struct pointer {
	uint64_t address;
	uint32_t length;
	uint32_t key;
};

enum mkey_kind {
	MKEY_REGION, /* a range of this process */
	MKEY_WINDOW_1,
	MKEY_WINDOW_2, /* the peer may invalidate it */
	MKEY_PHYSICAL, /* its addresses are DMA addresses */
	MKEY_PAGES,
};

/* A memory key: a region or a window. Its number, `key`, is the lkey or rkey that names it. */
struct mkey {
	enum mkey_kind kind;
	uint64_t length;
	uint64_t address; /* of the first byte, in WQEs */
	uint32_t domain;
	uint32_t key;
	uint32_t rights; /* of enum roce_right */

	uint8_t *start;
	bool bindable;
	bool withdrawn; /* Its memory has been unmapped. */

	/* For keys that a command made. */
	uint8_t *(*reach)(uint64_t address, uint64_t length); /* as in struct firmware_host */
	struct page_list pages;
	uint64_t page_skew; /* the first byte's place in its page, less that of `address` */
	unsigned int port;
	bool fixed; /* no UMR may change it */
	bool remote_invalidate;

	/* For all but regions. A window's memory is that of its entries, joined in order. */
	bool free;
	uint32_t queue_number; /* the only one that may use it, or ANY_QUEUE */
	struct pointer entries[WINDOW_ENTRIES];
};

struct access {
	struct pointer pointer;
	uint32_t domain;
	uint32_t queue_number;
	enum roce_right right;
};

static inline bool
mkey_is_window(const struct mkey *mkey)
{
	return mkey->kind == MKEY_WINDOW_1 || mkey->kind == MKEY_WINDOW_2;
}

/* Whether a key's pages have a size that the adapter knows, and cover its length. */
bool mkey_has_enough_pages(const struct mkey *mkey);

/* A window begins free, and tied to no QP. */
static inline struct mkey
memory_new_window(enum mkey_kind kind)
{
	return (struct mkey){
		.kind = kind, .rights = ROCE_LOCAL_READ, .free = true, .queue_number = ANY_QUEUE};
}

/*
 * Sets mkey->key. The mkey must stay in place until it is deregistered. The front end has checked
 * that a region's memory exists, as the kernel does when it pins the pages.
 */
int memory_register(struct mkey *mkey);
/* This mkey takes the place of the registered one that has its index. */
void memory_move(struct mkey *mkey);
void memory_deregister(const struct mkey *mkey);

/* Finds the mkey by its index alone, and ignores the tag in the key's low byte. */
struct mkey *memory_find(uint32_t key);

/* The range is about to be unmapped, so peers lose their rights to every region that touches it. */
void memory_withdraw(const void *start, size_t length);

/* Whether a window with these rights may lie over the entry. Returns 0, or -EINVAL and a violation.
 */
int memory_check_entry(const struct pointer *entry, uint32_t domain, uint32_t rights,
		       struct violation *violation);

/* Checks the whole range. Returns its first byte and how many follow it, or NULL and a violation.
 */
uint8_t *memory_map(const struct access *access, uint32_t *contiguous, struct violation *violation);

/* These serve a pointer segment whose queue no window is bound to. Each may find a violation. */

/*
 * The bytes that it names, or NULL. If they are scattered they are copied to `spare`, which has
 * room for them.
 */
const uint8_t *memory_view(const struct pointer *pointer, uint32_t domain, uint8_t *spare,
			   struct violation *violation);
/* Both return 0 or -EINVAL. The second checks the whole segment, and writes a part of it. */
int memory_read(const struct pointer *pointer, uint32_t domain, uint8_t *to,
		struct violation *violation);
int memory_write(const struct pointer *pointer, uint32_t domain, uint32_t offset,
		 const uint8_t *from, uint32_t length, struct violation *violation);

static inline bool
memory_overlaps(const void *a, size_t a_length, const void *b, size_t b_length)
{
	return (uintptr_t)a < (uintptr_t)b + b_length && (uintptr_t)b < (uintptr_t)a + a_length;
}

#endif /* HCA_SIM_MEMORY_H */
