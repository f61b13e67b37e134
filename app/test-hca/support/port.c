/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <rte_cycles.h>
#include <rte_errno.h>

#include "failure.h"
#include "port.h"

int
port_fail(uint16_t id, const char *step, int ret)
{
	char name[RTE_ETH_NAME_MAX_LEN] = "";

	rte_eth_dev_get_name_by_port(id, name);
	return fail(-ret, "%s: cannot %s: %s", name, step, rte_strerror(-ret));
}

static int
check(uint16_t id, const char *step, int ret)
{
	return ret < 0 ? port_fail(id, step, ret) : 0;
}

int
port_set_up_rx_queue(uint16_t id, uint16_t queue, int socket, struct port_rx_queue rx)
{
	union rte_eth_rxseg parts[] = {
		{.split = {.mp = rx.split_pool, .length = rx.split}},
		{.split = {.mp = rx.pool}},
	};
	const struct rte_eth_rxconf split = {.offloads = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT,
					     .rx_seg = parts,
					     .rx_nseg = RTE_DIM(parts)};

	return check(id, "set up an Rx queue",
		     rte_eth_rx_queue_setup(id, queue, rx.descriptors, socket,
					    rx.split != 0 ? &split : NULL,
					    rx.split != 0 ? NULL : rx.pool));
}

int
port_set_up(uint16_t id, const struct port_plan *plan)
{
	int socket = plan->on_port_socket ? rte_eth_dev_socket_id(id) : SOCKET_ID_ANY;

	TRY(check(id, "configure the port",
		  rte_eth_dev_configure(id, plan->rx_queues, plan->tx_queues, &plan->conf)));
	if (plan->set_mtu)
		TRY(check(id, "set the MTU", rte_eth_dev_set_mtu(id, plan->conf.rxmode.mtu)));
	for (uint16_t queue = 0; queue < plan->rx_queues || queue < plan->tx_queues; queue++) {
		if (queue < plan->rx_queues)
			TRY(port_set_up_rx_queue(id, queue, socket,
						 plan->rx_of != NULL ? plan->rx_of(queue)
								     : plan->rx));
		if (queue < plan->tx_queues)
			TRY(check(id, "set up a Tx queue",
				  rte_eth_tx_queue_setup(id, queue, plan->tx_descriptors, socket,
							 NULL)));
	}
	return 0;
}

int
port_start(uint16_t id, const struct port_plan *plan)
{
	TRY(port_set_up(id, plan));
	return check(id, "start the port", rte_eth_dev_start(id));
}

int
port_wait_for_link(uint16_t id, uint32_t timeout_s)
{
	char name[RTE_ETH_NAME_MAX_LEN] = "";

	for (uint32_t waited_ms = 0; waited_ms < timeout_s * MS_PER_S; waited_ms += 10) {
		struct rte_eth_link link;

		if (rte_eth_link_get_nowait(id, &link) == 0 && link.link_status)
			return 0;
		rte_delay_us_sleep(10 * 1000);
	}
	rte_eth_dev_get_name_by_port(id, name);
	return fail(ENETDOWN, "%s: the link is down. Check the cable, and that the netdev is up",
		    name);
}
