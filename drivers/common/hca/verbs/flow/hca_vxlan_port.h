/* SPDX-License-Identifier: BSD-3-Clause */

/* UDP ports beside 4789 on which the adapter parses VXLAN, for as long as a rule needs them. */

#ifndef HCA_VXLAN_PORT_H
#define HCA_VXLAN_PORT_H

#include <stdint.h>

struct hca_device;
struct hca_vxlan_port;

/* It needs DevX. */
int hca_vxlan_port_get(struct hca_device *device, uint16_t number, struct hca_vxlan_port **port);
/* Accepts NULL. */
void hca_vxlan_port_put(struct hca_vxlan_port *port);

/* Rules outlive the device's context, so its closing takes their ports off the adapter. */
void hca_vxlan_ports_detach(struct hca_device *device);
int hca_vxlan_ports_attach(struct hca_device *device);

#endif /* HCA_VXLAN_PORT_H */
