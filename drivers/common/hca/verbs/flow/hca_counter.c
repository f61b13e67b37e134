/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/flow/hca_counter.h"
#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/hca_leftover.h"
#include "verbs/hca_verbs.h"

#define ALLOC_FLOW_COUNTER 0x939
#define ALLOC_SIZE 16
#define FLOW_COUNTER_BULK HCA_IFC(0x78, 0x8) /* in units of BULK_SIZE */
#define ALLOCATED_ID HCA_IFC(0x40, 0x20)

#define QUERY_FLOW_COUNTER 0x93b
#define QUERY_SIZE 32
#define NUM_OF_COUNTERS HCA_IFC(0xd0, 0x10) /* 0 for a counter that is in no bulk */
#define FLOW_COUNTER_ID HCA_IFC(0xe0, 0x20)

#define BULK_SIZE 128u

enum slot_state {
	SLOT_FREE,
	SLOT_TAKEN,
	SLOT_SPENT, /* It is free, but may have counted since the last reading. */
};

/* A DevX object of one counter or of BULK_SIZE, which one command reads. */
struct hca_counter_bulk {
	LIST_ENTRY(hca_counter_bulk) next;
	struct mlx5dv_devx_obj *object;
	uint32_t first_id, round;
	unsigned int size, taken;
	struct {
		struct hca_counts start, latest;
		enum slot_state state;
	} slots[];
};

static int
destroy_handle(void *object, bool force)
{
	struct ibv_counters *handle = object;

	return HCA_DESTROY_OR_KEEP(ibv_destroy_counters, handle, force);
}

int
hca_counter_probe(struct hca_device *device)
{
	struct ibv_counters_init_attr attr = {0};
	struct ibv_counters *handle = ibv_create_counters(device->context, &attr);

	/* A kernel without ioctl verbs answers with any of these. */
	if (handle == NULL &&
	    (errno == EOPNOTSUPP || errno == EPROTONOSUPPORT || errno == ENOTTY || errno == ENOSYS))
		return -ENOTSUP;
	if (handle == NULL)
		return hca_verbs_error("create a flow counter");
	hca_leftover_destroy(device, destroy_handle, handle);
	return 0;
}

static int
read_bulk(struct hca_counter_bulk *bulk)
{
	uint8_t in[QUERY_SIZE] = {0};
	struct {
		uint8_t status[16];
		struct {
			rte_be64_t packets, octets;
		} counts[BULK_SIZE];
	} out = {0};

	hca_ifc_set(in, HCA_IFC_OPCODE, QUERY_FLOW_COUNTER);
	hca_ifc_set(in, NUM_OF_COUNTERS, bulk->size > 1 ? bulk->size : 0);
	hca_ifc_set(in, FLOW_COUNTER_ID, bulk->first_id);
	if (mlx5dv_devx_obj_query(bulk->object, in, sizeof(in), &out,
				  sizeof(out.status) + bulk->size * sizeof(out.counts[0])) != 0)
		return hca_devx_error(&out, "read a flow counter");
	for (unsigned int i = 0; i < bulk->size; i++) {
		bulk->slots[i].latest = (struct hca_counts){rte_be_to_cpu_64(out.counts[i].packets),
							    rte_be_to_cpu_64(out.counts[i].octets)};
		if (bulk->slots[i].state == SLOT_SPENT)
			bulk->slots[i].state = SLOT_FREE;
	}
	return 0;
}

/* Puts the new bulk first among the open ones. */
static int
open_bulk(struct hca_device *device, unsigned int size)
{
	struct hca_counter_bulk *bulk = calloc(1, sizeof(*bulk) + size * sizeof(bulk->slots[0]));
	uint8_t in[ALLOC_SIZE] = {0}, out[ALLOC_SIZE] = {0};

	if (bulk == NULL)
		return -ENOMEM;
	hca_ifc_set(in, HCA_IFC_OPCODE, ALLOC_FLOW_COUNTER);
	hca_ifc_set(in, FLOW_COUNTER_BULK, size / BULK_SIZE);
	bulk->object = mlx5dv_devx_obj_create(device->context, in, sizeof(in), out, sizeof(out));
	if (bulk->object == NULL) {
		int ret = hca_devx_error(out, "create a flow counter");

		free(bulk);
		return ret;
	}
	bulk->first_id = hca_ifc_get(out, ALLOCATED_ID);
	bulk->size = size;
	LIST_INSERT_HEAD(&device->counters.open_bulks, bulk, next);
	return 0;
}

/* Returns the bulk's size if no slot is in that state. */
static unsigned int
find_slot(const struct hca_counter_bulk *bulk, enum slot_state state)
{
	unsigned int index = 0;

	while (index < bulk->size && bulk->slots[index].state != state)
		index++;
	return index;
}

static int
take_slot(struct hca_device *device, unsigned int size, struct hca_counter_slot *slot)
{
	struct hca_counter_bulk *bulk;
	int ret = 0;

	if (slot->bulk != NULL)
		return 0;
	if (size == 1 || LIST_EMPTY(&device->counters.open_bulks))
		ret = open_bulk(device, size);
	bulk = LIST_FIRST(&device->counters.open_bulks);
	if (ret == 0 && find_slot(bulk, SLOT_FREE) == bulk->size)
		ret = read_bulk(bulk);
	if (ret != 0)
		return ret;
	*slot = (struct hca_counter_slot){bulk, find_slot(bulk, SLOT_FREE)};
	bulk->slots[slot->index].state = SLOT_TAKEN;
	bulk->slots[slot->index].start = bulk->slots[slot->index].latest;
	if (++bulk->taken == bulk->size)
		LIST_REMOVE(bulk, next);
	return 0;
}

static void
add_slot(struct hca_counts *sum, const struct hca_counter_slot *slot)
{
	const struct hca_counter_bulk *bulk = slot->bulk;

	if (bulk == NULL)
		return;
	sum->packets +=
		bulk->slots[slot->index].latest.packets - bulk->slots[slot->index].start.packets;
	sum->bytes += bulk->slots[slot->index].latest.bytes - bulk->slots[slot->index].start.bytes;
}

static void
give_slot_back(struct hca_counter *counter, struct hca_counter_slot *slot)
{
	struct hca_counter_bulk *bulk = slot->bulk;

	if (bulk == NULL)
		return;
	add_slot(&counter->earlier, slot);
	slot->bulk = NULL;
	bulk->slots[slot->index].state = SLOT_SPENT;
	if (bulk->taken-- == bulk->size)
		LIST_INSERT_HEAD(&counter->device->counters.open_bulks, bulk, next);
	if (bulk->taken != 0)
		return;
	LIST_REMOVE(bulk, next);
	hca_leftover_destroy(counter->device, hca_devx_destroy, bulk->object);
	free(bulk);
}

/* A round of 0 always reads. */
static int
read_slot(const struct hca_counter_slot *slot, uint32_t round)
{
	int ret;

	if (slot->bulk == NULL || (round != 0 && slot->bulk->round == round))
		return 0;
	ret = read_bulk(slot->bulk);
	if (ret == 0 && round != 0)
		slot->bulk->round = round;
	return ret;
}

static int
read_handle(struct hca_counter *counter)
{
	uint64_t values[2] = {0};
	int ret;

	if (counter->handle == NULL || counter->ftes == 0)
		return 0;
	ret = hca_verbs_check(ibv_read_counters(counter->handle, values, RTE_DIM(values), 0),
			      "read a flow counter");
	if (ret == 0)
		counter->verbs = (struct hca_counts){values[0], values[1]};
	return ret;
}

struct hca_counter *
hca_counter_create(struct hca_device *device)
{
	struct hca_counter *counter = calloc(1, sizeof(*counter));

	if (counter == NULL)
		return NULL;
	counter->device = device;
	LIST_INSERT_HEAD(&device->counters.all, counter, next);
	return counter;
}

void
hca_counter_release(struct hca_counter *counter)
{
	if (counter != NULL)
		counter->released = true;
	hca_counter_close_if_unused(counter);
}

int
hca_counter_read_in_round(struct hca_counter *counter, uint32_t round, struct hca_counts *counts)
{
	int ret = read_handle(counter);

	if (ret == 0)
		ret = read_slot(&counter->alone, round);
	if (ret == 0)
		ret = read_slot(&counter->in_bulk, round);
	*counts = (struct hca_counts){counter->earlier.packets + counter->verbs.packets,
				      counter->earlier.bytes + counter->verbs.bytes};
	add_slot(counts, &counter->alone);
	add_slot(counts, &counter->in_bulk);
	return ret;
}

int
hca_counter_read(struct hca_counter *counter, struct hca_counts *counts)
{
	return hca_counter_read_in_round(counter, 0, counts);
}

int
hca_counter_open(struct hca_counter *counter)
{
	struct ibv_counters_init_attr attr = {0};
	struct ibv_counter_attach_attr points[] = {
		{.counter_desc = IBV_COUNTER_PACKETS, .index = 0},
		{.counter_desc = IBV_COUNTER_BYTES, .index = 1},
	};
	int ret = 0;

	counter->handle = ibv_create_counters(counter->device->context, &attr);
	if (counter->handle == NULL)
		return hca_verbs_error("create a flow counter");
	for (size_t i = 0; i < RTE_DIM(points) && ret == 0; i++)
		ret = ibv_attach_counters_point_flow(counter->handle, &points[i], NULL);
	return hca_verbs_check(ret, "set a flow counter up");
}

/* libmlx5 cannot give a matcher's FTE an offset into a bulk. */
int
hca_counter_devx_object(struct hca_counter *counter, struct mlx5dv_devx_obj **object)
{
	int ret = take_slot(counter->device, 1, &counter->alone);

	if (ret == 0)
		*object = counter->alone.bulk->object;
	return ret;
}

int
hca_counter_devx_id(struct hca_counter *counter, uint32_t *id)
{
	const bool alone = counter->alone.bulk != NULL || !counter->device->caps.counter_bulks;
	struct hca_counter_slot *slot = alone ? &counter->alone : &counter->in_bulk;
	int ret = take_slot(counter->device, alone ? 1 : BULK_SIZE, slot);

	if (ret == 0)
		*id = slot->bulk->first_id + slot->index;
	return ret;
}

void
hca_counter_save(struct hca_counter *counter)
{
	if (counter != NULL && counter->ftes == 1)
		(void)read_handle(counter);
}

void
hca_counter_close_if_unused(struct hca_counter *counter)
{
	if (counter == NULL || counter->ftes != 0)
		return;
	hca_leftover_destroy(counter->device, destroy_handle, counter->handle);
	counter->handle = NULL;
	counter->earlier.packets += counter->verbs.packets;
	counter->earlier.bytes += counter->verbs.bytes;
	counter->verbs = (struct hca_counts){0};
	if (!counter->released)
		return;
	give_slot_back(counter, &counter->alone);
	give_slot_back(counter, &counter->in_bulk);
	LIST_REMOVE(counter, next);
	free(counter);
}

void
hca_counters_detach(struct hca_device *device)
{
	struct hca_counter *counter;
	struct hca_counts last;
	int ret = 0;

	LIST_FOREACH(counter, &device->counters.all, next) {
		/* A device that has failed would log an error for each counter. */
		if (ret == 0)
			ret = hca_counter_read_in_round(counter, UINT32_MAX, &last);
		give_slot_back(counter, &counter->alone);
		give_slot_back(counter, &counter->in_bulk);
	}
}
