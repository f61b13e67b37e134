/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/param.h>

#include "verbs/devx/opcodes.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MOST_MODIFIERS 8

#define FIRST_GENERAL_OPCODE 0xb00
#define END_OF_GENERAL_OPCODES 0xd00

#define PSV_NUM_PSV FIELD(0x40, 0x04)
#define MKC_ACCESS_MODE_4_2 FIELD(0x83, 0x03)
#define MKC_ACCESS_MODE_1_0 FIELD(0x96, 0x02)
#define MKEY_UMEM_VALID FIELD(0x61, 0x01)
#define ACCESS_MODE_KLMS 2
#define ACCESS_MODE_KSM 3
#define FLOW_COUNTER_BULK_LOG_SIZE FIELD(0x73, 0x05)
#define FLOW_COUNTER_BULK FIELD(0x78, 0x08)
#define FLOW_COUNTER_BULK_UNIT 128

/* Where commands hold an object's number. These are initialisers of a struct field. */
#define USUAL              \
	{                  \
		0x48, 0x18 \
	}
#define WIDE               \
	{                  \
		0x40, 0x20 \
	}
#define TABLE_ID           \
	{                  \
		0xa8, 0x18 \
	}

/* The opcodes and fields of one kind of object. A field of no width stands for the usual one. */
struct kind {
	uint16_t create, destroy, query, modify[MOST_MODIFIERS];
	enum fw_type type;
	struct field number;   /* in the commands that name the object */
	struct field queried;  /* if the query has it elsewhere */
	struct field answered; /* in the output of the command that creates it */
	struct field kept;     /* what the destroying command repeats of that command's input */
	bool chosen;	       /* the program chooses the number */
};

/*
 * The kinds of Linux's devx.c. For those that the model lacks only the making is listed, so that
 * the firmware's refusal reaches the program.
 */
static const struct kind kinds[] = {
	{CREATE_MKEY, 0x202, 0x201, .type = FW_MKEY},
	{CREATE_CQ, DESTROY_CQ, 0x402, {0x403}, .type = FW_CQ},
	{CREATE_QP,
	 0x501,
	 0x50b,
	 {0x502, 0x503, 0x504, 0x505, 0x506, 0x507, 0x50a, 0x50e},
	 .type = FW_QP},
	{0x705, 0x706, 0x707, {0x708}, .type = FW_XRC_SRQ},
	{0x771, 0x772, 0x773, .type = FW_Q_COUNTER, .queried = {0xf8, 0x08}},
	{ALLOC_PD, DEALLOC_PD, .type = FW_PD},
	{0x80e, 0x80f, .type = FW_XRCD},
	{ALLOC_TRANSPORT_DOMAIN, DEALLOC_TRANSPORT_DOMAIN, .type = FW_TRANSPORT_DOMAIN},
	{0x900, DESTROY_TIR, 0x903, {0x901}, .type = FW_TIR},
	{CREATE_SQ, 0x906, 0x907, {0x905}, .type = FW_SQ},
	{CREATE_RQ, DESTROY_RQ, 0x90b, {0x909, 0x703}, .type = FW_RQ},
	{CREATE_RMP, 0x90e, 0x90f, {0x90d}, .type = FW_RMP},
	{CREATE_TIS, DESTROY_TIS, QUERY_TIS, {0x913}, .type = FW_TIS},
	{0x916, DESTROY_RQT, 0x919, {0x917}, .type = FW_RQT},
	{0x930,
	 0x931,
	 0x932,
	 {0x93c},
	 .type = FW_FLOW_TABLE,
	 .number = TABLE_ID,
	 .kept = {0x40, 0x60}},
	{0x933, 0x934, 0x935, .type = FW_FLOW_GROUP, .number = {0xc0, 0x20}, .kept = {0x40, 0x80}},
	{SET_FLOW_TABLE_ENTRY,
	 0x938,
	 0x937,
	 {SET_FLOW_TABLE_ENTRY},
	 .type = FW_TYPES,
	 .number = {0x100, 0x20},
	 .kept = {0x40, 0x80},
	 .chosen = true},
	{ALLOC_FLOW_COUNTER, 0x93a, 0x93b, .type = FW_FLOW_COUNTER, .number = WIDE,
	 .queried = {0xe0, 0x20}, .answered = WIDE},
	{0x93d, 0x93e, 0x93f, .type = FW_PACKET_REFORMAT, .number = WIDE, .answered = WIDE},
	{ALLOC_MODIFY_HEADER_CONTEXT, DEALLOC_MODIFY_HEADER_CONTEXT, 0x942,
	 .type = FW_MODIFY_HEADER, .number = WIDE, .answered = WIDE},
	/* A VXLAN port. */
	{0x827, 0x828, 0, {0x827}, .type = FW_TYPES, .number = {0x70, 0x10}, .chosen = true},
};

/* PSV, SRQ, DCT, XRQ, scheduling element, multicast group, L2 table entry, general object. */
static const uint16_t unmodelled[] = {CREATE_PSV, 0x700, 0x710, 0x717, 0x782, 0x806, 0x829, 0xa00};

/* QUERY_HCA_CAP, QUERY_ESW_FUNCTIONS, and the queries of the ESW and HCA vport contexts. */
static const uint16_t public[] = {0x100, 0x740, 0x752, 0x762};

static const uint16_t general[] = {
	0x101, /* QUERY_ADAPTER */
	0x10a, /* QUERY_ISSI */
	0x750, /* QUERY_VPORT_STATE */
	0x754, /* QUERY_NIC_VPORT_CONTEXT */
	0x760, /* QUERY_ROCE_ADDRESS */
	0x76f, /* QUERY_VNIC_ENV */
	0x770, /* QUERY_VPORT_COUNTER */
	0x80a, /* GET_DROPPED_PACKET_LOG */
	0x80d, /* NOP */
	0x822, /* QUERY_CONG_STATUS */
	0x824, /* QUERY_CONG_PARAMS */
	0x826, /* QUERY_CONG_STATISTICS */
	0x842, /* QUERY_LAG */
};

/* The bits that say that a ring and its record lie in umems, from the command's start. */
static const struct {
	uint16_t opcode, ring, record;
} umem_bits[] = {
	{CREATE_CQ, 0x2e0, 0x86},   {0x403 /* MODIFY_CQ */, 0x2e0, 0x2e0},
	{CREATE_QP, 0x860, 0x743},  {0x705 /* CREATE_XRC_SRQ */, 0x2e0, 0xc7},
	{CREATE_SQ, 0x3a1, 0x3a0},  {CREATE_RQ, 0x3a1, 0x3a0},
	{CREATE_RMP, 0x3a1, 0x3a0},
};

static bool
is_among(struct view in, const uint16_t *opcodes, size_t count)
{
	const uint64_t opcode = ifc_get(in, HEADER_OPCODE);

	for (size_t i = 0; i < count; i++)
		if (opcode != 0 && opcodes[i] == opcode)
			return true;
	return false;
}

static const struct kind *
kind_made_by(uint64_t opcode)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (kinds[i].create == opcode)
			return &kinds[i];
	return NULL;
}

static struct field
or_usual(struct field field)
{
	return field.width != 0 ? field : (struct field)USUAL;
}

bool
opcode_is_public(struct view in)
{
	return is_among(in, public, COUNT_OF(public));
}

bool
opcode_is_general(struct view in)
{
	const uint64_t opcode = ifc_get(in, HEADER_OPCODE);

	return opcode_is_public(in) || is_among(in, general, COUNT_OF(general)) ||
	       (opcode >= FIRST_GENERAL_OPCODE && opcode < END_OF_GENERAL_OPCODES);
}

bool
opcode_creates(struct view in)
{
	const uint64_t opcode = ifc_get(in, HEADER_OPCODE);

	if (opcode == SET_FLOW_TABLE_ENTRY)
		return ifc_get(in, HEADER_OP_MOD) == 0;
	if (opcode == CREATE_PSV)
		return ifc_get(in, PSV_NUM_PSV) == 1;
	return kind_made_by(opcode) != NULL || is_among(in, unmodelled, COUNT_OF(unmodelled));
}

bool
opcode_accesses(struct view in, const struct devx_object *object, enum object_access access)
{
	const struct kind *kind = kind_made_by(object->opcode);
	const struct field queried = kind->queried.width != 0 ? kind->queried : kind->number;

	if (access == OBJECT_QUERY)
		return is_among(in, &kind->query, 1) &&
		       ifc_get(in, or_usual(queried)) - object->number < MAX(object->bulk_size, 1);
	if (object->opcode == SET_FLOW_TABLE_ENTRY && ifc_get(in, HEADER_OP_MOD) != 1)
		return false;
	return is_among(in, kind->modify, MOST_MODIFIERS) &&
	       ifc_get(in, or_usual(kind->number)) == object->number;
}

void
opcode_demand_umems(struct view in)
{
	const uint64_t opcode = ifc_get(in, HEADER_OPCODE);
	const uint64_t mode =
		ifc_get(in, MKC_ACCESS_MODE_4_2) << 2 | ifc_get(in, MKC_ACCESS_MODE_1_0);

	if (opcode == CREATE_MKEY && mode != ACCESS_MODE_KLMS && mode != ACCESS_MODE_KSM)
		ifc_set(in, MKEY_UMEM_VALID, 1);
	for (size_t i = 0; i < COUNT_OF(umem_bits); i++) {
		if (umem_bits[i].opcode == opcode) {
			ifc_set(in, FIELD(umem_bits[i].ring, 1), 1);
			ifc_set(in, FIELD(umem_bits[i].record, 1), 1);
		}
	}
}

static uint32_t
bulk_size(struct view in)
{
	const uint64_t log_size = ifc_get(in, FLOW_COUNTER_BULK_LOG_SIZE);

	return log_size != 0 ? 1U << log_size
			     : FLOW_COUNTER_BULK_UNIT * (uint32_t)ifc_get(in, FLOW_COUNTER_BULK);
}

void
opcode_describe(struct view in, struct view out, struct devx_object *object)
{
	const struct kind *kind = kind_made_by(ifc_get(in, HEADER_OPCODE));
	const struct view destroy = VIEW_OF(object->destroy);

	/* Whoever teaches the firmware one of the unmodelled kinds must list it above. */
	assert(kind != NULL);
	object->opcode = kind->create;
	object->type = kind->type;
	object->number = (uint32_t)(kind->chosen ? ifc_get(in, kind->number)
						 : ifc_get(out, or_usual(kind->answered)));
	object->bulk_size = kind->create == ALLOC_FLOW_COUNTER ? bulk_size(in) : 0;
	ifc_set(destroy, HEADER_OPCODE, kind->destroy);
	if (kind->kept.width != 0)
		ifc_copy(ifc_part(destroy, kind->kept), ifc_part(in, kind->kept));
	ifc_set(destroy, or_usual(kind->number), object->number);
}
