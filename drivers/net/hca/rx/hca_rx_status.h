/* SPDX-License-Identifier: BSD-3-Clause */

/* Ways to learn of waiting packets without taking them. */

#ifndef HCA_RX_STATUS_H
#define HCA_RX_STATUS_H

#include <ethdev_driver.h>

#include "hca_compat.h"

hca_queue_count_t hca_rx_queue_count(void *queue);
int hca_rx_descriptor_status(void *queue, uint16_t offset);
int hca_get_monitor_addr(void *queue, struct rte_power_monitor_cond *cond);

#endif /* HCA_RX_STATUS_H */
