/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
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
byte_at(const struct mkey *mkey, uint64_t address)
{
	return mkey->start + (address - mkey->address);
}

static const struct mkey *
check_entry(const struct pointer *entry, uint32_t domain, uint32_t rights,
	    struct violation *violation)
{
	const struct access access = {*entry, domain, ANY_QUEUE,
				      rights & RIGHTS_WRITING ? ROCE_LOCAL_WRITE : ROCE_LOCAL_READ};
	const struct mkey *mkey = check(&access, violation);

	if (mkey == NULL || mkey->bindable)
		return mkey;
	violation_set(violation, SYNDROME_PROTECTION,
		      "lkey %#x was registered without IBV_ACCESS_MW_BIND", entry->key);
	return NULL;
}

int
memory_check_entry(const struct pointer *entry, uint32_t domain, uint32_t rights,
		   struct violation *violation)
{
	return check_entry(entry, domain, rights, violation) != NULL ? 0 : -EINVAL;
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

		if (offset >= entry->length) {
			offset -= entry->length;
			continue;
		}
		mkey = check_entry(entry, window->domain, access->right, violation);
		if (mkey == NULL)
			return NULL;
		if (first == NULL) {
			first = byte_at(mkey, entry->address + offset);
			*contiguous = MIN(left, entry->length - offset);
		}
		left -= MIN(left, entry->length - offset);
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
	if (mkey->kind != MKEY_REGION)
		return map_window(mkey, access, contiguous, violation);
	*contiguous = access->pointer.length;
	return byte_at(mkey, access->pointer.address);
}

uint8_t *
memory_translate(const struct pointer *pointer, uint32_t domain, bool write,
		 struct violation *violation)
{
	const struct access access = {*pointer, domain, ANY_QUEUE,
				      write ? ROCE_LOCAL_WRITE : ROCE_LOCAL_READ};
	uint32_t contiguous = 0;
	uint8_t *start = memory_map(&access, &contiguous, violation);

	if (start == NULL || contiguous == pointer->length)
		return start;
	violation_set(violation, SYNDROME_PROTECTION,
		      "lkey %#x is a list, which the model follows for RDMA only", pointer->key);
	return NULL;
}
