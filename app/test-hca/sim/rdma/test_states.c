/* SPDX-License-Identifier: BSD-3-Clause */

/* The states of RDMA queue pairs, and their asynchronous events. */

#include <errno.h>

#include "rdma_rig.h"

static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND};

static int
modify(struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state state, int mask)
{
	attributes.qp_state = state;
	return ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask);
}

static void
expect_state(const struct rdma_end *end, enum ibv_qp_state state)
{
	assert_int_equal(rdma_query(end->qp).qp_state, state);
}

static void
expect_no_event(void)
{
	assert_false(rdma_is_readable(rig.context->async_fd));
}

static void
climb_strictly(const struct rdma_end *end)
{
	const struct ibv_qp_attr attributes = rdma_attributes(end->qp);
	int foreign = end->qp->qp_type == IBV_QPT_UD ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY;

	rdma_move(end->qp, IBV_QPS_RESET);
	assert_int_equal(modify(end->qp, attributes, IBV_QPS_ERR, 0), EINVAL);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		int required = connection_required(end->qp->qp_type, state);

		for (int bit = 1; bit <= required; bit *= 2)
			if (required & bit)
				assert_int_equal(modify(end->qp, attributes, state, required ^ bit),
						 EINVAL);
		assert_int_equal(modify(end->qp, attributes, state, required | foreign), EINVAL);
		assert_int_equal(modify(end->qp, attributes, state + 1,
					connection_required(end->qp->qp_type, state + 1)),
				 EINVAL);
		expect_state(end, state - 1);
		assert_int_equal(modify(end->qp, attributes, state, required), 0);
	}
	assert_int_equal(modify(end->qp, attributes, IBV_QPS_RTS, IBV_QP_SQ_PSN), EINVAL);
	assert_int_equal(modify(end->qp, attributes, IBV_QPS_SQE, 0), EINVAL);
	rdma_move(end->qp, IBV_QPS_ERR);
	assert_int_equal(modify(end->qp, attributes, IBV_QPS_RTS, 0), EINVAL);
}

static void
each_change_needs_exactly_its_attributes(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT(types); i++) {
		rdma_open(types[i]);
		climb_strictly(&rdma.near);
		climb_strictly(&rdma.far);
	}
}

static void
values_out_of_range_are_refused(void **state)
{
	const struct ibv_qp_attr good = rdma_attributes(rdma.far.qp);
	struct ibv_qp_attr bad[] = {good, good, good, good, good, good, good};
	const enum ibv_qp_state refused_at[COUNT(bad)] = {IBV_QPS_INIT, IBV_QPS_INIT, IBV_QPS_RTR,
							  IBV_QPS_RTR,	IBV_QPS_RTR,  IBV_QPS_RTR,
							  IBV_QPS_RTS};

	(void)state;
	bad[0].port_num = 2;
	bad[1].pkey_index = 1;
	bad[2].path_mtu = IBV_MTU_4096 + 1;
	bad[3].ah_attr.is_global = 0;
	bad[4].ah_attr.grh.sgid_index = 200;
	bad[5].max_dest_rd_atomic = 17;
	bad[6].max_rd_atomic = 17;
	for (size_t i = 0; i < COUNT(bad); i++) {
		rdma_bring_up(rig.qp, good, refused_at[i] - 1);
		assert_int_equal(modify(rig.qp, bad[i], refused_at[i],
					connection_required(IBV_QPT_RC, refused_at[i])),
				 EINVAL);
		expect_state(&rdma.near, refused_at[i] - 1);
	}
}

static void
a_query_gives_back_the_attributes(void **state)
{
	struct ibv_qp_attr set = rdma_attributes(rdma.far.qp), got;

	(void)state;
	/* Linux cuts these four to the width of their fields. */
	set.timeout = 32 + 14;
	set.min_rnr_timer = 32 + 3;
	set.retry_cnt = 8 + 2;
	set.rnr_retry = 8 + 5;
	set.max_rd_atomic = 0;
	set.max_dest_rd_atomic = 7;
	rdma_bring_up(rig.qp, set, IBV_QPS_RTS);
	got = rdma_query(rig.qp);
	assert_int_equal(got.path_mtu, IBV_MTU_256);
	assert_int_equal(got.dest_qp_num, rdma.far.qp->qp_num);
	assert_int_equal(got.qp_access_flags, RDMA_REMOTE_RIGHTS);
	assert_int_equal(got.timeout, 14);
	assert_int_equal(got.min_rnr_timer, 3);
	assert_int_equal(got.retry_cnt, 2);
	assert_int_equal(got.rnr_retry, 5);
	assert_int_equal(got.max_rd_atomic, 1);
	assert_int_equal(got.max_dest_rd_atomic, 8);
	assert_memory_equal(&got.ah_attr.grh.dgid, &rdma.gid, sizeof(rdma.gid));
}

static void
error_flushes_both_queues_and_reset_starts_afresh(void **state)
{
	struct ibv_send_wr request = rdma_request(IBV_WR_SEND, 0);

	(void)state;
	request.send_flags = 0;
	rdma_move(rdma.near.qp, IBV_QPS_RESET);
	/* Two are on the wire, and two are not yet fetched. */
	for (request.wr_id = 0; request.wr_id < 4; request.wr_id++) {
		rdma_post(&rdma.far, request);
		if (request.wr_id < 2)
			rig_step();
	}
	rdma_move(rdma.far.qp, IBV_QPS_ERR);
	for (uint64_t id = 0; id < 4; id++)
		assert_int_equal(rdma_expect(&rdma.far, IBV_WC_WR_FLUSH_ERR).wr_id, id);
	rdma_receive(100, 10);
	rig_step();
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_WR_FLUSH_ERR).wr_id, 100);

	rdma_reconnect();
	rdma_receive(200, 10);
	rdma_receive(300, 10);
	rdma_move(rdma.far.qp, IBV_QPS_ERR);
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_WR_FLUSH_ERR).wr_id, 200);
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_WR_FLUSH_ERR).wr_id, 300);

	rdma_reconnect();
	rdma_receive(400, 600);
	rdma_run(rdma_request(IBV_WR_SEND, 600), IBV_WC_SUCCESS);
	assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).wr_id, 400);
	rdma_expect_copy(400, 600);
	expect_no_event();
}

static void
reset_forgets_work_without_completions(void **state)
{
	(void)state;
	rdma_receive(0, 100);
	rdma_bring_up(rdma.far.qp, rdma_attributes(rig.qp), IBV_QPS_INIT);
	rdma_post(&rdma.near, rdma_request(IBV_WR_RDMA_WRITE, 100));
	rig_step();
	rdma_reconnect();
	rig_step();
	rdma_expect_nothing(&rdma.near);
	rdma_run(rdma_request(IBV_WR_SEND, 100), IBV_WC_RNR_RETRY_EXC_ERR);
	rdma_expect_nothing(&rdma.far);
	rdma_expect_untouched();
}

static void
there_is_no_sqd_and_no_alternate_path(void **state)
{
	struct ibv_qp_attr attributes = rdma_attributes(rdma.far.qp);

	(void)state;
	attributes.path_mig_state = IBV_MIG_MIGRATED;
	assert_int_equal(modify(rig.qp, attributes, IBV_QPS_SQD, 0), EINVAL);
	assert_int_equal(modify(rig.qp, attributes, IBV_QPS_RTS, IBV_QP_ALT_PATH), EINVAL);
	assert_int_equal(modify(rig.qp, attributes, IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE), 0);
	attributes.path_mig_state = IBV_MIG_REARM;
	assert_int_equal(modify(rig.qp, attributes, IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE), EINVAL);
	rdma_run(rdma_request(IBV_WR_RDMA_WRITE, 100), IBV_WC_SUCCESS);
}

static void
an_unreliable_sender_fails_alone_and_resumes(void **state)
{
	const enum ibv_qp_type unreliable[] = {IBV_QPT_UC, IBV_QPT_UD};

	(void)state;
	for (size_t i = 0; i < COUNT(unreliable); i++) {
		struct ibv_send_wr request;

		rdma_open(unreliable[i]);
		request = rdma_request(IBV_WR_SEND, 100);
		rdma.sge.lkey ^= 1;
		rdma_post(&rdma.far, request);
		rig_step_expecting_rule_of("SQ", rdma.far.qp->qp_num, 0, "names no memory region");
		rdma_expect(&rdma.far, IBV_WC_LOC_PROT_ERR);
		expect_state(&rdma.far, IBV_QPS_SQE);

		rdma_receive(0, 200);
		rdma_run(rdma_request(IBV_WR_SEND, 100), IBV_WC_SUCCESS);
		assert_int_equal(rdma_expect(&rdma.far, IBV_WC_SUCCESS).opcode, IBV_WC_RECV);

		/* A request posted in the state SQE is flushed, however soon that state ends. */
		rdma_post(&rdma.far, rdma_request(IBV_WR_SEND, 100));
		rdma_move(rdma.far.qp, IBV_QPS_RTS);
		rdma_post(&rdma.far, rdma_request(IBV_WR_SEND, 100));
		rig_step();
		rdma_expect(&rdma.far, IBV_WC_WR_FLUSH_ERR);
		rdma_expect(&rdma.far, IBV_WC_SUCCESS);
	}
}

static void
the_first_request_in_rtr_is_announced(void **state)
{
	(void)state;
	rdma_bring_up(rdma.far.qp, rdma_attributes(rig.qp), IBV_QPS_RTR);
	rdma_run(rdma_request(IBV_WR_RDMA_WRITE, 600), IBV_WC_SUCCESS);
	rdma_expect_event(IBV_EVENT_COMM_EST, rdma.far.qp);
	rdma_run(rdma_request(IBV_WR_RDMA_WRITE, 600), IBV_WC_SUCCESS);
	expect_no_event();
}

static void
a_misaligned_atomic_is_an_invalid_request(void **state)
{
	struct ibv_send_wr request = rdma_request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

	(void)state;
	request.wr.atomic.remote_addr += 4;
	rdma_run(request, IBV_WC_REM_INV_REQ_ERR);
	rdma_expect_event(IBV_EVENT_QP_REQ_ERR, rdma.far.qp);
	expect_state(&rdma.far, IBV_QPS_ERR);
	rdma_expect_untouched();
}

static void
a_full_cq_fails_its_queue_pair(void **state)
{
	(void)state;
	rdma.far.cq = ibv_create_cq(rig.context, 1, NULL, NULL, 0);
	rdma_open(IBV_QPT_RC);
	for (int i = 0; i <= rdma.far.cq->cqe + 1; i++) {
		rdma_receive(0, 100);
		rdma_post(&rdma.near, rdma_request(IBV_WR_SEND, 100));
	}
	rig_step_expecting_rule_of("RQ", rdma.far.qp->qp_num, rdma.far.cq->cqe + 1, "overruns");
	rdma_expect_event(IBV_EVENT_CQ_ERR, rdma.far.cq);
	rdma_expect_event(IBV_EVENT_QP_FATAL, rdma.far.qp);
	rig_step();
	expect_state(&rdma.far, IBV_QPS_ERR);
}

/* If the count of events read were wrong, libibverbs would wait for ever. */
static void
destroying_withdraws_only_its_own_unread_events(void **state)
{
	(void)state;
	rig_skip_in_guest("Linux defers the events of QPs, so those of SRQs may overtake them");
	rdma.srq = rdma_create_srq(rig.pd, NULL);
	rdma_open(IBV_QPT_RC);
	rdma_bring_up(rdma.far.qp, rdma_attributes(rig.qp), IBV_QPS_RTR);
	rdma_receive(0, 100);
	assert_int_equal(
		ibv_modify_srq(rdma.srq, &(struct ibv_srq_attr){.srq_limit = 1}, IBV_SRQ_LIMIT), 0);
	rdma_run(rdma_request(IBV_WR_SEND, 100), IBV_WC_SUCCESS);
	rdma_expect_event(IBV_EVENT_COMM_EST, rdma.far.qp);
	rdma_bring_up(rig.qp, rdma_attributes(rdma.far.qp), IBV_QPS_RTR);
	rdma_bring_up(rdma.far.qp, rdma_attributes(rig.qp), IBV_QPS_RTS);
	rdma_post(&rdma.far, rdma_request(IBV_WR_RDMA_WRITE, 0));
	rig_step();
	rdma_move(rdma.far.qp, IBV_QPS_ERR);
	rig_step();
	assert_int_equal(ibv_destroy_srq(rdma.srq), EBUSY);
	assert_int_equal(ibv_destroy_qp(rdma.far.qp), 0);
	assert_int_equal(ibv_destroy_srq(rdma.srq), 0);
	rdma_expect_event(IBV_EVENT_COMM_EST, rig.qp);
	expect_no_event();
}

TEST_SUITE(rdma_states)
{
	const struct CMUnitTest tests[] = {
		RDMA_TEST(each_change_needs_exactly_its_attributes),
		RDMA_TEST(values_out_of_range_are_refused),
		RDMA_TEST(a_query_gives_back_the_attributes),
		RDMA_TEST(error_flushes_both_queues_and_reset_starts_afresh),
		RDMA_TEST(reset_forgets_work_without_completions),
		RDMA_TEST(there_is_no_sqd_and_no_alternate_path),
		RDMA_TEST(an_unreliable_sender_fails_alone_and_resumes),
		RDMA_TEST(the_first_request_in_rtr_is_announced),
		RDMA_TEST(a_misaligned_atomic_is_an_invalid_request),
		RDMA_TEST(a_full_cq_fails_its_queue_pair),
		RDMA_TEST(destroying_withdraws_only_its_own_unread_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
