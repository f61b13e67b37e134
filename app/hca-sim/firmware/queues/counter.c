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
#define OUT_OF_BUFFER FIELD(0x180, 0x20)
#define OUT_OF_SEQUENCE FIELD(0x1c0, 0x20)
#define OUT_DUPLICATE_REQUEST FIELD(0x200, 0x20)
#define OUT_LOCAL_ACK_TIMEOUT_ERR FIELD(0x300, 0x20)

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
	ifc_set(command->out, OUT_OF_BUFFER, counter->out_of_buffer);
	ifc_set(command->out, OUT_OF_SEQUENCE, counter->rdma[WIRE_RDMA_OUT_OF_SEQUENCE]);
	ifc_set(command->out, OUT_DUPLICATE_REQUEST, counter->rdma[WIRE_RDMA_DUPLICATE_REQUEST]);
	ifc_set(command->out, OUT_LOCAL_ACK_TIMEOUT_ERR, counter->rdma[WIRE_RDMA_TIMEOUT]);
	if (clear) {
		counter->out_of_buffer = 0;
		memset(counter->rdma, 0, sizeof(counter->rdma));
	}
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type == CAP_GENERAL)
		ifc_set(page, CAP_MAX_QP_CNT, COUNTER_SETS);
}

static const struct fw_handler handlers[] = {
	{0x771, "ALLOC_Q_COUNTER", alloc_q_counter, 0, 0, 0},
	{0x772, "DEALLOC_Q_COUNTER", dealloc_q_counter, 0, 0, FW_DESTROYS},
	{0x773, "QUERY_Q_COUNTER", query_q_counter, QUERY_IN_SIZE, QUERY_OUT_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
