/* SPDX-License-Identifier: BSD-3-Clause */

/* Each of the adapter's rules fires, with the completion that a card gives. */

#include <string.h>

#include "rig.h"

#define OPCODE_ENHANCED_MPW 0x29
#define BAD_WQE MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR
#define BAD_LENGTH MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR
#define PROTECTION MLX5_CQE_SYNDROME_LOCAL_PROT_ERR
#define FLUSHED MLX5_CQE_SYNDROME_WR_FLUSH_ERR

enum {
	OPMOD = 0,
	INDEX_LOW = 2,
	OPCODE = 3,
	QPN_HIGH = 4,
	DS = 7,
	FLAGS = 11,
	CHECKSUMS = 20,
	MSS = 22,
	INLINE_LENGTH = 28,
	FIRST_ERROR_ONLY = 0x04,
};

static struct rig_wqe
good_send(void)
{
	return rig_wqe(MLX5_OPCODE_SEND, 18);
}

static void
post_send(uint8_t flags)
{
	struct rig_wqe wqe = good_send();

	wqe.bytes[FLAGS] = flags;
	rig_post(&wqe);
}

static void
expect_traffic(void)
{
	uint16_t send = rig.send_producer, receive = rig.receive_producer;

	memset(rig.buffer + RIG_RECEIVE_OFFSET, 0, RIG_FRAME_SIZE);
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	post_send(MLX5_WQE_CTRL_CQ_UPDATE);
	assert_int_equal(rig_step(), 2);
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, send);
	rig_expect_completion(&rig.receive_cq, MLX5_CQE_RESP_SEND, receive);
	assert_memory_equal(rig.buffer + RIG_RECEIVE_OFFSET, rig.buffer, RIG_FRAME_SIZE);
	assert_int_equal(rig_step(), 0);
}

/* The WQE fails and sends nothing, and RESET brings the queue back. */
static void
expect_refusal(const struct rig_wqe *wqe, uint8_t syndrome, const char *rule)
{
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	rig_post(wqe);
	rig_step_expecting_rule("SQ", 0, rule);
	rig_expect_error(&rig.send_cq, syndrome, 0);
	assert_null(rig_poll(&rig.receive_cq));
	rig_restart();
	expect_traffic();
	rig_restart();
}

static void
bad_fields(void **state)
{
	static const struct {
		uint8_t offset;
		uint8_t value;
		const char *rule;
	} cases[] = {
		{INDEX_LOW, 1, "WQE index 1"},
		{QPN_HIGH, 0x7f, "QP number 0x7f"},
		{OPCODE, MLX5_OPCODE_RDMA_WRITE, "opcode 0x8"},
		{OPMOD, 1, "opmod 0x1"},
		{DS, 0, "DS is 0"},
		{DS, 64, "DS is 64"},
		{DS, 1, "no room for the Ethernet segment"},
		{DS, 2, "inline header of 18 bytes overruns DS 2"},
		{CHECKSUMS, 0x01, "capabilities"},
	};

	(void)state;
	for (size_t i = 0; i < COUNT(cases); i++) {
		struct rig_wqe wqe = good_send();

		wqe.bytes[cases[i].offset] = cases[i].value;
		expect_refusal(&wqe, BAD_WQE, cases[i].rule);
	}
}

static void
expect_pointer_refused(uint32_t length, uint32_t lkey, const uint8_t *data, uint8_t syndrome,
		       const char *rule)
{
	struct rig_wqe wqe = good_send();

	mlx5dv_set_data_seg(rig_last_pointer(&wqe), length, lkey, (uintptr_t)data);
	expect_refusal(&wqe, syndrome, rule);
}

static void
bad_segments(void **state)
{
	struct ibv_mr *foreign = ibv_reg_mr(ibv_alloc_pd(rig.context), rig.buffer, 100, 0);
	struct ibv_mr *inner = ibv_reg_mr(rig.pd, rig.buffer + 1, 100, 0);
	uint32_t lkey = inner->lkey;

	(void)state;
	expect_pointer_refused(0, lkey, rig.buffer, BAD_WQE, "is empty");
	expect_pointer_refused(MLX5_INLINE_SEG | 13, 0, NULL, BAD_WQE, "13 bytes overruns DS 4");
	expect_pointer_refused(70000, rig.mr->lkey, rig.buffer, BAD_LENGTH, "70018 bytes");
	expect_pointer_refused(50, foreign->lkey, rig.buffer, PROTECTION, "another protection");
	expect_pointer_refused(50, lkey, rig.buffer, PROTECTION, "outside the region");
	expect_pointer_refused(50, lkey, rig.buffer + 52, PROTECTION, "outside the region");
	assert_int_equal(ibv_dereg_mr(inner), 0);
	assert_non_null(ibv_reg_mr(rig.pd, rig.buffer + 1, 100, 0));
	expect_pointer_refused(50, lkey, rig.buffer + 1, PROTECTION, "names no memory region");
}

static void
bad_tso(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_TSO, RIG_HEADERS_SIZE);
	struct ibv_device_attr_ex device;

	(void)state;
	memset(wqe.bytes + MSS, 0, 2);
	expect_refusal(&wqe, BAD_WQE, "MSS 0");
	wqe = rig_wqe(MLX5_OPCODE_TSO, RIG_HEADERS_SIZE - 1);
	expect_refusal(&wqe, BAD_WQE, "exactly the Ethernet, IP and TCP or UDP headers");
	wqe = rig_wqe(MLX5_OPCODE_TSO, RIG_HEADERS_SIZE + 1);
	expect_refusal(&wqe, BAD_WQE, "exactly the Ethernet, IP and TCP or UDP headers");

	assert_int_equal(ibv_query_device_ex(rig.context, NULL, &device), 0);
	wqe = rig_wqe(MLX5_OPCODE_TSO, RIG_HEADERS_SIZE);
	rig_last_pointer(&wqe)->byte_count = htobe32(device.tso_caps.max_tso + 1);
	expect_refusal(&wqe, BAD_LENGTH, "exceeds max_tso");
	rig_last_pointer(&wqe)->byte_count = htobe32(device.tso_caps.max_tso);
	rig_post(&wqe);
	assert_int_equal(rig_step(), 1 + (device.tso_caps.max_tso + 999) / 1000);
}

static void
limits_of_the_generation(void **state)
{
	struct rig_wqe wqe = rig_wqe(OPCODE_ENHANCED_MPW, 0);
	struct rig_wqe tagged = rig_wqe(MLX5_OPCODE_SEND, 0);

	(void)state;
	memcpy(tagged.bytes + INLINE_LENGTH, "\x80\x00\x01\x23", 4);
	if (rig_adapter_is("cx4")) {
		expect_refusal(&wqe, BAD_WQE, "cx4 has no enhanced MPW");
		expect_refusal(&tagged, BAD_WQE, "cx4 inserts no VLAN tag");
		wqe = rig_wqe(MLX5_OPCODE_SEND, 17);
		expect_refusal(&wqe, BAD_WQE, "needs the first 18 bytes");
		return;
	}
	rig_last_pointer(&wqe)->byte_count = htobe32(13);
	expect_refusal(&wqe, BAD_LENGTH, "13 bytes");
	wqe.bytes[DS] = 2;
	expect_refusal(&wqe, BAD_WQE, "holds no packet");
	wqe = rig_wqe(OPCODE_ENHANCED_MPW, 18);
	expect_refusal(&wqe, BAD_WQE, "no inline header");

	rig_post_receive(RIG_FRAME_SIZE + 4, rig.mr->lkey);
	rig_post(&tagged);
	rig_step();
	assert_memory_equal(rig.buffer + RIG_RECEIVE_OFFSET + 12, "\x81\x00\x01\x23\x08\x00", 6);
}

static void
later_wqes_are_flushed(void **state)
{
	struct rig_wqe wqe = good_send();
	struct ibv_qp_init_attr created;
	struct ibv_qp_attr attributes;

	(void)state;
	rig_last_pointer(&wqe)->lkey = 0;
	wqe.bytes[FLAGS] = FIRST_ERROR_ONLY;
	rig_post(&wqe);
	post_send(FIRST_ERROR_ONLY);
	post_send(0);
	post_send(MLX5_WQE_CTRL_CQ_UPDATE);
	rig_step_expecting_rule("SQ", 0, "lkey");
	rig_expect_error(&rig.send_cq, PROTECTION, 0);
	rig_expect_error(&rig.send_cq, FLUSHED, 2);
	rig_expect_error(&rig.send_cq, FLUSHED, 3);
	assert_null(rig_poll(&rig.send_cq));

	assert_int_equal(ibv_query_qp(rig.qp, &attributes, IBV_QP_STATE, &created), 0);
	assert_int_equal(attributes.qp_state, IBV_QPS_ERR);
	attributes.qp_state = IBV_QPS_RTS;
	assert_int_equal(ibv_modify_qp(rig.qp, &attributes, IBV_QP_STATE), EINVAL);
}

static void
only_signalled_wqes_complete(void **state)
{
	struct rig_wqe wqe;

	(void)state;
	post_send(0);
	post_send(FIRST_ERROR_ONLY);
	wqe = rig_wqe(MLX5_OPCODE_SEND, 90);
	rig_post(&wqe);
	rig_step();
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 2);
	assert_null(rig_poll(&rig.send_cq));
}

static void
missing_doorbell(void **state)
{
	struct rig_wqe wqe = good_send();

	(void)state;
	rig_write(&wqe);
	rig_write_record();
	rig_step_expecting_rule("SQ", 0, "register was not written");
	assert_int_equal(rig_step(), 0);
	assert_null(rig_poll(&rig.send_cq));
	rig_write_register();
	rig_step();
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);

	/*
	 * After a restart the doorbell register's old value matches the first WQE, but must not
	 * count.
	 */
	rig_restart();
	rig_write(&wqe);
	rig_write_record();
	rig_step_expecting_rule("SQ", 0, "register was not written");
}

static void
doorbell_for_an_earlier_wqe(void **state)
{
	struct rig_wqe wqe;

	(void)state;
	post_send(0);
	wqe = good_send();
	rig_write(&wqe);
	rig_write_record();
	rig_step_expecting_rule("SQ", 1, "does not hold the first 8 bytes");
}

static void
record_inside_a_wqe(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 60);

	(void)state;
	rig_post(&wqe);
	rig.send_producer--;
	rig_write_record();
	rig_step_expecting_rule("SQ", 0, "ends inside this WQE");
	rig_expect_error(&rig.send_cq, BAD_WQE, 0);
}

static void
send_ring_overfilled(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < rig.rings.sq.wqe_cnt; i++)
		post_send(FIRST_ERROR_ONLY);
	rig_step();
	post_send(FIRST_ERROR_ONLY);
	rig_step_expecting_rule("SQ", rig.rings.sq.wqe_cnt, "overfills the ring");
	rig_expect_error(&rig.send_cq, BAD_WQE, rig.rings.sq.wqe_cnt);
}

static void
wqe_changed_in_flight(void **state)
{
	(void)state;
	post_send(0);
	post_send(0);
	rig_step();
	rig.last_wqe[40]++;
	post_send(MLX5_WQE_CTRL_CQ_UPDATE);
	rig_step_expecting_rule("SQ", 1, "WQE changed before its completion");
}

static void
payload_changed_in_flight(void **state)
{
	(void)state;
	post_send(0);
	rig_step();
	expect_traffic();
	rig.buffer[RIG_FRAME_SIZE - 1]++;
	post_send(0);
	rig_step();
	rig.buffer[RIG_FRAME_SIZE - 1]++;
	post_send(MLX5_WQE_CTRL_CQ_UPDATE);
	rig_step_expecting_rule("SQ", 2, "the payload at");
}

static void
completion_queue_overrun(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < rig.send_cq.ring.cqe_cnt; i++) {
		post_send(MLX5_WQE_CTRL_CQ_UPDATE);
		rig_step();
	}
	post_send(MLX5_WQE_CTRL_CQ_UPDATE);
	rig_step_expecting_rule("SQ", rig.send_cq.ring.cqe_cnt, "overruns mlx5_0 CQ");
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);
}

static void
completion_slot_left_valid(void **state)
{
	struct mlx5_cqe64 *ring = rig.receive_cq.ring.buf;

	(void)state;
	ring[0].op_own = MLX5_CQE_RESP_SEND << 4;
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	post_send(0);
	rig_step_expecting_rule("RQ", 0, "looks valid before it is written");
}

static void
receive_into_read_only_memory(void **state)
{
	struct ibv_mr *read_only = ibv_reg_mr(rig.pd, rig.buffer, RIG_BUFFER_SIZE, 0);

	(void)state;
	rig_post_receive(RIG_FRAME_SIZE, read_only->lkey);
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	post_send(0);
	rig_step_expecting_rule("RQ", 0, "without local write access");
	rig_expect_error(&rig.receive_cq, PROTECTION, 0);
	rig_expect_error(&rig.receive_cq, FLUSHED, 1);
	assert_int_equal(rig.buffer[RIG_RECEIVE_OFFSET], 0);
	rig_restart();
	expect_traffic();
}

static void
receive_ring_overfilled(void **state)
{
	(void)state;
	for (uint32_t i = 0; i <= rig.rings.rq.wqe_cnt; i++)
		rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	post_send(0);
	rig_step_expecting_rule("RQ", 0, "overfills the ring");
	rig_expect_error(&rig.receive_cq, BAD_WQE, 0);
}

static void
oversize_frame_breaks_no_rule(void **state)
{
	(void)state;
	rig_post_receive(RIG_FRAME_SIZE - 1, rig.mr->lkey);
	post_send(0);
	rig_step();
	rig_expect_error(&rig.receive_cq, BAD_LENGTH, 0);
	assert_int_equal(rig.buffer[RIG_RECEIVE_OFFSET + RIG_FRAME_SIZE - 1], 0);
	expect_traffic();
}

TEST_SUITE(rules)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(bad_fields),
		RIG_TEST(bad_segments),
		RIG_TEST(bad_tso),
		RIG_TEST(limits_of_the_generation),
		RIG_TEST(later_wqes_are_flushed),
		RIG_TEST(only_signalled_wqes_complete),
		RIG_TEST(missing_doorbell),
		RIG_TEST(doorbell_for_an_earlier_wqe),
		RIG_TEST(record_inside_a_wqe),
		RIG_TEST(send_ring_overfilled),
		RIG_TEST(wqe_changed_in_flight),
		RIG_TEST(payload_changed_in_flight),
		RIG_TEST(completion_queue_overrun),
		RIG_TEST(completion_slot_left_valid),
		RIG_TEST(receive_into_read_only_memory),
		RIG_TEST(receive_ring_overfilled),
		RIG_TEST(oversize_frame_breaks_no_rule),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
