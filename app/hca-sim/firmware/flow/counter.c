/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <sys/param.h>

#include "firmware/dispatch.h"
#include "firmware/flow/counter.h"

#define CAP_MAX_FLOW_COUNTER_31_16 FIELD(0x2c0, 0x10)
#define CAP_FLOW_COUNTER_BULK_ALLOC FIELD(0x310, 0x8)
#define CAP_LOG_MAX_FLOW_COUNTER_BULK FIELD(0x348, 0x8)
#define CAP_MAX_FLOW_COUNTER_15_0 FIELD(0x350, 0x10)
#define CAP_FLOW_COUNTERS_DUMP \
	FIELD(0x361, 0x1) /* from DPDK's mlx5_prm.h, like the dump's fields */

#define ALLOC_FLOW_COUNTER_BULK FIELD(0x73, 0xd) /* with flow_counter_bulk_log_size */
#define FLOW_COUNTER_ID FIELD(0x40, 0x20)

#define QUERY_IN_SIZE 32
#define QUERY_MKEY FIELD(0x60, 0x20)
#define QUERY_ADDRESS FIELD(0x80, 0x40)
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
#define MKEY_INDEX_SHIFT 8

/* Bulks lie above the single counters, each at a multiple of the largest size. */
#define BULK_UNIT 128
#define BULK_SIZES 0xff /* Each bit stands for twice the size of the one below. */
#define MAX_BULK_SIZE (BULK_UNIT << 7)
#define FIRST_BULK_NUMBER (1U << 24)
#define BULK_NUMBERS (1U << 16)

static uint32_t
bulk_number_of(uint32_t number)
{
	return number < FIRST_BULK_NUMBER ? number : number - number % MAX_BULK_SIZE;
}

static uint32_t
free_bulk_number(const struct function *function)
{
	static uint32_t given;
	uint32_t number;

	/* The port's room for counters holds fewer bulks than there are numbers. */
	do
		number = FIRST_BULK_NUMBER + given++ % BULK_NUMBERS * MAX_BULK_SIZE;
	while (fw_object_get(function, FW_FLOW_COUNTER, number) != NULL);
	return number;
}

static struct fw_flow_counter *
counter_in(struct fw_command *command, struct fw_counter_bulk *bulk, uint32_t number)
{
	if (bulk == NULL)
		return NULL;
	if (number - bulk->object.number < bulk->size)
		return &bulk->counters[number - bulk->object.number];
	fw_refuse(command, FW_BAD_RES, "there is no flow counter %#x", number);
	return NULL;
}

struct fw_flow_counter *
fw_flow_counter_find(struct fw_command *command, uint32_t number)
{
	return counter_in(command, fw_object_find(command, FW_FLOW_COUNTER, bulk_number_of(number)),
			  number);
}

static void
release_bulk(struct fw_object *object)
{
	flow_counter_close(&object->function->port->steering.usage,
			   ((struct fw_counter_bulk *)object)->size);
}

static int
alloc_counter(struct fw_command *command)
{
	const uint32_t units = (uint32_t)ifc_get(command->in, ALLOC_FLOW_COUNTER_BULK);
	const uint32_t size = units != 0 ? units * BULK_UNIT : 1;
	struct flow_usage *usage = &command->function->port->steering.usage;
	struct flow_refusal refusal;
	struct fw_counter_bulk *bulk;

	if (!powerof2(units) || (units & ~BULK_SIZES))
		return fw_refuse(
			command, FW_BAD_PARAM,
			"flow_counter_bulk takes one bit, and flow_counter_bulk_log_size none");
	if (flow_counter_open(usage, size, &refusal) < 0)
		return fw_refuse(command, FW_LIM, "%s", refusal.reason);
	bulk = fw_object_create(command, FW_FLOW_COUNTER,
				sizeof(*bulk) + size * sizeof(bulk->counters[0]),
				units != 0 ? free_bulk_number(command->function) : FW_ANY_NUMBER);
	if (bulk == NULL) {
		flow_counter_close(usage, size);
		return -EINVAL;
	}
	bulk->object.release = release_bulk;
	bulk->size = size;
	for (uint32_t i = 0; i < size; i++)
		bulk->counters[i].bulk = &bulk->object;
	ifc_set(command->out, FLOW_COUNTER_ID, bulk->object.number);
	return 0;
}

static int
dealloc_counter(struct fw_command *command)
{
	return fw_object_destroy(command, FW_FLOW_COUNTER,
				 (uint32_t)ifc_get(command->in, FLOW_COUNTER_ID));
}

static void
read_counter(const struct fw_command *command, struct fw_flow_counter *counter,
	     struct view statistics)
{
	ifc_set(statistics, TRAFFIC_COUNTER_PACKETS, counter->counter.packets);
	ifc_set(statistics, TRAFFIC_COUNTER_OCTETS, counter->counter.bytes);
	if (ifc_get(command->in, QUERY_CLEAR))
		counter->counter = (struct flow_counter){0};
}

/* Linux asks for aligned ranges with gaps in them. What the sender does not have reads as 0. */
static void
read_in_range(const struct fw_command *command, uint32_t number, struct view statistics)
{
	struct fw_counter_bulk *bulk =
		fw_object_get(command->function, FW_FLOW_COUNTER, bulk_number_of(number));

	if (bulk != NULL && number - bulk->object.number < bulk->size &&
	    (command->uid == UID_KERNEL || command->uid == bulk->object.uid))
		read_counter(command, &bulk->counters[number - bulk->object.number], statistics);
}

static int
dump_range(struct fw_command *command, uint32_t first, uint32_t count)
{
	const struct pointer pointer = {.address = ifc_get(command->in, QUERY_ADDRESS),
					.length = count * TRAFFIC_COUNTER_SIZE,
					.key = (uint32_t)ifc_get(command->in, QUERY_MKEY)};
	struct violation violation;

	if (fw_object_own(command, FW_MKEY, pointer.key >> MKEY_INDEX_SHIFT) == NULL)
		return -EINVAL;
	for (uint32_t i = 0; i < count; i++) {
		uint8_t statistics[TRAFFIC_COUNTER_SIZE] = {0};

		read_in_range(command, first + i, VIEW_OF(statistics));
		if (memory_write(&pointer, memory_find(pointer.key)->domain,
				 i * TRAFFIC_COUNTER_SIZE, statistics, sizeof(statistics),
				 &violation) < 0)
			return fw_refuse(command, FW_BAD_PARAM, "%s", violation.rule);
	}
	return 0;
}

static int
query_range(struct fw_command *command, uint32_t first, uint32_t count)
{
	const struct view list = ifc_part(command->out, QUERY_FLOW_STATISTICS);

	if (first % BULK_QUERY_ALIGNMENT != 0 || count == 0 || count > 1U << LOG_MAX_BULK_QUERY)
		return fw_refuse(command, FW_BAD_PARAM,
				 "a range starts at a multiple of %u, and has 1 to %u counters",
				 BULK_QUERY_ALIGNMENT, 1U << LOG_MAX_BULK_QUERY);
	if (ifc_get(command->in, QUERY_DUMP_TO_MEMORY))
		return dump_range(command, first, count);
	if (list.size / TRAFFIC_COUNTER_SIZE < count)
		return fw_refuse(command, FW_BAD_OUTP_LEN, "its output has no room for %u counters",
				 count);
	for (uint32_t i = 0; i < count; i++)
		read_in_range(command, first + i, ifc_item(list, i, TRAFFIC_COUNTER_SIZE));
	return 0;
}

static int
query_counter(struct fw_command *command)
{
	const uint32_t number = (uint32_t)ifc_get(command->in, QUERY_FLOW_COUNTER_ID);
	const uint32_t count = (uint32_t)ifc_get(command->in, QUERY_NUM_OF_COUNTERS);
	struct fw_flow_counter *counter;

	if (count != 0 || ifc_get(command->in, QUERY_DUMP_TO_MEMORY))
		return query_range(command, number, count);
	counter = counter_in(
		command, fw_object_own(command, FW_FLOW_COUNTER, bulk_number_of(number)), number);
	if (counter == NULL)
		return -EINVAL;
	read_counter(command, counter, ifc_part(command->out, QUERY_FLOW_STATISTICS));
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
	ifc_set(page, CAP_FLOW_COUNTER_BULK_ALLOC, BULK_SIZES);
	ifc_set(page, CAP_FLOW_COUNTERS_DUMP, 1);
}

static const struct fw_handler handlers[] = {
	{0x939, "ALLOC_FLOW_COUNTER", alloc_counter, 0, 0, 0},
	{0x93a, "DEALLOC_FLOW_COUNTER", dealloc_counter, 0, 0, FW_DESTROYS},
	{0x93b, "QUERY_FLOW_COUNTER", query_counter, QUERY_IN_SIZE,
	 COMMAND_HEAD_SIZE + TRAFFIC_COUNTER_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
