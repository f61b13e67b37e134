/* SPDX-License-Identifier: BSD-3-Clause */

/* Which commands Linux passes on for a program, and what it reads and sets in them. */

#ifndef HCA_SIM_DEVX_OPCODES_H
#define HCA_SIM_DEVX_OPCODES_H

#include "verbs/devx/handle.h"

#define HEADER_OPCODE FIELD(0x00, 0x10)
#define HEADER_UID FIELD(0x10, 0x10)
#define HEADER_VHCA_TUNNEL_ID FIELD(0x20, 0x10)
#define HEADER_OP_MOD FIELD(0x30, 0x10)

/* Those that the front end sends itself, or treats specially. */
enum opcode {
	CREATE_MKEY = 0x200,
	CREATE_CQ = 0x400,
	DESTROY_CQ = 0x401,
	CREATE_QP = 0x500,
	CREATE_PSV = 0x600,
	ALLOC_PD = 0x800,
	DEALLOC_PD = 0x801,
	ALLOC_UAR = 0x802,
	DEALLOC_UAR = 0x803,
	ALLOC_TRANSPORT_DOMAIN = 0x816,
	DEALLOC_TRANSPORT_DOMAIN = 0x817,
	DESTROY_TIR = 0x902,
	CREATE_SQ = 0x904,
	CREATE_RQ = 0x908,
	DESTROY_RQ = 0x90a,
	CREATE_RMP = 0x90c,
	CREATE_TIS = 0x912,
	DESTROY_TIS = 0x914,
	QUERY_TIS = 0x915,
	DESTROY_RQT = 0x918,
	SET_FLOW_TABLE_ENTRY = 0x936,
	ALLOC_FLOW_COUNTER = 0x939,
	ALLOC_MODIFY_HEADER_CONTEXT = 0x940,
	DEALLOC_MODIFY_HEADER_CONTEXT = 0x941,
	CREATE_UCTX = 0xa04,
	DESTROY_UCTX = 0xa06,
	CREATE_UMEM = 0xa08,
	DESTROY_UMEM = 0xa0a,
};

enum object_access {
	OBJECT_MODIFY,
	OBJECT_QUERY,
};

/* Whether the command concerns no object, and any DevX context may send it. */
bool opcode_is_general(struct view in);

/* Whether a context that was opened without DevX may send it too. */
bool opcode_is_public(struct view in);

bool opcode_creates(struct view in);

/* Whether the command is that kind of access to this very object. */
bool opcode_accesses(struct view in, const struct devx_object *object, enum object_access access);

/* Makes the command's memory that of umems, so that a program cannot give DMA addresses. */
void opcode_demand_umems(struct view in);

/* Notes what a command has made, and how to destroy it. */
void opcode_describe(struct view in, struct view out, struct devx_object *object);

#endif /* HCA_SIM_DEVX_OPCODES_H */
