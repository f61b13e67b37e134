/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory outside DPDK's heap that a request can send from. */

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "posting.h"

static void
expect_sent(struct rte_pmd_hca_request request, const void *bytes)
{
	request.flags = RTE_PMD_HCA_COMPLETE;
	rig_post(pair.near.qp, request);
	rig_expect_completion(pair.near.qp, 0, RTE_PMD_HCA_SUCCESS);
	expect_message(bytes, SMALL);
}

static uint8_t *
map_pages(void)
{
	uint8_t *pages =
		mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(pages != MAP_FAILED);
	rig_noise(pages, MEMORY_SIZE);
	return pages;
}

static void
test_memory_that_the_application_maps(void **state __rte_unused)
{
	uint8_t *pages = map_pages(), *last = pages + MEMORY_SIZE - SMALL;
	const struct rte_pmd_hca_request send = {BUFFER(last, SMALL, 0)};
	struct rte_eth_dev_info info;

	assert_int_equal(rte_eth_dev_info_get(rig.ports[NEAR], &info), 0);
	assert_int_equal(rte_extmem_register(pages, MEMORY_SIZE, NULL, 0, getpagesize()), 0);
	open_pair(RTE_PMD_HCA_RC);
	/* The memory has another lkey the second time, so a cached one would fail. */
	for (int time = 0; time < 2; time++) {
		assert_int_equal(rte_dev_dma_map(info.device, pages, RTE_BAD_IOVA, MEMORY_SIZE), 0);
		expect_sent(REQUEST(BUFFERS(1)), local);
		expect_sent(REQUEST(.mbuf = external_mbuf(pages, SMALL)), pages);
		expect_sent(send, last);
		expect_stop(&REQUEST(BUFFER(last + 1, SMALL, 0)), 1, 0, EFAULT, "rte_dev_dma_map");
		assert_int_equal(rte_dev_dma_unmap(info.device, pages, RTE_BAD_IOVA, MEMORY_SIZE),
				 0);
		expect_stop(&send, 1, 0, EFAULT, "rte_dev_dma_map");
	}
	rig_pair_close(&pair);
	assert_int_equal(rte_extmem_unregister(pages, MEMORY_SIZE), 0);
	munmap(pages, MEMORY_SIZE);
}

static void
test_a_buffer_under_an_exposed_range(void **state __rte_unused)
{
	struct rte_pmd_hca_region *region =
		rig_expose(rig.ports[NEAR], remote, SMALL, RTE_PMD_HCA_REMOTE_READ);

	open_pair(RTE_PMD_HCA_RC);
	expect_sent(REQUEST(BUFFERS(1)), local);
	expect_sent(REQUEST(BUFFER(remote, SMALL, rte_pmd_hca_region_key(region))), remote);
	rig_pair_close(&pair);
}

static void
test_a_pool_with_pinned_buffers(void **state __rte_unused)
{
	const struct rte_pktmbuf_extmem pinned = {map_pages(), RTE_BAD_IOVA, MEMORY_SIZE, 1024};
	struct rte_mempool *pool;

	open_pair(RTE_PMD_HCA_RC);
	pool = rte_pktmbuf_pool_create_extbuf("pinned", MEMORY_SIZE / pinned.elt_size, 0, 0,
					      pinned.elt_size, SOCKET_ID_ANY, &pinned, 1);
	assert_non_null(pool);
	for (unsigned int i = 0; i < 2 * pool->size; i++)
		expect_sent(REQUEST(.mbuf = rig_mbuf(pool, local + i, SMALL, 1 + i % SMALL)),
			    local + i);
	assert_string_equal(rte_pmd_hca_qp_refusal(pair.near.qp), "nothing was refused");
	rig_audit(pool);
	rig_pair_close(&pair);
	rte_mempool_free(pool);
	munmap(pinned.buf_ptr, MEMORY_SIZE);
}

/* DPDK never announces this pool, and the clone comes from another. */
static void
test_a_clone_from_a_pool_that_is_not_full(void **state __rte_unused)
{
	struct rte_mempool *pool =
		rte_mempool_create_empty("partial", 1024, sizeof(struct rte_mbuf) + 512, 0,
					 sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY, 0);
	uint8_t *pages = map_pages();
	struct rte_mbuf *original;

	open_pair(RTE_PMD_HCA_RC);
	assert_non_null(pool);
	assert_true(rte_mempool_populate_iova(pool, (char *)pages, RTE_BAD_IOVA, MEMORY_SIZE, NULL,
					      NULL) > 0);
	rte_pktmbuf_pool_init(pool, NULL);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	original = rig_mbuf(pool, local, SMALL, SMALL);
	expect_sent(REQUEST(.mbuf = rte_pktmbuf_clone(original, rig.pool)), local);
	assert_int_equal(rte_mbuf_refcnt_read(original), 1);
	rig_pair_close(&pair);
	rte_mempool_free(pool);
	munmap(pages, MEMORY_SIZE);
}

TEST_SUITE(sources)
{
	const struct CMUnitTest tests[] = {
		TEST(test_memory_that_the_application_maps),
		TEST(test_a_buffer_under_an_exposed_range),
		TEST(test_a_pool_with_pinned_buffers),
		TEST(test_a_clone_from_a_pool_that_is_not_full),
	};

	return RUN_ON_BOTH_PATHS(tests);
}
