/* SPDX-License-Identifier: BSD-3-Clause */

/* Event queues: how a function tells its driver of completions, commands and all else. */

#ifndef HCA_SIM_PCI_EQ_H
#define HCA_SIM_PCI_EQ_H

#include "pci/pci_function.h"

#define OPCODE_DESTROY_EQ 0x302

/* From enum mlx5_event in Linux's mlx5/device.h. */
enum event_type {
	EVENT_COMPLETION = 0x00,
	EVENT_PORT_CHANGE = 0x09,
	EVENT_COMMAND = 0x0a,
};

/* These have the contracts of notify() and raise() in struct firmware_host. */
void eq_notify(struct function *function, uint32_t eqn, uint32_t cqn);
void eq_raise(struct function *function, uint8_t type, uint8_t subtype,
	      const uint8_t data[EVENT_DATA_SIZE]);

/* DESTROY_EQ for a dead function, whose CQs stay. The EQ gets no more events. */
void eq_forget(struct pci_function *pci, struct view in);

bool eq_is_subscribed(const struct pci_function *pci, uint8_t type);

/* The word that was written to a UAR has the EQ's number, and its consumer index. */
void eq_doorbell(struct pci_function *pci, uint32_t uar, uint32_t word, bool arm);

#endif /* HCA_SIM_PCI_EQ_H */
