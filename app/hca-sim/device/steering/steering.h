/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow steering: the way of a received frame through a port's flow tables. */

#ifndef HCA_SIM_STEERING_H
#define HCA_SIM_STEERING_H

#include "device/queues/rq.h"
#include "device/steering/flow_table.h"

/* All zeros is a port without tables. */
struct steering {
	struct flow_table *root;
	/* If set, only this table's misses are left to the host. Any other table drops its own. */
	const struct flow_table *exit;
	struct flow_usage usage;
};

/*
 * Carries out the entries that the frame matches, and calls deliver() for each of their TIRs.
 * Returns false if the frame is left to the host, because its way ended in a miss.
 */
bool steering_receive(const struct steering *steering, struct arrival *arrival,
		      void (*deliver)(const struct tir *tir, struct arrival *arrival));

#endif /* HCA_SIM_STEERING_H */
