/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends as Pktgen does. Every mbuf of a pool is filled in once, then taken raw and sent again
 * and again, so whatever a driver changes in it stays changed.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_ethdev.h>

#include "tool/commands.h"
#include "support/frame.h"
#include "habits.h"
#include "hca_sim.h"

#define BURST 64
/* Enough to go round the Tx ring, and through every pool more than once. */
#define BURSTS 48
#define POOL_MBUFS 511
#define MAX_LEN (HABIT_JUMBO_MTU + RTE_ETHER_HDR_LEN)
#define SOURCE_PORT 1234
#define IDLE_SLEEP_US 100

struct play {
	const struct habit *habit;
	const struct habit_cable *cable;
	struct rte_mempool *pools[HABIT_MAX_POOLS];
	uint16_t longest_sendable;
	uint64_t deadline;
	uint64_t frames, bytes, unsendable;
	unsigned int altered;
};

/* The label lies in the private area: the number of the pool, and of the mbuf in it. */
static struct frame_label *
label_of(struct rte_mbuf *mbuf)
{
	return rte_mbuf_to_priv(mbuf);
}

static uint16_t
length_of(const struct habit *habit, struct frame_label label)
{
	/* The stride mixes short and long packets in every burst. */
	uint32_t place = label.sequence * 101 % POOL_MBUFS;

	return habit->shortest + place * (habit->longest - habit->shortest) / (POOL_MBUFS - 1);
}

static void
turn_into_ipv6(uint8_t *data, uint16_t len, bool with_checksum)
{
	static const struct packet_ip ip = {
		.ipv6 = true,
		.addresses = {0x20, 0x01, 0x0d, 0xb8, [15] = 1, 0x20, 0x01, 0x0d, 0xb8, [31] = 2},
		.protocol = IPPROTO_UDP,
		.source_port = SOURCE_PORT,
		.destination_port = FRAME_DESTINATION_PORT,
	};

	frame_put_headers(data, len, &ip);
	if (with_checksum)
		frame_put_checksum(data, len, &ip);
}

/* Writes a packet as its mbuf holds it, or as it must arrive. Returns its length. */
static uint16_t
packet_write(const struct habit *habit, struct frame_label label, uint8_t *data, bool on_wire)
{
	uint16_t len = length_of(habit, label);

	frame_build(data, label, len, SOURCE_PORT);
	if (habit->ipv6_as_ipv4)
		turn_into_ipv6(data, len, on_wire);
	return len;
}

static bool
packet_matches(const struct habit *habit, struct frame_label label, const struct rte_mbuf *mbuf,
	       bool on_wire)
{
	uint8_t expected[MAX_LEN];
	uint16_t len = packet_write(habit, label, expected, on_wire);

	return mbuf->pkt_len == len && mbuf->data_len == len &&
	       memcmp(rte_pktmbuf_mtod(mbuf, const void *), expected, len) == 0;
}

static uint64_t
flags_of(const struct habit *habit)
{
	if (!habit->ipv6_as_ipv4)
		return 0;
	return RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
}

static uint32_t
pool_number(const struct play *play, const struct rte_mempool *pool)
{
	uint32_t number = 0;

	while (play->pools[number] != pool)
		number++;
	return number;
}

static void
mbuf_fill(struct rte_mempool *pool, void *arg, void *object, unsigned int index)
{
	const struct play *play = arg;
	struct rte_mbuf *mbuf = object;

	*label_of(mbuf) = (struct frame_label){pool_number(play, pool), index};
	mbuf->data_len = packet_write(play->habit, *label_of(mbuf),
				      rte_pktmbuf_mtod(mbuf, uint8_t *), false);
	mbuf->pkt_len = mbuf->data_len;
	mbuf->ol_flags = flags_of(play->habit);
	mbuf->l2_len = RTE_ETHER_HDR_LEN;
	mbuf->l3_len = sizeof(struct rte_ipv4_hdr);
}

static void
mbuf_audit(struct rte_mempool *pool __rte_unused, void *arg, void *object,
	   unsigned int index __rte_unused)
{
	struct play *play = arg;
	struct rte_mbuf *mbuf = object;

	if (!packet_matches(play->habit, *label_of(mbuf), mbuf, false) ||
	    mbuf->ol_flags != flags_of(play->habit) || mbuf->l2_len != RTE_ETHER_HDR_LEN ||
	    mbuf->l3_len != sizeof(struct rte_ipv4_hdr))
		play->altered++;
}

static int
pools_create(struct play *play)
{
	for (unsigned int i = 0; i <= play->habit->extra_pools; i++) {
		char name[RTE_MEMPOOL_NAMESIZE];

		/* As in Pktgen's pool for a capture file, nothing follows the longest packet. */
		snprintf(name, sizeof(name), "%s%u", play->habit->name, i);
		play->pools[i] = rte_pktmbuf_pool_create(
			name, POOL_MBUFS, 0, sizeof(struct frame_label),
			RTE_PKTMBUF_HEADROOM + play->habit->longest, SOCKET_ID_ANY);
		if (play->pools[i] == NULL)
			return fail(rte_errno, "cannot create a mempool: give EAL more memory");
		rte_mempool_obj_iter(play->pools[i], mbuf_fill, play);
	}
	return 0;
}

static int
pools_audit(struct play *play)
{
	for (unsigned int i = 0; i <= play->habit->extra_pools; i++) {
		if (!rte_mempool_full(play->pools[i]))
			return fail(EIO, "pool %u lacks %u mbufs after the port has stopped", i,
				    rte_mempool_in_use_count(play->pools[i]));
		rte_mempool_obj_iter(play->pools[i], mbuf_audit, play);
	}
	return play->altered == 0 ? 0 : fail(EIO, "the driver altered %u mbufs", play->altered);
}

/* Lets the adapter work. Returns false once the burst has taken too long. */
static bool
be_patient(const struct play *play)
{
	if (hca_sim_step() == 0)
		rte_delay_us_sleep(IDLE_SLEEP_US);
	return rte_get_timer_cycles() < play->deadline;
}

/* Returns the number of labels that it has put in `due`. */
static int
burst_send(struct play *play, struct frame_label *due)
{
	struct rte_mbuf *burst[BURST];
	uint16_t taken = 0;
	int count = 0;

	for (unsigned int i = 0; i < BURST; i++) {
		struct rte_mempool *pool = play->pools[i % (play->habit->extra_pools + 1)];

		burst[i] = rte_mbuf_raw_alloc(pool);
		if (burst[i] == NULL || burst[i]->pool != pool)
			return fail(EIO, "the driver keeps mbufs, or frees them to the wrong pool");
		if (burst[i]->pkt_len > play->longest_sendable)
			play->unsendable++;
		else
			due[count++] = *label_of(burst[i]);
	}
	do {
		taken += rte_eth_tx_burst(play->cable->sender, 0, burst + taken, BURST - taken);
	} while (taken < BURST && be_patient(play));
	if (taken < BURST)
		return fail(ETIMEDOUT, "a packet of %u bytes is never taken: Pktgen would hang",
			    burst[taken]->pkt_len);
	return count;
}

/* A real link also carries other hosts' frames, which must be ignored. */
static bool
is_ours(const struct rte_mbuf *mbuf)
{
	static const struct rte_ether_addr source = {{0x02, 0, 0, 0, 0, 0x01}};

	return rte_is_same_ether_addr(&rte_pktmbuf_mtod(mbuf, struct rte_ether_hdr *)->src_addr,
				      &source);
}

static int
burst_receive(struct play *play, const struct frame_label *due, int count)
{
	int arrived = 0, ret = 0;

	while (arrived < count && ret == 0) {
		struct rte_mbuf *burst[BURST];
		uint16_t polled = rte_eth_rx_burst(play->cable->receiver, 0, burst, BURST);

		if (polled == 0 && !be_patient(play))
			return fail(ETIMEDOUT, "frame %" PRIu64 " did not arrive. Check the cable",
				    play->frames);
		for (uint16_t i = 0; i < polled && ret == 0; i++) {
			if (!is_ours(burst[i]))
				continue;
			if (arrived == count ||
			    !packet_matches(play->habit, due[arrived++], burst[i], true))
				ret = fail(EIO, "frame %" PRIu64 " arrived damaged", play->frames);
			play->bytes += burst[i]->pkt_len;
			play->frames++;
		}
		rte_pktmbuf_free_bulk(burst, polled);
	}
	return ret;
}

/* By name, since later versions of DPDK have no counters per queue in rte_eth_stats. */
static uint64_t
xstat_read(uint16_t port_id, const char *name)
{
	uint64_t id, value = 0;

	if (rte_eth_xstats_get_id_by_name(port_id, name, &id) == 0)
		rte_eth_xstats_get_by_id(port_id, &id, &value, 1);
	return value;
}

static int
counters_check(const struct play *play)
{
	struct rte_eth_stats sent = {0}, received = {0};

	rte_eth_stats_get(play->cable->sender, &sent);
	rte_eth_stats_get(play->cable->receiver, &received);
	if (sent.opackets == play->frames &&
	    xstat_read(play->cable->sender, "tx_q0_packets") == play->frames &&
	    sent.obytes == play->bytes && sent.oerrors == play->unsendable &&
	    received.ipackets >= play->frames &&
	    xstat_read(play->cable->receiver, "rx_q0_packets") == received.ipackets)
		return 0;
	return fail(EIO,
		    "%" PRIu64 " frames arrived and %" PRIu64 " were too long, but the ports count "
		    "%" PRIu64 " sent, %" PRIu64 " errors and %" PRIu64 " received",
		    play->frames, play->unsendable, sent.opackets, sent.oerrors, received.ipackets);
}

static int
bursts_exchange(struct play *play)
{
	for (unsigned int i = 0; i < BURSTS; i++) {
		struct frame_label due[BURST];
		int ret;

		play->deadline =
			rte_get_timer_cycles() + play->cable->timeout_s * rte_get_timer_hz();
		ret = burst_send(play, due);
		if (ret >= 0)
			ret = burst_receive(play, due, ret);
		if (ret < 0)
			return ret;
	}
	/* Pktgen makes this call at every stop, and ignores the result. */
	rte_eth_tx_done_cleanup(play->cable->sender, 0, 0);
	return counters_check(play);
}

int
habit_play(const struct habit *habit, const struct habit_cable *cable)
{
	struct play play = {.habit = habit, .cable = cable};
	uint16_t mtu = 0;
	int ret;

	rte_eth_dev_get_mtu(cable->sender, &mtu);
	play.longest_sendable = mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN;
	ret = pools_create(&play);
	if (ret == 0)
		ret = bursts_exchange(&play);
	rte_eth_dev_stop(cable->sender);
	if (ret == 0)
		ret = pools_audit(&play);
	for (unsigned int i = 0; i < HABIT_MAX_POOLS; i++)
		rte_mempool_free(play.pools[i]);
	if (ret == 0)
		printf("%s: %" PRIu64 " frames arrived intact, %" PRIu64 " counted as errors\n",
		       habit->name, play.frames, play.unsendable);
	return ret;
}
