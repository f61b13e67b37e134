/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "device/memory.h"
#include "device/table.h"

/* A key is an index and a byte that varies, so that a stale key fails. 0x100 ends scatter lists. */
#define KEY_INDEX_SHIFT 8
#define KEY_FIRST_INDEX 2

#define RIGHTS_LOCAL (ROCE_LOCAL_READ | ROCE_LOCAL_WRITE)
#define RIGHTS_WRITING (ROCE_LOCAL_WRITE | ROCE_REMOTE_WRITE | ROCE_REMOTE_ATOMIC)

/* One table for all ports, so that another port's key never works by chance. */
static struct table regions;
static uint8_t next_variant;

int
memory_check_mapped(const void *start, uint64_t length, bool writable)
{
	uint64_t next = (uintptr_t)start;
	uint64_t end = next + length;
	size_t line_size = 0;
	char *line = NULL;
	FILE *maps;

	if (end <= next)
		return -EINVAL;
	maps = fopen("/proc/self/maps", "re");
	if (maps == NULL)
		return -errno;
	/* Lines start "low-high rw", in order of address. */
	while (next < end && getline(&line, &line_size, maps) > 0) {
		char *rest;
		uint64_t low = strtoull(line, &rest, 16);
		uint64_t high = strtoull(rest + 1, &rest, 16);

		if (high <= next)
			continue;
		if (low > next || rest[1] != 'r' || (writable && rest[2] != 'w'))
			break;
		next = high;
	}
	free(line);
	fclose(maps);
	return next >= end ? 0 : -EFAULT;
}

int
memory_register(struct region *region)
{
	int ret = 0;

	if (region->kind == REGION_MEMORY)
		ret = memory_check_mapped(region->start, region->length,
					  region->rights & ROCE_LOCAL_WRITE);
	if (ret == 0)
		ret = table_add(&regions, region);
	if (ret < 0)
		return ret;
	region->key = ((uint32_t)ret + KEY_FIRST_INDEX) << KEY_INDEX_SHIFT | next_variant++;
	return 0;
}

static uint32_t
key_index(uint32_t key)
{
	return (key >> KEY_INDEX_SHIFT) - KEY_FIRST_INDEX;
}

void
memory_deregister(const struct region *region)
{
	table_remove(&regions, key_index(region->key));
}

struct region *
memory_find(uint32_t key)
{
	return table_get(&regions, key_index(key));
}

void
memory_withdraw(const void *start, size_t length)
{
	for (uint32_t i = 0; i < regions.used; i++) {
		struct region *region = table_get(&regions, i);

		if (region != NULL && region->kind == REGION_MEMORY &&
		    memory_overlaps(region->start, region->length, start, length)) {
			region->rights &= RIGHTS_LOCAL;
			region->bindable = false;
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

/* The region that grants the access, or NULL and a fault. */
static const struct region *
check(const struct access *access, struct fault *fault)
{
	const struct pointer *pointer = &access->pointer;
	const struct region *region = memory_find(pointer->key);
	const char *name = access->right & RIGHTS_LOCAL ? "lkey" : "rkey";
	uint64_t offset;

	if (region == NULL || region->key != pointer->key || region->free) {
		fault_set(fault, SYNDROME_PROTECTION, "%s %#x names no memory region", name,
			  pointer->key);
		return NULL;
	}
	offset = pointer->address - region->address;
	if (region->domain != access->domain)
		fault_set(fault, SYNDROME_PROTECTION, "%s %#x belongs to another protection domain",
			  name, pointer->key);
	else if (region->kind != REGION_MEMORY && region->queue_number != ANY_QUEUE &&
		 region->queue_number != access->queue_number)
		fault_set(fault, SYNDROME_PROTECTION, "%s %#x is bound to QP %#x", name,
			  pointer->key, region->queue_number);
	else if (offset > region->length || pointer->length > region->length - offset)
		fault_set(fault, SYNDROME_PROTECTION,
			  "%u bytes at %#" PRIx64 " lie outside the region of %s %#x, %" PRIu64
			  " bytes at %#" PRIx64,
			  pointer->length, pointer->address, name, pointer->key, region->length,
			  region->address);
	else if (!(region->rights & access->right))
		fault_set(fault, SYNDROME_PROTECTION, "%s %#x was registered without %s access",
			  name, pointer->key, right_name(access->right));
	else
		return region;
	return NULL;
}

static uint8_t *
byte_at(const struct region *region, uint64_t address)
{
	return region->start + (address - region->address);
}

static const struct region *
check_entry(const struct pointer *entry, uint32_t domain, uint32_t rights, struct fault *fault)
{
	const struct access access = {*entry, domain, ANY_QUEUE,
				      rights & RIGHTS_WRITING ? ROCE_LOCAL_WRITE : ROCE_LOCAL_READ};
	const struct region *region = check(&access, fault);

	if (region == NULL || region->bindable)
		return region;
	fault_set(fault, SYNDROME_PROTECTION, "lkey %#x was registered without IBV_ACCESS_MW_BIND",
		  entry->key);
	return NULL;
}

int
memory_check_entry(const struct pointer *entry, uint32_t domain, uint32_t rights,
		   struct fault *fault)
{
	return check_entry(entry, domain, rights, fault) != NULL ? 0 : -EINVAL;
}

/* The regions beneath may have gone since the bind, so they are checked again. */
static uint8_t *
map_window(const struct region *window, const struct access *access, uint32_t *contiguous,
	   struct fault *fault)
{
	uint64_t offset = access->pointer.address - window->address;
	uint32_t left = access->pointer.length;
	uint8_t *first = NULL;

	for (size_t i = 0; i < WINDOW_ENTRIES && left != 0; i++) {
		const struct pointer *entry = &window->entries[i];
		const struct region *region;

		if (offset >= entry->length) {
			offset -= entry->length;
			continue;
		}
		region = check_entry(entry, window->domain, access->right, fault);
		if (region == NULL)
			return NULL;
		if (first == NULL) {
			first = byte_at(region, entry->address + offset);
			*contiguous = MIN(left, entry->length - offset);
		}
		left -= MIN(left, entry->length - offset);
		offset = 0;
	}
	if (left == 0 && first != NULL)
		return first;
	fault_set(fault, SYNDROME_PROTECTION, "the entries of key %#x end before its length",
		  window->key);
	return NULL;
}

uint8_t *
memory_map(const struct access *access, uint32_t *contiguous, struct fault *fault)
{
	const struct region *region = check(access, fault);

	if (region == NULL)
		return NULL;
	if (region->kind != REGION_MEMORY)
		return map_window(region, access, contiguous, fault);
	*contiguous = access->pointer.length;
	return byte_at(region, access->pointer.address);
}

uint8_t *
memory_translate(const struct pointer *pointer, uint32_t domain, bool write, struct fault *fault)
{
	const struct access access = {*pointer, domain, ANY_QUEUE,
				      write ? ROCE_LOCAL_WRITE : ROCE_LOCAL_READ};
	uint32_t contiguous = 0;
	uint8_t *start = memory_map(&access, &contiguous, fault);

	if (start == NULL || contiguous == pointer->length)
		return start;
	fault_set(fault, SYNDROME_PROTECTION,
		  "lkey %#x is a list, which the model follows for RDMA only", pointer->key);
	return NULL;
}
