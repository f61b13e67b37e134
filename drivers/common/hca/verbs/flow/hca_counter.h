/* SPDX-License-Identifier: BSD-3-Clause */

/* Counts the packets that flow table entries (FTEs) match. */

#ifndef HCA_COUNTER_H
#define HCA_COUNTER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct hca_device;
struct mlx5dv_devx_obj;

struct hca_counts {
	uint64_t packets, bytes;
};

/* One of the counters of a DevX object. */
struct hca_counter_slot {
	struct hca_counter_bulk *bulk; /* or NULL */
	unsigned int index;
};

/*
 * It adds up the adapter's counters that its FTEs have needed, and outlasts them: the kernel can
 * read a verbs counter only while an FTE uses it, and closing the device ends the DevX counters.
 */
struct hca_counter {
	struct ibv_counters *handle;
	struct hca_counter_slot alone, in_bulk;
	struct hca_device *device;
	LIST_ENTRY(hca_counter) next;
	unsigned int ftes;
	bool released;
	struct hca_counts earlier; /* what counters that are gone counted */
	struct hca_counts verbs;   /* the handle's last good reading */
};

/* A device's counters. It starts zeroed. */
struct hca_counters {
	LIST_HEAD(, hca_counter) all;
	LIST_HEAD(, hca_counter_bulk) open_bulks; /* those with a free slot */
};

/* Returns -ENOTSUP if the kernel has no flow counters. */
int hca_counter_probe(struct hca_device *device);
struct hca_counter *hca_counter_create(struct hca_device *device);
/* The counter is freed with its last FTE. */
void hca_counter_release(struct hca_counter *counter);
/* After a failure it gives the last good reading. */
int hca_counter_read(struct hca_counter *counter, struct hca_counts *counts);
/* Counters of one bulk share one command, if they are read in one round. Rounds count from 1. */
int hca_counter_read_in_round(struct hca_counter *counter, uint32_t round,
			      struct hca_counts *counts);

/* Makes the kernel's counter, for the first FTE. */
int hca_counter_open(struct hca_counter *counter);
/* In its place, for each FTE of a matcher or of a DevX table. Such an FTE counts in ftes too. */
int hca_counter_devx_object(struct hca_counter *counter, struct mlx5dv_devx_obj **object);
int hca_counter_devx_id(struct hca_counter *counter, uint32_t *id);
/* Call it before an FTE is destroyed. */
void hca_counter_save(struct hca_counter *counter);
void hca_counter_close_if_unused(struct hca_counter *counter);
/* For a device that is about to close, and has no FTEs. */
void hca_counters_detach(struct hca_device *device);

#endif /* HCA_COUNTER_H */
