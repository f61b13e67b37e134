/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeps the addresses for which the embedded switch gives frames to a VF. */

#include "launcher/launcher.h"
#include "launcher/linux/eswitch.h"

static int
position_of(const struct address_list *list, uint64_t mac)
{
	for (unsigned int i = 0; i < list->count; i++) {
		if (list->macs[i] == mac)
			return (int)i;
	}
	return -1;
}

void
eswitch_set_addresses(struct wire_vport *vport, struct address_list *list)
{
	/*
	 * An address that stays keeps its slot, because other processes search the table meanwhile.
	 */
	for (unsigned int slot = 0; slot < vport->slots_in_use; slot++) {
		int position = position_of(list, vport->addresses[slot]);

		if (position < 0)
			vport->addresses[slot] = 0;
		else
			list->macs[position] = list->macs[--list->count];
	}
	for (unsigned int slot = 0; list->count > 0; slot++) {
		if (vport->addresses[slot] == 0)
			vport->addresses[slot] = list->macs[--list->count];
		if (slot >= vport->slots_in_use)
			vport->slots_in_use = slot + 1;
	}
}
