/* SPDX-License-Identifier: BSD-3-Clause */

/* Shared receive queues, XRC domains, datagrams, and what a receive's CQE holds. */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rdma_rig.h"

#define NETWORK_HEADER 40

static struct mlx5dv_srq
open_with_srq(void)
{
	struct mlx5dv_srq ring = {.comp_mask = MLX5DV_SRQ_MASK_SRQN};
	struct mlx5dv_obj object = {.srq = {.in = rdma_create_srq(rig.pd, NULL), .out = &ring}};

	assert_int_equal(mlx5dv_init_obj(&object, MLX5DV_OBJ_SRQ), 0);
	rdma.srq = object.srq.in;
	rdma_open(IBV_QPT_RC);
	return ring;
}

/* The second queue pair's completions are read first, so libmlx5 links the slots out of order. */
static void
a_shared_queue_follows_its_links(void **state)
{
	struct rdma_end second = {.cq = ibv_create_cq(rig.context, 7, NULL, NULL, 0)}, first;

	(void)state;
	open_with_srq();
	first = rdma.far;
	rdma.far.cq = second.cq;
	second.qp = rdma_create_qp(IBV_QPT_RC, &rdma.far);
	rdma_bring_up(second.qp, rdma_attributes(second.qp), IBV_QPS_RTS);
	for (uint32_t lap = 0; lap < 5 * RDMA_DEPTH; lap++) {
		struct ibv_send_wr request = rdma_request(IBV_WR_SEND, 100);
		uint32_t offset = lap * 8;

		rdma_refresh_memory();
		rdma_receive(offset, 100);
		rdma_receive(offset + 1000, 100);
		rdma_run(request, IBV_WC_SUCCESS);
		rdma_expect_copy(offset, 100);
		rdma_refresh_memory();
		rdma_post(&second, request);
		rig_step();
		rdma_expect_copy(offset + 1000, 100);
		assert_int_equal(rdma_expect(&second, IBV_WC_SUCCESS).wr_id, offset + 1000);
		rdma_expect(&second, IBV_WC_SUCCESS);
		assert_int_equal(rdma_expect(&first, IBV_WC_SUCCESS).wr_id, offset);
	}
}

static void
a_link_must_name_another_wqe(void **state)
{
	const uint16_t links[] = {0, 0x8000};

	(void)state;
	for (size_t i = 0; i < COUNT(links); i++) {
		struct mlx5dv_srq ring = open_with_srq();

		rdma_receive(0, 100);
		((struct mlx5_wqe_srq_next_seg *)ring.buf)->next_wqe_index = htobe16(links[i]);
		rdma_post(&rdma.near, rdma_request(IBV_WR_SEND, 100));
		rig_step_expecting_rule_of("SRQ", ring.srqn, 0, "is not another of the");
		rdma_expect(&rdma.near, IBV_WC_REM_OP_ERR);
		rdma_expect(&rdma.far, IBV_WC_LOC_QP_OP_ERR);
		rdma_expect_untouched();
	}
}

static void
a_record_must_not_overfill_the_ring(void **state)
{
	struct mlx5dv_srq ring = open_with_srq();

	(void)state;
	*ring.dbrec = htobe32(1000);
	rdma_post(&rdma.near, rdma_request(IBV_WR_SEND, 100));
	rig_step_expecting_rule_of("SRQ", ring.srqn, 0, "overfills the ring");
	rdma_expect(&rdma.near, IBV_WC_RNR_RETRY_EXC_ERR);
}

static void
the_limit_is_announced_once(void **state)
{
	struct ibv_srq_attr attributes = {.srq_limit = 1 << 20};

	(void)state;
	open_with_srq();
	assert_int_equal(ibv_modify_srq(rdma.srq, &attributes, IBV_SRQ_LIMIT), EINVAL);
	attributes.srq_limit = 3;
	assert_int_equal(ibv_modify_srq(rdma.srq, &attributes, IBV_SRQ_LIMIT), 0);
	for (int i = 0; i < 5; i++)
		rdma_receive(0, 100);
	for (int left = 4; left >= 0; left--) {
		rdma_run(rdma_request(IBV_WR_SEND, 100), IBV_WC_SUCCESS);
		if (left == 2)
			rdma_expect_event(IBV_EVENT_SRQ_LIMIT_REACHED, rdma.srq);
		assert_false(rdma_is_readable(rig.context->async_fd));
		assert_int_equal(ibv_query_srq(rdma.srq, &attributes), 0);
		assert_int_equal(attributes.srq_limit, left > 2 ? 3 : 0);
	}
}

static void
a_failed_queue_pair_leaves_the_shared_wqes(void **state)
{
	(void)state;
	open_with_srq();
	rdma_receive(8, 100);
	rdma_move(rdma.far.qp, IBV_QPS_ERR);
	rig_step();
	rdma_expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, rdma.far.qp);
	rdma_expect_nothing(&rdma.far);
	rdma_reconnect();
	rdma_run(rdma_request(IBV_WR_SEND, 100), IBV_WC_SUCCESS);
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).wr_id, 8);
}

static void
send_to_domain(struct ibv_xrcd *xrcd, enum ibv_wc_status status)
{
	rdma.srq = rdma_create_srq(rig.pd, xrcd);
	assert_int_equal(ibv_get_srq_num(rdma.srq, &rdma.srqn), 0);
	rdma_reconnect();
	rdma_receive(0, 100);
	rdma_run(rdma_request(IBV_WR_SEND, 100), status);
	rdma_expect_copy(0, status == IBV_WC_SUCCESS ? 100 : 0);
}

static void
an_xrc_target_serves_only_its_domain(void **state)
{
	int own = memfd_create("own", 0), other = memfd_create("other", 0);

	(void)state;
	rdma_open(IBV_QPT_XRC_SEND);
	rdma.xrcd = rdma_open_xrcd(own);
	rdma.far.qp = rdma_create_qp(IBV_QPT_XRC_RECV, &rdma.far);
	assert_int_equal(ibv_close_xrcd(rdma.xrcd), EBUSY);
	send_to_domain(rdma_open_xrcd(other), IBV_WC_REM_INV_REQ_ERR);
	send_to_domain(rdma_open_xrcd(-1), IBV_WC_REM_INV_REQ_ERR);
	rdma_expect_nothing(&rdma.far);
	send_to_domain(rdma_open_xrcd(own), IBV_WC_SUCCESS);
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).byte_len, 100);
	close(own);
	close(other);
}

static void
xrc_keys_are_those_of_the_shared_queues_domain(void **state)
{
	struct ibv_pd *pd = ibv_alloc_pd(rig.context);

	(void)state;
	rdma_open(IBV_QPT_XRC_SEND);
	assert_int_equal(ibv_get_srq_num(rdma_create_srq(pd, rdma.xrcd), &rdma.srqn), 0);
	rdma_run(rdma_request(IBV_WR_RDMA_WRITE, 100), IBV_WC_REM_ACCESS_ERR);
	rdma_expect_untouched();
	rdma_reconnect();
	rdma.far.mr = rdma_register(pd, rdma.far.memory, RDMA_SIZE, RDMA_ALL_RIGHTS);
	rdma_run(rdma_request(IBV_WR_RDMA_WRITE, 100), IBV_WC_SUCCESS);
	rdma_expect_copy(0, 100);
}

/* libmlx5 copies a scattered message when it is polled. */
static void
expect_scattering(uint32_t length, bool scattered)
{
	rdma_refresh_memory();
	rdma_receive(0, 100);
	rdma_run(rdma_request(IBV_WR_SEND_WITH_IMM, length), IBV_WC_SUCCESS);
	rdma_expect_copy(0, scattered ? 0 : length);
	assert_int_equal(be32toh(rdma_expect(&rdma.far, IBV_WC_SUCCESS).imm_data), RDMA_IMMEDIATE);
	rdma_expect_copy(0, length);
}

static void
short_sends_go_into_the_cqe_on_request(void **state)
{
	(void)state;
	expect_scattering(1, true);
	expect_scattering(32, true);
	expect_scattering(33, false);
	rdma_open(IBV_QPT_UC);
	expect_scattering(32, true);
	open_with_srq();
	expect_scattering(32, true);
	setenv("MLX5_SCATTER_TO_CQE", "0", 1);
	rdma_open(IBV_QPT_RC);
	unsetenv("MLX5_SCATTER_TO_CQE");
	expect_scattering(32, false);
}

static void
a_send_must_fit_its_receive(void **state)
{
	const uint32_t lengths[] = {20, 200};

	(void)state;
	for (size_t i = 0; i < COUNT(lengths); i++) {
		rdma_reconnect();
		rdma_receive(0, lengths[i] - 1);
		rdma_run(rdma_request(IBV_WR_SEND, lengths[i]), IBV_WC_REM_INV_REQ_ERR);
		rdma_expect(&rdma.far, IBV_WC_LOC_LEN_ERR);
		rdma_expect_untouched();
	}
}

static void
a_datagram_needs_the_qkey_and_brings_its_header(void **state)
{
	const struct ibv_grh *header = (const struct ibv_grh *)rdma.far.memory;
	long dropped = hca_sim_count("rx_roce_dropped.0");
	struct ibv_send_wr request;
	struct ibv_wc completion;

	(void)state;
	rdma_open(IBV_QPT_UD);
	rdma_receive(0, 100);
	request = rdma_request(IBV_WR_SEND, 20);
	request.wr.ud.remote_qkey++;
	rdma_run(request, IBV_WC_SUCCESS);
	rdma_expect_untouched();
	assert_int_equal(hca_sim_count("rx_roce_dropped.0"), dropped + 1);
	/* A Q_Key with the top bit set stands for the sending queue pair's own. */
	request.wr.ud.remote_qkey = 0x80000000;
	rdma_run(request, IBV_WC_SUCCESS);
	completion = rdma_expect(&rdma.far, IBV_WC_SUCCESS);
	assert_int_equal(completion.byte_len, NETWORK_HEADER + 20);
	assert_int_equal(completion.src_qp, rig.qp->qp_num);
	assert_int_equal(completion.wc_flags, IBV_WC_GRH);
	assert_memory_equal(&header->sgid, &rdma.gid, sizeof(rdma.gid));
	assert_memory_equal(header + 1, rdma.near.memory, 20);
}

static bool
raises_event(enum ibv_wr_opcode opcode, unsigned int flags)
{
	struct ibv_send_wr request = rdma_request(opcode, 600);
	struct ibv_cq *cq;
	void *context;

	request.send_flags |= flags;
	rdma_receive(0, 600);
	rdma_run(request, IBV_WC_SUCCESS);
	rdma_expect(&rdma.far, IBV_WC_SUCCESS);
	if (!rdma_is_readable(rdma.channel->fd))
		return false;
	assert_int_equal(ibv_get_cq_event(rdma.channel, &cq, &context), 0);
	assert_ptr_equal(cq, rdma.far.cq);
	ibv_ack_cq_events(cq, 1);
	return true;
}

static void
a_solicited_only_cq_waits_for_the_flag_or_an_error(void **state)
{
	const enum ibv_wr_opcode opcodes[] = {IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM};

	(void)state;
	for (size_t i = 0; i < COUNT(opcodes); i++) {
		assert_int_equal(ibv_req_notify_cq(rdma.far.cq, 1), 0);
		assert_false(raises_event(opcodes[i], 0));
		assert_true(raises_event(opcodes[i], IBV_SEND_SOLICITED));
		assert_false(raises_event(opcodes[i], IBV_SEND_SOLICITED));
		assert_int_equal(ibv_req_notify_cq(rdma.far.cq, 0), 0);
		assert_true(raises_event(opcodes[i], 0));
	}
	assert_int_equal(ibv_req_notify_cq(rdma.far.cq, 1), 0);
	rdma_receive(0, 100);
	rig_step();
	assert_false(rdma_is_readable(rdma.channel->fd));
	rdma_move(rdma.far.qp, IBV_QPS_ERR);
	rig_step();
	assert_true(rdma_is_readable(rdma.channel->fd));
}

TEST_SUITE(rdma_receives)
{
	const struct CMUnitTest tests[] = {
		RDMA_TEST(a_shared_queue_follows_its_links),
		RDMA_TEST(a_link_must_name_another_wqe),
		RDMA_TEST(a_record_must_not_overfill_the_ring),
		RDMA_TEST(the_limit_is_announced_once),
		RDMA_TEST(a_failed_queue_pair_leaves_the_shared_wqes),
		RDMA_TEST(an_xrc_target_serves_only_its_domain),
		RDMA_TEST(xrc_keys_are_those_of_the_shared_queues_domain),
		RDMA_TEST(short_sends_go_into_the_cqe_on_request),
		RDMA_TEST(a_send_must_fit_its_receive),
		RDMA_TEST(a_datagram_needs_the_qkey_and_brings_its_header),
		RDMA_TEST(a_solicited_only_cq_waits_for_the_flag_or_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
