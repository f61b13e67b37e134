/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "firmware/core/pages.h"
#include "firmware/dispatch.h"

#define PAGES_FUNCTION_ID FIELD(0x50, 0x10)
#define PAGES_COUNT FIELD(0x60, 0x20)
#define PAGES_OUTPUT_NUM_ENTRIES FIELD(0x40, 0x20)
#define PAGES_PAS FIELD(0x80, 0)
#define PAS_ADDRESS FIELD(0, 0x40)
#define PAGE_BYTES (1U << FUNCTION_LOG_PAGE_SIZE)
#define ALL_PAGES (BOOT_PAGES + INIT_PAGES)

enum query_mode {
	QUERY_BOOT = 1,
	QUERY_INIT,
	QUERY_REGULAR
};

enum manage_mode {
	MANAGE_CANNOT_GIVE,
	MANAGE_GIVE,
	MANAGE_TAKE
};

static struct pages {
	unsigned int count;
	uint64_t addresses[ALL_PAGES];
} pages_of_port[WIRE_MAX_PORTS];

unsigned int
fw_pages_held(const struct function *function)
{
	return pages_of_port[function->port->index].count;
}

static int
query_pages(struct fw_command *command)
{
	const unsigned int wanted = command->op_mod == QUERY_BOOT ? BOOT_PAGES : ALL_PAGES;
	const unsigned int held = fw_pages_held(command->function);

	if (command->op_mod < QUERY_BOOT || command->op_mod > QUERY_REGULAR)
		return fw_refuse(command, FW_BAD_PARAM, "op_mod must be 1, 2 or 3");
	ifc_set(command->out, PAGES_COUNT, held < wanted ? wanted - held : 0);
	return 0;
}

static int
give_pages(struct fw_command *command, struct pages *pages, uint64_t count)
{
	const struct view list = ifc_part(command->in, PAGES_PAS);
	struct pages after = *pages;

	if (count > list.size / sizeof(uint64_t))
		return fw_refuse(command, FW_BAD_INP_LEN, "its input lacks some of its pages");
	if (count > ALL_PAGES - pages->count)
		return fw_refuse(command, FW_BAD_PARAM, "the firmware asked for only %u more pages",
				 ALL_PAGES - pages->count);
	for (size_t i = 0; i < count; i++) {
		const uint64_t address = ifc_get(ifc_item(list, i, sizeof(uint64_t)), PAS_ADDRESS);

		if (address % PAGE_BYTES != 0 ||
		    command->function->host->reach(address, PAGE_BYTES) == NULL)
			return fw_refuse(command, FW_BAD_PARAM, "%#" PRIx64 " is no page of memory",
					 address);
		for (unsigned int other = 0; other < after.count; other++)
			if (after.addresses[other] == address)
				return fw_refuse(command, FW_BAD_PARAM,
						 "the firmware has page %#" PRIx64 " already",
						 address);
		after.addresses[after.count++] = address;
	}
	*pages = after;
	return 0;
}

/* A running function needs all its pages. */
static int
take_pages(struct fw_command *command, struct pages *pages, uint64_t count)
{
	const struct view list = ifc_part(command->out, PAGES_PAS);

	if (count > list.size / sizeof(uint64_t))
		return fw_refuse(command, FW_BAD_OUTP_LEN, "its output has no room for the pages");
	count = command->function->state == FUNCTION_INITIALISED ? 0 : MIN(count, pages->count);
	for (size_t i = 0; i < count; i++)
		ifc_set(ifc_item(list, i, sizeof(uint64_t)), PAS_ADDRESS,
			pages->addresses[--pages->count]);
	ifc_set(command->out, PAGES_OUTPUT_NUM_ENTRIES, count);
	return 0;
}

static int
manage_pages(struct fw_command *command)
{
	struct pages *pages = &pages_of_port[command->function->port->index];
	const uint64_t count = ifc_get(command->in, PAGES_COUNT);

	if (ifc_get(command->in, PAGES_FUNCTION_ID) != 0)
		return fw_refuse(command, FW_BAD_PARAM, "the function manages no other");
	switch (command->op_mod) {
	case MANAGE_CANNOT_GIVE:
		/* INIT_HCA will find the pages missing. */
		return 0;
	case MANAGE_GIVE:
		return give_pages(command, pages, count);
	case MANAGE_TAKE:
		return take_pages(command, pages, count);
	default:
		return fw_refuse(command, FW_BAD_PARAM, "op_mod must be 0, 1 or 2");
	}
}

static void
forget_pages(struct function *function)
{
	pages_of_port[function->port->index].count = 0;
}

static const struct fw_handler handlers[] = {
	{0x107, "QUERY_PAGES", query_pages, .flags = FW_KERNEL_ONLY | FW_BEFORE_INIT},
	{0x108, "MANAGE_PAGES", manage_pages, .flags = FW_KERNEL_ONLY | FW_BEFORE_INIT},
	{0},
};

FW_SUBJECT(.handlers = handlers, .reset = forget_pages)
