/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>

#include "firmware/dispatch.h"
#include "firmware/queues/options.h"
#include "firmware/queues/rq.h"

#define RQC_SCATTER_FCS FIELD(0x2, 0x1)
#define RQC_VSD FIELD(0x3, 0x1)
#define RQC_FLUSH_IN_ERROR_EN FIELD(0xd, 0x1)
#define RQC_COUNTER_SET_ID FIELD(0x60, 0x8)
#define WQ_LOG_WQE_NUM_OF_STRIDES FIELD(0x134, 0x4)
#define WQ_LOG_WQE_STRIDE_SIZE FIELD(0x13d, 0x3)
#define WQ_TYPE_CYCLIC_STRIDING 3
#define RECEIVE_RECORD_WORD 0

#define MODIFY_VSD UINT64_C(0x2)
#define MODIFY_SCATTER_FCS UINT64_C(0x4)
#define MODIFY_COUNTER_SET_ID UINT64_C(0x8)

/* The number of strides is given as a signed difference from this, in four bits. */
#define BASE_LOG_STRIDES 9
#define BASE_LOG_STRIDE_SIZE 6

#define CAP_MODIFY_RQ_COUNTER_SET_ID FIELD(0x184, 0x1)
#define CAP_STRIDING_RQ FIELD(0x201, 0x1)
#define CAP_MAX_WQE_SZ_RQ FIELD(0x2b0, 0x10)
#define CAP_LOG_MAX_RQ FIELD(0x363, 0x5)
#define CAP_EXT_STRIDE_NUM_RANGE FIELD(0x3a0, 0x1)
#define CAP_LOG_MAX_STRIDE_SZ_RQ FIELD(0x3a3, 0x5)
#define CAP_LOG_MIN_STRIDE_SZ_RQ FIELD(0x3ab, 0x5)
#define CAP_RQ_TS_FORMAT FIELD(0x442, 0x2)
#define LOG_MAX_RQ 14

static const struct fw_option unsupported[] = {
	{"rlky", {0x0, 0x1}},	     {"delay_drop_en", {0x1, 0x1}},
	{"scatter_fcs", {0x2, 0x1}}, {"an RQ on an RMP", {0x4, 0x4}},
	{"hairpin", {0xe, 0x1}},     {0},
};

static void
drop_counter(struct fw_object *object)
{
	struct fw_rq *rq = (struct fw_rq *)object;

	if (rq->counter != NULL)
		rq->counter->object.users--;
	rq->counter = NULL;
	rq->rq.out_of_buffer = NULL;
}

static int
use_counter(struct fw_command *command, struct view context, struct fw_rq *rq)
{
	const uint32_t number = ifc_get(context, RQC_COUNTER_SET_ID);
	struct fw_q_counter *counter =
		number != 0 ? fw_object_find(command, FW_Q_COUNTER, number) : NULL;

	if (number != 0 && counter == NULL)
		return -EINVAL;
	drop_counter(&rq->wq.object);
	ifc_set(VIEW_OF(rq->wq.context), RQC_COUNTER_SET_ID, number);
	if (counter == NULL)
		return 0;
	counter->object.users++;
	rq->counter = counter;
	rq->rq.out_of_buffer = &counter->out_of_buffer;
	return 0;
}

static int
choose_type(struct fw_command *command, struct view wq, struct rq *rq)
{
	const unsigned int type = ifc_get(wq, WQ_WQ_TYPE);
	const uint32_t log_size = BASE_LOG_STRIDE_SIZE + ifc_get(wq, WQ_LOG_WQE_STRIDE_SIZE);
	const uint32_t code = ifc_get(wq, WQ_LOG_WQE_NUM_OF_STRIDES);
	const uint32_t log_count = BASE_LOG_STRIDES + code - (code >= 8 ? 16 : 0);

	if (type == WQ_TYPE_CYCLIC)
		return 0;
	if (type != WQ_TYPE_CYCLIC_STRIDING)
		return fw_refuse(command, FW_BAD_PARAM, "the model does not offer wq_type %u",
				 type);
	if (rq_check_strides(rq->queue.port->model, log_size, log_count, rq->queue.stride) < 0)
		return fw_refuse(command, FW_BAD_PARAM,
				 "%s has no WQE of %u bytes with 2^%u strides of 2^%u bytes",
				 rq->queue.port->model->name, rq->queue.stride, log_count,
				 log_size);
	rq_use_strides(rq, 1U << log_size, 1U << log_count);
	return 0;
}

static int
set_up(struct fw_command *command, struct fw_rq *rq)
{
	const struct view context = ifc_part(command->in, WQ_COMMAND_CONTEXT);

	if (fw_refuse_options(command, context, unsupported) < 0 ||
	    fw_wq_check_ts_format(command) < 0 ||
	    fw_wq_set_up(command, &rq->wq, &rq->rq.queue, RECEIVE_RECORD_WORD) < 0 ||
	    use_counter(command, context, rq) < 0 ||
	    choose_type(command, ifc_part(context, CONTEXT_WQ), &rq->rq) < 0)
		return -EINVAL;
	rq->rq.strip_vlan = !ifc_get(context, RQC_VSD);
	rq->rq.queue.no_flush = !ifc_get(context, RQC_FLUSH_IN_ERROR_EN);
	if (port_add_rq(&rq->rq) < 0)
		return fw_refuse(command, FW_NO_RES, "the port can take no further queue");
	rq->added = true;
	return 0;
}

static void
release_rq(struct fw_object *object)
{
	struct fw_rq *rq = (struct fw_rq *)object;

	if (rq->added) {
		queue_catch_up(&rq->rq.queue);
		port_remove_rq(&rq->rq);
	}
	fw_ring_unmap(object->function, &rq->wq.ring);
}

static int
create_rq(struct fw_command *command)
{
	struct fw_rq *rq = fw_object_create(command, FW_RQ, sizeof(*rq), FW_ANY_NUMBER);

	if (rq == NULL)
		return -EINVAL;
	rq->wq.object.unlink = drop_counter;
	rq->wq.object.release = release_rq;
	if (set_up(command, rq) == 0)
		return 0;
	fw_object_free(&rq->wq.object);
	return -EINVAL;
}

static int
modify_rq(struct fw_command *command)
{
	struct fw_rq *rq =
		fw_object_own(command, FW_RQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
	const struct view context = ifc_part(command->in, WQ_COMMAND_CONTEXT);
	const uint64_t mask = ifc_get(command->in, WQ_COMMAND_MODIFY_BITMASK);
	enum queue_state state;

	if (rq == NULL || fw_wq_next_state(command, &rq->rq.queue, &state) < 0)
		return -EINVAL;
	if (mask & ~(MODIFY_VSD | MODIFY_SCATTER_FCS | MODIFY_COUNTER_SET_ID))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model does not offer modify_bitmask %#" PRIx64, mask);
	if ((mask & MODIFY_SCATTER_FCS) && ifc_get(context, RQC_SCATTER_FCS))
		return fw_refuse(command, FW_BAD_PARAM, "the model does not offer scatter_fcs");
	if ((mask & MODIFY_COUNTER_SET_ID) && use_counter(command, context, rq) < 0)
		return -EINVAL;
	if (mask & MODIFY_VSD) {
		rq->rq.strip_vlan = !ifc_get(context, RQC_VSD);
		ifc_set(VIEW_OF(rq->wq.context), RQC_VSD, !rq->rq.strip_vlan);
	}
	rq_set_state(&rq->rq, state);
	return 0;
}

static int
destroy_rq(struct fw_command *command)
{
	return fw_object_destroy(command, FW_RQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
query_rq(struct fw_command *command)
{
	struct fw_rq *rq =
		fw_object_own(command, FW_RQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));

	if (rq == NULL)
		return -EINVAL;
	fw_wq_describe(command, &rq->wq, &rq->rq.queue);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	const struct model *model = function->port->model;

	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_MODIFY_RQ_COUNTER_SET_ID, 1);
	ifc_set(page, CAP_MAX_WQE_SZ_RQ, MODEL_MAX_RECEIVE_WQE_SIZE);
	ifc_set(page, CAP_LOG_MAX_RQ, LOG_MAX_RQ);
	ifc_set(page, CAP_LOG_MIN_STRIDE_SZ_RQ, __builtin_ctz(DS_SIZE));
	ifc_set(page, CAP_LOG_MAX_STRIDE_SZ_RQ, __builtin_ctz(MODEL_MAX_RECEIVE_WQE_SIZE));
	ifc_set(page, CAP_STRIDING_RQ, model->striding_rq);
	ifc_set(page, CAP_EXT_STRIDE_NUM_RANGE, model->striding_rq);
	ifc_set(page, CAP_RQ_TS_FORMAT, model->real_time_stamps);
}

static const struct fw_handler handlers[] = {
	{0x908, "CREATE_RQ", create_rq, WQ_COMMAND_SIZE, 0, 0},
	{0x909, "MODIFY_RQ", modify_rq, WQ_COMMAND_SIZE, 0, 0},
	{0x90a, "DESTROY_RQ", destroy_rq, 0, 0, FW_DESTROYS},
	{0x90b, "QUERY_RQ", query_rq, 0, WQ_COMMAND_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
