/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/hca_counter.h"
#include "verbs/hca_device.h"
#include "verbs/hca_leftover.h"
#include "verbs/hca_verbs.h"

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

struct hca_counter *
hca_counter_create(struct hca_device *device)
{
	struct hca_counter *counter = calloc(1, sizeof(*counter));

	if (counter != NULL)
		counter->device = device;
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
hca_counter_read(struct hca_counter *counter, struct hca_counts *counts)
{
	uint64_t values[2] = {0};
	int ret = 0;

	if (counter->ftes != 0)
		ret = hca_verbs_check(
			ibv_read_counters(counter->handle, values, RTE_DIM(values), 0),
			"read a flow counter");
	if (ret == 0)
		counter->latest = (struct hca_counts){counter->earlier.packets + values[0],
						      counter->earlier.bytes + values[1]};
	*counts = counter->latest;
	return ret;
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

void
hca_counter_close_if_unused(struct hca_counter *counter)
{
	if (counter == NULL || counter->ftes != 0)
		return;
	hca_leftover_destroy(counter->device, destroy_handle, counter->handle);
	counter->handle = NULL;
	counter->earlier = counter->latest;
	if (counter->released)
		free(counter);
}
