/* SPDX-License-Identifier: BSD-3-Clause */

/* The benchmark's packets: how each is built, and what must come back. */

#ifndef TEST_HCA_BENCH_TRAFFIC_H
#define TEST_HCA_BENCH_TRAFFIC_H

#include <stdbool.h>

#include "tool/all_ports.h"

#define BENCH_MAX_BURST 256
#define BENCH_MAX_SIZE 9000
#define BENCH_MAX_QUEUES 64
#define BENCH_FLOWS_PER_QUEUE 64
#define BENCH_MAX_LRO 65280
/* As many full frames as the payload of one IP packet fills. */
#define BENCH_MAX_TSO_FRAMES 44

struct bench_flow {
	uint16_t source_port;
	uint32_t hash;
};

struct bench_traffic {
	/* The command's options. */
	uint32_t size, burst, queues, tso_frames, lro;
	bool imix, mixed_bursts, checksum, vlan, chain, scatter, two_pools, tso, external;
	bool one_mbuf, ipv6, vxlan, swap;

	/* If set, no other port's RSS hashes are checked. */
	const struct port *hashing_port;

	/* Set by bench_traffic_start(). */
	struct bench_flow flows[BENCH_MAX_QUEUES][BENCH_FLOWS_PER_QUEUE];
	struct rte_mempool *second_pool;
	uint8_t *external_bytes;
	struct rte_mbuf_ext_shared_info external_info;
};

/* These values decide every byte of a packet. RSS brings it back on the queue that sent it. */
struct bench_packet {
	const struct port *port;
	uint16_t queue;
	uint32_t sequence;
};

/* Refuses options that contradict each other. */
int bench_traffic_validate(const struct bench_traffic *traffic, uint32_t descriptors,
			   bool fast_free);

struct port_settings bench_traffic_needs(const struct bench_traffic *traffic);

int bench_traffic_start(struct bench_traffic *traffic);

/* Call it after the ports have closed. Fails if a driver has kept a buffer. */
int bench_traffic_stop(struct bench_traffic *traffic);

static inline unsigned int
bench_frames_per_packet(const struct bench_traffic *traffic)
{
	return traffic->tso ? traffic->tso_frames : 1;
}

/* How many packets are received for one that is sent. LRO undoes what TSO has done. */
static inline unsigned int
bench_arrivals_per_packet(const struct bench_traffic *traffic)
{
	return traffic->lro != 0 ? 1 : bench_frames_per_packet(traffic);
}

/*
 * Writes the packet into a received one if that has the right shape, as when forwarding.
 * Otherwise it frees that one, which may be NULL, and builds anew. Returns NULL if a pool is empty.
 */
struct rte_mbuf *bench_packet_build(struct bench_traffic *traffic, struct bench_packet packet,
				    struct rte_mbuf *received);

/* Does the least that a forwarding application does to a frame: it swaps the MAC addresses. */
static inline void
bench_swap_addresses(void *frame)
{
	struct rte_ether_hdr *ethernet = frame;
	struct rte_ether_addr source = ethernet->src_addr;

	ethernet->src_addr = ethernet->dst_addr;
	ethernet->dst_addr = source;
}

/* Returns what is wrong with one of the packet's arrivals, or NULL. */
const char *bench_packet_fault(const struct bench_traffic *traffic, struct bench_packet packet,
			       unsigned int frame, const struct rte_mbuf *mbuf);

#endif
