/* SPDX-License-Identifier: BSD-3-Clause */

/* Setting up, starting and stopping Tx queues. */

#ifndef HCA_TX_SETUP_H
#define HCA_TX_SETUP_H

#include <ethdev_driver.h>

int hca_tx_queue_setup(struct rte_eth_dev *dev, uint16_t queue, uint16_t nb_desc,
		       unsigned int socket, const struct rte_eth_txconf *conf);
void hca_tx_queue_release(struct rte_eth_dev *dev, uint16_t queue);
int hca_tx_queue_start(struct rte_eth_dev *dev, uint16_t queue);
int hca_tx_queue_stop(struct rte_eth_dev *dev, uint16_t queue);
int hca_set_queue_rate_limit(struct rte_eth_dev *dev, uint16_t queue, uint32_t mbps);
int hca_tx_queues_start(struct rte_eth_dev *dev);
int hca_tx_queues_stop(struct rte_eth_dev *dev);

#endif /* HCA_TX_SETUP_H */
