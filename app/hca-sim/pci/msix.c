/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <string.h>

#include "device/report.h"
#include "pci/msix.h"
#include "pci/proxy.h"

/* x86 takes interrupts at these addresses. qtest would write anywhere, our own BAR included. */
#define INTERRUPT_WINDOW 0xfee00000U
#define INTERRUPT_WINDOW_SIZE 0x100000U

void
msix_reset(struct msix *msix)
{
	*msix = (struct msix){0};
	for (unsigned int vector = 0; vector < MSIX_VECTORS; vector++)
		msix->table[vector][PCI_MSIX_ENTRY_VECTOR_CTRL] = PCI_MSIX_ENTRY_CTRL_MASKBIT;
}

void
msix_read(const struct msix *msix, uint32_t offset, uint8_t *bytes, uint32_t length)
{
	for (uint32_t i = 0; i < length; i++) {
		const uint32_t in_table = offset + i - MSIX_TABLE;
		const uint32_t in_bits = offset + i - MSIX_PENDING_BITS;

		if (in_table < sizeof(msix->table))
			bytes[i] = ((const uint8_t *)msix->table)[in_table];
		else if (in_bits < sizeof(msix->pending))
			bytes[i] = (uint8_t)(msix->pending >> 8 * in_bits);
	}
}

void
msix_write(struct msix *msix, uint32_t offset, const uint8_t *bytes, uint32_t length)
{
	for (uint32_t i = 0; i < length; i++)
		if (offset + i - MSIX_TABLE < sizeof(msix->table))
			((uint8_t *)msix->table)[offset + i - MSIX_TABLE] = bytes[i];
}

static uint32_t
entry_word(const struct msix *msix, unsigned int vector, unsigned int offset)
{
	uint32_t word;

	memcpy(&word, &msix->table[vector][offset], sizeof(word));
	return le32toh(word);
}

void
msix_deliver(struct msix *msix, unsigned int port, int qtest_fd)
{
	for (uint64_t left = msix->pending; left != 0; left &= left - 1) {
		const unsigned int vector = __builtin_ctzll(left);
		const uint32_t address = entry_word(msix, vector, PCI_MSIX_ENTRY_LOWER_ADDR);

		if (entry_word(msix, vector, PCI_MSIX_ENTRY_VECTOR_CTRL) &
		    PCI_MSIX_ENTRY_CTRL_MASKBIT)
			continue;
		if (address - INTERRUPT_WINDOW >= INTERRUPT_WINDOW_SIZE ||
		    entry_word(msix, vector, PCI_MSIX_ENTRY_UPPER_ADDR) != 0)
			report("rule broken", "mlx5_%u: MSI-X vector %u has no interrupt's address",
			       port, vector);
		else if (!proxy_write_word(qtest_fd, address,
					   entry_word(msix, vector, PCI_MSIX_ENTRY_DATA)))
			return;
		msix->pending &= ~(1ULL << vector);
	}
}
