/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast Tx burst, compiled once per instruction set. Whoever includes it
 * defines hca_tx_point_groups() first: that does what hca_tx_point_singly() does, for
 * as many packets from the start as it cares to, and returns their number.
 */

#ifndef HCA_TX_BURST_H
#define HCA_TX_BURST_H

#include "hca_queue.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "memory/hca_lkey_cache.h"
#include "tx/hca_tx_complete.h"
#include "tx/hca_tx_general.h"
#include "tx/hca_tx_run.h"
#include "tx/hca_txq.h"

/* Posts a run of ordinary packets as one eMPW of pointers. Returns its length. */
static __rte_always_inline unsigned int
post_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	union hca_wqe_seg *wqe = hca_sq_wqebb(&txq->sq, txq->sq.pi);
	struct hca_data_seg *segs = &wqe[HCA_WQE_HEAD_DS].data;
	struct rte_mbuf **slots = &txq->mbufs[txq->head & txq->mask];
	unsigned int ds = hca_txq_straight_ds(txq), count;
	struct hca_tx_run run;

	/* 1. The run ends where either ring does, so nothing below has to wrap. */
	if (unlikely(ds == 0 || pkts[0]->nb_segs != 1))
		return 0;
	n = RTE_MIN(n, RTE_MIN(ds - HCA_WQE_HEAD_DS, hca_txq_straight_slots(txq)));
	n = hca_tx_run_open(txq, &run, pkts, n, 0);
	run.min_len = txq->min_pointed;
	hca_eth_write(&wqe[1].eth, run.checksums, 0);

	/* 2. One pointer per packet. */
	count = hca_tx_point_groups(txq, &run, segs, slots, pkts, n);
	count = hca_tx_point_singly(txq, &run, segs, slots, pkts, count, n);
	if (unlikely(count == 0))
		return 0;

	/* 3. The control segment that they share. */
	txq->last = hca_sq_close_wqe(&txq->sq, HCA_OP_EMPW, HCA_WQE_HEAD_DS + count);
	hca_tx_run_close(txq, &run, count, count);
	return count;
}

/* A lone packet needs none of a run's limits: one WQEBB and one slot do. */
static __rte_always_inline bool
post_one(struct hca_txq *txq, struct rte_mbuf **pkts)
{
	union hca_wqe_seg *wqe = hca_sq_wqebb(&txq->sq, txq->sq.pi);
	struct hca_tx_run run;

	if (unlikely(hca_txq_free_wqebbs(txq) == 0 || hca_txq_free_slots(txq) == 0) ||
	    hca_tx_point_singly(txq, &run, &wqe[HCA_WQE_HEAD_DS].data,
				&txq->mbufs[txq->head & txq->mask], pkts, 0,
				hca_tx_run_open(txq, &run, pkts, 1, 0)) == 0)
		return false;
	hca_eth_write(&wqe[1].eth, run.checksums, 0);
	txq->last = hca_sq_close_wqe(&txq->sq, HCA_OP_SEND, HCA_WQE_HEAD_DS + 1);
	hca_tx_run_close(txq, &run, 1, 1);
	return true;
}

/* Posts runs of ordinary packets, and hands over whatever lies between them. */
static __rte_noinline unsigned int
post_all(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	unsigned int done = 0;

	while (done < n) {
		unsigned int taken =
			RTE_MIN((uint32_t)pkts[done]->data_len, txq->max_len) >= txq->min_pointed
				? post_run(txq, pkts + done, n - done)
				: 0;

		if (unlikely(taken == 0)) {
			taken = hca_tx_general(txq, pkts + done, n - done);
			if (taken == 0)
				break;
		}
		done += taken;
	}
	return done;
}

static uint16_t
hca_tx_burst(void *queue, struct rte_mbuf **pkts, uint16_t n)
{
	struct hca_txq *txq = queue;

	/* 1. Free what has been sent, unless something is amiss. */
	if (unlikely(hca_queue_state(&txq->state) != HCA_QUEUE_RUNNING ||
		     hca_lkey_cache_is_stale(&txq->lkeys) || !hca_txq_reap(txq)) &&
	    !hca_txq_attend(txq))
		return hca_txq_refuse(txq, pkts, n);

	/* 2. Write the WQEs. */
	if (n != 1 || !txq->pointer_runs || !post_one(txq, pkts))
		n = (uint16_t)post_all(txq, pkts, n);

	/* 3. One doorbell for them all. */
	hca_txq_ring(txq);
	return n;
}

#endif /* HCA_TX_BURST_H */
