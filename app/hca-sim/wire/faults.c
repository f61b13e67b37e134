/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/faults.h"

#include <limits.h>
#include <string.h>
#include <sys/timerfd.h>

#include "wire/cable.h"
#include "wire/inbox.h"

#define HOLD_NS 2000000
/*
 * In lock-step, the next step releases a held frame, so that runs are repeatable. This time limit
 * only matters if the program never steps again.
 */
#define LOCKSTEP_HOLD_NS 900000000

static uint32_t
hold_ns(const struct wire_access *access)
{
	return access->shared->adapter.settings.lockstep ? LOCKSTEP_HOLD_NS : HOLD_NS;
}

static struct wire_held *
held_in(const struct wire_access *access, struct wire_lane lane)
{
	return &access->shared->junctions[lane.port].held[lane.from_tap];
}

/*
 * Start the timer at which the launcher releases held frames. A running timer is not restarted, or
 * a busy lane would delay a quiet lane's frame for ever.
 */
static void
alert_launcher(const struct wire_access *access)
{
	struct itimerspec timer;

	if (timerfd_gettime(access->timer_fd, &timer) == 0 && timer.it_value.tv_nsec != 0)
		return;
	timer = (struct itimerspec){.it_value.tv_nsec = hold_ns(access)};
	timerfd_settime(access->timer_fd, 0, &timer, NULL);
}

static void
hold(const struct wire_access *access, struct wire_held *held, const void *frame, uint32_t length)
{
	memcpy(held->frame, frame, length);
	held->due_ns = wire_now_ns() + hold_ns(access);
	held->length = length;
	alert_launcher(access);
}

/* Deliver the frame that the lane holds back. The caller holds the lane's lock. */
static void
release(const struct wire_access *access, struct wire_lane lane)
{
	struct wire_held *held = held_in(access, lane);

	if (held->length != 0)
		wire_cable_arrive(access, lane, held->frame, held->length);
	held->length = 0;
}

static void
garble(const struct wire_access *access, struct wire_lane lane, const void *frame, uint32_t length,
       uint64_t dice)
{
	uint64_t bit = dice % ((uint64_t)length * CHAR_BIT);
	uint8_t copy[WIRE_MAX_PORT_FRAME];

	memcpy(copy, frame, length);
	copy[bit / CHAR_BIT] ^= 1U << bit % CHAR_BIT;
	wire_cable_arrive(access, lane, copy, length);
}

static struct inject_passage
passage_of(const struct wire_access *access, struct wire_lane lane)
{
	int receiver = wire_lane_receiver(&access->shared->adapter.settings, lane);

	return (struct inject_passage){
		.senders = lane.from_tap ? 0 : 1U << lane.port,
		.receivers = receiver < 0 ? 0 : 1U << receiver,
		.overtakes = held_in(access, lane)->length != 0,
	};
}

static void
strike(const struct wire_access *access, struct wire_lane lane, const struct inject_strike *due,
       const void *frame, uint32_t length)
{
	_Atomic uint64_t *counters = access->shared->adapter.ports[lane.port].counters.cable;

	switch (due->spec.kind) {
	case INJECT_LOSE:
		counters[WIRE_CABLE_LOST]++;
		return;
	case INJECT_REORDER:
		counters[WIRE_CABLE_REORDERED]++;
		hold(access, held_in(access, lane), frame, length);
		return;
	case INJECT_DUPLICATE:
		counters[WIRE_CABLE_DUPLICATED]++;
		wire_cable_arrive(access, lane, frame, length);
		wire_cable_arrive(access, lane, frame, length);
		break;
	default:
		counters[WIRE_CABLE_GARBLED]++;
		garble(access, lane, frame, length, due->dice);
	}
	release(access, lane);
}

void
wire_faults_carry(const struct wire_access *access, struct wire_lane lane, const void *frame,
		  uint32_t length)
{
	struct wire_held *held = held_in(access, lane);
	struct inject_strike due;

	wire_lock(access, &held->lock);
	if (inject_take_on_cable(&access->shared->plan, passage_of(access, lane), &due)) {
		strike(access, lane, &due, frame, length);
	} else {
		wire_cable_arrive(access, lane, frame, length);
		release(access, lane);
	}
	wire_unlock(&held->lock);
}

static void
release_if_due(const struct wire_access *access, struct wire_lane lane, uint64_t now_ns)
{
	struct wire_held *held = held_in(access, lane);

	if (held->length == 0)
		return;
	wire_lock(access, &held->lock);
	if (held->due_ns <= now_ns)
		release(access, lane);
	else
		alert_launcher(access);
	wire_unlock(&held->lock);
}

static void
release_lanes(const struct wire_access *access, uint64_t now_ns)
{
	for (unsigned int port = 0; port < access->shared->adapter.settings.port_count; port++) {
		release_if_due(access, (struct wire_lane){port, false}, now_ns);
		release_if_due(access, (struct wire_lane){port, true}, now_ns);
	}
}

void
wire_faults_release_all(const struct wire_access *access)
{
	release_lanes(access, UINT64_MAX);
}

void
wire_faults_release_overdue(const struct wire_access *access)
{
	release_lanes(access, wire_now_ns());
}
