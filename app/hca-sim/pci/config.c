/* SPDX-License-Identifier: BSD-3-Clause */

#include "pci/config.h"

#define VENDOR_MELLANOX 0x15b3
#define CLASS_ETHERNET 0x0200
#define SUBSYSTEM 0x0007

/* Where the capabilities start. */
#define EXPRESS 0x60
#define MSIX 0x9c
#define VENDOR 0xc0

#define EXPRESS_VERSION 2
#define PAYLOAD_512 2
#define GEN3_X16 (PCI_EXP_LNKCAP_SLS_8_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT)
#define UP_TO_GEN3 \
	(PCI_EXP_LNKCAP2_SLS_2_5GB | PCI_EXP_LNKCAP2_SLS_5_0GB | PCI_EXP_LNKCAP2_SLS_8_0GB)

/*
 * The vendor's gateway to the chip's registers. Linux takes its semaphore by writing the ticket,
 * and then learns from a status of 0 that the model has no address space behind it.
 */
#define GATEWAY_CONTROL 0x4
#define GATEWAY_TICKET 0x8
#define GATEWAY_SEMAPHORE 0xc
#define GATEWAY_SIZE 0x18

static const struct config_register {
	uint8_t offset, size;
	uint32_t value, writable;
} registers[] = {
	{PCI_VENDOR_ID, 2, VENDOR_MELLANOX, 0},
	{PCI_COMMAND, 2, 0,
	 PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY | PCI_COMMAND_SERR |
		 PCI_COMMAND_INTX_DISABLE},
	{PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0},
	{PCI_CLASS_DEVICE, 2, CLASS_ETHERNET, 0},
	{PCI_CACHE_LINE_SIZE, 1, 0, UINT8_MAX},
	{PCI_BASE_ADDRESS_0, 4, 0, ~(BAR_SIZE - 1)},
	{PCI_SUBSYSTEM_VENDOR_ID, 2, VENDOR_MELLANOX, 0},
	{PCI_SUBSYSTEM_ID, 2, SUBSYSTEM, 0},
	{PCI_CAPABILITY_LIST, 1, EXPRESS, 0},
	{PCI_INTERRUPT_LINE, 1, 0, UINT8_MAX},

	{EXPRESS + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_EXP, 0},
	{EXPRESS + PCI_CAP_LIST_NEXT, 1, MSIX, 0},
	{EXPRESS + PCI_EXP_FLAGS, 2, EXPRESS_VERSION, 0},
	{EXPRESS + PCI_EXP_DEVCAP, 4, PAYLOAD_512 | PCI_EXP_DEVCAP_RBER, 0},
	{EXPRESS + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_RELAX_EN | PCI_EXP_DEVCTL_READRQ_512B,
	 PCI_EXP_DEVCTL_BCR_FLR - 1},
	{EXPRESS + PCI_EXP_LNKCAP, 4, GEN3_X16, 0},
	{EXPRESS + PCI_EXP_LNKSTA, 2, GEN3_X16, 0},
	{EXPRESS + PCI_EXP_LNKCAP2, 4, UP_TO_GEN3, 0},

	{MSIX + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX, 0},
	{MSIX + PCI_CAP_LIST_NEXT, 1, VENDOR, 0},
	{MSIX + PCI_MSIX_FLAGS, 2, MSIX_VECTORS - 1,
	 PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL},
	{MSIX + PCI_MSIX_TABLE, 4, MSIX_TABLE, 0},
	{MSIX + PCI_MSIX_PBA, 4, MSIX_PENDING_BITS, 0},

	{VENDOR + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_VNDR, 0},
	{VENDOR + PCI_CAP_FLAGS, 1, GATEWAY_SIZE, 0},
	{VENDOR + GATEWAY_CONTROL, 4, 0, UINT16_MAX},
	{VENDOR + GATEWAY_TICKET, 4, 1, 0},
	{VENDOR + GATEWAY_SEMAPHORE, 4, 0, UINT32_MAX},
};

static void
put_register(struct config *config, const struct config_register *reg)
{
	for (unsigned int i = 0; i < reg->size; i++) {
		config->bytes[reg->offset + i] = (uint8_t)(reg->value >> 8 * i);
		config->writable[reg->offset + i] = (uint8_t)(reg->writable >> 8 * i);
	}
}

void
config_reset(struct config *config, uint16_t device_id)
{
	*config = (struct config){0};
	for (unsigned int i = 0; i < sizeof(registers) / sizeof(registers[0]); i++)
		put_register(config, &registers[i]);
	put_register(config, &(struct config_register){PCI_DEVICE_ID, 2, device_id, 0});
}

void
config_read(const struct config *config, uint64_t offset, uint8_t *bytes, uint32_t length)
{
	for (uint32_t i = 0; i < length; i++)
		bytes[i] = offset + i < PCI_CFG_SPACE_SIZE ? config->bytes[offset + i] : UINT8_MAX;
}

void
config_write(struct config *config, uint64_t offset, const uint8_t *bytes, uint32_t length)
{
	for (uint32_t i = 0; i < length && offset + i < PCI_CFG_SPACE_SIZE; i++) {
		const uint8_t mask = config->writable[offset + i];

		config->bytes[offset + i] = (config->bytes[offset + i] & ~mask) | (bytes[i] & mask);
	}
}

bool
config_allows_dma(const struct config *config)
{
	return config->bytes[PCI_COMMAND] & PCI_COMMAND_MASTER;
}

bool
config_allows_interrupts(const struct config *config)
{
	const unsigned int flags = config->bytes[MSIX + PCI_MSIX_FLAGS + 1] << 8;

	return config_allows_dma(config) && (flags & PCI_MSIX_FLAGS_ENABLE) &&
	       !(flags & PCI_MSIX_FLAGS_MASKALL);
}
