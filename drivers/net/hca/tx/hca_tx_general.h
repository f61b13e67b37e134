/* SPDX-License-Identifier: BSD-3-Clause */

/* The general Tx path: a WQE per packet, for any packet. */

#ifndef HCA_TX_GENERAL_H
#define HCA_TX_GENERAL_H

#include "tx/hca_txq.h"

/* Returns 1 if it has posted or dropped the packet, and 0 if the ring is full. */
unsigned int hca_tx_general(struct hca_txq *txq, struct rte_mbuf *m);

#endif /* HCA_TX_GENERAL_H */
