/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port does on EAL's interrupt thread: follow the netdev, and repair queues. */

#ifndef HCA_EVENT_H
#define HCA_EVENT_H

#include <ethdev_driver.h>

int hca_events_start(struct rte_eth_dev *dev);
/* Takes the events that the interrupt thread has yet to see. Call it with the port's lock. */
bool hca_events_find_removal(struct rte_eth_dev *dev);
/* It waits for the interrupt thread, so call it without the port's lock. */
void hca_events_stop(struct rte_eth_dev *dev);

#endif /* HCA_EVENT_H */
