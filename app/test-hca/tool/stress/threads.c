/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each worker sends on a queue of its own, and a flow rule brings its frames to its own Rx queue.
 * They share the pools. Meanwhile the main thread makes control calls, none of which may lose a
 * frame. Workers and calls keep pace by counts, so that they overlap however the CPUs are shared.
 */

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include <rte_cycles.h>
#include <rte_flow.h>

#include "maker.h"
#include "pair.h"
#include "reference.h"
#include "support/port.h"

#define MAX_WORKERS 6
#define DESCRIPTORS 512
#define WINDOW (DESCRIPTORS / 2)
#define BURST 64
#define PACKETS_PER_CALL 128
#define IDLE_SLEEP_US 50
#define PATIENCE_S 60
#define SPARE_DESTINATION 100

static uint32_t seed = 1;
static uint32_t worker_count = 4;
static uint32_t packets = 100000;

struct worker {
	pthread_t thread;
	uint16_t queue;
	struct shape_source source;
	struct packet_maker maker;
	/* Shapes before `received` have arrived, and the driver has taken those before `sent`. */
	struct shape shapes[WINDOW];
	_Atomic uint32_t received;
	uint32_t sent, next_frame, in_flight;
	uint64_t frames, bytes;
	struct arrival arrival;
};

static struct pair pair;
static struct pools tx_pools, rx_pools;
static struct worker workers[MAX_WORKERS];
static _Atomic uint32_t calls;
static atomic_bool failed;

static void
worker_send(struct worker *worker)
{
	uint32_t allowed = (calls + 2) * PACKETS_PER_CALL, frames = worker->in_flight;
	uint32_t until = RTE_MIN(allowed, packets);
	struct rte_mbuf *burst[BURST];
	uint16_t count, taken;

	until = RTE_MIN(until, worker->received + WINDOW);
	for (count = 0; count < BURST && worker->sent + count < until; count++) {
		struct shape *shape = &worker->shapes[(worker->sent + count) % WINDOW];

		if (worker->sent + count == worker->source.next_id) {
			*shape = shape_next(&worker->source);
			shape->queue = worker->queue;
			shape->destination = worker->queue;
		}
		frames += shape_frames(shape);
		burst[count] = frames <= WINDOW ? packet_make(&worker->maker, shape) : NULL;
		if (burst[count] == NULL)
			break;
	}
	taken = rte_eth_tx_burst(pair.sender, worker->queue, burst, count);
	rte_pktmbuf_free_bulk(burst + taken, count - taken);
	while (taken-- != 0)
		worker->in_flight += shape_frames(&worker->shapes[worker->sent++ % WINDOW]);
}

static int
worker_accept(struct worker *worker, const struct rte_mbuf *mbuf)
{
	const struct shape *shape = &worker->shapes[worker->received % WINDOW];
	const char *flaw = arrival_read(&worker->arrival, mbuf);

	if (flaw != NULL)
		return fail(EIO, "queue %u gave a bad mbuf: %s", worker->queue, flaw);
	if (arrival_match(&worker->arrival, shape) != (int)worker->next_frame)
		return fail(EIO, "queue %u: frame %u of packet %u was due", worker->queue,
			    worker->next_frame, shape->id);
	worker->frames++;
	worker->bytes += mbuf->pkt_len;
	worker->in_flight--;
	if (++worker->next_frame == shape_frames(shape)) {
		worker->next_frame = 0;
		worker->received++;
	}
	return 0;
}

static int
worker_exchange(struct worker *worker)
{
	uint64_t last_arrival = rte_get_timer_cycles();

	while (worker->received < packets && !failed) {
		struct rte_mbuf *burst[BURST];
		uint16_t count;

		worker_send(worker);
		count = rte_eth_rx_burst(pair.receiver, worker->queue, burst, BURST);
		for (uint16_t i = 0; i < count; i++)
			TRY(worker_accept(worker, burst[i]));
		rte_pktmbuf_free_bulk(burst, count);
		if (count != 0) {
			last_arrival = rte_get_timer_cycles();
			continue;
		}
		if (rte_get_timer_cycles() - last_arrival > PATIENCE_S * rte_get_timer_hz())
			return fail(ETIMEDOUT, "queue %u: packet %u did not arrive", worker->queue,
				    worker->received);
		MUST(rte_eth_tx_done_cleanup(pair.sender, worker->queue, 0));
		rte_delay_us_sleep(IDLE_SLEEP_US);
	}
	return 0;
}

/* Every other worker stays unregistered, and so has no lcore and no mempool cache. */
static void *
worker_main(void *argument)
{
	struct worker *worker = argument;
	bool registers = worker->queue % 2 == 0;
	int ret;

	if (registers && rte_thread_register() != 0)
		ret = fail(rte_errno, "EAL has no lcore left for a worker");
	else
		ret = worker_exchange(worker);
	if (ret < 0 || packet_maker_release(&worker->maker) < 0)
		failed = true;
	if (registers)
		rte_thread_unregister();
	return NULL;
}

/* Queue 1 has the pool without a cache, whose small mbufs make chains. */
static struct port_rx_queue
rx_queue_of(uint16_t queue)
{
	return (struct port_rx_queue){.descriptors = queue == 1 ? 4 * DESCRIPTORS : DESCRIPTORS,
				      .pool = rx_pools.pool[queue == 1 ? POOL_SMALL : POOL_PLAIN]};
}

/* The queues after the workers' are the main thread's. */
static int
restart_spare_queues(void)
{
	MUST(rte_eth_dev_tx_queue_stop(pair.sender, worker_count));
	MUST(rte_eth_dev_rx_queue_stop(pair.receiver, worker_count));
	MUST(rte_eth_tx_queue_setup(pair.sender, worker_count, DESCRIPTORS, SOCKET_ID_ANY, NULL));
	TRY(port_set_up_rx_queue(pair.receiver, worker_count, SOCKET_ID_ANY,
				 rx_queue_of(worker_count)));
	MUST(rte_eth_dev_tx_queue_start(pair.sender, worker_count));
	MUST(rte_eth_dev_rx_queue_start(pair.receiver, worker_count));
	return 0;
}

static int
change_rules(void)
{
	struct rte_flow *flow;

	TRY(pair_steer(&pair, SPARE_DESTINATION, worker_count, &flow));
	MUST(rte_flow_destroy(pair.receiver, flow, NULL));
	return 0;
}

static int
change_hash(struct dice *dice)
{
	uint64_t key[REFERENCE_KEY_LEN / sizeof(uint64_t)] = {dice_roll(dice)};
	struct rte_eth_rss_conf conf = {
		.rss_key = (uint8_t *)key, .rss_key_len = sizeof(key), .rss_hf = RTE_ETH_RSS_IP};

	MUST(rte_eth_dev_rss_hash_update(pair.receiver, &conf));
	return 0;
}

/* Each change to the registered memory makes the Tx queues look their keys up again. */
static int
change_memory(void)
{
	static uint8_t page[1 << 12] __rte_aligned(1 << 12);
	struct rte_eth_dev_info info;

	MUST(rte_eth_dev_info_get(pair.sender, &info));
	MUST(rte_extmem_register(page, sizeof(page), NULL, 0, sizeof(page)));
	MUST(rte_dev_dma_map(info.device, page, RTE_BAD_IOVA, sizeof(page)));
	MUST(rte_dev_dma_unmap(info.device, page, RTE_BAD_IOVA, sizeof(page)));
	MUST(rte_extmem_unregister(page, sizeof(page)));
	return 0;
}

static int
make_a_call(struct dice *dice)
{
	struct rte_eth_xstat xstats[256];
	struct rte_eth_link link;

	switch (dice_below(dice, 8)) {
	case 0:
		return restart_spare_queues();
	case 1:
		return change_rules();
	case 2:
		return change_hash(dice);
	case 3:
		return change_memory();
	case 4:
		return pair_change_filter(&pair, dice_roll(dice));
	case 5:
		MUST(rte_eth_dev_set_vlan_strip_on_queue(
			pair.receiver, dice_below(dice, worker_count), dice_one_in(dice, 2)));
		return 0;
	default:
		MUST(rte_eth_xstats_get(pair.sender, xstats, RTE_DIM(xstats)));
		MUST(rte_eth_xstats_get(pair.receiver, xstats, RTE_DIM(xstats)));
		MUST(rte_eth_link_get_nowait(pair.sender, &link));
		return link.link_status ? 0 : fail(ENETDOWN, "the link went down");
	}
}

/* Fails if a counter has fallen since the last reading, or one of the losses has risen. */
static int
read_stats(struct rte_eth_stats *out, struct rte_eth_stats *in)
{
	struct rte_eth_stats last_out = *out, last_in = *in;

	MUST(rte_eth_stats_get(pair.sender, out));
	MUST(rte_eth_stats_get(pair.receiver, in));
	if (out->opackets < last_out.opackets || out->obytes < last_out.obytes ||
	    in->ipackets < last_in.ipackets || in->ibytes < last_in.ibytes)
		return fail(EIO, "a counter ran backwards");
	if (out->oerrors + in->imissed + in->ierrors + in->rx_nombuf != 0)
		return fail(EIO,
			    "oerrors %" PRIu64 ", imissed %" PRIu64 ", ierrors %" PRIu64
			    " and rx_nombuf %" PRIu64 " should all be 0",
			    out->oerrors, in->imissed, in->ierrors, in->rx_nombuf);
	return 0;
}

static int
control(struct dice *dice)
{
	struct rte_eth_stats out = {0}, in = {0};

	for (; calls < packets / PACKETS_PER_CALL && !failed; calls++) {
		for (uint32_t i = 0; i < worker_count; i++)
			while (workers[i].received < calls * PACKETS_PER_CALL && !failed)
				rte_delay_us_sleep(IDLE_SLEEP_US);
		TRY(read_stats(&out, &in));
		TRY(make_a_call(dice));
	}
	return 0;
}

static int
start_ports(void)
{
	struct port_plan sender = {.tx_queues = worker_count + 1, .tx_descriptors = DESCRIPTORS};
	const struct port_plan receiver = {
		.conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_CHECKSUM,
		.conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP,
		.rx_queues = worker_count + 1,
		.rx_of = rx_queue_of,
	};
	struct rte_eth_dev_info info;
	struct rte_flow *flow;

	MUST(rte_eth_dev_info_get(pair.sender, &info));
	sender.conf.txmode.offloads = PACKET_TX_OFFLOADS & info.tx_offload_capa;
	TRY(port_start(pair.sender, &sender));
	TRY(port_start(pair.receiver, &receiver));
	for (uint32_t i = 0; i < worker_count; i++)
		TRY(pair_steer(&pair, i, i, &flow));
	return 0;
}

static int
run_threads(void)
{
	struct dice dice = {scramble(seed)};
	uint32_t started;

	for (started = 0; started < worker_count && !failed; started++) {
		struct worker *worker = &workers[started];
		int err;

		worker->queue = started;
		worker->maker.pools = &tx_pools;
		worker->source = (struct shape_source){.dice = {dice_roll(&dice)},
						       .max_len = RTE_ETHER_MAX_LEN,
						       .max_frames = BURST};
		err = pthread_create(&worker->thread, NULL, worker_main, worker);
		if (err != 0) {
			failed = true;
			fail(err, "cannot start a thread: %s", rte_strerror(err));
			break;
		}
	}
	if (control(&dice) < 0)
		failed = true;
	while (started != 0)
		pthread_join(workers[--started].thread, NULL);
	return failed ? -EIO : 0;
}

/* From DPDK 25.11 on, only the extended statistics have counters per queue. */
static bool
queue_counts(uint16_t port, const char *direction, uint32_t queue, const char *unit,
	     uint64_t expected)
{
	char name[RTE_ETH_XSTATS_NAME_SIZE];
	uint64_t id, value;

	snprintf(name, sizeof(name), "%s_q%u_%s", direction, queue, unit);
	return rte_eth_xstats_get_id_by_name(port, name, &id) == 0 &&
	       rte_eth_xstats_get_by_id(port, &id, &value, 1) == 1 && value == expected;
}

static int
audit(void)
{
	struct rte_eth_stats out = {0}, in = {0};
	uint64_t frames = 0;

	TRY(read_stats(&out, &in));
	for (uint32_t i = 0; i < worker_count; i++) {
		if (!queue_counts(pair.sender, "tx", i, "packets", workers[i].frames) ||
		    !queue_counts(pair.receiver, "rx", i, "packets", workers[i].frames) ||
		    !queue_counts(pair.receiver, "rx", i, "bytes", workers[i].bytes))
			return fail(EIO,
				    "the counters of queue %u do not show its %" PRIu64 " frames",
				    i, workers[i].frames);
		frames += workers[i].frames;
	}
	MUST(rte_eth_dev_stop(pair.sender));
	MUST(rte_eth_dev_stop(pair.receiver));
	TRY(pair_close(&pair));
	TRY(pools_check_full(&tx_pools));
	TRY(pools_check_full(&rx_pools));
	printf("%u threads sent %u packets each, as %" PRIu64 " frames, during %u control calls\n",
	       worker_count, packets, frames, calls);
	return 0;
}

static int
threads_run(void)
{
	TRY(pair_find(&pair));
	TRY(pools_create(&tx_pools, "tx"));
	TRY(pools_create(&rx_pools, "rx"));
	TRY(start_ports());
	TRY(run_threads());
	TRY(audit());
	pools_free(&tx_pools);
	pools_free(&rx_pools);
	return 0;
}

static const struct command_option threads_options[] = {
	{"seed", "decides the packets and the calls", .number = &seed, .max = UINT32_MAX},
	{"workers", "threads that burst", .number = &worker_count, .min = 1, .max = MAX_WORKERS},
	{"packets", "packets that each sends", .number = &packets, .min = 1, .max = INT32_MAX},
	{0},
};

const struct command threads_command = {
	.name = "threads",
	.summary = "burst from several threads, while another makes control calls",
	.options = threads_options,
	.run = threads_run,
};
