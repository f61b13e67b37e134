/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "firmware/object.h"

#define LAST_NUMBER 0xfffffeU
/* This bounds the memory that a driver can make the model allocate. */
#define MAX_OBJECTS (1U << 20)

/*
 * Linux keeps RMPs and XRC SRQs in one table, and SQs, RQs and QPs in another, so their ranges do
 * not overlap. The UARs follow the BAR's own pages, and end with the BAR.
 */
static const struct {
	const char *name;
	uint32_t first, last;
} types[FW_TYPES] = {
	[FW_UCTX] = {"user context", 1, UID_SHARED - 1},
	[FW_UAR] = {"UAR", 16, 8191},
	[FW_EQ] = {"EQ", 4, 255},
	[FW_PD] = {"PD", 1, LAST_NUMBER},
	[FW_TRANSPORT_DOMAIN] = {"transport domain", 1, LAST_NUMBER},
	[FW_XRCD] = {"XRC domain", 1, LAST_NUMBER},
	[FW_Q_COUNTER] = {"queue counter", 1, 255},
	[FW_UMEM] = {"umem", 1, LAST_NUMBER},
	[FW_MKEY] = {"mkey", 1, LAST_NUMBER},
	[FW_CQ] = {"CQ", 0x10, LAST_NUMBER},
	[FW_RMP] = {"RMP", 1, 0xffff},
	[FW_XRC_SRQ] = {"XRC SRQ", 0x10000, LAST_NUMBER},
	[FW_TIS] = {"TIS", 1, LAST_NUMBER},
	[FW_SQ] = {"SQ", 0x100, 0x7fff},
	[FW_RQ] = {"RQ", 0x8000, WIRE_FIRST_RDMA_NUMBER - 1},
	[FW_RQT] = {"RQT", 1, LAST_NUMBER},
	[FW_TIR] = {"TIR", 1, LAST_NUMBER},
	[FW_QP] = {"QP", WIRE_FIRST_RDMA_NUMBER, WIRE_LAST_RDMA_NUMBER},
	[FW_FLOW_COUNTER] = {"flow counter", 1, LAST_NUMBER},
	[FW_MODIFY_HEADER] = {"header modification", 1, LAST_NUMBER},
	[FW_PACKET_REFORMAT] = {"packet reformat", 1, LAST_NUMBER},
	[FW_FLOW_TABLE] = {"flow table", 1, LAST_NUMBER},
	[FW_FLOW_GROUP] = {"flow group", 1, LAST_NUMBER},
};

/* Numbers go round, across all functions, so that a stale or foreign one seldom works by chance. */
static uint32_t numbers_given[FW_TYPES];

const char *
fw_type_name(enum fw_type type)
{
	return types[type].name;
}

static int
compare(const void *left, const void *right)
{
	const struct fw_object *a = left, *b = right;

	if (a->type != b->type)
		return a->type < b->type ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

void *
fw_object_get(const struct function *function, enum fw_type type, uint32_t number)
{
	const struct fw_object key = {.type = type, .number = number};
	void **found = tfind(&key, &function->object_tree, compare);

	return found != NULL ? *found : NULL;
}

static uint32_t
free_number(const struct function *function, enum fw_type type)
{
	const uint32_t count = types[type].last - types[type].first + 1;

	for (uint32_t tries = 0; tries < count; tries++) {
		const uint32_t number = types[type].first + numbers_given[type]++ % count;

		if (fw_object_get(function, type, number) == NULL)
			return number;
	}
	return FW_ANY_NUMBER;
}

void *
fw_object_create(struct fw_command *command, enum fw_type type, size_t size, uint32_t number)
{
	struct function *function = command->function;
	struct fw_object *object;

	if (function->object_count == MAX_OBJECTS) {
		fw_refuse(command, FW_LIM, "the function has %u objects, which is the limit",
			  MAX_OBJECTS);
		return NULL;
	}
	if (number == FW_ANY_NUMBER)
		number = free_number(function, type);
	if (number == FW_ANY_NUMBER || fw_object_get(function, type, number) != NULL) {
		fw_refuse(command, FW_LIM, "no %s number is free", types[type].name);
		return NULL;
	}
	object = calloc(1, size);
	if (object != NULL)
		*object = (struct fw_object){
			.function = function, .type = type, .number = number, .uid = command->uid};
	if (object == NULL || tsearch(object, &function->object_tree, compare) == NULL) {
		free(object);
		fw_refuse(command, FW_NO_RES, "the model is out of memory");
		return NULL;
	}
	TAILQ_INSERT_TAIL(&function->objects, object, link);
	function->object_count++;
	ifc_set(command->out, COMMAND_OBJECT_NUMBER, number);
	return object;
}

void
fw_object_use(struct fw_object *object, struct fw_object *parent)
{
	if (parent == NULL)
		return;
	assert(object->parent_count < FW_MAX_PARENTS);
	object->parents[object->parent_count++] = parent;
	parent->users++;
}

static void *
look_up(struct fw_command *command, enum fw_type type, uint32_t number, bool to_change)
{
	struct fw_object *object = fw_object_get(command->function, type, number);

	if (object == NULL) {
		fw_refuse(command, FW_BAD_RES, "there is no %s %#x", types[type].name, number);
		return NULL;
	}
	if (command->uid == UID_KERNEL || command->uid == object->uid ||
	    (!to_change && (object->uid == UID_KERNEL || object->uid == UID_SHARED)))
		return object;
	fw_refuse(command, FW_BAD_RES, "%s %#x belongs to uid %#x, not to %#x", types[type].name,
		  number, object->uid, command->uid);
	return NULL;
}

void *
fw_object_find(struct fw_command *command, enum fw_type type, uint32_t number)
{
	return look_up(command, type, number, false);
}

void *
fw_object_own(struct fw_command *command, enum fw_type type, uint32_t number)
{
	return look_up(command, type, number, true);
}

void
fw_object_free(struct fw_object *object)
{
	if (object->unlink != NULL)
		object->unlink(object);
	if (object->release != NULL)
		object->release(object);
	for (uint32_t i = 0; i < object->parent_count; i++)
		object->parents[i]->users--;
	tdelete(object, &object->function->object_tree, compare);
	TAILQ_REMOVE(&object->function->objects, object, link);
	object->function->object_count--;
	free(object);
}

int
fw_object_destroy(struct fw_command *command, enum fw_type type, uint32_t number)
{
	struct fw_object *object = fw_object_own(command, type, number);

	if (object == NULL)
		return -EINVAL;
	if (object->users != 0)
		return fw_refuse(command, FW_BAD_RES_STATE, "%s %#x still has %u users",
				 types[type].name, number, object->users);
	fw_object_free(object);
	return 0;
}

/* Once the changing links are gone, each object uses only older ones. */
void
fw_objects_destroy_all(struct function *function)
{
	struct fw_object *object, *older;

	TAILQ_FOREACH_REVERSE(object, &function->objects, fw_objects, link)
		if (object->unlink != NULL)
			object->unlink(object);
	for (object = TAILQ_LAST(&function->objects, fw_objects); object != NULL; object = older) {
		older = TAILQ_PREV(object, fw_objects, link);
		fw_object_free(object);
	}
}
