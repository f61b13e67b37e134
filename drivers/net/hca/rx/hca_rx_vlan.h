/* SPDX-License-Identifier: BSD-3-Clause */

/* Changing VLAN stripping on queues that are set up. */

#ifndef HCA_RX_VLAN_H
#define HCA_RX_VLAN_H

#include <ethdev_driver.h>

void hca_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t queue, int on);
/* Follows ethdev's change of the port's VLAN offloads. A failure leaves each queue as it was. */
int hca_vlan_offload_set(struct rte_eth_dev *dev, int mask);
/* Tries again what the adapter refused. Returns false if another try is needed. */
bool hca_vlan_strip_catch_up(struct rte_eth_dev *dev);
/* The same for one queue, which is about to start. */
int hca_vlan_strip_settle(struct rte_eth_dev *dev, uint16_t queue);

#endif /* HCA_RX_VLAN_H */
