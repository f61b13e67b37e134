/* SPDX-License-Identifier: BSD-3-Clause */

/* Where the device meets the faults that the user has asked for. Call with the lock held. */

#ifndef HCA_SIM_FAULTS_H
#define HCA_SIM_FAULTS_H

#include "device/port.h"
#include "inject/plan.h"

/* The slow part of faults_due(). */
bool faults_take(struct inject_plan *plan, enum inject_occasion occasion, uint32_t ports,
		 struct inject_spec *due);

/*
 * Count an occasion, such as a WQE or a frame. Returns whether a fault is due on it. A lasting
 * fault is in force on return.
 */
static inline bool
faults_due(const struct port *port, enum inject_occasion occasion, struct inject_spec *due)
{
	return atomic_load_explicit(&port->plan->waiting[occasion], memory_order_relaxed) != 0 &&
	       faults_take(port->plan, occasion, 1U << port->index, due);
}

/* Decide whether the port is stalled, or its completions are late, in the round that starts. */
void faults_start_round(struct port *port);

#endif /* HCA_SIM_FAULTS_H */
