/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for Ethernet send queues. */

#include <errno.h>
#include <inttypes.h>

#include "firmware/core/domains.h"
#include "firmware/dispatch.h"
#include "firmware/queues/doorbell.h"
#include "firmware/queues/options.h"
#include "firmware/queues/rate.h"
#include "firmware/queues/wq.h"

#define SQC_FLUSH_IN_ERROR_EN FIELD(0x3, 0x1)
#define SQC_PACKET_PACING_RATE_LIMIT_INDEX FIELD(0xf0, 0x10)
#define SQC_TIS_LST_SZ FIELD(0x100, 0x10)
#define SQC_TIS_NUM_0 FIELD(0x168, 0x18)
#define WQ_UAR_PAGE FIELD(0x68, 0x18)
#define MODIFY_RATE_LIMIT_INDEX UINT64_C(0x1)
#define SEND_RECORD_WORD 1

#define CAP_MAX_WQE_SZ_SQ FIELD(0x290, 0x10)
#define CAP_LOG_MAX_SQ FIELD(0x36b, 0x5)
#define CAP_LOG_MAX_WQ_SZ FIELD(0x3db, 0x5)
#define CAP_SQ_TS_FORMAT FIELD(0x440, 0x2)
#define LOG_MAX_SQ 14

struct fw_sq {
	struct fw_wq wq;
	struct sq sq;
	bool added;
};

static const struct fw_option unsupported[] = {
	{"rlky", {0x0, 0x1}},
	{"cd_master", {0x1, 0x1}},
	{"fre", {0x2, 0x1}},
	{"reg_umr", {0xc, 0x1}},
	{"hairpin", {0xe, 0x1}},
	{"non_wire", {0xf, 0x1}},
	{"static_sq_wq", {0x10, 0x1}},
	{"ts_cqe_to_dest_cqn", {0xc8, 0x18}},
	{"qos_queue_group_id", {0x110, 0x10}},
	{0},
};

/* Linux has SQs without a TIS, whose NOPs only cause interrupts or test write combining. */
static int
use_tis(struct fw_command *command, struct view context, struct fw_sq *sq)
{
	const unsigned int count = ifc_get(context, SQC_TIS_LST_SZ);
	struct fw_object *tis;

	sq->sq.nops_only = count == 0;
	if (count == 0)
		return 0;
	if (count > 1)
		return fw_refuse(command, FW_BAD_PARAM, "an SQ has one TIS, and not %u", count);
	tis = fw_object_find(command, FW_TIS, ifc_get(context, SQC_TIS_NUM_0));
	fw_object_use(&sq->wq.object, tis);
	return tis != NULL ? fw_wq_check_ts_format(command) : -EINVAL;
}

static int
set_up(struct fw_command *command, struct fw_sq *sq)
{
	const struct view context = ifc_part(command->in, WQ_COMMAND_CONTEXT);
	const struct view wq = ifc_part(context, CONTEXT_WQ);
	uint32_t rate;

	if (fw_refuse_options(command, context, unsupported) < 0 ||
	    use_tis(command, context, sq) < 0 ||
	    fw_rate_find(command, ifc_get(context, SQC_PACKET_PACING_RATE_LIMIT_INDEX), &rate) <
		    0 ||
	    fw_doorbell_use(command, ifc_get(wq, WQ_UAR_PAGE), &sq->sq.doorbell) < 0 ||
	    fw_wq_set_up(command, &sq->wq, &sq->sq.queue, SEND_RECORD_WORD) < 0)
		return -EINVAL;
	if (ifc_get(wq, WQ_WQ_TYPE) != WQ_TYPE_CYCLIC || sq->sq.queue.stride != WQEBB_SIZE)
		return fw_refuse(command, FW_BAD_PARAM,
				 "an SQ is cyclic, with a stride of %u bytes", WQEBB_SIZE);
	sq->sq.queue.no_flush = !ifc_get(context, SQC_FLUSH_IN_ERROR_EN);
	sq->sq.pacer.kbit_per_second = rate;
	if (port_add_sq(&sq->sq) < 0)
		return fw_refuse(command, FW_NO_RES, "the port can take no further queue");
	sq->added = true;
	return 0;
}

static void
release_sq(struct fw_object *object)
{
	struct fw_sq *sq = (struct fw_sq *)object;

	if (sq->added) {
		queue_catch_up(&sq->sq.queue);
		port_remove_sq(&sq->sq);
	}
	fw_ring_unmap(object->function, &sq->wq.ring);
}

static int
create_sq(struct fw_command *command)
{
	struct fw_sq *sq;

	if (!fw_may_send_raw(command))
		return fw_refuse(command, FW_BAD_OP,
				 "uid %#x may not send raw frames, which needs CAP_NET_RAW",
				 command->uid);
	sq = fw_object_create(command, FW_SQ, sizeof(*sq), FW_ANY_NUMBER);
	if (sq == NULL)
		return -EINVAL;
	sq->wq.object.release = release_sq;
	if (set_up(command, sq) == 0)
		return 0;
	fw_object_free(&sq->wq.object);
	return -EINVAL;
}

static int
modify_sq(struct fw_command *command)
{
	struct fw_sq *sq =
		fw_object_own(command, FW_SQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
	const uint64_t mask = ifc_get(command->in, WQ_COMMAND_MODIFY_BITMASK);
	const uint32_t index = ifc_get(ifc_part(command->in, WQ_COMMAND_CONTEXT),
				       SQC_PACKET_PACING_RATE_LIMIT_INDEX);
	enum queue_state state;
	uint32_t rate;

	if (sq == NULL || fw_wq_next_state(command, &sq->sq.queue, &state) < 0)
		return -EINVAL;
	if (mask & ~MODIFY_RATE_LIMIT_INDEX)
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model does not offer modify_bitmask %#" PRIx64, mask);
	if (mask & MODIFY_RATE_LIMIT_INDEX) {
		if (fw_rate_find(command, index, &rate) < 0)
			return -EINVAL;
		if (sq_limit_rate(&sq->sq, rate) < 0)
			return fw_refuse(command, FW_BAD_PARAM, "the adapter has no packet pacing");
		ifc_set(VIEW_OF(sq->wq.context), SQC_PACKET_PACING_RATE_LIMIT_INDEX, index);
	}
	if (state == QUEUE_RESET)
		ifc_set(VIEW_OF(sq->wq.context), SQC_PACKET_PACING_RATE_LIMIT_INDEX, 0);
	sq_set_state(&sq->sq, state);
	return 0;
}

static int
destroy_sq(struct fw_command *command)
{
	return fw_object_destroy(command, FW_SQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
query_sq(struct fw_command *command)
{
	struct fw_sq *sq =
		fw_object_own(command, FW_SQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));

	if (sq == NULL)
		return -EINVAL;
	fw_wq_describe(command, &sq->wq, &sq->sq.queue);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_MAX_WQE_SZ_SQ, WQE_MAX_SIZE);
	ifc_set(page, CAP_LOG_MAX_SQ, LOG_MAX_SQ);
	ifc_set(page, CAP_LOG_MAX_WQ_SZ, __builtin_ctz(MODEL_MAX_QUEUE_DEPTH));
	ifc_set(page, CAP_SQ_TS_FORMAT, function->port->model->real_time_stamps);
}

static const struct fw_handler handlers[] = {
	{0x904, "CREATE_SQ", create_sq, WQ_COMMAND_SIZE, 0, 0},
	{0x905, "MODIFY_SQ", modify_sq, WQ_COMMAND_SIZE, 0, 0},
	{0x906, "DESTROY_SQ", destroy_sq, 0, 0, FW_DESTROYS},
	{0x907, "QUERY_SQ", query_sq, 0, WQ_COMMAND_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
