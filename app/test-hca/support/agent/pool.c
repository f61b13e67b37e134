/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands about mbuf pools. */

#include <err.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_mbuf.h>

#include "agent.h"

static struct rte_mbuf *hoard;

struct rte_mempool *
pool_by_name(const char *name)
{
	struct rte_mempool *pool = rte_mempool_lookup(name);

	if (pool == NULL)
		errx(EXIT_FAILURE, "no pool '%s'", name);
	return pool;
}

static struct rte_mempool *
unpack_pool(json_t *args)
{
	const char *name;

	unpack(args, "{ss}", "pool", &name);
	return pool_by_name(name);
}

/* Reads a list of {"address", "size"}. The caller frees the result. */
static struct rte_pktmbuf_extmem *
unpack_areas(json_t *list, uint16_t buffer_size)
{
	struct rte_pktmbuf_extmem *areas = allocate(json_array_size(list), sizeof(*areas));

	for (size_t i = 0; i < json_array_size(list); i++) {
		json_int_t address, size;

		unpack(json_array_get(list, i), "{sI sI}", "address", &address, "size", &size);
		areas[i] = (struct rte_pktmbuf_extmem){
			.buf_ptr = (void *)(uintptr_t)address,
			.buf_iova = RTE_BAD_IOVA,
			.buf_len = size,
			.elt_size = buffer_size,
		};
	}
	return areas;
}

static void
init_new_mbuf(struct rte_mempool *pool, void *first_new, void *object, unsigned int index)
{
	if (index >= *(const unsigned int *)first_new)
		rte_pktmbuf_init(pool, NULL, object, index);
}

/* Fills the areas with mbufs, in order, until the pool has all. */
static void
populate(struct rte_mempool *pool, const struct rte_pktmbuf_extmem *areas, size_t count)
{
	unsigned int first_new = pool->populated_size;

	for (size_t i = 0; i < count; i++)
		if (rte_mempool_populate_iova(pool, areas[i].buf_ptr, (uintptr_t)areas[i].buf_ptr,
					      areas[i].buf_len, NULL, NULL) <= 0)
			errx(EXIT_FAILURE, "pool '%s' takes nothing from area %zu", pool->name, i);
	rte_mempool_obj_iter(pool, init_new_mbuf, &first_new);
}

static struct rte_mempool *
create_in_areas(const char *name, unsigned int size, unsigned int cache,
		const struct rte_pktmbuf_extmem *areas, size_t count)
{
	struct rte_mempool *pool = rte_mempool_create_empty(
		name, size, sizeof(struct rte_mbuf) + areas->elt_size, cache,
		sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY, 0);

	if (pool == NULL)
		return NULL;
	rte_pktmbuf_pool_init(pool, NULL);
	populate(pool, areas, count);
	return pool;
}

/* With `areas` the mbufs lie there; with `pinned` too, only their buffers do. */
static int
cmd_pool_create(json_t *args, json_t *reply __rte_unused)
{
	int size, cache = 0, private_size = 0, room = RTE_MBUF_DEFAULT_DATAROOM;
	int socket = SOCKET_ID_ANY, pinned = 0, partial = 0;
	struct rte_pktmbuf_extmem *areas;
	const char *name, *ops = NULL;
	struct rte_mempool *pool;
	json_t *list = NULL;

	unpack(args, "{ss si s?i s?i s?i s?s s?i s?o s?b s?b}", "pool", &name, "size", &size,
	       "cache", &cache, "private_size", &private_size, "room", &room, "ops", &ops, "socket",
	       &socket, "areas", &list, "pinned", &pinned, "partial", &partial);
	room += RTE_PKTMBUF_HEADROOM;
	areas = unpack_areas(list, room);
	if (pinned)
		pool = rte_pktmbuf_pool_create_extbuf(name, size, cache, private_size, room, socket,
						      areas, json_array_size(list));
	else if (list != NULL)
		pool = create_in_areas(name, size, cache, areas, json_array_size(list));
	else
		pool = rte_pktmbuf_pool_create_by_ops(name, size, cache, private_size, room, socket,
						      ops);
	free(areas);
	if (pool != NULL && pool->populated_size != pool->size && !partial)
		errx(EXIT_FAILURE, "the areas hold only %u mbufs", pool->populated_size);
	return pool == NULL ? -rte_errno : 0;
}

/* Adds to a pool that was created with `partial`. */
static int
cmd_pool_populate(json_t *args, json_t *reply __rte_unused)
{
	struct rte_pktmbuf_extmem *areas;
	const char *name;
	json_t *list;

	unpack(args, "{ss so}", "pool", &name, "areas", &list);
	areas = unpack_areas(list, 0);
	populate(pool_by_name(name), areas, json_array_size(list));
	free(areas);
	return 0;
}

static int
cmd_pool_free(json_t *args, json_t *reply __rte_unused)
{
	rte_mempool_free(unpack_pool(args));
	return 0;
}

/* Takes every free mbuf out of a pool until pool_return, so that the driver finds none. */
static int
cmd_pool_exhaust(json_t *args, json_t *reply __rte_unused)
{
	struct rte_mempool *pool = unpack_pool(args);
	struct rte_mbuf *mbuf;

	while ((mbuf = rte_pktmbuf_alloc(pool)) != NULL) {
		mbuf->next = hoard;
		hoard = mbuf;
	}
	return 0;
}

/* Gives back the mbufs that pool_exhaust took: all of them, unless a pool or a count is given. */
static int
cmd_pool_return(json_t *args, json_t *reply __rte_unused)
{
	const struct rte_mempool *pool;
	const char *name = NULL;
	int count = INT_MAX;

	unpack(args, "{s?s s?i}", "pool", &name, "count", &count);
	pool = name != NULL ? pool_by_name(name) : NULL;
	for (struct rte_mbuf **link = &hoard; *link != NULL && count > 0;) {
		struct rte_mbuf *mbuf = *link;

		if (pool != NULL && mbuf->pool != pool) {
			link = &mbuf->next;
			continue;
		}
		*link = mbuf->next;
		mbuf->next = NULL;
		rte_pktmbuf_free(mbuf);
		count--;
	}
	return 0;
}

static int
compare_pointers(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t) * (void *const *)left;
	uintptr_t b = (uintptr_t) * (void *const *)right;

	return (a > b) - (a < b);
}

static bool
has_its_own_buffer(const struct rte_mbuf *mbuf)
{
	if (RTE_MBUF_HAS_PINNED_EXTBUF(mbuf))
		return RTE_MBUF_HAS_EXTBUF(mbuf) && rte_mbuf_ext_refcnt_read(mbuf->shinfo) == 1;
	return RTE_MBUF_DIRECT(mbuf);
}

/*
 * Looks at every free mbuf. rte_mempool_in_use_count() would not do: there, an mbuf freed twice
 * hides one that is lost.
 */
static int
cmd_pool_audit(json_t *args, json_t *reply)
{
	struct rte_mempool *pool = unpack_pool(args);
	struct rte_mempool_cache *cache = rte_mempool_default_cache(pool, rte_lcore_id());
	unsigned int capacity = 2 * pool->size, count = 0;
	void **objects = allocate(capacity, sizeof(void *));
	int owned = 0, duplicate = 0, foreign = 0, dirty = 0;

	while (count < capacity && rte_mempool_generic_get(pool, &objects[count], 1, NULL) == 0)
		count++;
	if (cache != NULL)
		rte_mempool_cache_flush(cache, pool);
	while (count < capacity && rte_mempool_generic_get(pool, &objects[count], 1, NULL) == 0)
		count++;
	qsort(objects, count, sizeof(void *), compare_pointers);
	for (unsigned int i = 0; i < count; i++) {
		const struct rte_mbuf *mbuf = objects[i];

		if (i > 0 && objects[i] == objects[i - 1]) {
			duplicate++;
		} else if (mbuf->pool != pool) {
			foreign++;
		} else {
			owned++;
			dirty += rte_mbuf_refcnt_read(mbuf) != 1 || mbuf->next != NULL ||
				 mbuf->nb_segs != 1 || !has_its_own_buffer(mbuf);
			rte_mempool_generic_put(pool, &objects[i], 1, NULL);
		}
	}
	free(objects);
	answer(reply, "{si si si si}", "in_use", (int)pool->size - owned, "duplicate", duplicate,
	       "foreign", foreign, "dirty", dirty);
	return 0;
}

static const struct command pool_commands[] = {
	{"pool_create", cmd_pool_create},   {"pool_free", cmd_pool_free},
	{"pool_exhaust", cmd_pool_exhaust}, {"pool_return", cmd_pool_return},
	{"pool_audit", cmd_pool_audit},	    {"pool_populate", cmd_pool_populate},
};

AGENT_REGISTER(pool_commands)
