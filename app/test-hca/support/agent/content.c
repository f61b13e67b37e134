/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that write and read the memory which RDMA moves. Like the protocol, they need no DPDK.
 */

#include <zlib.h>

#include "protocol.h"

#define PATTERN_MULTIPLIER UINT32_C(2654435761)

static struct bytes
unpack_range(json_t *args, json_t **content)
{
	json_int_t address, length;

	unpack(args, "{sI sI s?o}", "address", &address, "length", &length, "content", content);
	return (struct bytes){(uint8_t *)(uintptr_t)address, length};
}

/* The content is hexadecimal, or the seed of pattern() in harness/rdma.py. */
static int
cmd_write(json_t *args, json_t *reply UNUSED)
{
	json_t *content = NULL;
	struct bytes range = unpack_range(args, &content);

	if (json_is_string(content)) {
		bytes_into(json_string_value(content), range.data, range.length);
		return 0;
	}
	for (size_t i = 0; i < range.length; i++) {
		uint32_t word =
			((json_integer_value(content) << 20) + i / 4 + 1) * PATTERN_MULTIPLIER;

		range.data[i] = word >> (i % 4 * 8);
	}
	return 0;
}

static int
cmd_read(json_t *args, json_t *reply)
{
	json_t *ignored;
	struct bytes range = unpack_range(args, &ignored);

	answer(reply, "{so}", "content", bytes_to_hex(range.data, range.length));
	return 0;
}

static int
cmd_checksum(json_t *args, json_t *reply)
{
	json_t *ignored;
	struct bytes range = unpack_range(args, &ignored);

	answer(reply, "{sI}", "crc32", (json_int_t)crc32(0, range.data, range.length));
	return 0;
}

static const struct command content_commands[] = {
	{"write", cmd_write},
	{"read", cmd_read},
	{"checksum", cmd_checksum},
};

AGENT_REGISTER(content_commands)
