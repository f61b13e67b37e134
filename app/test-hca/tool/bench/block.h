/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The measured loop. devtools/bench/ethernet.py names the three bench_ functions that are marked
 * noinline to callgrind, which can see nothing by name inside a stripped driver.
 */

#ifndef TEST_HCA_BENCH_BLOCK_H
#define TEST_HCA_BENCH_BLOCK_H

#include "traffic.h"

/* One port, whose wire leads back to it, and the burst that it forwards round and round. */
struct bench_loop {
	const struct port *port;
	struct bench_traffic *traffic;
	uint32_t bursts;   /* so far */
	uint32_t sequence; /* of the burst's first packet */
	/* The mbufs that we own are burst[0] to burst[held - 1]. */
	uint16_t held;
	struct rte_mbuf *burst[2 * BENCH_MAX_BURST];
};

struct bench_tally {
	uint64_t rx_cycles;
	uint64_t tx_cycles;
	uint64_t packets; /* frames on the wire, or empty polls */
};

void bench_loop_release(struct bench_loop *loop);

/* How many mbufs of the port's pool the driver holds. */
unsigned int bench_loop_driver_mbufs(const struct bench_loop *loop);

/* Forwards so many bursts, or only polls. Fails unless every packet comes back intact. */
__rte_noinline int bench_block(struct bench_loop *loop, uint32_t bursts, bool only_poll,
			       struct bench_tally *tally);

__rte_noinline uint16_t bench_rx_burst(uint16_t port_id, uint16_t queue, struct rte_mbuf **mbufs,
				       uint16_t count);
__rte_noinline uint16_t bench_tx_burst(uint16_t port_id, uint16_t queue, struct rte_mbuf **mbufs,
				       uint16_t count);

#endif
