/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/flow/modify_header.h"
#include "firmware/flow/table.h"

#define PROP_LOG_MAX_MODIFY_HEADER_CONTEXT FIELD(0x28, 0x8)
#define PROP_MAX_MODIFY_HEADER_ACTIONS FIELD(0x30, 0x8)
#define DEALLOC_MODIFY_HEADER_ID FIELD(0x40, 0x20)

/* They have no limit but that on all objects, of which this is a half. */
#define LOG_MAX_CONTEXTS 19

static int
alloc_context(struct fw_command *command)
{
	const struct view steps = ifc_part(command->in, MODIFY_HEADER_ACTIONS);
	const uint32_t count = (uint32_t)ifc_get(command->in, MODIFY_HEADER_NUM_OF_ACTIONS);
	struct fw_modify_header *created;
	struct rewrite rewrite = {0};

	if (ifc_get(command->in, MODIFY_HEADER_TABLE_TYPE) != TABLE_TYPE_NIC_RX)
		return fw_refuse(command, FW_BAD_PARAM, "the model has only NIC receive tables");
	if (count == 0 || count > REWRITE_MAX_STEPS)
		return fw_refuse(command, FW_BAD_PARAM, "it takes 1 to %u actions, and not %u",
				 REWRITE_MAX_STEPS, count);
	if (steps.size / REWRITE_STEP_SIZE < count)
		return fw_refuse(command, FW_BAD_INP_LEN, "its input is too short for %u actions",
				 count);
	for (uint32_t i = 0; i < count; i++) {
		const char *fault = rewrite_append(&rewrite, ifc_item(steps, i, REWRITE_STEP_SIZE));

		if (fault != NULL)
			return fw_refuse(command, FW_BAD_PARAM, "action %u %s", i, fault);
	}
	created = fw_object_create(command, FW_MODIFY_HEADER, sizeof(*created), FW_ANY_NUMBER);
	if (created == NULL)
		return -EINVAL;
	created->rewrite = rewrite;
	return 0;
}

static int
dealloc_context(struct fw_command *command)
{
	return fw_object_destroy(command, FW_MODIFY_HEADER,
				 (uint32_t)ifc_get(command->in, DEALLOC_MODIFY_HEADER_ID));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	const struct view properties = ifc_part(page, CAP_PROPERTIES_NIC_RECEIVE);

	(void)function;
	if (type != CAP_FLOW_TABLE)
		return;
	ifc_set(properties, PROP_LOG_MAX_MODIFY_HEADER_CONTEXT, LOG_MAX_CONTEXTS);
	ifc_set(properties, PROP_MAX_MODIFY_HEADER_ACTIONS, REWRITE_MAX_STEPS);
}

static const struct fw_handler handlers[] = {
	{0x940, "ALLOC_MODIFY_HEADER_CONTEXT", alloc_context, 0, 0, 0},
	{0x941, "DEALLOC_MODIFY_HEADER_CONTEXT", dealloc_context, 0, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
