/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "verbs/engine.h"
#include "device/faults.h"

static int
announce(const struct inject_spec *spec)
{
	int ret = inject_needs_launcher(spec) ? wire_carry_out_plan() : 0;

	TRACE("fault %s on ports %#x", inject_kind_name(spec->kind), spec->ports);
	engine_watch_ports();
	return ret;
}

int
faults_add(const char *text)
{
	const struct wire_adapter *adapter = engine_adapter();
	char message[INJECT_MESSAGE_SIZE];
	struct inject_spec spec;
	int ret;

	if (adapter == NULL)
		return -errno;
	ret = inject_add_text(wire_plan(), text, adapter->settings.port_count, &spec, message);
	if (ret < 0) {
		report("error", "fault '%.60s': %s", text, message);
		return ret;
	}
	return spec.occasions == 0 ? announce(&spec) : 0;
}

bool
faults_take(enum inject_occasion occasion, uint32_t ports, struct inject_spec *due)
{
	if (!inject_take(wire_plan(), occasion, ports, due))
		return false;
	announce(due);
	return true;
}

static bool
spend_round(_Atomic uint32_t *rounds)
{
	uint32_t left = *rounds;

	/* If this fails, a new request has just replaced the count. */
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
