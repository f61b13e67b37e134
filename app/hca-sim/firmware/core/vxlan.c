/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The UDP ports that a function has told the parser to take for VXLAN. The standard port is always
 * one: Linux adds it only once, but deletes it even after a reset.
 */

#include "device/packet/tunnel.h"
#include "firmware/dispatch.h"

#define VXLAN_UDP_PORT FIELD(0x70, 0x10)
#define OFFLOAD_CAPS_MAX_VXLAN_UDP_PORTS FIELD(0x30, 0x8)
#define MAX_PORTS 3 /* beside the standard one */

/* A free slot holds 0. */
static uint16_t udp_ports[WIRE_MAX_PORTS][MAX_PORTS];

static uint16_t *
find_slot(const struct function *function, uint16_t udp_port)
{
	uint16_t *slots = udp_ports[function->port->index];

	for (size_t i = 0; i < MAX_PORTS; i++)
		if (slots[i] == udp_port)
			return &slots[i];
	return NULL;
}

static int
add_vxlan_udp_dport(struct fw_command *command)
{
	const uint16_t udp_port = (uint16_t)ifc_get(command->in, VXLAN_UDP_PORT);
	uint16_t *slot = find_slot(command->function, 0);

	if (udp_port == VXLAN_PORT)
		return 0;
	if (udp_port == 0 || find_slot(command->function, udp_port) != NULL)
		return fw_refuse(command, FW_BAD_PARAM, "UDP port %u is not a new one", udp_port);
	if (slot == NULL)
		return fw_refuse(command, FW_LIM, "VXLAN has at most %d more ports", MAX_PORTS);
	*slot = udp_port;
	layers_add_vxlan_port(udp_port);
	return 0;
}

static void
free_slot(uint16_t *slot)
{
	if (*slot != 0)
		layers_remove_vxlan_port(*slot);
	*slot = 0;
}

static int
delete_vxlan_udp_dport(struct fw_command *command)
{
	const uint16_t udp_port = (uint16_t)ifc_get(command->in, VXLAN_UDP_PORT);
	uint16_t *slot = find_slot(command->function, udp_port);

	if (udp_port == VXLAN_PORT)
		return 0;
	if (udp_port == 0 || slot == NULL)
		return fw_refuse(command, FW_BAD_RES, "UDP port %u was not added", udp_port);
	free_slot(slot);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type == CAP_ETHERNET_OFFLOADS)
		ifc_set(page, OFFLOAD_CAPS_MAX_VXLAN_UDP_PORTS, 1 + MAX_PORTS);
}

static void
forget_ports(struct function *function)
{
	for (size_t i = 0; i < MAX_PORTS; i++)
		free_slot(&udp_ports[function->port->index][i]);
}

static const struct fw_handler handlers[] = {
	{0x827, "ADD_VXLAN_UDP_DPORT", add_vxlan_udp_dport, .flags = 0},
	{0x828, "DELETE_VXLAN_UDP_DPORT", delete_vxlan_udp_dport, .flags = FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe, .reset = forget_ports)
