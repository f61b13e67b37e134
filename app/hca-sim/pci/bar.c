/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "device/packet/bytes.h"
#include "firmware/object.h"
#include "firmware/queues/doorbell.h"
#include "pci/bar.h"
#include "pci/commands.h"
#include "pci/eq.h"
#include "pci/health.h"

/* struct mlx5_init_seg, in Linux's mlx5/device.h. Its other words read as 0: ready and healthy. */
enum init_segment {
	FW_REV = 0x0,
	CMDIF_REV_FW_SUB = 0x4,
	CMDQ_ADDR_H = 0x10,
	CMDQ_ADDR_L_SZ = 0x14,
	CMD_DBELL = 0x18,
	INTERNAL_TIMER_H = 0x1000,
	INTERNAL_TIMER_L = 0x1004,
	HEALTH_COUNTER = 0x1010,
	REAL_TIME_H = 0x1040,
	REAL_TIME_L = 0x1044,
};

enum uar_register {
	UAR_ARM_CQ = 0x20,
	UAR_ARM_EQ = 0x40,
	UAR_UPDATE_EQ = 0x48,
	UAR_FIRST_BLUEFLAME = 0x800,
};

#define FIRST_UAR_OFFSET 0x10000
#define BLUEFLAME_BUFFER_SIZE 0x100
#define DOORBELL_SIZE 8
#define WORD_SIZE 4
#define COMMAND_INTERFACE_REVISION 5
#define CMDQ_ADDRESS_MASK 0xfffff000U
#define NIC_INTERFACE_MASK 0x700U
#define NIC_INTERFACE_DISABLED 0x100U
#define NS_PER_S 1000000000
#define NS_PER_HEARTBEAT 1000000

static uint32_t
read_word(const struct pci_function *pci, uint32_t offset)
{
	const struct port *port = pci->function.port;
	const uint16_t *firmware = port->model->firmware;
	const uint64_t now = wire_now_ns();

	switch (offset) {
	case FW_REV:
		return (uint32_t)firmware[1] << 16 | firmware[0];
	case CMDIF_REV_FW_SUB:
		return COMMAND_INTERFACE_REVISION << 16 | firmware[2];
	case CMDQ_ADDR_H:
		return pci->command_queue[0];
	case CMDQ_ADDR_L_SZ:
		return pci->command_queue[1] | (pci->dead ? NIC_INTERFACE_DISABLED : 0) |
		       COMMAND_LOG_SLOTS << 4 | COMMAND_LOG_ENTRY_SIZE;
	case INTERNAL_TIMER_H:
		return (uint32_t)((now + port->clock_offset) >> 32);
	case INTERNAL_TIMER_L:
		return (uint32_t)(now + port->clock_offset);
	case HEALTH_COUNTER:
		return (uint32_t)(now / NS_PER_HEARTBEAT) & 0xffffff;
	case REAL_TIME_H:
		return (uint32_t)(now / NS_PER_S);
	case REAL_TIME_L:
		return (uint32_t)(now % NS_PER_S);
	default:
		return 0;
	}
}

void
bar_read(const struct pci_function *pci, uint32_t offset, uint8_t *bytes, uint32_t length)
{
	uint8_t words[DOORBELL_SIZE + WORD_SIZE];
	const uint32_t skipped = offset % WORD_SIZE;

	for (uint32_t done = 0; done < skipped + length; done += WORD_SIZE)
		store_be32(words + done, read_word(pci, offset - skipped + done));
	memcpy(bytes, words + skipped, length);
	msix_read(&pci->msix, offset, bytes, length);
}

/* Returns whether the segment has such a register. */
static bool
write_init_segment(struct pci_function *pci, uint32_t offset, uint32_t word)
{
	switch (offset) {
	case CMDQ_ADDR_H:
		pci->command_queue[0] = word;
		return true;
	case CMDQ_ADDR_L_SZ:
		/* A new command queue means a new driver, which knows nothing of the old state. */
		health_restart(pci);
		pci->command_queue[1] = word & CMDQ_ADDRESS_MASK;
		pci->dead |= (word & NIC_INTERFACE_MASK) != 0;
		return true;
	case CMD_DBELL:
		pci->commands_rung |= word;
		return true;
	default:
		return false;
	}
}

/* Returns whether a UAR has such a register. */
static bool
write_uar(struct pci_function *pci, uint32_t uar, uint32_t offset, const uint8_t *bytes,
	  uint32_t length)
{
	if ((offset == UAR_ARM_EQ || offset == UAR_UPDATE_EQ) && length == WORD_SIZE) {
		eq_doorbell(pci, uar, load_be32(bytes), offset == UAR_ARM_EQ);
		return true;
	}
	if (pci->dead)
		return true;
	/* The rest of a BlueFlame copy is ignored, as on a busy card: the ring has the same bytes.
	 */
	if (offset >= UAR_FIRST_BLUEFLAME && offset % BLUEFLAME_BUFFER_SIZE != 0)
		return true;
	if (length != DOORBELL_SIZE || (offset < UAR_FIRST_BLUEFLAME && offset != UAR_ARM_CQ))
		return false;
	if (offset == UAR_ARM_CQ)
		fw_doorbell_arm(&pci->function, uar, bytes);
	else
		fw_doorbell_send(&pci->function, uar, bytes);
	return true;
}

void
bar_write(struct pci_function *pci, uint32_t offset, const uint8_t *bytes, uint32_t length)
{
	const unsigned int port = pci->function.port->index;
	const uint32_t uar = offset / UAR_PAGE_SIZE;
	bool known;

	if (offset - MSIX_TABLE < sizeof(pci->msix.table)) {
		msix_write(&pci->msix, offset, bytes, length);
		return;
	}
	if (offset < FIRST_UAR_OFFSET) {
		known = length == WORD_SIZE && write_init_segment(pci, offset, load_be32(bytes));
	} else if (fw_object_get(&pci->function, FW_UAR, uar) != NULL) {
		known = write_uar(pci, uar, offset % UAR_PAGE_SIZE, bytes, length);
	} else {
		report("rule broken", "mlx5_%u: UAR %#x was written, but is not allocated", port,
		       uar);
		return;
	}
	if (!known)
		report("rule broken", "mlx5_%u: the BAR has no register of %u bytes at %#x", port,
		       length, offset);
}
