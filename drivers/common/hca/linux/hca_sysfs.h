/* SPDX-License-Identifier: BSD-3-Clause */

/* What sysfs says of an adapter. */

#ifndef HCA_SYSFS_H
#define HCA_SYSFS_H

#include <limits.h>
#include <stdbool.h>

#include <rte_pci.h>

#define HCA_NAME_SIZE 64

struct hca_identity {
	char ibdev[HCA_NAME_SIZE];
	char sysfs[PATH_MAX / 4];
	struct rte_pci_addr pci;
	bool has_pci;
	bool is_vf; /* or a sub-function, which sits behind the embedded switch too */
	int numa_node;
	unsigned int ifindex; /* 0 if it has no netdev in this network namespace */
};

/* The folder is the verbs device's, below class/infiniband. */
void hca_sysfs_identify(const char *ibdev, const char *folder, struct hca_identity *id);
/* Reads how many frames were dropped for want of a receive buffer. The count wraps at 32 bits. */
int hca_sysfs_read_missed(const struct hca_identity *id, uint32_t *count);

#endif /* HCA_SYSFS_H */
