/* SPDX-License-Identifier: BSD-3-Clause */

/* Configuring, starting and stopping a port, and the table of its operations. */

#include "hca_port.h"
#include "tx/hca_txq.h"

int
hca_no_queue_memory(const struct rte_eth_dev *dev, unsigned int socket)
{
	HCA_PORT_LOG(ERR, dev, "no memory for a queue on socket %d; give EAL more there",
		     (int)socket);
	return -ENOMEM;
}

int
hca_check_present(const struct rte_eth_dev *dev)
{
	if (!hca_port(dev)->removed)
		return 0;
	HCA_PORT_LOG(ERR, dev, "%s has failed or is gone; reset or close the port",
		     hca_port(dev)->device.id.ibdev);
	return -EIO;
}

static int
hca_dev_configure(struct rte_eth_dev *dev)
{
	const struct rte_eth_conf *conf = &dev->data->dev_conf;
	uint16_t mtu_before;
	int ret;

	HCA_LOCK_PORT(dev);
	if ((conf->rxmode.mq_mode & ~RTE_ETH_MQ_RX_RSS_FLAG & ~RTE_ETH_MQ_RX_VMDQ_FLAG) != 0 ||
	    conf->txmode.mq_mode != RTE_ETH_MQ_TX_NONE || conf->lpbk_mode != 0) {
		HCA_PORT_LOG(ERR, dev, "DCB and loopback modes are not offered; use RSS or none");
		return -ENOTSUP;
	}
	mtu_before = (uint16_t)hca_port(dev)->netdev.mtu;
	ret = hca_check_present(dev);
	if (ret == 0)
		ret = hca_link_configure(dev);
	if (ret == 0)
		ret = hca_mtu_set(dev, (uint16_t)conf->rxmode.mtu);
	if (ret != 0)
		return ret;
	ret = hca_rx_intr_configure(dev);
	if (ret == 0)
		ret = hca_rss_configure(dev);
	if (ret != 0) {
		hca_mtu_set(dev, mtu_before);
		/* ethdev would release the queues next, but they must go before their channels. */
		for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
			hca_rx_queue_release(dev, i);
		hca_rx_intr_release(dev);
	}
	return ret;
}

/* Undoes any part of a start. */
int
hca_dev_stop(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);

	HCA_LOCK_PORT(dev);
	hca_tx_queues_stop(dev);
	hca_rules_uninstall(&port->rules);
	hca_rx_queues_stop(dev);
	hca_memory_unfollow(&port->device.memory, HCA_FOR_ETHERNET);
	port->started = false;
	return 0;
}

static int
hca_dev_start(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	int ret;

	HCA_LOCK_PORT(dev);
	ret = hca_check_present(dev);
	if (ret == 0)
		ret = hca_netdev_refresh(dev);
	if (ret == 0)
		ret = hca_memory_follow(&port->device.memory, HCA_FOR_ETHERNET);
	if (ret == 0)
		ret = hca_tx_queues_start(dev);
	if (ret == 0)
		ret = hca_rx_queues_start(dev);
	if (ret == 0)
		ret = hca_filter_apply(dev);
	if (ret == 0)
		ret = hca_rules_install(&port->rules);
	if (ret != 0) {
		hca_dev_stop(dev);
		return ret;
	}
	port->started = true;
	/* Last, so that it needs no undoing. If it fails, someone else may bring the link up. */
	if (!port->netdev.up)
		(void)hca_set_link_up(dev);
	return 0;
}

static int
hca_vlan_offload_set(struct rte_eth_dev *dev, int mask)
{
	bool strip = (dev->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP) != 0;
	int ret = 0;

	HCA_LOCK_PORT(dev);
	if (mask & RTE_ETH_VLAN_STRIP_MASK)
		ret = hca_vlan_strip_all(dev, strip);
	if (ret == 0 && (mask & RTE_ETH_VLAN_FILTER_MASK) != 0)
		ret = hca_vlan_filter_offload(dev);
	if (ret != 0 && (mask & RTE_ETH_VLAN_STRIP_MASK) != 0)
		(void)hca_vlan_strip_all(dev, !strip);
	return ret;
}

/* These make no verbs call, so they work in any process. */
#define HCA_SHARED_OPS                                                                            \
	.dev_infos_get = hca_dev_infos_get, .dev_supported_ptypes_get = hca_supported_ptypes_get, \
	.fw_version_get = hca_fw_version_get, .is_removed = hca_is_removed,                       \
	.link_update = hca_link_update, .flow_ctrl_get = hca_flow_ctrl_get,                       \
	.get_module_info = hca_get_module_info, .get_module_eeprom = hca_get_module_eeprom,       \
	.rss_hash_conf_get = hca_rss_hash_conf_get, .reta_query = hca_reta_query,                 \
	.rxq_info_get = hca_rxq_info_get, .txq_info_get = hca_txq_info_get,                       \
	.rx_burst_mode_get = hca_rx_burst_mode_get, .tx_burst_mode_get = hca_tx_burst_mode_get,   \
	.get_monitor_addr = hca_get_monitor_addr, .tx_done_cleanup = hca_tx_done_cleanup,         \
	.stats_get = hca_stats_get, .stats_reset = hca_stats_reset, .xstats_get = hca_xstats_get, \
	.xstats_get_names = hca_xstats_get_names, .xstats_reset = hca_stats_reset,                \
	.eth_dev_priv_dump = hca_priv_dump, .eth_rx_descriptor_dump = hca_rx_descriptor_dump,     \
	.eth_tx_descriptor_dump = hca_tx_descriptor_dump

const struct eth_dev_ops hca_secondary_ops = {
	HCA_SHARED_OPS,
	.dev_close = hca_secondary_detach,
};

const struct eth_dev_ops hca_dev_ops = {
	HCA_SHARED_OPS,
	.dev_configure = hca_dev_configure,
	.dev_start = hca_dev_start,
	.dev_stop = hca_dev_stop,
	.dev_reset = hca_dev_reset,
	.dev_close = hca_dev_close,
	.dev_set_link_up = hca_set_link_up,
	.dev_set_link_down = hca_set_link_down,
	.flow_ctrl_set = hca_flow_ctrl_set,
	.mtu_set = hca_mtu_set,
	.read_clock = hca_read_clock,
	.promiscuous_enable = hca_promiscuous_enable,
	.promiscuous_disable = hca_promiscuous_disable,
	.allmulticast_enable = hca_allmulticast_enable,
	.allmulticast_disable = hca_allmulticast_disable,
	.mac_addr_add = hca_mac_addr_add,
	.mac_addr_remove = hca_mac_addr_remove,
	.mac_addr_set = hca_mac_addr_set,
	.set_mc_addr_list = hca_set_mc_addr_list,
	.rss_hash_update = hca_rss_hash_update,
	.reta_update = hca_reta_update,
	.flow_ops_get = hca_flow_ops_get,
	.rx_metadata_negotiate = hca_rx_metadata_negotiate,
	.vlan_filter_set = hca_vlan_filter_set,
	.vlan_offload_set = hca_vlan_offload_set,
	.vlan_strip_queue_set = hca_vlan_strip_queue_set,
	.rx_queue_setup = hca_rx_queue_setup,
	.rx_queue_release = hca_rx_queue_release,
	.rx_queue_start = hca_rx_queue_start,
	.rx_queue_stop = hca_rx_queue_stop,
	.rx_queue_intr_enable = hca_rx_queue_intr_enable,
	.rx_queue_intr_disable = hca_rx_queue_intr_disable,
	.tx_queue_setup = hca_tx_queue_setup,
	.tx_queue_release = hca_tx_queue_release,
	.tx_queue_start = hca_tx_queue_start,
	.tx_queue_stop = hca_tx_queue_stop,
	.set_queue_rate_limit = hca_set_queue_rate_limit,
};
