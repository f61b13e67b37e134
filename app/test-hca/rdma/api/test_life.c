/* SPDX-License-Identifier: BSD-3-Clause */

/* RDMA objects through their port's starts, stops, resets and close. */

#include <rte_ethdev.h>

#include "control.h"
#include "support/port.h"

#define DESCRIPTORS 64

static uint8_t exposed[64];

static void
start_port(uint16_t port, uint16_t queues)
{
	const struct port_plan plan = {.rx_queues = queues,
				       .tx_queues = queues,
				       .rx = {.descriptors = DESCRIPTORS, .pool = rig.pool},
				       .tx_descriptors = DESCRIPTORS};

	assert_int_equal(port_start(port, &plan), 0);
}

static void
a_connection_outlasts_starts_and_stops(void **state __rte_unused)
{
	EACH_TRANSPORT(transport) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});

		for (uint16_t queues = 1; queues <= 2; queues++) {
			for (int side = NEAR; side <= FAR; side++) {
				expect_working(&pair);
				start_port(rig.ports[side], queues);
			}
			for (int side = NEAR; side <= FAR; side++) {
				expect_working(&pair);
				assert_int_equal(rte_eth_dev_stop(rig.ports[side]), 0);
			}
		}
		/*
		 * Going once round the ring uses up every receive that was posted before the last
		 * stop.
		 */
		for (uint32_t i = 0; i <= DESCRIPTORS; i++)
			expect_working(&pair);
		rig_pair_close(&pair);
	}
}

static void
ethernet_outlasts_the_last_queue_pair(void **state __rte_unused)
{
	struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){0});
	uint8_t frame[RTE_ETHER_MIN_LEN];
	struct rte_mbuf *m;

	start_port(rig.ports[NEAR], 1);
	start_port(rig.ports[FAR], 1);
	rig_pair_close(&pair);
	memset(frame, UINT8_MAX, sizeof(frame));
	m = rig_mbuf(rig.pool, frame, sizeof(frame), sizeof(frame));
	assert_int_equal(rte_eth_tx_burst(rig.ports[NEAR], 0, &m, 1), 1);
	rig_settle();
	assert_int_equal(rte_eth_rx_burst(rig.ports[FAR], 0, &m, 1), 1);
	rig_expect_bytes(m, frame, sizeof(frame));
	rte_pktmbuf_free(m);
}

static void
make_everything_live(void)
{
	EACH_TRANSPORT(transport) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});

		/* One message waits to be taken, and one to leave. */
		for (int i = 0; i < 2; i++) {
			rig_settle();
			rig_post(pair.near.qp,
				 rig_addressed(&pair,
					       (struct rte_pmd_hca_request){
						       .mbuf = rig_mbuf(rig.pool, "ab", 2, 1)}));
		}
	}
	for (int side = NEAR; side <= FAR; side++) {
		const uint16_t port = rig.ports[side];

		rig_create(port, &(struct rte_pmd_hca_qp_conf){.srq = shared_queue(port, false)});
		rig_expose(port, exposed, sizeof(exposed), RTE_PMD_HCA_REMOTE_WRITE);
		rig_window(port, RTE_PMD_HCA_WINDOW_2);
	}
}

static void
a_reset_and_a_close_take_everything_away(void **state __rte_unused)
{
	const struct footprint before = footprint();
	struct rig_pair pair;

	make_everything_live();
	assert_int_equal(rte_eth_dev_reset(rig.ports[NEAR]), 0);
	assert_int_equal(rte_eth_dev_reset(rig.ports[FAR]), 0);
	expect_footprint(before);
	pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = RTE_PMD_HCA_XRC});
	expect_working(&pair);

	make_everything_live();
	assert_int_equal(rte_eth_dev_close(rig.ports[NEAR]), 0);
	assert_int_equal(rte_eth_dev_close(rig.ports[FAR]), 0);
	assert_int_equal(rig_count("objects"), 0);
}

static long
commands_to_start_and_stop(uint16_t port, long *objects)
{
	const long before = rig_count("commands");

	start_port(port, 1);
	*objects = rig_count("objects");
	assert_int_equal(rte_eth_dev_stop(port), 0);
	return rig_count("commands") - before;
}

static void
without_queues_rdma_costs_nothing(void **state __rte_unused)
{
	long commands, objects, objects_later;
	struct footprint before;

	/* A port is a context with one protection domain. */
	assert_int_equal(rig_count("objects"), RTE_DIM(rig.ports));
	commands_to_start_and_stop(rig.ports[NEAR], &objects);
	commands = commands_to_start_and_stop(rig.ports[NEAR], &objects);
	before = footprint();
	EACH_TRANSPORT(transport) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});
		struct rte_pmd_hca_region *window =
			rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_1);

		expect_working(&pair);
		rig_pair_close(&pair);
		assert_int_equal(rte_pmd_hca_region_destroy(window), 0);
		expect_footprint(before);
	}
	assert_int_equal(commands_to_start_and_stop(rig.ports[NEAR], &objects_later), commands);
	assert_int_equal(objects_later, objects);
}

TEST_SUITE(life)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(without_queues_rdma_costs_nothing),
		RIG_TEST(a_connection_outlasts_starts_and_stops),
		RIG_TEST(ethernet_outlasts_the_last_queue_pair),
		RIG_TEST(a_reset_and_a_close_take_everything_away),
	};

	return RIG_RUN(tests);
}
