/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_eal_memconfig.h>
#include <rte_mbuf.h>
#include <rte_memory.h>

#include "memory/hca_memory.h"
#include "memory/hca_memory_follow.h"

/* The addresses of these stand for two owners. The other owners are mempools. */
static const char heap_owner, application_owner;

struct span {
	uintptr_t start, end;
};

struct spans {
	struct span *all;
	size_t count;
};

struct heap_walk {
	struct hca_memory *memory;
	struct span run;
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
		walk->error =
			hca_memory_cover(walk->memory, walk->run.start, walk->run.end, &heap_owner);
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

static void
on_heap_event(enum rte_mem_event event, const void *addr, size_t len, void *arg)
{
	uintptr_t start = (uintptr_t)addr;

	/* A failure is logged, and packets in such memory are counted when they come. */
	if (event == RTE_MEM_EVENT_ALLOC)
		(void)hca_memory_cover(arg, start, start + len, &heap_owner);
	else
		hca_memory_forget(arg, start, start + len, NULL);
}

static void
note_span(struct spans *spans, const void *addr, size_t len)
{
	spans->all[spans->count++] = (struct span){(uintptr_t)addr, (uintptr_t)addr + len};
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
	uintptr_t left = ((const struct span *)a)->start, right = ((const struct span *)b)->start;

	return (left > right) - (left < right);
}

/* Where a pool's chunks lie, or its pinned buffers: sorted, and with neighbours joined. */
static int
pool_spans(struct rte_mempool *pool, bool pinned, struct spans *spans)
{
	/* Pinned buffers that are less than a page apart have only mapped memory between them. */
	const uintptr_t gap = pinned ? 4095 : 0;
	size_t last = 0;

	spans->count = 0;
	spans->all = calloc((pinned ? pool->populated_size : pool->nb_mem_chunks) + 1,
			    sizeof(struct span));
	if (spans->all == NULL)
		return -ENOMEM;
	if (pinned)
		rte_mempool_obj_iter(pool, note_buffer, spans);
	else
		rte_mempool_mem_iter(pool, note_chunk, spans);
	qsort(spans->all, spans->count, sizeof(struct span), compare_spans);
	for (size_t i = 1; i < spans->count; i++) {
		if (spans->all[i].start <= spans->all[last].end + gap)
			spans->all[last].end = RTE_MAX(spans->all[last].end, spans->all[i].end);
		else
			spans->all[++last] = spans->all[i];
	}
	spans->count = RTE_MIN(spans->count, last + 1);
	return 0;
}

/* A heap that grew in steps has an lkey per step. A pool gets one, which keeps bursts fast. */
static int
add_spans(struct hca_memory *memory, const struct spans *spans, const struct rte_mempool *pool)
{
	int ret = 0;

	for (size_t i = 0; i < spans->count && ret == 0; i++) {
		struct span span = spans->all[i];

		if (is_heap(memory, rte_mem_virt2memseg_list((void *)span.start)))
			ret = hca_memory_cover(memory, span.start, span.end, &heap_owner);
		else
			ret = hca_memory_fill(memory, span.start, span.end, pool);
	}
	return ret;
}

/*
 * Registers only what lies outside the heap. The heap has lkeys already, and more would pile up as
 * pools come and go.
 */
static int
add_outside_heap(struct hca_memory *memory, struct rte_mempool *pool, bool pinned)
{
	struct spans spans;
	int ret = pool_spans(pool, pinned, &spans);

	for (size_t i = 0; i < spans.count && ret == 0; i++)
		if (!is_heap(memory, rte_mem_virt2memseg_list((void *)spans.all[i].start)))
			ret = hca_memory_fill(memory, spans.all[i].start, spans.all[i].end, pool);
	free(spans.all);
	return ret;
}

/* Pools that cannot be registered may never carry packets, so that is no error yet. */
static void
add_pool(struct rte_mempool *pool, void *arg)
{
	(void)add_outside_heap(arg, pool, false);
}

static bool
is_pinned(struct rte_mempool *pool)
{
	return (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF) != 0;
}

int
hca_memory_add_tx_pool(struct hca_memory *memory, struct rte_mempool *pool)
{
	return add_outside_heap(memory, pool, is_pinned(pool));
}

static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *pool, void *arg)
{
	if (event == RTE_MEMPOOL_EVENT_READY)
		add_pool(pool, arg);
	else
		hca_memory_drop_owner(arg, pool);
}

int
hca_memory_add_rx_pool(struct hca_memory *memory, struct rte_mempool *pool,
		       struct hca_lkey_range *range)
{
	struct spans spans;
	int ret = pool_spans(pool, is_pinned(pool), &spans);

	if (ret != 0)
		return ret;
	ret = add_spans(memory, &spans, pool);
	if (spans.count == 0 || !hca_memory_find(memory, spans.all->start, range) ||
	    range->end < spans.all[spans.count - 1].end)
		*range = (struct hca_lkey_range){0};
	free(spans.all);
	return ret;
}

int
hca_memory_add_heap(struct hca_memory *memory, void *addr, size_t len, struct hca_lkey_range *range)
{
	int ret = hca_memory_cover(memory, (uintptr_t)addr, (uintptr_t)addr + len, &heap_owner);

	return ret != 0 || hca_memory_find(memory, (uintptr_t)addr, range) ? ret : -EFAULT;
}

bool
hca_memory_join(struct hca_memory *memory, uintptr_t addr, uint32_t len,
		struct hca_lkey_range *range)
{
	struct hca_lkey_range first, last;
	bool whole;

	/*
	 * Without the lock, neighbouring pages could be freed between the search and the
	 * registration.
	 */
	rte_mcfg_mem_read_lock();
	whole = hca_memory_find(memory, addr, &first);
	for (last = first; whole && last.end - addr < len;)
		whole = hca_memory_find(memory, last.end, &last);
	whole = whole && is_heap(memory, rte_mem_virt2memseg_list((void *)addr)) &&
		is_heap(memory, rte_mem_virt2memseg_list((void *)(last.end - 1))) &&
		hca_memory_cover(memory, first.start, last.end, &heap_owner) == 0;
	rte_mcfg_mem_read_unlock();
	return whole && hca_memory_find(memory, addr, range);
}

int
hca_memory_follow(struct hca_memory *memory, enum hca_follower follower)
{
	struct heap_walk walk = {.memory = memory};

	if (memory->followers != 0) {
		memory->followers |= follower;
		return 0;
	}
	if (rte_mempool_event_callback_register(on_pool_event, memory) != 0)
		return -ENOMEM;
	memory->followers = follower;
	/* EAL refuses the callback with legacy memory, whose heap never changes. */
	memory->heap_events = rte_mem_event_callback_register("hca", on_heap_event, memory) == 0;
	rte_mcfg_mem_read_lock();
	rte_memseg_walk_thread_unsafe(visit_page, &walk);
	flush_run(&walk);
	rte_mcfg_mem_read_unlock();
	if (walk.error != 0) {
		hca_memory_unfollow(memory, follower);
		return walk.error;
	}
	rte_mempool_walk(add_pool, memory);
	return 0;
}

void
hca_memory_unfollow(struct hca_memory *memory, enum hca_follower follower)
{
	bool last = memory->followers == follower;

	memory->followers &= ~follower;
	if (!last)
		return;
	if (memory->heap_events)
		rte_mem_event_callback_unregister("hca", memory);
	rte_mempool_event_callback_unregister(on_pool_event, memory);
	hca_memory_drop_others(memory, &application_owner);
}

int
hca_memory_map(struct hca_memory *memory, void *addr, size_t len)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(addr);
	uintptr_t start = (uintptr_t)addr;

	if (list != NULL && !list->external)
		return 0;
	/*
	 * A map gets its own lkey, which must outlive any that a pool or a running port gave the
	 * range.
	 */
	return hca_memory_claim(memory, start, start + len, &application_owner);
}

int
hca_memory_unmap(struct hca_memory *memory, void *addr, size_t len)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(addr);
	uintptr_t start = (uintptr_t)addr;

	if (list != NULL && !list->external)
		return 0;
	return hca_memory_forget(memory, start, start + len, &application_owner) ? 0 : -EINVAL;
}
