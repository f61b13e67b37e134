/* SPDX-License-Identifier: BSD-3-Clause */

/* Memory windows, bound by libmlx5 and by the test's own UMRs. */

#include "rdma_rig.h"

#define OFFSET 1000
#define LENGTH 600
#define MASK(name) MLX5_WQE_UMR_CTRL_MKEY_MASK_##name

static struct ibv_mw *
allocate(enum ibv_mw_type type)
{
	struct ibv_mw *window = ibv_alloc_mw(rig.pd, type);

	assert_non_null(window);
	return window;
}

static struct ibv_mw_bind_info
range(unsigned int rights)
{
	return (struct ibv_mw_bind_info){rdma.far.mr, (uintptr_t)rdma.far.memory + OFFSET, LENGTH,
					 rights};
}

/* Binds the window at the far end, with a new tag in its key. */
static void
post_bind(struct ibv_mw *window, struct ibv_mw_bind_info info)
{
	struct ibv_mw_bind type_1 = {.send_flags = IBV_SEND_SIGNALED, .bind_info = info};
	struct ibv_send_wr type_2 = {.opcode = IBV_WR_BIND_MW,
				     .send_flags = IBV_SEND_SIGNALED,
				     .bind_mw = {window, ibv_inc_rkey(window->rkey), info}};

	if (window->type == IBV_MW_TYPE_1) {
		assert_int_equal(ibv_bind_mw(rdma.far.qp, window, &type_1), 0);
	} else {
		rdma_post(&rdma.far, type_2);
		window->rkey = type_2.bind_mw.rkey;
	}
}

static struct ibv_mw *
bind_window(struct ibv_mw *window, struct ibv_mw_bind_info info)
{
	post_bind(window, info);
	rig_step();
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	return window;
}

static struct ibv_send_wr
invalidation(enum ibv_wr_opcode opcode, uint32_t key)
{
	struct ibv_send_wr request = rdma_request(opcode, 0);

	request.invalidate_rkey = key;
	return request;
}

static void
expect_refusal(enum ibv_wr_opcode opcode, const uint8_t *address, uint32_t length, uint32_t key)
{
	struct ibv_send_wr request = rdma_request(opcode, length);

	rdma_refresh_memory();
	rdma_aim(&request, address, key);
	rdma_run(request, IBV_WC_REM_ACCESS_ERR);
	rdma_expect_untouched();
	rdma_reconnect();
}

static void
expect_closed(uint32_t key)
{
	expect_refusal(IBV_WR_RDMA_WRITE, rdma.far.memory + OFFSET, LENGTH, key);
}

static void
expect_open(const uint8_t *address, uint32_t key)
{
	struct ibv_send_wr request = rdma_request(IBV_WR_RDMA_WRITE, LENGTH);

	rdma_refresh_memory();
	rdma_aim(&request, address, key);
	rdma_run(request, IBV_WC_SUCCESS);
	rdma_expect_copy(OFFSET, LENGTH);
}

static void
a_window_opens_its_range_with_its_rights_and_tag(void **state)
{
	const uint8_t *start = rdma.far.memory + OFFSET;

	(void)state;
	rdma.far.mr = rdma_register(rig.pd, rdma.far.memory, RDMA_SIZE,
				    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct ibv_mw *window = allocate(type);
		uint32_t key = window->rkey;

		expect_closed(key);
		bind_window(window, range(IBV_ACCESS_REMOTE_WRITE));
		expect_closed(key);
		key = window->rkey;
		expect_open(start, key);
		expect_refusal(IBV_WR_RDMA_WRITE, start - 1, 1, key);
		expect_refusal(IBV_WR_RDMA_WRITE, start + 1, LENGTH, key);
		expect_refusal(IBV_WR_RDMA_READ, start, 8, key);
		expect_refusal(IBV_WR_ATOMIC_FETCH_AND_ADD, start, 8, key);
		assert_int_equal(ibv_dealloc_mw(window), 0);
		expect_closed(key);
	}
}

static void
type_1_is_bound_again_or_unbound_by_an_empty_range(void **state)
{
	struct ibv_mw *window = bind_window(allocate(IBV_MW_TYPE_1), range(IBV_ACCESS_REMOTE_READ));

	(void)state;
	expect_closed(window->rkey);
	bind_window(window, range(IBV_ACCESS_REMOTE_WRITE));
	expect_open(rdma.far.memory + OFFSET, window->rkey);
	bind_window(window, (struct ibv_mw_bind_info){0});
	expect_closed(window->rkey);
}

static void
type_2_may_be_zero_based(void **state)
{
	struct ibv_mw *window = bind_window(allocate(IBV_MW_TYPE_2),
					    range(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ZERO_BASED));

	(void)state;
	expect_open(NULL, window->rkey);
	expect_closed(window->rkey);
}

static void
only_type_2_belongs_to_one_queue_pair(void **state)
{
	uint32_t any = bind_window(allocate(IBV_MW_TYPE_1), range(IBV_ACCESS_REMOTE_WRITE))->rkey;
	uint32_t one = bind_window(allocate(IBV_MW_TYPE_2), range(IBV_ACCESS_REMOTE_WRITE))->rkey;

	(void)state;
	rdma_open(IBV_QPT_RC);
	expect_open(rdma.far.memory + OFFSET, any);
	expect_closed(one);
	rdma_receive(0, 100);
	rdma_run(invalidation(IBV_WR_SEND_WITH_INV, one), IBV_WC_REM_ACCESS_ERR);
	rdma_reconnect();
	rdma_post(&rdma.near, invalidation(IBV_WR_LOCAL_INV, one));
	rig_step_expecting_rule("SQ", 0, "is bound to QP");
	rdma_expect(&rdma.near, IBV_WC_MW_BIND_ERR);
}

/* A lap takes 7 blocks, so libmlx5 writes each WQE at every position of the ring. */
static void
type_2_is_invalidated_from_either_side(void **state)
{
	struct ibv_mw *window = allocate(IBV_MW_TYPE_2);

	(void)state;
	for (uint32_t lap = 0; lap < rig.rings.sq.wqe_cnt; lap++) {
		bind_window(window, range(IBV_ACCESS_REMOTE_WRITE));
		expect_open(rdma.far.memory + OFFSET, window->rkey);
		rdma_post(&rdma.far, invalidation(IBV_WR_LOCAL_INV, window->rkey));
		rdma_post(&rdma.far, rdma_request(IBV_WR_RDMA_WRITE, 0));
		rdma_post(&rdma.far, rdma_request(IBV_WR_RDMA_WRITE, 0));
		rig_step();
		assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
		rdma_expect(&rdma.far, IBV_WC_SUCCESS);
		rdma_expect(&rdma.far, IBV_WC_SUCCESS);
	}
	expect_closed(window->rkey);
	expect_closed(window->rkey & ~0xffU);

	bind_window(window, range(IBV_ACCESS_REMOTE_WRITE));
	rdma_receive(0, 100);
	rdma_run(invalidation(IBV_WR_SEND_WITH_INV, window->rkey), IBV_WC_SUCCESS);
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).invalidated_rkey, window->rkey);
	expect_closed(window->rkey);
	bind_window(window, range(IBV_ACCESS_REMOTE_WRITE));
}

static void
the_peer_invalidates_nothing_else(void **state)
{
	uint32_t one = bind_window(allocate(IBV_MW_TYPE_1), range(IBV_ACCESS_REMOTE_WRITE))->rkey;
	uint32_t two = bind_window(allocate(IBV_MW_TYPE_2), range(IBV_ACCESS_REMOTE_WRITE))->rkey;
	const uint32_t keys[] = {one, two ^ 1, rdma.far.mr->rkey, allocate(IBV_MW_TYPE_2)->rkey, 0};

	(void)state;
	for (size_t i = 0; i < COUNT(keys); i++) {
		rdma_receive(0, 100);
		rdma_run(invalidation(IBV_WR_SEND_WITH_INV, keys[i]), IBV_WC_REM_ACCESS_ERR);
		rdma_expect(&rdma.far, IBV_WC_LOC_ACCESS_ERR);
		rdma_reconnect();
	}
	expect_open(rdma.far.memory + OFFSET, one);
	expect_open(rdma.far.memory + OFFSET, two);
	expect_open(rdma.far.memory + OFFSET, rdma.far.mr->rkey);
}

static void
expect_bind_error(struct ibv_mw *window, struct ibv_mw_bind_info info, const char *rule)
{
	rdma_reconnect();
	post_bind(window, info);
	rig_step_expecting_rule_of("SQ", rdma.far.qp->qp_num, 0, rule);
	rdma_expect(&rdma.far, IBV_WC_MW_BIND_ERR);
	rdma_reconnect();
	expect_closed(window->rkey);
}

static void
a_bind_needs_a_fitting_region_and_a_free_window(void **state)
{
	struct ibv_mw_bind_info info = range(IBV_ACCESS_REMOTE_WRITE);
	struct ibv_pd *other = ibv_alloc_pd(rig.context);
	struct ibv_mw *window = allocate(IBV_MW_TYPE_2);
	uint8_t *memory = rdma.far.memory;

	(void)state;
	expect_bind_error(ibv_alloc_mw(other, IBV_MW_TYPE_2), info, "names no window of this");
	info.mr = rdma_register(other, memory, RDMA_SIZE, RDMA_ALL_RIGHTS);
	expect_bind_error(window, info, "another protection domain");
	info.mr = rdma_register(rig.pd, memory, RDMA_SIZE, RDMA_ALL_RIGHTS & ~IBV_ACCESS_MW_BIND);
	/* Linux does not tell a card of this right. */
	if (!rig_is_in_guest())
		expect_bind_error(window, info, "without IBV_ACCESS_MW_BIND");
	info.mr = rdma_register(rig.pd, memory, RDMA_SIZE, IBV_ACCESS_MW_BIND);
	expect_bind_error(window, info, "without local write");
	info.mr = rdma_register(rig.pd, memory, OFFSET + LENGTH - 1, RDMA_ALL_RIGHTS);
	expect_bind_error(window, info, "lie outside the region");
	info.mr = rdma.far.mr;
	expect_bind_error(bind_window(window, info), info, "invalidate it first");
}

static void
a_window_closes_with_its_region(void **state)
{
	struct ibv_mw_bind_info info = range(IBV_ACCESS_REMOTE_WRITE);
	struct ibv_mw *window = allocate(IBV_MW_TYPE_1);

	(void)state;
	info.mr = rdma_register(rig.pd, rdma.far.memory, RDMA_SIZE, RDMA_ALL_RIGHTS);
	bind_window(window, info);
	assert_int_equal(ibv_dereg_mr(info.mr), 0);
	/* Linux 6.12 would give a new region the old lkey, which the window still names. */
	if (!rig_is_in_guest())
		rdma_register(rig.pd, rdma.far.memory, RDMA_SIZE, RDMA_ALL_RIGHTS);
	expect_closed(window->rkey);
}

static struct ibv_sge
entry(uint32_t offset, uint32_t length)
{
	return (struct ibv_sge){(uintptr_t)rdma.far.memory + offset, length, rdma.far.mr->lkey};
}

static void
a_list_joins_its_entries(void **state)
{
	const struct ibv_sge entries[] = {entry(3000, 300), entry(8, 1), entry(2000, 295),
					  entry(100, 4)};
	uint32_t key = allocate(IBV_MW_TYPE_2)->rkey, done = 0;
	struct rig_wqe wqe;

	(void)state;
	rdma_run_wqe(rdma_list(key, entries, COUNT(entries)), IBV_WC_SUCCESS);
	wqe = rdma_wqe(MLX5_OPCODE_RDMA_WRITE, 0);
	rdma_add_remote(&wqe, NULL, key);
	rdma_add_pointer(&wqe, rdma.near.memory, LENGTH, rdma.near.mr->lkey);
	rdma_run_wqe(wqe, IBV_WC_SUCCESS);

	/* Used as an lkey, the same key gathers the list's entries again. */
	wqe = rdma_wqe(MLX5_OPCODE_RDMA_WRITE, 0);
	rdma_add_remote(&wqe, rdma.far.memory + OFFSET, rdma.far.mr->rkey);
	rdma_add_pointer(&wqe, NULL, LENGTH, key);
	rdma_run_wqe(wqe, IBV_WC_SUCCESS);
	for (size_t i = 0; i < COUNT(entries); done += entries[i++].length) {
		uint8_t *piece = rdma.far.memory + (entries[i].addr - (uintptr_t)rdma.far.memory);

		assert_memory_equal(piece, rdma.near.memory + done, entries[i].length);
		memset(piece, RDMA_UNTOUCHED, entries[i].length);
	}
	rdma_expect_copy(OFFSET, LENGTH);

	rdma_reconnect();
	expect_refusal(IBV_WR_RDMA_WRITE, NULL, LENGTH + 1, key);
	/* An atomic's word must lie in one entry. */
	expect_refusal(IBV_WR_ATOMIC_FETCH_AND_ADD, (const uint8_t *)296, 8, key);
}

static void
change(uint32_t key, uint64_t mask, struct mlx5_wqe_mkey_context_seg context)
{
	rdma_reconnect();
	rdma_run_wqe(rdma_umr(key, MLX5_WQE_UMR_CTRL_FLAG_INLINE, mask, context, NULL, 0),
		     IBV_WC_SUCCESS);
	rdma_reconnect();
}

static void
only_masked_fields_change(void **state)
{
	uint32_t key = bind_window(allocate(IBV_MW_TYPE_2), range(IBV_ACCESS_REMOTE_WRITE))->rkey;
	const struct mlx5_wqe_mkey_context_seg zeros = {0};

	(void)state;
	change(key, 0, zeros);
	expect_open(rdma.far.memory + OFFSET, key);
	expect_refusal(IBV_WR_RDMA_READ, rdma.far.memory + OFFSET, 8, key);
	change(key, MASK(START_ADDR), zeros);
	expect_open(NULL, key);
	change(key, MASK(MKEY), (struct mlx5_wqe_mkey_context_seg){.qpn_mkey = htobe32(~key)});
	key ^= 0xff;
	change(key, MASK(ACCESS_REMOTE_READ) | MASK(ACCESS_ATOMIC), zeros);
	expect_open(NULL, key);
	change(key, MASK(LEN), (struct mlx5_wqe_mkey_context_seg){.len = htobe64(LENGTH - 1)});
	expect_refusal(IBV_WR_RDMA_WRITE, NULL, LENGTH, key);
	change(key, MASK(ACCESS_REMOTE_WRITE), zeros);
	expect_refusal(IBV_WR_RDMA_WRITE, NULL, 1, key);
}

TEST_SUITE(rdma_windows)
{
	const struct CMUnitTest tests[] = {
		RDMA_TEST(a_window_opens_its_range_with_its_rights_and_tag),
		RDMA_TEST(type_1_is_bound_again_or_unbound_by_an_empty_range),
		RDMA_TEST(type_2_may_be_zero_based),
		RDMA_TEST(only_type_2_belongs_to_one_queue_pair),
		RDMA_TEST(type_2_is_invalidated_from_either_side),
		RDMA_TEST(the_peer_invalidates_nothing_else),
		RDMA_TEST(a_bind_needs_a_fitting_region_and_a_free_window),
		RDMA_TEST(a_window_closes_with_its_region),
		RDMA_TEST(a_list_joins_its_entries),
		RDMA_TEST(only_masked_fields_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
