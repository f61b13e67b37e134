/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * QEMU's side of the bus. x-pci-proxy-dev forwards the accesses to a function, and qtest's socket
 * carries interrupts. Both protocols are private to QEMU, and only this file knows them.
 */

#ifndef HCA_SIM_PCI_PROXY_H
#define HCA_SIM_PCI_PROXY_H

#include <stdbool.h>
#include <stdint.h>

#include "pci/ram.h"

enum proxy_kind {
	PROXY_NOTHING, /* for the card to do */
	PROXY_RAM_MAP,
	PROXY_CONFIG_READ,
	PROXY_CONFIG_WRITE,
	PROXY_BAR_READ,
	PROXY_BAR_WRITE,
	PROXY_RESET,
};

struct proxy_request {
	enum proxy_kind kind;
	uint64_t address; /* an offset in config space, or else a physical address */
	uint32_t length;  /* 1, 2, 4 or 8 */
	uint8_t bytes[8]; /* what is written, in the order of their addresses */
	/* The receiver closes the regions' descriptors. */
	unsigned int region_count;
	struct ram_region regions[RAM_MAX_REGIONS];
};

/* Returns 0, -EPIPE once QEMU has gone, or another negative errno. */
int proxy_receive(int fd, struct proxy_request *request);

/* The guest's CPU stands still until the answer, which a read finds in request->bytes. */
int proxy_answer(int fd, const struct proxy_request *request);

/* Writes a word to the guest's bus. Returns false if QEMU cannot take that now. */
bool proxy_write_word(int qtest_fd, uint32_t address, uint32_t value);

/* Reads QEMU's acknowledgements. Returns 0, -EPIPE once it has gone, or -EPROTO for a refusal. */
int proxy_drain(int qtest_fd);

#endif /* HCA_SIM_PCI_PROXY_H */
