/* SPDX-License-Identifier: BSD-3-Clause */

/* The names of the RDMA and cable counters, and the files of hw_counters. */

#ifndef HCA_SIM_WIRE_COUNTERS_H
#define HCA_SIM_WIRE_COUNTERS_H

#include "wire/shared.h"

/* These paths are relative to the sysfs tree's root, and take a port's number. */
#define WIRE_IBDEV_FOLDER "class/infiniband/mlx5_%u"
#define WIRE_COUNTERS_FOLDER WIRE_IBDEV_FOLDER "/ports/1/hw_counters"
#define WIRE_OUT_OF_BUFFER_NAME "out_of_buffer"

extern const char *const wire_rdma_counter_names[WIRE_RDMA_COUNTERS];
extern const char *const wire_cable_counter_names[WIRE_CABLE_COUNTERS];

/* Returns a descriptor for writing, or -1 if the adapter has no hw_counters. */
int wire_counter_open(const struct wire_adapter *adapter, unsigned int port, const char *name);

/* Write a port's counter to its file, as a card shows it. Returns whether that worked. */
bool wire_counter_publish(const struct wire_access *access, unsigned int port, int fd,
			  const _Atomic uint64_t *counter);

#endif /* HCA_SIM_WIRE_COUNTERS_H */
