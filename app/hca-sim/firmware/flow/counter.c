/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/flow/counter.h"

#define CAP_MAX_FLOW_COUNTER_31_16 FIELD(0x2c0, 0x10)
#define CAP_LOG_MAX_FLOW_COUNTER_BULK FIELD(0x348, 0x8)
#define CAP_MAX_FLOW_COUNTER_15_0 FIELD(0x350, 0x10)

#define ALLOC_FLOW_COUNTER_BULK FIELD(0x73, 0xd) /* with flow_counter_bulk_log_size */
#define DEALLOC_FLOW_COUNTER_ID FIELD(0x40, 0x20)

#define QUERY_IN_SIZE 32
#define QUERY_CLEAR FIELD(0xc0, 0x1)
#define QUERY_DUMP_TO_MEMORY FIELD(0xc1, 0x1)
#define QUERY_NUM_OF_COUNTERS FIELD(0xd0, 0x10)
#define QUERY_FLOW_COUNTER_ID FIELD(0xe0, 0x20)
#define QUERY_FLOW_STATISTICS FIELD(0x80, 0)

#define TRAFFIC_COUNTER_SIZE 16
#define TRAFFIC_COUNTER_PACKETS FIELD(0x0, 0x40)
#define TRAFFIC_COUNTER_OCTETS FIELD(0x40, 0x40)

#define LOG_MAX_BULK_QUERY 15
#define BULK_QUERY_ALIGNMENT 4

static void
release_counter(struct fw_object *object)
{
	flow_counter_close(&object->function->port->steering.usage);
}

static int
alloc_counter(struct fw_command *command)
{
	struct flow_usage *usage = &command->function->port->steering.usage;
	struct flow_refusal refusal;
	struct fw_flow_counter *counter;

	if (ifc_get(command->in, ALLOC_FLOW_COUNTER_BULK) != 0)
		return fw_refuse(command, FW_BAD_PARAM, "the model allocates no counters in bulk");
	if (flow_counter_open(usage, &refusal) < 0)
		return fw_refuse(command, FW_LIM, "%s", refusal.reason);
	counter = fw_object_create(command, FW_FLOW_COUNTER, sizeof(*counter), FW_ANY_NUMBER);
	if (counter == NULL) {
		flow_counter_close(usage);
		return -EINVAL;
	}
	counter->object.release = release_counter;
	return 0;
}

static int
dealloc_counter(struct fw_command *command)
{
	return fw_object_destroy(command, FW_FLOW_COUNTER,
				 (uint32_t)ifc_get(command->in, DEALLOC_FLOW_COUNTER_ID));
}

static void
read_counter(const struct fw_command *command, struct fw_flow_counter *counter, uint32_t place)
{
	const struct view statistics = ifc_item(ifc_part(command->out, QUERY_FLOW_STATISTICS),
						place, TRAFFIC_COUNTER_SIZE);

	ifc_set(statistics, TRAFFIC_COUNTER_PACKETS, counter->counter.packets);
	ifc_set(statistics, TRAFFIC_COUNTER_OCTETS, counter->counter.bytes);
	if (ifc_get(command->in, QUERY_CLEAR))
		counter->counter = (struct flow_counter){0};
}

/* Linux asks for aligned ranges with gaps in them. What the sender does not have reads as 0. */
static int
query_range(struct fw_command *command, uint32_t first, uint32_t count)
{
	if (first % BULK_QUERY_ALIGNMENT != 0 || count > 1U << LOG_MAX_BULK_QUERY)
		return fw_refuse(command, FW_BAD_PARAM,
				 "a range starts at a multiple of %u, and has at most %u counters",
				 BULK_QUERY_ALIGNMENT, 1U << LOG_MAX_BULK_QUERY);
	if (ifc_part(command->out, QUERY_FLOW_STATISTICS).size / TRAFFIC_COUNTER_SIZE < count)
		return fw_refuse(command, FW_BAD_OUTP_LEN, "its output has no room for %u counters",
				 count);
	for (uint32_t i = 0; i < count; i++) {
		struct fw_flow_counter *counter =
			fw_object_get(command->function, FW_FLOW_COUNTER, first + i);

		if (counter != NULL &&
		    (command->uid == UID_KERNEL || command->uid == counter->object.uid))
			read_counter(command, counter, i);
	}
	return 0;
}

static int
query_counter(struct fw_command *command)
{
	const uint32_t number = (uint32_t)ifc_get(command->in, QUERY_FLOW_COUNTER_ID);
	const uint32_t count = (uint32_t)ifc_get(command->in, QUERY_NUM_OF_COUNTERS);
	struct fw_flow_counter *counter;

	if (ifc_get(command->in, QUERY_DUMP_TO_MEMORY))
		return fw_refuse(command, FW_BAD_PARAM, "the model dumps no counters to memory");
	if (count != 0)
		return query_range(command, number, count);
	counter = fw_object_own(command, FW_FLOW_COUNTER, number);
	if (counter == NULL)
		return -EINVAL;
	read_counter(command, counter, 0);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	const uint32_t counters = 1U << FLOW_LOG_MAX_PORT_COUNTERS;

	(void)function;
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_MAX_FLOW_COUNTER_31_16, counters >> 16);
	ifc_set(page, CAP_MAX_FLOW_COUNTER_15_0, counters & UINT16_MAX);
	ifc_set(page, CAP_LOG_MAX_FLOW_COUNTER_BULK, LOG_MAX_BULK_QUERY);
}

static const struct fw_handler handlers[] = {
	{0x939, "ALLOC_FLOW_COUNTER", alloc_counter, 0, 0, 0},
	{0x93a, "DEALLOC_FLOW_COUNTER", dealloc_counter, 0, 0, FW_DESTROYS},
	{0x93b, "QUERY_FLOW_COUNTER", query_counter, QUERY_IN_SIZE,
	 COMMAND_HEAD_SIZE + TRAFFIC_COUNTER_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
