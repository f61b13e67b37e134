/* SPDX-License-Identifier: BSD-3-Clause */

/* A function from ENABLE_HCA to DISABLE_HCA, and what a driver leaves behind on the way out. */

#include <errno.h>

#include "firmware/core/pages.h"
#include "firmware/dispatch.h"
#include "firmware/object.h"

#define IN_FUNCTION_ID FIELD(0x50, 0x10)
#define TEARDOWN_PROFILE FIELD(0x50, 0x10)
#define ISSI_CURRENT FIELD(0x50, 0x10)
#define ISSI_SUPPORTED_DW0 FIELD(0x360, 0x20)
#define QUERY_ISSI_OUT_SIZE 112
/* The revision of the command layouts. The model lacks the first, ISSI 0. */
#define ISSI 1

static int
check_function_id(struct fw_command *command)
{
	if (ifc_get(command->in, IN_FUNCTION_ID) != 0)
		return fw_refuse(command, FW_BAD_PARAM, "the function manages no other");
	return 0;
}

static int
enable_hca(struct fw_command *command)
{
	if (check_function_id(command) < 0)
		return -EINVAL;
	if (command->function->state != FUNCTION_DISABLED)
		return fw_refuse(command, FW_BAD_SYS_STATE, "the function is enabled already");
	command->function->state = FUNCTION_ENABLED;
	return 0;
}

static int
query_issi(struct fw_command *command)
{
	ifc_set(command->out, ISSI_CURRENT, ISSI);
	ifc_set(command->out, ISSI_SUPPORTED_DW0, 1U << ISSI);
	return 0;
}

static int
set_issi(struct fw_command *command)
{
	if (ifc_get(command->in, ISSI_CURRENT) != ISSI)
		return fw_refuse(command, FW_BAD_PARAM, "the model has only ISSI %d", ISSI);
	return 0;
}

static int
init_hca(struct fw_command *command)
{
	struct function *function = command->function;

	if (function->state == FUNCTION_INITIALISED)
		return fw_refuse(command, FW_BAD_SYS_STATE, "the function is initialised already");
	if (fw_pages_held(function) < BOOT_PAGES + INIT_PAGES)
		return fw_refuse(command, FW_NO_RES,
				 "the firmware has %u of the %d pages it asked for",
				 fw_pages_held(function), BOOT_PAGES + INIT_PAGES);
	function->state = FUNCTION_INITIALISED;
	return 0;
}

static void
report_leaked_objects(const struct function *function)
{
	const struct fw_object *oldest[FW_TYPES] = {0}, *object;
	unsigned int counts[FW_TYPES] = {0};

	TAILQ_FOREACH(object, &function->objects, link)
		if (counts[object->type]++ == 0)
			oldest[object->type] = object;
	for (int type = 0; type < FW_TYPES; type++)
		if (oldest[type] != NULL)
			report("leak",
			       "mlx5_%u: the driver left %s %#x of uid %#x (%u of its kind in all)",
			       function->port->index, fw_type_name(type), oldest[type]->number,
			       oldest[type]->uid, counts[type]);
}

static int
teardown_hca(struct fw_command *command)
{
	struct function *function = command->function;

	if (ifc_get(command->in, TEARDOWN_PROFILE) != 0)
		return fw_refuse(command, FW_BAD_PARAM, "the model has only the graceful profile");
	report_leaked_objects(function);
	fw_objects_destroy_all(function);
	function->state = FUNCTION_ENABLED;
	return 0;
}

static int
disable_hca(struct fw_command *command)
{
	struct function *function = command->function;

	if (check_function_id(command) < 0)
		return -EINVAL;
	if (function->state == FUNCTION_INITIALISED)
		return fw_refuse(command, FW_BAD_SYS_STATE, "TEARDOWN_HCA must come first");
	if (fw_pages_held(function) != 0)
		report("leak", "mlx5_%u: the driver left %u pages with the firmware",
		       function->port->index, fw_pages_held(function));
	function_reset(function);
	function->state = FUNCTION_DISABLED;
	return 0;
}

static int
nop(struct fw_command *command)
{
	(void)command;
	return 0;
}

#define EARLY (FW_KERNEL_ONLY | FW_BEFORE_INIT)

static const struct fw_handler handlers[] = {
	{0x102, "INIT_HCA", init_hca, .flags = EARLY},
	{0x103, "TEARDOWN_HCA", teardown_hca, .flags = FW_KERNEL_ONLY | FW_DESTROYS},
	{0x104, "ENABLE_HCA", enable_hca, .flags = FW_KERNEL_ONLY | FW_WHILE_DISABLED},
	{0x105, "DISABLE_HCA", disable_hca, .flags = EARLY | FW_DESTROYS},
	{0x10a, "QUERY_ISSI", query_issi, .min_out = QUERY_ISSI_OUT_SIZE, .flags = FW_BEFORE_INIT},
	{0x10b, "SET_ISSI", set_issi, .flags = EARLY},
	{0x80d, "NOP", nop, .flags = FW_BEFORE_INIT},
	{0},
};

FW_SUBJECT(.handlers = handlers)
