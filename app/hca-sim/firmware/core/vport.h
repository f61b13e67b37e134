/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's virtual port: its addresses, its MTU and its state. */

#ifndef HCA_SIM_FIRMWARE_CORE_VPORT_H
#define HCA_SIM_FIRMWARE_CORE_VPORT_H

#include "firmware/command.h"

/* The firmware's MTUs count the Ethernet header, a VLAN tag and the FCS. */
#define FW_MTU_OVERHEAD (WIRE_L2_OVERHEAD + WIRE_FCS_LEN)

/* Refuses a command that names another function's vport. */
int fw_check_own_vport(struct fw_command *command);

/* Refuses an MTU that the port cannot have. */
int fw_check_mtu(struct fw_command *command, uint64_t mtu);

/* Call after a change of function->config. */
void fw_configure_port(struct function *function);

#endif /* HCA_SIM_FIRMWARE_CORE_VPORT_H */
