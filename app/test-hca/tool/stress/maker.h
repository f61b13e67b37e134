/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns shapes into mbufs. */

#ifndef TEST_HCA_MAKER_H
#define TEST_HCA_MAKER_H

#include <rte_ethdev.h>

#include "pools.h"
#include "shape.h"

#define PACKET_TX_OFFLOADS                                                   \
	(RTE_ETH_TX_OFFLOAD_VLAN_INSERT | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |    \
	 RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM |       \
	 RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM |  \
	 RTE_ETH_TX_OFFLOAD_VXLAN_TNL_TSO | RTE_ETH_TX_OFFLOAD_GRE_TNL_TSO | \
	 RTE_ETH_TX_OFFLOAD_GENEVE_TNL_TSO | RTE_ETH_TX_OFFLOAD_IP_TNL_TSO | \
	 RTE_ETH_TX_OFFLOAD_UDP_TNL_TSO | RTE_ETH_TX_OFFLOAD_MULTI_SEGS)

#define PACKET_KEPT 61

/* Each thread needs a maker of its own. */
struct packet_maker {
	struct pools *pools;
	bool for_mlx5; /* Avoids net_mlx5's bugs, and leaves the frames the same. */
	/*
	 * Our references to shared segments. We drop some before the driver does, and some after.
	 */
	struct rte_mbuf *kept[PACKET_KEPT];
	unsigned int next_kept;
	bool freed_early; /* A pool gave out an mbuf that was still in use. */
	uint8_t bytes[SHAPE_MAX_LEN];
};

/* Returns NULL if memory has run out. */
struct rte_mbuf *packet_make(struct packet_maker *maker, const struct shape *shape);

/* Drops our references. Fails if a driver has disregarded one. */
int packet_maker_release(struct packet_maker *maker);

#endif
