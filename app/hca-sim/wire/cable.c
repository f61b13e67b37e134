/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/cable.h"

#include <errno.h>
#include <net/ethernet.h>
#include <netpacket/packet.h>
#include <sys/socket.h>

#include "wire/capture.h"
#include "wire/faults.h"
#include "wire/inbox.h"

#define BROADCAST_MAC 0xffffffffffffULL

/* Where an arriving frame goes: to a locked inbox, nowhere, or else to the netdev. */
struct destination {
	struct wire_inbox *inbox;
	bool dropped;
};

/* A frame, and the room that it needs in an inbox. */
struct need {
	const void *frame;
	uint32_t length;
	uint32_t spare; /* room beyond its length */
	bool can_wait;
};

static struct need
need_of(const struct wire_access *access, const void *frame, uint32_t length)
{
	return (struct need){
		.frame = frame, .length = length, .can_wait = access->process != WIRE_LAUNCHER};
}

static void
drop(struct destination *to, _Atomic uint64_t *counter)
{
	to->dropped = true;
	(*counter)++;
}

static bool
fits_mtu(const struct wire_port *port, uint32_t length)
{
	return length <= port->mtu + WIRE_L2_OVERHEAD;
}

static enum wire_cast
cast_of(const uint8_t *frame)
{
	if ((frame[0] & 1) == 0)
		return WIRE_UNICAST;
	return wire_mac_value(frame) == BROADCAST_MAC ? WIRE_BROADCAST : WIRE_MULTICAST;
}

static void
count(struct wire_traffic *traffic, const void *frame, uint32_t length)
{
	enum wire_cast cast = cast_of(frame);

	traffic->packets[cast]++;
	traffic->bytes[cast] += length;
}

static void
count_size(struct wire_counters *counters, uint32_t length)
{
	for (unsigned int range = 0; range < WIRE_SIZE_RANGES; range++) {
		if (length + WIRE_FCS_LEN <= wire_size_limit(range)) {
			counters->rx_sizes[range]++;
			return;
		}
	}
}

static bool
take_fault(struct wire_junction *junction, enum wire_fault fault)
{
	uint32_t left = junction->faults[fault];

	while (left > 0) {
		if (atomic_compare_exchange_weak(&junction->faults[fault], &left, left - 1))
			return true;
	}
	return false;
}

/* Whether the embedded switch gives the frame to this VF. */
static bool
vf_wants(const struct wire_port *state, const struct wire_vport *vport, const void *frame)
{
	uint64_t destination = wire_mac_value(frame);
	enum wire_cast cast = cast_of(frame);

	if (destination == state->mac || cast == WIRE_BROADCAST || vport->promiscuous ||
	    (cast == WIRE_MULTICAST && vport->all_multicast))
		return true;
	for (unsigned int slot = 0; destination != 0 && slot < vport->slots_in_use; slot++) {
		if (vport->addresses[slot] == destination)
			return true;
	}
	return false;
}

static bool
inject(const struct wire_access *access, uint32_t ifindex, const void *frame, uint32_t length)
{
	struct sockaddr_ll to = {.sll_family = AF_PACKET, .sll_ifindex = (int)ifindex};
	ssize_t sent;

	do {
		sent = sendto(access->inject_fd, frame, length, 0, (struct sockaddr *)&to,
			      sizeof(to));
	} while (sent < 0 && errno == EINTR);
	return sent >= 0;
}

/* Returns 0, or -EAGAIN if the first open inbox from `first` on is full. */
static int
find_inbox(const struct wire_access *access, unsigned int port, unsigned int first,
	   struct need need, struct destination *to)
{
	struct wire_junction *junction = &access->shared->junctions[port];

	for (uint32_t open = junction->open_inboxes >> first << first; open != 0;
	     open &= open - 1) {
		struct wire_inbox *inbox = &junction->inboxes[__builtin_ctz(open)];
		int ret;

		wire_lock(access, &inbox->lock);
		if (inbox->reader == WIRE_NOBODY) {
			wire_unlock(&inbox->lock);
			continue;
		}
		ret = wire_inbox_check_room(inbox, need.length + need.spare);
		if (ret == 0) {
			to->inbox = inbox;
			return 0;
		}
		wire_unlock(&inbox->lock);
		if (ret == -ETIMEDOUT || !need.can_wait) {
			drop(to, &access->shared->adapter.ports[port].counters.rx_stalled);
			return 0;
		}
		if (inbox->reader != access->process)
			wire_nap();
		return -EAGAIN;
	}
	return 0;
}

static void
deliver(const struct wire_access *access, unsigned int port, const struct destination *to,
	const void *frame, uint32_t length)
{
	const struct wire_junction *junction = &access->shared->junctions[port];
	struct wire_counters *counters = &access->shared->adapter.ports[port].counters;

	if (to->inbox != NULL)
		wire_inbox_put_and_unlock(access, to->inbox, frame, length);
	else if (to->dropped)
		return;
	else if (junction->configured)
		counters->rx_no_rule++;
	else if (!inject(access, junction->netdev_ifindex, frame, length))
		counters->rx_refused++;
}

/*
 * The inbox is checked for room first, so that a frame which has to be sent again is captured and
 * counted only once.
 */
static int
carry_to_port(const struct wire_access *access, unsigned int port, struct need need, bool capture)
{
	const void *frame = need.frame;
	uint32_t length = need.length;
	struct wire_junction *junction = &access->shared->junctions[port];
	struct wire_port *state = &access->shared->adapter.ports[port];
	struct wire_counters *counters = &state->counters;
	struct destination to = {0};
	bool link_up = state->link_up;

	if (!link_up) {
		drop(&to, &counters->rx_link_down);
	} else if (take_fault(junction, WIRE_FAULT_CORRUPT)) {
		drop(&to, &counters->rx_corrupt);
	} else if (!fits_mtu(state, length)) {
		drop(&to, &counters->rx_oversize);
	} else {
		if (take_fault(junction, WIRE_FAULT_CONGEST))
			drop(&to, &counters->rx_congested);
		else if (access->shared->adapter.settings.vf &&
			 !vf_wants(state, &junction->vport, frame))
			drop(&to, &counters->rx_unwanted);
		else if (find_inbox(access, port, 0, need, &to) < 0)
			return -EAGAIN;
		count(&counters->rx, frame, length);
	}

	if (capture)
		wire_capture(access, frame, length);
	if (link_up)
		count_size(counters, length);
	if (!to.dropped)
		count(&counters->rx_function, frame, length);
	deliver(access, port, &to, frame, length);
	return 0;
}

static int
carry(const struct wire_access *access, struct wire_lane lane, struct need need, bool capture)
{
	struct wire_shared *shared = access->shared;
	int receiver = wire_lane_receiver(&shared->adapter.settings, lane);

	if (receiver >= 0)
		return carry_to_port(access, receiver, need, capture);
	if (capture)
		wire_capture(access, need.frame, need.length);
	if (!inject(access, shared->junctions[lane.port].tap_ifindex, need.frame, need.length))
		shared->adapter.ports[lane.port].counters.tx_refused++;
	return 0;
}

void
wire_cable_arrive(const struct wire_access *access, struct wire_lane lane, const void *frame,
		  uint32_t length)
{
	carry(access, lane, (struct need){.frame = frame, .length = length}, false);
}

/*
 * The inbox is checked for room first, so that a frame which has to be sent again counts only once
 * towards the faults' triggers.
 */
static int
carry_past_faults(const struct wire_access *access, struct wire_lane lane, struct need need)
{
	int receiver = wire_lane_receiver(&access->shared->adapter.settings, lane);
	struct destination to = {0};

	need.spare = WIRE_FAULTS_ROOM;
	if (receiver >= 0 && need.can_wait && find_inbox(access, receiver, 0, need, &to) < 0)
		return -EAGAIN;
	if (to.inbox != NULL)
		wire_unlock(&to.inbox->lock);
	wire_capture(access, need.frame, need.length);
	if (!to.dropped)
		wire_faults_carry(access, lane, need.frame, need.length);
	return 0;
}

static int
enter(const struct wire_access *access, struct wire_lane lane, const void *frame, uint32_t length)
{
	if (wire_faults_concern(access->shared, lane, length))
		return carry_past_faults(access, lane, need_of(access, frame, length));
	return carry(access, lane, need_of(access, frame, length), true);
}

int
wire_cable_send(const struct wire_access *access, unsigned int port, const void *frame,
		uint32_t length)
{
	struct wire_port *state = &access->shared->adapter.ports[port];

	if (!state->link_up) {
		state->counters.tx_link_down++;
		return 0;
	}
	if (length < ETHER_HDR_LEN || !fits_mtu(state, length)) {
		state->counters.tx_bad_length++;
		return 0;
	}
	if (enter(access, (struct wire_lane){.port = port}, frame, length) < 0)
		return -EAGAIN;
	count(&state->counters.tx, frame, length);
	return 0;
}

void
wire_cable_from_tap(const struct wire_access *access, unsigned int port, const void *frame,
		    uint32_t length)
{
	enter(access, (struct wire_lane){.port = port, .from_tap = true}, frame, length);
}

int
wire_cable_loop_back(const struct wire_access *access, unsigned int port, const void *frame,
		     uint32_t length)
{
	struct destination to = {0};

	if (find_inbox(access, port, 0, need_of(access, frame, length), &to) < 0)
		return -EAGAIN;
	wire_capture(access, frame, length);
	if (to.inbox != NULL)
		wire_inbox_put_and_unlock(access, to.inbox, frame, length);
	return 0;
}

bool
wire_cable_pass_to_program(const struct wire_access *access, unsigned int port, unsigned int inbox,
			   const void *frame, uint32_t length)
{
	struct destination to = {0};

	while (find_inbox(access, port, inbox + 1, need_of(access, frame, length), &to) == -EAGAIN)
		;
	if (to.inbox != NULL)
		wire_inbox_put_and_unlock(access, to.inbox, frame, length);
	return to.inbox != NULL || to.dropped;
}

void
wire_cable_pass_on(const struct wire_access *access, unsigned int port, unsigned int inbox,
		   const void *frame, uint32_t length)
{
	if (!wire_cable_pass_to_program(access, port, inbox, frame, length))
		deliver(access, port, &(struct destination){0}, frame, length);
}
