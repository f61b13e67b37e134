/* SPDX-License-Identifier: BSD-3-Clause */

/* The runs that need no vectors: copied packets, inline headers and chains. */

#include "hca_frame.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "memory/hca_lkey_cache.h"
#include "memory/hca_memory.h"
#include "tx/hca_tx_complete.h"
#include "tx/hca_tx_run.h"
#include "tx/hca_txq.h"

/* Reads nothing past the packet, which may end where its memory does. */
static __rte_always_inline void
copy_in(union hca_wqe_seg *seg, const uint8_t *data, size_t len)
{
	const size_t half = 32;
	uint8_t *to = seg->bytes + sizeof(seg->data.len);

	seg->data.len = rte_cpu_to_be_32((uint32_t)len | HCA_INLINE_DATA);
	if (len - half <= half) {
		memcpy(to, data, half);
		memcpy(to + len - half, data + len - half, half);
	} else {
		/* Knowing that len is small, the compiler would use a slow string instruction. */
		__asm__("" : "+r"(len));
		memcpy(to, data, len);
	}
}

/* Copies small packets in from *at on, frees them, and returns their number. */
static __rte_noinline unsigned int
copy_small(const struct hca_txq *txq, struct hca_tx_run *run, struct rte_mbuf **pkts,
	   unsigned int n, union hca_wqe_seg **at, const union hca_wqe_seg *end)
{
	const struct hca_tx_run small = {
		.requests = run->requests,
		.min_len = HCA_TX_MIN_POINTED,
		.max_len = RTE_MIN(run->max_len, HCA_TX_MAX_COPIED),
	};
	struct rte_mbuf **next = pkts, **last = pkts + n;
	union hca_wqe_seg *seg = *at;
	bool careful = !txq->fast_free;

	for (; next != last && hca_tx_run_admits(&small, *next); next++) {
		const struct rte_mbuf *m = *next;
		size_t len = m->pkt_len;
		union hca_wqe_seg *after = seg + hca_inline_ds((unsigned int)len);

		if (after > end)
			break;
		if (hca_tx_needs_care(txq, m))
			careful = true;
		run->bytes += len;
		copy_in(seg, rte_pktmbuf_mtod(m, const uint8_t *), len);
		seg = after;
	}
	*at = seg;
	n = (unsigned int)(next - pkts);
	if (unlikely(careful))
		hca_free_segments(pkts, n);
	else if (n != 0)
		rte_mempool_put_bulk(txq->pool, (void **)pkts, n);
	return n;
}

/* Among packets like this one, the last that fits may cost a WQEBB for one DS. Leave it out. */
static __rte_always_inline unsigned int
without_padding(unsigned int ds, unsigned int n, uint32_t len)
{
	unsigned int each = hca_inline_ds(len), fit = (ds - HCA_WQE_HEAD_DS) / each;
	unsigned int fewer = HCA_WQE_HEAD_DS + (fit - 1) * each;

	return n > fit && fit > 2 && each % HCA_WQEBB_DS == 1 && fewer % HCA_WQEBB_DS == 0 ? fewer
											   : ds;
}

/*
 * One eMPW with the small packets copied in. The adapter then gets many in one
 * read, where a pointer costs it a request and a reply for each.
 */
unsigned int
hca_tx_copied_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	union hca_wqe_seg *wqe = hca_sq_wqebb(&txq->sq, txq->sq.pi), *seg = wqe + HCA_WQE_HEAD_DS;
	struct rte_mbuf **slots = &txq->mbufs[txq->head & txq->mask];
	unsigned int ds = hca_txq_straight_ds(txq), done = 0, held = 0;
	struct hca_tx_run run;

	if (unlikely(ds == 0))
		return 0;
	n = hca_tx_run_open(txq, &run, pkts, n, 0);
	if (pkts[0]->data_len <= HCA_TX_MAX_COPIED)
		ds = without_padding(ds, n, pkts[0]->data_len);
	while (done < n) {
		bool small = pkts[done]->data_len <= HCA_TX_MAX_COPIED;
		unsigned int count =
			small ? copy_small(txq, &run, pkts + done, n - done, &seg, wqe + ds) : 0;

		/* A small one that does not fit starts the next WQE, unless the ring's end is in
		 * the way. */
		if (!small || (count == 0 && done == 0)) {
			unsigned int room = RTE_MIN((unsigned int)(wqe + ds - seg),
						    hca_txq_straight_slots(txq) - held);

			run.min_len = small ? HCA_TX_MIN_POINTED
					    : RTE_MIN(run.max_len, HCA_TX_MAX_COPIED + 1);
			count = hca_tx_point_singly(txq, &run, &seg->data, slots + held,
						    pkts + done, 0,
						    RTE_MIN(small ? 1 : n - done, room));
			seg += count;
			held += count;
		}
		done += count;
		if (count == 0 || (small && done < n && pkts[done]->data_len <= HCA_TX_MAX_COPIED))
			break;
	}
	if (unlikely(done == 0))
		return 0;
	hca_eth_write(&wqe[1].eth, run.checksums, 0);
	txq->last = hca_sq_close_wqe(&txq->sq, HCA_OP_EMPW, (unsigned int)(seg - wqe));
	hca_tx_run_close(txq, &run, done, held);
	return done;
}

/* Whether 18 inline bytes would leave some of a frame's L2 headers out. */
static __rte_always_inline bool
has_long_l2(const uint8_t *frame, bool gets_tag)
{
	rte_be16_t type = hca_ether_type_at(frame, HCA_ETHER_TYPE_OFFSET);

	return unlikely(hca_extends_l2(type)) &&
	       (gets_tag || !hca_is_tag(type) ||
		hca_extends_l2(hca_ether_type_at(frame, HCA_L2_INLINE - 2)));
}

/*
 * A SEND of one WQEBB for each packet, with 18 bytes inline and a pointer: for
 * ConnectX-4, and for packets that get a tag.
 */
static __rte_always_inline unsigned int
post_wqebbs(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n, const bool tagged)
{
	const unsigned int tag_len = tagged ? RTE_VLAN_HLEN : 0;
	const unsigned int header_len = HCA_L2_INLINE - tag_len;
	struct hca_sq *sq = &txq->sq;
	union hca_wqe_seg *wqe = hca_sq_wqebb(sq, sq->pi);
	struct rte_mbuf **slots = &txq->mbufs[txq->head & txq->mask];
	uint64_t ctrl = hca_sq_ctrl_word(sq, HCA_OP_SEND, HCA_WQEBB_DS);
	struct hca_tx_run run;
	size_t i;

	if (txq->min_inline > HCA_L2_INLINE)
		return 0;
	n = RTE_MIN(RTE_MIN(n, txq->signal_every),
		    RTE_MIN(hca_txq_straight_slots(txq), hca_txq_straight_wqebbs(txq)));
	n = hca_tx_run_open(txq, &run, pkts, n, RTE_MBUF_F_TX_VLAN);
	run.max_len -= tag_len;
	for (i = 0; i < n && hca_tx_run_admits(&run, pkts[i]); i++, wqe += HCA_WQEBB_DS) {
		struct rte_mbuf *m = pkts[i];
		const uint8_t *frame = rte_pktmbuf_mtod(m, const uint8_t *);
		uint8_t *header = (uint8_t *)&wqe[2] - HCA_ETH_INLINE_BYTES;
		uint32_t len = m->pkt_len;
		const struct hca_lkey_range *range =
			hca_lkey_cache_peek(&txq->lkeys, (uintptr_t)frame, len);

		if (unlikely(range == NULL) || (has_long_l2(frame, tagged) && txq->min_inline != 0))
			break;
		if (hca_tx_needs_care(txq, m))
			run.careful = 1;
		run.bytes += len + tag_len;
		slots[i] = m;
		hca_ctrl_write(&wqe->ctrl, ctrl);
		ctrl += HCA_CTRL_NEXT_WQEBB;
		hca_eth_write(&wqe[1].eth, run.checksums, HCA_L2_INLINE);
		if (tagged)
			hca_copy_tagged(header, frame, header_len, m->vlan_tci);
		else
			memcpy(header, frame, header_len);
		hca_point(&wqe[3].data, (uintptr_t)frame + header_len, len - header_len,
			  range->lkey);
	}
	if (i != 0) {
		sq->pi += (uint32_t)i;
		txq->last = &(wqe - HCA_WQEBB_DS)->ctrl;
		hca_tx_run_close(txq, &run, (unsigned int)i, (unsigned int)i);
	}
	return (unsigned int)i;
}

unsigned int
hca_tx_headed_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	return post_wqebbs(txq, pkts, n, false);
}

unsigned int
hca_tx_tagged_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	return post_wqebbs(txq, pkts, n, true);
}

/* Writes a pointer per segment. Returns false if the chain needs the general path. */
static __rte_always_inline bool
point_at_chain(const struct hca_txq *txq, struct rte_mbuf *m, union hca_wqe_seg *pointers,
	       struct rte_mbuf **slots)
{
	uint32_t left = m->pkt_len;

	for (size_t i = 0, segs = m->nb_segs; i < segs; i++, m = m->next) {
		const struct hca_lkey_range *range;
		uintptr_t addr;

		if (unlikely(m == NULL || m->data_len == 0))
			return false;
		addr = rte_pktmbuf_mtod(m, uintptr_t);
		range = hca_lkey_cache_peek(&txq->lkeys, addr, m->data_len);
		if (unlikely(range == NULL))
			return false;
		left -= m->data_len;
		hca_point(&pointers[i].data, addr, m->data_len, range->lkey);
		slots[i] = m;
	}
	return m == NULL && left == 0;
}

/* A SEND for each chain, where the device needs no inline header. */
unsigned int
hca_tx_chained_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	struct hca_sq *sq = &txq->sq;
	/* One completion is asked for at the end, so do not go far past where it is due. */
	const unsigned int max_slots = RTE_MIN(hca_txq_straight_slots(txq), 4 * txq->signal_every);
	const unsigned int max_wqebbs = hca_txq_straight_wqebbs(txq);
	struct rte_mbuf **slots = &txq->mbufs[txq->head & txq->mask];
	union hca_wqe_seg *wqe = hca_sq_wqebb(sq, sq->pi), *last = NULL;
	uint64_t ctrl = hca_sq_ctrl_word(sq, HCA_OP_SEND, 0);
	unsigned int i, held = 0, wqebbs = 0;
	struct hca_tx_run run;

	n = hca_tx_run_open(txq, &run, pkts, n, 0);
	for (i = 0; i < n; i++) {
		struct rte_mbuf *m = pkts[i];
		const unsigned int segs = m->nb_segs, ds = HCA_WQE_HEAD_DS + segs;

		if (segs < 2 || segs > HCA_TX_MAX_SEGS || !hca_tx_run_fits(&run, m) ||
		    held + segs > max_slots || wqebbs + hca_wqebbs(ds) > max_wqebbs ||
		    !point_at_chain(txq, m, wqe + HCA_WQE_HEAD_DS, slots + held))
			break;
		hca_ctrl_write(&wqe->ctrl, ctrl + wqebbs * HCA_CTRL_NEXT_WQEBB + ds);
		hca_eth_write(&wqe[1].eth, run.checksums, 0);
		run.bytes += m->pkt_len;
		held += segs;
		wqebbs += hca_wqebbs(ds);
		last = wqe;
		wqe += (size_t)hca_wqebbs(ds) * HCA_WQEBB_DS;
	}
	if (i != 0) {
		sq->pi += wqebbs;
		txq->last = &last->ctrl;
		run.careful = 1;
		hca_tx_run_close(txq, &run, i, held);
	}
	return i;
}
