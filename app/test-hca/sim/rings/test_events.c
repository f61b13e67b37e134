/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion events, asynchronous events and rate limits, as libmlx5 uses them. */

#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define NS_PER_BYTE_AT_1_KBPS 8000000

static void
send_frames(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

		rig_post(&wqe);
	}
	rig_step();
}

static bool
has_event(const struct ibv_comp_channel *channel)
{
	return poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, 0) == 1;
}

static void
take_event(struct ibv_comp_channel *channel, struct ibv_cq *expected)
{
	struct ibv_cq *cq;
	void *unused;

	assert_true(has_event(channel));
	assert_int_equal(ibv_get_cq_event(channel, &cq, &unused), 0);
	assert_ptr_equal(cq, expected);
	ibv_ack_cq_events(cq, 1);
}

static void
one_event_for_each_request(void **state)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(rig.context);
	struct ibv_cq *cq = ibv_create_cq(rig.context, 15, NULL, channel, 0);

	(void)state;
	assert_non_null(cq);
	rig.send_cq.verbs = cq;
	rig.qp = rig_create_qp(rig.pd);
	rig_restart();
	ibv_req_notify_cq(cq, 0);
	rig_step();
	assert_false(has_event(channel));
	send_frames(2);
	/* This request is stale: the library has not yet seen the event. */
	ibv_req_notify_cq(cq, 0);
	rig_step();
	take_event(channel, cq);
	send_frames(1);
	assert_false(has_event(channel));

	/* Completions that wait unread raise the event at once. */
	ibv_req_notify_cq(cq, 0);
	rig_step();
	assert_true(has_event(channel));

	/* Destroying would wait for ever if the unread event counted as delivered. */
	assert_int_equal(ibv_destroy_qp(rig.qp), 0);
	assert_int_equal(ibv_destroy_cq(cq), 0);
	assert_false(has_event(channel));
	assert_int_equal(ibv_destroy_comp_channel(channel), 0);
}

static int
limit_rate(uint32_t kbit_per_second)
{
	return ibv_modify_qp_rate_limit(
		rig.qp, &(struct ibv_qp_rate_limit_attr){.rate_limit = kbit_per_second});
}

static uint64_t
next_send_time(void)
{
	const struct mlx5_cqe64 *cqe;

	while ((cqe = rig_poll(&rig.send_cq)) == NULL)
		rig_step();
	return be64toh(cqe->timestamp);
}

/* A busy machine only delays frames, so this lower bound on their time holds there too. */
static void
no_frame_leaves_early(void **state)
{
	const uint64_t rate = 800, gap = (uint64_t)RIG_FRAME_SIZE * NS_PER_BYTE_AT_1_KBPS / rate;
	struct ibv_device_attr_ex device;
	uint64_t first;

	(void)state;
	assert_int_equal(ibv_query_device_ex(rig.context, NULL, &device), 0);
	if (rig_adapter_is("cx4")) {
		assert_int_equal(device.packet_pacing_caps.supported_qpts, 0);
		assert_int_equal(limit_rate(rate), EOPNOTSUPP);
		return;
	}
	assert_int_equal(limit_rate(device.packet_pacing_caps.qp_rate_limit_max + 1), EINVAL);
	assert_int_equal(limit_rate(rate), 0);
	send_frames(8);
	first = next_send_time();
	for (uint64_t i = 1; i < 8; i++)
		assert_true(next_send_time() >= first + i * gap);

	assert_int_equal(limit_rate(1), 0);
	rig_restart();
	send_frames(2);
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 1);
}

static void
run(const char **command)
{
	int status = -1;
	pid_t child;

	assert_int_equal(
		posix_spawnp(&child, command[0], NULL, NULL, (char **)(void *)command, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* Returns what else poll() says about the descriptor. */
static int
expect_async_event(enum ibv_event_type type)
{
	struct pollfd wait = {.fd = rig.context->async_fd, .events = POLLIN};
	struct ibv_async_event event;

	rig_step();
	assert_int_equal(poll(&wait, 1, 0), 1);
	assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
	assert_int_equal(event.event_type, type);
	ibv_ack_async_event(&event);
	return wait.revents & ~POLLIN;
}

static void
link_changes_are_events(void **state)
{
	(void)state;
	run((const char *[]){"ip", "link", "set", "hca0", "down", NULL});
	assert_int_equal(expect_async_event(IBV_EVENT_PORT_ERR), 0);
	run((const char *[]){"ip", "link", "set", "hca0", "up", NULL});
	assert_int_equal(expect_async_event(IBV_EVENT_PORT_ACTIVE), 0);
}

static void
overrun(void)
{
	struct rig_wqe wqe;

	send_frames(rig.send_cq.ring.cqe_cnt);
	wqe = rig_wqe(MLX5_OPCODE_SEND, 18);
	rig_post(&wqe);
	rig_step_expecting_rule("SQ", rig.send_cq.ring.cqe_cnt, "overruns");
}

static void
an_overrun_fails_the_cq_and_its_queues(void **state)
{
	struct ibv_wq_init_attr attributes = {.wq_type = IBV_WQT_RQ,
					      .max_wr = 4,
					      .max_sge = 1,
					      .pd = rig.pd,
					      .cq = rig.send_cq.verbs};
	struct ibv_wq *wq = ibv_create_wq(rig.context, &attributes);

	(void)state;
	assert_int_equal(ibv_modify_wq(wq, &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE,
								 .wq_state = IBV_WQS_RDY}),
			 0);
	overrun();
	expect_async_event(IBV_EVENT_CQ_ERR);
	/* Its event is unread. Destroying must neither wait for it nor leave it behind. */
	assert_int_equal(ibv_destroy_flow(rig.flow), 0);
	assert_int_equal(ibv_destroy_qp(rig.qp), 0);
	expect_async_event(IBV_EVENT_WQ_FATAL);
	assert_int_equal(ibv_destroy_wq(wq), 0);
	assert_int_equal(ibv_destroy_cq(rig.send_cq.verbs), 0);
}

static void
an_overrun_fails_a_queue_pair(void **state)
{
	(void)state;
	overrun();
	expect_async_event(IBV_EVENT_CQ_ERR);
	expect_async_event(IBV_EVENT_QP_FATAL);
	assert_int_equal(ibv_destroy_flow(rig.flow), 0);
	assert_int_equal(ibv_destroy_qp(rig.qp), 0);
}

static void
an_unplugged_port_only_lets_go(void **state)
{
	const char *pid = getenv("HCA_SIM_PID");
	char launcher[64];

	(void)state;
	snprintf(launcher, sizeof(launcher), "/proc/%s/exe", pid != NULL ? pid : "");
	run((const char *[]){launcher, "--control", pid, "unplug", "0", NULL});
	assert_int_equal(expect_async_event(IBV_EVENT_DEVICE_FATAL), POLLHUP);
	send_frames(1);
	assert_null(rig_poll(&rig.send_cq));
	assert_null(ibv_alloc_pd(rig.context));
	assert_int_equal(errno, EIO);
	assert_int_equal(ibv_destroy_flow(rig.flow), 0);
	assert_int_equal(ibv_destroy_qp(rig.qp), 0);
	assert_int_equal(ibv_destroy_cq(rig.send_cq.verbs), 0);
	assert_int_equal(ibv_dereg_mr(rig.mr), 0);
	assert_int_equal(ibv_dealloc_pd(rig.pd), 0);
}

TEST_SUITE(events)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(one_event_for_each_request),
		RIG_TEST(no_frame_leaves_early),
		RIG_TEST(link_changes_are_events),
		RIG_TEST(an_overrun_fails_the_cq_and_its_queues),
		RIG_TEST(an_overrun_fails_a_queue_pair),
		/* This test runs last, because an unplugged port does not come back. */
		RIG_TEST(an_unplugged_port_only_lets_go),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
