/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/queues/counter.h"
#include "firmware/queues/options.h"

#define QUERY_IN_SIZE 32
#define QUERY_OUT_SIZE 256
#define DEALLOC_COUNTER_SET_ID FIELD(0x58, 0x8)
#define QUERY_CLEAR FIELD(0xc0, 0x1)
#define QUERY_COUNTER_SET_ID FIELD(0xf8, 0x8)
#define OUT_RX_WRITE_REQUESTS FIELD(0x80, 0x20)
#define OUT_RX_READ_REQUESTS FIELD(0xc0, 0x20)
#define OUT_RX_ATOMIC_REQUESTS FIELD(0x100, 0x20)
#define OUT_OF_BUFFER FIELD(0x180, 0x20)
#define OUT_OF_SEQUENCE FIELD(0x1c0, 0x20)
#define OUT_DUPLICATE_REQUEST FIELD(0x200, 0x20)
#define OUT_RNR_NAK_RETRY_ERR FIELD(0x240, 0x20)
#define OUT_PACKET_SEQ_ERR FIELD(0x280, 0x20)
#define OUT_IMPLIED_NAK_SEQ_ERR FIELD(0x2c0, 0x20)
#define OUT_LOCAL_ACK_TIMEOUT_ERR FIELD(0x300, 0x20)

#define CAP_OUT_OF_SEQ_CNT FIELD(0x180, 0x1)
#define CAP_RETRANSMISSION_Q_COUNTERS FIELD(0x182, 0x1)
#define CAP_MAX_QP_CNT FIELD(0x186, 0xa)
#define COUNTER_SETS 255

static const struct fw_option unsupported[] = {
	{"other_vport", {0x40, 0x1}},
	{"aggregate", {0xc1, 0x1}},
	{0},
};

static int
alloc_q_counter(struct fw_command *command)
{
	return fw_object_create(command, FW_Q_COUNTER, sizeof(struct fw_q_counter),
				FW_ANY_NUMBER) != NULL
		       ? 0
		       : -EINVAL;
}

static int
dealloc_q_counter(struct fw_command *command)
{
	return fw_object_destroy(command, FW_Q_COUNTER,
				 ifc_get(command->in, DEALLOC_COUNTER_SET_ID));
}

static int
query_q_counter(struct fw_command *command)
{
	const uint32_t number = ifc_get(command->in, QUERY_COUNTER_SET_ID);
	const bool clear = ifc_get(command->in, QUERY_CLEAR);
	struct fw_q_counter *counter =
		(clear ? fw_object_own : fw_object_find)(command, FW_Q_COUNTER, number);

	if (counter == NULL || fw_refuse_options(command, command->in, unsupported) < 0)
		return -EINVAL;
	ifc_set(command->out, OUT_RX_WRITE_REQUESTS, counter->rdma.writes);
	ifc_set(command->out, OUT_RX_READ_REQUESTS, counter->rdma.reads);
	ifc_set(command->out, OUT_RX_ATOMIC_REQUESTS, counter->rdma.atomics);
	ifc_set(command->out, OUT_OF_BUFFER,
		counter->out_of_buffer + counter->rdma.out_of_receives);
	ifc_set(command->out, OUT_OF_SEQUENCE, counter->rdma.out_of_sequence);
	ifc_set(command->out, OUT_DUPLICATE_REQUEST, counter->rdma.duplicate_requests);
	ifc_set(command->out, OUT_RNR_NAK_RETRY_ERR, counter->rdma.rnr_naks);
	ifc_set(command->out, OUT_PACKET_SEQ_ERR, counter->rdma.sequence_naks);
	ifc_set(command->out, OUT_IMPLIED_NAK_SEQ_ERR, counter->rdma.implied_naks);
	ifc_set(command->out, OUT_LOCAL_ACK_TIMEOUT_ERR, counter->rdma.timeouts);
	if (clear) {
		counter->out_of_buffer = 0;
		counter->rdma = (struct roce_counters){0};
	}
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_OUT_OF_SEQ_CNT, 1);
	ifc_set(page, CAP_RETRANSMISSION_Q_COUNTERS, 1);
	ifc_set(page, CAP_MAX_QP_CNT, COUNTER_SETS);
}

static const struct fw_handler handlers[] = {
	{0x771, "ALLOC_Q_COUNTER", alloc_q_counter, 0, 0, 0},
	{0x772, "DEALLOC_Q_COUNTER", dealloc_q_counter, 0, 0, FW_DESTROYS},
	{0x773, "QUERY_Q_COUNTER", query_q_counter, QUERY_IN_SIZE, QUERY_OUT_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
