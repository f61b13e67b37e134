/* SPDX-License-Identifier: BSD-3-Clause */

#include "firmware/flow/modify_header.h"
#include "verbs/devx/firmware.h"
#include "verbs/flow/flow_action.h"

/* An action is a bare object. Its backing is a header modification; without one it decapsulates. */
int
flow_action_apply(const struct object *action, struct rule_request *request)
{
	const struct fw_modify_header *header = (const struct fw_modify_header *)action->backing;

	if (header != NULL ? request->rewrite != NULL : request->decap)
		return -EINVAL;
	if (header != NULL)
		request->rewrite = &header->rewrite;
	else
		request->decap = true;
	return 0;
}

static int
retire_modify_header(struct object *action)
{
	return firmware_destroy(action->context, DEALLOC_MODIFY_HEADER_CONTEXT,
				object_number(action));
}

static int
create_modify_header(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct ib_uverbs_attr *handle =
		attribute_find(header, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_HANDLE);
	size_t length = 0;
	const void *steps =
		attribute_input(header, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_ACTIONS_PRM, &length);
	uint8_t in[COMMAND_HEAD_SIZE + REWRITE_MAX_STEPS * REWRITE_STEP_SIZE] = {0};
	struct object *action;
	uint32_t number;
	int ret;

	if (handle == NULL || steps == NULL || length == 0 || length % REWRITE_STEP_SIZE != 0)
		return -EINVAL;
	/* Linux compares the length with the limit for the type of table, which is 0 for others. */
	if (length / REWRITE_STEP_SIZE > REWRITE_MAX_STEPS ||
	    attribute_constant(header, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_FT_TYPE) !=
		    MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX)
		return -EOPNOTSUPP;
	action = object_create(context, OBJECT_FLOW_ACTION, sizeof(*action), 0);
	if (action == NULL)
		return -ENOMEM;
	ifc_set(VIEW_OF(in), HEADER_OPCODE, ALLOC_MODIFY_HEADER_CONTEXT);
	ifc_set(VIEW_OF(in), MODIFY_HEADER_NUM_OF_ACTIONS, length / REWRITE_STEP_SIZE);
	memcpy(ifc_part(VIEW_OF(in), MODIFY_HEADER_ACTIONS).bytes, steps, length);
	ret = firmware_call(context, VIEW_OF(in), &number);
	if (ret < 0) {
		object_free(action);
		return ret;
	}
	action->backing = fw_object_get(context->function, FW_MODIFY_HEADER, number);
	action->retire = retire_modify_header;
	handle->data = action->handle;
	return 0;
}

/* Of all kinds of reformatting, the adapter advertises only this one. */
static int
create_reformat(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct ib_uverbs_attr *handle =
		attribute_find(header, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_HANDLE);
	const struct object *action;

	if (handle == NULL)
		return -EINVAL;
	if (attribute_constant(header, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_TYPE) !=
		    MLX5_IB_UAPI_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2 ||
	    attribute_constant(header, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_FT_TYPE) !=
		    MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX)
		return -EOPNOTSUPP;
	action = object_create(context, OBJECT_FLOW_ACTION, sizeof(*action), 0);
	if (action == NULL)
		return -ENOMEM;
	handle->data = action->handle;
	return 0;
}

static int
destroy_action(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return attribute_destroy(context, header, UVERBS_ATTR_DESTROY_FLOW_ACTION_HANDLE,
				 OBJECT_FLOW_ACTION);
}

const struct method flow_action_methods[] = {
	{"CREATE_MODIFY_HEADER", create_modify_header, UVERBS_OBJECT_FLOW_ACTION,
	 MLX5_IB_METHOD_FLOW_ACTION_CREATE_MODIFY_HEADER},
	{"CREATE_PACKET_REFORMAT", create_reformat, UVERBS_OBJECT_FLOW_ACTION,
	 MLX5_IB_METHOD_FLOW_ACTION_CREATE_PACKET_REFORMAT},
	{"FLOW_ACTION_DESTROY", destroy_action, UVERBS_OBJECT_FLOW_ACTION,
	 UVERBS_METHOD_FLOW_ACTION_DESTROY},
	{0},
};
