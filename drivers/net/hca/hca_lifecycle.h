/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's life, on whichever bus it was found: opened, configured, started, reset and closed. */

#ifndef HCA_LIFECYCLE_H
#define HCA_LIFECYCLE_H

#include <ethdev_driver.h>

/* Opens the adapter of a new port, which has its device arguments and its identity. */
int hca_dev_init(struct rte_eth_dev *dev);
int hca_dev_configure(struct rte_eth_dev *dev);
int hca_dev_start(struct rte_eth_dev *dev);
int hca_dev_stop(struct rte_eth_dev *dev);
int hca_dev_reset(struct rte_eth_dev *dev);
int hca_dev_close(struct rte_eth_dev *dev);

#endif /* HCA_LIFECYCLE_H */
