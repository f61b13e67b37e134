/* SPDX-License-Identifier: BSD-3-Clause */

/* Each growth of DPDK's heap gets its own lkey. The heap grows only with hugepages. */

#include <stdio.h>
#include <stdlib.h>

#include <rte_malloc.h>

#include "rig.h"

#define FREE_HUGEPAGES "/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages"
#define NEEDED_HUGEPAGES 64
#define MESON_SKIP 77

#define MEGABYTE ((size_t)1 << 20)
#define PART ((size_t)100)

/*
 * DPDK allocates from the top of each step. So the second block leaves room just above the first,
 * which then grows into it. Returns where the second step begins.
 */
static uint8_t *
allocate_across_a_seam(uint8_t *blocks[2])
{
	blocks[0] = rte_malloc(NULL, 5 * MEGABYTE, 0);
	blocks[1] = rte_malloc(NULL, 5 * MEGABYTE, 0);
	assert_true(blocks[0] != NULL && blocks[1] != NULL);
	assert_ptr_equal(rte_realloc(blocks[0], 5 * MEGABYTE + MEGABYTE / 2, RTE_CACHE_LINE_SIZE),
			 blocks[0]);
	return RTE_PTR_ALIGN_CEIL(blocks[0] + 5 * MEGABYTE, 2 * MEGABYTE);
}

static uint32_t
lkey_of_write(const struct rig_end *end, size_t block)
{
	uint32_t key;

	memcpy(&key, end->ring + block * RIG_BLOCK_SIZE + 36, sizeof(key));
	return key;
}

/* The third write needs a new key, and the first two are still under way with the old ones. */
static void
test_a_buffer_across_two_keys(void **state __rte_unused)
{
	static uint8_t remote[3][2 * PART];
	const struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){0});
	const struct rte_pmd_hca_region *region =
		rig_expose(rig.ports[FAR], remote, sizeof(remote), RTE_PMD_HCA_REMOTE_WRITE);
	uint8_t *blocks[2], *seam = allocate_across_a_seam(blocks);
	const struct rte_pmd_hca_buffer buffers[] = {
		{seam, PART, 0}, {seam - PART, PART, 0}, {seam - PART, 2 * PART, 0}};
	struct rte_pmd_hca_request burst[COUNT(buffers)];

	rig_noise(seam - PART, 2 * PART);
	for (size_t i = 0; i < COUNT(burst); i++)
		burst[i] = (struct rte_pmd_hca_request){.op = RTE_PMD_HCA_WRITE,
							.flags = RTE_PMD_HCA_COMPLETE,
							.id = i,
							.buffers = &buffers[i],
							.buffer_count = 1,
							.remote_address = (uintptr_t)remote[i],
							.key = rte_pmd_hca_region_key(region)};
	assert_int_equal(rte_pmd_hca_qp_post(pair.near.qp, burst, COUNT(burst)), COUNT(burst));
	assert_int_not_equal(lkey_of_write(&pair.near, 0), lkey_of_write(&pair.near, 1));
	for (size_t i = 0; i < COUNT(burst); i++) {
		rig_expect_completion(pair.near.qp, i, RTE_PMD_HCA_SUCCESS);
		assert_memory_equal(remote[i], buffers[i].addr, buffers[i].length);
	}
	for (size_t i = 0; i < COUNT(blocks); i++)
		rte_free(blocks[i]);
	rig_pair_close(&pair);
}

static bool
has_hugepages(void)
{
	FILE *file = fopen(FREE_HUGEPAGES, "r");
	char text[32];
	bool enough;

	if (file == NULL)
		return false;
	enough = fgets(text, sizeof(text), file) != NULL &&
		 strtol(text, NULL, 10) >= NEEDED_HUGEPAGES;
	fclose(file);
	return enough;
}

TEST_SUITE(heap)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_a_buffer_across_two_keys),
	};

	if (!has_hugepages()) {
		printf("skipped: this needs %d free hugepages of 2 MB\n", NEEDED_HUGEPAGES);
		return MESON_SKIP;
	}
	/* ASan owns EAL's usual base address. */
	rig_start_with("--in-memory --base-virtaddr=0x200000000000");
	return rig_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
