/* SPDX-License-Identifier: BSD-3-Clause */

/* The random test's bursts. */

#include <errno.h>

#include <rte_cycles.h>

#include "random.h"

/* This many idle turns outlast any stall fault. In lock-step, waiting longer cannot help. */
#define MAX_IDLE_TURNS 2000
#define QUIET_TURNS 3
/* Only the repair of a queue runs on another thread. */
#define REPAIR_POLL_US 50
#define REPAIR_PATIENCE_S 60

/* Returns the number of packets. */
static int
receive(struct trial *trial, uint16_t queue, uint16_t most)
{
	struct rte_mbuf *burst[MAX_BURST];
	uint16_t count;

	if (queue == trial->stopped_queue)
		return 0;
	count = rte_eth_rx_burst(trial->pair.receiver, queue, burst, most);
	if (count > most)
		return fail(EIO, "a burst of %u gave %u packets", most, count);
	for (uint16_t i = 0; i < count; i++) {
		TRY(judge_packet(trial, queue, burst[i]));
		/*
		 * The mbuf's fields are spoilt, to catch a driver that does not set them for the
		 * next packet.
		 */
		rte_pktmbuf_adj(burst[i], 1);
		burst[i]->packet_type = UINT32_MAX;
		if (trial->hoarding && !dice_one_in(&trial->pace, 4))
			trial->hoard[trial->hoarded++] = burst[i];
		else
			rte_pktmbuf_free(burst[i]);
	}
	trial->round.in_flight -= RTE_MIN(trial->round.in_flight, count);
	return count;
}

/* Gives each queue a burst, which is when it notices a failure or a repair. */
static int
visit_queues(struct trial *trial)
{
	struct rte_mbuf *none[1] = {NULL};
	int received = 0;

	for (uint16_t i = 0; i < trial->settings.tx_queues; i++)
		rte_eth_tx_burst(trial->pair.sender, i, none, 0);
	for (uint16_t i = 0; i < trial->settings.rx_queues; i++) {
		int ret = receive(trial, i, MAX_BURST);

		TRY(ret);
		received += ret;
	}
	return received;
}

/*
 * This neither steps the adapter nor draws random numbers, so its duration cannot change the run.
 */
static int
await_repair(struct trial *trial)
{
	uint64_t deadline = rte_get_timer_cycles() + REPAIR_PATIENCE_S * rte_get_timer_hz();
	struct books books;
	int received;

	trial->round.queue_will_fail = false;
	do {
		if (rte_get_timer_cycles() > deadline)
			return fail(ETIMEDOUT, "a queue did not recover from its error");
		rte_delay_us_sleep(REPAIR_POLL_US);
		received = visit_queues(trial);
		TRY(received);
		TRY(books_read(trial, &books));
	} while (received != 0 || books.recoveries == trial->round.opening.recoveries);
	return traffic_settle(trial);
}

/* Returns how much the adapter did. */
static int
step(struct trial *trial)
{
	int work = hca_sim_step();

	if (trial->round.queue_will_fail && hca_sim_count("faults") != trial->round.faults_before)
		TRY(await_repair(trial));
	return work;
}

int
traffic_settle(struct trial *trial)
{
	TRY(event_end(trial));
	for (int quiet = 0; quiet < QUIET_TURNS;) {
		int work = hca_sim_step(), received = visit_queues(trial);

		TRY(received);
		quiet = work == 0 && received == 0 ? quiet + 1 : 0;
	}
	trial->round.in_flight = 0;
	return 0;
}

static bool
should_be_refused(const struct shape *shape, const struct rte_mbuf *mbuf)
{
	for (; mbuf != NULL; mbuf = mbuf->next)
		if (mbuf->data_len == 0)
			return true;
	return shape->defect != SOUND && shape->defect != UNREGISTERED;
}

static int
prepare(struct trial *trial, const struct shape *shapes, struct rte_mbuf **burst, uint16_t count)
{
	uint16_t passed = rte_eth_tx_prepare(trial->pair.sender, shapes->queue, burst, count);
	uint16_t sound = 0;

	while (sound < count && !should_be_refused(&shapes[sound], burst[sound]))
		sound++;
	if (passed != sound)
		return fail(EIO, "tx_prepare passed %u packets from %u on, and not %u", passed,
			    shapes->id, sound);
	return 0;
}

/* Builds the next packets that go to one queue, and for which the receiver has room. */
static uint16_t
make_burst(struct trial *trial, struct rte_mbuf **burst, uint32_t most)
{
	const struct round *round = &trial->round;
	const struct shape *shapes = &round->shapes[round->sent];
	bool careless = round->event->loss == RECEIVER_LOSS;
	uint32_t frames = round->in_flight;
	uint16_t count;

	for (count = 0; count < most && shapes[count].queue == shapes->queue; count++) {
		frames += shape_frames(&shapes[count]);
		if (frames > trial->settings.window && !careless)
			break;
		burst[count] = packet_make(&trial->maker, &shapes[count]);
		if (burst[count] == NULL)
			break;
	}
	return count;
}

/* Returns the number of packets taken. */
static int
send_burst(struct trial *trial, uint32_t until)
{
	struct round *round = &trial->round;
	const struct shape *shapes = &round->shapes[round->sent];
	uint32_t most = dice_between(&trial->pace, 1, round->max_tx_burst);
	struct rte_mbuf *burst[MAX_BURST];
	uint16_t count = make_burst(trial, burst, RTE_MIN(most, until - round->sent)), taken;

	if (!trial->mlx5 && dice_one_in(&trial->pace, 4))
		TRY(prepare(trial, shapes, burst, count));
	taken = rte_eth_tx_burst(trial->pair.sender, shapes->queue, burst, count);
	rte_pktmbuf_free_bulk(burst + taken, count - taken);
	for (uint16_t i = 0; i < taken; i++)
		round->in_flight += shape_frames(&shapes[i]);
	round->sent += taken;
	digest(trial, taken);
	return taken;
}

static int
clean_up(struct trial *trial)
{
	uint16_t queue = dice_below(&trial->pace, trial->settings.tx_queues);
	int limit = DICE_PICK(&trial->pace, 0, 1, 5, 40);
	int freed = rte_eth_tx_done_cleanup(trial->pair.sender, queue, limit);

	if (freed < 0 || (limit != 0 && freed > limit))
		return fail(EIO, "tx_done_cleanup of %d packets returned %d", limit, freed);
	digest(trial, freed);
	return 0;
}

static int
send_until(struct trial *trial, uint32_t until)
{
	struct round *round = &trial->round;
	struct dice *dice = &trial->pace;

	for (unsigned int idle = 0; round->sent < until;) {
		/* Building long bursts for a full ring would only waste time. */
		int taken = send_burst(trial, idle != 0 ? round->sent + 1 : until);

		TRY(taken);
		idle = taken == 0 ? idle + 1 : 0;
		if (idle == MAX_IDLE_TURNS)
			return fail(EIO,
				    "traffic stands still at packet %u, with %u frames missing",
				    round->first_id + round->sent, round->in_flight);
		if (!trial->mlx5 && dice_one_in(dice, 16))
			TRY(clean_up(trial));
		if (taken == 0 || dice_one_in(dice, round->step_one_in))
			TRY(step(trial));
		for (uint16_t i = 0; i < trial->settings.rx_queues; i++)
			if (taken == 0 || dice_one_in(dice, round->poll_one_in))
				TRY(receive(trial, i, dice_between(dice, 1, round->max_rx_burst)));
	}
	return 0;
}

/* Changes a shape so that it avoids the bugs of net_mlx5 that the guide to test-hca lists. */
static void
spare_mlx5(struct shape *shape, const struct settings *settings)
{
	if (shape->network == NOT_IP)
		shape->payload = RTE_MAX(shape->payload, MLX5_MIN_PAYLOAD);
	if (shape->payload == 0)
		shape->mss = 0;
	shape->segs = RTE_MIN(shape->segs, settings->tx_descs / 3);
}

static void
plan_round(struct trial *trial, uint32_t count)
{
	struct round *round = &trial->round;
	struct dice *dice = &trial->plan;
	uint32_t turn_one_in = DICE_PICK(dice, 8, 64, 500);
	uint8_t queue = 0, destination = TO_RSS;

	*round = (struct round){.event = event_choose(trial), .first_id = trial->source.next_id};
	round->max_tx_burst = DICE_PICK(dice, 4, 32, 64, 64, MAX_BURST);
	round->max_rx_burst = DICE_PICK(dice, 4, 32, 64, 64, MAX_BURST);
	round->step_one_in = DICE_PICK(dice, 1, 2, 20);
	round->poll_one_in = DICE_PICK(dice, 1, 1, 3);
	for (uint32_t i = 0; i < count; i++) {
		struct shape shape = shape_next(&trial->source);

		if (i == 0 || dice_one_in(dice, turn_one_in)) {
			queue = dice_below(dice, trial->settings.tx_queues);
			destination = dice_one_in(dice, 8) ? TO_RULE : TO_RSS;
		}
		if (trial->mlx5)
			spare_mlx5(&shape, &trial->settings);
		shape.queue = queue;
		shape.destination = destination;
		round->shapes[round->count++] = shape;
	}
}

int
round_play(struct trial *trial, uint32_t count)
{
	struct round *round = &trial->round;

	plan_round(trial, count);
	if (dice_one_in(&trial->plan, 8) || trial->ahead) {
		/*
		 * The expected counters start at zero, so the audit also checks that this reset
		 * works.
		 */
		MUST(rte_eth_xstats_reset(trial->pair.sender));
		MUST(rte_eth_xstats_reset(trial->pair.receiver));
		MUST(rte_eth_stats_reset(trial->pair.sender));
		MUST(rte_eth_stats_reset(trial->pair.receiver));
	} else {
		TRY(books_read(trial, &round->opening));
	}
	TRY(send_until(trial, dice_below(&trial->plan, count)));
	TRY(round->event->begin(trial));
	TRY(send_until(trial, count));
	round->midway = round->opening;
	/* Some rounds are watched while packets that will be lost are still posted. */
	if (!trial->mlx5 && count % 2 != 0)
		TRY(books_read(trial, &round->midway));
	TRY(step(trial));
	TRY(traffic_settle(trial));
	return books_audit(trial);
}

int
traffic_die(struct trial *trial)
{
	plan_round(trial, MAX_ROUND);
	TRY(send_until(trial, MAX_BURST));
	TRY(inject(dice_one_in(&trial->plan, 2) ? "die" : "unplug"));
	hca_sim_step();
	TRY(send_burst(trial, MAX_ROUND));
	return 0;
}
