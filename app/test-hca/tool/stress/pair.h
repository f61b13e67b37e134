/* SPDX-License-Identifier: BSD-3-Clause */

/* What the stress tests ask of two ports on one cable. */

#ifndef TEST_HCA_PAIR_H
#define TEST_HCA_PAIR_H

#include <rte_errno.h>
#include <rte_ethdev.h>

#include "tool/commands.h"

struct pair {
	uint16_t sender, receiver;
};

int pair_find(struct pair *pair);
/* The ports must be stopped. */
int pair_close(const struct pair *pair);

/* Sends frames for reference_address(destination) to a queue, with the destination as mark. */
int pair_steer(const struct pair *pair, uint8_t destination, uint16_t queue,
	       struct rte_flow **flow);

/* Makes one change to the receiver's filters, which lets the same test frames through. */
int pair_change_filter(const struct pair *pair, uint32_t choice);

#endif
