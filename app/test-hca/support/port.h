/* SPDX-License-Identifier: BSD-3-Clause */

/* Configures and starts an Ethernet port of any driver. A failure is printed with its step. */

#ifndef TEST_PORT_H
#define TEST_PORT_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_ethdev.h>

struct port_rx_queue {
	uint16_t descriptors;
	struct rte_mempool *pool;
	/* If split is not 0, that many bytes at the start of each frame go into split_pool. */
	uint16_t split;
	struct rte_mempool *split_pool;
};

struct port_plan {
	struct rte_eth_conf conf;
	/* Also calls rte_eth_dev_set_mtu(), without which net_mlx5 does not tell the adapter. */
	bool set_mtu;
	/* Puts the rings on the port's NUMA socket. Otherwise any socket will do. */
	bool on_port_socket;
	uint16_t rx_queues, tx_queues;
	uint16_t tx_descriptors;
	struct port_rx_queue rx;
	/* If it is set, this function describes each Rx queue in place of rx. */
	struct port_rx_queue (*rx_of)(uint16_t queue);
};

/* Configures the port and sets up its queues, but leaves it stopped. */
int port_set_up(uint16_t id, const struct port_plan *plan);

/* Does port_set_up(), and starts the port. */
int port_start(uint16_t id, const struct port_plan *plan);

/* Sets up one Rx queue of a configured port. */
int port_set_up_rx_queue(uint16_t id, uint16_t queue, int socket, struct port_rx_queue rx);

/* A card takes seconds to bring a link up, and drops what is sent meanwhile. */
int port_wait_for_link(uint16_t id, uint32_t timeout_s);

/* Prints "PORT: cannot STEP: ERROR" for the negative errno ret, and returns ret. */
int port_fail(uint16_t id, const char *step, int ret);

#endif /* TEST_PORT_H */
