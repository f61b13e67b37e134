/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for flow counters, which count the packets and bytes that rules match. */

#include <infiniband/verbs.h>

#include "verbs/uverbs/command.h"

/* A card's flow counter has two values: packets and bytes. */
#define MAX_POINTS 2

struct counters_object {
	struct object object;
	struct flow_counter counter;
	uint32_t point_count;
	struct mlx5_ib_flow_counters_desc points[MAX_POINTS];
};

struct object *
counters_create(struct context *context)
{
	return object_create(context, OBJECT_COUNTERS, sizeof(struct counters_object), 0);
}

struct flow_counter *
counters_bind(struct object *object, const struct command *command)
{
	const struct mlx5_ib_create_flow *driver = command->driver_in;
	const struct mlx5_ib_flow_counters_data *data = driver->data;
	struct counters_object *counters = (struct counters_object *)object;

	/* Only the first rule that uses the counters says which values they hold. */
	if (driver->ncounters_data != (object->users == 0))
		return NULL;
	if (object->users != 0)
		return &counters->counter;
	if (data->ncounters > MAX_POINTS || data->counters_data == NULL)
		return NULL;
	for (uint32_t i = 0; i < data->ncounters; i++) {
		if (data->counters_data[i].description > IBV_COUNTER_BYTES)
			return NULL;
		counters->points[i] = data->counters_data[i];
	}
	counters->point_count = data->ncounters;
	return &counters->counter;
}

int
counters_read(const struct object *object, uint64_t *values, size_t count)
{
	const struct counters_object *counters = (const struct counters_object *)object;

	if (object->users == 0)
		return -EINVAL;
	memset(values, 0, count * sizeof(*values));
	for (uint32_t i = 0; i < counters->point_count; i++) {
		const struct mlx5_ib_flow_counters_desc *point = &counters->points[i];

		if (point->index >= count)
			return -EINVAL;
		values[point->index] += point->description == IBV_COUNTER_PACKETS
						? counters->counter.packets
						: counters->counter.bytes;
	}
	return 0;
}
