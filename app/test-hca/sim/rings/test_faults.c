/* SPDX-License-Identifier: BSD-3-Clause */

/* Injected faults, as a verbs program sees them. rig_step() fails if one is called a broken rule.
 */

#include <poll.h>
#include <stdio.h>

#include "rig.h"

#define LENGTH_ERROR MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR
#define PROTECTION_ERROR MLX5_CQE_SYNDROME_LOCAL_PROT_ERR
#define FLUSHED MLX5_CQE_SYNDROME_WR_FLUSH_ERR
#define FAULT_TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, teardown)

static void
inject(const char *spec)
{
	assert_int_equal(hca_sim_fault(spec), 0);
}

static int
teardown(void **state)
{
	inject("clear");
	inject("hostile,on=0");
	return rig_teardown(state);
}

/* Sends frames, each with a receive buffer posted for it. */
static void
send_frames(unsigned int frames)
{
	for (unsigned int i = 0; i < frames; i++) {
		struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

		rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
		rig_post(&wqe);
	}
	rig_step();
}

static void
expect_received(uint16_t wqe)
{
	rig_expect_completion(&rig.receive_cq, MLX5_CQE_RESP_SEND, wqe);
}

static void
expect_event(enum ibv_event_type type)
{
	struct ibv_async_event event;

	assert_int_equal(
		poll(&(struct pollfd){.fd = rig.context->async_fd, .events = POLLIN}, 1, 0), 1);
	assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
	assert_int_equal(event.event_type, type);
	ibv_ack_async_event(&event);
}

static void
a_tx_error_sends_nothing_and_flushes(void **state)
{
	long faults = hca_sim_count("faults");

	(void)state;
	inject("tx-error,syndrome=0x04,after=1");
	send_frames(3);
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);
	rig_expect_error(&rig.send_cq, PROTECTION_ERROR, 1);
	rig_expect_error(&rig.send_cq, FLUSHED, 2);
	expect_received(0);
	assert_null(rig_poll(&rig.receive_cq));
	rig_restart();
	send_frames(1);
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);
	assert_int_equal(hca_sim_count("faults"), faults + 1);
}

static void
only_a_length_error_leaves_reception_alive(void **state)
{
	long lost = hca_sim_count("frames_lost");

	(void)state;
	inject("rx-error,syndrome=1,run=2");
	inject("oversize,after=2");
	inject("rx-error,syndrome=4,after=3");
	send_frames(6);
	rig_expect_error(&rig.receive_cq, LENGTH_ERROR, 0);
	rig_expect_error(&rig.receive_cq, LENGTH_ERROR, 1);
	expect_received(2);
	rig_expect_error(&rig.receive_cq, LENGTH_ERROR, 3);
	rig_expect_error(&rig.receive_cq, PROTECTION_ERROR, 4);
	rig_expect_error(&rig.receive_cq, FLUSHED, 5);
	assert_int_equal(hca_sim_count("frames_lost"), lost + 4);
}

static void
a_fatal_run_ends_with_its_round(void **state)
{
	(void)state;
	inject("rx-error,syndrome=4,run=8");
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	send_frames(1);
	rig_expect_error(&rig.receive_cq, PROTECTION_ERROR, 0);
	rig_expect_error(&rig.receive_cq, FLUSHED, 1);
	rig_restart();
	send_frames(1);
	expect_received(0);
}

static void
a_silent_drop_takes_no_wqe(void **state)
{
	(void)state;
	inject("oversize,silent=1,count=2");
	send_frames(3);
	expect_received(0);
	assert_null(rig_poll(&rig.receive_cq));
}

static void
stalls_lose_nothing(void **state)
{
	(void)state;
	inject("stall,dir=tx,rounds=2");
	inject("stall,dir=rx");
	send_frames(1);
	rig_step();
	assert_null(rig_poll(&rig.send_cq));
	rig_step();
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);
	rig_step();
	assert_null(rig_poll(&rig.receive_cq));
	inject("clear");
	rig_step();
	expect_received(0);
}

static void
late_completions_follow_the_data(void **state)
{
	(void)state;
	inject("late,rounds=2");
	send_frames(1);
	assert_memory_equal(rig.buffer + RIG_RECEIVE_OFFSET, rig.buffer, RIG_FRAME_SIZE);
	send_frames(1);
	assert_null(rig_poll(&rig.send_cq));
	assert_null(rig_poll(&rig.receive_cq));
	rig_step();
	for (uint16_t wqe = 0; wqe < 2; wqe++) {
		rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, wqe);
		expect_received(wqe);
	}
	inject("late");
	send_frames(1);
	rig_restart();
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 2);
}

static void
a_failed_command_does_nothing(void **state)
{
	long commands = hca_sim_count("commands"), objects = hca_sim_count("objects");
	long destroy_commands = hca_sim_count("destroy_commands");
	struct ibv_pd *pd;

	(void)state;
	inject("command,after=1,errno=ENOSPC,count=0");
	pd = ibv_alloc_pd(rig.context);
	assert_non_null(pd);
	assert_null(ibv_alloc_pd(rig.context));
	assert_int_equal(errno, ENOSPC);
	assert_int_equal(hca_sim_count("objects"), objects + 1);
	inject("command,destroy=1,errno=16");
	assert_int_equal(ibv_dealloc_pd(pd), EBUSY);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	assert_int_equal(hca_sim_count("objects"), objects);
	assert_int_equal(hca_sim_count("commands"), commands + 2);
	assert_int_equal(hca_sim_count("destroy_commands"), destroy_commands + 2);
}

static void
a_fault_keeps_to_its_port(void **state)
{
	(void)state;
	inject("tx-error,port=1");
	inject("die,port=1");
	send_frames(1);
	expect_received(0);
}

static void
a_cut_cable_loses_frames(void **state)
{
	(void)state;
	inject("link-down");
	expect_event(IBV_EVENT_PORT_ERR);
	send_frames(1);
	assert_null(rig_poll(&rig.receive_cq));
	inject("link-up,port=0");
	expect_event(IBV_EVENT_PORT_ACTIVE);
	send_frames(1);
	expect_received(0);
}

static void
a_dead_device_can_be_opened_afresh(void **state)
{
	struct ibv_flow_attr outranking = {.size = sizeof(outranking), .port = 1};
	struct ibv_context *dead = rig.context;

	/* This flow rule would take the new context's frames if it outlived the device. */
	assert_non_null(ibv_create_flow(rig.qp, &outranking));
	inject("die,at=wqe,after=1");
	send_frames(2);
	expect_event(IBV_EVENT_DEVICE_FATAL);
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);
	assert_null(rig_poll(&rig.send_cq));
	assert_null(ibv_alloc_pd(dead));
	assert_int_equal(errno, EIO);

	assert_int_equal(rig_setup(state), 0);
	send_frames(1);
	expect_received(0);
	assert_int_equal(ibv_close_device(dead), 0);
	send_frames(1);
	expect_received(1);
}

static void
a_hostile_device_reads_late(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

	(void)state;
	inject("hostile");
	wqe.bytes[11] = 0;
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	rig_post(&wqe);
	assert_int_not_equal(rig_step(), 0);
	rig.buffer[RIG_FRAME_SIZE - 1] = 0x77;
	while (rig_step() != 0)
		;
	expect_received(0);
	assert_int_equal(rig.buffer[RIG_RECEIVE_OFFSET + RIG_FRAME_SIZE - 1], 0x77);
}

static void
bad_requests_are_refused(void **state)
{
	int armed = 0;

	(void)state;
	assert_int_equal(hca_sim_fault("tx-error,run=2"), -EINVAL);
	assert_int_equal(hca_sim_fault(NULL), -EINVAL);
	assert_int_equal(hca_sim_count("luck"), -EINVAL);
	while (armed < 100 && hca_sim_fault("tx-error") == 0)
		armed++;
	assert_int_equal(armed, 64);
	inject("clear");
	send_frames(1);
	expect_received(0);
}

static void
an_unplugged_device_stays_away(void **state)
{
	(void)state;
	inject("unplug,after=1");
	assert_non_null(ibv_alloc_pd(rig.context));
	assert_null(ibv_alloc_pd(rig.context));
	expect_event(IBV_EVENT_DEVICE_FATAL);
	assert_null(ibv_open_device(rig.context->device));
}

TEST_SUITE(faults)
{
	const struct CMUnitTest tests[] = {
		FAULT_TEST(a_tx_error_sends_nothing_and_flushes),
		FAULT_TEST(only_a_length_error_leaves_reception_alive),
		FAULT_TEST(a_fatal_run_ends_with_its_round),
		FAULT_TEST(a_silent_drop_takes_no_wqe),
		FAULT_TEST(stalls_lose_nothing),
		FAULT_TEST(late_completions_follow_the_data),
		FAULT_TEST(a_failed_command_does_nothing),
		FAULT_TEST(a_fault_keeps_to_its_port),
		FAULT_TEST(a_cut_cable_loses_frames),
		FAULT_TEST(a_dead_device_can_be_opened_afresh),
		FAULT_TEST(a_hostile_device_reads_late),
		FAULT_TEST(bad_requests_are_refused),
		/* This test runs last, because an unplugged port does not come back. */
		FAULT_TEST(an_unplugged_device_stays_away),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
