/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's one BAR: the initialisation segment, the MSI-X table and the UAR pages. */

#ifndef HCA_SIM_PCI_BAR_H
#define HCA_SIM_PCI_BAR_H

#include "pci/pci_function.h"

/* An access has up to 8 bytes, which are in the order of their addresses. */
void bar_read(const struct pci_function *pci, uint32_t offset, uint8_t *bytes, uint32_t length);
void bar_write(struct pci_function *pci, uint32_t offset, const uint8_t *bytes, uint32_t length);

#endif /* HCA_SIM_PCI_BAR_H */
