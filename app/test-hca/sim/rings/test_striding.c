/* SPDX-License-Identifier: BSD-3-Clause */

/* Striding receive queues. The rig's frame of 100 bytes takes two strides. */

#include <string.h>

#include "rig.h"

#define STRIDE_SIZE 64
#define WQE_BYTES (8 * STRIDE_SIZE)
#define SEGMENTS 4 /* the header, two pointers and an empty one */
#define FILLER 0x80000000U
#define STRIDES(count) ((uint32_t)(count) << 16)

static struct mlx5dv_rwq ring;
static uint16_t posted;

static struct ibv_wq *
create_wq(uint32_t log_size, uint32_t log_count, bool shift)
{
	struct ibv_wq_init_attr attributes = {.wq_type = IBV_WQT_RQ,
					      .max_wr = 4,
					      .max_sge = 2,
					      .pd = rig.pd,
					      .cq = rig.receive_cq.verbs};
	struct mlx5dv_wq_init_attr striding = {.comp_mask = MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ,
					       .striding_rq_attrs = {log_size, log_count, shift}};

	return mlx5dv_create_wq(rig.context, &attributes, &striding);
}

static void
set_state(enum ibv_wq_state state)
{
	struct ibv_wq_attr attributes = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state};

	assert_int_equal(ibv_modify_wq(rig.wq, &attributes), 0);
	posted = 0;
}

static void
steer_to_wq(void)
{
	static uint8_t key[40];
	struct ibv_rwq_ind_table_init_attr table = {.ind_tbl = &rig.wq};
	struct ibv_flow_attr everything = {.size = sizeof(everything), .port = 1};
	struct ibv_qp_init_attr_ex attributes = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = rig.pd,
		.rwq_ind_tbl = ibv_create_rwq_ind_table(rig.context, &table),
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, 0},
	};

	assert_non_null(ibv_create_flow(ibv_create_qp_ex(rig.context, &attributes), &everything));
}

/* A format of 0 gives plain completions. */
static void
start(uint8_t format)
{
	struct ibv_cq_init_attr_ex attributes = {.cqe = 31};
	struct mlx5dv_cq_init_attr compression = {
		.comp_mask = format != 0 ? MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE : 0,
		.cqe_comp_res_format = format};
	struct mlx5dv_obj objects = {.cq.out = &rig.receive_cq.ring, .rwq.out = &ring};

	assert_int_equal(hca_sim_fault("clear"), 0);
	assert_int_equal(hca_sim_fault("hostile,on=0"), 0);
	rig.receive_cq = (struct rig_cq){
		.verbs = ibv_cq_ex_to_cq(mlx5dv_create_cq(rig.context, &attributes, &compression))};
	rig.wq = create_wq(6, 3, false);
	assert_non_null(rig.wq);
	objects.cq.in = rig.receive_cq.verbs;
	objects.rwq.in = rig.wq;
	assert_int_equal(mlx5dv_init_obj(&objects, MLX5DV_OBJ_CQ | MLX5DV_OBJ_RWQ), 0);
	assert_int_equal(ring.stride, SEGMENTS * sizeof(struct mlx5_wqe_data_seg));
	set_state(IBV_WQS_RDY);
	steer_to_wq();
}

/* A WQE has two buffers with a gap between them: three strides, and five. */
static uint8_t *
stride_address(size_t wqe, size_t stride)
{
	return rig.buffer + RIG_RECEIVE_OFFSET * (wqe + 1) + (stride + (stride >= 3)) * STRIDE_SIZE;
}

static struct mlx5_wqe_data_seg *
post(void)
{
	struct mlx5_wqe_data_seg *wqe = (struct mlx5_wqe_data_seg *)ring.buf + posted * SEGMENTS;

	mlx5dv_set_data_seg(&wqe[1], 3 * STRIDE_SIZE, rig.mr->lkey,
			    (uintptr_t)stride_address(posted, 0));
	mlx5dv_set_data_seg(&wqe[2], 5 * STRIDE_SIZE, rig.mr->lkey,
			    (uintptr_t)stride_address(posted, 3));
	*ring.dbrec = htobe32(++posted);
	return wqe;
}

static void
queue_frames(unsigned int count, uint32_t length)
{
	while (count-- > 0) {
		struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

		rig_last_pointer(&wqe)->byte_count = htobe32(length - 18);
		rig_post(&wqe);
	}
}

static void
send_frames(unsigned int count, uint32_t length)
{
	queue_frames(count, length);
	rig_step();
}

static const uint8_t *
expect(uint8_t opcode, uint16_t wqe, uint16_t stride, uint32_t byte_count, uint32_t mask)
{
	static const struct mlx5_cqe64 none = {.op_own = MLX5_CQE_INVALID << 4};
	const struct mlx5_cqe64 *cqe = rig_poll(&rig.receive_cq);

	if (cqe == NULL)
		cqe = &none;
	assert_int_equal(cqe->op_own >> 4, opcode);
	assert_int_equal(be16toh(cqe->wqe_id), wqe);
	assert_int_equal(be16toh(cqe->wqe_counter), stride);
	assert_int_equal(be32toh(cqe->byte_cnt) & mask, byte_count);
	return (const uint8_t *)cqe;
}

static const uint8_t *
expect_reception(uint16_t wqe, uint16_t stride, uint32_t byte_count)
{
	return expect(MLX5_CQE_RESP_SEND, wqe, stride, byte_count, UINT32_MAX);
}

static void
expect_error(uint8_t syndrome, uint16_t wqe, uint16_t stride, uint32_t strides)
{
	assert_int_equal(expect(MLX5_CQE_RESP_ERR, wqe, stride, STRIDES(strides), 0xffff0000)[55],
			 syndrome);
}

static void
only_cx5_offers_strides(void **state)
{
	struct mlx5dv_context device = {.comp_mask = MLX5DV_CONTEXT_MASK_STRIDING_RQ};
	bool offered = !rig_adapter_is("cx4");

	(void)state;
	assert_int_equal(mlx5dv_query_device(rig.context, &device), 0);
	assert_int_equal(device.striding_rq_caps.supported_qpts != 0, offered);
	assert_int_equal(create_wq(6, 3, false) != NULL, offered);
	assert_int_equal(create_wq(13, 16, false) != NULL, offered);
	assert_null(create_wq(5, 3, false));
	assert_null(create_wq(6, 17, false));
	assert_null(create_wq(6, 3, true));
}

static void
frames_span_strides_and_buffers_but_not_wqes(void **state)
{
	(void)state;
	start(0);
	post();
	post();
	send_frames(3, 100);
	send_frames(1, 129);
	for (uint16_t stride = 0; stride < 6; stride += 2) {
		expect_reception(0, stride, STRIDES(2) | 100);
		assert_memory_equal(stride_address(0, stride), rig.buffer, 64);
		assert_memory_equal(stride_address(0, stride + 1), rig.buffer + 64, 36);
	}
	expect_reception(0, 6, FILLER | STRIDES(2));
	expect_reception(1, 0, STRIDES(3) | 129);
	assert_memory_equal(stride_address(1, 0), rig.buffer, 129);
	/* An exact fit needs no filler, and the next frame finds no WQE. */
	send_frames(2, 320);
	expect_reception(1, 3, STRIDES(5) | 320);
	assert_null(rig_poll(&rig.receive_cq));
}

static void
a_filler_needs_no_next_wqe(void **state)
{
	(void)state;
	start(0);
	post();
	send_frames(2, 320);
	expect_reception(0, 0, STRIDES(5) | 320);
	expect_reception(0, 5, FILLER | STRIDES(3));
	assert_null(rig_poll(&rig.receive_cq));
}

static void
check_session(uint8_t format, const char *first_words)
{
	static const char *const byte_counts[] = {"\0\3\0\x96", "\0\3\0\x96", "\x80\2\0\0"};
	const uint8_t *minis;

	start(format);
	post();
	post();
	send_frames(3, 150);
	minis = expect_reception(0, 0, 3) + 64;
	assert_int_equal(minis[-1] & 0x0c, 0x0c);
	for (size_t i = 0; i < COUNT(byte_counts); i++) {
		assert_memory_equal(minis + 8 * i + 2, first_words + 2 * i, 2);
		assert_memory_equal(minis + 8 * i + 4, byte_counts[i], 4);
	}
	rig.receive_cq.consumer += 2;
	expect_reception(1, 0, STRIDES(3) | 150);
}

static void
minis_carry_strides_and_fillers(void **state)
{
	(void)state;
	check_session(MLX5DV_CQE_RES_FORMAT_CSUM_STRIDX, "\0\0\0\3\0\6");
}

static void
hash_minis_carry_no_stride_index(void **state)
{
	(void)state;
	check_session(MLX5DV_CQE_RES_FORMAT_HASH, "\0\0\0\0\0\0");
}

static void
sessions_end_with_the_wqe_and_save_bus_bytes(void **state)
{
	(void)state;
	start(MLX5DV_CQE_RES_FORMAT_HASH);
	post();
	post();
	send_frames(10, 64);
	expect_reception(0, 0, 8);
	rig.receive_cq.consumer += 7;
	expect_reception(1, 0, 2);
	/* Sending; then the record, two WQEs, ten frames, two titles and two arrays. */
	rig_expect_pcie((32 + 640 + 3 * 20 + 10 * (48 + 20)) + (4 + 20) + (128 + 20),
			(2 * 24 + 10 * 24 + 10 * 88) + 24 + 24 + 10 * 88 + 4 * 88);
}

static void
errors_say_which_strides_they_take_even_if_hostile(void **state)
{
	(void)state;
	start(0);
	assert_int_equal(hca_sim_fault("hostile"), 0);
	for (int i = 0; i < 3; i++)
		post();
	assert_int_equal(hca_sim_fault("oversize,silent=1"), 0);
	send_frames(1, 100);
	assert_int_equal(hca_sim_fault("oversize"), 0);
	send_frames(2, 100);
	expect_error(MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, 0, 0, 2);
	expect_reception(0, 2, STRIDES(2) | 100);
	send_frames(1, WQE_BYTES + 1);
	expect_error(MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, 0, 4, 4);
	assert_int_equal(hca_sim_fault("rx-error,syndrome=0x04"), 0);
	send_frames(1, 150);
	rig_step();
	expect_error(MLX5_CQE_SYNDROME_LOCAL_PROT_ERR, 1, 0, 3);
	expect_error(MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 1, 3, 5);
	expect_error(MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 2, 0, 8);
	assert_null(rig_poll(&rig.receive_cq));
}

static void
a_reset_starts_at_the_first_stride(void **state)
{
	(void)state;
	start(0);
	for (int i = 0; i < 2; i++) {
		post();
		send_frames(1, 100);
		expect_reception(0, 0, STRIDES(2) | 100);
		set_state(IBV_WQS_RESET);
		set_state(IBV_WQS_RDY);
	}
}

static void
pointers_must_cover_the_strides(void **state)
{
	(void)state;
	start(0);
	post()[2].byte_count = htobe32(5 * STRIDE_SIZE - 1);
	queue_frames(1, 100);
	rig_step_expecting_rule("RQ", 0, "cover 511 bytes, and the strides need 512");
	expect_error(MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, 0, 0, 8);
}

static void
a_wqe_in_use_must_not_change(void **state)
{
	struct mlx5_wqe_data_seg *wqe;

	(void)state;
	start(0);
	wqe = post();
	send_frames(1, 100);
	expect_reception(0, 0, STRIDES(2) | 100);
	wqe[1].addr = wqe[2].addr;
	queue_frames(1, 100);
	rig_step_expecting_rule("RQ", 0, "changed while 6 of its strides");
	expect_error(MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, 0, 2, 6);
}

TEST_SUITE(striding)
{
	const struct CMUnitTest offer[] = {RIG_TEST(only_cx5_offers_strides)};
	const struct CMUnitTest use[] = {
		RIG_TEST(frames_span_strides_and_buffers_but_not_wqes),
		RIG_TEST(a_filler_needs_no_next_wqe),
		RIG_TEST(minis_carry_strides_and_fillers),
		RIG_TEST(hash_minis_carry_no_stride_index),
		RIG_TEST(sessions_end_with_the_wqe_and_save_bus_bytes),
		RIG_TEST(errors_say_which_strides_they_take_even_if_hostile),
		RIG_TEST(a_reset_starts_at_the_first_stride),
		RIG_TEST(pointers_must_cover_the_strides),
		RIG_TEST(a_wqe_in_use_must_not_change),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(offer, NULL, NULL) ||
	       (!rig_adapter_is("cx4") && cmocka_run_group_tests(use, NULL, NULL));
}
