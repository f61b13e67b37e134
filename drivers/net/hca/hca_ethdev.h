/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes an ethdev port of a device that a bus has found, and holds the port's operations. */

#ifndef HCA_ETHDEV_H
#define HCA_ETHDEV_H

#include <dev_driver.h>

/* In a secondary process it attaches to the primary's port, and ignores the device arguments. */
int hca_ethdev_probe(struct rte_device *device, const char *devargs);
int hca_ethdev_remove(struct rte_device *device);
/* As DPDK's buses expect, these two return -1 and set rte_errno. */
int hca_ethdev_dma_map(struct rte_device *device, void *addr, size_t len);
int hca_ethdev_dma_unmap(struct rte_device *device, void *addr, size_t len);

#endif /* HCA_ETHDEV_H */
