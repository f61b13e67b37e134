/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "device/memory.h"
#include "device/table.h"

/*
 * A key is an index and a byte that varies, so that a stale key fails. Indices start at 2, because
 * the lkey 0x100 marks the end of a scatter list.
 */
#define MKEY_INDEX_SHIFT 8
#define MKEY_FIRST_INDEX 2

#define RIGHTS_LOCAL (ROCE_LOCAL_READ | ROCE_LOCAL_WRITE)
#define RIGHTS_WRITING (ROCE_LOCAL_WRITE | ROCE_REMOTE_WRITE | ROCE_REMOTE_ATOMIC)

/* One table for all ports, so that another port's key never works by chance. */
static struct table mkeys;
static uint8_t next_variant;

int
memory_register(struct mkey *mkey)
{
	int ret = table_add(&mkeys, mkey);

	if (ret < 0)
		return ret;
	mkey->key = ((uint32_t)ret + MKEY_FIRST_INDEX) << MKEY_INDEX_SHIFT | next_variant++;
	return 0;
}

static uint32_t
mkey_index(uint32_t key)
{
	return (key >> MKEY_INDEX_SHIFT) - MKEY_FIRST_INDEX;
}

void
memory_move(struct mkey *mkey)
{
	mkeys.slots[mkey_index(mkey->key)].item = mkey;
}

void
memory_deregister(const struct mkey *mkey)
{
	table_remove(&mkeys, mkey_index(mkey->key));
}

struct mkey *
memory_find(uint32_t key)
{
	return table_get(&mkeys, mkey_index(key));
}

void
memory_withdraw(const void *start, size_t length)
{
	for (uint32_t i = 0; i < mkeys.used; i++) {
		struct mkey *mkey = table_get(&mkeys, i);

		if (mkey != NULL && mkey->kind == MKEY_REGION &&
		    memory_overlaps(mkey->start, mkey->length, start, length)) {
			mkey->rights &= RIGHTS_LOCAL;
			mkey->bindable = false;
			mkey->withdrawn = true;
		}
	}
}

static const char *
right_name(enum roce_right right)
{
	switch (right) {
	case ROCE_REMOTE_READ:
		return "remote read";
	case ROCE_REMOTE_WRITE:
		return "remote write";
	case ROCE_REMOTE_ATOMIC:
		return "remote atomic";
	case ROCE_LOCAL_READ:
		return "local read";
	default:
		return "local write";
	}
}

/* The region that grants the access, or NULL and a violation. */
static const struct mkey *
check(const struct access *access, struct violation *violation)
{
	const struct pointer *pointer = &access->pointer;
	const struct mkey *mkey = memory_find(pointer->key);
	const char *name = access->right & RIGHTS_LOCAL ? "lkey" : "rkey";
	uint64_t offset;

	if (mkey == NULL || mkey->key != pointer->key || mkey->free) {
		violation_set(violation, SYNDROME_PROTECTION, "%s %#x names no memory region", name,
			      pointer->key);
		return NULL;
	}
	offset = pointer->address - mkey->address;
	if (mkey->domain != access->domain)
		violation_set(violation, SYNDROME_PROTECTION,
			      "%s %#x belongs to another protection domain", name, pointer->key);
	else if (mkey->kind != MKEY_REGION && mkey->queue_number != ANY_QUEUE &&
		 mkey->queue_number != access->queue_number)
		violation_set(violation, SYNDROME_PROTECTION, "%s %#x is bound to QP %#x", name,
			      pointer->key, mkey->queue_number);
	else if (offset > mkey->length || pointer->length > mkey->length - offset)
		violation_set(violation, SYNDROME_PROTECTION,
			      "%u bytes at %#" PRIx64 " lie outside the region of %s %#x, %" PRIu64
			      " bytes at %#" PRIx64,
			      pointer->length, pointer->address, name, pointer->key, mkey->length,
			      mkey->address);
	else if (!(mkey->rights & access->right))
		violation_set(violation, SYNDROME_PROTECTION,
			      "%s %#x was registered without %s access", name, pointer->key,
			      right_name(access->right));
	else
		return mkey;
	return NULL;
}

static uint8_t *
region_byte(const struct mkey *region, uint64_t address)
{
	return region->start + (address - region->address);
}

/* The place of a key's first byte in its first page. */
static uint64_t
page_offset(const struct mkey *mkey)
{
	return (mkey->address + mkey->page_skew) & ((UINT64_C(1) << mkey->pages.log_size) - 1);
}

bool
mkey_has_enough_pages(const struct mkey *mkey)
{
	return mkey->pages.log_size >= PAGES_MIN_LOG_SIZE &&
	       pages_needed(mkey->pages.log_size, page_offset(mkey), mkey->length) <=
		       mkey->pages.count;
}

static uint8_t *
map_by_dma(const struct mkey *mkey, uint64_t address, uint32_t *length, struct violation *violation)
{
	uint64_t dma = address;
	uint8_t *start = NULL;

	if (mkey->kind == MKEY_PAGES)
		dma = pages_find(&mkey->pages, page_offset(mkey) + (address - mkey->address),
				 length);
	if (dma != 0 || mkey->kind == MKEY_PHYSICAL)
		start = mkey->reach(dma, *length);
	if (start == NULL)
		violation_set(violation, SYNDROME_PROTECTION,
			      "key %#x leads from %#" PRIx64 " to %#" PRIx64
			      ", where the host has no memory",
			      mkey->key, address, dma);
	return start;
}

/* For a key that is no window. It lowers *length to the bytes that lie side by side. */
static uint8_t *
map_direct(const struct mkey *mkey, uint64_t address, uint32_t *length, struct violation *violation)
{
	if (mkey->kind != MKEY_REGION)
		return map_by_dma(mkey, address, length, violation);
	return region_byte(mkey, address);
}

/* IBV_ACCESS_MW_BIND is a rule of verbs, so a key that a command made may list any region. */
static const struct mkey *
check_entry(const struct pointer *entry, uint32_t domain, uint32_t rights, bool by_command,
	    struct violation *violation)
{
	const struct access access = {*entry, domain, ANY_QUEUE,
				      rights & RIGHTS_WRITING ? ROCE_LOCAL_WRITE : ROCE_LOCAL_READ};
	const struct mkey *mkey = check(&access, violation);

	if (mkey == NULL || mkey->bindable ||
	    (by_command && mkey->kind == MKEY_REGION && !mkey->withdrawn))
		return mkey;
	violation_set(violation, SYNDROME_PROTECTION,
		      "lkey %#x was registered without IBV_ACCESS_MW_BIND", entry->key);
	return NULL;
}

int
memory_check_entry(const struct pointer *entry, uint32_t domain, uint32_t rights,
		   struct violation *violation)
{
	return check_entry(entry, domain, rights, false, violation) != NULL ? 0 : -EINVAL;
}

/* A window's regions may have been deregistered since the bind, so they are checked again. */
static uint8_t *
map_window(const struct mkey *window, const struct access *access, uint32_t *contiguous,
	   struct violation *violation)
{
	uint64_t offset = access->pointer.address - window->address;
	uint32_t left = access->pointer.length;
	uint8_t *first = NULL;

	for (size_t i = 0; i < WINDOW_ENTRIES && left != 0; i++) {
		const struct pointer *entry = &window->entries[i];
		const struct mkey *mkey;
		struct pointer piece;

		if (offset >= entry->length) {
			offset -= entry->length;
			continue;
		}
		/* An entry of fixed size may reach beyond its region. */
		piece = (struct pointer){entry->address + offset, MIN(left, entry->length - offset),
					 entry->key};
		mkey = check_entry(&piece, window->domain, access->right, window->reach != NULL,
				   violation);
		if (mkey == NULL)
			return NULL;
		if (first == NULL) {
			*contiguous = piece.length;
			first = map_direct(mkey, piece.address, contiguous, violation);
			if (first == NULL)
				return NULL;
		}
		left -= piece.length;
		offset = 0;
	}
	if (left == 0 && first != NULL)
		return first;
	violation_set(violation, SYNDROME_PROTECTION,
		      "the entries of key %#x end before its length", window->key);
	return NULL;
}

uint8_t *
memory_map(const struct access *access, uint32_t *contiguous, struct violation *violation)
{
	const struct mkey *mkey = check(access, violation);

	if (mkey == NULL)
		return NULL;
	if (mkey_is_window(mkey))
		return map_window(mkey, access, contiguous, violation);
	*contiguous = access->pointer.length;
	return map_direct(mkey, access->pointer.address, contiguous, violation);
}

static void
skip(struct access *access, uint32_t bytes)
{
	access->pointer.address += bytes;
	access->pointer.length -= bytes;
}

int
memory_read(const struct pointer *pointer, uint32_t domain, uint8_t *to,
	    struct violation *violation)
{
	struct access access = {*pointer, domain, ANY_QUEUE, ROCE_LOCAL_READ};

	for (uint32_t piece = 0; access.pointer.length != 0; skip(&access, piece)) {
		const uint8_t *from = memory_map(&access, &piece, violation);

		if (from == NULL)
			return -EINVAL;
		memcpy(to, from, piece);
		to += piece;
	}
	return 0;
}

const uint8_t *
memory_view(const struct pointer *pointer, uint32_t domain, uint8_t *spare,
	    struct violation *violation)
{
	const struct access access = {*pointer, domain, ANY_QUEUE, ROCE_LOCAL_READ};
	const struct mkey *mkey = check(&access, violation);
	uint32_t contiguous = 0;
	const uint8_t *start;

	if (mkey == NULL)
		return NULL;
	if (mkey->kind == MKEY_REGION)
		return region_byte(mkey, pointer->address);
	start = memory_map(&access, &contiguous, violation);
	if (start == NULL || contiguous == pointer->length)
		return start;
	return memory_read(pointer, domain, spare, violation) == 0 ? spare : NULL;
}

int
memory_write(const struct pointer *pointer, uint32_t domain, uint32_t offset, const uint8_t *from,
	     uint32_t length, struct violation *violation)
{
	struct access access = {*pointer, domain, ANY_QUEUE, ROCE_LOCAL_WRITE};
	const struct mkey *mkey = check(&access, violation);

	if (mkey == NULL)
		return -EINVAL;
	if (mkey->kind == MKEY_REGION) {
		memcpy(region_byte(mkey, pointer->address + offset), from, length);
		return 0;
	}
	access.pointer.address += offset;
	access.pointer.length = length;
	for (uint32_t piece = 0; access.pointer.length != 0; skip(&access, piece)) {
		uint8_t *to = memory_map(&access, &piece, violation);

		if (to == NULL)
			return -EINVAL;
		memcpy(to, from, piece);
		from += piece;
	}
	return 0;
}
