/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Runs of ordinary packets, which are well formed and ask for the same offloads.
 * Their loops call nothing and keep their state here, so it stays in registers.
 */

#ifndef HCA_TX_RUN_H
#define HCA_TX_RUN_H

#include "hca_queue.h"
#include "hw/hca_wqe.h"
#include "memory/hca_lkey_cache.h"
#include "memory/hca_memory.h"
#include "tx/hca_tx_offload.h"
#include "tx/hca_txq.h"

struct hca_tx_run {
	uint64_t requests; /* HCA_TX_REQUESTS of each of its packets */
	uint64_t bytes;
	uint64_t careful; /* non-zero if some mbuf cannot go back unread */
	uint32_t min_len, max_len;
	uint8_t checksums;
};

/* Starts a run with the first packet's requests. Returns how many of n may join it, at most. */
static __rte_always_inline unsigned int
hca_tx_run_open(struct hca_txq *txq, struct hca_tx_run *run, struct rte_mbuf **pkts, unsigned int n,
		uint64_t handled)
{
	uint64_t requests = pkts[0]->ol_flags & HCA_TX_REQUESTS;
	int checksums = hca_tx_checksum_flags(txq, requests & ~handled);

	*run = (struct hca_tx_run){
		.requests = requests,
		.careful = !txq->fast_free,
		.min_len = HCA_TX_MIN_POINTED,
		.max_len = txq->max_len,
		.checksums = (uint8_t)checksums,
	};
	if (unlikely(checksums < 0))
		return 0;
	if (unlikely(txq->pool != pkts[0]->pool)) {
		txq->pool = pkts[0]->pool;
		txq->careful_until = txq->head;
	}
	return checksums != 0 ? hca_tx_count_plain(pkts, n) : n;
}

static __rte_always_inline bool
hca_tx_run_fits(const struct hca_tx_run *run, const struct rte_mbuf *m)
{
	return (m->ol_flags & HCA_TX_REQUESTS) == run->requests &&
	       m->pkt_len - run->min_len <= run->max_len - run->min_len;
}

/*
 * Whether a packet fits a run of single segments. If pkt_len and data_len differ, it may be a chain
 * whose nb_segs is wrong.
 */
static __rte_always_inline bool
hca_tx_run_admits(const struct hca_tx_run *run, const struct rte_mbuf *m)
{
	return m->nb_segs == 1 && m->pkt_len == m->data_len && hca_tx_run_fits(run, m);
}

/* An mbuf that is ours alone stays so, which lets us decide now how to free it. */
static __rte_always_inline bool
hca_tx_needs_care(const struct hca_txq *txq, const struct rte_mbuf *m)
{
	return unlikely(m->pool != txq->pool) || unlikely(rte_mbuf_refcnt_read(m) != 1) ||
	       unlikely((m->ol_flags & HCA_MBUF_ATTACHED) != 0);
}

/* Writes a pointer for each packet from i on, up to the first that is not ordinary. */
static __rte_always_inline unsigned int
hca_tx_point_singly(const struct hca_txq *txq, struct hca_tx_run *run, struct hca_data_seg *segs,
		    struct rte_mbuf **slots, struct rte_mbuf *const *pkts, size_t i, size_t n)
{
	for (; i < n && hca_tx_run_admits(run, pkts[i]); i++) {
		struct rte_mbuf *m = pkts[i];
		uintptr_t addr = rte_pktmbuf_mtod(m, uintptr_t);
		uint32_t len = m->pkt_len;
		const struct hca_lkey_range *range = hca_lkey_cache_peek(&txq->lkeys, addr, len);

		if (unlikely(range == NULL))
			break;
		if (hca_tx_needs_care(txq, m))
			run->careful = 1;
		run->bytes += len;
		slots[i] = m;
		hca_point(&segs[i], addr, len, range->lkey);
	}
	return (unsigned int)i;
}

/* The slots of mbufs[] that are free without wrapping. */
static __rte_always_inline unsigned int
hca_txq_straight_slots(const struct hca_txq *txq)
{
	return RTE_MIN(hca_txq_free_slots(txq), txq->mask + 1 - (txq->head & txq->mask));
}

static __rte_always_inline unsigned int
hca_txq_straight_wqebbs(const struct hca_txq *txq)
{
	return RTE_MIN(hca_txq_free_wqebbs(txq), txq->sq.mask + 1 - (txq->sq.pi & txq->sq.mask));
}

/* The DS that the next WQE may have without wrapping. */
static __rte_always_inline unsigned int
hca_txq_straight_ds(const struct hca_txq *txq)
{
	return RTE_MIN(hca_txq_straight_wqebbs(txq) * HCA_WQEBB_DS, HCA_WQE_MAX_DS);
}

/* Accounts for a run that is in the ring, and of which held packets are in mbufs[]. */
static __rte_always_inline void
hca_tx_run_close(struct hca_txq *txq, const struct hca_tx_run *run, unsigned int count,
		 unsigned int held)
{
	txq->head += held;
	if (unlikely(run->careful != 0))
		txq->careful_until = txq->head;
	txq->counters[HCA_TX_PACKETS] += count;
	txq->counters[HCA_TX_BYTES] += run->bytes;
	hca_txq_moderate(txq);
}

/* Each of these posts a run and returns its length, which may be 0. */
unsigned int hca_tx_copied_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n);
unsigned int hca_tx_headed_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n);
unsigned int hca_tx_tagged_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n);
unsigned int hca_tx_chained_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n);

#endif /* HCA_TX_RUN_H */
