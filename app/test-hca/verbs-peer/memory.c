/* SPDX-License-Identifier: BSD-3-Clause */

/* Registered buffers, their contents, and windows. */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#include "peer.h"

#define PATTERN_MULTIPLIER UINT32_C(2654435761)

struct range {
	uint8_t *data;
	size_t length;
};

static int
cmd_buffer(json_t *args, json_t *reply)
{
	struct ibv_mr *mr;
	int size, access, ret;
	void *memory;

	unpack(args, "{si si}", "size", &size, "access", &access);
	memory = allocate(size, 1);
	mr = ibv_reg_mr(domain, memory, size, access);
	ret = keep(KIND_MR, mr, reply);
	if (mr == NULL)
		free(memory);
	else
		answer(reply, "{sI sI sI}", "address", (json_int_t)(uintptr_t)memory, "lkey",
		       (json_int_t)mr->lkey, "rkey", (json_int_t)mr->rkey);
	return ret;
}

static int
cmd_window(json_t *args, json_t *reply)
{
	struct ibv_mw *mw;
	int type;

	unpack(args, "{si}", "type", &type);
	mw = ibv_alloc_mw(domain, type);
	return keep(KIND_MW, mw, reply);
}

static struct range
unpack_range(json_t *args, json_t **content)
{
	const struct ibv_mr *mr;
	json_int_t address, length;
	uint64_t offset;
	int buffer;

	unpack(args, "{si sI sI s?o}", "buffer", &buffer, "address", &address, "length", &length,
	       "content", content);
	mr = find(KIND_MR, buffer);
	offset = address - (uintptr_t)mr->addr;
	if (offset > mr->length || (uint64_t)length > mr->length - offset)
		errx(EXIT_FAILURE, "the range is not within buffer %d", buffer);
	return (struct range){(uint8_t *)mr->addr + offset, length};
}

/* The content is hexadecimal, or the seed of pattern() in harness/rdma.py. */
static int
cmd_write(json_t *args, json_t *reply UNUSED)
{
	json_t *content = NULL;
	struct range range = unpack_range(args, &content);

	if (json_is_string(content)) {
		struct bytes bytes = bytes_from_hex(json_string_value(content));

		if (bytes.length != range.length)
			errx(EXIT_FAILURE, "the content is not as long as the range");
		memcpy(range.data, bytes.data, bytes.length);
		free(bytes.data);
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
	struct range range = unpack_range(args, &ignored);

	answer(reply, "{so}", "content", bytes_to_hex(range.data, range.length));
	return 0;
}

static int
cmd_checksum(json_t *args, json_t *reply)
{
	json_t *ignored;
	struct range range = unpack_range(args, &ignored);

	answer(reply, "{sI}", "crc32", (json_int_t)crc32(0, range.data, range.length));
	return 0;
}

static const struct command memory_commands[] = {
	{"buffer", cmd_buffer}, {"window", cmd_window},	    {"write", cmd_write},
	{"read", cmd_read},	{"checksum", cmd_checksum},
};

PEER_REGISTER(memory_commands)
