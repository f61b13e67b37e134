/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <rte_pause.h>

#include "hca_atomic.h"
#include "hca_log.h"
#include "memory/hca_memory.h"

struct hca_mr {
	struct hca_mr *next_refused;
	void *handle; /* NULL while the device is closed */
	struct hca_span span;
	rte_be32_t lkey;
	unsigned int claims;
	bool named; /* WQEs may name it even where the table does not show it. */
	bool whole; /* It lies in the heap, and none of its pages has been freed. */
};

struct hca_claim {
	LIST_ENTRY(hca_claim) next;
	struct hca_holder holder;
	struct hca_span span;
	struct hca_mr *mr;
};

static struct hca_span
overlap(struct hca_span a, struct hca_span b)
{
	return (struct hca_span){RTE_MAX(a.start, b.start), RTE_MIN(a.end, b.end)};
}

static bool
is_empty(struct hca_span span)
{
	return span.start >= span.end;
}

static bool
contains(struct hca_span outer, struct hca_span inner)
{
	return outer.start <= inner.start && inner.end <= outer.end;
}

static bool
is_held_by(const struct hca_claim *claim, struct hca_holder holder)
{
	return (claim->holder.kind & holder.kind) != 0 &&
	       (holder.id == 0 ||
		(claim->holder.id == holder.id && claim->holder.len == holder.len));
}

/* The index of the first range that ends after addr. */
static uint32_t
search(const struct hca_memory *memory, uint32_t count, uintptr_t addr)
{
	uint32_t low = 0, high = count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (memory->entries[middle].range.end <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
hca_memory_find(const struct hca_memory *memory, uintptr_t addr, struct hca_lkey_range *range)
{
	for (;; rte_pause()) {
		uint32_t version = hca_memory_version(memory);
		uint32_t count = HCA_READ_ONCE(uint32_t, memory->count);
		uint32_t at = search(memory, count, addr);
		struct hca_lkey_range found =
			at < count ? memory->entries[at].range : (struct hca_lkey_range){0};

		if (rte_seqcount_read_retry(&memory->version, version))
			continue;
		if (!hca_lkey_covers(&found, addr, 1))
			return false;
		*range = found;
		return true;
	}
}

static void
insert_at(struct hca_memory *memory, uint32_t at, struct hca_lkey_entry entry)
{
	struct hca_lkey_entry *place = &memory->entries[at];

	if (memory->count == HCA_MAX_LKEY_RANGES) {
		entry.mr->named = true;
		return;
	}
	memmove(place + 1, place, (memory->count - at) * sizeof(*place));
	*place = entry;
	memory->count++;
}

static void
remove_at(struct hca_memory *memory, uint32_t at)
{
	struct hca_lkey_entry *place = &memory->entries[at];

	memory->count--;
	memmove(place, place + 1, (memory->count - at) * sizeof(*place));
}

/* Takes one MR off the span in the table. With NULL it displaces all, which stay in use. */
static void
hide(struct hca_memory *memory, struct hca_span span, const struct hca_mr *mr)
{
	uint32_t at = search(memory, memory->count, span.start);

	while (at < memory->count && memory->entries[at].range.start < span.end) {
		struct hca_lkey_entry *entry = &memory->entries[at];
		struct hca_lkey_entry upper = *entry;

		if (mr != NULL && entry->mr != mr) {
			at++;
			continue;
		}
		entry->mr->named |= mr == NULL;
		upper.range.start = span.end;
		if (entry->range.start < span.start) {
			entry->range.end = span.start;
			at++;
		} else {
			remove_at(memory, at);
		}
		if (upper.range.end > span.end)
			insert_at(memory, at, upper);
	}
}

/* Shows the MR in a gap before the entry at this index, joined to neighbours of the same MR. */
static void
fill_gap(struct hca_memory *memory, uint32_t at, struct hca_span gap, struct hca_mr *mr)
{
	const struct hca_lkey_entry *entries = memory->entries;

	if (at < memory->count && entries[at].mr == mr && entries[at].range.start == gap.end) {
		gap.end = entries[at].range.end;
		remove_at(memory, at);
	}
	if (at != 0 && entries[at - 1].mr == mr && entries[at - 1].range.end == gap.start)
		memory->entries[at - 1].range.end = gap.end;
	else
		insert_at(memory, at, (struct hca_lkey_entry){{gap.start, gap.end, mr->lkey}, mr});
}

/* Shows the claim wherever the table has nothing in the span. */
static void
show(struct hca_memory *memory, const struct hca_claim *claim, struct hca_span span)
{
	span = overlap(span, claim->span);
	if (claim->holder.kind == HCA_HOLDER_BUFFER || claim->mr->handle == NULL)
		return;
	while (!is_empty(span)) {
		uint32_t at = search(memory, memory->count, span.start);
		struct hca_lkey_range next = {.start = span.end, .end = span.end};

		if (at < memory->count)
			next = memory->entries[at].range;
		if (span.start < next.start)
			fill_gap(memory, at, overlap(span, (struct hca_span){0, next.start}),
				 claim->mr);
		span.start = next.end;
	}
}

static bool
may_be_named(const struct hca_memory *memory, const struct hca_mr *mr, struct hca_span span)
{
	for (uint32_t at = search(memory, memory->count, span.start);
	     at < memory->count && memory->entries[at].range.start < span.end; at++)
		if (memory->entries[at].mr == mr)
			return true;
	return mr->named;
}

static int
create_mr(const struct hca_memory *memory, struct hca_span span, struct hca_mr **mr)
{
	const size_t len = span.end - span.start;
	char what[80];
	uint32_t lkey;
	void *handle;
	int ret;

	snprintf(what, sizeof(what), "register %zu bytes at 0x%" PRIxPTR, len, span.start);
	ret = memory->registrar->reg(memory->domain, span.start, len, what, &handle, &lkey);
	if (ret != 0)
		return ret;
	*mr = malloc(sizeof(**mr));
	if (*mr == NULL) {
		memory->registrar->dereg(handle);
		return -ENOMEM;
	}
	**mr = (struct hca_mr){.handle = handle, .span = span, .lkey = rte_cpu_to_be_32(lkey)};
	return 0;
}

/* Stops at the first MR that is refused again. Force is for a device about to be closed. */
static void
destroy_refused(struct hca_memory *memory, bool force)
{
	while (memory->refused != NULL) {
		struct hca_mr *mr = memory->refused;

		if (mr->handle != NULL && memory->registrar->dereg(mr->handle) != 0 && !force)
			return;
		memory->refused = mr->next_refused;
		free(mr);
	}
}

/* An MR pins its pages, so one that is refused is tried again with the next. */
static void
destroy_if_unclaimed(struct hca_memory *memory, struct hca_mr *mr)
{
	if (mr->claims != 0)
		return;
	mr->next_refused = memory->refused;
	memory->refused = mr;
	destroy_refused(memory, false);
}

static struct hca_claim *
add_claim(struct hca_claims *claims, struct hca_holder holder, struct hca_span span,
	  struct hca_mr *mr)
{
	struct hca_claim *claim = malloc(sizeof(*claim));

	if (claim == NULL)
		return NULL;
	*claim = (struct hca_claim){.holder = holder, .span = span, .mr = mr};
	mr->claims++;
	LIST_INSERT_HEAD(claims, claim, next);
	return claim;
}

static int
add_and_show(struct hca_memory *memory, struct hca_holder holder, struct hca_span span,
	     struct hca_mr *mr, bool on_top)
{
	const struct hca_claim *claim = add_claim(&memory->claims, holder, span, mr);

	if (claim == NULL) {
		destroy_if_unclaimed(memory, mr);
		return -ENOMEM;
	}
	if (holder.kind == HCA_HOLDER_BUFFER)
		return 0;
	rte_seqcount_write_begin(&memory->version);
	if (on_top)
		hide(memory, span, NULL);
	show(memory, claim, span);
	rte_seqcount_write_end(&memory->version);
	return 0;
}

/* A claim of the holder over all of the span, under this MR or, with NULL, any. */
static struct hca_claim *
find_claim(const struct hca_memory *memory, struct hca_holder holder, struct hca_span span,
	   const struct hca_mr *mr)
{
	struct hca_claim *claim;

	LIST_FOREACH(claim, &memory->claims, next)
		if (is_held_by(claim, holder) && contains(claim->span, span) &&
		    (mr == NULL || claim->mr == mr))
			break;
	return claim;
}

/* Outside its claims, an MR may pin pages that are no longer those at their addresses. */
static struct hca_mr *
find_lender(const struct hca_memory *memory, struct hca_span span)
{
	const struct hca_claim *claim;

	LIST_FOREACH(claim, &memory->claims, next)
		if (contains(claim->mr->whole ? claim->mr->span : claim->span, span))
			return claim->mr;
	return NULL;
}

static int
claim_locked(struct hca_memory *memory, struct hca_holder holder, struct hca_span span,
	     unsigned int flags, struct hca_lkey_range *range)
{
	const struct hca_claim *had =
		flags & HCA_CLAIM_BORROW ? find_claim(memory, holder, span, NULL) : NULL;
	struct hca_mr *mr = had != NULL ? had->mr : NULL;
	int ret = 0;

	/* One more slot is for the range that this one may split. */
	if (holder.kind == HCA_HOLDER_MAP && memory->count + 2 > HCA_MAX_LKEY_RANGES) {
		HCA_LOG(ERR,
			"cannot map %zu bytes: all %u regions are in use; use fewer and larger "
			"ones",
			holder.len, HCA_MAX_LKEY_RANGES);
		return -ENOSPC;
	}
	if (had == NULL) {
		if (flags & HCA_CLAIM_BORROW)
			mr = find_lender(memory, span);
		if (mr == NULL)
			ret = flags & HCA_CLAIM_REGISTER ? create_mr(memory, span, &mr) : -ENOENT;
		if (ret == 0)
			ret = add_and_show(memory, holder, span, mr, flags & HCA_CLAIM_ON_TOP);
	}
	if (ret == 0 && range != NULL)
		*range = (struct hca_lkey_range){span.start, span.end, mr->lkey};
	return ret;
}

int
hca_memory_claim(struct hca_memory *memory, struct hca_holder holder, struct hca_span span,
		 unsigned int flags, struct hca_lkey_range *range)
{
	int ret;

	pthread_mutex_lock(&memory->lock);
	ret = claim_locked(memory, holder, span, flags, range);
	pthread_mutex_unlock(&memory->lock);
	return ret;
}

/* The first part of the span on which the heap has no claim. */
static struct hca_span
heap_gap(const struct hca_memory *memory, struct hca_span span)
{
	const struct hca_holder heap = {.kind = HCA_HOLDER_HEAP};
	const struct hca_claim *claim;

	while (!is_empty(span) &&
	       (claim = find_claim(memory, heap, (struct hca_span){span.start, span.start + 1},
				   NULL)) != NULL)
		span.start = claim->span.end;
	LIST_FOREACH(claim, &memory->claims, next)
		if (is_held_by(claim, heap) && claim->span.start > span.start)
			span.end = RTE_MIN(span.end, claim->span.start);
	return span;
}

int
hca_memory_claim_heap(struct hca_memory *memory, struct hca_span span, size_t head)
{
	const struct hca_holder heap = {.kind = HCA_HOLDER_HEAP};
	int ret = 0;

	pthread_mutex_lock(&memory->lock);
	for (struct hca_span gap; ret == 0 && !is_empty(gap = heap_gap(memory, span)); head = 0) {
		struct hca_mr *mr;

		/* The MR includes the head, so that a pool or a buffer over both can borrow it. */
		ret = create_mr(memory, gap, &mr);
		if (ret != 0)
			break;
		mr->whole = true;
		if (head < gap.end - gap.start)
			gap.start += head;
		ret = add_and_show(memory, heap, gap, mr, false);
	}
	pthread_mutex_unlock(&memory->lock);
	return ret;
}

bool
hca_memory_find_claim(struct hca_memory *memory, struct hca_span span, struct hca_lkey_range *range)
{
	const struct hca_holder shown = {.kind = HCA_HOLDER_ANY & ~HCA_HOLDER_BUFFER};
	const struct hca_claim *claim;

	pthread_mutex_lock(&memory->lock);
	claim = find_claim(memory, shown, span, NULL);
	if (claim != NULL) {
		claim->mr->named = true;
		*range = (struct hca_lkey_range){claim->span.start, claim->span.end,
						 claim->mr->lkey};
	}
	pthread_mutex_unlock(&memory->lock);
	return claim != NULL;
}

bool
hca_memory_has_claim(struct hca_memory *memory, struct hca_holder holder, struct hca_span span)
{
	const struct hca_claim *claim;

	pthread_mutex_lock(&memory->lock);
	LIST_FOREACH(claim, &memory->claims, next)
		if (is_held_by(claim, holder) && !is_empty(overlap(claim->span, span)))
			break;
	pthread_mutex_unlock(&memory->lock);
	return claim != NULL;
}

static void
inherit(struct hca_memory *memory, const struct hca_claim *claim, struct hca_holder heir,
	struct hca_span span)
{
	span = overlap(span, claim->span);
	if (!is_empty(span) && may_be_named(memory, claim->mr, span) &&
	    find_claim(memory, heir, span, claim->mr) == NULL)
		add_claim(&memory->claims, heir, span, claim->mr);
}

void
hca_memory_bequeath(struct hca_memory *memory, struct hca_holder leaver, struct hca_holder heir,
		    struct hca_span span)
{
	const struct hca_claim *claim;

	pthread_mutex_lock(&memory->lock);
	LIST_FOREACH(claim, &memory->claims, next)
		if (is_held_by(claim, leaver))
			inherit(memory, claim, heir, span);
	pthread_mutex_unlock(&memory->lock);
}

/* Moves the claim's part in the span to another list. The parts beside it stay. */
static void
split_off(struct hca_memory *memory, struct hca_claim *claim, struct hca_span span,
	  struct hca_claims *ended)
{
	const struct hca_span sides[] = {{claim->span.start, span.start},
					 {span.end, claim->span.end}};

	for (size_t i = 0; i < RTE_DIM(sides); i++)
		if (!is_empty(sides[i]) && claim->holder.kind != HCA_HOLDER_BUFFER)
			add_claim(&memory->claims, claim->holder, sides[i], claim->mr);
	claim->span = overlap(claim->span, span);
	LIST_REMOVE(claim, next);
	LIST_INSERT_HEAD(ended, claim, next);
}

/* Shows the remaining claims in place of one that has ended, under the same lkey if possible. */
static void
replace(struct hca_memory *memory, const struct hca_claim *ended)
{
	const struct hca_claim *claim;

	hide(memory, ended->span, ended->mr);
	LIST_FOREACH(claim, &memory->claims, next)
		if (claim->mr == ended->mr)
			show(memory, claim, ended->span);
	LIST_FOREACH(claim, &memory->claims, next)
		show(memory, claim, ended->span);
}

void
hca_memory_release(struct hca_memory *memory, struct hca_holder holder, struct hca_span span)
{
	struct hca_claims ended = LIST_HEAD_INITIALIZER(ended);
	struct hca_claim *claim, *following;

	pthread_mutex_lock(&memory->lock);
	for (claim = LIST_FIRST(&memory->claims); claim != NULL; claim = following) {
		following = LIST_NEXT(claim, next);
		if ((holder.kind & HCA_HOLDER_HEAP) && !is_empty(overlap(claim->mr->span, span)))
			claim->mr->whole = false;
		if (is_held_by(claim, holder) && !is_empty(overlap(claim->span, span)))
			split_off(memory, claim, span, &ended);
	}
	/* The heap's claims end with their pages or with all queues, so no WQE is left then. */
	LIST_FOREACH(following, &memory->claims, next)
		if (following->holder.kind == HCA_HOLDER_MAP && !(holder.kind & HCA_HOLDER_HEAP))
			LIST_FOREACH(claim, &ended, next)
				inherit(memory, claim, following->holder, following->span);
	rte_seqcount_write_begin(&memory->version);
	LIST_FOREACH(claim, &ended, next)
		replace(memory, claim);
	rte_seqcount_write_end(&memory->version);
	for (claim = LIST_FIRST(&ended); claim != NULL; claim = following) {
		following = LIST_NEXT(claim, next);
		claim->mr->claims--;
		destroy_if_unclaimed(memory, claim->mr);
		free(claim);
	}
	pthread_mutex_unlock(&memory->lock);
}

int
hca_memory_copy_maps(struct hca_memory *memory)
{
	const struct hca_claim *claim;
	int ret = 0;

	pthread_mutex_lock(&memory->lock);
	LIST_FOREACH(claim, &memory->claims, next)
		if (ret == 0 && claim->holder.kind == HCA_HOLDER_MAP)
			ret = hca_memory_claim(memory->twin, claim->holder, claim->span,
					       HCA_CLAIM_BORROW | HCA_CLAIM_REGISTER, NULL);
	pthread_mutex_unlock(&memory->lock);
	return ret;
}

void
hca_memory_touch(struct hca_memory *memory)
{
	pthread_mutex_lock(&memory->lock);
	rte_seqcount_write_begin(&memory->version);
	rte_seqcount_write_end(&memory->version);
	pthread_mutex_unlock(&memory->lock);
}

int
hca_memory_attach(struct hca_memory *memory, void *domain)
{
	struct hca_claim *claim;
	int ret = 0;

	pthread_mutex_lock(&memory->lock);
	memory->domain = domain;
	LIST_FOREACH(claim, &memory->claims, next) {
		struct hca_mr *old = claim->mr;

		ret = create_mr(memory, claim->span, &claim->mr);
		if (ret != 0) {
			claim->mr = old;
			break;
		}
		claim->mr->claims = 1;
		rte_seqcount_write_begin(&memory->version);
		show(memory, claim, claim->span);
		rte_seqcount_write_end(&memory->version);
		old->claims--;
		destroy_if_unclaimed(memory, old);
	}
	pthread_mutex_unlock(&memory->lock);
	return ret;
}

void
hca_memory_detach(struct hca_memory *memory)
{
	const struct hca_claim *claim;

	pthread_mutex_lock(&memory->lock);
	rte_seqcount_write_begin(&memory->version);
	memory->count = 0;
	rte_seqcount_write_end(&memory->version);
	LIST_FOREACH(claim, &memory->claims, next) {
		if (claim->mr->handle != NULL)
			memory->registrar->dereg(claim->mr->handle);
		claim->mr->handle = NULL;
	}
	destroy_refused(memory, true);
	memory->domain = NULL;
	pthread_mutex_unlock(&memory->lock);
}

void
hca_memory_init(struct hca_memory *memory, const struct hca_registrar *registrar)
{
	memory->registrar = registrar;
	pthread_mutex_init(&memory->lock, NULL);
	LIST_INIT(&memory->claims);
}

void
hca_memory_fini(struct hca_memory *memory)
{
	hca_memory_release(memory, (struct hca_holder){.kind = HCA_HOLDER_ANY}, HCA_EVERYWHERE);
	pthread_mutex_destroy(&memory->lock);
}
