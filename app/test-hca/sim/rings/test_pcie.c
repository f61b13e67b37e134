/* SPDX-License-Identifier: BSD-3-Clause */

/* The bytes on the bus, against sums worked out by hand from the guide's method. */

#include <errno.h>

#include "rig.h"

/* Doorbell 8 + 24, WQE 64 + 20, and a payload of 82 bytes in whole words, 84 + 20. */
#define SEND_TO_DEVICE (32 + 84 + 104)
/* Two read requests, and a CQE of 64 + 24. */
#define SEND_TO_HOST (24 + 24 + 88)

static void
send_frames(unsigned int count)
{
	while (count-- > 0) {
		struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

		rig_post(&wqe);
	}
	rig_step();
}

static void
a_send_is_counted_on_its_port_only(void **state)
{
	(void)state;
	send_frames(0);
	rig_expect_pcie(0, 0);
	send_frames(1);
	rig_expect_pcie(SEND_TO_DEVICE, SEND_TO_HOST);
	assert_int_equal(hca_sim_count("pcie_to_device.1"), 0);
	assert_int_equal(hca_sim_count("pcie_to_host.1"), 0);
	assert_int_equal(hca_sim_count("pcie_to_host.2"), -EINVAL);
	assert_int_equal(hca_sim_count("pcie_to_host"), -EINVAL);
}

static void
an_inline_frame_is_read_with_its_wqe(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, RIG_FRAME_SIZE);

	(void)state;
	wqe.bytes[7]--;	   /* no pointer */
	wqe.bytes[11] = 0; /* no completion */
	rig_post(&wqe);
	rig_step();
	rig_expect_pcie(32 + 3 * 64 + 20, 24);
}

static void
a_burst_shares_the_doorbell_and_the_fetch(void **state)
{
	(void)state;
	send_frames(16);
	/* These complete a lap of the CQ, so its record is read. */
	rig_expect_pcie(32 + (1024 + 4 * 20) + 16 * 104 + (4 + 20),
			2 * 24 + 16 * 24 + 16 * 88 + 24);
}

static void
receive_wqes_are_fetched_together(void **state)
{
	(void)state;
	rig_post_receive(2048, rig.mr->lkey);
	rig_post_receive(2048, rig.mr->lkey);
	send_frames(1);
	rig_expect_pcie(SEND_TO_DEVICE + (4 + 20) + (32 + 20), SEND_TO_HOST + 24 + 24 + 124 + 88);
	send_frames(1);
	rig_expect_pcie(SEND_TO_DEVICE, SEND_TO_HOST + 124 + 88);
}

static void
a_long_frame_is_split(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

	(void)state;
	rig_last_pointer(&wqe)->byte_count = htobe32(1482);
	rig_post_receive(2048, rig.mr->lkey);
	rig_post(&wqe);
	rig_step();
	rig_expect_pcie(32 + 84 + (1484 + 6 * 20) + (4 + 20) + (16 + 20),
			24 + 3 * 24 + 88 + 24 + 24 + (1500 + 6 * 24) + 88);
}

static void
an_event_is_armed_and_signalled(void **state)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(rig.context);

	(void)state;
	rig.send_cq.verbs = ibv_create_cq(rig.context, 15, NULL, channel, 0);
	rig.qp = rig_create_qp(rig.pd);
	rig_restart();
	assert_int_equal(ibv_req_notify_cq(rig.send_cq.verbs, 0), 0);
	send_frames(1);
	rig_expect_pcie(SEND_TO_DEVICE + 32, SEND_TO_HOST + 88 + 28);
}

TEST_SUITE(pcie)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_send_is_counted_on_its_port_only),
		RIG_TEST(an_inline_frame_is_read_with_its_wqe),
		RIG_TEST(a_burst_shares_the_doorbell_and_the_fetch),
		RIG_TEST(receive_wqes_are_fetched_together),
		RIG_TEST(a_long_frame_is_split),
		RIG_TEST(an_event_is_armed_and_signalled),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
