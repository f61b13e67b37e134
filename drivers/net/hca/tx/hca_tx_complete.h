/* SPDX-License-Identifier: BSD-3-Clause */

/* What becomes of posted packets: completion, freeing, errors and recovery. */

#ifndef HCA_TX_COMPLETE_H
#define HCA_TX_COMPLETE_H

#include "hca_queue.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "tx/hca_txq.h"

/* Asks for a completion of all that is posted. */
void hca_txq_signal_tail(struct hca_txq *txq);
void hca_free_segments(struct rte_mbuf *const *segs, unsigned int count);
void hca_txq_free_careful(struct hca_txq *txq, uint32_t until);
/* Deals with whatever is out of the ordinary. Returns whether packets may be posted. */
bool hca_txq_attend(struct hca_txq *txq);
/* What a burst does with its packets otherwise. */
uint16_t hca_txq_refuse(struct hca_txq *txq, struct rte_mbuf **pkts, uint16_t n);
/* Counts the WQEs from this WQEBB on as lost. */
void hca_txq_write_off(struct hca_txq *txq, uint32_t wqebb, enum hca_tx_counter counter);
/* Makes the queue as good as new, once the adapter has been reset or is gone. */
void hca_txq_clear(struct hca_txq *txq);
int hca_tx_done_cleanup(void *queue, uint32_t limit);
int hca_tx_descriptor_status(void *queue, uint16_t offset);

static __rte_always_inline void
hca_txq_free_until(struct hca_txq *txq, uint32_t until)
{
	if (unlikely(txq->careful_until != txq->tail)) {
		hca_txq_free_careful(txq, until);
		if (txq->careful_until != txq->tail)
			return;
	}
	while (txq->tail != until) {
		unsigned int slot = txq->tail & txq->mask;
		unsigned int count = RTE_MIN(until - txq->tail, txq->mask + 1 - slot);

		/* With the usual count a constant, the copy into the cache has no branches. */
		if (count == HCA_TX_SIGNAL_EVERY)
			rte_mempool_put_bulk(txq->pool, (void **)&txq->mbufs[slot],
					     HCA_TX_SIGNAL_EVERY);
		else
			rte_mempool_put_bulk(txq->pool, (void **)&txq->mbufs[slot], count);
		txq->tail += count;
	}
	txq->careful_until = until;
}

/* Learns what has been sent. Returns false if an error CQE follows, and leaves that in place. */
static __rte_always_inline bool
hca_txq_poll(struct hca_txq *txq)
{
	struct hca_cq *cq = &txq->sq.cq;
	unsigned int kind = hca_cq_kind(cq, cq->ci);

	if (kind == HCA_CQE_SENT) {
		struct hca_tx_checkpoint checkpoint;

		do
			kind = hca_cq_kind(cq, ++cq->ci);
		while (kind == HCA_CQE_SENT);
		/* The next poll will look there, and nothing has touched it for a lap. */
		rte_prefetch0(hca_cq_slot(cq, cq->ci + 1));
		hca_cq_release(cq, cq->ci);
		checkpoint = txq->checkpoints[(cq->ci - 1) & cq->mask];
		txq->sq.ci = checkpoint.pi;
		txq->sent = checkpoint.head;
	}
	return !hca_cqe_ready(kind);
}

/* The same, and frees it. */
static __rte_always_inline bool
hca_txq_reap(struct hca_txq *txq)
{
	bool healthy = hca_txq_poll(txq);

	if (txq->tail != txq->sent)
		hca_txq_free_until(txq, txq->sent);
	return healthy;
}

#endif /* HCA_TX_COMPLETE_H */
