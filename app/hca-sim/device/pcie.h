/* SPDX-License-Identifier: BSD-3-Clause */

/* The bytes that would cross a card's PCIe link. The guide's page on the device has the method. */

#ifndef HCA_SIM_PCIE_H
#define HCA_SIM_PCIE_H

#include <stdint.h>
#include <sys/param.h>

#define PCIE_MAX_PAYLOAD 256
#define PCIE_MAX_READ_REQUEST 512
#define PCIE_REQUEST_OVERHEAD 24
#define PCIE_COMPLETION_OVERHEAD 20
#define PCIE_WORD_SIZE 4
#define PCIE_DOORBELL_SIZE 8
#define PCIE_EVENT_ENTRY_SIZE 64

struct pcie {
	uint64_t to_device;
	uint64_t to_host;
};

/* The bus carries whole words, split into packets that each add the overhead. */
static inline uint64_t
pcie_packets(uint64_t length, uint64_t overhead)
{
	return roundup(length, PCIE_WORD_SIZE) + howmany(length, PCIE_MAX_PAYLOAD) * overhead;
}

/* The device writes host memory. */
static inline void
pcie_write(struct pcie *pcie, uint64_t length)
{
	pcie->to_host += pcie_packets(length, PCIE_REQUEST_OVERHEAD);
}

/* The device reads host memory. */
static inline void
pcie_read(struct pcie *pcie, uint64_t length)
{
	pcie->to_host += howmany(length, PCIE_MAX_READ_REQUEST) * PCIE_REQUEST_OVERHEAD;
	pcie->to_device += pcie_packets(length, PCIE_COMPLETION_OVERHEAD);
}

static inline void
pcie_doorbell(struct pcie *pcie)
{
	pcie->to_device += pcie_packets(PCIE_DOORBELL_SIZE, PCIE_REQUEST_OVERHEAD);
}

/* An interrupt costs an event queue entry and an MSI-X message. */
static inline void
pcie_interrupt(struct pcie *pcie)
{
	pcie_write(pcie, PCIE_EVENT_ENTRY_SIZE);
	pcie_write(pcie, PCIE_WORD_SIZE);
}

#endif /* HCA_SIM_PCIE_H */
