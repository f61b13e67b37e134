/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's configuration space. */

#ifndef HCA_SIM_PCI_CONFIG_H
#define HCA_SIM_PCI_CONFIG_H

#include <linux/pci_regs.h>
#include <stdbool.h>
#include <stdint.h>

#define BAR_SIZE (32U << 20)
#define MSIX_VECTORS 64
/* These are offsets in the BAR. */
#define MSIX_TABLE 0x2000
#define MSIX_PENDING_BITS 0x3000

struct config {
	uint8_t bytes[PCI_CFG_SPACE_SIZE];
	uint8_t writable[PCI_CFG_SPACE_SIZE]; /* a mask */
};

void config_reset(struct config *config, uint16_t device_id);

void config_read(const struct config *config, uint64_t offset, uint8_t *bytes, uint32_t length);
void config_write(struct config *config, uint64_t offset, const uint8_t *bytes, uint32_t length);

bool config_allows_dma(const struct config *config);
/* Whether MSI-X is enabled, and not masked as a whole. */
bool config_allows_interrupts(const struct config *config);

#endif /* HCA_SIM_PCI_CONFIG_H */
