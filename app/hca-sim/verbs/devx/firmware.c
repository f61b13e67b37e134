/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/dispatch.h"
#include "verbs/devx/firmware.h"

int
firmware_send(const struct context *context, struct view in, struct view out)
{
	ifc_set(in, HEADER_UID, context->uid);
	return fw_execute(context->function, in, out) == FW_OK ? 0 : -EREMOTEIO;
}

static int
errno_of(enum fw_status status)
{
	switch (status) {
	case FW_INT_ERR:
	case FW_BAD_SYS_STATE:
	case FW_BAD_INP_LEN:
	case FW_BAD_OUTP_LEN:
		return -EIO;
	case FW_RES_BUSY:
		return -EBUSY;
	case FW_LIM:
		return -ENOMEM;
	case FW_NO_RES:
		return -EAGAIN;
	default:
		return -EINVAL;
	}
}

int
firmware_call(const struct context *context, struct view in, uint32_t *number)
{
	uint8_t out[COMMAND_HEAD_SIZE];

	if (firmware_send(context, in, VIEW_OF(out)) < 0)
		return errno_of(out[0]);
	if (number != NULL)
		*number = (uint32_t)ifc_get(VIEW_OF(out), COMMAND_OBJECT_NUMBER);
	return 0;
}

int
firmware_create(const struct context *context, enum opcode opcode, uint32_t *number)
{
	uint8_t in[COMMAND_HEAD_SIZE] = {0};

	ifc_set(VIEW_OF(in), HEADER_OPCODE, opcode);
	return firmware_call(context, VIEW_OF(in), number);
}

int
firmware_destroy(const struct context *context, enum opcode opcode, uint32_t number)
{
	uint8_t in[COMMAND_HEAD_SIZE] = {0};

	ifc_set(VIEW_OF(in), HEADER_OPCODE, opcode);
	ifc_set(VIEW_OF(in), COMMAND_OBJECT_NUMBER, number);
	return firmware_call(context, VIEW_OF(in), NULL);
}

void *
firmware_add(const struct context *context, enum fw_type type, size_t size)
{
	struct fw_command command = {
		.function = context->function, .name = fw_type_name(type), .uid = context->uid};

	return fw_object_create(&command, type, size, FW_ANY_NUMBER);
}
