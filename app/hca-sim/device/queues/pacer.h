/* SPDX-License-Identifier: BSD-3-Clause */

/* A send queue's rate limit. */

#ifndef HCA_SIM_PACER_H
#define HCA_SIM_PACER_H

#include <stdbool.h>
#include <stdint.h>

/* A byte takes this long at 1 kbit/s. */
#define PACER_NS_PER_BYTE 8000000

/* A pacer that is all zeros sets no limit. Times are on the adapter's clock. */
struct pacer {
	uint32_t kbit_per_second;
	bool waiting;
	uint64_t free_at;
	uint64_t remainder; /* what the division left of the last WQE's time */
};

/* Whether the next WQE may go. A queue earns time while it waits, but not while it is empty. */
static inline bool
pacer_admits(struct pacer *pacer, uint64_t now)
{
	if (pacer->kbit_per_second == 0)
		return true;
	if (!pacer->waiting && pacer->free_at < now)
		pacer->free_at = now;
	pacer->waiting = true;
	return pacer->free_at <= now;
}

static inline void
pacer_charge(struct pacer *pacer, uint64_t bytes)
{
	uint64_t time = bytes * PACER_NS_PER_BYTE + pacer->remainder;

	if (pacer->kbit_per_second == 0)
		return;
	pacer->free_at += time / pacer->kbit_per_second;
	pacer->remainder = time % pacer->kbit_per_second;
}

#endif /* HCA_SIM_PACER_H */
