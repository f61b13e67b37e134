/* SPDX-License-Identifier: BSD-3-Clause */

/* Registered buffers and windows. */

#include <stdlib.h>

#include "peer.h"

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

static const struct command memory_commands[] = {
	{"buffer", cmd_buffer},
	{"window", cmd_window},
};

AGENT_REGISTER(memory_commands)
