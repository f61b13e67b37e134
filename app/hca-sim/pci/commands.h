/* SPDX-License-Identifier: BSD-3-Clause */

/* The command queue: a page of entries in the guest's memory, with chains of mailboxes. */

#ifndef HCA_SIM_PCI_COMMANDS_H
#define HCA_SIM_PCI_COMMANDS_H

#include "firmware/command.h"
#include "pci/pci_function.h"

#define COMMAND_LOG_SLOTS 5
#define COMMAND_LOG_ENTRY_SIZE 6

/* The status that Linux turns into this errno, or FW_OK if there is none. */
enum fw_status commands_status_of(uint32_t error);

/* Executes the commands whose doorbells have rung. Returns how many. */
unsigned int commands_run(struct pci_function *pci);

#endif /* HCA_SIM_PCI_COMMANDS_H */
