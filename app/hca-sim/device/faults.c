/* SPDX-License-Identifier: BSD-3-Clause */

#include "device/faults.h"

bool
faults_take(struct inject_plan *plan, enum inject_occasion occasion, uint32_t ports,
	    struct inject_spec *due)
{
	if (!inject_take(plan, occasion, ports, due))
		return false;
	device_host->fault_struck(due);
	return true;
}

static bool
spend_round(_Atomic uint32_t *rounds)
{
	uint32_t left = *rounds;

	/* If the exchange fails, a new fault has just replaced the count, which must stand. */
	if (left != 0 && left != INJECT_UNTIL_CLEAR)
		atomic_compare_exchange_strong(rounds, &left, left - 1);
	return left != 0;
}

void
faults_start_round(struct port *port)
{
	struct inject_port *state = &port->plan->ports[port->index];

	port->stalled[INJECT_TX] = spend_round(&state->stall_rounds[INJECT_TX]);
	port->stalled[INJECT_RX] = spend_round(&state->stall_rounds[INJECT_RX]);
	port->manner = (struct cq_manner){
		.late = spend_round(&state->late_rounds),
		.hostile = state->hostile,
		.wrap = state->wrap,
	};
}
