/* SPDX-License-Identifier: BSD-3-Clause */

/* Starts every port alike: with RSS, in promiscuous mode, and with an mbuf pool of its own. */

#ifndef TEST_HCA_ALL_PORTS_H
#define TEST_HCA_ALL_PORTS_H

#include <stdint.h>

#include <rte_ethdev.h>

#include "support/packet.h"
#include "support/port.h"

#define PORT_DESCRIPTORS 1024
#define PORT_POOL_CACHE 256

struct port_settings {
	uint16_t queues; /* each way */
	uint16_t descriptors;
	uint16_t mtu;
	uint32_t max_lro_pkt_size;
	uint64_t rx_offloads; /* besides the RSS hash. Without SCATTER a buffer holds any frame */
	uint64_t tx_offloads;
	uint64_t rss_types; /* besides those of IPv4 */
};

#define PORT_DEFAULTS \
	((struct port_settings){.queues = 1, .descriptors = PORT_DESCRIPTORS, .mtu = RTE_ETHER_MTU})

struct port {
	uint16_t id;
	char name[RTE_ETH_NAME_MAX_LEN];
	const char *driver;
	struct rte_mempool *pool;
	/* What setting up the queues and starting took from DPDK's heap. */
	size_t heap_bytes;
};

struct ports {
	unsigned int count;
	struct port port[RTE_MAX_ETHPORTS];
};

/* Call ports_close() afterwards, also when this fails. */
int ports_start(struct ports *ports, const struct port_settings *settings);

/* The RSS hash of a UDP or TCP packet with these outermost headers. */
uint32_t port_rss_hash(const struct packet_ip *ip);

/* The bytes that are allocated from DPDK's heap, on all sockets. */
size_t dpdk_heap_in_use(void);

/* Fails if a driver has kept an mbuf. */
int ports_close(struct ports *ports);

#endif
