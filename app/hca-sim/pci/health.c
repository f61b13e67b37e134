/* SPDX-License-Identifier: BSD-3-Clause */

#include "pci/health.h"
#include "firmware/dispatch.h"
#include "pci/eq.h"

#define PORT_CHANGE_DOWN 1
#define PORT_CHANGE_ACTIVE 4
#define PORT_CHANGE_PORT FIELD(0x40, 0x4)

void
health_watch(struct pci_function *pci)
{
	struct function *function = &pci->function;
	const uint32_t deaths = function->port->plan->ports[function->port->index].deaths;

	if (!pci->dead && (function->wire_port->unplugged || deaths != pci->deaths)) {
		TRACE("mlx5_%u is dead", function->port->index);
		pci->dead = true;
		port_stop_queues(function->port);
	}
	pci->deaths = deaths;
	for (; pci->link_changes != function->wire_port->link_changes; pci->link_changes++) {
		uint8_t data[EVENT_DATA_SIZE] = {0};

		pci->link_up = !pci->link_up;
		ifc_set(VIEW_OF(data), PORT_CHANGE_PORT, 1);
		eq_raise(function, EVENT_PORT_CHANGE,
			 pci->link_up ? PORT_CHANGE_ACTIVE : PORT_CHANGE_DOWN, data);
	}
}

void
health_restart(struct pci_function *pci)
{
	/* The rings' memory may have other uses by now, so nothing may be flushed to them. */
	pci->dead = true;
	port_stop_queues(pci->function.port);
	function_reset(&pci->function);
	pci->function.state = FUNCTION_DISABLED;
	pci->commands_rung = 0;
	pci->dead = pci->function.wire_port->unplugged;
}
