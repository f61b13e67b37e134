/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "firmware/dispatch.h"
#include "firmware/object.h"
#include "pci/eq.h"

#define CREATE_EQ_CONTEXT FIELD(0x80, 0x200)
#define CREATE_EQ_EVENT_BITMASK FIELD(0x2c0, 0x100)
#define CREATE_EQ_PAS FIELD(0x880, 0)
#define CREATE_EQ_IN_SIZE 272
#define DESTROY_EQ_NUMBER FIELD(0x58, 0x8)
#define WHOLE_ITEM FIELD(0, 0x40)

#define EQC_EC FIELD(0xd, 0x1)
#define EQC_OI FIELD(0xe, 0x1)
#define EQC_PAGE_OFFSET FIELD(0x54, 0x6)
#define EQC_LOG_EQ_SIZE FIELD(0x63, 0x5)
#define EQC_UAR_PAGE FIELD(0x68, 0x18)
#define EQC_INTR FIELD(0xb4, 0xc)
#define EQC_LOG_PAGE_SIZE FIELD(0xc3, 0x5)

#define EQE_SIZE 64
#define EQE_TYPE 1
#define EQE_SUBTYPE 3
#define EQE_DATA 32
#define EQE_OWNER 63
#define EVENT_CQN FIELD(0xc8, 0x18)

#define HCA_CAP_LOG_MAX_EQ_SZ FIELD(0xe0, 0x8)
#define HCA_CAP_LOG_MAX_EQ FIELD(0xfc, 0x4)

#define LOG_MAX_EQS 6
#define LOG_MAX_ENTRIES 17
#define MAX_PAGES ((EQE_SIZE << LOG_MAX_ENTRIES) >> FUNCTION_LOG_PAGE_SIZE)
#define MASK_WORDS 4
#define INDEX_BITS 24
#define INDEX_MASK ((1U << INDEX_BITS) - 1)

struct eq {
	struct fw_object object;
	uint8_t *ring;
	size_t joined_length;
	unsigned int log_size;
	uint32_t uar;
	uint32_t vector;
	uint64_t subscriptions[MASK_WORDS]; /* a bit for each type of event */
	uint32_t producer, consumer;
	bool armed;
	bool overrun;
	LIST_ENTRY(eq) link;
};

static uint32_t
unread(const struct eq *eq)
{
	return (eq->producer - eq->consumer) & INDEX_MASK;
}

static void
interrupt_if_due(struct eq *eq)
{
	if (!eq->armed || unread(eq) == 0)
		return;
	eq->armed = false;
	pci_function_of(eq->object.function)->msix.pending |= 1ULL << eq->vector;
}

static void
post(struct eq *eq, uint8_t type, uint8_t subtype, const uint8_t data[EVENT_DATA_SIZE])
{
	const uint32_t size = 1U << eq->log_size;
	uint8_t *entry = eq->ring + (size_t)(eq->producer & (size - 1)) * EQE_SIZE;

	if (unread(eq) >= size && !eq->overrun) {
		eq->overrun = true;
		report("rule broken",
		       "mlx5_%u EQ %#x: its %u entries are unread, so it takes no more",
		       eq->object.function->port->index, eq->object.number, size);
	}
	if (eq->overrun)
		return;
	memset(entry, 0, EQE_OWNER);
	entry[EQE_TYPE] = type;
	entry[EQE_SUBTYPE] = subtype;
	memcpy(entry + EQE_DATA, data, EVENT_DATA_SIZE);
	atomic_store_explicit((_Atomic uint8_t *)&entry[EQE_OWNER],
			      eq->producer >> eq->log_size & 1, memory_order_release);
	eq->producer++;
	interrupt_if_due(eq);
}

void
eq_notify(struct function *function, uint32_t eqn, uint32_t cqn)
{
	struct eq *eq = fw_object_get(function, FW_EQ, eqn);
	uint8_t data[EVENT_DATA_SIZE] = {0};

	ifc_set(VIEW_OF(data), EVENT_CQN, cqn);
	if (eq != NULL && !pci_function_of(function)->dead)
		post(eq, EVENT_COMPLETION, 0, data);
}

static bool
wants(const struct eq *eq, uint8_t type)
{
	return eq->subscriptions[type / 64] >> type % 64 & 1;
}

/* A driver that finds its function dead frees the EQs' memory without a command. */
void
eq_raise(struct function *function, uint8_t type, uint8_t subtype,
	 const uint8_t data[EVENT_DATA_SIZE])
{
	struct pci_function *pci = pci_function_of(function);
	struct eq *eq;

	if (pci->dead && type != EVENT_COMMAND)
		return;
	LIST_FOREACH(eq, &pci->eqs, link)
		if (wants(eq, type))
			post(eq, type, subtype, data);
}

void
eq_forget(struct pci_function *pci, struct view in)
{
	struct eq *eq =
		fw_object_get(&pci->function, FW_EQ, (uint32_t)ifc_get(in, DESTROY_EQ_NUMBER));

	if (eq != NULL)
		memset(eq->subscriptions, 0, sizeof(eq->subscriptions));
}

bool
eq_is_subscribed(const struct pci_function *pci, uint8_t type)
{
	const struct eq *eq;

	LIST_FOREACH(eq, &pci->eqs, link)
		if (wants(eq, type))
			return true;
	return false;
}

void
eq_doorbell(struct pci_function *pci, uint32_t uar, uint32_t word, bool arm)
{
	struct eq *eq = fw_object_get(&pci->function, FW_EQ, word >> INDEX_BITS);

	if (eq == NULL || eq->uar != uar) {
		report("rule broken", "mlx5_%u: UAR %#x has no EQ %#x", pci->function.port->index,
		       uar, word >> INDEX_BITS);
		return;
	}
	if (((word - eq->consumer) & INDEX_MASK) > unread(eq)) {
		report("rule broken", "mlx5_%u EQ %#x: its consumer index passes its last event",
		       pci->function.port->index, eq->object.number);
		return;
	}
	eq->consumer = word & INDEX_MASK;
	eq->armed |= arm;
	interrupt_if_due(eq);
}

static void
release(struct fw_object *object)
{
	struct eq *eq = (struct eq *)object;

	LIST_REMOVE(eq, link);
	object->function->host->release_pages(eq->ring, eq->joined_length);
}

static int
check_context(struct fw_command *command, struct view context)
{
	unsigned int count = 0;
	const struct eq *eq;

	LIST_FOREACH(eq, &pci_function_of(command->function)->eqs, link)
		count++;
	if (count == 1U << LOG_MAX_EQS)
		return fw_refuse(command, FW_LIM, "a function has at most %u EQs", count);
	if (ifc_get(context, EQC_LOG_EQ_SIZE) > LOG_MAX_ENTRIES)
		return fw_refuse(command, FW_BAD_PARAM, "log_eq_size is above %d", LOG_MAX_ENTRIES);
	if (ifc_get(context, EQC_INTR) >= MSIX_VECTORS)
		return fw_refuse(command, FW_BAD_PARAM, "a function has %d vectors", MSIX_VECTORS);
	if (ifc_get(context, EQC_EC) || ifc_get(context, EQC_OI) ||
	    ifc_get(context, EQC_PAGE_OFFSET) != 0)
		return fw_refuse(command, FW_BAD_PARAM, "ec, oi and page_offset must be 0");
	return 0;
}

static int
map_ring(struct fw_command *command, struct view context, struct eq *eq)
{
	const unsigned int log_page_size =
		FUNCTION_LOG_PAGE_SIZE + (unsigned int)ifc_get(context, EQC_LOG_PAGE_SIZE);
	const size_t count = ((((uint64_t)EQE_SIZE << eq->log_size) - 1) >> log_page_size) + 1;
	const struct view list = ifc_part(command->in, CREATE_EQ_PAS);
	uint64_t addresses[MAX_PAGES];

	if (count > list.size / sizeof(uint64_t))
		return fw_refuse(command, FW_BAD_INP_LEN, "the ring needs %zu pages", count);
	for (size_t i = 0; i < count; i++) {
		addresses[i] = ifc_get(ifc_item(list, i, sizeof(uint64_t)), WHOLE_ITEM);
		if (addresses[i] % (1U << FUNCTION_LOG_PAGE_SIZE) != 0)
			return fw_refuse(command, FW_BAD_PARAM, "page %zu is not aligned", i);
	}
	eq->ring = command->function->host->join_pages(addresses, count, log_page_size);
	eq->joined_length = count << log_page_size;
	if (eq->ring == NULL)
		return fw_refuse(command, FW_BAD_PARAM, "a page of the ring is not in memory");
	return 0;
}

static int
create_eq(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, CREATE_EQ_CONTEXT);
	const struct view mask = ifc_part(command->in, CREATE_EQ_EVENT_BITMASK);
	struct fw_object *uar;
	struct eq *eq;

	if (check_context(command, context) < 0)
		return -EINVAL;
	uar = fw_object_find(command, FW_UAR, (uint32_t)ifc_get(context, EQC_UAR_PAGE));
	if (uar == NULL)
		return -EINVAL;
	eq = fw_object_create(command, FW_EQ, sizeof(*eq), FW_ANY_NUMBER);
	if (eq == NULL)
		return -EINVAL;
	eq->log_size = (unsigned int)ifc_get(context, EQC_LOG_EQ_SIZE);
	if (map_ring(command, context, eq) < 0) {
		fw_object_free(&eq->object);
		return -EINVAL;
	}
	eq->uar = uar->number;
	eq->vector = (uint32_t)ifc_get(context, EQC_INTR);
	for (size_t i = 0; i < MASK_WORDS; i++)
		eq->subscriptions[i] = ifc_get(ifc_item(mask, i, sizeof(uint64_t)), WHOLE_ITEM);
	fw_object_use(&eq->object, uar);
	eq->object.release = release;
	LIST_INSERT_HEAD(&pci_function_of(command->function)->eqs, eq, link);
	return 0;
}

static int
destroy_eq(struct fw_command *command)
{
	return fw_object_destroy(command, FW_EQ, (uint32_t)ifc_get(command->in, DESTROY_EQ_NUMBER));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, HCA_CAP_LOG_MAX_EQ_SZ, LOG_MAX_ENTRIES);
	ifc_set(page, HCA_CAP_LOG_MAX_EQ, LOG_MAX_EQS);
}

static const struct fw_handler handlers[] = {
	{0x301, "CREATE_EQ", create_eq, .min_in = CREATE_EQ_IN_SIZE, .flags = FW_KERNEL_ONLY},
	{OPCODE_DESTROY_EQ, "DESTROY_EQ", destroy_eq, .flags = FW_KERNEL_ONLY | FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
