/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast Tx burst, compiled once per instruction set. It hands each run of like packets to a
 * builder, and any packet that none of them takes to the general path.
 */

#ifndef HCA_TX_BURST_H
#define HCA_TX_BURST_H

#include "tx/hca_tx_complete.h"
#include "tx/hca_tx_empw.h"
#include "tx/hca_tx_general.h"
#include "tx/hca_tx_send.h"

static __rte_always_inline bool
needs_shape(const struct rte_mbuf *m)
{
	return m->nb_segs != 1 || (m->ol_flags & RTE_MBUF_F_TX_TCP_SEG) != 0;
}

/* Posts a run from the first packet on. Returns its length, which is 0 only if the ring is full. */
static __rte_always_inline unsigned int
post_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	const struct rte_mbuf *first = pkts[0];
	unsigned int taken;

	if (needs_shape(first))
		taken = post_shaped(txq, pkts, n);
	else if (first->ol_flags & RTE_MBUF_F_TX_VLAN)
		taken = post_tagged(txq, pkts, n);
	else if (txq->pointer_runs)
		taken = post_more_pointers(txq, pkts, n);
	else
		taken = txq->copy ? post_copies(txq, pkts, n) : post_headed(txq, pkts, n);
	if (unlikely(taken == 0) && hca_tx_find_shape(txq, first) != NULL)
		taken = post_shaped(txq, pkts, n);
	return likely(taken != 0) ? taken : hca_tx_general(txq, pkts[0]);
}

/* Posts the packets from done on, run by run, and rings the doorbell. */
static __rte_noinline uint16_t
post_runs(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n, unsigned int done)
{
	while (done != n) {
		unsigned int taken = post_run(txq, pkts + done, n - done);

		txq->credit = 0;
		if (unlikely(taken == 0))
			break;
		done += taken;
	}
	if (txq->last != NULL)
		hca_txq_ring(txq, txq->last);
	txq->last = NULL;
	return (uint16_t)done;
}

/* Most bursts are one eMPW of pointers. This calls nothing on the way, so it saves few registers.
 */
static __rte_always_inline uint16_t
post_plain(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	struct hca_ctrl_seg *wqe = &hca_sq_wqebb(&txq->sq, txq->sq.pi)->ctrl;
	const unsigned int done = post_pointers(txq, pkts, n, true);

	if (unlikely(done != n || hca_is_secondary))
		return post_runs(txq, pkts, n, done);
	txq->last = NULL;
	hca_txq_ring_at(txq, wqe, txq->sq.doorbell);
	return (uint16_t)n;
}

static __rte_noinline uint16_t
post_plain_groups(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	if (n < HCA_TX_GROUP)
		__builtin_unreachable();
	return post_plain(txq, pkts, n);
}

static __rte_noinline uint16_t
post_plain_few(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	if (n == 0 || n >= HCA_TX_GROUP)
		__builtin_unreachable();
	return post_plain(txq, pkts, n);
}

/* TSO comes in short bursts of one shape, for which post_runs() would be a detour. */
static __rte_noinline uint16_t
post_one_shape(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	const unsigned int done = post_shaped(txq, pkts, n);

	txq->credit = 0;
	if (unlikely(done != n || hca_is_secondary))
		return post_runs(txq, pkts, n, done);
	hca_txq_ring_at(txq, txq->last, txq->sq.doorbell);
	txq->last = NULL;
	return (uint16_t)done;
}

static __rte_always_inline uint16_t
post_burst(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	if (unlikely(n == 0))
		return 0;
	if (unlikely(!txq->pointer_runs || pkts[0]->nb_segs != 1 ||
		     (pkts[0]->ol_flags & HCA_TX_REQUESTS) != 0))
		return needs_shape(pkts[0]) ? post_one_shape(txq, pkts, n)
					    : post_runs(txq, pkts, n, 0);
	return n >= HCA_TX_GROUP ? post_plain_groups(txq, pkts, n) : post_plain_few(txq, pkts, n);
}

static __rte_noinline uint16_t
attend_then_post(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	return hca_txq_attend(txq) ? post_burst(txq, pkts, n) : hca_txq_refuse(txq, pkts, n);
}

static __rte_noinline uint16_t
free_then_post(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	return likely(hca_txq_reap(txq)) ? post_burst(txq, pkts, n)
					 : attend_then_post(txq, pkts, n);
}

static uint16_t
hca_tx_burst(void *queue, struct rte_mbuf **pkts, uint16_t n)
{
	struct hca_txq *txq = queue;

	if (unlikely(!hca_txq_is_settled(txq)))
		return attend_then_post(txq, pkts, n);
	return hca_txq_has_news(txq) ? free_then_post(txq, pkts, n) : post_burst(txq, pkts, n);
}

#endif /* HCA_TX_BURST_H */
