/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The inner loops that read alike in every vector instruction set. Whoever
 * includes this first defines:
 *
 * swap_bytes()      reverses each word
 * swap_lengths()    reverses the low half of each word, whose high half is 0
 * sum_lanes()       adds the words up
 * any()             says whether a bit is set
 * all()             says whether every bit is set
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

#define HCA_TX_GROUP HCA_LANES
#define EACH(value)                             \
	{                                       \
		[0 ... HCA_LANES - 1] = (value) \
	}

/* An unsigned range, shifted so that one signed comparison tests both of its ends. */
struct range {
	words shift, limit;
};

static __rte_always_inline struct range
range_of(uint64_t first, uint64_t count)
{
	return (struct range){each((uint64_t)INT64_MIN - first), each((uint64_t)INT64_MIN + count)};
}

static __rte_always_inline words
inside(words value, struct range range)
{
	return (words)((signed_words)(value + range.shift) < (signed_words)range.limit);
}

static __rte_always_inline struct hca_tx_groups
hca_tx_point_groups(const struct hca_txq *txq, struct hca_data_seg *segs, struct rte_mbuf **slots,
		    struct rte_mbuf *const *pkts, size_t n, uint64_t requests)
{
	static const struct {
		uint64_t one_of_each[HCA_LANES], nb_segs[HCA_LANES], refcnt[HCA_LANES],
			requests[HCA_LANES], attached[HCA_LANES];
	} table __rte_aligned(sizeof(words)) =
		{
			EACH(HCA_REARM_ONE_OF_EACH), EACH(HCA_REARM_NB_SEGS),
			EACH(HCA_REARM_REFCNT),	     EACH(HCA_TX_REQUESTS),
			EACH(HCA_MBUF_ATTACHED),
		},
		*volatile hidden = &table;
	/* If the compiler knew these constants, it would build them anew in every call. */
	__typeof__(&table) const constant = hidden;
	const struct hca_lkey_range *key = &txq->lkeys.recent;
	/* Any packet that starts here ends within the lkey. The few beyond are taken singly. */
	const struct range starts =
		range_of(key->start, RTE_MAX(key->end - key->start, txq->max_len) - txq->max_len);
	const struct range lengths =
		range_of(HCA_TX_MIN_POINTED, (uint64_t)txq->max_len + 1 - HCA_TX_MIN_POINTED);
	const words lkey = each((uint64_t)key->lkey << 32), pool = each((uintptr_t)txq->pool);
	words bytes = {0}, odd_rearm = {0}, all_flags = {0}, odd_pool = {0};
	size_t i = 0;

	n = RTE_ALIGN_FLOOR(n, HCA_LANES);
	do {
		const struct mbuf_fields m = read_mbufs(&pkts[i]);
		const words addr = m.buf_addr + (m.rearm & 0xffff), len = m.data_len;
		const words rearm = m.rearm ^ load(constant->one_of_each);
		const words wrong = (len ^ m.pkt_len) | (rearm & load(constant->nb_segs)) |
				    ((m.ol_flags & load(constant->requests)) ^ requests);

		if (unlikely(!all(inside(addr, starts) & inside(len, lengths) & ~wrong)))
			break;
		bytes += len;
		odd_rearm |= rearm;
		all_flags |= m.ol_flags;
		odd_pool |= m.pool ^ pool;
		store_pointers(&segs[i], swap_lengths(len) | lkey, swap_bytes(addr));
		store(&slots[i], load(&pkts[i]));
		/* Prefetch a burst ahead, because the doorbell's fence waits for every store that
		 * misses. */
		rte_prefetch0(RTE_PTR_ADD(&segs[i], (HCA_TX_SIGNAL_EVERY + 2 * HCA_WQEBB_DS) *
							    sizeof(*segs)));
		rte_prefetch0(RTE_PTR_ADD(&slots[i], HCA_TX_SIGNAL_EVERY * sizeof(void *)));
		i += HCA_LANES;
	} while (i < n);
	return (struct hca_tx_groups){
		.bytes = sum_lanes(bytes),
		.count = i,
		.careful = any((odd_rearm & load(constant->refcnt)) |
			       (all_flags & load(constant->attached)) | odd_pool),
	};
}

#endif /* HCA_VECTOR_LOOPS_H */
