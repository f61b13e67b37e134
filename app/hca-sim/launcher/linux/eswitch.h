/* SPDX-License-Identifier: BSD-3-Clause */

/* The addresses that a VF receives. */

#ifndef HCA_SIM_LAUNCHER_ESWITCH_H
#define HCA_SIM_LAUNCHER_ESWITCH_H

#include "launcher/launcher.h"

struct address_list {
	uint64_t macs[WIRE_VPORT_ADDRESSES];
	unsigned int count;
};

/* Make the list's addresses the ones that the VF receives. This empties the list. */
void eswitch_set_addresses(struct wire_vport *vport, struct address_list *list);

#endif /* HCA_SIM_LAUNCHER_ESWITCH_H */
