/* SPDX-License-Identifier: BSD-3-Clause */

#include "device/packet/bytes.h"
#include "verbs/doorbell.h"

/* A page has two registers, and BlueFlame alternates between the halves of each. */
#define FIRST_REGISTER 0x800
#define HALF_SIZE 256
#define HALVES 4
#define DOORBELL_SIZE 8

static uint8_t *
half(uint8_t *view, size_t index)
{
	return view + FIRST_REGISTER + index * HALF_SIZE;
}

enum doorbell_finding
doorbell_check(const struct doorbell *doorbell, const uint8_t *last_wqe)
{
	enum doorbell_finding finding = DOORBELL_SILENT;
	uint64_t expected = load_be64(last_wqe);

	for (size_t view = 0; view < 2 && doorbell->views[view] != NULL; view++) {
		for (size_t i = 0; i < HALVES; i++) {
			uint64_t value = load_be64(half(doorbell->views[view], i));

			if (value == expected)
				return DOORBELL_RUNG;
			if (value != 0)
				finding = DOORBELL_WRONG_VALUE;
		}
	}
	return finding;
}

void
doorbell_clear(const struct doorbell *doorbell)
{
	for (size_t view = 0; view < 2 && doorbell->views[view] != NULL; view++)
		for (size_t i = 0; i < HALVES; i++)
			memset(half(doorbell->views[view], i), 0, DOORBELL_SIZE);
}
