/* SPDX-License-Identifier: BSD-3-Clause */

/* QUERY_HCA_CAP gathers the bits of all subjects. Those here describe the function as a whole. */

#include <errno.h>

#include "firmware/dispatch.h"

#define CAP_OTHER_FUNCTION FIELD(0x40, 0x1)
#define CAP_PAGE FIELD(0x80, 0)
#define CAP_PAGE_SIZE 4096
#define CAP_CURRENT 1 /* in op_mod, below the type */
#define CAP_TYPES 0x40

#define HCA_CAP_VHCA_ID FIELD(0x30, 0x10)
#define HCA_CAP_PORT_TYPE FIELD(0x1b6, 0x2)
#define HCA_CAP_NUM_PORTS FIELD(0x1b8, 0x8)
#define HCA_CAP_MAX_TC FIELD(0x1cc, 0x4)
#define HCA_CAP_LOG_PG_SZ FIELD(0x258, 0x8)
#define HCA_CAP_DEVICE_FREQUENCY_MHZ FIELD(0x4c0, 0x20)
#define HCA_CAP_DEVICE_FREQUENCY_KHZ FIELD(0x4e0, 0x20)
#define PORT_TYPE_ETHERNET 1

#define ADAPTER_IEEE_VENDOR_ID FIELD(0x148, 0x18)
#define ADAPTER_PSID FIELD(0x800, 0x80)
#define QUERY_ADAPTER_OUT_SIZE 272
#define MELLANOX_OUI 0x0002c9

/* What a driver may lower with SET_HCA_CAP. Each may be at most the field `limit`. */
static const struct setting {
	const char *name;
	unsigned int type;
	struct field field, limit;
} settings[] = {
	{"log_max_qp", CAP_GENERAL, {0x9b, 0x5}, {0x9b, 0x5}},
	{"pkey_table_size", CAP_GENERAL, {0x190, 0x10}, {0x190, 0x10}},
	{"log_max_current_uc_list", CAP_GENERAL, {0x3fb, 0x5}, {0x3fb, 0x5}},
	{"atomic_req_8B_endianness_mode", CAP_ATOMIC, {0x40, 0x2}, {0x46, 0x1}},
};

#define SETTINGS (sizeof(settings) / sizeof(settings[0]))

static struct choices {
	bool made[SETTINGS];
	uint64_t values[SETTINGS];
} choices_of_port[WIRE_MAX_PORTS];

static int
check_page(struct fw_command *command)
{
	if (ifc_get(command->in, CAP_OTHER_FUNCTION))
		return fw_refuse(command, FW_BAD_PARAM, "the function manages no other");
	if (command->op_mod >> 1 >= CAP_TYPES)
		return fw_refuse(command, FW_BAD_PARAM, "there is no such type of capabilities");
	return 0;
}

/* A type that no subject describes reads as zeros: the function has none of that. */
static int
query_hca_cap(struct fw_command *command)
{
	const struct choices *choices = &choices_of_port[command->function->port->index];
	const unsigned int type = command->op_mod >> 1;
	uint8_t page[CAP_PAGE_SIZE] = {0};

	if (check_page(command) < 0)
		return -EINVAL;
	fw_describe(command->function, type, VIEW_OF(page));
	for (size_t i = 0; i < SETTINGS; i++)
		if ((command->op_mod & CAP_CURRENT) && settings[i].type == type && choices->made[i])
			ifc_set(VIEW_OF(page), settings[i].field, choices->values[i]);
	ifc_copy(ifc_part(command->out, CAP_PAGE), VIEW_OF(page));
	return 0;
}

static int
set_hca_cap(struct fw_command *command)
{
	struct choices *choices = &choices_of_port[command->function->port->index];
	uint8_t offered[CAP_PAGE_SIZE] = {0}, asked[CAP_PAGE_SIZE];
	const unsigned int type = command->op_mod >> 1;
	struct choices after = *choices;

	if (check_page(command) < 0)
		return -EINVAL;
	if (command->function->state == FUNCTION_INITIALISED)
		return fw_refuse(command, FW_BAD_SYS_STATE, "it must come before INIT_HCA");
	fw_describe(command->function, type, VIEW_OF(offered));
	ifc_copy(VIEW_OF(asked), ifc_part(command->in, CAP_PAGE));
	for (size_t i = 0; i < SETTINGS; i++) {
		if (settings[i].type != type)
			continue;
		after.made[i] = true;
		after.values[i] = ifc_get(VIEW_OF(asked), settings[i].field);
		if (after.values[i] > ifc_get(VIEW_OF(offered), settings[i].limit))
			return fw_refuse(command, FW_BAD_PARAM, "%s is above its limit",
					 settings[i].name);
		ifc_set(VIEW_OF(asked), settings[i].field, 0);
	}
	for (size_t byte = 0; byte < CAP_PAGE_SIZE; byte++)
		if (asked[byte] & ~offered[byte])
			return fw_refuse(command, FW_BAD_PARAM,
					 "byte %#zx asks for a capability that the model lacks",
					 byte);
	*choices = after;
	return 0;
}

static int
query_adapter(struct fw_command *command)
{
	uint8_t board_id[] = "hca-sim";

	ifc_set(command->out, ADAPTER_IEEE_VENDOR_ID, MELLANOX_OUI);
	ifc_copy(ifc_part(command->out, ADAPTER_PSID), VIEW_OF(board_id));
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, HCA_CAP_VHCA_ID, function->port->index);
	ifc_set(page, HCA_CAP_PORT_TYPE, PORT_TYPE_ETHERNET);
	ifc_set(page, HCA_CAP_NUM_PORTS, 1);
	ifc_set(page, HCA_CAP_MAX_TC, 1);
	ifc_set(page, HCA_CAP_LOG_PG_SZ, FUNCTION_LOG_PAGE_SIZE);
	ifc_set(page, HCA_CAP_DEVICE_FREQUENCY_MHZ, MODEL_CLOCK_KHZ / 1000);
	ifc_set(page, HCA_CAP_DEVICE_FREQUENCY_KHZ, MODEL_CLOCK_KHZ);
}

static void
forget_choices(struct function *function)
{
	choices_of_port[function->port->index] = (struct choices){0};
}

static const struct fw_handler handlers[] = {
	{0x100, "QUERY_HCA_CAP", query_hca_cap, .flags = FW_BEFORE_INIT},
	{0x101, "QUERY_ADAPTER", query_adapter, .min_out = QUERY_ADAPTER_OUT_SIZE,
	 .flags = FW_BEFORE_INIT},
	{0x109, "SET_HCA_CAP", set_hca_cap, .flags = FW_KERNEL_ONLY | FW_BEFORE_INIT},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe, .reset = forget_choices)
