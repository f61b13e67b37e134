/* SPDX-License-Identifier: BSD-3-Clause */

/* What Pktgen asks of a driver. "Newer" is Pktgen 26.02, as against 23.06. */

#ifndef TEST_HCA_HABITS_H
#define TEST_HCA_HABITS_H

#include <stdbool.h>
#include <stdint.h>

#define HABIT_JUMBO_MTU 9216
#define HABIT_MAX_POOLS 3

struct habit {
	const char *name;
	/* The port. */
	bool newer;
	bool jumbo;
	/* The packets. Lengths are spread evenly over each pool. */
	uint16_t shortest, longest;
	uint16_t extra_pools;
	bool ipv6_as_ipv4; /* IPv6 with the flags and l3_len of IPv4 */
};

struct habit_cable {
	uint16_t sender, receiver;
	uint32_t timeout_s;
};

/* Sends the habit's packets between two started ports, checks the outcome, and stops the sender. */
int habit_play(const struct habit *habit, const struct habit_cable *cable);

#endif
