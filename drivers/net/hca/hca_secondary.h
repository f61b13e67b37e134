/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Secondary processes. Rings and lkeys are in shared memory, so all that such a process lacks is
 * three of the primary's descriptors: one to map doorbell registers through, one to ask for
 * repairs, and that of the port's board.
 */

#ifndef HCA_SECONDARY_H
#define HCA_SECONDARY_H

#include <ethdev_driver.h>

struct hca_txq;

/* The primary process calls this, to hand its descriptors to those that ask. */
void hca_secondary_serve(void);

int hca_secondary_attach(struct rte_eth_dev *dev);
int hca_secondary_detach(struct rte_eth_dev *dev);
void hca_secondary_request_repair(const struct rte_eth_dev *dev);
/* Returns the queue's doorbell register, as this process maps it. */
volatile uint64_t *hca_secondary_doorbell(const struct hca_txq *txq);

#endif /* HCA_SECONDARY_H */
