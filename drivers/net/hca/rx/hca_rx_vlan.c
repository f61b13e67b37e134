/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_port.h"
#include "hca_queue.h"
#include "flow/hca_filter.h"
#include "rx/hca_rx_vlan.h"
#include "rx/hca_rxq.h"
#include "verbs/hca_rq.h"

static bool
should_strip(const struct hca_rxq *rxq)
{
	return rxq != NULL && rxq->ring_conf.strip_vlan != rxq->strip_behind;
}

static int
strip(const struct rte_eth_dev *dev, uint16_t queue, bool on)
{
	struct hca_rxq *rxq = dev->data->rx_queues[queue];

	if (rxq == NULL)
		return 0;
	if (rxq->ring_conf.strip_vlan != on) {
		int ret = hca_rq_strip_vlan(&rxq->rq, on);

		if (ret != 0)
			return ret;
		rxq->ring_conf.strip_vlan = on;
		rxq->info.offloads ^= RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	}
	rxq->strip_behind = false;
	return 0;
}

/* Nobody can be told of a failure, so it tries twice, and the interrupt thread then goes on. */
static void
insist(const struct rte_eth_dev *dev, uint16_t queue, bool on)
{
	struct hca_rxq *rxq = dev->data->rx_queues[queue];

	for (int tries = 0; tries < 2; tries++)
		if (strip(dev, queue, on) == 0)
			return;
	HCA_PORT_LOG(WARNING, dev,
		     "Rx queue %u has yet to turn VLAN stripping %s; the driver keeps trying",
		     queue, on ? "on" : "off");
	rxq->strip_behind = true;
	hca_request_repair(dev->data->port_id);
}

void
hca_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t queue, int on)
{
	HCA_LOCK_PORT(dev);
	if (dev->data->rx_queues[queue] == NULL)
		HCA_PORT_LOG(ERR, dev,
			     "Rx queue %u is not set up; set its VLAN stripping afterwards", queue);
	else if (on && !hca_port(dev)->device.caps.strip_vlan)
		HCA_PORT_LOG(ERR, dev, "the adapter cannot strip VLAN tags; use rte_vlan_strip()");
	else
		insist(dev, queue, on != 0);
}

int
hca_vlan_offload_set(struct rte_eth_dev *dev, int mask)
{
	const bool on = (dev->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP) != 0;
	const uint16_t queues = mask & RTE_ETH_VLAN_STRIP_MASK ? dev->data->nb_rx_queues : 0;
	bool before[RTE_MAX_QUEUES_PER_PORT];
	uint16_t tried = 0;
	int ret = 0;

	HCA_LOCK_PORT(dev);
	for (; tried < queues && ret == 0; tried++) {
		before[tried] = should_strip(dev->data->rx_queues[tried]);
		ret = strip(dev, tried, on);
	}
	if (ret == 0 && (mask & RTE_ETH_VLAN_FILTER_MASK) != 0)
		ret = hca_vlan_filter_offload(dev);
	for (uint16_t i = 0; ret != 0 && i < tried; i++)
		insist(dev, i, before[i]);
	return ret;
}

int
hca_vlan_strip_settle(struct rte_eth_dev *dev, uint16_t queue)
{
	return strip(dev, queue, should_strip(dev->data->rx_queues[queue]));
}

bool
hca_vlan_strip_catch_up(struct rte_eth_dev *dev)
{
	const struct hca_port *port = hca_port(dev);
	bool done = true;

	/* ethdev may be rearranging the queues of a stopped port, so those settle as they start. */
	for (uint16_t i = 0; port->started && !port->removed && i < dev->data->nb_rx_queues; i++)
		done &= hca_vlan_strip_settle(dev, i) == 0;
	return done;
}
