/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's MSI-X table, and the interrupts that wait in it. */

#ifndef HCA_SIM_PCI_MSIX_H
#define HCA_SIM_PCI_MSIX_H

#include "pci/config.h"

struct msix {
	uint8_t table[MSIX_VECTORS][PCI_MSIX_ENTRY_SIZE];
	uint64_t pending; /* a bit for each vector */
};

void msix_reset(struct msix *msix);

/* The offset is in the BAR. Bytes outside the table and its pending bits are left alone. */
void msix_read(const struct msix *msix, uint32_t offset, uint8_t *bytes, uint32_t length);
void msix_write(struct msix *msix, uint32_t offset, const uint8_t *bytes, uint32_t length);

/* Sends what is pending and not masked. */
void msix_deliver(struct msix *msix, unsigned int port, int qtest_fd);

#endif /* HCA_SIM_PCI_MSIX_H */
