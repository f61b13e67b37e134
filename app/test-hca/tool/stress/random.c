/* SPDX-License-Identifier: BSD-3-Clause */

/* The random test's command. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "random.h"

#define MAX_EVENTS 32

static uint32_t seed = 1;
static uint32_t packets = 1000000;
static bool lossless;
static uint32_t event_rounds[MAX_EVENTS];

static void
print_whereabouts(const struct trial *trial)
{
	const struct settings *settings = &trial->settings;
	const struct round *round = &trial->round;

	fail(EIO,
	     "that was seed %u, episode %" PRIu64 ", the round from packet %u on, event '%s': "
	     "MTU %u, Tx %u x %u, Rx %u x %u, pool %d, split %u, Rx offloads %#" PRIx64 "%s",
	     seed, trial->totals.episodes, round->first_id,
	     round->event != NULL ? round->event->name : "none", settings->mtu, settings->tx_queues,
	     settings->tx_descs, settings->rx_queues, settings->rx_descs, settings->rx_pool,
	     settings->split, settings->rx_offloads, settings->hostile ? ", hostile" : "");
}

/* One line of JSON. */
static void
print_totals(const struct totals *totals, const char *tx_mode)
{
	printf("{\"seed\": %u, \"tx_mode\": \"%s\", \"episodes\": %" PRIu64
	       ", \"packets\": %" PRIu64 ", \"malformed\": %" PRIu64 ", \"frames\": %" PRIu64
	       ", \"lost\": %" PRIu64 ", \"recoveries\": %" PRIu64
	       ", \"frame_digest\": \"%016" PRIx64 "\", \"full_digest\": \"%016" PRIx64
	       "\", \"events\": {",
	       seed, tx_mode, totals->episodes, totals->packets, totals->malformed, totals->frames,
	       totals->lost, totals->recoveries, totals->frame_digest, totals->full_digest);
	for (unsigned int i = 0; i < event_count; i++)
		printf("%s\"%s\": %u", i == 0 ? "" : ", ", events[i].name, event_rounds[i]);
	puts("}}");
}

static int
play_episode(struct trial *trial)
{
	/*
	 * Setting ports up is slow, so episodes get longer, until many of them wrap the 16-bit
	 * counters.
	 */
	uint32_t longest = 8 + RTE_MIN(trial->totals.episodes / 2, UINT64_C(400));
	uint32_t rounds = dice_between(&trial->plan, 2, longest);

	TRY(episode_begin(trial));
	for (; rounds != 0 && trial->totals.packets < packets; rounds--) {
		uint32_t most = DICE_PICK(&trial->plan, 100, 1000, 2000, MAX_ROUND);
		uint32_t count = dice_between(&trial->plan, 1, most);

		TRY(round_play(trial, RTE_MIN(count, packets - trial->totals.packets)));
		event_rounds[trial->round.event - events]++;
	}
	return episode_end(trial);
}

static int
play(struct trial *trial)
{
	struct rte_eth_burst_mode mode = {0};
	struct totals totals;

	while (trial->totals.packets < packets)
		TRY(play_episode(trial));
	totals = trial->totals;

	/* When a driver hears of a death is up to another thread, so this stays out of the totals.
	 */
	TRY(episode_begin(trial));
	rte_eth_tx_burst_mode_get(trial->pair.sender, 0, &mode);
	if (!lossless)
		TRY(traffic_die(trial));
	TRY(episode_end(trial));
	print_totals(&totals, mode.info);
	return 0;
}

static int
trial_init(struct trial *trial)
{
	struct rte_eth_dev_info info;

	if (!hca_sim_present())
		return fail(ENOTSUP, "random steps the software adapter between bursts. "
				     "Run it under hca-sim --lockstep");
	TRY(pair_find(&trial->pair));
	MUST(rte_eth_dev_info_get(trial->pair.sender, &info));
	trial->mlx5 = strstr(info.driver_name, "mlx5") != NULL;
	if (trial->mlx5 && !lossless)
		return fail(ENOTSUP, "net_mlx5 does not count all that it loses; add --lossless");
	trial->lossless = lossless;
	trial->stopped_queue = -1;
	trial->plan.state = scramble(seed);
	trial->pace.state = dice_roll(&trial->plan);
	trial->source.dice.state = dice_roll(&trial->plan);
	trial->source.defects = !lossless;
	trial->maker.pools = &trial->tx_pools;
	trial->maker.for_mlx5 = trial->mlx5;
	TRY(pools_create(&trial->tx_pools, "tx"));
	return pools_create(&trial->rx_pools, "rx");
}

static int
random_run(void)
{
	static struct trial trial;
	int ret = trial_init(&trial);

	/* After a failure some mbufs may have been freed twice, so no clean-up is attempted. */
	TRY(ret);
	ret = play(&trial);
	if (ret < 0) {
		print_whereabouts(&trial);
		return ret;
	}
	TRY(pair_close(&trial.pair));
	pools_free(&trial.tx_pools);
	pools_free(&trial.rx_pools);
	return 0;
}

static const struct command_option random_options[] = {
	{"seed", "the same seed gives the same run", .number = &seed, .max = UINT32_MAX},
	{"packets", "packets to send", .number = &packets, .min = 1, .max = 4000000000},
	{"lossless", "no faults, malformed packets or calls that lose any", .flag = &lossless},
	{0},
};

const struct command random_command = {
	.name = "random",
	.summary = "mix packets, settings, control calls and faults, under hca-sim --lockstep",
	.options = random_options,
	.run = random_run,
};
