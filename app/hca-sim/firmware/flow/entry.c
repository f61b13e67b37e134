/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that fill a flow table: groups, and their entries (FTEs). */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/flow/actions.h"
#include "firmware/flow/table.h"

#define GROUP_IN_SIZE 1024
#define GROUP_TYPE FIELD(0x8c, 0x4)
#define GROUP_SOURCE_ESWITCH_OWNER_VHCA_ID_VALID FIELD(0xc0, 0x1)
#define GROUP_START_FLOW_INDEX FIELD(0xe0, 0x20)
#define GROUP_END_FLOW_INDEX FIELD(0x120, 0x20)
#define GROUP_MATCH_CRITERIA_ENABLE FIELD(0x1f8, 0x8)
#define GROUP_MATCH_CRITERIA FIELD(0x200, 0x1000)
#define DESTROY_GROUP_ID FIELD(0xc0, 0x20)

#define FTE_IN_SIZE 832
#define FTE_MODIFY_ENABLE_MASK FIELD(0xd8, 0x8)
#define FTE_FLOW_INDEX FIELD(0x100, 0x20)
#define FTE_FLOW_CONTEXT FIELD(0x200, 0)
#define FLOW_CONTEXT_GROUP_ID FIELD(0x20, 0x20)
#define FLOW_CONTEXT_MATCH_VALUE FIELD(0x200, 0x1000)

enum {
	SET_FTE_NEW,
	SET_FTE_MODIFY,
};

/* Entries are no objects. Each counts among its group's users, and has that group as its owner. */
struct fw_flow_group {
	struct fw_object object;
	struct flow_group group;
	uint8_t sections; /* match_criteria_enable */
};

static void
load_match(union flow_match *match, struct view bytes, uint8_t sections)
{
	match_load(match, bytes.bytes, bytes.size, sections);
}

static void
destroy_entry(struct flow_entry *entry)
{
	struct fw_flow_group *group = entry->owner;

	fw_actions_count_users(&entry->actions, -1);
	flow_entry_destroy(entry);
	group->object.users--;
}

static void
empty_group(struct fw_object *object)
{
	const struct flow_group *group = &((struct fw_flow_group *)object)->group;

	while (!LIST_EMPTY(&group->entries))
		destroy_entry(LIST_FIRST(&group->entries));
}

static void
release_group(struct fw_object *object)
{
	flow_group_close(&((struct fw_flow_group *)object)->group);
}

static int
create_group(struct fw_command *command)
{
	const uint8_t sections = (uint8_t)ifc_get(command->in, GROUP_MATCH_CRITERIA_ENABLE);
	struct fw_flow_table *table = fw_flow_table_named(command);
	struct flow_refusal refusal;
	struct fw_flow_group *group;
	union flow_match mask;
	int ret;

	if (table == NULL)
		return -EINVAL;
	if (ifc_get(command->in, GROUP_TYPE) != 0 ||
	    ifc_get(command->in, GROUP_SOURCE_ESWITCH_OWNER_VHCA_ID_VALID))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model has no hashed groups, and no e-switch");
	if (sections & ~MATCH_ALL_SECTIONS)
		return fw_refuse(command, FW_BAD_PARAM,
				 "match_criteria_enable %#x has a reserved bit", sections);
	group = fw_object_create(command, FW_FLOW_GROUP, sizeof(*group), FW_ANY_NUMBER);
	if (group == NULL)
		return -EINVAL;
	load_match(&mask, ifc_part(command->in, GROUP_MATCH_CRITERIA), sections);
	ret = flow_group_open(&group->group, &table->table,
			      (uint32_t)ifc_get(command->in, GROUP_START_FLOW_INDEX),
			      (uint32_t)ifc_get(command->in, GROUP_END_FLOW_INDEX), &mask,
			      &refusal);
	if (ret < 0) {
		fw_object_free(&group->object);
		return fw_flow_refuse(command, ret, &refusal);
	}
	group->sections = sections;
	group->object.unlink = empty_group;
	group->object.release = release_group;
	fw_object_use(&group->object, &table->object);
	return 0;
}

/* A group of the table that the command names. Else it refuses. */
static struct fw_flow_group *
find_group(struct fw_command *command, uint32_t number)
{
	const struct fw_flow_table *table = fw_flow_table_named(command);
	struct fw_flow_group *group =
		table != NULL ? fw_object_own(command, FW_FLOW_GROUP, number) : NULL;

	if (group == NULL || group->group.table == &table->table)
		return group;
	fw_refuse(command, FW_BAD_PARAM, "flow group %#x is not in flow table %#x", number,
		  table->object.number);
	return NULL;
}

static int
destroy_group(struct fw_command *command)
{
	const uint32_t number = (uint32_t)ifc_get(command->in, DESTROY_GROUP_ID);

	if (find_group(command, number) == NULL)
		return -EINVAL;
	return fw_object_destroy(command, FW_FLOW_GROUP, number);
}

/* The entry that the command names. Else it refuses. */
static struct flow_entry *
find_entry(struct fw_command *command, const struct flow_table *table)
{
	const uint32_t index = (uint32_t)ifc_get(command->in, FTE_FLOW_INDEX);
	struct flow_entry *entry = flow_table_entry_at(table, index);

	if (entry == NULL)
		fw_refuse(command, FW_BAD_RES, "the table has no entry at index %u", index);
	return entry;
}

static int
create_entry(struct fw_command *command, struct fw_flow_group *group, struct view context,
	     const union flow_match *value)
{
	struct fw_actions actions = {0};
	struct flow_refusal refusal;
	struct flow_entry *entry;
	int ret;

	if (fw_actions_parse(command, context, FTE_MODIFY_ALL, &actions) < 0)
		return -EINVAL;
	ret = flow_entry_create(&group->group, (uint32_t)ifc_get(command->in, FTE_FLOW_INDEX),
				value, &actions.actions, &entry, &refusal);
	if (ret < 0)
		return fw_flow_refuse(command, ret, &refusal);
	entry->owner = group;
	group->object.users++;
	fw_actions_count_users(&entry->actions, 1);
	return 0;
}

static int
modify_entry(struct fw_command *command, const struct fw_flow_group *group, struct view context)
{
	const unsigned int parts = (unsigned int)ifc_get(command->in, FTE_MODIFY_ENABLE_MASK);
	struct flow_entry *entry = find_entry(command, group->group.table);
	struct flow_refusal refusal;
	struct fw_actions actions;
	int ret;

	if (entry == NULL)
		return -EINVAL;
	if (entry->owner != group)
		return fw_refuse(command, FW_BAD_PARAM, "entry %u is not in flow group %#x",
				 entry->index, group->object.number);
	if (parts & ~FTE_MODIFY_ALL)
		return fw_refuse(command, FW_BAD_PARAM,
				 "modify_enable_mask %#x names what the model does not have",
				 parts);
	actions.actions = entry->actions;
	if (fw_actions_parse(command, context, parts, &actions) < 0)
		return -EINVAL;
	fw_actions_count_users(&entry->actions, -1);
	ret = flow_entry_modify(entry, &actions.actions, &refusal);
	fw_actions_count_users(&entry->actions, 1);
	return ret < 0 ? fw_flow_refuse(command, ret, &refusal) : 0;
}

static int
set_entry(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, FTE_FLOW_CONTEXT);
	struct fw_flow_group *group =
		find_group(command, (uint32_t)ifc_get(context, FLOW_CONTEXT_GROUP_ID));
	union flow_match value;

	if (group == NULL)
		return -EINVAL;
	if (command->op_mod == SET_FTE_MODIFY)
		return modify_entry(command, group, context);
	if (command->op_mod != SET_FTE_NEW)
		return fw_refuse(command, FW_BAD_OP, "op_mod must be 0 to create, or 1 to modify");
	load_match(&value, ifc_part(context, FLOW_CONTEXT_MATCH_VALUE), group->sections);
	return create_entry(command, group, context, &value);
}

static int
delete_entry(struct fw_command *command)
{
	const struct fw_flow_table *table = fw_flow_table_named(command);
	struct flow_entry *entry = table != NULL ? find_entry(command, &table->table) : NULL;

	if (entry == NULL)
		return -EINVAL;
	destroy_entry(entry);
	return 0;
}

static const struct fw_handler handlers[] = {
	{0x933, "CREATE_FLOW_GROUP", create_group, GROUP_IN_SIZE, 0, 0},
	{0x934, "DESTROY_FLOW_GROUP", destroy_group, FLOW_COMMAND_SIZE, 0, FW_DESTROYS},
	{0x936, "SET_FLOW_TABLE_ENTRY", set_entry, FTE_IN_SIZE, 0, 0},
	{0x938, "DELETE_FLOW_TABLE_ENTRY", delete_entry, FLOW_COMMAND_SIZE, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers)
