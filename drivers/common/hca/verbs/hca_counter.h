/* SPDX-License-Identifier: BSD-3-Clause */

/* Counts the packets that flow table entries (FTEs) match. */

#ifndef HCA_COUNTER_H
#define HCA_COUNTER_H

#include <stdint.h>

struct hca_device;
struct ibv_context;

struct hca_counts {
	uint64_t packets, bytes;
};

/*
 * It starts zeroed. The kernel can read its counter only while an FTE uses it, so this one
 * carries the counts over from each of the kernel's to the next.
 */
struct hca_counter {
	struct ibv_counters *handle;
	unsigned int ftes;
	struct hca_counts earlier; /* what former handles counted */
	struct hca_counts latest;  /* the last good reading, for when the device has died */
};

/* Returns -ENOTSUP if the kernel has no flow counters. */
int hca_counter_probe(struct hca_device *device);
int hca_counter_read(struct hca_counter *counter, struct hca_counts *counts);
/* Makes the kernel's counter, for the first FTE. */
int hca_counter_open(struct ibv_context *context, struct hca_counter *counter);
void hca_counter_close_if_unused(struct hca_counter *counter);

#endif /* HCA_COUNTER_H */
