/* SPDX-License-Identifier: BSD-3-Clause */

/* WQEs that libmlx5 cannot write, and every kind of WQE across the ring's end. */

#include "rdma_rig.h"

#define COMPARE_SWAP MLX5_OPCODE_ATOMIC_MASKED_CS
#define ADD MLX5_OPCODE_ATOMIC_MASKED_FA
#define ONES UINT64_MAX

/* The operands are swap, compare, swap mask and compare mask, or addend and boundary. */
static const struct masked {
	uint8_t opcode;
	size_t size;
	uint64_t before;
	uint64_t operands[4];
	uint64_t after;
} masked[] = {
	{COMPARE_SWAP, 4, 0x11223344, {0xaabbccdd, 0x99229999, 0xffff, 0x00ff0000}, 0x1122ccdd},
	{COMPARE_SWAP, 4, 0x11223344, {0xaabbccdd, 0x11233344, 0xffff, 0x00ff0000}, 0x11223344},
	{COMPARE_SWAP, 4, 0xf0f0f0f0, {0, 0, 0xff0000ff, 0}, 0x00f0f000}, /* AND */
	{COMPARE_SWAP,
	 8,
	 0x0102030405060708,
	 {ONES, 1ULL << 56, 0xff00000000, 0xffULL << 56},
	 0x010203ff05060708},
	{COMPARE_SWAP,
	 8,
	 0x0102030405060708,
	 {ONES, 0x8102030405060708, ONES, ONES},
	 0x0102030405060708},
	{COMPARE_SWAP,
	 8,
	 0x0100000000000001,
	 {ONES, 0, 0x8000000000000002, 0},
	 0x8100000000000003}, /* OR */
	{ADD, 4, 0x00ffffff, {1, 0}, 0x01000000},
	{ADD, 4, 0xffffffff, {2, 0}, 1},
	{ADD, 4, 0x0001ffff, {0x00010001, 0x8000}, 0x00020000},
	{ADD, 4, 0x0ff00ff0, {0x00ffff00, 0xffffffff}, 0x0f0ff0f0}, /* XOR */
	{ADD, 8, 0x00000000ffffffff, {1, 0}, 0x0000000100000000},
	{ADD, 8, 0x00000005ffffffff, {0x0000000100000002, 0x80000000}, 0x0000000600000001},
	{ADD, 8, 0xff7fff7fff7fff7f, {0x0101010101010101, 0x8080808080808080}, 0x0080008000800080},
};

static void
run_masked(const struct masked *test)
{
	uint32_t *far = (uint32_t *)rdma.far.memory, *near = (uint32_t *)rdma.near.memory;
	uint64_t *wide_far = (uint64_t *)far, *wide_near = (uint64_t *)near;
	bool wide = test->size == sizeof(uint64_t);

	rdma_refresh_memory();
	if (wide)
		*wide_far = test->before;
	else
		*far = test->before;
	rdma_run_wqe(rdma_masked(test->opcode, test->size, test->operands), IBV_WC_SUCCESS);
	assert_int_equal(wide ? *wide_far : *far, test->after);
	assert_int_equal(wide ? *wide_near : be32toh(*near), test->before);
	assert_int_equal(rdma.far.memory[test->size], RDMA_UNTOUCHED);
	assert_int_equal(rdma.near.memory[test->size], test->size + 1);
}

static void
masked_atomics_give_the_old_value_and_obey_their_masks(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT(masked); i++)
		run_masked(&masked[i]);
}

static void
masked_atomics_need_the_atomic_right(void **state)
{
	(void)state;
	rdma.far.mr = rdma_register(rig.pd, rdma.far.memory, RDMA_SIZE,
				    RDMA_ALL_RIGHTS & ~IBV_ACCESS_REMOTE_ATOMIC);
	for (size_t i = 0; i < COUNT(masked); i++) {
		rdma_reconnect();
		rdma_run_wqe(rdma_masked(masked[i].opcode, masked[i].size, masked[i].operands),
			     IBV_WC_REM_ACCESS_ERR);
		rdma_expect_untouched();
	}
}

/* The near memory's first bytes: some inline, then some by two pointers. */
static void
add_data(struct rig_wqe *wqe, uint32_t inlined, uint32_t length)
{
	uint32_t half = (inlined + length) / 2;

	if (inlined != 0)
		rdma_add_inline(wqe, rdma.near.memory, inlined);
	if (inlined == length)
		return;
	rdma_add_pointer(wqe, rdma.near.memory + inlined, half - inlined, rdma.near.mr->lkey);
	rdma_add_pointer(wqe, rdma.near.memory + half, length - half, rdma.near.mr->lkey);
}

static struct rig_wqe
begin(uint8_t opcode, bool remote)
{
	struct rig_wqe wqe = rdma_wqe(opcode, 0);
	const uint32_t xrc[4] = {htobe32(rdma.srqn)};

	rdma_refresh_memory();
	if (rig.qp->qp_type == IBV_QPT_XRC_SEND)
		rdma_add(&wqe, xrc, sizeof(xrc));
	if (remote)
		rdma_add_remote(&wqe, rdma.far.memory, rdma.far.mr->rkey);
	return wqe;
}

static void
run_transfer(uint8_t opcode, uint32_t inlined, uint32_t length)
{
	struct rig_wqe wqe = begin(opcode, opcode < MLX5_OPCODE_SEND);

	add_data(&wqe, inlined, length);
	if (opcode != MLX5_OPCODE_RDMA_WRITE)
		rdma_receive(0, length);
	rdma_run_wqe(wqe, IBV_WC_SUCCESS);
	if (opcode != MLX5_OPCODE_RDMA_WRITE) {
		struct ibv_wc completion = rdma_expect(&rdma.far, IBV_WC_SUCCESS);

		assert_int_equal(completion.byte_len, length);
		if (opcode != MLX5_OPCODE_SEND)
			assert_int_equal(be32toh(completion.imm_data), RDMA_IMMEDIATE);
	}
	rdma_expect_copy(0, length);
}

static void
inline_data_may_precede_pointers(void **state)
{
	const uint32_t lengths[] = {1, 12, 13, RDMA_MTU - 1, RDMA_MTU, RDMA_MTU + 1, 940};

	(void)state;
	for (size_t i = 0; i < COUNT(lengths); i++) {
		run_transfer(MLX5_OPCODE_SEND, lengths[i], 1200);
		run_transfer(MLX5_OPCODE_RDMA_WRITE, lengths[i], 1200);
		run_transfer(MLX5_OPCODE_SEND, lengths[i], lengths[i]);
	}
}

static void
run_read(void)
{
	struct rig_wqe wqe = begin(MLX5_OPCODE_RDMA_READ, true);

	for (size_t i = 0; i < 6; i++)
		rdma_add_pointer(&wqe, rdma.near.memory + 100 * i, 100, rdma.near.mr->lkey);
	memcpy(rdma.far.memory, rdma.near.memory, 600);
	memset(rdma.near.memory, 0, 600);
	assert_int_equal(rdma_run_wqe(wqe, IBV_WC_SUCCESS).byte_len, 600);
	rdma_expect_copy(0, 600);
}

static void
run_atomic(uint8_t opcode, uint64_t after)
{
	const struct mlx5_wqe_atomic_seg operands = {htobe64(0x300000004), htobe64(0x100000002)};
	struct rig_wqe wqe = begin(opcode, true);

	rdma_add(&wqe, &operands, sizeof(operands));
	rdma_add_pointer(&wqe, rdma.near.memory, 8, rdma.near.mr->lkey);
	*(uint64_t *)rdma.far.memory = 0x100000002;
	rdma_run_wqe(wqe, IBV_WC_SUCCESS);
	assert_int_equal(*(uint64_t *)rdma.near.memory, 0x100000002);
	assert_int_equal(*(uint64_t *)rdma.far.memory, after);
}

static void
move_to(uint32_t position)
{
	struct rig_wqe wqe;

	if (rig.send_producer % rig.rings.sq.wqe_cnt == position)
		return;
	while ((rig.send_producer + 1) % rig.rings.sq.wqe_cnt != position) {
		wqe = rdma_wqe(MLX5_OPCODE_NOP, 0);
		((struct mlx5_wqe_ctrl_seg *)wqe.bytes)->fm_ce_se = 0;
		rig_write(&wqe);
	}
	rdma_run_wqe(rdma_wqe(MLX5_OPCODE_NOP, 0), IBV_WC_SUCCESS);
}

/* The list differs at each position, and the peer then invalidates it. */
static void
run_list(uint32_t position)
{
	struct ibv_mw *window = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_2);
	const struct ibv_sge entry = {(uintptr_t)rdma.far.memory + position, 100,
				      rdma.far.mr->lkey};
	struct rig_wqe wqe;

	move_to(position);
	rdma_run_wqe(rdma_list(window->rkey, &entry, 1), IBV_WC_SUCCESS);
	wqe = begin(MLX5_OPCODE_RDMA_WRITE, false);
	rdma_add_remote(&wqe, NULL, window->rkey);
	add_data(&wqe, 0, 100);
	rdma_run_wqe(wqe, IBV_WC_SUCCESS);
	rdma_expect_copy(position, 100);

	move_to(position);
	wqe = begin(MLX5_OPCODE_SEND_INVAL, false);
	((struct mlx5_wqe_ctrl_seg *)wqe.bytes)->imm = htobe32(window->rkey);
	add_data(&wqe, 70, 100);
	rdma_receive(0, 100);
	rdma_run_wqe(wqe, IBV_WC_SUCCESS);
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).invalidated_rkey, window->rkey);
	rdma_expect_copy(0, 100);
	assert_int_equal(ibv_dealloc_mw(window), 0);
}

static void
run_everything_at(uint32_t position)
{
	for (int opcode = MLX5_OPCODE_RDMA_WRITE; opcode <= MLX5_OPCODE_SEND_IMM; opcode++) {
		move_to(position);
		run_transfer(opcode, 150, 600);
	}
	move_to(position);
	run_read();
	move_to(position);
	run_atomic(MLX5_OPCODE_ATOMIC_CS, 0x300000004);
	move_to(position);
	run_atomic(MLX5_OPCODE_ATOMIC_FA, 0x400000006);
	run_list(position);
	for (size_t i = 0; i < COUNT(masked) && rig.qp->qp_type == IBV_QPT_RC; i += 3) {
		move_to(position);
		run_masked(&masked[i]);
	}
}

static void
every_wqe_works_at_every_position(void **state)
{
	const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_XRC_SEND};

	(void)state;
	for (size_t i = 0; i < COUNT(types); i++) {
		rdma_open(types[i]);
		for (uint32_t position = 0; position < rig.rings.sq.wqe_cnt; position++)
			run_everything_at(position);
	}
}

static void
a_datagram_works_at_every_position(void **state)
{
	struct mlx5dv_ah address;
	struct mlx5dv_obj object = {.ah = {.in = rdma.ah, .out = &address}};

	(void)state;
	rdma_open(IBV_QPT_UD);
	assert_int_equal(mlx5dv_init_obj(&object, MLX5DV_OBJ_AH), 0);
	address.av->key.qkey.qkey = htobe32(RDMA_QKEY);
	address.av->dqp_dct = htobe32(rdma.far.qp->qp_num | MLX5_EXTENDED_UD_AV);
	for (uint32_t position = 0; position < rig.rings.sq.wqe_cnt; position++) {
		struct rig_wqe wqe;

		move_to(position);
		wqe = begin(MLX5_OPCODE_SEND, false);
		rdma_add(&wqe, address.av, sizeof(*address.av));
		add_data(&wqe, 70, 100);
		rdma_receive(0, 140);
		rdma_run_wqe(wqe, IBV_WC_SUCCESS);
		rdma_expect(&rdma.far, IBV_WC_SUCCESS);
		assert_memory_equal(rdma.far.memory + sizeof(struct ibv_grh), rdma.near.memory,
				    100);
	}
}

TEST_SUITE(rdma_wqes)
{
	const struct CMUnitTest tests[] = {
		RDMA_TEST(masked_atomics_give_the_old_value_and_obey_their_masks),
		RDMA_TEST(masked_atomics_need_the_atomic_right),
		RDMA_TEST(inline_data_may_precede_pointers),
		RDMA_TEST(every_wqe_works_at_every_position),
		RDMA_TEST(a_datagram_works_at_every_position),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
