/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port says about itself is handed back whole, in each state. It runs under hca-sim. */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_flow.h>
#include <rte_string_fns.h>

#define OK(call) assert_int_equal(call, 0)
#define PORT 0

static const struct rte_flow_attr ingress = {.ingress = 1};
static const struct rte_flow_item any[] = {{.type = RTE_FLOW_ITEM_TYPE_ETH}, {0}};
static struct rte_eth_dev_info info;
static struct rte_mempool *pool;

static int
probe(void **state __rte_unused)
{
	OK(rte_eal_hotplug_add("vdev", "net_hca0", "ibdev=mlx5_0"));
	return rte_eth_dev_info_get(PORT, &info);
}

static int
unplug(void **state __rte_unused)
{
	return rte_eal_hotplug_remove("vdev", "net_hca0");
}

static void
set_up_with_everything(uint16_t mtu, uint16_t rx_descs, uint16_t tx_descs)
{
	const struct rte_eth_conf conf = {
		.link_speeds = info.speed_capa,
		.rxmode = {.mq_mode = RTE_ETH_MQ_RX_RSS,
			   .mtu = mtu,
			   .offloads = info.rx_offload_capa},
		.txmode.offloads = info.tx_offload_capa,
		.rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads,
		.intr_conf = {.lsc = 1, .rmv = 1},
	};
	struct rte_eth_rxconf rx = info.default_rxconf;
	struct rte_eth_txconf tx = info.default_txconf;

	rx.offloads = info.rx_queue_offload_capa;
	tx.offloads = info.tx_queue_offload_capa;
	OK(rte_eth_dev_configure(PORT, 2, 1, &conf));
	for (uint16_t queue = 0; queue < 2; queue++)
		OK(rte_eth_rx_queue_setup(PORT, queue, rx_descs, SOCKET_ID_ANY, &rx, pool));
	OK(rte_eth_tx_queue_setup(PORT, 0, tx_descs, SOCKET_ID_ANY, &tx));
}

static void
hand_back_what_needs_no_configuration(void)
{
	struct rte_eth_fc_conf pause;
	struct rte_ether_addr mac;

	OK(rte_eth_dev_flow_ctrl_get(PORT, &pause));
	OK(rte_eth_dev_flow_ctrl_set(PORT, &pause));
	OK(rte_eth_macaddr_get(PORT, &mac));
	OK(rte_eth_dev_default_mac_addr_set(PORT, &mac));
	OK(rte_eth_dev_mac_addr_add(PORT, &mac, 0));
	OK(rte_eth_dev_set_vlan_offload(PORT, rte_eth_dev_get_vlan_offload(PORT)));
	OK(rte_flow_flush(PORT, NULL));
}

static void
hand_back_settings(void)
{
	struct rte_eth_rss_reta_entry64 table[RTE_ETH_RSS_RETA_SIZE_512 / RTE_ETH_RETA_GROUP_SIZE];
	uint16_t queues[RTE_ETH_RSS_RETA_SIZE_512], mtu;
	uint8_t key[UINT8_MAX];
	struct rte_eth_rss_conf hash = {.rss_key = key};
	struct rte_flow_action_rss rss = {.key = key, .queue = queues, .queue_num = info.reta_size};
	const struct rte_flow_action actions[] = {{RTE_FLOW_ACTION_TYPE_RSS, &rss}, {0}};

	hand_back_what_needs_no_configuration();
	OK(rte_eth_dev_get_mtu(PORT, &mtu));
	OK(rte_eth_dev_set_mtu(PORT, mtu));
	OK(rte_eth_dev_rss_hash_conf_get(PORT, &hash));
	OK(rte_eth_dev_rss_hash_update(PORT, &hash));
	for (size_t i = 0; i < RTE_DIM(table); i++)
		table[i].mask = UINT64_MAX;
	OK(rte_eth_dev_rss_reta_query(PORT, table, info.reta_size));
	OK(rte_eth_dev_rss_reta_update(PORT, table, info.reta_size));
	for (size_t i = 0; i < RTE_DIM(queues); i++)
		queues[i] = table[i / RTE_ETH_RETA_GROUP_SIZE].reta[i % RTE_ETH_RETA_GROUP_SIZE];
	rss.types = hash.rss_hf;
	rss.key_len = hash.rss_key_len;
	assert_non_null(rte_flow_create(PORT, &ingress, any, actions, NULL));
}

static void
hand_back_queues(void)
{
	struct rte_eth_rxq_info rx, rx_again;
	struct rte_eth_txq_info tx, tx_again;

	OK(rte_eth_rx_queue_info_get(PORT, 0, &rx));
	OK(rte_eth_rx_queue_setup(PORT, 0, rx.nb_desc, SOCKET_ID_ANY, &rx.conf, rx.mp));
	OK(rte_eth_rx_queue_info_get(PORT, 0, &rx_again));
	assert_memory_equal(&rx, &rx_again, sizeof(rx));
	OK(rte_eth_tx_queue_info_get(PORT, 0, &tx));
	OK(rte_eth_tx_queue_setup(PORT, 0, tx.nb_desc, SOCKET_ID_ANY, &tx.conf));
	OK(rte_eth_tx_queue_info_get(PORT, 0, &tx_again));
	assert_memory_equal(&tx, &tx_again, sizeof(tx));
}

static void
test_settings_in_each_state(void **state __rte_unused)
{
	struct rte_eth_conf conf;

	hand_back_what_needs_no_configuration();
	set_up_with_everything(0, info.default_rxportconf.ring_size,
			       info.default_txportconf.ring_size);
	hand_back_settings();
	hand_back_queues();
	OK(rte_eth_dev_start(PORT));
	hand_back_settings();
	OK(rte_eth_dev_set_vlan_offload(PORT, 0));
	OK(rte_eth_dev_stop(PORT));
	hand_back_settings();
	hand_back_queues();
	OK(rte_eth_dev_conf_get(PORT, &conf));
	OK(rte_eth_dev_configure(PORT, info.max_rx_queues, info.max_tx_queues, &conf));
	OK(rte_eth_dev_start(PORT));
}

static void
test_limits_together(void **state __rte_unused)
{
	for (unsigned int corner = 0; corner < 4; corner++) {
		set_up_with_everything(
			corner & 1 ? info.max_mtu : info.min_mtu,
			corner & 2 ? info.rx_desc_lim.nb_max : info.rx_desc_lim.nb_min,
			corner & 2 ? info.tx_desc_lim.nb_max : info.tx_desc_lim.nb_min);
		hand_back_queues();
		OK(rte_eth_dev_start(PORT));
		OK(rte_eth_dev_stop(PORT));
	}
}

static void
test_every_address_fits(void **state __rte_unused)
{
	set_up_with_everything(0, 0, 0);
	OK(rte_eth_dev_start(PORT));
	for (uint32_t i = 1; i < info.max_mac_addrs; i++)
		OK(rte_eth_dev_mac_addr_add(PORT, &(struct rte_ether_addr){{2, 9, 0, 0, 0, i}}, 0));
}

static void
test_rule_before_configure(void **state __rte_unused)
{
	struct rte_flow_action_queue queue = {.index = info.max_rx_queues};
	const struct rte_flow_action actions[] = {{RTE_FLOW_ACTION_TYPE_QUEUE, &queue}, {0}};
	struct rte_flow *flow;

	assert_int_equal(rte_flow_validate(PORT, &ingress, any, actions, NULL), -EINVAL);
	queue.index = 1;
	OK(rte_flow_validate(PORT, &ingress, any, actions, NULL));
	flow = rte_flow_create(PORT, &ingress, any, actions, NULL);
	assert_non_null(flow);
	set_up_with_everything(0, 0, 0);
	assert_null(rte_flow_create(PORT, &ingress, any, actions, NULL));
	OK(rte_eth_dev_start(PORT));
	assert_int_equal(rte_flow_validate(PORT, &ingress, any, actions, NULL), -EEXIST);
	OK(rte_flow_destroy(PORT, flow, NULL));
}

int
main(void)
{
	char line[] = "test_hand_back --no-huge -m 256 --no-shconf --no-telemetry --no-pci";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_settings_in_each_state, probe, unplug),
		cmocka_unit_test_setup_teardown(test_limits_together, probe, unplug),
		cmocka_unit_test_setup_teardown(test_every_address_fits, probe, unplug),
		cmocka_unit_test_setup_teardown(test_rule_before_configure, probe, unplug),
	};
	char *words[8];
	int failed;

	if (rte_eal_init(rte_strsplit(line, sizeof(line), words, RTE_DIM(words), ' '), words) < 0)
		return EXIT_FAILURE;
	pool = rte_pktmbuf_pool_create("pool", 40000, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	if (pool == NULL)
		return EXIT_FAILURE;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rte_mempool_free(pool);
	rte_eal_cleanup();
	return failed;
}
