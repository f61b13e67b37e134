/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/flow/table.h"

#define CAP_SHARED_OBJECT_TO_USER_OBJECT_ALLOWED FIELD(0x10, 0x1)
#define CAP_NIC_FLOW_TABLE FIELD(0x1a6, 0x1)
#define CAP_NIC_RX_MULTI_PATH_TIRS FIELD(0x0, 0x1)
#define CAP_NIC_RX_MULTI_PATH_TIRS_FTS FIELD(0x1, 0x1)

#define PROP_FT_SUPPORT FIELD(0x0, 0x1)
#define PROP_FLOW_COUNTER FIELD(0x2, 0x1)
#define PROP_FLOW_MODIFY_EN FIELD(0x3, 0x1)
#define PROP_MODIFY_ROOT FIELD(0x4, 0x1)
#define PROP_IDENTIFIED_MISS_TABLE_MODE FIELD(0x5, 0x1)
#define PROP_FLOW_TABLE_MODIFY FIELD(0x6, 0x1)
#define PROP_DECAP FIELD(0x8, 0x1)
#define PROP_IGNORE_FLOW_LEVEL FIELD(0x15, 0x1)
#define PROP_LOG_MAX_FT_SIZE FIELD(0x22, 0x6)
#define PROP_MAX_FT_LEVEL FIELD(0x38, 0x8)
#define PROP_LOG_MAX_FT_NUM FIELD(0x78, 0x8)
#define PROP_LOG_MAX_FLOW_COUNTER FIELD(0x90, 0x8)
#define PROP_LOG_MAX_DESTINATION FIELD(0x98, 0x8)
#define PROP_LOG_MAX_FLOW FIELD(0xb8, 0x8)
#define PROP_FT_FIELD_SUPPORT FIELD(0x100, 0x80)
#define PROP_FT_FIELD_BITMASK_SUPPORT FIELD(0x180, 0x80)

#define IN_OTHER_VPORT FIELD(0x40, 0x1)
#define IN_MODIFY_FIELD_SELECT FIELD(0x70, 0x10)
#define IN_TABLE_TYPE FIELD(0x80, 0x8)
#define IN_TABLE_OF_OTHER_VPORT FIELD(0x8f, 0x1)
#define IN_TABLE_ID FIELD(0xa8, 0x18)
#define IN_UNDERLAY_QPN FIELD(0xc8, 0x18)
#define IN_FLOW_TABLE_CONTEXT FIELD(0xc0, 0x140)

#define FTC_REFORMAT_EN FIELD(0x0, 0x1)
#define FTC_DECAP_EN FIELD(0x1, 0x1)
#define FTC_SW_OWNER_AND_TERMINATION_TABLE FIELD(0x2, 0x2)
#define FTC_TABLE_MISS_ACTION FIELD(0x4, 0x4)
#define FTC_LEVEL FIELD(0x8, 0x8)
#define FTC_RTC_VALID FIELD(0x10, 0x1)
#define FTC_LOG_SIZE FIELD(0x18, 0x8)
#define FTC_TABLE_MISS_ID FIELD(0x28, 0x18)

#define MODIFY_MISS_TABLE_ID 1

enum {
	MISS_ACTION_DEFAULT,
	MISS_ACTION_FORWARD,
};

int
fw_flow_refuse(struct fw_command *command, int error, const struct flow_refusal *refusal)
{
	enum fw_status status = FW_BAD_PARAM;

	if (error == -ENOSPC)
		status = FW_LIM;
	else if (error == -ENOMEM)
		status = FW_NO_RES;
	return fw_refuse(command, status, "%s", refusal->reason);
}

static int
check_table_type(struct fw_command *command)
{
	const unsigned int type = (unsigned int)ifc_get(command->in, IN_TABLE_TYPE);

	if (ifc_get(command->in, IN_OTHER_VPORT))
		return fw_refuse(command, FW_BAD_PARAM, "the function manages no other vport");
	if (type != TABLE_TYPE_NIC_RX)
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model has only NIC receive tables, none of type %#x", type);
	return 0;
}

struct fw_flow_table *
fw_flow_table_named(struct fw_command *command)
{
	if (check_table_type(command) < 0)
		return NULL;
	return fw_object_own(command, FW_FLOW_TABLE, (uint32_t)ifc_get(command->in, IN_TABLE_ID));
}

/* The miss table that the command's context names, or NULL for the default, which is to drop. */
static int
find_miss(struct fw_command *command, struct fw_flow_table **miss)
{
	const struct view context = ifc_part(command->in, IN_FLOW_TABLE_CONTEXT);
	const unsigned int action = (unsigned int)ifc_get(context, FTC_TABLE_MISS_ACTION);

	*miss = NULL;
	if (action == MISS_ACTION_DEFAULT)
		return 0;
	if (action != MISS_ACTION_FORWARD)
		return fw_refuse(command, FW_BAD_PARAM, "the model has no table_miss_action %u",
				 action);
	*miss = fw_object_find(command, FW_FLOW_TABLE,
			       (uint32_t)ifc_get(context, FTC_TABLE_MISS_ID));
	return *miss != NULL ? 0 : -EINVAL;
}

static void
unlink_table(struct fw_object *object)
{
	struct fw_flow_table *table = (struct fw_flow_table *)object;

	if (table->miss != NULL)
		table->miss->object.users--;
	table->miss = NULL;
}

static int
set_miss(struct fw_command *command, struct fw_flow_table *table, struct fw_flow_table *miss)
{
	struct flow_refusal refusal;
	int ret = flow_table_set_miss(&table->table, miss != NULL ? &miss->table : NULL, &refusal);

	if (ret < 0)
		return fw_flow_refuse(command, ret, &refusal);
	unlink_table(&table->object);
	table->miss = miss;
	if (miss != NULL)
		miss->object.users++;
	return 0;
}

/* Linux destroys its last table while that is the root. */
static void
release_table(struct fw_object *object)
{
	struct steering *steering = &object->function->port->steering;
	struct fw_flow_table *table = (struct fw_flow_table *)object;

	if (steering->root == &table->table)
		steering->root = NULL;
	flow_table_close(&table->table);
}

static int
create_table(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, IN_FLOW_TABLE_CONTEXT);
	struct fw_flow_table *table, *miss;
	struct flow_refusal refusal;
	int ret;

	if (check_table_type(command) < 0 || find_miss(command, &miss) < 0)
		return -EINVAL;
	if (command->op_mod != 0)
		return fw_refuse(command, FW_BAD_OP, "the model has no tables for bonds");
	if (ifc_get(context, FTC_REFORMAT_EN) ||
	    ifc_get(context, FTC_SW_OWNER_AND_TERMINATION_TABLE) || ifc_get(context, FTC_RTC_VALID))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model has no reformat_en, sw_owner, "
				 "termination_table or rtc_valid");
	table = fw_object_create(command, FW_FLOW_TABLE, sizeof(*table), FW_ANY_NUMBER);
	if (table == NULL)
		return -EINVAL;
	ret = flow_table_open(&table->table, &command->function->port->steering.usage,
			      (uint32_t)ifc_get(context, FTC_LEVEL),
			      (uint32_t)ifc_get(context, FTC_LOG_SIZE), &refusal);
	if (ret < 0) {
		fw_object_free(&table->object);
		return fw_flow_refuse(command, ret, &refusal);
	}
	table->table.may_decap = ifc_get(context, FTC_DECAP_EN);
	table->object.release = release_table;
	table->object.unlink = unlink_table;
	ret = set_miss(command, table, miss);
	if (ret < 0)
		fw_object_free(&table->object);
	return ret;
}

static int
modify_table(struct fw_command *command)
{
	struct fw_flow_table *table = fw_flow_table_named(command);
	struct fw_flow_table *miss;

	if (table == NULL)
		return -EINVAL;
	if (ifc_get(command->in, IN_MODIFY_FIELD_SELECT) != MODIFY_MISS_TABLE_ID)
		return fw_refuse(command, FW_BAD_PARAM,
				 "modify_field_select must name the miss table, and nothing else");
	return find_miss(command, &miss) < 0 ? -EINVAL : set_miss(command, table, miss);
}

static int
destroy_table(struct fw_command *command)
{
	const struct fw_flow_table *table = fw_flow_table_named(command);

	return table != NULL ? fw_object_destroy(command, FW_FLOW_TABLE, table->object.number)
			     : -EINVAL;
}

static int
set_root(struct fw_command *command)
{
	struct fw_flow_table *table;

	if (command->op_mod != 0)
		return fw_refuse(command, FW_BAD_OP, "the model has no reset_root_to_default");
	if (ifc_get(command->in, IN_UNDERLAY_QPN) != 0 ||
	    ifc_get(command->in, IN_TABLE_OF_OTHER_VPORT))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model has no underlay QP, and no other vport");
	table = fw_flow_table_named(command);
	if (table == NULL)
		return -EINVAL;
	command->function->port->steering.root = &table->table;
	return 0;
}

static void
describe_receive_tables(struct view properties)
{
	ifc_set(properties, PROP_FT_SUPPORT, 1);
	ifc_set(properties, PROP_FLOW_COUNTER, 1);
	ifc_set(properties, PROP_FLOW_MODIFY_EN, 1);
	ifc_set(properties, PROP_MODIFY_ROOT, 1);
	ifc_set(properties, PROP_IDENTIFIED_MISS_TABLE_MODE, 1);
	ifc_set(properties, PROP_FLOW_TABLE_MODIFY, 1);
	ifc_set(properties, PROP_DECAP, 1);
	ifc_set(properties, PROP_IGNORE_FLOW_LEVEL, 1);
	ifc_set(properties, PROP_LOG_MAX_FT_SIZE, FLOW_LOG_MAX_TABLE_SIZE);
	ifc_set(properties, PROP_MAX_FT_LEVEL, FLOW_MAX_LEVEL);
	ifc_set(properties, PROP_LOG_MAX_FT_NUM, FLOW_LOG_MAX_TABLES);
	ifc_set(properties, PROP_LOG_MAX_FLOW_COUNTER, FLOW_LOG_MAX_COUNTERS);
	ifc_set(properties, PROP_LOG_MAX_DESTINATION, FLOW_LOG_MAX_DESTINATIONS);
	ifc_set(properties, PROP_LOG_MAX_FLOW, FLOW_LOG_MAX_ENTRIES);
	match_advertise(ifc_part(properties, PROP_FT_FIELD_SUPPORT));
	match_advertise(ifc_part(properties, PROP_FT_FIELD_BITMASK_SUPPORT));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type == CAP_GENERAL) {
		ifc_set(page, CAP_NIC_FLOW_TABLE, 1);
		/* Linux offers steering anchors only with this. */
		ifc_set(page, CAP_SHARED_OBJECT_TO_USER_OBJECT_ALLOWED,
			!(function->settings->refuse & WIRE_REFUSE_ANCHOR));
	} else if (type == CAP_FLOW_TABLE) {
		ifc_set(page, CAP_NIC_RX_MULTI_PATH_TIRS, 1);
		ifc_set(page, CAP_NIC_RX_MULTI_PATH_TIRS_FTS, 1);
		describe_receive_tables(ifc_part(page, CAP_PROPERTIES_NIC_RECEIVE));
	}
}

static const struct fw_handler handlers[] = {
	{0x92f, "SET_FLOW_TABLE_ROOT", set_root, FLOW_COMMAND_SIZE, 0, FW_KERNEL_ONLY},
	{0x930, "CREATE_FLOW_TABLE", create_table, FLOW_COMMAND_SIZE, 0, 0},
	{0x931, "DESTROY_FLOW_TABLE", destroy_table, FLOW_COMMAND_SIZE, 0, FW_DESTROYS},
	{0x93c, "MODIFY_FLOW_TABLE", modify_table, FLOW_COMMAND_SIZE, 0, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
