/* SPDX-License-Identifier: BSD-3-Clause */

/* Seeded random numbers. rte_rand() will not do: it has one stream, and drivers use it too. */

#ifndef TEST_HCA_DICE_H
#define TEST_HCA_DICE_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_common.h>

struct dice {
	uint64_t state;
};

/* SplitMix64's output function, which also serves for digests. */
static inline uint64_t
scramble(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static inline uint64_t
dice_roll(struct dice *dice)
{
	dice->state += UINT64_C(0x9e3779b97f4a7c15);
	return scramble(dice->state);
}

static inline uint32_t
dice_below(struct dice *dice, uint32_t limit)
{
	return (dice_roll(dice) >> 32) * limit >> 32;
}

/* Both ends are included. */
static inline uint32_t
dice_between(struct dice *dice, uint32_t low, uint32_t high)
{
	return low + dice_below(dice, high - low + 1);
}

static inline bool
dice_one_in(struct dice *dice, uint32_t count)
{
	return dice_below(dice, count) == 0;
}

#define DICE_PICK(dice, ...) \
	((const uint32_t[]){__VA_ARGS__}[dice_below(dice, RTE_DIM(((uint32_t[]){__VA_ARGS__})))])

#endif
