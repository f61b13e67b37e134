/* SPDX-License-Identifier: BSD-3-Clause */

/* Setting up, starting and stopping Rx queues. */

#ifndef HCA_RX_SETUP_H
#define HCA_RX_SETUP_H

#include <ethdev_driver.h>

int hca_rx_queue_setup(struct rte_eth_dev *dev, uint16_t queue, uint16_t nb_desc,
		       unsigned int socket, const struct rte_eth_rxconf *conf,
		       struct rte_mempool *pool);
void hca_rx_queue_release(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queue_start(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queue_stop(struct rte_eth_dev *dev, uint16_t queue);
int hca_rx_queues_start(struct rte_eth_dev *dev);
int hca_rx_queues_stop(struct rte_eth_dev *dev);

#endif /* HCA_RX_SETUP_H */
