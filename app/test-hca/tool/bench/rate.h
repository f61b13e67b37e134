/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets per second across a cable, from the first of two ports to the second. */

#ifndef TEST_HCA_BENCH_RATE_H
#define TEST_HCA_BENCH_RATE_H

#include "traffic.h"

/* Starts the ports, measures, prints the result and closes them. */
int bench_rate(const struct bench_traffic *traffic, const struct port_settings *settings,
	       uint32_t seconds);

#endif
