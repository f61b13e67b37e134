/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Steps the software adapter, on the caller's core or on another. From another core, packets and
 * CQEs reach the driver through a different cache, which is closer to a card's DMA.
 */

#ifndef TEST_HCA_BENCH_STEPPER_H
#define TEST_HCA_BENCH_STEPPER_H

/* Moves the steps to the first worker lcore. Fails if EAL has none. */
int stepper_start(void);

/* Returns when the adapter has taken one step. */
void stepper_step(void);

/* Ends the worker, if there is one. */
void stepper_stop(void);

#endif
