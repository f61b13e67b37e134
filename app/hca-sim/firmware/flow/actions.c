/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/flow/actions.h"
#include "firmware/flow/counter.h"
#include "firmware/flow/modify_header.h"
#include "firmware/flow/table.h"
#include "firmware/queues/tir.h"

#define FTE_IGNORE_FLOW_LEVEL FIELD(0xc0, 0x1)
#define FLOW_CONTEXT_FLOW_TAG FIELD(0x48, 0x18)
#define FLOW_CONTEXT_ACTION FIELD(0x70, 0x10)
#define FLOW_CONTEXT_EXTENDED_DESTINATION FIELD(0x80, 0x1)
#define FLOW_CONTEXT_DESTINATION_LIST_SIZE FIELD(0x88, 0x18)
#define FLOW_CONTEXT_FLOW_COUNTER_LIST_SIZE FIELD(0xa8, 0x18)
#define FLOW_CONTEXT_MODIFY_HEADER_ID FIELD(0xe0, 0x20)
/* The destinations come first, and then the counters. */
#define FLOW_CONTEXT_DESTINATION FIELD(0x1800, 0)

#define LIST_ITEM_SIZE 8
#define DESTINATION_TYPE FIELD(0x0, 0x8)
#define DESTINATION_ID FIELD(0x8, 0x18)
#define FLOW_COUNTER_ID FIELD(0x0, 0x20)

enum {
	ACTION_DROP = 1 << 1,
	ACTION_FWD_DEST = 1 << 2,
	ACTION_COUNT = 1 << 3,
	ACTION_DECAP = 1 << 5,
	ACTION_MOD_HDR = 1 << 6,
	KNOWN_ACTIONS =
		ACTION_DROP | ACTION_FWD_DEST | ACTION_COUNT | ACTION_DECAP | ACTION_MOD_HDR,
};

enum {
	DESTINATION_FLOW_TABLE = 1,
	DESTINATION_TIR = 2,
};

/* The firmware's object that has this part of the device as a member. */
#define OBJECT_OF(part, type, member) \
	((struct fw_object *)(void *)((char *)(part)-offsetof(type, member)))

void
fw_actions_count_users(const struct flow_actions *actions, int change)
{
	for (uint16_t i = 0; i < actions->tir_count; i++)
		OBJECT_OF(actions->tirs[i], struct fw_tir, tir)->users += change;
	for (uint16_t i = 0; i < actions->counter_count; i++)
		((struct fw_flow_counter *)actions->counters[i])->bulk->users += change;
	if (actions->rewrite != NULL)
		OBJECT_OF(actions->rewrite, struct fw_modify_header, rewrite)->users += change;
	if (actions->next != NULL)
		OBJECT_OF(actions->next, struct fw_flow_table, table)->users += change;
}

static int
add_destination(struct fw_command *command, struct view item, struct flow_actions *actions)
{
	const unsigned int type = (unsigned int)ifc_get(item, DESTINATION_TYPE);
	const uint32_t number = (uint32_t)ifc_get(item, DESTINATION_ID);
	struct fw_flow_table *table;
	struct fw_tir *tir;

	switch (type) {
	case DESTINATION_TIR:
		tir = fw_object_find(command, FW_TIR, number);
		if (tir == NULL)
			return -EINVAL;
		actions->tirs[actions->tir_count++] = &tir->tir;
		return 0;
	case DESTINATION_FLOW_TABLE:
		if (actions->next != NULL)
			return fw_refuse(command, FW_BAD_PARAM, "an entry leads to only one table");
		table = fw_object_find(command, FW_FLOW_TABLE, number);
		if (table == NULL)
			return -EINVAL;
		actions->next = &table->table;
		return 0;
	default:
		return fw_refuse(command, FW_BAD_PARAM, "the model has no destination of type %#x",
				 type);
	}
}

static int
parse_destinations(struct fw_command *command, struct view list, uint32_t count,
		   struct fw_actions *parsed)
{
	parsed->actions.tirs = parsed->tirs;
	parsed->actions.tir_count = 0;
	parsed->actions.next = NULL;
	parsed->actions.ignore_level = ifc_get(command->in, FTE_IGNORE_FLOW_LEVEL);
	for (uint32_t i = 0; i < count; i++)
		if (add_destination(command, ifc_item(list, i, LIST_ITEM_SIZE), &parsed->actions) <
		    0)
			return -EINVAL;
	return 0;
}

static int
parse_counters(struct fw_command *command, struct view list, uint32_t first, uint32_t count,
	       struct fw_actions *parsed)
{
	parsed->actions.counters = parsed->counters;
	parsed->actions.counter_count = (uint16_t)count;
	for (uint32_t i = 0; i < count; i++) {
		const struct view item = ifc_item(list, first + i, LIST_ITEM_SIZE);
		struct fw_flow_counter *counter =
			fw_flow_counter_find(command, (uint32_t)ifc_get(item, FLOW_COUNTER_ID));

		if (counter == NULL)
			return -EINVAL;
		parsed->counters[i] = &counter->counter;
	}
	return 0;
}

static int
parse_edits(struct fw_command *command, struct view flow_context, unsigned int action,
	    struct flow_actions *actions)
{
	const struct fw_modify_header *header;

	actions->decap = action & ACTION_DECAP;
	actions->rewrite = NULL;
	if (!(action & ACTION_MOD_HDR))
		return 0;
	header = fw_object_find(command, FW_MODIFY_HEADER,
				(uint32_t)ifc_get(flow_context, FLOW_CONTEXT_MODIFY_HEADER_ID));
	if (header == NULL)
		return -EINVAL;
	actions->rewrite = &header->rewrite;
	return 0;
}

/* The only value of the action field that fits the actions. */
static unsigned int
action_of(const struct flow_actions *actions)
{
	return (actions->tir_count != 0 || actions->next != NULL ? ACTION_FWD_DEST : ACTION_DROP) |
	       (actions->counter_count != 0 ? ACTION_COUNT : 0) |
	       (actions->decap ? ACTION_DECAP : 0) |
	       (actions->rewrite != NULL ? ACTION_MOD_HDR : 0);
}

int
fw_actions_parse(struct fw_command *command, struct view flow_context, unsigned int parts,
		 struct fw_actions *parsed)
{
	const struct view list = ifc_part(flow_context, FLOW_CONTEXT_DESTINATION);
	const uint32_t destinations =
		(uint32_t)ifc_get(flow_context, FLOW_CONTEXT_DESTINATION_LIST_SIZE);
	const uint32_t counters =
		(uint32_t)ifc_get(flow_context, FLOW_CONTEXT_FLOW_COUNTER_LIST_SIZE);
	const unsigned int action =
		parts & FTE_MODIFY_ACTION ? (unsigned int)ifc_get(flow_context, FLOW_CONTEXT_ACTION)
					  : action_of(&parsed->actions);

	if (action & ~KNOWN_ACTIONS)
		return fw_refuse(command, FW_BAD_PARAM, "the model has no action %#x",
				 action & ~KNOWN_ACTIONS);
	if (ifc_get(flow_context, FLOW_CONTEXT_EXTENDED_DESTINATION))
		return fw_refuse(command, FW_BAD_PARAM, "the model has no extended destinations");
	if (destinations > FLOW_MAX_DESTINATIONS || counters > FLOW_MAX_COUNTERS)
		return fw_refuse(command, FW_BAD_PARAM,
				 "its lists have room for %u destinations and %u counters",
				 FLOW_MAX_DESTINATIONS, FLOW_MAX_COUNTERS);
	if (list.size / LIST_ITEM_SIZE < destinations + counters)
		return fw_refuse(command, FW_BAD_INP_LEN,
				 "its input is too short for %u destinations and %u counters",
				 destinations, counters);
	if ((parts & FTE_MODIFY_ACTION) &&
	    parse_edits(command, flow_context, action, &parsed->actions) < 0)
		return -EINVAL;
	if (parts & FTE_MODIFY_FLOW_TAG)
		parsed->actions.tag = (uint32_t)ifc_get(flow_context, FLOW_CONTEXT_FLOW_TAG);
	if ((parts & FTE_MODIFY_DESTINATION_LIST) &&
	    parse_destinations(command, list, destinations, parsed) < 0)
		return -EINVAL;
	if ((parts & FTE_MODIFY_FLOW_COUNTERS) &&
	    parse_counters(command, list, destinations, counters, parsed) < 0)
		return -EINVAL;
	if (action != action_of(&parsed->actions))
		return fw_refuse(
			command, FW_BAD_PARAM,
			"action %#x should be %#x: FWD_DEST with destinations or else DROP, "
			"and COUNT with counters",
			action, action_of(&parsed->actions));
	return 0;
}
