/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The inner loops that read alike in every vector instruction set. Whoever
 * includes this first defines:
 *
 * swap_bytes()      reverses each word
 * any()             says whether a bit is set
 * read_mbufs()      reads a group of mbufs into lanes, in any fixed order
 * in_lane_order()   puts a group of words into that order
 * store_pointers()  writes the lanes' data segments in the packets' order
 */

#ifndef HCA_VECTOR_LOOPS_H
#define HCA_VECTOR_LOOPS_H

#include "rx/hca_rx_prefetch.h"
#include "rx/hca_rxq.h"
#include "tx/hca_tx_run.h"

static __rte_always_inline void
hca_copy_eight(struct rte_mbuf **to, struct rte_mbuf *const *from)
{
	for (size_t i = 0; i < 8; i += HCA_LANES)
		store(to + i, load(from + i));
}

static __rte_always_inline void
hca_rx_post(struct hca_data_seg *segs, struct rte_mbuf **slots, struct rte_mbuf *const *mbufs,
	    uintptr_t data_offset)
{
	const words len_key = each(*(const uint64_t *)segs);

#pragma GCC unroll 16
	for (size_t i = 0; i < HCA_RX_REFILL; i += HCA_LANES) {
		hca_rx_prefetch_wqes(&segs[i]);
		store_pointers(&segs[i], len_key, swap_bytes(load(&mbufs[i]) + data_offset));
		/* Any WQE may have any mbuf, so the slots follow the lanes, which is cheaper. */
		store(&slots[i], in_lane_order(load(&mbufs[i])));
	}
}

static __rte_always_inline unsigned int
hca_tx_point_groups(const struct hca_txq *txq, struct hca_tx_run *run, struct hca_data_seg *segs,
		    struct rte_mbuf **slots, struct rte_mbuf *const *pkts, unsigned int n)
{
	const uint64_t sign = UINT64_C(1) << 63;
	const uint64_t start = txq->lkeys.recent.start, end = txq->lkeys.recent.end,
		       min_len = run->min_len, max_len = run->max_len;
	const uint64_t lkey = (uint64_t)txq->lkeys.recent.lkey << 32, pool = (uintptr_t)txq->pool;
	words bytes = {0}, odd_rearm = {0}, all_flags = {0}, odd_pool = {0};
	size_t i = 0;

	if (n < HCA_LANES)
		return 0;
	for (; i != RTE_ALIGN_FLOOR(n, HCA_LANES); i += HCA_LANES) {
		struct mbuf_fields m = read_mbufs(&pkts[i]);
		words addr = m.buf_addr + (m.rearm & 0xffff), len = m.data_len;
		words rearm = m.rearm ^ HCA_REARM_ONE_OF_EACH;
		/* A length or an address out of bounds makes one of these negative. */
		words bounds =
			(len - min_len) | (max_len - len) | (addr - start) | (end - len - addr);

		if (any((bounds & sign) | (len ^ m.pkt_len) | (rearm & HCA_REARM_NB_SEGS) |
			((m.ol_flags & HCA_TX_REQUESTS) ^ run->requests)))
			break;
		bytes += len;
		odd_rearm |= rearm;
		all_flags |= m.ol_flags;
		odd_pool |= m.pool ^ pool;
		store_pointers(&segs[i], swap_bytes(len) >> 32 | lkey, swap_bytes(addr));
		store(&slots[i], load(&pkts[i]));
		/*
		 * Prefetch a burst ahead, because the doorbell's fence waits for every store that
		 * misses.
		 */
		rte_prefetch0(RTE_PTR_ADD(&segs[i], (HCA_TX_SIGNAL_EVERY + 2 * HCA_WQEBB_DS) *
							    sizeof(*segs)));
		rte_prefetch0(RTE_PTR_ADD(&slots[i], HCA_TX_SIGNAL_EVERY * sizeof(void *)));
	}
	for (size_t lane = 0; lane < HCA_LANES; lane++)
		run->bytes += bytes[lane];
	run->careful |=
		any((odd_rearm & HCA_REARM_REFCNT) | (all_flags & HCA_MBUF_ATTACHED) | odd_pool);
	return (unsigned int)i;
}

#endif /* HCA_VECTOR_LOOPS_H */
