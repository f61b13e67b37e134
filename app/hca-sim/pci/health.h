/* SPDX-License-Identifier: BSD-3-Clause */

/* What befalls a function from outside: its link changes, it dies, or it is unplugged. */

#ifndef HCA_SIM_PCI_HEALTH_H
#define HCA_SIM_PCI_HEALTH_H

#include "pci/pci_function.h"

/* Takes in what the wire and the injected faults have done since the last call. */
void health_watch(struct pci_function *pci);

/* The firmware starts again from nothing. That revives a dead function, if it is plugged in. */
void health_restart(struct pci_function *pci);

#endif /* HCA_SIM_PCI_HEALTH_H */
