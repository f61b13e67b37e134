/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "device/faults.h"
#include "verbs/uverbs/command.h"

#define LEGACY(name, handler, in, out)                            \
	{                                                         \
#name, handler, IB_USER_VERBS_CMD_##name, in, out \
	}
#define EXTENDED(name, handler, in, out)                                                       \
	{                                                                                      \
		"EX_" #name, handler,                                                          \
			IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name, in, out \
	}
#define SIZE(name) sizeof(struct ib_uverbs_##name)
#define UP_TO(name, field) offsetof(struct ib_uverbs_##name, field)

static const struct command_type types[] = {
	LEGACY(GET_CONTEXT, command_get_context, SIZE(get_context), SIZE(get_context_resp)),
	LEGACY(QUERY_DEVICE, command_query_device, SIZE(query_device), SIZE(query_device_resp)),
	LEGACY(QUERY_PORT, command_query_port, SIZE(query_port), SIZE(query_port_resp)),
	LEGACY(ALLOC_PD, command_alloc_pd, SIZE(alloc_pd), SIZE(alloc_pd_resp)),
	LEGACY(DEALLOC_PD, command_dealloc_pd, SIZE(dealloc_pd), 0),
	LEGACY(REG_MR, command_reg_mr, SIZE(reg_mr), SIZE(reg_mr_resp)),
	LEGACY(DEREG_MR, command_dereg_mr, SIZE(dereg_mr), 0),
	LEGACY(ALLOC_MW, command_alloc_mw, SIZE(alloc_mw), SIZE(alloc_mw_resp)),
	LEGACY(DEALLOC_MW, command_dealloc_mw, SIZE(dealloc_mw), 0),
	LEGACY(CREATE_AH, command_create_ah, SIZE(create_ah), SIZE(create_ah_resp)),
	LEGACY(DESTROY_AH, command_destroy_ah, SIZE(destroy_ah), 0),
	LEGACY(OPEN_XRCD, command_open_xrcd, SIZE(open_xrcd), SIZE(open_xrcd_resp)),
	LEGACY(CLOSE_XRCD, command_close_xrcd, SIZE(close_xrcd), 0),
	LEGACY(CREATE_SRQ, command_create_srq, SIZE(create_srq), SIZE(create_srq_resp)),
	LEGACY(CREATE_XSRQ, command_create_xsrq, SIZE(create_xsrq), SIZE(create_srq_resp)),
	LEGACY(MODIFY_SRQ, command_modify_srq, SIZE(modify_srq), 0),
	LEGACY(QUERY_SRQ, command_query_srq, SIZE(query_srq), SIZE(query_srq_resp)),
	LEGACY(DESTROY_SRQ, command_destroy_srq, SIZE(destroy_srq), SIZE(destroy_srq_resp)),
	LEGACY(CREATE_COMP_CHANNEL, command_create_channel, SIZE(create_comp_channel),
	       SIZE(create_comp_channel_resp)),
	LEGACY(CREATE_CQ, command_create_cq, SIZE(create_cq), SIZE(create_cq_resp)),
	LEGACY(DESTROY_CQ, command_destroy_cq, SIZE(destroy_cq), SIZE(destroy_cq_resp)),
	LEGACY(CREATE_QP, command_create_qp, SIZE(create_qp), SIZE(create_qp_resp)),
	LEGACY(MODIFY_QP, command_modify_qp, SIZE(modify_qp), 0),
	LEGACY(QUERY_QP, command_query_qp, SIZE(query_qp), SIZE(query_qp_resp)),
	LEGACY(DESTROY_QP, command_destroy_qp, SIZE(destroy_qp), SIZE(destroy_qp_resp)),
	EXTENDED(QUERY_DEVICE, command_query_device, SIZE(ex_query_device),
		 UP_TO(ex_query_device_resp, odp_caps)),
	EXTENDED(CREATE_CQ, command_create_cq_ex, UP_TO(ex_create_cq, flags),
		 SIZE(ex_create_cq_resp)),
	EXTENDED(CREATE_QP, command_create_qp_ex, UP_TO(ex_create_qp, create_flags),
		 SIZE(ex_create_qp_resp)),
	EXTENDED(MODIFY_QP, command_modify_qp, SIZE(ex_modify_qp), 0),
	EXTENDED(CREATE_WQ, command_create_wq, UP_TO(ex_create_wq, create_flags),
		 SIZE(ex_create_wq_resp)),
	EXTENDED(MODIFY_WQ, command_modify_wq, UP_TO(ex_modify_wq, flags), 0),
	EXTENDED(DESTROY_WQ, command_destroy_wq, SIZE(ex_destroy_wq), SIZE(ex_destroy_wq_resp)),
	EXTENDED(CREATE_RWQ_IND_TBL, command_create_rss_table, SIZE(ex_create_rwq_ind_table),
		 SIZE(ex_create_rwq_ind_table_resp)),
	EXTENDED(DESTROY_RWQ_IND_TBL, command_destroy_rss_table, SIZE(ex_destroy_rwq_ind_table), 0),
	EXTENDED(CREATE_FLOW, command_create_flow, SIZE(create_flow), SIZE(create_flow_resp)),
	EXTENDED(DESTROY_FLOW, command_destroy_flow, SIZE(destroy_flow), 0),
};

const struct command_type *
command_find(uint32_t number)
{
	for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++)
		if (types[i].number == number)
			return &types[i];
	TRACE("command %#x is not implemented", number);
	return NULL;
}

bool
command_may_use_raw_packets(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(CAP_NET_RAW)].effective & CAP_TO_MASK(CAP_NET_RAW));
}

static void *
padded_copy(const void *data, size_t length)
{
	void *copy = calloc(1, MAX(length, COMMAND_BUFFER_SIZE));

	if (copy != NULL && data != NULL)
		memcpy(copy, data, length);
	return copy;
}

static int
run_on_copies(const struct command_type *type, const struct command *request)
{
	void *in = padded_copy(request->in, request->in_length);
	void *driver_in = padded_copy(request->driver_in, request->driver_in_length);
	struct command command = *request;
	int ret = -ENOMEM;

	command.in = in;
	command.driver_in = driver_in;
	command.out = padded_copy(NULL, request->out_length);
	command.driver_out = padded_copy(NULL, request->driver_out_length);
	if (in != NULL && driver_in != NULL && command.out != NULL && command.driver_out != NULL)
		ret = type->handler(&command);
	if (ret == 0 && request->out_length != 0)
		memcpy(request->out, command.out, request->out_length);
	if (ret == 0 && request->driver_out_length != 0)
		memcpy(request->driver_out, command.driver_out, request->driver_out_length);
	free(in);
	free(driver_in);
	free(command.out);
	free(command.driver_out);
	return ret;
}

int
command_admit(struct context *context, const char *name)
{
	bool destroys = strstr(name, "DESTROY") != NULL || strstr(name, "DEALLOC") != NULL ||
			strstr(name, "DEREG") != NULL || strstr(name, "CLOSE") != NULL;
	struct inject_spec due;

	engine_watch_ports();
	if (destroys)
		context->port->plan->destroy_commands++;
	else
		context->port->plan->commands++;
	if (faults_due(context->port, destroys ? INJECT_AT_DESTROY : INJECT_AT_COMMAND, &due) &&
	    due.kind == INJECT_COMMAND)
		return -(int)due.error;
	return context->dead && !destroys ? -EIO : 0;
}

int
command_run(const struct command_type *type, const struct command *request)
{
	int ret;

	if (request->in_length < type->in_size || request->out_length < type->out_size)
		return -ENOSPC;
	if ((request->out == NULL && request->out_length != 0) ||
	    (request->driver_out == NULL && request->driver_out_length != 0))
		return -EFAULT;
	engine_lock();
	/* GET_CONTEXT comes first, and once. */
	if (request->context->initialised == (type->number == IB_USER_VERBS_CMD_GET_CONTEXT))
		ret = -EINVAL;
	else
		ret = command_admit(request->context, type->name);
	if (ret == 0)
		ret = run_on_copies(type, request);
	TRACE("mlx5_%u %s: %s", request->context->port->index, type->name,
	      ret == 0 ? "done" : strerror(-ret));
	engine_unlock();
	return ret;
}
