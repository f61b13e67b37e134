/* SPDX-License-Identifier: BSD-3-Clause */

/* Rx interrupts. */

#ifndef HCA_RX_INTR_H
#define HCA_RX_INTR_H

#include <ethdev_driver.h>

int hca_rx_intr_configure(struct rte_eth_dev *dev);
void hca_rx_intr_release(struct rte_eth_dev *dev);
int hca_rx_queue_intr_enable(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queue_intr_disable(struct rte_eth_dev *dev, uint16_t queue);

#endif /* HCA_RX_INTR_H */
