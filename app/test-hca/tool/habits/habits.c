/* SPDX-License-Identifier: BSD-3-Clause */

/* Sets ports up with Pktgen's calls, in Pktgen's order, once for each of its habits. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_ethdev.h>

#include "tool/commands.h"
#include "support/frame.h"
#include "habits.h"

#define RX_DESCRIPTORS 1024
#define RX_MBUFS (3 * RX_DESCRIPTORS - 1)
#define RX_BUFFER_SIZE (10 * 1024)
#define CHECKSUMS                                                       \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM | \
	 RTE_ETH_TX_OFFLOAD_UDP_CKSUM)
#define JUMBO_LEN (HABIT_JUMBO_MTU + RTE_ETHER_HDR_LEN)

static const char *only;
static uint32_t timeout_s = 10;

static const struct habit habits[] = {
	{"single", .shortest = FRAME_MIN_LEN, .longest = FRAME_MIN_LEN},
	{"range", .shortest = FRAME_MIN_LEN, .longest = FRAME_MAX_LEN},
	{"jumbo", .jumbo = true, .shortest = FRAME_MIN_LEN, .longest = JUMBO_LEN},
	{"over-mtu", .shortest = FRAME_MIN_LEN, .longest = JUMBO_LEN},
	{"fast-free-pools", .newer = true, .shortest = FRAME_MIN_LEN, .longest = FRAME_MAX_LEN,
	 .extra_pools = HABIT_MAX_POOLS - 1},
	{"fast-free-jumbo", .newer = true, .jumbo = true, .shortest = FRAME_MIN_LEN,
	 .longest = JUMBO_LEN},
	{"ipv6-as-ipv4", .newer = true, .shortest = 74, .longest = FRAME_MAX_LEN,
	 .ipv6_as_ipv4 = true},
};

static int
refused(uint16_t id, const char *step, int ret)
{
	return fail(-ret, "port %u: cannot %s: %s", id, step, rte_strerror(-ret));
}

static struct rte_eth_conf
configuration(const struct habit *habit, const struct rte_eth_dev_info *info)
{
	struct rte_eth_conf conf = {
		.rxmode.max_lro_pkt_size = habit->jumbo ? JUMBO_LEN : RTE_ETHER_MAX_LEN,
		.intr_conf.lsc = (*info->dev_flags & RTE_ETH_DEV_INTR_LSC) != 0,
		.txmode.offloads = habit->jumbo ? RTE_ETH_TX_OFFLOAD_MULTI_SEGS : 0,
	};

	if (habit->newer) {
		/* The newer Pktgen asks for RSS without naming a hash type. */
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM |
				       (habit->jumbo ? RTE_ETH_RX_OFFLOAD_SCATTER : 0);
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE | CHECKSUMS;
	}
	conf.rxmode.offloads &= info->rx_offload_capa;
	conf.txmode.offloads &= info->tx_offload_capa;
	return conf;
}

/* This does not use support/port.h, because the order of Pktgen's calls is what is tested. */
static int
start_port(const struct habit *habit, uint16_t id, struct rte_mempool *pool)
{
	uint16_t rx_descriptors = RX_DESCRIPTORS, tx_descriptors = habit->newer ? 1024 : 2048;
	uint16_t plain_mtu = habit->newer ? RTE_ETHER_MAX_LEN : RTE_ETHER_MTU;
	int socket = rte_eth_dev_socket_id(id);
	struct rte_eth_dev_info info;
	struct rte_eth_conf conf;
	int ret;

	ret = rte_eth_dev_info_get(id, &info);
	if (ret < 0)
		return refused(id, "query the port", ret);
	conf = configuration(habit, &info);
	ret = rte_eth_dev_configure(id, 1, 1, &conf);
	if (ret == 0 && habit->newer)
		ret = rte_eth_dev_adjust_nb_rx_tx_desc(id, &rx_descriptors, &tx_descriptors);
	if (ret == 0 && habit->newer)
		ret = rte_eth_dev_set_ptypes(id, RTE_PTYPE_UNKNOWN, NULL, 0);
	if (ret < 0)
		return refused(id, "configure the port", ret);
	/* Even ENOTSUP makes Pktgen panic. */
	ret = rte_eth_dev_set_mtu(id, habit->jumbo ? HABIT_JUMBO_MTU : plain_mtu);
	if (ret < 0)
		return refused(id, "set the MTU", ret);
	info.default_rxconf.offloads = conf.rxmode.offloads;
	ret = rte_eth_rx_queue_setup(id, 0, rx_descriptors, socket, &info.default_rxconf, pool);
	if (ret == 0)
		ret = rte_eth_tx_queue_setup(id, 0, tx_descriptors, socket, &info.default_txconf);
	if (ret < 0)
		return refused(id, "set up a queue", ret);
	ret = rte_eth_promiscuous_enable(id);
	if (ret == 0)
		ret = rte_eth_dev_start(id);
	if (ret == 0)
		ret = rte_eth_stats_reset(id);
	return ret < 0 ? refused(id, "start the port", ret) : 0;
}

/* Pktgen works its rate out from the speed. */
static int
wait_for_speed(uint16_t id)
{
	for (uint32_t waited_ms = 0; waited_ms < timeout_s * MS_PER_S; waited_ms++) {
		struct rte_eth_link link;

		if (rte_eth_link_get_nowait(id, &link) == 0 && link.link_status &&
		    link.link_speed != RTE_ETH_SPEED_NUM_NONE &&
		    link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
			return 0;
		rte_delay_us_sleep(1000);
	}
	return fail(ENETDOWN, "port %u: the link is down or has no speed. Check the cable", id);
}

static int
habit_check(const struct habit *habit, const struct habit_cable *cable, struct rte_mempool *pool)
{
	int ret;

	ret = start_port(habit, cable->sender, pool);
	if (ret == 0)
		ret = start_port(habit, cable->receiver, pool);
	if (ret == 0)
		ret = wait_for_speed(cable->sender);
	if (ret == 0)
		ret = wait_for_speed(cable->receiver);
	if (ret == 0)
		ret = habit_play(habit, cable);
	else
		rte_eth_dev_stop(cable->sender);
	rte_eth_dev_stop(cable->receiver);
	return ret;
}

static int
habits_check(const struct habit_cable *cable, struct rte_mempool *pool)
{
	bool found = false;

	for (size_t i = 0; i < RTE_DIM(habits); i++) {
		int ret;

		if (only != NULL && strcmp(only, habits[i].name) != 0)
			continue;
		found = true;
		ret = habit_check(&habits[i], cable, pool);
		if (ret < 0)
			return fail(-ret, "the case '%s' failed", habits[i].name);
	}
	if (found)
		return 0;
	return fail(EINVAL, "there is no case '%s'. Leave --only out to see them all", only);
}

static int
habits_run(void)
{
	struct habit_cable cable = {.sender = rte_eth_find_next(0), .timeout_s = timeout_s};
	uint16_t sender_mtu = RTE_ETHER_MTU, receiver_mtu = RTE_ETHER_MTU;
	struct rte_mempool *pool;
	int ret;

	if (rte_eth_dev_count_avail() != 2)
		return fail(ENODEV, "name two ports that are cabled to each other, not %u",
			    rte_eth_dev_count_avail());
	cable.receiver = rte_eth_find_next(cable.sender + 1);
	pool = rte_pktmbuf_pool_create("rx", RX_MBUFS, 0, 0, RX_BUFFER_SIZE, SOCKET_ID_ANY);
	if (pool == NULL)
		return fail(rte_errno, "cannot create a mempool: give EAL more memory");
	rte_eth_dev_get_mtu(cable.sender, &sender_mtu);
	rte_eth_dev_get_mtu(cable.receiver, &receiver_mtu);

	ret = habits_check(&cable, pool);

	/* A netdev may keep its MTU after the port has closed. */
	rte_eth_dev_set_mtu(cable.sender, sender_mtu);
	rte_eth_dev_set_mtu(cable.receiver, receiver_mtu);
	rte_eth_dev_close(cable.sender);
	rte_eth_dev_close(cable.receiver);
	rte_mempool_free(pool);
	return ret;
}

static const struct command_option habits_options[] = {
	{"only", "run just the case of this name", .text = &only},
	{"timeout", "seconds to wait for the link, or for a burst", .number = &timeout_s, .min = 1,
	 .max = 3600},
	{0},
};

const struct command habits_command = {
	.name = "habits",
	.summary = "use two cabled ports in the ways that Pktgen does",
	.options = habits_options,
	.run = habits_run,
};
