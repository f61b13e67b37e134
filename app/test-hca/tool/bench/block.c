/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include <rte_cycles.h>

#include "block.h"
#include "stepper.h"
#include "tool/commands.h"

/*
 * A driver that moves nothing in this many calls is stuck, since waiting cannot help in lock-step.
 */
#define MAX_IDLE_CALLS 16
/* A TSO burst is a few packets but many frames, which are received in bursts of the usual size. */
#define TSO_RX_BURST 32
/* A prime, so that stepping by it visits every size. */
#define MIXED_BURST_STEP 421U

uint16_t
bench_rx_burst(uint16_t port_id, uint16_t queue, struct rte_mbuf **mbufs, uint16_t count)
{
	return rte_eth_rx_burst(port_id, queue, mbufs, count);
}

uint16_t
bench_tx_burst(uint16_t port_id, uint16_t queue, struct rte_mbuf **mbufs, uint16_t count)
{
	return rte_eth_tx_burst(port_id, queue, mbufs, count);
}

static uint16_t
queue_of(const struct bench_loop *loop)
{
	return loop->bursts % loop->traffic->queues;
}

static struct bench_packet
packet_of(const struct bench_loop *loop, uint16_t index)
{
	return (struct bench_packet){loop->port, queue_of(loop), loop->sequence + index};
}

/* New numbers for each burst, so that a buffer's old contents cannot pass for a packet. */
static int
loop_build(struct bench_loop *loop, uint16_t packets)
{
	while (loop->held > packets)
		rte_pktmbuf_free(loop->burst[--loop->held]);
	while (loop->held < packets)
		loop->burst[loop->held++] = NULL;
	for (uint16_t i = 0; i < packets; i++) {
		loop->burst[i] =
			bench_packet_build(loop->traffic, packet_of(loop, i), loop->burst[i]);
		if (loop->burst[i] == NULL)
			return fail(ENOMEM, "%s: the driver has emptied the pool",
				    loop->port->name);
	}
	return 0;
}

static int
loop_send(struct bench_loop *loop, uint64_t *cycles)
{
	uint16_t queue = queue_of(loop);
	unsigned int idle = 0;

	while (loop->held > 0) {
		uint64_t start = rte_rdtsc_precise();
		uint16_t count = bench_tx_burst(loop->port->id, queue, loop->burst, loop->held);

		*cycles += rte_rdtsc_precise() - start;
		loop->held -= count;
		for (uint16_t i = 0; i < loop->held; i++)
			loop->burst[i] = loop->burst[count + i];
		stepper_step();
		if (count == 0 && ++idle == MAX_IDLE_CALLS)
			return fail(EIO, "%s: the Tx queue takes no more packets",
				    loop->port->name);
	}
	return 0;
}

/* Asks for a full burst, as an application does that cannot know what waits. */
static uint16_t
loop_poll(struct bench_loop *loop, uint64_t *cycles)
{
	uint16_t room = loop->traffic->tso ? TSO_RX_BURST : loop->traffic->burst;
	uint16_t queue = queue_of(loop);
	uint64_t start = rte_rdtsc_precise();
	uint16_t count = bench_rx_burst(loop->port->id, queue, loop->burst + loop->held, room);

	/* The swap is timed with Rx, since it pays for any packet that the driver did not prefetch.
	 */
	if (loop->traffic->swap)
		for (uint16_t i = 0; i < count; i++)
			bench_swap_addresses(rte_pktmbuf_mtod(loop->burst[loop->held + i], void *));
	*cycles += rte_rdtsc_precise() - start;
	loop->held += count;
	return count;
}

static int
loop_receive(struct bench_loop *loop, uint16_t frames, uint64_t *cycles)
{
	unsigned int idle = 0;

	while (loop->held < frames && idle < MAX_IDLE_CALLS)
		idle += loop_poll(loop, cycles) == 0;
	if (loop->held != frames)
		return fail(EIO,
			    "%s: %u of %u packets came back. The benchmark needs "
			    "hca-sim --lockstep --wire loop, or --seconds and two cabled ports",
			    loop->port->name, loop->held, frames);
	return 0;
}

static int
loop_check(const struct bench_loop *loop)
{
	unsigned int frames = bench_arrivals_per_packet(loop->traffic);

	for (uint16_t i = 0; i < loop->held; i++) {
		struct bench_packet packet = packet_of(loop, i / frames);
		const char *fault =
			bench_packet_fault(loop->traffic, packet, i % frames, loop->burst[i]);

		if (fault != NULL)
			return fail(EIO, "%s: packet %u %s", loop->port->name, packet.sequence,
				    fault);
	}
	return 0;
}

static int
loop_forward(struct bench_loop *loop, struct bench_tally *tally)
{
	const struct bench_traffic *traffic = loop->traffic;
	uint16_t packets = traffic->mixed_bursts
				   ? loop->bursts * MIXED_BURST_STEP % traffic->burst + 1
				   : traffic->burst;
	uint16_t frames = packets * bench_frames_per_packet(traffic);
	uint16_t arrivals = packets * bench_arrivals_per_packet(traffic);
	int ret = loop_build(loop, packets);

	if (ret == 0)
		ret = loop_send(loop, &tally->tx_cycles);
	if (ret == 0)
		ret = loop_receive(loop, arrivals, &tally->rx_cycles);
	if (ret == 0)
		ret = loop_check(loop);
	loop->sequence += packets;
	tally->packets += frames;
	return ret;
}

static int
loop_find_nothing(struct bench_loop *loop, struct bench_tally *tally)
{
	tally->packets++;
	if (loop_poll(loop, &tally->rx_cycles) != 0)
		return fail(EIO, "%s: a packet arrived that was not sent", loop->port->name);
	return 0;
}

int
bench_block(struct bench_loop *loop, uint32_t bursts, bool only_poll, struct bench_tally *tally)
{
	int ret = 0;

	*tally = (struct bench_tally){0};
	for (uint32_t i = 0; i < bursts && ret == 0; i++, loop->bursts++)
		ret = only_poll ? loop_find_nothing(loop, tally) : loop_forward(loop, tally);
	return ret;
}

unsigned int
bench_loop_driver_mbufs(const struct bench_loop *loop)
{
	unsigned int mbufs = rte_mempool_in_use_count(loop->port->pool);

	for (uint16_t i = 0; i < loop->held; i++)
		mbufs -= loop->burst[i] != NULL ? loop->burst[i]->nb_segs : 0;
	return mbufs;
}

void
bench_loop_release(struct bench_loop *loop)
{
	rte_pktmbuf_free_bulk(loop->burst, loop->held);
	loop->held = 0;
}
