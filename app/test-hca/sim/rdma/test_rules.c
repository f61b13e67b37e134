/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Breaks each rule of RDMA send queues, and checks the message and the status that libmlx5 reads.
 */

#include "rdma_rig.h"

#define BAD_WQE IBV_WC_LOC_QP_OP_ERR
#define UNITS_BYTE 7
#define FLAGS_BYTE 11

static struct rig_wqe
with_remote(uint8_t opcode)
{
	struct rig_wqe wqe = rdma_wqe(opcode, 0);

	rdma_add_remote(&wqe, rdma.far.memory, rdma.far.mr->rkey);
	return wqe;
}

static struct rig_wqe
with_pointer(struct rig_wqe wqe, uint32_t length)
{
	rdma_add_pointer(&wqe, rdma.near.memory, length, rdma.near.mr->lkey);
	return wqe;
}

static struct rig_wqe
with_inline(struct rig_wqe wqe)
{
	rdma_add_inline(&wqe, rdma.near.memory, 8);
	return wqe;
}

static struct rig_wqe
with_byte(struct rig_wqe wqe, size_t offset, uint8_t value)
{
	wqe.bytes[offset] = value;
	return wqe;
}

static struct rig_wqe
good_write(void)
{
	return with_pointer(with_remote(MLX5_OPCODE_RDMA_WRITE), 100);
}

/* The WQE must be made for index 0 of the ring. The queue is left at index 0 again. */
static void
expect_broken(struct rig_wqe wqe, enum ibv_wc_status status, const char *rule)
{
	rig_post(&wqe);
	rig_step_expecting_rule("SQ", 0, rule);
	rdma_expect(&rdma.near, status);
	rdma_run_wqe(good_write(), IBV_WC_WR_FLUSH_ERR);
	rdma_expect_untouched();
	rdma_reconnect();
}

static void
the_control_segment_must_be_right(void **state)
{
	(void)state;
	expect_broken(with_byte(good_write(), 2, 9), BAD_WQE, "has WQE index 9");
	expect_broken(with_byte(good_write(), 4, 0x7f), BAD_WQE, "has QP number");
	expect_broken(with_byte(good_write(), UNITS_BYTE, 0), BAD_WQE, "DS is 0");
	expect_broken(with_byte(good_write(), 0, 1), BAD_WQE, "opmod 0x1 is no operation");
	expect_broken(rdma_wqe(MLX5_OPCODE_TSO, 0), BAD_WQE, "no operation of this queue");
	expect_broken(rdma_wqe(MLX5_OPCODE_ATOMIC_MASKED_FA, 0), BAD_WQE, "no operation of this");
}

static void
each_transport_has_its_operations(void **state)
{
	const uint64_t operands[4] = {1};

	(void)state;
	rdma_open(IBV_QPT_UC);
	expect_broken(with_remote(MLX5_OPCODE_RDMA_READ), BAD_WQE, "no operation of this queue");
	expect_broken(rdma_wqe(MLX5_OPCODE_SEND_INVAL, 0), BAD_WQE, "no operation of this queue");
	rdma_open(IBV_QPT_UD);
	expect_broken(good_write(), BAD_WQE, "no operation of this queue");
	expect_broken(rdma_wqe(MLX5_OPCODE_UMR, 0), BAD_WQE, "no operation of this queue");
	rdma_open(IBV_QPT_XRC_SEND);
	expect_broken(rdma_masked(MLX5_OPCODE_ATOMIC_MASKED_FA, 8, operands), BAD_WQE,
		      "no operation of this queue");
	expect_broken(rdma_wqe(MLX5_OPCODE_SEND, 0), BAD_WQE, "SEND needs DS 2");
}

static void
segments_must_suit_the_operation(void **state)
{
	const struct rig_wqe add = with_byte(with_remote(MLX5_OPCODE_ATOMIC_FA), UNITS_BYTE, 3);

	(void)state;
	expect_broken(rdma_wqe(MLX5_OPCODE_RDMA_WRITE, 0), BAD_WQE, "WRITE needs DS 2");
	expect_broken(with_remote(MLX5_OPCODE_ATOMIC_CS), BAD_WQE, "CS needs DS 3");
	expect_broken(with_pointer(good_write(), 0), BAD_WQE, "is empty");
	expect_broken(with_inline(good_write()), BAD_WQE, "inline data can only be the first");
	expect_broken(with_inline(with_remote(MLX5_OPCODE_RDMA_READ)), BAD_WQE, "inline data can");
	expect_broken(add, IBV_WC_LOC_LEN_ERR, "needs one pointer of 8 bytes");
	expect_broken(with_pointer(add, 4), IBV_WC_LOC_LEN_ERR, "needs one pointer of 8 bytes");
	expect_broken(with_pointer(good_write(), 1U << 30), IBV_WC_LOC_LEN_ERR, "max_msg_sz");
}

static struct rig_wqe
datagram(uint32_t queue, uint32_t gid_index, uint32_t length)
{
	struct mlx5_wqe_av address = {.dqp_dct = htobe32(queue),
				      .grh_gid_fl = htobe32(gid_index << 20)};
	struct rig_wqe wqe = rdma_wqe(MLX5_OPCODE_SEND, 0);

	rdma_add(&wqe, &address, sizeof(address));
	return with_pointer(wqe, length);
}

static void
a_datagram_needs_a_whole_address_and_one_packet(void **state)
{
	(void)state;
	rdma_open(IBV_QPT_UD);
	expect_broken(datagram(5, 0, 100), BAD_WQE, "set bit 31");
	expect_broken(datagram(5 | MLX5_EXTENDED_UD_AV, 9, 100), BAD_WQE, "GID 9 is empty");
	expect_broken(datagram(5 | MLX5_EXTENDED_UD_AV, 0, 1025), IBV_WC_LOC_LEN_ERR,
		      "exceeds the active MTU, 1024");
}

static struct rig_wqe
list(uint32_t key, size_t count)
{
	const struct ibv_sge entry = {(uintptr_t)rdma.far.memory, 100, rdma.far.mr->lkey};
	const struct ibv_sge entries[] = {entry, entry, entry, entry, entry};

	return rdma_list(key, entries, count);
}

static void
a_umr_must_be_well_formed(void **state)
{
	uint32_t key = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_2)->rkey;
	const struct rig_wqe good = list(key, 1);

	(void)state;
	expect_broken(rdma_wqe(MLX5_OPCODE_UMR, 0), BAD_WQE, "no room for the key context");
	expect_broken(with_byte(good, 16, 0), BAD_WQE, "not inline needs one pointer");
	expect_broken(with_byte(good, 24, 1), BAD_WQE, "are no bind, list or invalidation");
	expect_broken(with_byte(good, 21, 1), BAD_WQE, "the entry count, 1,");
	expect_broken(list(key, 5), IBV_WC_MW_BIND_ERR, "room for 4 entries");
	expect_broken(with_byte(with_byte(good, 16, 0x90), 23, 1), IBV_WC_MW_BIND_ERR, "offset 0");
	expect_broken(with_byte(good, 128, 0x80), IBV_WC_MW_BIND_ERR, "exceeds 2 GiB");
	expect_broken(with_byte(good, 95, 101), IBV_WC_MW_BIND_ERR, "exceeds its entries");
	expect_broken(list(rdma.far.mr->rkey, 1), IBV_WC_MW_BIND_ERR, "names no window");
}

static void
a_fence_must_follow_a_change_of_key_until_it_completes(void **state)
{
	uint32_t key = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_2)->rkey;
	struct rig_wqe wqe;

	(void)state;
	rdma_run_wqe(list(key, 1), IBV_WC_SUCCESS);
	rdma_run_wqe(with_byte(good_write(), FLAGS_BYTE, MLX5_WQE_CTRL_CQ_UPDATE), IBV_WC_SUCCESS);
	wqe = with_byte(list(key, 1), FLAGS_BYTE, 0);
	rig_post(&wqe);
	rig_step();
	wqe = with_byte(good_write(), FLAGS_BYTE, MLX5_WQE_CTRL_CQ_UPDATE);
	rig_post(&wqe);
	rig_step_expecting_rule("SQ", 7, "has no fence");
	rdma_expect(&rdma.near, IBV_WC_SUCCESS);
}

static void
a_wqe_before_rts_waits(void **state)
{
	struct ibv_qp_attr attributes = rdma_attributes(rdma.far.qp);
	struct rig_wqe wqe = good_write();

	(void)state;
	rdma_bring_up(rig.qp, attributes, IBV_QPS_RTR);
	rig_post(&wqe);
	rig_step_expecting_rule("SQ", 0, "posted before RTS");
	rig_step();
	rdma_expect_untouched();
	attributes.qp_state = IBV_QPS_RTS;
	assert_int_equal(ibv_modify_qp(rig.qp, &attributes,
				       IBV_QP_STATE | connection_required(IBV_QPT_RC, IBV_QPS_RTS)),
			 0);
	rig_step();
	rdma_expect_copy(0, 100);
}

static void
a_wqe_waits_for_its_doorbell(void **state)
{
	struct rig_wqe wqe = good_write();

	(void)state;
	rig_write(&wqe);
	rig_write_record();
	rig_step_expecting_rule("SQ", 0, "register was not written");
	rdma_expect_untouched();
	rig_write_register();
	rig_step();
	rdma_expect_copy(0, 100);
}

static void
blocks_count_until_a_completion_covers_them(void **state)
{
	struct rig_wqe wqe;

	(void)state;
	while (rig.send_producer < rig.rings.sq.wqe_cnt) {
		wqe = with_byte(good_write(), FLAGS_BYTE, 0);
		rig_post(&wqe);
	}
	rig_step();
	wqe = good_write();
	rig_post(&wqe);
	rig_step_expecting_rule("SQ", rig.rings.sq.wqe_cnt, "overfills the ring");
	rdma_expect(&rdma.near, BAD_WQE);
}

static void
requests_ahead_of_a_broken_one_complete_first(void **state)
{
	struct rig_wqe wqe = good_write();

	(void)state;
	rig_write(&wqe);
	wqe = rdma_wqe(MLX5_OPCODE_TSO, 0);
	rig_write(&wqe);
	/* This WQE asks for a CQE on the first error only. */
	wqe = with_byte(good_write(), FLAGS_BYTE, 1 << 2);
	rig_post(&wqe);
	rig_step_expecting_rule("SQ", 1, "no operation of this queue");
	rdma_expect(&rdma.near, IBV_WC_SUCCESS);
	rdma_expect(&rdma.near, BAD_WQE);
	rdma_expect_nothing(&rdma.near);
	rdma_expect_copy(0, 100);
}

TEST_SUITE(rdma_rules)
{
	const struct CMUnitTest tests[] = {
		RDMA_TEST(the_control_segment_must_be_right),
		RDMA_TEST(each_transport_has_its_operations),
		RDMA_TEST(segments_must_suit_the_operation),
		RDMA_TEST(a_datagram_needs_a_whole_address_and_one_packet),
		RDMA_TEST(a_umr_must_be_well_formed),
		RDMA_TEST(a_fence_must_follow_a_change_of_key_until_it_completes),
		RDMA_TEST(a_wqe_before_rts_waits),
		RDMA_TEST(a_wqe_waits_for_its_doorbell),
		RDMA_TEST(blocks_count_until_a_completion_covers_them),
		RDMA_TEST(requests_ahead_of_a_broken_one_complete_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
