/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/queues/cq.h"
#include "firmware/queues/options.h"
#include "firmware/queues/wq.h"

#define IN_CURRENT_STATE FIELD(0x40, 0x4)
#define CONTEXT_STATE FIELD(0x8, 0x4)
#define CONTEXT_TS_FORMAT FIELD(0x1a, 0x2)
#define CONTEXT_USER_INDEX FIELD(0x28, 0x18)
#define CONTEXT_CQN FIELD(0x48, 0x18)
#define WQ_PD FIELD(0x48, 0x18)
#define WQ_HW_COUNTER FIELD(0xc0, 0x20)
#define WQ_LOG_WQ_STRIDE FIELD(0x10c, 0x4)
#define WQ_LOG_WQ_SZ FIELD(0x11b, 0x5)

enum ts_format {
	TS_FREE_RUNNING,
	TS_DEFAULT,
	TS_REAL_TIME,
};

static const uint8_t state_codes[] = {[QUEUE_RESET] = 0, [QUEUE_READY] = 1, [QUEUE_ERROR] = 3};

static const struct fw_option unsupported[] = {
	{"wq_signature", {0x4, 0x1}},
	{"cd_slave", {0x7, 0x1}},
	{"log2_hds_buf_size", {0x21, 0x3}},
	{"lwm", {0x30, 0x10}},
	{"two_byte_shift_en", {0x138, 0x1}},
	{"shampo_enable", {0x1e0, 0x1}},
	{0},
};

/* The RQ to which Linux sends frames while its interface is down has no domain, and no buffers. */
static int
use_domain(struct fw_command *command, struct fw_wq *wq, uint32_t number)
{
	struct fw_object *pd;

	if (number == 0 && command->uid == UID_KERNEL && wq->object.type == FW_RQ)
		return 0;
	pd = fw_object_find(command, FW_PD, number);
	fw_object_use(&wq->object, pd);
	return pd != NULL ? 0 : -EINVAL;
}

int
fw_wq_set_up(struct fw_command *command, struct fw_wq *wq, struct queue *queue,
	     unsigned int record_word)
{
	const struct view context = ifc_part(command->in, WQ_COMMAND_CONTEXT);
	const struct view fields = ifc_part(context, CONTEXT_WQ);
	const struct fw_ring_place place = fw_wq_place(fields);
	struct fw_cq *cq = fw_object_find(command, FW_CQ, ifc_get(context, CONTEXT_CQN));

	if (cq == NULL || fw_refuse_options(command, fields, unsupported) < 0)
		return -EINVAL;
	if (ifc_get(context, CONTEXT_STATE) != state_codes[QUEUE_RESET])
		return fw_refuse(command, FW_BAD_PARAM, "a queue must begin in the state RST");
	fw_object_use(&wq->object, &cq->object);
	*queue = (struct queue){
		.port = command->function->port,
		.cq = &cq->cq,
		.size = 1U << ifc_get(fields, WQ_LOG_WQ_SZ),
		.stride = 1U << ifc_get(fields, WQ_LOG_WQ_STRIDE),
		.number = wq->object.number,
		.user_index = ifc_get(context, CONTEXT_USER_INDEX),
		.domain = ifc_get(fields, WQ_PD),
	};
	if (!queue_size_is_valid(queue))
		return fw_refuse(command, FW_BAD_PARAM, "no queue has %u entries of %u bytes",
				 queue->size, queue->stride);
	if (use_domain(command, wq, queue->domain) < 0 ||
	    fw_ring_map(command, &wq->object, &place, (size_t)queue->size * queue->stride,
			&wq->ring) < 0)
		return -EINVAL;
	queue->ring = wq->ring.bytes;
	queue->record = wq->ring.record + record_word;
	if (queue_check(queue) < 0)
		return fw_refuse(command, FW_BAD_PARAM, "the ring is not aligned, or not writable");
	ifc_copy(VIEW_OF(wq->context), context);
	queue_name_set(&queue->name, queue->port->index, fw_type_name(wq->object.type),
		       queue->number);
	TRACE("%s: %u entries of %u bytes at %p, record at %p, completing on %s", queue->name.text,
	      queue->size, queue->stride, (const void *)queue->ring, (const void *)queue->record,
	      queue->cq->name.text);
	return 0;
}

int
fw_wq_check_ts_format(struct fw_command *command)
{
	const bool real_time = command->function->port->model->real_time_stamps;
	const unsigned int format =
		ifc_get(ifc_part(command->in, WQ_COMMAND_CONTEXT), CONTEXT_TS_FORMAT);

	if (format == TS_DEFAULT || format == (real_time ? TS_REAL_TIME : TS_FREE_RUNNING))
		return 0;
	return fw_refuse(command, FW_BAD_PARAM, "ts_format is %u, and the timestamps are %s",
			 format, real_time ? "real time" : "free running");
}

static int
decode_state(unsigned int code)
{
	for (int state = QUEUE_RESET; state <= QUEUE_ERROR; state++)
		if (state_codes[state] == code)
			return state;
	return -EINVAL;
}

int
fw_wq_next_state(struct fw_command *command, const struct queue *queue, enum queue_state *state)
{
	const int from = decode_state(ifc_get(command->in, IN_CURRENT_STATE));
	const int to =
		decode_state(ifc_get(ifc_part(command->in, WQ_COMMAND_CONTEXT), CONTEXT_STATE));
	static const char *const names[] = {"RST", "RDY", "ERR"};
	/* Linux does not notice when a queue of verbs fails, so it still calls it ready. */
	const bool failed_unseen = from == QUEUE_READY && queue->state == QUEUE_ERROR;

	if (from < 0 || to < 0)
		return fw_refuse(command, FW_BAD_PARAM, "a state must be RST, RDY or ERR");
	if (from != (int)queue->state && !failed_unseen)
		return fw_refuse(command, FW_BAD_RES_STATE, "%s is in the state %s, and not in %s",
				 queue->name.text, names[queue->state], names[from]);
	if (!queue_may_enter(queue, to))
		return fw_refuse(command, FW_BAD_RES_STATE, "%s cannot move from %s to %s",
				 queue->name.text, names[queue->state], names[to]);
	*state = to;
	return 0;
}

void
fw_wq_describe(struct fw_command *command, struct fw_wq *wq, const struct queue *queue)
{
	const struct view context = ifc_part(command->out, WQ_COMMAND_CONTEXT);

	ifc_copy(context, VIEW_OF(wq->context));
	ifc_set(context, CONTEXT_STATE, state_codes[queue->state]);
	ifc_set(ifc_part(context, CONTEXT_WQ), WQ_HW_COUNTER, queue->consumer);
}
