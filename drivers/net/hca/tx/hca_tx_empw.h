/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The two builders that put a run of single mbufs into one eMPW. Each returns the length of its
 * run, which may be 0. A run ends where either ring does, so its loop never wraps.
 *
 * Whoever includes this first defines hca_tx_point_groups(), which does what hca_tx_point_singly()
 * does for whole groups of HCA_TX_GROUP packets.
 */

#ifndef HCA_TX_EMPW_H
#define HCA_TX_EMPW_H

#include "tx/hca_tx_complete.h"
#include "tx/hca_tx_run.h"

/* Writes a pointer for each packet from i on, up to the first that does not fit the run. */
static __rte_always_inline unsigned int
hca_tx_point_singly(const struct hca_txq *txq, struct hca_tx_run *run, struct hca_data_seg *segs,
		    struct rte_mbuf **slots, struct rte_mbuf *const *pkts, size_t i, size_t n)
{
	for (; i < n; i++) {
		struct rte_mbuf *m = pkts[i];

		if (!hca_tx_run_admits(txq, run, m) || !hca_tx_run_point(txq, run, &segs[i], m, 0))
			break;
		slots[i] = m;
	}
	return (unsigned int)i;
}

/* Returns how many of n packets fit the next eMPW of pointers, and takes them off the credit. */
static __rte_always_inline unsigned int
take_credit(struct hca_txq *txq, unsigned int n)
{
	n = RTE_MIN(n, HCA_WQE_MAX_DS - HCA_WQE_HEAD_DS);
	if (unlikely(n > txq->credit)) {
		const unsigned int slots = hca_txq_straight_slots(txq);
		const unsigned int wqebbs = hca_txq_straight_wqebbs(txq);

		/* The credit allows for the worst, a WQEBB for each packet. */
		txq->credit = RTE_MIN(slots, wqebbs);
		n = wqebbs != 0
			    ? RTE_MIN(n, RTE_MIN(slots, wqebbs * HCA_WQEBB_DS - HCA_WQE_HEAD_DS))
			    : 0;
		txq->credit = RTE_MAX(txq->credit, n);
	}
	txq->credit -= n;
	return n;
}

/* An eMPW of pointers. The caller may know that the first packet is plain, and asks for nothing. */
static __rte_always_inline unsigned int
post_pointers(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n, const bool plain)
{
	union hca_wqe_seg *wqe = hca_sq_wqebb(&txq->sq, txq->sq.pi);
	struct hca_data_seg *segs = &wqe[HCA_WQE_HEAD_DS].data;
	struct rte_mbuf **slots = &txq->mbufs[txq->head & txq->mask];
	struct hca_tx_run run;
	unsigned int count = 0;

	/* 1. The first packet sets the offloads, which the whole eMPW shares. */
	n = take_credit(txq, n);
	if (plain)
		hca_tx_run_init(txq, &run, pkts[0], 0, 0);
	else
		n = hca_tx_run_open(txq, &run, pkts, n, 0);

	/* 2. One pointer per packet. */
	if (n >= HCA_TX_GROUP) {
		const struct hca_tx_groups groups =
			hca_tx_point_groups(txq, segs, slots, pkts, n, run.requests);

		count = groups.count;
		run.bytes = groups.bytes;
		run.careful |= groups.careful;
	}
	count = hca_tx_point_singly(txq, &run, segs, slots, pkts, count, n);
	if (unlikely(count == 0))
		return 0;

	/* 3. The segments that they share. For one packet the same bytes make an ordinary SEND. */
	hca_eth_write(&wqe[1].eth, run.offloads, 0);
	hca_txq_close_wqe(txq, wqe, count == 1 ? HCA_OP_SEND : HCA_OP_EMPW,
			  HCA_WQE_HEAD_DS + count);
	hca_tx_run_close(txq, &run, count, count);
	return count;
}

static __rte_noinline unsigned int
post_more_pointers(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	return post_pointers(txq, pkts, n, false);
}

/* Writes an inline data segment. It reads nothing past the packet, whose memory may end there. */
static __rte_always_inline void
copy_in(union hca_wqe_seg *seg, const uint8_t *data, size_t len)
{
	const size_t half = sizeof(hca_chunk) / 2;
	uint8_t *to = seg->bytes + sizeof(seg->data.len);

	seg->data.len = rte_cpu_to_be_32((uint32_t)len | HCA_INLINE_DATA);
	if (likely(len >= sizeof(hca_chunk))) {
		hca_copy_chunks(to, data, len);
	} else {
		memcpy(to, data, half);
		memcpy(to + len - half, data + len - half, half);
	}
}

/*
 * Returns the DS to use of those available. Among packets of this length, the last that fits may
 * cost the bus a whole WQEBB for one DS, and is then better left to the next WQE.
 */
static __rte_always_inline unsigned int
without_padding(unsigned int ds, unsigned int n, uint32_t len)
{
	unsigned int each = hca_inline_ds(len), fit = (ds - HCA_WQE_HEAD_DS) / each;
	unsigned int fewer = HCA_WQE_HEAD_DS + (fit - 1) * each;

	return n > fit && fit > 2 && each % HCA_WQEBB_DS == 1 && fewer % HCA_WQEBB_DS == 0 ? fewer
											   : ds;
}

/*
 * eMPWs with small packets copied in, and pointers to the others. The adapter gets many copies in
 * one read, whereas each pointer costs it a request and a reply.
 */
static __rte_noinline unsigned int
post_copies(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	struct rte_mbuf **const first_slot = &txq->mbufs[txq->head & txq->mask],
				**slot = first_slot;
	struct rte_mbuf **const slots_end = first_slot + hca_txq_straight_slots(txq);
	struct rte_mbuf *copied[2 * HCA_TX_SIGNAL_EVERY], **last_copied = copied, **next = pkts;
	struct rte_mbuf *const *end;
	struct hca_tx_run run;
	unsigned int ds;

	end = pkts + hca_tx_run_open(txq, &run, pkts, RTE_MIN(n, RTE_DIM(copied)), 0);
	while (next != end && (ds = hca_txq_straight_ds(txq)) != 0) {
		union hca_wqe_seg *wqe = hca_sq_wqebb(&txq->sq, txq->sq.pi),
				  *seg = wqe + HCA_WQE_HEAD_DS;
		const union hca_wqe_seg *wqe_end =
			wqe + without_padding(ds, (unsigned int)(end - next), (*next)->data_len);

		for (; next != end && hca_tx_run_admits(txq, &run, *next); next++) {
			struct rte_mbuf *m = *next;
			const size_t len = m->pkt_len;
			union hca_wqe_seg *after = seg + hca_inline_ds((unsigned int)len);

			if (len > HCA_TX_MAX_COPIED) {
				if (seg == wqe_end || slot == slots_end ||
				    !hca_tx_run_point(txq, &run, &seg->data, m, 0))
					break;
				seg++;
				*slot++ = m;
			} else if (after <= wqe_end) {
				copy_in(seg, rte_pktmbuf_mtod(m, const uint8_t *), len);
				seg = after;
				run.bytes += len;
				*last_copied++ = m;
			} else {
				break;
			}
		}
		if (seg == wqe + HCA_WQE_HEAD_DS)
			break;
		hca_eth_write(&wqe[1].eth, run.offloads, 0);
		hca_txq_close_wqe(txq, wqe, HCA_OP_EMPW, (unsigned int)(seg - wqe));
	}
	hca_tx_run_close(txq, &run, (unsigned int)(next - pkts), (unsigned int)(slot - first_slot));
	if (last_copied != copied)
		hca_free_segments(copied, (unsigned int)(last_copied - copied));
	return (unsigned int)(next - pkts);
}

#endif /* HCA_TX_EMPW_H */
