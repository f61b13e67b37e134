/* SPDX-License-Identifier: BSD-3-Clause */

/* What sim/calls/ cannot show of DevX in a process: faults, the preload's limits and its counts. */

#include <fcntl.h>

#include "rig.h"

#define PORT_CHANGE 9
#define PORT_DOWN 1
#define PORT_ACTIVE 4

static const uint8_t alloc_pd[16] = {0x08, 0x00};

static void
link_changes_reach_a_channel(void **state)
{
	struct mlx5dv_devx_event_channel *channel =
		mlx5dv_devx_create_event_channel(rig.context, 0);
	const char *const faults[] = {[PORT_DOWN] = "link-down", [PORT_ACTIVE] = "link-up"};
	uint64_t event[9];
	const uint8_t *eqe = (uint8_t *)&event[1];
	uint16_t type = PORT_CHANGE;

	(void)state;
	assert_int_equal(mlx5dv_devx_subscribe_devx_event(channel, NULL, sizeof(type), &type, 7),
			 0);
	fcntl(channel->fd, F_SETFL, O_NONBLOCK);
	for (int subtype = PORT_DOWN; subtype <= PORT_ACTIVE; subtype += PORT_ACTIVE - PORT_DOWN) {
		assert_int_equal(mlx5dv_devx_get_event(channel, (void *)event, sizeof(event)), -1);
		assert_int_equal(hca_sim_fault(faults[subtype]), 0);
		rig_step();
		assert_int_equal(mlx5dv_devx_get_event(channel, (void *)event, sizeof(event)),
				 sizeof(event));
		assert_int_equal(event[0], 7);
		assert_int_equal(eqe[1], PORT_CHANGE);
		assert_int_equal(eqe[3], subtype);
		assert_int_equal(eqe[40] >> 4, 1);
	}
	mlx5dv_devx_destroy_event_channel(channel);
}

static void
objects_count_and_meet_faults(void **state)
{
	const long before = hca_sim_count("objects");
	struct mlx5dv_devx_obj *pd;
	uint8_t out[16];

	(void)state;
	assert_int_equal(hca_sim_fault("command,errno=ENOMEM"), 0);
	assert_null(
		mlx5dv_devx_obj_create(rig.context, alloc_pd, sizeof(alloc_pd), out, sizeof(out)));
	assert_int_equal(errno, ENOMEM);
	pd = mlx5dv_devx_obj_create(rig.context, alloc_pd, sizeof(alloc_pd), out, sizeof(out));
	assert_int_equal(hca_sim_count("objects"), before + 1);
	assert_int_equal(mlx5dv_devx_obj_destroy(pd), 0);
	assert_int_equal(hca_sim_count("objects"), before);
}

static void
queues_of_verbs_are_out_of_reach(void **state)
{
	const uint8_t query_cq[16] = {0x04, 0x02};
	uint8_t out[272];

	(void)state;
	assert_int_equal(mlx5dv_devx_cq_query(rig.send_cq.verbs, query_cq, sizeof(query_cq), out,
					      sizeof(out)),
			 EOPNOTSUPP);
}

TEST_SUITE(devx)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(link_changes_reach_a_channel),
		RIG_TEST(objects_count_and_meet_faults),
		RIG_TEST(queues_of_verbs_are_out_of_reach),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
