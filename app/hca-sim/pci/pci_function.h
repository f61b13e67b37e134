/* SPDX-License-Identifier: BSD-3-Clause */

/* A function, as the bus sees it. */

#ifndef HCA_SIM_PCI_PCI_FUNCTION_H
#define HCA_SIM_PCI_PCI_FUNCTION_H

#include "firmware/function.h"
#include "pci/msix.h"

struct pci_function {
	struct function function; /* first, for pci_function_of() */
	struct config config;
	struct msix msix;
	LIST_HEAD(, eq) eqs;

	uint32_t command_queue[2]; /* the high and low words of its address */
	uint32_t commands_rung;	   /* a bit for each slot */

	/* The fault "die" lasts until the driver starts again, and "unplug" for ever. */
	bool dead;
	/* What the function has noticed of the wire and of the faults. */
	uint32_t deaths;
	uint32_t link_changes;
	bool link_up;
};

static inline struct pci_function *
pci_function_of(struct function *function)
{
	return (struct pci_function *)function;
}

#endif /* HCA_SIM_PCI_PCI_FUNCTION_H */
