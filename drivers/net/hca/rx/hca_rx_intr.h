/* SPDX-License-Identifier: BSD-3-Clause */

/* Rx interrupts. */

#ifndef HCA_RX_INTR_H
#define HCA_RX_INTR_H

#include <ethdev_driver.h>

int hca_rx_intr_configure(struct rte_eth_dev *dev);
void hca_rx_intr_release(struct rte_eth_dev *dev);
int hca_rx_queue_intr_enable(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queue_intr_disable(struct rte_eth_dev *dev, uint16_t queue);
/* Interrupts the application soon, for a burst that no CQE would ask for. */
void hca_rx_intr_wake(const struct rte_eth_dev *dev, uint16_t queue);
/* Arms a queue that has started, and may have a new CQ, if the application is waiting for it. */
void hca_rx_intr_resume(const struct rte_eth_dev *dev, uint16_t queue);

#endif /* HCA_RX_INTR_H */
