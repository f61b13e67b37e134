/* SPDX-License-Identifier: BSD-3-Clause */

/* What becomes of posted packets: completion, freeing, errors and recovery. */

#ifndef HCA_TX_COMPLETE_H
#define HCA_TX_COMPLETE_H

#include "hca_atomic.h"
#include "hca_queue.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "memory/hca_lkey_cache.h"
#include "tx/hca_txq.h"

/* Asks for a completion of all that is posted. */
void hca_txq_signal_tail(struct hca_txq *txq);
/* The rest of hca_free_segments(): those before next are ready to go back to the pool. */
void hca_free_mixed(struct rte_mbuf **segs, struct rte_mbuf **next, struct rte_mbuf **end,
		    struct rte_mempool *pool);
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

static __rte_noinline __rte_unused void
hca_put_some_mbufs(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count)
{
	rte_mempool_put_bulk(pool, (void **)mbufs, count);
}

static __rte_always_inline void
hca_put_mbufs(struct rte_mempool *pool, struct rte_mbuf **mbufs, unsigned int count)
{
	/* With the usual count a constant, the copy into the cache has no branches. */
	if (likely(count == HCA_TX_SIGNAL_EVERY))
		rte_mempool_put_bulk(pool, (void **)mbufs, HCA_TX_SIGNAL_EVERY);
	else
		hca_put_some_mbufs(pool, mbufs, count);
}

/* Does rte_pktmbuf_free_seg() for each of at least one mbuf, and spoils the array. */
static __rte_noinline __rte_unused void
hca_free_segments(struct rte_mbuf **segs, unsigned int count)
{
	struct rte_mbuf **next = segs, **const end = segs + count;
	struct rte_mempool *pool = segs[0]->pool;

#pragma GCC unroll 2
	do {
		struct rte_mbuf *m = *next;

		if (unlikely(m->pool != pool) || unlikely(hca_mbuf_is_attached(m)))
			break;
		if (!hca_mbuf_is_lone(m)) {
			if (rte_mbuf_refcnt_read(m) != 1)
				break;
			m->nb_segs = 1;
		}
		/* A store would make the mbuf's second cache line dirty. */
		if (m->next != NULL)
			m->next = NULL;
	} while (++next != end);
	if (likely(next == end))
		hca_put_mbufs(pool, segs, count);
	else
		hca_free_mixed(segs, next, end, pool);
}

static __rte_always_inline void
hca_txq_free_until(struct hca_txq *txq, uint32_t until)
{
	if (txq->tail == until)
		return;
	do {
		const uint32_t tail = txq->tail, slot = tail & txq->mask,
			       careful = txq->careful_until - tail;
		unsigned int count = RTE_MIN(until - tail, txq->mask + 1 - slot);

		if (careful != 0) {
			count = RTE_MIN(count, careful);
			txq->tail = tail + count;
			hca_free_segments(&txq->mbufs[slot], count);
		} else {
			txq->tail = txq->careful_until = tail + count;
			hca_put_mbufs(txq->pool, &txq->mbufs[slot], count);
		}
	} while (unlikely(txq->tail != until));
}

/* Makes the next burst look at the CQ, whether or not a CQE arrives. */
static inline void
hca_txq_forget_watch(struct hca_txq *txq)
{
	txq->watched = &hca_cq_slot(&txq->sq.cq, txq->sq.cq.ci)->op_own;
	txq->unchanged = UINT32_MAX;
}

static __rte_always_inline bool
hca_txq_has_news(const struct hca_txq *txq)
{
	return HCA_READ_ONCE(uint8_t, *txq->watched) != txq->unchanged;
}

/* Whether the queue runs, and its lkeys are still good. */
static __rte_always_inline bool
hca_txq_is_settled(const struct hca_txq *txq)
{
	return hca_queue_state(&txq->state) == HCA_QUEUE_RUNNING &&
	       !hca_lkey_cache_is_stale(&txq->lkeys);
}

/* Learns what has been sent. Returns false if an error CQE follows, and leaves that in place. */
static __rte_always_inline bool
hca_txq_poll(struct hca_txq *txq)
{
	struct hca_cq *cq = &txq->sq.cq;
	const uint8_t *op_own = txq->watched;
	const uint32_t mask = cq->mask;
	uint32_t ci = cq->ci;
	unsigned int lap = (ci & (mask + 1)) != 0, seen = HCA_READ_ONCE(uint8_t, *op_own);

	if (likely(hca_cqe_kind(seen, lap) == HCA_CQE_SENT)) {
		const struct hca_tx_checkpoint *checkpoint;

		do {
			checkpoint = &txq->checkpoints[ci & mask];
			op_own += sizeof(struct hca_cqe);
			if (unlikely((++ci & mask) == 0)) {
				op_own = &cq->cqes->op_own;
				lap ^= 1;
			}
			seen = HCA_READ_ONCE(uint8_t, *op_own);
		} while (unlikely(hca_cqe_kind(seen, lap) == HCA_CQE_SENT));
		/* The next poll will look there, and nothing has touched it for a lap. */
		rte_prefetch0(op_own + 1);
		txq->watched = op_own;
		txq->sq.ci = checkpoint->pi;
		txq->sent = checkpoint->head;
		cq->ci = ci;
		hca_cq_release(cq, ci);
	}
	if (unlikely(hca_cqe_ready(hca_cqe_kind(seen, lap)))) {
		txq->unchanged = UINT32_MAX;
		return false;
	}
	txq->unchanged = seen;
	return true;
}

/* The same, and frees it. */
static __rte_always_inline bool
hca_txq_reap(struct hca_txq *txq)
{
	bool healthy = hca_txq_poll(txq);

	hca_txq_free_until(txq, txq->sent);
	return healthy;
}

#endif /* HCA_TX_COMPLETE_H */
