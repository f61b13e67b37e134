/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>

#include <rte_cycles.h>
#include <rte_launch.h>
#include <rte_lcore.h>

#include "tool/adapter.h"
#include "rate.h"
#include "support/frame.h"
#include "tool/stress/pair.h"

#define LINK_WAIT_S 10
#define FRAME_WAIT_MS 2000
#define RETRY_MS 500U
#define DRAIN_MS 200
#define FIRST_SOURCE_PORT 49152
#define FLOWS 4096
#define VLAN_ID 100
/* The FCS, the preamble and the gap between frames. */
#define WIRE_OVERHEAD 24

struct counts {
	uint64_t sent, received;
	uint64_t received_in_time;
};

struct race {
	const struct bench_traffic *traffic;
	const struct port *sender, *receiver;
	struct rte_mempool
		*frames; /* Each buffer is written once, so sending costs only the driver. */
	uint64_t end;
	struct counts trials; /* of the cable */
	struct counts counts[RTE_MAX_LCORE];
};

static void
write_frame(struct rte_mempool *pool __rte_unused, void *opaque, void *object, unsigned int index)
{
	const struct race *race = opaque;
	struct rte_mbuf *mbuf = object;

	frame_build(rte_pktmbuf_mtod(mbuf, uint8_t *),
		    (struct frame_label){race->sender->id, index}, race->traffic->size,
		    FIRST_SOURCE_PORT + index % FLOWS);
}

static uint16_t
send_burst(const struct race *race, uint16_t queue, uint16_t count)
{
	const struct bench_traffic *traffic = race->traffic;
	uint64_t flags = traffic->vlan ? RTE_MBUF_F_TX_VLAN : 0;
	struct rte_mbuf *burst[BENCH_MAX_BURST];
	uint16_t sent;

	if (traffic->checksum)
		flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	if (rte_pktmbuf_alloc_bulk(race->frames, burst, count) != 0)
		return 0;
	for (uint16_t i = 0; i < count; i++) {
		burst[i]->data_len = traffic->size;
		burst[i]->pkt_len = traffic->size;
		burst[i]->ol_flags = flags;
		burst[i]->vlan_tci = VLAN_ID;
		burst[i]->l2_len = RTE_ETHER_HDR_LEN;
		burst[i]->l3_len = sizeof(struct rte_ipv4_hdr);
	}
	sent = rte_eth_tx_burst(race->sender->id, queue, burst, count);
	rte_pktmbuf_free_bulk(burst + sent, count - sent);
	return sent;
}

/* Returns how many of the frames were ours. */
static uint16_t
receive_burst(const struct race *race, uint16_t queue)
{
	struct rte_mbuf *burst[BENCH_MAX_BURST];
	/* Vector code may deliver nothing into a smaller burst. */
	uint16_t room = RTE_MAX(race->traffic->burst, 8U);
	uint16_t count = rte_eth_rx_burst(race->receiver->id, queue, burst, room), ours = 0;
	struct frame_label label;

	for (uint16_t i = 0; i < count; i++)
		ours += frame_read_label(burst[i], &label) &&
			burst[i]->pkt_len == race->traffic->size;
	rte_pktmbuf_free_bulk(burst, count);
	return ours;
}

/* The Rx queues and then the Tx queues are dealt to the cores in turn. */
static int
run_core(void *opaque)
{
	struct race *race = opaque;
	unsigned int first = rte_lcore_index(-1), cores = rte_lcore_count();
	unsigned int queues = race->traffic->queues;
	uint64_t drain = rte_get_timer_hz() * DRAIN_MS / MS_PER_S;
	struct counts counts = {0};

	while (rte_get_timer_cycles() < race->end)
		for (unsigned int job = first; job < 2 * queues; job += cores)
			if (job < queues)
				counts.received += receive_burst(race, job);
			else
				counts.sent += send_burst(race, job - queues, race->traffic->burst);
	counts.received_in_time = counts.received;
	while (rte_get_timer_cycles() < race->end + drain)
		for (unsigned int queue = first; queue < queues; queue += cores)
			counts.received += receive_burst(race, queue);
	race->counts[rte_lcore_id()] = counts;
	return 0;
}

/* Sends single frames, so that a missing cable is not flooded and reported as a rate. */
static int
try_cable(struct race *race)
{
	struct counts *trials = &race->trials;

	TRY(port_wait_for_link(race->sender->id, LINK_WAIT_S));
	TRY(port_wait_for_link(race->receiver->id, LINK_WAIT_S));
	for (unsigned int ms = 0; ms < FRAME_WAIT_MS; ms++) {
		/* A card may drop frames for a while after it has reported its link up. */
		if (ms % RETRY_MS == 0)
			trials->sent += send_burst(race, 0, 1);
		for (uint32_t queue = 0; queue < race->traffic->queues; queue++)
			trials->received += receive_burst(race, queue);
		if (trials->received != 0)
			return 0;
		rte_delay_us_sleep(US_PER_S / MS_PER_S);
	}
	return fail(ETIMEDOUT, "no frame from %s reaches %s. Cable them to each other",
		    race->sender->name, race->receiver->name);
}

static int
report(const struct race *race, uint32_t seconds)
{
	const struct bench_traffic *traffic = race->traffic;
	uint32_t wire_bytes = traffic->size + (traffic->vlan ? RTE_VLAN_HLEN : 0) + WIRE_OVERHEAD;
	struct rte_eth_burst_mode rx_mode = {0}, tx_mode = {0};
	struct rte_eth_stats stats;
	struct counts sum = {0};

	for (unsigned int i = 0; i < RTE_MAX_LCORE; i++) {
		sum.sent += race->counts[i].sent;
		sum.received += race->counts[i].received;
		sum.received_in_time += race->counts[i].received_in_time;
	}
	if (sum.received == 0)
		return fail(EIO, "%" PRIu64 " frames were sent and none arrived. Run selftest",
			    sum.sent);
	MUST(rte_eth_stats_get(race->receiver->id, &stats));
	rte_eth_tx_burst_mode_get(race->sender->id, 0, &tx_mode);
	rte_eth_rx_burst_mode_get(race->receiver->id, 0, &rx_mode);

	printf("Bytes: %u, burst: %u, queues: %u, cores: %u, seconds: %u\n", traffic->size,
	       traffic->burst, traffic->queues, rte_lcore_count(), seconds);
	printf("%s (%s, %s) sent %" PRIu64 " packets/s\n", race->sender->name, race->sender->driver,
	       tx_mode.info, sum.sent / seconds);
	printf("%s (%s, %s) received %" PRIu64 " packets/s, %.2f Gbit/s on the wire\n",
	       race->receiver->name, race->receiver->driver, rx_mode.info,
	       sum.received_in_time / seconds, 8e-9 * sum.received_in_time * wire_bytes / seconds);
	printf("%" PRIu64 " of %" PRIu64 " packets arrived; the receiver counts %" PRIu64
	       " as missed\n",
	       sum.received + race->trials.received, sum.sent + race->trials.sent, stats.imissed);
	if (adapters_get()->simulated)
		puts("This is the software adapter. Its rate means nothing for a card.");
	return 0;
}

static int
measure(struct race *race, const struct port_settings *settings, uint32_t seconds)
{
	unsigned int mbufs = settings->queues * (settings->descriptors + BENCH_MAX_BURST) +
			     rte_lcore_count() * 2 * PORT_POOL_CACHE;

	race->frames = rte_pktmbuf_pool_create("frames", mbufs, PORT_POOL_CACHE, 0,
					       RTE_PKTMBUF_HEADROOM + race->traffic->size,
					       rte_eth_dev_socket_id(race->sender->id));
	if (race->frames == NULL)
		return fail(ENOMEM, "cannot create the pool of frames (give EAL more memory)");
	rte_mempool_obj_iter(race->frames, write_frame, race);
	TRY(try_cable(race));
	race->end = rte_get_timer_cycles() + seconds * rte_get_timer_hz();
	MUST(rte_eal_mp_remote_launch(run_core, race, CALL_MAIN));
	rte_eal_mp_wait_lcore();
	return report(race, seconds);
}

int
bench_rate(const struct bench_traffic *traffic, const struct port_settings *settings,
	   uint32_t seconds)
{
	struct ports ports;
	struct race race = {traffic, .sender = &ports.port[0], .receiver = &ports.port[1]};
	struct pair pair;
	int ret, closed;

	if (traffic->imix || traffic->mixed_bursts || traffic->chain || traffic->scatter ||
	    traffic->two_pools || traffic->tso || traffic->vxlan || traffic->swap)
		return fail(EINVAL,
			    "--imix, --mixed-bursts, --chain, --scatter, --two-pools, --vxlan, "
			    "--swap and --tso need hca-sim --lockstep --wire loop");
	TRY(pair_find(&pair));
	ret = ports_start(&ports, settings);
	if (ret == 0)
		ret = measure(&race, settings, seconds);
	closed = ports_close(&ports);
	if (race.frames != NULL && !rte_mempool_full(race.frames))
		closed = fail(EIO, "sent mbufs are still in use after close");
	rte_mempool_free(race.frames);
	return ret < 0 ? ret : closed;
}
