/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>

#include "device/rdma/umr.h"

/* Offsets in the WQE: mlx5_wqe_umr_ctrl_seg and mlx5_wqe_mkey_context_seg in rdma-core's mlx5dv.h.
 */
enum {
	CURRENT_MKEY = 12,
	FLAGS = 16,
	ENTRY_COUNT = 20,
	ENTRY_OFFSET = 22,
	MASK = 24,
	CONTEXT_FREE = 64,
	CONTEXT_RIGHTS = 66,
	CONTEXT_QUEUE_AND_TAG = 68,
	CONTEXT_START = 80,
	CONTEXT_LENGTH = 88,
	ENTRIES = 128,
};

enum {
	FLAG_CHECK_QUEUE = 0x08,
	FLAG_OFFSET_VALID = 0x10,
	FLAG_CHECK_FREE = 0x20,
	FLAG_INLINE = 0x80,
	FLAGS_KNOWN = FLAG_CHECK_QUEUE | FLAG_OFFSET_VALID | FLAG_CHECK_FREE | FLAG_INLINE,
};

enum {
	MASK_LENGTH = 1 << 0,
	MASK_START = 1 << 6,
	MASK_TAG = 1 << 13,
	MASK_QUEUE = 1 << 14,
	MASK_RIGHTS = 0xf << 18,
	MASK_FREE = 1 << 29,
	MASK_KNOWN = MASK_LENGTH | MASK_START | MASK_TAG | MASK_QUEUE | MASK_RIGHTS | MASK_FREE,
};

#define IS_FREE 0x40
#define MAX_ENTRY_LENGTH (1U << 31)

/* Local write, remote read, remote write and atomic are in this order everywhere. */
#define FIRST_RIGHT_IN_MASK (1 << 18)
#define FIRST_RIGHT_IN_CONTEXT 0x08

static uint32_t
rights_from(uint64_t bits, uint32_t first)
{
	return (bits / first & 0xf) * ROCE_LOCAL_WRITE;
}

static int
parse_entries(const uint8_t *bytes, const struct wqe_control *control, struct umr *umr,
	      struct violation *violation)
{
	uint32_t count = load_be16(bytes + ENTRY_COUNT);

	if (count % DS_PER_WQEBB != 0 || control->ds != ENTRIES / DS_SIZE + count)
		return violation_set(
			violation, SYNDROME_BAD_WQE,
			"the entry count, %u, must be DS %u less 8, and a multiple of 4", count,
			control->ds);
	if (count > WINDOW_ENTRIES || (count != 0 && (umr->flags & FLAG_OFFSET_VALID) &&
				       load_be16(bytes + ENTRY_OFFSET) != 0))
		return violation_set(violation, SYNDROME_BIND,
				     "a window has room for %u entries, from offset 0",
				     WINDOW_ENTRIES);
	umr->entry_count = count;
	for (size_t i = 0; i < count; i++) {
		umr->wanted.entries[i] = wqe_read_pointer(bytes + ENTRIES + i * DS_SIZE);
		if (umr->wanted.entries[i].length > MAX_ENTRY_LENGTH)
			return violation_set(violation, SYNDROME_BIND, "entry %zu exceeds 2 GiB",
					     i);
	}
	return 0;
}

int
umr_parse(const uint8_t *bytes, const struct wqe_control *control, struct umr *umr,
	  struct violation *violation)
{
	if (control->ds < ENTRIES / DS_SIZE)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "DS %u leaves no room for the key context", control->ds);
	*umr = (struct umr){
		.mask = load_be64(bytes + MASK),
		.key = load_be32(bytes + CURRENT_MKEY),
		.flags = bytes[FLAGS],
		.wanted.free = bytes[CONTEXT_FREE] & IS_FREE,
		.wanted.rights = rights_from(bytes[CONTEXT_RIGHTS], FIRST_RIGHT_IN_CONTEXT),
		.wanted.queue_number = load_be32(bytes + CONTEXT_QUEUE_AND_TAG) >> 8,
		.wanted.key = load_be32(bytes + CONTEXT_QUEUE_AND_TAG) & MKEY_TAG,
		.wanted.address = load_be64(bytes + CONTEXT_START),
		.wanted.length = load_be64(bytes + CONTEXT_LENGTH),
	};
	if ((umr->flags & ~FLAGS_KNOWN) || !(umr->flags & FLAG_INLINE) ||
	    (umr->mask & ~(uint64_t)MASK_KNOWN))
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "flags %#x with mask %#" PRIx64
				     " are no bind, list or invalidation",
				     umr->flags, umr->mask);
	return parse_entries(bytes, control, umr, violation);
}

static bool
serves_queue(const struct mkey *window, uint32_t queue_number)
{
	return window->queue_number == ANY_QUEUE || window->queue_number == queue_number;
}

static struct mkey
changed(struct mkey window, const struct umr *umr)
{
	const struct mkey *wanted = &umr->wanted;
	uint32_t rights = rights_from(umr->mask, FIRST_RIGHT_IN_MASK);

	window.rights = (window.rights & ~rights) | (wanted->rights & rights);
	if (umr->mask & MASK_LENGTH)
		window.length = wanted->length;
	if (umr->mask & MASK_START)
		window.address = wanted->address;
	if (umr->mask & MASK_TAG)
		window.key = (window.key & ~MKEY_TAG) | wanted->key;
	if (umr->mask & MASK_QUEUE)
		window.queue_number = wanted->queue_number;
	if (umr->mask & MASK_FREE)
		window.free = wanted->free;
	if (umr->entry_count != 0)
		memcpy(window.entries, wanted->entries, sizeof(window.entries));
	return window;
}

static int
check_entries(const struct mkey *window, struct violation *violation)
{
	uint64_t length = 0;

	for (size_t i = 0; i < WINDOW_ENTRIES; i++) {
		const struct pointer *entry = &window->entries[i];

		if (entry->length != 0 &&
		    memory_check_entry(entry, window->domain, window->rights, violation) < 0) {
			violation->syndrome = SYNDROME_BIND;
			return -EINVAL;
		}
		length += entry->length;
	}
	if (window->length > length)
		return violation_set(violation, SYNDROME_BIND,
				     "a window of %" PRIu64 " bytes exceeds its entries, %" PRIu64
				     " bytes",
				     window->length, length);
	return 0;
}

/* The tag of the current key is not compared: libmlx5 gives a stale one after an invalidation. */
int
umr_apply(const struct umr *umr, uint32_t domain, uint32_t queue_number,
	  struct violation *violation)
{
	struct mkey *window = memory_find(umr->key);
	struct mkey result;

	if (window == NULL || window->kind == MKEY_REGION || window->domain != domain)
		return violation_set(violation, SYNDROME_BIND,
				     "key %#x names no window of this protection domain", umr->key);
	if ((umr->flags & FLAG_CHECK_FREE) && !window->free)
		return violation_set(violation, SYNDROME_BIND,
				     "window %#x is bound; invalidate it first", window->key);
	if ((umr->flags & FLAG_CHECK_QUEUE) && !window->free && !serves_queue(window, queue_number))
		return violation_set(violation, SYNDROME_BIND, "window %#x is bound to QP %#x",
				     window->key, window->queue_number);
	result = changed(*window, umr);
	if (!result.free && check_entries(&result, violation) < 0)
		return -EINVAL;
	*window = result;
	TRACE("key %#x: %s, %" PRIu64 " bytes at %#" PRIx64 ", rights %#x", window->key,
	      window->free ? "free" : "bound", window->length, window->address, window->rights);
	return 0;
}

bool
window_invalidate(uint32_t key, uint32_t domain, uint32_t queue_number)
{
	struct mkey *window = memory_find(key);

	if (window == NULL || window->kind != MKEY_WINDOW_2 || window->key != key || window->free ||
	    window->domain != domain || !serves_queue(window, queue_number))
		return false;
	window->free = true;
	window->queue_number = ANY_QUEUE;
	return true;
}
