/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds an adapter by any of its names. */

#ifndef HCA_FIND_H
#define HCA_FIND_H

#include "linux/hca_sysfs.h"

enum hca_name_kind {
	HCA_BY_IBDEV,
	HCA_BY_IFACE,
	HCA_BY_PCI,
};

/* A failure is logged with the names that would have worked. */
int hca_device_find(enum hca_name_kind kind, const char *name, struct hca_identity *id);

#endif /* HCA_FIND_H */
