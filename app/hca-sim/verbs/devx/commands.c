/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "verbs/devx/channels.h"
#include "verbs/devx/commands.h"
#include "verbs/devx/firmware.h"
#include "verbs/devx/functions.h"
#include "verbs/uverbs/command.h"

#define CREATE_CQ_C_EQN FIELD(0x120, 0x20)
#define CREATE_MKEY_LEAST_SIZE 80

/* The input is a copy, since the kernel edits it, and the program's output may overlap it. */
struct call {
	struct context *context;
	struct ib_uverbs_ioctl_hdr *header;
	struct view in, out;
};

static int
run_on_copy(struct call *call, uint16_t in_id, int (*run)(const struct call *call))
{
	const void *in = attribute_input(call->header, in_id, &call->in.size);
	int ret;

	if (call->in.size < COMMAND_HEAD_SIZE)
		return -EINVAL;
	if (in == NULL)
		return -EFAULT;
	call->in.bytes = malloc(call->in.size);
	if (call->in.bytes == NULL)
		return -ENOMEM;
	memcpy(call->in.bytes, in, call->in.size);
	ret = run(call);
	free(call->in.bytes);
	return ret;
}

static int
run_call(struct context *context, struct ib_uverbs_ioctl_hdr *header, uint16_t in_id,
	 uint16_t out_id, int (*run)(const struct call *call))
{
	struct call call = {.context = context, .header = header};

	call.out.bytes = attribute_output(header, out_id, &call.out.size);
	if (call.out.size < COMMAND_HEAD_SIZE)
		return -EINVAL;
	return call.out.bytes != NULL ? run_on_copy(&call, in_id, run) : -EFAULT;
}

static int
send_general(const struct call *call)
{
	if (!opcode_is_general(call->in) ||
	    (call->context->uid == UID_KERNEL && !opcode_is_public(call->in)))
		return -EINVAL;
	/* The firmware reads the link, the MAC and the MTU from the wire. */
	wire_sync();
	return firmware_send(call->context, call->in, call->out);
}

static int
general(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return run_call(context, header, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN,
			MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, send_general);
}

static bool
may_touch_objects(const struct call *call)
{
	return call->context->uid != UID_KERNEL && ifc_get(call->in, HEADER_VHCA_TUNNEL_ID) == 0;
}

static bool
may_create(const struct call *call)
{
	const uint64_t opcode = ifc_get(call->in, HEADER_OPCODE);

	if (!may_touch_objects(call) || !opcode_creates(call->in))
		return false;
	return opcode != CREATE_MKEY || call->in.size >= CREATE_MKEY_LEAST_SIZE;
}

static int
retire(struct object *object)
{
	struct devx_object *handle = (struct devx_object *)object;
	int ret = firmware_call(object->context, VIEW_OF(handle->destroy), NULL);

	if (ret == 0)
		channels_forget(handle);
	return ret;
}

static int
send_create(const struct call *call)
{
	struct ib_uverbs_attr *handle =
		attribute_find(call->header, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE);
	struct devx_object *created;
	int ret;

	if (handle == NULL || !may_create(call))
		return -EINVAL;
	/* Linux looks the EQ up itself, to learn where the CQ's events will arrive. */
	if (ifc_get(call->in, HEADER_OPCODE) == CREATE_CQ &&
	    ifc_get(call->in, CREATE_CQ_C_EQN) != function_completion_eq(call->context))
		return -ENOENT;
	created = object_create(call->context, OBJECT_DEVX, sizeof(*created), 0);
	if (created == NULL)
		return -ENOMEM;
	opcode_demand_umems(call->in);
	ret = firmware_send(call->context, call->in, call->out);
	if (ret < 0) {
		object_free(&created->object);
		return ret;
	}
	opcode_describe(call->in, call->out, created);
	created->object.backing = devx_firmware_object(created, created->type);
	created->object.retire = retire;
	handle->data = created->object.handle;
	return 0;
}

static int
create(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return run_call(context, header, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN,
			MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT, send_create);
}

static int
destroy(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return attribute_destroy(context, header, MLX5_IB_ATTR_DEVX_OBJ_DESTROY_HANDLE,
				 OBJECT_DEVX);
}

static int
check_access(const struct call *call, uint16_t handle_id, enum object_access access)
{
	const struct devx_object *object =
		attribute_object(call->context, call->header, handle_id, OBJECT_DEVX);
	const struct object *qp =
		attribute_object(call->context, call->header, handle_id, OBJECT_QP);

	if (!may_touch_objects(call))
		return -EINVAL;
	if (object != NULL)
		return opcode_accesses(call->in, object, access) ? 0 : -EINVAL;
	if (qp != NULL && access == OBJECT_QUERY && ifc_get(call->in, HEADER_OPCODE) == QUERY_TIS)
		return ifc_get(call->in, COMMAND_OBJECT_NUMBER) == qp_tis(qp) ? 0 : -EINVAL;
	for (int type = OBJECT_CQ; type <= OBJECT_RDMA_QP; type++) {
		if (attribute_object(call->context, call->header, handle_id, type) != NULL) {
			report("refused", "without --guest, DevX cannot reach a queue that verbs "
					  "made: make the queue with DevX too");
			return -EOPNOTSUPP;
		}
	}
	return -EINVAL;
}

static int
send_modify(const struct call *call)
{
	int ret = check_access(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE, OBJECT_MODIFY);

	if (ret < 0)
		return ret;
	opcode_demand_umems(call->in);
	return firmware_send(call->context, call->in, call->out);
}

static int
modify(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return run_call(context, header, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN,
			MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT, send_modify);
}

static int
send_query(const struct call *call)
{
	int ret = check_access(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE, OBJECT_QUERY);

	return ret < 0 ? ret : firmware_send(call->context, call->in, call->out);
}

static int
query(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return run_call(context, header, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN,
			MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_OUT, send_query);
}

/* The answer follows the program's own ID for the query, and holds a refusal as its status. */
static int
send_async_query(const struct call *call)
{
	const uint64_t id =
		attribute_constant(call->header, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_WR_ID);
	const uint64_t size =
		attribute_constant(call->header, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_OUT_LEN);
	struct channel *channel = channel_find(
		call->context, call->header, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_FD, CHANNEL_ANSWERS);
	int ret = check_access(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_HANDLE, OBJECT_QUERY);
	uint8_t *answer;

	if (channel == NULL)
		return -EBADF;
	if (ret < 0 || size > UINT16_MAX)
		return ret < 0 ? ret : -EINVAL;
	answer = malloc(sizeof(id) + size);
	if (answer == NULL)
		return -ENOMEM;
	memcpy(answer, &id, sizeof(id));
	firmware_send(call->context, call->in, (struct view){answer + sizeof(id), size});
	ret = channel_post(channel, answer, sizeof(id) + size);
	free(answer);
	return ret;
}

static int
async_query(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return run_on_copy(&(struct call){.context = context, .header = header},
			   MLX5_IB_ATTR_DEVX_OBJ_QUERY_ASYNC_CMD_IN, send_async_query);
}

static int
query_eqn(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	const uint32_t eqn = function_completion_eq(context);

	if (attribute_constant32(header, MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC) != 0)
		return context->settings->linux_6_12 ? -EINVAL : -ENOENT;
	attribute_answer(header, MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, &eqn, sizeof(eqn));
	return 0;
}

const struct method devx_command_methods[] = {
	{"DEVX_OTHER", general, MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER},
	{"DEVX_QUERY_EQN", query_eqn, MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_QUERY_EQN},
	{"DEVX_OBJ_CREATE", create, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_CREATE},
	{"DEVX_OBJ_DESTROY", destroy, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_DESTROY},
	{"DEVX_OBJ_MODIFY", modify, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_MODIFY},
	{"DEVX_OBJ_QUERY", query, MLX5_IB_OBJECT_DEVX_OBJ, MLX5_IB_METHOD_DEVX_OBJ_QUERY},
	{"DEVX_OBJ_ASYNC_QUERY", async_query, MLX5_IB_OBJECT_DEVX_OBJ,
	 MLX5_IB_METHOD_DEVX_OBJ_ASYNC_QUERY},
	{0},
};
