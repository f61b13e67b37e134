/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/inbox.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SPINS_BEFORE_NAP 2000
#define NAP_NS 20000
#define NS_PER_S 1000000000ULL
#define STALL_NS (5 * NS_PER_S)
/*
 * A ring that is empty beyond this position goes back to its start, so that light traffic stays in
 * the CPU's cache.
 */
#define REWIND_POSITION 32768

/* A record never wraps. One of length zero stands for the unused rest of the ring. */
struct record {
	uint64_t length;
	uint8_t frame[];
};

uint64_t
wire_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void
wire_nap(void)
{
	nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

void
wire_ring(struct wire_bell *bell)
{
	if (atomic_exchange(&bell->state, WIRE_BELL_RUNG) == WIRE_BELL_SLEEPING)
		syscall(SYS_futex, &bell->state, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void
wire_wake_all(struct wire_shared *shared)
{
	for (unsigned int process = WIRE_FIRST_PROGRAM; process < WIRE_MAX_PROCESSES; process++)
		wire_ring(&shared->bells[process]);
}

static bool
try_lock(const struct wire_access *access, wire_lock_t *lock)
{
	uint32_t holder = WIRE_NOBODY;

	return atomic_load_explicit(lock, memory_order_relaxed) == WIRE_NOBODY &&
	       atomic_compare_exchange_strong(lock, &holder, access->process);
}

void
wire_lock(const struct wire_access *access, wire_lock_t *lock)
{
	for (unsigned int spins = 0; !try_lock(access, lock); spins++) {
		if (spins < SPINS_BEFORE_NAP)
			continue;
		if (access->on_contention != NULL)
			access->on_contention();
		wire_nap();
	}
}

void
wire_unlock(wire_lock_t *lock)
{
	atomic_store_explicit(lock, WIRE_NOBODY, memory_order_release);
}

static uint64_t
record_size(uint64_t length)
{
	return (length + 2 * sizeof(struct record) - 1) & ~(sizeof(struct record) - 1);
}

static struct record *
record_at(const struct wire_access *access, const struct wire_inbox *inbox, uint64_t position)
{
	uint8_t *ring = (uint8_t *)access->shared + inbox->ring_offset;

	return (struct record *)(ring + (position & (inbox->ring_size - 1)));
}

static uint64_t
bytes_to_end(const struct wire_inbox *inbox, uint64_t position)
{
	return inbox->ring_size - (position & (inbox->ring_size - 1));
}

/* Where the next record of this size begins. */
static uint64_t
next_position(const struct wire_inbox *inbox, uint64_t size)
{
	uint64_t head = inbox->head;
	uint64_t rest = bytes_to_end(inbox, head);

	return size <= rest ? head : head + rest;
}

int
wire_inbox_check_room(struct wire_inbox *inbox, uint32_t length)
{
	uint64_t size = record_size(length);
	uint64_t now_ns;

	if (next_position(inbox, size) + size - inbox->tail <= inbox->ring_size) {
		inbox->full_since_ns = 0;
		return 0;
	}
	now_ns = wire_now_ns();
	if (inbox->full_since_ns == 0)
		inbox->full_since_ns = now_ns;
	return now_ns - inbox->full_since_ns < STALL_NS ? -EAGAIN : -ETIMEDOUT;
}

void
wire_inbox_put_and_unlock(const struct wire_access *access, struct wire_inbox *inbox,
			  const void *frame, uint32_t length)
{
	struct wire_bell *bell = &access->shared->bells[inbox->reader];
	uint64_t size = record_size(length);
	uint64_t position = next_position(inbox, size);
	struct record *record = record_at(access, inbox, position);
	uint32_t sleeping = WIRE_BELL_SLEEPING;

	if (position != inbox->head)
		record_at(access, inbox, inbox->head)->length = 0;
	record->length = length;
	memcpy(record->frame, frame, length);
	/*
	 * This store is sequentially consistent, so no wake-up is lost: either a reader that is
	 * about to sleep sees the new head, or the test below sees it sleeping.
	 */
	inbox->head = position + size;
	wire_unlock(&inbox->lock);

	if (bell->state == WIRE_BELL_SLEEPING &&
	    atomic_compare_exchange_strong(&bell->state, &sleeping, WIRE_BELL_RUNG))
		syscall(SYS_futex, &bell->state, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void
rewind_if_empty(const struct wire_access *access, struct wire_inbox *inbox)
{
	if (!try_lock(access, &inbox->lock))
		return;
	if (wire_inbox_is_empty(inbox)) {
		inbox->head = 0;
		inbox->tail = 0;
	}
	wire_unlock(&inbox->lock);
}

const uint8_t *
wire_inbox_peek(const struct wire_access *access, struct wire_inbox *inbox, uint32_t *length)
{
	uint64_t tail = inbox->tail;
	const struct record *record;

	if (tail == inbox->head) {
		if (tail >= REWIND_POSITION)
			rewind_if_empty(access, inbox);
		return NULL;
	}
	record = record_at(access, inbox, tail);
	if (record->length == 0) {
		tail += bytes_to_end(inbox, tail);
		inbox->tail = tail;
		record = record_at(access, inbox, tail);
	}
	*length = (uint32_t)record->length;
	return record->frame;
}

void
wire_inbox_pop(const struct wire_access *access, struct wire_inbox *inbox)
{
	uint64_t tail = inbox->tail;

	tail += record_size(record_at(access, inbox, tail)->length);
	atomic_store_explicit(&inbox->tail, tail, memory_order_release);
}
