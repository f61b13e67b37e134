/* SPDX-License-Identifier: BSD-3-Clause */

/* The framing of commands that come by write(). */

#include "verbs/uverbs/command.h"
#include "verbs/uverbs/uverbs.h"

#define LEGACY_WORD ((size_t)4)
#define EXTENDED_WORD ((size_t)8)

/*
 * A legacy header does not say where the core parts end, so their sizes come from the command's
 * type. The request begins with the response's address.
 */
static int
frame_legacy(const struct command_type *type, const struct ib_uverbs_cmd_hdr *header,
	     const uint8_t *body, size_t length, struct command *command)
{
	size_t out_length = header->out_words * LEGACY_WORD;
	uint64_t response;

	if (header->in_words * LEGACY_WORD != sizeof(*header) + length)
		return -EINVAL;
	if (length < type->in_size || out_length < type->out_size)
		return -ENOSPC;
	command->in = body;
	command->in_length = type->in_size;
	command->driver_in = body + type->in_size;
	command->driver_in_length = length - type->in_size;
	if (type->out_size != 0) {
		memcpy(&response, body, sizeof(response));
		command->out = user_pointer(response);
		command->out_length = type->out_size;
		command->driver_out = user_pointer(response + type->out_size);
		command->driver_out_length = out_length - type->out_size;
	}
	return 0;
}

static int
frame_extended(const struct ib_uverbs_cmd_hdr *header, const uint8_t *body, size_t length,
	       struct command *command)
{
	struct ib_uverbs_ex_cmd_hdr extension;

	if (length < sizeof(extension))
		return -EINVAL;
	memcpy(&extension, body, sizeof(extension));
	command->in_length = header->in_words * EXTENDED_WORD;
	command->driver_in_length = extension.provider_in_words * EXTENDED_WORD;
	if (sizeof(extension) + command->in_length + command->driver_in_length != length)
		return -EINVAL;
	command->in = body + sizeof(extension);
	command->driver_in = body + sizeof(extension) + command->in_length;
	command->out = user_pointer(extension.response);
	command->out_length = header->out_words * EXTENDED_WORD;
	command->driver_out = user_pointer(extension.response + command->out_length);
	command->driver_out_length = extension.provider_out_words * EXTENDED_WORD;
	return 0;
}

ssize_t
uverbs_write(struct context *context, const void *buffer, size_t length)
{
	struct command command = {.context = context};
	const struct command_type *type;
	struct ib_uverbs_cmd_hdr header;
	const uint8_t *body;
	int ret;

	if (length < sizeof(header))
		return -EINVAL;
	memcpy(&header, buffer, sizeof(header));
	body = (const uint8_t *)buffer + sizeof(header);
	type = command_find(header.command);
	if (type == NULL)
		return -EOPNOTSUPP;
	if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		ret = frame_extended(&header, body, length - sizeof(header), &command);
	else
		ret = frame_legacy(type, &header, body, length - sizeof(header), &command);
	if (ret == 0)
		ret = command_run(type, &command);
	return ret < 0 ? ret : (ssize_t)length;
}
