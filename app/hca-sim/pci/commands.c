/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "device/faults.h"
#include "firmware/dispatch.h"
#include "pci/commands.h"
#include "pci/eq.h"
#include "pci/health.h"

/* struct mlx5_cmd_layout, in Linux's mlx5/device.h */
#define ENTRY_SIZE (1U << COMMAND_LOG_ENTRY_SIZE)
#define ENTRY_TYPE FIELD(0x0, 0x8)
#define ENTRY_INLEN FIELD(0x20, 0x20)
#define ENTRY_IN_PTR FIELD(0x40, 0x40)
#define ENTRY_IN FIELD(0x80, 0x80)
#define ENTRY_OUT FIELD(0x100, 0x80)
#define ENTRY_OUT_PTR FIELD(0x180, 0x40)
#define ENTRY_OUTLEN FIELD(0x1c0, 0x20)
#define ENTRY_TOKEN FIELD(0x1e0, 0x8)
#define ENTRY_STATUS_OWN 63 /* a byte */
#define TYPE_PCI 7
#define OWNER_HARDWARE 1

/* struct mlx5_cmd_prot_block */
#define MAILBOX_SIZE 576
#define MAILBOX_DATA_SIZE 512
#define MAILBOX_ALIGNMENT 1024
#define MAILBOX_NEXT FIELD(0x1180, 0x40)
#define MAILBOX_BLOCK_NUM FIELD(0x11c0, 0x20)
#define MAILBOX_TOKEN FIELD(0x11e8, 0x8)

#define IN_OPCODE FIELD(0x0, 0x10)
#define OPCODE_MANAGE_PAGES 0x108
#define EVENT_SLOTS FIELD(0x0, 0x20)
#define MIN_LENGTH 8
/* This holds the page list of 8 GiB. */
#define MAX_LENGTH ((16U << 20) + 4096)

/* Why a command did not reach the firmware: MLX5_CMD_DELIVERY_STAT_* in Linux's cmd.c. */
enum delivery {
	DELIVERED = 0x0,
	DELIVERY_BAD_TOKEN = 0x2,
	DELIVERY_BAD_BLOCK_NUMBER = 0x3,
	DELIVERY_BAD_OUT_POINTER = 0x4,
	DELIVERY_BAD_IN_POINTER = 0x5,
	DELIVERY_FIRMWARE_ERROR = 0x6,
	DELIVERY_BAD_IN_LENGTH = 0x7,
	DELIVERY_BAD_OUT_LENGTH = 0x8,
	DELIVERY_BAD_TYPE = 0x10,
};

static const char *const delivery_faults[] = {
	[DELIVERY_BAD_TOKEN] = "a mailbox has another token than its entry",
	[DELIVERY_BAD_BLOCK_NUMBER] = "its mailboxes are not numbered in order",
	[DELIVERY_BAD_OUT_POINTER] = "an output mailbox is not aligned, or not in memory",
	[DELIVERY_BAD_IN_POINTER] = "an input mailbox is not aligned, or not in memory",
	[DELIVERY_FIRMWARE_ERROR] = "the model is out of memory",
	[DELIVERY_BAD_IN_LENGTH] = "its input is too short or too long",
	[DELIVERY_BAD_OUT_LENGTH] = "its output is too short or too long",
	[DELIVERY_BAD_TYPE] = "its type is not 7",
};

enum pass {
	READ_INPUT,
	CHECK_OUTPUT,
	WRITE_OUTPUT
};

/* The first bytes of the data travel in the entry itself. */
static enum delivery
walk_mailboxes(const struct function *function, struct view entry, struct view data, enum pass pass)
{
	uint64_t address = ifc_get(entry, pass == READ_INPUT ? ENTRY_IN_PTR : ENTRY_OUT_PTR);
	uint32_t number = 0;

	for (size_t done = COMMAND_HEAD_SIZE; done < data.size; done += MAILBOX_DATA_SIZE) {
		const struct view box = {function->host->reach(address, MAILBOX_SIZE),
					 MAILBOX_SIZE};
		const size_t length = MIN(data.size - done, MAILBOX_DATA_SIZE);

		if (box.bytes == NULL || address % MAILBOX_ALIGNMENT != 0)
			return pass == READ_INPUT ? DELIVERY_BAD_IN_POINTER
						  : DELIVERY_BAD_OUT_POINTER;
		if (ifc_get(box, MAILBOX_BLOCK_NUM) != number++)
			return DELIVERY_BAD_BLOCK_NUMBER;
		if (ifc_get(box, MAILBOX_TOKEN) != ifc_get(entry, ENTRY_TOKEN))
			return DELIVERY_BAD_TOKEN;
		if (pass == READ_INPUT)
			memcpy(data.bytes + done, box.bytes, length);
		else if (pass == WRITE_OUTPUT)
			memcpy(box.bytes, data.bytes + done, length);
		address = ifc_get(box, MAILBOX_NEXT);
	}
	return DELIVERED;
}

enum fw_status
commands_status_of(uint32_t error)
{
	switch (error) {
	case ENOMEM:
		return FW_LIM;
	case EINVAL:
		return FW_BAD_PARAM;
	case EBUSY:
		return FW_RES_BUSY;
	case EAGAIN:
		return FW_NO_RES;
	case EIO:
		return FW_INT_ERR;
	default:
		return FW_OK;
	}
}

/*
 * A dead function still answers, so that its driver need not wait a minute for a time-out. It lets
 * the driver believe that it destroys things, but really gives up the EQs and the pages.
 */
static void
answer_while_dead(struct pci_function *pci, struct view in, struct view out)
{
	const uint64_t opcode = ifc_get(in, IN_OPCODE);

	if (opcode == OPCODE_DESTROY_EQ) {
		eq_forget(pci, in);
	} else if (opcode == OPCODE_MANAGE_PAGES) {
		pci->function.state = FUNCTION_ENABLED;
		fw_execute(&pci->function, in, out);
	} else if (!fw_destroys(in)) {
		fw_fail(in, out, FW_INT_ERR);
	}
}

static void
execute(struct pci_function *pci, struct view in, struct view out)
{
	struct port *port = pci->function.port;
	const bool destroys = fw_destroys(in);
	struct inject_spec due;

	if (destroys)
		port->plan->destroy_commands++;
	else
		port->plan->commands++;
	if (faults_due(port, destroys ? INJECT_AT_DESTROY : INJECT_AT_COMMAND, &due) &&
	    due.kind == INJECT_COMMAND) {
		fw_fail(in, out, commands_status_of(due.error));
		return;
	}
	health_watch(pci);
	if (pci->dead)
		answer_while_dead(pci, in, out);
	else
		fw_execute(&pci->function, in, out);
}

static enum delivery
carry(struct pci_function *pci, struct view entry, struct view in, struct view out)
{
	enum delivery delivery;

	memcpy(in.bytes, ifc_part(entry, ENTRY_IN).bytes, COMMAND_HEAD_SIZE);
	delivery = walk_mailboxes(&pci->function, entry, in, READ_INPUT);
	if (delivery == DELIVERED)
		delivery = walk_mailboxes(&pci->function, entry, out, CHECK_OUTPUT);
	if (delivery != DELIVERED)
		return delivery;
	execute(pci, in, out);
	ifc_copy(ifc_part(entry, ENTRY_OUT), out);
	return walk_mailboxes(&pci->function, entry, out, WRITE_OUTPUT);
}

static enum delivery
deliver(struct pci_function *pci, struct view entry)
{
	size_t in_size = ifc_get(entry, ENTRY_INLEN), out_size = ifc_get(entry, ENTRY_OUTLEN);
	enum delivery delivery;
	uint8_t *bytes;

	if (ifc_get(entry, ENTRY_TYPE) != TYPE_PCI)
		return DELIVERY_BAD_TYPE;
	if (in_size < MIN_LENGTH || in_size > MAX_LENGTH)
		return DELIVERY_BAD_IN_LENGTH;
	if (out_size < MIN_LENGTH || out_size > MAX_LENGTH)
		return DELIVERY_BAD_OUT_LENGTH;
	in_size = MAX(in_size, COMMAND_HEAD_SIZE);
	out_size = MAX(out_size, COMMAND_HEAD_SIZE);
	bytes = calloc(1, in_size + out_size);
	if (bytes == NULL)
		return DELIVERY_FIRMWARE_ERROR;
	delivery = carry(pci, entry, (struct view){bytes, in_size},
			 (struct view){bytes + in_size, out_size});
	free(bytes);
	return delivery;
}

/* The entry is copied first, because the guest runs on and could change it. */
static void
run_slot(struct pci_function *pci, unsigned int slot)
{
	const uint64_t queue = (uint64_t)pci->command_queue[0] << 32 | pci->command_queue[1];
	uint8_t *shared =
		pci->function.host->reach(queue + (uint64_t)slot * ENTRY_SIZE, ENTRY_SIZE);
	/* The driver polls for the commands that create and destroy the EQ for commands. */
	const bool had_eq = eq_is_subscribed(pci, EVENT_COMMAND);
	uint8_t entry[ENTRY_SIZE], event[EVENT_DATA_SIZE] = {0};
	enum delivery delivery;

	if (shared == NULL || !(shared[ENTRY_STATUS_OWN] & OWNER_HARDWARE)) {
		report("rule broken", "mlx5_%u command slot %u: its doorbell rang, but it is %s",
		       pci->function.port->index, slot,
		       shared == NULL ? "not in memory" : "not the adapter's");
		return;
	}
	memcpy(entry, shared, sizeof(entry));
	delivery = deliver(pci, VIEW_OF(entry));
	if (delivery != DELIVERED)
		report("refused", "mlx5_%u command slot %u: %s", pci->function.port->index, slot,
		       delivery_faults[delivery]);
	ifc_copy(ifc_part((struct view){shared, ENTRY_SIZE}, ENTRY_OUT),
		 ifc_part(VIEW_OF(entry), ENTRY_OUT));
	atomic_store_explicit((_Atomic uint8_t *)&shared[ENTRY_STATUS_OWN], delivery << 1,
			      memory_order_release);
	ifc_set(VIEW_OF(event), EVENT_SLOTS, 1U << slot);
	if (had_eq)
		eq_raise(&pci->function, EVENT_COMMAND, 0, event);
}

unsigned int
commands_run(struct pci_function *pci)
{
	unsigned int count = 0;

	for (; pci->commands_rung != 0 && config_allows_dma(&pci->config); count++) {
		const unsigned int slot = __builtin_ctz(pci->commands_rung);

		pci->commands_rung &= ~(1U << slot);
		run_slot(pci, slot);
	}
	return count;
}
