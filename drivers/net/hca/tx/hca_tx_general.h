/* SPDX-License-Identifier: BSD-3-Clause */

/* The general Tx path: a WQE per packet, for any packet. */

#ifndef HCA_TX_GENERAL_H
#define HCA_TX_GENERAL_H

#include "tx/hca_txq.h"

/* Takes at least one packet, unless the ring is full. */
unsigned int hca_tx_general(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n);

#endif /* HCA_TX_GENERAL_H */
