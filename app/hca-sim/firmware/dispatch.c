/* SPDX-License-Identifier: BSD-3-Clause */

#include "firmware/dispatch.h"
#include "firmware/object.h"

#define IN_OPCODE FIELD(0x00, 0x10)
#define IN_UID FIELD(0x10, 0x10)
#define IN_OP_MOD FIELD(0x30, 0x10)
#define OUT_STATUS FIELD(0x00, 0x08)
#define OUT_SYNDROME FIELD(0x20, 0x20)

static struct fw_subject *subjects;

void
fw_register(struct fw_subject *subject)
{
	subject->next = subjects;
	subjects = subject;
}

void
function_init(struct function *function)
{
	TAILQ_INIT(&function->objects);
}

void
function_reset(struct function *function)
{
	fw_objects_destroy_all(function);
	for (const struct fw_subject *subject = subjects; subject != NULL; subject = subject->next)
		if (subject->reset != NULL)
			subject->reset(function);
}

void
fw_describe(const struct function *function, unsigned int type, struct view page)
{
	for (const struct fw_subject *subject = subjects; subject != NULL; subject = subject->next)
		if (subject->describe != NULL)
			subject->describe(function, type, page);
}

static const struct fw_handler *
find_handler(uint16_t opcode)
{
	for (const struct fw_subject *subject = subjects; subject != NULL; subject = subject->next)
		for (const struct fw_handler *at = subject->handlers; at->run != NULL; at++)
			if (at->opcode == opcode)
				return at;
	return NULL;
}

bool
fw_destroys(struct view in)
{
	const struct fw_handler *handler = find_handler((uint16_t)ifc_get(in, IN_OPCODE));

	return handler != NULL && (handler->flags & FW_DESTROYS);
}

void
fw_fail(struct view in, struct view out, enum fw_status status)
{
	ifc_copy(out, (struct view){0});
	ifc_set(out, OUT_STATUS, status);
	/* A card's syndromes are not public. This one tells the command and the status. */
	ifc_set(out, OUT_SYNDROME, ifc_get(in, IN_OPCODE) << 8 | status);
}

static int
check_and_run(struct fw_command *command)
{
	const struct fw_handler *handler = find_handler(command->opcode);
	const enum function_state state = command->function->state;
	const bool user = command->uid != UID_KERNEL && command->uid != UID_SHARED;

	if (handler == NULL)
		return fw_refuse(command, FW_BAD_OP, "the model has no such opcode");
	command->name = handler->name;
	if (command->in.size < MAX(handler->min_in, COMMAND_HEAD_SIZE))
		return fw_refuse(command, FW_BAD_INP_LEN, "its input has %zu bytes, and needs %u",
				 command->in.size, MAX(handler->min_in, COMMAND_HEAD_SIZE));
	if (command->out.size < MAX(handler->min_out, COMMAND_HEAD_SIZE))
		return fw_refuse(command, FW_BAD_OUTP_LEN, "its output has %zu bytes, and needs %u",
				 command->out.size, MAX(handler->min_out, COMMAND_HEAD_SIZE));
	if (state == FUNCTION_DISABLED && !(handler->flags & FW_WHILE_DISABLED))
		return fw_refuse(command, FW_BAD_SYS_STATE, "ENABLE_HCA must come first");
	if (state == FUNCTION_ENABLED && !(handler->flags & (FW_WHILE_DISABLED | FW_BEFORE_INIT)))
		return fw_refuse(command, FW_BAD_SYS_STATE, "INIT_HCA must come first");
	if (user && (handler->flags & FW_KERNEL_ONLY))
		return fw_refuse(command, FW_BAD_OP, "only the kernel may send it");
	if (user && fw_object_get(command->function, FW_UCTX, command->uid) == NULL)
		return fw_refuse(command, FW_BAD_RES, "no user context has uid %#x", command->uid);
	return handler->run(command);
}

enum fw_status
fw_execute(struct function *function, struct view in, struct view out)
{
	struct fw_command command = {
		.function = function,
		.in = in,
		.out = out,
		.name = "command",
		.opcode = (uint16_t)ifc_get(in, IN_OPCODE),
		.uid = (uint16_t)ifc_get(in, IN_UID),
		.op_mod = (uint16_t)ifc_get(in, IN_OP_MOD),
	};

	ifc_copy(out, (struct view){0});
	if (check_and_run(&command) == 0) {
		TRACE("mlx5_%u %s op_mod %#x uid %#x", function->port->index, command.name,
		      command.op_mod, command.uid);
		return FW_OK;
	}
	fw_fail(in, out, command.status);
	return command.status;
}
