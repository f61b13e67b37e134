/* SPDX-License-Identifier: BSD-3-Clause */

/* Error CQEs on an Rx queue, and the way back to an empty, healthy queue. */

#ifndef HCA_RX_ERROR_H
#define HCA_RX_ERROR_H

#include "hca_queue.h"
#include "rx/hca_rxq.h"

/* Deals with the error CQE that is next. Returns whether the queue still works. */
bool hca_rx_take_error(struct hca_rxq *rxq, unsigned int kind);
/* Frees every mbuf that the queue holds, without touching the rings. */
void hca_rxq_free_mbufs(struct hca_rxq *rxq);
/* Makes the queue as good as new, once the adapter has been reset or is gone. */
void hca_rxq_clear(struct hca_rxq *rxq, enum hca_rx_counter unread);
/* Does the burst's part of a repair, if that is due. Returns whether the queue runs again. */
bool hca_rxq_resume(struct hca_rxq *rxq);

#endif /* HCA_RX_ERROR_H */
