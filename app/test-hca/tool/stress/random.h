/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The random test. An episode is one configuration of the ports, and has several rounds. A round
 * is some packets and one event among them, and ends with an audit of the counters.
 */

#ifndef TEST_HCA_RANDOM_H
#define TEST_HCA_RANDOM_H

#include "maker.h"
#include "pair.h"
#include "reference.h"
#include "hca_sim.h"

#define MAX_QUEUES 4
#define MAX_ROUND 4096
#define MAX_BURST 300
#define TABLE_SIZE 512

/* net_mlx5 sends no frame of 18 bytes or less, so the frame digest leaves the shortest out. */
#define MLX5_MIN_PAYLOAD 5

enum destination {
	TO_RSS,
	TO_RULE
};

/*
 * Where an event may lose packets. No event loses at both ends, so the counters can be predicted.
 */
enum loss {
	NO_LOSS,
	SENDER_LOSS,
	RECEIVER_LOSS
};

struct settings {
	uint16_t mtu, tx_queues, rx_queues, tx_descs, rx_descs;
	uint16_t split; /* bytes in the first buffer, or 0 */
	enum pool_kind rx_pool;
	uint64_t rx_offloads;
	uint32_t window; /* frames that each Rx queue surely has buffers for */
	bool hostile;
};

struct steering {
	uint32_t key[REFERENCE_KEY_LEN / sizeof(uint32_t)];
	uint64_t types;
	uint16_t table[TABLE_SIZE];
	bool strips[MAX_QUEUES];
	uint32_t known_hashes[TUNNELS][IPV6 + 1][2][SHAPE_FLOWS];
};

/* The counters of both ports. */
struct books {
	uint64_t opackets, obytes, oerrors, ipackets, ibytes, imissed, ierrors;
	uint64_t unsendable, link_down, recoveries;
};

struct round {
	const struct event *event;
	uint32_t first_id, count, sent;
	struct shape shapes[MAX_ROUND];
	uint16_t frames_seen[MAX_ROUND], next_frame[MAX_ROUND];
	uint64_t last_seen[MAX_QUEUES][MAX_QUEUES];
	uint32_t in_flight;
	uint32_t max_tx_burst, max_rx_burst, step_one_in, poll_one_in;
	uint64_t frames, bytes; /* received */
	struct books opening, midway;
	/* Packets with a lower id may have been steered by the earlier settings. */
	uint32_t steered_from;
	struct steering former;
	bool queue_will_fail;
	long faults_before;
};

struct totals {
	uint64_t packets, frames, lost, malformed, recoveries, episodes;
	uint64_t frame_digest; /* of the frames' bytes, in any order */
	uint64_t full_digest;  /* of their order, their metadata and the counters too */
};

struct trial {
	/*
	 * There are two streams, so that both drivers get the same plan however they pace the
	 * bursts.
	 */
	struct dice plan, pace;
	bool lossless, mlx5;

	struct pair pair;
	struct pools tx_pools, rx_pools;
	struct shape_source source;
	struct packet_maker maker;
	struct settings settings;
	struct steering steering;
	struct rte_flow *rule;
	int stopped_queue; /* an Rx queue, or -1 */
	size_t mapped;	   /* how much of each pinned pool's memory its port has mapped */
	bool ahead;	   /* opackets shows packets that were then lost, so a reset is due. */
	bool hoarding;
	uint32_t hoarded;
	struct rte_mbuf *hoard[POOL_KINDS * POOL_MBUFS];
	struct round round;
	struct totals totals;
};

struct event {
	const char *name;
	int (*begin)(struct trial *trial);
	enum loss loss;
	unsigned int weight;
	bool hca_only;
};

/* random_ports.c */
int episode_begin(struct trial *trial);
int episode_end(struct trial *trial);
int rx_queue_set_up(struct trial *trial, uint16_t queue, uint16_t descs);
void steering_choose_hash(struct trial *trial, struct rte_eth_rss_conf *conf);

/* random_events.c */
extern const struct event events[];
extern const unsigned int event_count;
const struct event *event_choose(struct trial *trial);
/* Ends whatever an event has left in force. */
int event_end(struct trial *trial);
__rte_format_printf(1, 2) int inject(const char *format, ...);

/* random_traffic.c */
int round_play(struct trial *trial, uint32_t count);
/* Runs the adapter and the queues until nothing is under way. */
int traffic_settle(struct trial *trial);
/* Sends a burst while the adapter dies. */
int traffic_die(struct trial *trial);

/* random_judge.c */
int judge_packet(struct trial *trial, uint16_t queue, const struct rte_mbuf *mbuf);
int books_read(const struct trial *trial, struct books *books);
int books_audit(struct trial *trial);

static inline void
digest(struct trial *trial, uint64_t value)
{
	trial->totals.full_digest = scramble(trial->totals.full_digest + value + 1);
}

#endif
