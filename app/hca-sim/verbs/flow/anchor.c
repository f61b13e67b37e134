/* SPDX-License-Identifier: BSD-3-Clause */

#include "firmware/flow/table.h"
#include "verbs/flow/anchor.h"
#include "verbs/flow/bypass.h"

/* As in Linux's steering_anchor_create_ft(). Only an entry that ignores levels can lead there. */
#define ANCHOR_LEVEL 1
#define ANCHOR_LOG_SIZE 1
#define FIRST_TABLE_NUMBER 0xffff00

/* The anchors of a priority share a table. It outlives them, and then drops what reaches it. */
struct anchor_table {
	struct fw_flow_table firmware;
	unsigned int anchors;
};

struct anchor_object {
	struct object object;
	struct anchor_table *table;
};

static struct anchor_table *
table_of_priority(const struct context *context, uint16_t priority)
{
	struct fw_command command = {
		.function = context->function, .name = "CREATE_FLOW_TABLE", .uid = UID_SHARED};
	const uint32_t number = FIRST_TABLE_NUMBER + priority;
	struct anchor_table *table = fw_object_get(context->function, FW_FLOW_TABLE, number);
	struct flow_refusal refusal;

	if (table != NULL)
		return table->firmware.object.uid == UID_SHARED ? table : NULL;
	table = fw_object_create(&command, FW_FLOW_TABLE, sizeof(*table), number);
	if (table == NULL || flow_table_open(&table->firmware.table, &context->port->steering.usage,
					     ANCHOR_LEVEL, ANCHOR_LOG_SIZE, &refusal) == 0)
		return table;
	fw_object_free(&table->firmware.object);
	return NULL;
}

static void
release_anchor(struct object *object)
{
	struct anchor_table *table = ((struct anchor_object *)object)->table;

	if (--table->anchors == 0)
		table->firmware.table.miss = NULL;
	bypass_release(&object->context->port->steering);
}

static int
add_anchor(struct context *context, uint16_t priority, struct anchor_object *anchor)
{
	struct anchor_table *table = table_of_priority(context, priority);
	struct flow_table *target =
		table != NULL ? bypass_hold(&context->port->steering, BYPASS_TABLE(priority, true))
			      : NULL;

	if (target == NULL)
		return -ENOMEM;
	/* This stands for Linux's entry that matches all, and ignores levels. */
	table->firmware.table.miss = target;
	table->anchors++;
	anchor->table = table;
	anchor->object.release = release_anchor;
	return 0;
}

static int
create_anchor(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct ib_uverbs_attr *handle =
		attribute_find(header, MLX5_IB_ATTR_STEERING_ANCHOR_CREATE_HANDLE);
	size_t length = 0;
	const uint16_t *priority =
		attribute_input(header, MLX5_IB_ATTR_STEERING_ANCHOR_PRIORITY, &length);
	struct anchor_object *anchor;

	if (context_refuses(context, WIRE_REFUSE_ANCHOR))
		return -EPROTONOSUPPORT;
	if (!command_may_use_raw_packets())
		return -EPERM;
	if (handle == NULL || length != sizeof(*priority) || *priority >= BYPASS_PRIORITIES)
		return -EINVAL;
	if (attribute_constant(header, MLX5_IB_ATTR_STEERING_ANCHOR_FT_TYPE) !=
	    MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX)
		return -EOPNOTSUPP;
	anchor = object_create(context, OBJECT_ANCHOR, sizeof(*anchor), 0);
	if (anchor == NULL)
		return -ENOMEM;
	if (add_anchor(context, *priority, anchor) < 0) {
		object_free(&anchor->object);
		return -ENOMEM;
	}
	attribute_answer(header, MLX5_IB_ATTR_STEERING_ANCHOR_FT_ID,
			 &anchor->table->firmware.object.number, sizeof(uint32_t));
	handle->data = anchor->object.handle;
	return 0;
}

static int
destroy_anchor(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return attribute_destroy(context, header, MLX5_IB_ATTR_STEERING_ANCHOR_DESTROY_HANDLE,
				 OBJECT_ANCHOR);
}

const struct method anchor_methods[] = {
	{"STEERING_ANCHOR_CREATE", create_anchor, MLX5_IB_OBJECT_STEERING_ANCHOR,
	 MLX5_IB_METHOD_STEERING_ANCHOR_CREATE},
	{"STEERING_ANCHOR_DESTROY", destroy_anchor, MLX5_IB_OBJECT_STEERING_ANCHOR,
	 MLX5_IB_METHOD_STEERING_ANCHOR_DESTROY},
	{0},
};
