/* SPDX-License-Identifier: BSD-3-Clause */

/* Cases on queues that overflow, stop, sleep or are paced. Other hosts may add to Rx counters. */

#include <rte_cycles.h>
#include <rte_interrupts.h>

#include "selftest.h"

#define RUN 32
#define LARGE 1400
#define SMALL_RING 64
#define RATE_MBPS 20

/* Waits for one of the receiver's counters, which lies in stats. */
static int
await_counter(const struct bed *bed, struct rte_eth_stats *stats, const uint64_t *counter,
	      const char *name, uint64_t least)
{
	uint64_t deadline = bed_deadline(bed);

	do
		MUST(rte_eth_stats_get(bed->pair.receiver, stats));
	while (*counter < least && wait_until(deadline));
	if (*counter < least)
		return fail(EIO, "%s is %" PRIu64 ", and should be at least %" PRIu64, name,
			    *counter, least);
	return 0;
}

/* Sends a run of packets. Once it has arrived, no earlier packet can still be on its way. */
static int
exchange_run(struct bed *bed)
{
	bed_add_many(bed, udp_shape(100), RUN, ARRIVES);
	return bed_exchange(bed);
}

/* A WQE's index has 16 bits. A packet in two segments has a WQE of its own. */
static int
index_wrap(struct bed *bed)
{
	struct shape shape = udp_shape(18);

	shape.segs = 2;
	for (uint32_t sent = 0; sent <= UINT16_MAX + 1; sent += MAX_PARCELS / 2) {
		bed_clear(bed);
		bed_add_many(bed, shape, MAX_PARCELS / 2, ARRIVES);
		TRY(bed_exchange(bed));
	}
	return 0;
}

/* Of the two lengths above the MTU, one would fit an Rx buffer and the other would not. */
static int
oversize(struct bed *bed)
{
	struct rte_eth_stats stats = {0};

	bed_add(bed, udp_shape(1700))->fate = IS_DROPPED;
	TRY(exchange_run(bed));
	bed_add(bed, udp_shape(4000))->fate = IS_DROPPED;
	TRY(exchange_run(bed));
	return await_counter(bed, &stats, &stats.ierrors, "ierrors", 2);
}

static int
out_of_buffer(struct bed *bed)
{
	const uint32_t sent = 8 * SMALL_RING;
	struct rte_eth_stats stats = {0};
	uint64_t deadline;

	bed_add_many(bed, udp_shape(LARGE), sent, MAY_BE_LOST);
	TRY(bed_send(bed));
	TRY(await_counter(bed, &stats, &stats.imissed, "imissed", 1));
	deadline = bed_deadline(bed);
	while (bed->arrivals + stats.imissed < sent) {
		if (!wait_until(deadline))
			return fail(EIO, "of %u frames, %u arrived and %" PRIu64 " count as missed",
				    sent, bed->arrivals, stats.imissed);
		TRY(bed_poll(bed));
		MUST(rte_eth_stats_get(bed->pair.receiver, &stats));
	}
	return exchange_run(bed);
}

static int
tx_stop(struct bed *bed)
{
	const uint32_t sent = DESCRIPTORS / 2 - RUN;
	struct rte_eth_stats stats = {0};

	bed_add_many(bed, udp_shape(LARGE), sent, MAY_BE_LOST);
	TRY(bed_send(bed));
	MUST(rte_eth_dev_tx_queue_stop(bed->pair.sender, 0));
	MUST(rte_eth_stats_get(bed->pair.sender, &stats));
	MUST(rte_eth_dev_tx_queue_start(bed->pair.sender, 0));
	TRY(exchange_run(bed));
	if (stats.opackets != bed->arrivals - RUN || stats.opackets + stats.oerrors != sent)
		return fail(EIO,
			    "of %u packets %u arrived, but opackets is %" PRIu64
			    " and oerrors %" PRIu64,
			    sent, bed->arrivals - RUN, stats.opackets, stats.oerrors);
	return 0;
}

static int
rx_stop(struct bed *bed)
{
	struct rte_eth_stats stats = {0};

	MUST(rte_eth_dev_rx_queue_stop(bed->pair.receiver, 0));
	bed_add_many(bed, udp_shape(100), RUN, IS_DROPPED);
	TRY(bed_send(bed));
	TRY(await_counter(bed, &stats, &stats.imissed, "imissed", RUN));
	MUST(rte_eth_dev_rx_queue_start(bed->pair.receiver, 0));
	return exchange_run(bed);
}

static int
sleep_for_frames(struct bed *bed)
{
	for (unsigned int i = 0; i < 3; i++) {
		struct rte_epoll_event event;

		MUST(rte_eth_dev_rx_intr_enable(bed->pair.receiver, 0));
		bed_add_many(bed, udp_shape(100), RUN, ARRIVES);
		TRY(bed_send(bed));
		if (rte_epoll_wait(RTE_EPOLL_PER_THREAD, &event, 1, bed->timeout_s * MS_PER_S) != 1)
			return fail(ETIMEDOUT, "burst %u raised no interrupt", i);
		MUST(rte_eth_dev_rx_intr_disable(bed->pair.receiver, 0));
		TRY(bed_exchange(bed));
	}
	return 0;
}

static int
rx_interrupt(struct bed *bed)
{
	uint16_t port = bed->pair.receiver;
	int ret;

	MUST(rte_eth_dev_rx_intr_ctl_q(port, 0, RTE_EPOLL_PER_THREAD, RTE_INTR_EVENT_ADD, NULL));
	ret = sleep_for_frames(bed);
	MUST(rte_eth_dev_rx_intr_ctl_q(port, 0, RTE_EPOLL_PER_THREAD, RTE_INTR_EVENT_DEL, NULL));
	return ret;
}

/* Only a rate above the limit fails, because a busy machine may send at any lower one. */
static int
rate_limit(struct bed *bed)
{
	const uint32_t sent = 4 * RUN;
	int ret = rte_eth_set_queue_rate_limit(bed->pair.sender, 0, RATE_MBPS);
	uint64_t start = rte_get_timer_cycles();
	double mbps;

	if (ret == -ENOTSUP) {
		bed_note(bed, "the adapter does not pace queues");
		return SKIPPED;
	}
	TRY(report_call(ret, "rte_eth_set_queue_rate_limit"));
	bed_add_many(bed, udp_shape(LARGE), sent, ARRIVES);
	TRY(bed_exchange(bed));
	mbps = 8e-6 * sent * LARGE * rte_get_timer_hz() / (rte_get_timer_cycles() - start);
	if (mbps > 2 * RATE_MBPS)
		return fail(EIO, "a queue limited to %u Mbit/s sent %.0f", RATE_MBPS, mbps);
	return 0;
}

const struct test_case queue_cases[] = {
	{"index-wrap", index_wrap, {.tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS}},
	{"oversize", oversize, {.tx_mtu = JUMBO_MTU}},
	{"out-of-buffer", out_of_buffer, {.rx_descs = SMALL_RING}},
	{"tx-stop", tx_stop, {0}},
	{"rx-stop", rx_stop, {0}},
	{"rx-interrupt", rx_interrupt, {.interrupts = true}},
	{"rate-limit", rate_limit, {0}},
	{0},
};
