/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/hca_leftover.h"
#include "verbs/flow/hca_vxlan_port.h"

#define ADD_VXLAN_UDP_DPORT 0x827
#define IN_SIZE 16
#define IN_VXLAN_UDP_PORT HCA_IFC(0x70, 0x10)

struct hca_vxlan_port {
	struct hca_vxlan_port *next;
	struct hca_device *device;
	struct mlx5dv_devx_obj *object; /* NULL while the device is closed */
	unsigned int refs;
	uint16_t number;
};

static struct hca_vxlan_port **
find(struct hca_device *device, uint16_t number)
{
	struct hca_vxlan_port **link = &device->vxlan_ports;

	while (*link != NULL && (*link)->number != number)
		link = &(*link)->next;
	return link;
}

static int
attach(struct hca_vxlan_port *port)
{
	uint8_t in[IN_SIZE] = {0};

	hca_ifc_set(in, HCA_IFC_OPCODE, ADD_VXLAN_UDP_DPORT);
	hca_ifc_set(in, IN_VXLAN_UDP_PORT, port->number);
	return hca_devx_create(port->device, in, sizeof(in), &port->object, NULL,
			       "add a VXLAN port");
}

static void
detach(struct hca_vxlan_port *port)
{
	if (port->object != NULL)
		hca_leftover_destroy(port->device, hca_devx_destroy, port->object);
	port->object = NULL;
}

static int
add(struct hca_device *device, uint16_t number, struct hca_vxlan_port **added)
{
	struct hca_vxlan_port *port = malloc(sizeof(*port));
	int ret;

	if (port == NULL)
		return -ENOMEM;
	/* The adapter may have kept this very port from an earlier rule. */
	hca_leftovers_sweep(device, false);
	*port = (struct hca_vxlan_port){.device = device, .number = number};
	ret = device->context != NULL ? attach(port) : 0;
	if (ret == 0)
		*added = port;
	else
		free(port);
	return ret;
}

int
hca_vxlan_port_get(struct hca_device *device, uint16_t number, struct hca_vxlan_port **port)
{
	struct hca_vxlan_port **link = find(device, number);
	const int ret = *link != NULL ? 0 : add(device, number, link);

	if (ret != 0)
		return ret;
	*port = *link;
	(*port)->refs++;
	return 0;
}

void
hca_vxlan_port_put(struct hca_vxlan_port *port)
{
	if (port == NULL || --port->refs != 0)
		return;
	*find(port->device, port->number) = port->next;
	detach(port);
	free(port);
}

int
hca_vxlan_ports_attach(struct hca_device *device)
{
	int ret = 0;

	for (struct hca_vxlan_port *port = device->vxlan_ports; port != NULL && ret == 0;
	     port = port->next)
		ret = attach(port);
	return ret;
}

void
hca_vxlan_ports_detach(struct hca_device *device)
{
	for (struct hca_vxlan_port *port = device->vxlan_ports; port != NULL; port = port->next)
		detach(port);
}
