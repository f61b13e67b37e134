/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_eal_memconfig.h>
#include <rte_malloc.h>
#include <rte_mbuf.h>
#include <rte_memory.h>

#include "memory/hca_memory.h"
#include "memory/hca_memory_follow.h"

/* An addition to the heap of this many pages has a separate MR for its first page. */
#define LARGE_ADDITION 4u

struct spans {
	struct hca_span *all;
	size_t count, room;
};

struct heap_walk {
	struct hca_memory *memory;
	struct hca_span run;
	int error;
};

/* An external heap counts only if DPDK reports its changes, or it could go away unnoticed. */
static bool
is_heap(const struct hca_memory *memory, const struct rte_memseg_list *list)
{
	return list != NULL && (!list->external || (list->heap && memory->heap_events));
}

static void
flush_run(struct heap_walk *walk)
{
	if (walk->error == 0 && walk->run.start != walk->run.end)
		walk->error = hca_memory_claim_heap(walk->memory, walk->run, 0);
}

static int
visit_page(const struct rte_memseg_list *list, const struct rte_memseg *page, void *arg)
{
	struct heap_walk *walk = arg;

	if (!is_heap(walk->memory, list))
		return 0;
	if ((uintptr_t)page->addr != walk->run.end) {
		flush_run(walk);
		walk->run.start = (uintptr_t)page->addr;
	}
	walk->run.end = (uintptr_t)page->addr + page->len;
	return 0;
}

/*
 * DPDK puts a block at the end of the pages that it adds for it, and other blocks then settle in
 * the first page. With one MR, these would keep all pages pinned after the block is freed.
 */
static void
on_heap_event(enum rte_mem_event event, const void *addr, size_t len, void *arg)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(addr);
	const struct hca_span span = {(uintptr_t)addr, (uintptr_t)addr + len};
	bool large = list != NULL && !list->external && len >= LARGE_ADDITION * list->page_sz;

	/* A failure is logged, and the first packet in such memory tries again. */
	if (event == RTE_MEM_EVENT_ALLOC)
		(void)hca_memory_claim_heap(arg, span, large ? list->page_sz : 0);
	else
		hca_memory_release(arg, (struct hca_holder){.kind = HCA_HOLDER_ANY}, span);
}

static bool
lies_in_heap(const struct hca_memory *memory, uintptr_t addr)
{
	return is_heap(memory, rte_mem_virt2memseg_list((void *)addr));
}

static void
note_span(struct spans *spans, const void *addr, size_t len)
{
	/* Another thread may be populating the pool. */
	if (spans->count < spans->room && len != 0)
		spans->all[spans->count++] =
			(struct hca_span){(uintptr_t)addr, (uintptr_t)addr + len};
}

static void
note_chunk(struct rte_mempool *pool __rte_unused, void *arg, struct rte_mempool_memhdr *chunk,
	   unsigned int index __rte_unused)
{
	note_span(arg, chunk->addr, chunk->len);
}

static void
note_buffer(struct rte_mempool *pool __rte_unused, void *arg, void *object,
	    unsigned int index __rte_unused)
{
	const struct rte_mbuf *m = object;

	note_span(arg, m->buf_addr, m->buf_len);
}

static int
compare_spans(const void *a, const void *b)
{
	uintptr_t left = ((const struct hca_span *)a)->start,
		  right = ((const struct hca_span *)b)->start;

	return (left > right) - (left < right);
}

/* Any pool may have the flag's bit in its private data, so its first object must agree. */
static bool
is_pinned(struct rte_mempool *pool)
{
	const struct rte_mempool_objhdr *first = STAILQ_FIRST(&pool->elt_list);
	const struct rte_mbuf *m;

	if (first == NULL || pool->elt_size < sizeof(*m) ||
	    pool->private_data_size < sizeof(struct rte_pktmbuf_pool_private) ||
	    (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF) == 0)
		return false;
	m = (const struct rte_mbuf *)(first + 1);
	return m->pool == pool;
}

/* Where a pool's chunks lie, or its pinned buffers: sorted, and with neighbours joined. */
static int
pool_spans(const struct hca_memory *memory, struct rte_mempool *pool, bool pinned,
	   struct spans *spans)
{
	size_t last = 0;

	spans->count = 0;
	spans->room = pinned ? pool->populated_size : pool->nb_mem_chunks;
	spans->all = calloc(spans->room + 1, sizeof(struct hca_span));
	if (spans->all == NULL)
		return -ENOMEM;
	if (pinned)
		rte_mempool_obj_iter(pool, note_buffer, spans);
	else
		rte_mempool_mem_iter(pool, note_chunk, spans);
	qsort(spans->all, spans->count, sizeof(struct hca_span), compare_spans);
	for (size_t i = 1; i < spans->count; i++) {
		const uintptr_t start = spans->all[i].start, end = spans->all[last].end;

		/*
		 * Pinned buffers that are less than a page apart have only mapped memory between
		 * them. In the heap that may be another's, which must not get the pool's lkey.
		 */
		if (start <= end ||
		    (pinned && start - end < RTE_PGSIZE_4K && !lies_in_heap(memory, start)))
			spans->all[last].end = RTE_MAX(spans->all[last].end, spans->all[i].end);
		else
			spans->all[++last] = spans->all[i];
	}
	spans->count = RTE_MIN(spans->count, last + 1);
	return 0;
}

static struct hca_holder
pool_holder(const struct rte_mempool *pool)
{
	return (struct hca_holder){.kind = HCA_HOLDER_POOL, .id = (uintptr_t)pool};
}

static bool
has_one_lkey(const struct hca_memory *memory, struct hca_span span, struct hca_lkey_range *range)
{
	return hca_memory_find(memory, span.start, range) && range->end >= span.end;
}

/*
 * Puts one lkey over each span of a pool, which keeps bursts fast. Tx can do with the heap's
 * several, so only Rx, which gives `all`, is worth registering heap pages a second time.
 */
static int
add_spans(struct hca_memory *memory, struct rte_mempool *pool, bool pinned,
	  struct hca_lkey_range *all)
{
	struct hca_lkey_range range;
	struct spans spans;
	int ret = pool_spans(memory, pool, pinned, &spans);

	for (size_t i = 0; i < spans.count && ret == 0; i++) {
		const unsigned int flags = HCA_CLAIM_BORROW | HCA_CLAIM_ON_TOP;
		const struct hca_span span = spans.all[i];

		if (has_one_lkey(memory, span, &range))
			continue;
		if (all == NULL && lies_in_heap(memory, span.start))
			(void)hca_memory_claim(memory, pool_holder(pool), span, flags, NULL);
		else
			ret = hca_memory_claim(memory, pool_holder(pool), span,
					       flags | HCA_CLAIM_REGISTER, NULL);
	}
	if (all != NULL &&
	    (spans.count == 0 || pool->populated_size != pool->size ||
	     !has_one_lkey(memory,
			   (struct hca_span){spans.all->start, spans.all[spans.count - 1].end},
			   all)))
		*all = (struct hca_lkey_range){0};
	free(spans.all);
	return ret;
}

int
hca_memory_add_rx_pool(struct hca_memory *memory, struct rte_mempool *pool,
		       struct hca_lkey_range *range)
{
	return add_spans(memory, pool, is_pinned(pool), range);
}

int
hca_memory_add_tx_pool(struct hca_memory *memory, struct rte_mempool *pool)
{
	return add_spans(memory, pool, is_pinned(pool), NULL);
}

/* Pools that cannot be registered may never carry packets, so that is no error yet. */
static void
add_pool(struct rte_mempool *pool, void *arg)
{
	(void)add_spans(arg, pool, false, NULL);
	if (is_pinned(pool))
		(void)add_spans(arg, pool, true, NULL);
}

struct leaving {
	struct hca_memory *memory;
	struct hca_holder holder;
	struct hca_span span;
};

static void
bequeath_to_pool(struct rte_mempool *pool, void *arg)
{
	const struct leaving *leaving = arg;

	if ((uintptr_t)pool == leaving->holder.id && leaving->holder.kind == HCA_HOLDER_POOL)
		return;
	for (int pinned = 0; pinned <= is_pinned(pool); pinned++) {
		struct spans spans;

		(void)pool_spans(leaving->memory, pool, pinned, &spans);
		for (size_t i = 0; i < spans.count; i++) {
			struct hca_span span = {RTE_MAX(spans.all[i].start, leaving->span.start),
						RTE_MIN(spans.all[i].end, leaving->span.end)};

			if (span.start < span.end)
				hca_memory_bequeath(leaving->memory, leaving->holder,
						    pool_holder(pool), span);
		}
		free(spans.all);
	}
}

/* Ends a holder's claims, but first lets the pools in that memory keep the lkeys that they use. */
static bool
leave(struct hca_memory *memory, struct hca_holder holder, struct hca_span span)
{
	struct leaving leaving = {memory, holder, span};

	if (!hca_memory_has_claim(memory, holder, span))
		return false;
	if (memory->following)
		rte_mempool_walk(bequeath_to_pool, &leaving);
	hca_memory_release(memory, holder, span);
	return true;
}

static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *pool, void *arg)
{
	/* DPDK announces a pool before its mbufs are initialized, so pinned buffers come later. */
	if (event == RTE_MEMPOOL_EVENT_READY)
		(void)add_spans(arg, pool, false, NULL);
	else
		leave(arg, pool_holder(pool), HCA_EVERYWHERE);
	hca_memory_touch(arg);
}

/* The pages of the heap beneath the span, or an empty span if any is missing. */
static struct hca_span
heap_pages(const struct hca_memory *memory, struct hca_span span)
{
	struct hca_span pages = {UINTPTR_MAX, span.start};

	while (pages.end < span.end) {
		const struct rte_memseg_list *list = rte_mem_virt2memseg_list((void *)pages.end);
		const struct rte_memseg *page =
			is_heap(memory, list) ? rte_mem_virt2memseg((void *)pages.end, list) : NULL;

		if (page == NULL || page->addr == NULL || page->len == 0)
			return (struct hca_span){0};
		pages.start = RTE_MIN(pages.start, (uintptr_t)page->addr);
		pages.end = (uintptr_t)page->addr + page->len;
	}
	return pages;
}

int
hca_memory_add_buffer(struct hca_memory *memory, uintptr_t addr, size_t len,
		      struct hca_lkey_range *range)
{
	struct hca_span span = {addr, addr + len};
	struct hca_holder holder = {.kind = HCA_HOLDER_BUFFER};
	int ret;

	if (span.end <= span.start)
		return -EFAULT;
	if (has_one_lkey(memory, span, range) || hca_memory_find_claim(memory, span, range))
		return 0;
	span = heap_pages(memory, span);
	if (span.end == 0)
		return -EFAULT;
	holder.id = span.start;
	holder.len = span.end - span.start;
	ret = hca_memory_claim(memory, holder, span, HCA_CLAIM_BORROW | HCA_CLAIM_REGISTER, range);
	range->end = range->start;
	return ret;
}

int
hca_memory_add_area(struct hca_memory *memory, void *area, size_t len, struct hca_lkey_range *range)
{
	const struct hca_holder holder = {HCA_HOLDER_BUFFER, (uintptr_t)area, 1};

	return hca_memory_claim(memory, holder, (struct hca_span){holder.id, holder.id + len},
				HCA_CLAIM_BORROW | HCA_CLAIM_REGISTER, range);
}

void
hca_memory_free_area(struct hca_memory *memory, void *area)
{
	if (area != NULL)
		hca_memory_release(memory,
				   (struct hca_holder){HCA_HOLDER_BUFFER, (uintptr_t)area, 1},
				   HCA_EVERYWHERE);
	rte_free(area);
}

int
hca_memory_catch_up(struct hca_memory *memory)
{
	struct heap_walk walk = {.memory = memory};

	rte_mcfg_mem_read_lock();
	rte_memseg_walk_thread_unsafe(visit_page, &walk);
	flush_run(&walk);
	rte_mcfg_mem_read_unlock();
	if (walk.error == 0)
		rte_mempool_walk(add_pool, memory);
	return walk.error;
}

int
hca_memory_follow(struct hca_memory *memory)
{
	int ret;

	if (memory->following)
		return 0;
	if (rte_mempool_event_callback_register(on_pool_event, memory) != 0)
		return -ENOMEM;
	memory->following = true;
	/* EAL refuses the callback with legacy memory, whose heap never changes. */
	memory->heap_events = rte_mem_event_callback_register("hca", on_heap_event, memory) == 0;
	ret = hca_memory_catch_up(memory);
	if (ret != 0)
		hca_memory_unfollow(memory);
	return ret;
}

void
hca_memory_unfollow(struct hca_memory *memory)
{
	if (!memory->following)
		return;
	memory->following = false;
	if (memory->heap_events)
		rte_mem_event_callback_unregister("hca", memory);
	rte_mempool_event_callback_unregister(on_pool_event, memory);
	hca_memory_release(memory, (struct hca_holder){.kind = HCA_HOLDER_ANY & ~HCA_HOLDER_MAP},
			   HCA_EVERYWHERE);
}

int
hca_memory_follow_twin(struct hca_memory *memory)
{
	int ret;

	if (memory->twin->following)
		return 0;
	ret = hca_memory_follow(memory->twin);
	if (ret == 0)
		ret = hca_memory_copy_maps(memory);
	if (ret != 0)
		hca_memory_unfollow_twin(memory);
	return ret;
}

void
hca_memory_unfollow_twin(struct hca_memory *memory)
{
	hca_memory_unfollow(memory->twin);
	hca_memory_release(memory->twin, (struct hca_holder){.kind = HCA_HOLDER_ANY},
			   HCA_EVERYWHERE);
}

static bool
needs_no_map(void *addr)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(addr);

	return list != NULL && !list->external;
}

/* If a range is mapped again, it may have new pages, so the new lkey replaces the old. */
static int
add_map(struct hca_memory *memory, struct hca_holder map)
{
	const struct hca_span span = {map.id, map.id + map.len};
	unsigned int on_top = hca_memory_has_claim(memory, map, span) ? HCA_CLAIM_ON_TOP : 0;

	return hca_memory_claim(memory, map, span, HCA_CLAIM_REGISTER | on_top, NULL);
}

/* Ends the map of exactly this range, or else takes the range out of all maps. */
static bool
end_map(struct hca_memory *memory, struct hca_holder map)
{
	const struct hca_span span = {map.id, map.id + map.len};

	return leave(memory, map, span) ||
	       leave(memory, (struct hca_holder){.kind = HCA_HOLDER_MAP}, span);
}

int
hca_memory_map(struct hca_memory *memory, void *addr, size_t len)
{
	const struct hca_holder map = {HCA_HOLDER_MAP, (uintptr_t)addr, len};
	const struct hca_span span = {map.id, map.id + len};
	bool again;
	int ret;

	if (needs_no_map(addr))
		return 0;
	again = hca_memory_has_claim(memory, map, span);
	ret = add_map(memory, map);
	if (ret != 0 || !memory->twin->following)
		return ret;
	ret = add_map(memory->twin, map);
	if (ret != 0 && !again)
		leave(memory, map, span);
	return ret;
}

int
hca_memory_unmap(struct hca_memory *memory, void *addr, size_t len)
{
	const struct hca_holder map = {HCA_HOLDER_MAP, (uintptr_t)addr, len};

	if (needs_no_map(addr))
		return 0;
	if (!end_map(memory, map))
		return -EINVAL;
	end_map(memory->twin, map);
	return 0;
}
