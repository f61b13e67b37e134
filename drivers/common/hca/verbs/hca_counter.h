/* SPDX-License-Identifier: BSD-3-Clause */

/* Counts the packets that flow table entries (FTEs) match. */

#ifndef HCA_COUNTER_H
#define HCA_COUNTER_H

#include <stdbool.h>
#include <stdint.h>

struct hca_device;
struct mlx5dv_devx_obj;

struct hca_counts {
	uint64_t packets, bytes;
};

/*
 * The kernel can read its counter only while an FTE uses it, so this one carries the counts over
 * from each of the kernel's to the next.
 */
struct hca_counter {
	struct ibv_counters *handle;
	struct hca_device *device;
	unsigned int ftes;
	bool released;
	struct hca_counts earlier; /* what former handles counted */
	struct hca_counts latest;  /* the last good reading, for when the device has died */
};

/* Returns -ENOTSUP if the kernel has no flow counters. */
int hca_counter_probe(struct hca_device *device);
struct hca_counter *hca_counter_create(struct hca_device *device);
/* The counter is freed with its last FTE. */
void hca_counter_release(struct hca_counter *counter);
int hca_counter_read(struct hca_counter *counter, struct hca_counts *counts);
/* Makes the kernel's counter, for the first FTE. */
int hca_counter_open(struct hca_counter *counter);
/* In its place, for each FTE of a matcher or of a DevX table. Such an FTE counts in ftes too. */
int hca_counter_devx_object(struct hca_counter *counter, struct mlx5dv_devx_obj **object);
int hca_counter_devx_id(struct hca_counter *counter, uint32_t *id);
void hca_counter_close_if_unused(struct hca_counter *counter);

#endif /* HCA_COUNTER_H */
