/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "device/rdma/umr.h"

/* Offsets in the WQE: mlx5_wqe_umr_ctrl_seg and mlx5_mkey_seg in Linux's mlx5/qp.h and device.h. */
enum {
	CURRENT_MKEY = 12,
	FLAGS = 16,
	ENTRY_COUNT = 20,
	ENTRY_OFFSET = 22,
	MASK = 24,
	ENTRY_OFFSET_HIGH = 32,
	CONTEXT_FREE = 64,
	CONTEXT_RIGHTS = 66,
	CONTEXT_QUEUE_AND_TAG = 68,
	CONTEXT_FLAGS_AND_DOMAIN = 76,
	CONTEXT_START = 80,
	CONTEXT_LENGTH = 88,
	CONTEXT_LOG_PAGE_SIZE = 123,
	ENTRIES = 128,
};

enum {
	FLAG_CHECK_QUEUE = 0x08,
	FLAG_OFFSET_VALID = 0x10,
	FLAG_NEEDS_FREE = 0x20,
	FLAG_NEEDS_IN_USE = 0x40,
	FLAG_INLINE = 0x80,
	FLAGS_KNOWN = FLAG_CHECK_QUEUE | FLAG_OFFSET_VALID | FLAG_NEEDS_FREE | FLAG_NEEDS_IN_USE |
		      FLAG_INLINE,
};

enum {
	MASK_LENGTH = 1 << 0,
	MASK_PAGE_SIZE = 1 << 1,
	MASK_START = 1 << 6,
	MASK_DOMAIN = 1 << 7,
	MASK_REMOTE_INVALIDATE = 1 << 8,
	MASK_TAG = 1 << 13,
	MASK_QUEUE = 1 << 14,
	MASK_RIGHTS = 0x1f << 17,
	MASK_SMALL_FENCE = 1 << 23, /* The model reorders nothing, so it need not keep this. */
	MASK_FREE = 1 << 29,
	MASK_FOR_ALL = MASK_LENGTH | MASK_START | MASK_TAG | MASK_QUEUE | MASK_RIGHTS | MASK_FREE,
	MASK_FOR_KERNEL = MASK_PAGE_SIZE | MASK_DOMAIN | MASK_REMOTE_INVALIDATE | MASK_SMALL_FENCE,
};

#define IS_FREE 0x40
#define REMOTE_INVALIDATE (1U << 24)
#define LOG_PAGE_SIZE_BITS 0x1f
#define MAX_ENTRY_LENGTH (1U << 31)

/* Local read and write, then remote read, write and atomic are in this order everywhere. */
#define FIRST_RIGHT_IN_MASK (1 << 17)
#define FIRST_RIGHT_IN_CONTEXT 0x04

static uint32_t
rights_from(uint64_t bits, uint32_t first)
{
	return (bits / first & 0x1f) * ROCE_LOCAL_READ;
}

static int
parse_list(const uint8_t *bytes, const struct wqe_control *control, struct umr *umr,
	   struct violation *violation)
{
	const uint32_t count = load_be16(bytes + ENTRY_COUNT);
	const uint32_t segments = control->ds - ENTRIES / DS_SIZE;

	umr->list_size = count * DS_SIZE;
	if (umr->flags & FLAG_OFFSET_VALID)
		umr->list_offset = ((uint64_t)load_be32(bytes + ENTRY_OFFSET_HIGH) << 16 |
				    load_be16(bytes + ENTRY_OFFSET)) *
				   DS_SIZE;
	if (!(umr->flags & FLAG_INLINE)) {
		if (segments == 1)
			umr->list_pointer = wqe_read_pointer(bytes + ENTRIES);
		if (segments != 1 || count % DS_PER_WQEBB != 0 ||
		    umr->list_pointer.length != umr->list_size)
			return violation_set(violation, SYNDROME_BAD_WQE,
					     "a list that is not inline needs one pointer to all "
					     "its entries, and they must fill blocks of 64 bytes");
		return 0;
	}
	if (count % DS_PER_WQEBB != 0 || segments != count)
		return violation_set(
			violation, SYNDROME_BAD_WQE,
			"the entry count, %u, must be DS %u less 8, and a multiple of 4", count,
			control->ds);
	if (count > WINDOW_ENTRIES)
		return violation_set(violation, SYNDROME_BIND, "a window has room for %u entries",
				     WINDOW_ENTRIES);
	memcpy(umr->inline_list, bytes + ENTRIES, umr->list_size);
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
		.free = bytes[CONTEXT_FREE] & IS_FREE,
		.remote_invalidate =
			load_be32(bytes + CONTEXT_FLAGS_AND_DOMAIN) & REMOTE_INVALIDATE,
		.tag = load_be32(bytes + CONTEXT_QUEUE_AND_TAG) & MKEY_TAG,
		.log_page_size = bytes[CONTEXT_LOG_PAGE_SIZE] & LOG_PAGE_SIZE_BITS,
		.rights = rights_from(bytes[CONTEXT_RIGHTS], FIRST_RIGHT_IN_CONTEXT),
		.domain = load_be32(bytes + CONTEXT_FLAGS_AND_DOMAIN) & (REMOTE_INVALIDATE - 1),
		.queue_number = load_be32(bytes + CONTEXT_QUEUE_AND_TAG) >> 8,
		.address = load_be64(bytes + CONTEXT_START),
		.length = load_be64(bytes + CONTEXT_LENGTH),
	};
	if ((umr->flags & ~FLAGS_KNOWN) ||
	    (umr->mask & ~(uint64_t)(MASK_FOR_ALL | MASK_FOR_KERNEL)))
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "flags %#x with mask %#" PRIx64
				     " are no bind, list or invalidation",
				     umr->flags, umr->mask);
	return parse_list(bytes, control, umr, violation);
}

static bool
serves_queue(const struct mkey *window, uint32_t queue_number)
{
	return window->queue_number == ANY_QUEUE || window->queue_number == queue_number;
}

static struct mkey
changed(struct mkey mkey, const struct umr *umr)
{
	uint32_t rights = rights_from(umr->mask, FIRST_RIGHT_IN_MASK);

	mkey.rights = (mkey.rights & ~rights) | (umr->rights & rights);
	if (umr->mask & MASK_LENGTH)
		mkey.length = umr->length;
	if (umr->mask & MASK_PAGE_SIZE)
		mkey.pages.log_size = umr->log_page_size;
	if (umr->mask & MASK_START)
		mkey.address = umr->address;
	if (umr->mask & MASK_DOMAIN)
		mkey.domain = umr->domain;
	if (umr->mask & MASK_REMOTE_INVALIDATE)
		mkey.remote_invalidate = umr->remote_invalidate;
	if (umr->mask & MASK_TAG)
		mkey.key = (mkey.key & ~MKEY_TAG) | umr->tag;
	if (umr->mask & MASK_QUEUE)
		mkey.queue_number = umr->queue_number;
	if (umr->mask & MASK_FREE)
		mkey.free = umr->free;
	return mkey;
}

/* `domain` is that of the QP, which reads the list. */
static int
read_list(const struct umr *umr, uint32_t domain, uint8_t *list, struct violation *violation)
{
	if (umr->flags & FLAG_INLINE) {
		memcpy(list, umr->inline_list, umr->list_size);
	} else if (memory_read(&umr->list_pointer, domain, list, violation) < 0) {
		violation->syndrome = SYNDROME_BIND;
		return -EINVAL;
	}
	return 0;
}

static int
check_entries(const struct mkey *window, struct violation *violation)
{
	uint64_t length = 0;

	for (size_t i = 0; i < WINDOW_ENTRIES; i++) {
		const struct pointer *entry = &window->entries[i];

		if (entry->length > MAX_ENTRY_LENGTH)
			return violation_set(violation, SYNDROME_BIND, "entry %zu exceeds 2 GiB",
					     i);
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

static int
change_entries(struct mkey *window, const struct umr *umr, uint32_t domain,
	       struct violation *violation)
{
	uint8_t list[sizeof(umr->inline_list)];

	if (umr->list_size != 0) {
		if (umr->list_size != sizeof(list) || umr->list_offset != 0)
			return violation_set(violation, SYNDROME_BIND,
					     "a window has room for %u entries, from offset 0",
					     WINDOW_ENTRIES);
		if (read_list(umr, domain, list, violation) < 0)
			return -EINVAL;
		for (size_t i = 0; i < WINDOW_ENTRIES; i++)
			window->entries[i] = wqe_read_pointer(list + i * DS_SIZE);
	}
	return window->free ? 0 : check_entries(window, violation);
}

/* Linux pads a list with zeros to a multiple of 64 bytes, even beyond the key's room. */
static int
change_pages(struct mkey *mkey, const struct umr *umr, uint32_t domain, struct violation *violation)
{
	static uint8_t list[UINT16_MAX * DS_SIZE];
	const uint64_t room = (uint64_t)mkey->pages.count * PAGE_ENTRY_SIZE;

	if (umr->list_offset + umr->list_size > roundup(room, WQEBB_SIZE) ||
	    umr->list_offset > room)
		return violation_set(violation, SYNDROME_BIND,
				     "the list ends at byte %" PRIu64
				     ", and key %#x has room for %" PRIu64,
				     umr->list_offset + umr->list_size, mkey->key, room);
	if (!mkey->free && !mkey_has_enough_pages(mkey))
		return violation_set(
			violation, SYNDROME_BIND,
			"%u pages of 2^%u bytes do not hold %" PRIu64 " bytes at %#" PRIx64,
			mkey->pages.count, mkey->pages.log_size, mkey->length, mkey->address);
	if (umr->list_size == 0)
		return 0;
	if (read_list(umr, domain, list, violation) < 0)
		return -EINVAL;
	pages_load(&mkey->pages, umr->list_offset / PAGE_ENTRY_SIZE, list,
		   MIN(umr->list_size, room - umr->list_offset) / PAGE_ENTRY_SIZE);
	return 0;
}

/* The tag of the current key is not compared: libmlx5 gives a stale one after an invalidation. */
static int
apply(const struct umr *umr, struct mkey *mkey, uint32_t domain, struct violation *violation)
{
	struct mkey result = changed(*mkey, umr);
	const char *kind = mkey_is_window(mkey) ? "window" : "key";

	if ((umr->flags & FLAG_NEEDS_FREE) && !mkey->free)
		return violation_set(violation, SYNDROME_BIND,
				     "%s %#x is bound; invalidate it first", kind, mkey->key);
	if ((umr->flags & FLAG_NEEDS_IN_USE) && mkey->free)
		return violation_set(violation, SYNDROME_BIND, "%s %#x is free", kind, mkey->key);
	if ((mkey_is_window(mkey) ? change_entries : change_pages)(&result, umr, domain,
								   violation) < 0)
		return -EINVAL;
	*mkey = result;
	TRACE("key %#x: %s, %" PRIu64 " bytes at %#" PRIx64 ", rights %#x", mkey->key,
	      mkey->free ? "free" : "bound", mkey->length, mkey->address, mkey->rights);
	return 0;
}

int
umr_apply(const struct umr *umr, uint32_t domain, uint32_t queue_number,
	  struct violation *violation)
{
	struct mkey *window = memory_find(umr->key);

	if (window == NULL || !mkey_is_window(window) || window->fixed || window->domain != domain)
		return violation_set(violation, SYNDROME_BIND,
				     "key %#x names no window of this protection domain", umr->key);
	if (umr->mask & MASK_FOR_KERNEL)
		return violation_set(violation, SYNDROME_BIND,
				     "only the kernel may change the fields of mask %#" PRIx64,
				     umr->mask & MASK_FOR_KERNEL);
	if ((umr->flags & FLAG_CHECK_QUEUE) && !window->free && !serves_queue(window, queue_number))
		return violation_set(violation, SYNDROME_BIND, "window %#x is bound to QP %#x",
				     window->key, window->queue_number);
	return apply(umr, window, domain, violation);
}

int
umr_apply_privileged(const struct umr *umr, unsigned int port, uint32_t domain,
		     struct violation *violation)
{
	struct mkey *mkey = memory_find(umr->key);

	if (mkey == NULL || mkey->kind == MKEY_REGION || mkey->fixed || mkey->port != port)
		return violation_set(violation, SYNDROME_BIND,
				     "%#x names no key of this port that was made with umr_en",
				     umr->key);
	return apply(umr, mkey, domain, violation);
}

bool
window_invalidate(uint32_t key, uint32_t domain, uint32_t queue_number)
{
	struct mkey *mkey = memory_find(key);

	if (mkey == NULL || (mkey->kind != MKEY_WINDOW_2 && !mkey->remote_invalidate) ||
	    mkey->key != key || mkey->free || mkey->domain != domain ||
	    !serves_queue(mkey, queue_number))
		return false;
	mkey->free = true;
	mkey->queue_number = ANY_QUEUE;
	return true;
}
