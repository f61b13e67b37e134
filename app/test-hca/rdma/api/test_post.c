/* SPDX-License-Identifier: BSD-3-Clause */

/* How much a posting burst takes, and what it reports. */

#include <errno.h>

#include "posting.h"

static void
test_a_full_queue_takes_what_fits(void **state __rte_unused)
{
	struct rte_pmd_hca_request burst[RTE_PMD_HCA_MAX_BUFFERS];

	open_pair(RTE_PMD_HCA_RC);
	/* Each round starts one block later in the ring. */
	for (unsigned int round = 0; round < KINDS * BLOCKS; round++) {
		const unsigned int early = BLOCKS + 1 - COUNT(burst);

		for (unsigned int i = 0; i < early; i++)
			rig_post(pair.near.qp, aimed(REQUEST(OP(WRITE)), 0));
		for (unsigned int i = 0; i < COUNT(burst); i++)
			burst[i] = good_send(round % KINDS, i);
		burst[COUNT(burst) - 1].flags = RTE_PMD_HCA_COMPLETE;
		expect_stop(burst, COUNT(burst), COUNT(burst) - 1, ENOSPC, "full");
		assert_int_equal(info_of(pair.near.qp).free_blocks, 0);
		expect_stop(burst + COUNT(burst) - 1, 1, 0, ENOSPC, "full");
		rig_settle();
		rig_post(pair.near.qp, burst[COUNT(burst) - 1]);
		rig_expect_completion(pair.near.qp, COUNT(burst) - 1, RTE_PMD_HCA_SUCCESS);
		for (unsigned int i = 0; i < COUNT(burst); i++)
			expect_message(many[i].addr, SMALL);
	}
	rig_expect_quiet(&pair);
	rig_pair_close(&pair);
}

/*
 * The request needs three WQEBBs. With two left, neither the read nor the invalidation is posted.
 */
static void
test_a_read_with_invalidate_is_taken_whole(void **state __rte_unused)
{
	struct rte_pmd_hca_region *window = rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_LIST);
	struct rte_pmd_hca_buffer in_window = {.length = SMALL};
	const struct rte_pmd_hca_request read =
		aimed(REQUEST(OP(READ_INVALIDATE), .buffers = &in_window, .buffer_count = 1), 0);

	open_pair(RTE_PMD_HCA_RC);
	rig_post(pair.near.qp, REQUEST(OP(BIND), BUFFERS(1), .window = window,
				       .rights = RTE_PMD_HCA_LOCAL_WRITE));
	in_window.key = rte_pmd_hca_region_key(window);
	while (info_of(pair.near.qp).free_blocks > 2)
		rig_post(pair.near.qp, aimed(REQUEST(OP(WRITE)), 0));
	expect_stop(&read, 1, 0, ENOSPC, "full");
	rig_settle();
	assert_memory_not_equal(local, remote, SMALL);
	rig_post(pair.near.qp, read);
	/*
	 * The request asked for no completion, so the CQE of its second WQE must not be reported.
	 */
	rig_expect_quiet(&pair);
	assert_memory_equal(local, remote, SMALL);
	assert_int_equal(info_of(pair.near.qp).free_blocks, BLOCKS);
	rig_pair_close(&pair);
}

/*
 * Returns a write that either fills one WQEBB and has an mbuf, or has any size up to the largest.
 */
static struct rte_pmd_hca_request
random_write(size_t offset, uint32_t *length)
{
	struct rte_pmd_hca_request request = {OP(WRITE), .inline_data = local + offset};
	uint16_t dice[2];

	rig_noise(dice, sizeof(dice));
	*length = dice[0] % 4 == 0 ? RTE_PMD_HCA_MAX_INLINE : 1 + dice[1] % RTE_PMD_HCA_MAX_INLINE;
	if (dice[0] % 4 < 2)
		request.inline_length = *length;
	else
		request.mbuf = rig_mbuf(rig.pool, local + offset, *length, MTU);
	return aimed(request, offset);
}

/* Whatever the sizes of the WQEs, the ring must have room once the adapter is idle. */
static void
test_a_queue_that_is_never_polled_goes_on(void **state __rte_unused)
{
	for (uint32_t depth = BLOCKS; depth <= 512; depth *= 2) {
		pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.depth = depth});
		for (uint16_t count = 1; count <= 40; count++) {
			struct rte_pmd_hca_request burst[40];
			uint32_t offset = 0, length;
			uint16_t posted = 0;

			memset(remote, 0, sizeof(remote));
			for (unsigned int i = 0; i < count; i++, offset += length)
				burst[i] = random_write(offset, &length);
			while (posted < count) {
				uint16_t taken = rte_pmd_hca_qp_post(pair.near.qp, burst + posted,
								     count - posted);

				assert_int_not_equal(taken, 0);
				posted += taken;
				rig_settle();
			}
			assert_memory_equal(remote, local, offset);
		}
		rig_expect_quiet(&pair);
		rig_pair_close(&pair);
	}
}

/* The pool is far smaller than the ring, so it runs out unless posting frees mbufs. */
static void
test_mbufs_come_back_without_polling(void **state __rte_unused)
{
	struct rte_mempool *pool =
		rte_pktmbuf_pool_create("few", 127, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	assert_non_null(pool);
	pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.depth = 4096});
	for (unsigned int i = 0; i < 1000; i++) {
		rig_post(pair.near.qp,
			 aimed(REQUEST(OP(WRITE), .mbuf = rig_mbuf(pool, local + i, 1, 1)), i));
		rig_settle();
	}
	assert_memory_equal(remote, local, 1000);
	rig_post(pair.near.qp, REQUEST(OP(READ), .flags = RTE_PMD_HCA_COMPLETE));
	rig_expect_completion(pair.near.qp, 0, RTE_PMD_HCA_SUCCESS);
	rig_audit(pool);
	rig_pair_close(&pair);
	rte_mempool_free(pool);
}

static void
test_only_chosen_requests_complete(void **state __rte_unused)
{
	struct rte_pmd_hca_completion completions[RTE_PMD_HCA_MAX_BUFFERS];
	struct rte_pmd_hca_request burst[RTE_PMD_HCA_MAX_BUFFERS];

	open_pair(RTE_PMD_HCA_RC);
	for (unsigned int round = 0; round < 60; round++) {
		const uint16_t count = 1 + round % (BLOCKS * 3 / 4);
		uint16_t chosen, seen = 0;

		rig_noise(&chosen, sizeof(chosen));
		for (unsigned int i = 0; i < count; i++) {
			burst[i] = good_send(round % KINDS, i);
			burst[i].id = (uint64_t)round << 40 | i;
			burst[i].flags = chosen >> i & 1 ? RTE_PMD_HCA_COMPLETE : 0;
		}
		assert_int_equal(rte_pmd_hca_qp_post(pair.near.qp, burst, count), count);
		rig_settle();
		assert_int_equal(rte_pmd_hca_qp_poll(pair.near.qp, completions, COUNT(completions)),
				 __builtin_popcount(chosen & ((1u << count) - 1)));
		for (unsigned int i = 0; i < count; i++) {
			if (burst[i].flags != 0)
				assert_int_equal(completions[seen++].id, burst[i].id);
			expect_message(many[i].addr, SMALL);
		}
	}
	rig_pair_close(&pair);
}

/* Without a fence, the write would leave before the read has filled its buffer. */
static void
test_a_fence_waits_for_a_read(void **state __rte_unused)
{
	open_pair(RTE_PMD_HCA_RC);
	for (int fenced = 0; fenced <= 1; fenced++) {
		const struct rte_pmd_hca_request burst[] = {
			aimed(REQUEST(OP(READ), BUFFERS(1)), 0),
			aimed(REQUEST(OP(WRITE), BUFFERS(1), .flags = fenced * RTE_PMD_HCA_FENCE),
			      SMALL),
		};

		rig_noise(remote, SMALL);
		assert_int_equal(rte_pmd_hca_qp_post(pair.near.qp, burst, 2), 2);
		rig_settle();
		assert_int_equal(memcmp(remote, remote + SMALL, SMALL) == 0, fenced);
	}
	rig_pair_close(&pair);
}

TEST_SUITE(post)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_full_queue_takes_what_fits),
		TEST(test_a_read_with_invalidate_is_taken_whole),
		TEST(test_a_queue_that_is_never_polled_goes_on),
		TEST(test_mbufs_come_back_without_polling),
		TEST(test_only_chosen_requests_complete),
		TEST(test_a_fence_waits_for_a_read),
	};

	return RUN_ON_BOTH_PATHS(tests);
}
