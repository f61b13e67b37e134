/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A run is a row of well-formed single mbufs that ask for the same offloads. Its state lies in a
 * local structure, so that the builders' loops keep it in registers.
 */

#ifndef HCA_TX_RUN_H
#define HCA_TX_RUN_H

#include "tx/hca_tx_offload.h"
#include "tx/hca_tx_shape.h"
#include "tx/hca_txq.h"

struct hca_tx_run {
	uint64_t requests; /* HCA_TX_REQUESTS of each of its packets */
	uint64_t offloads; /* the first half of the Ethernet segment */
	uint64_t bytes;
	uint32_t len_span; /* the longest length, less the shortest */
	bool careful;	   /* Its mbufs must be looked at when they are freed. */
};

/* What the vector loop has done of a run. */
struct hca_tx_groups {
	uint64_t bytes;
	size_t count;
	bool careful;
};

static __rte_always_inline void
hca_tx_run_init(struct hca_txq *txq, struct hca_tx_run *run, const struct rte_mbuf *first,
		uint64_t requests, unsigned int tag_len)
{
	*run = (struct hca_tx_run){.requests = requests,
				   .len_span = txq->max_len - tag_len - HCA_TX_MIN_POINTED,
				   .careful = txq->careful};
	if (unlikely(txq->pool != first->pool)) {
		txq->pool = first->pool;
		txq->careful_until = txq->head;
	}
}

/* The next two count the packets from the start that need the same offloads as the first. */

static __rte_always_inline size_t
count_with_plain_lengths(struct rte_mbuf *const *pkts, size_t n)
{
	const uint64_t flags = pkts[0]->ol_flags, relevant = HCA_TX_REQUESTS | RTE_MBUF_F_TX_IPV4;
	const uint16_t lengths = hca_tx_l2_l3_lengths(pkts[0]);
	size_t i = 1;

	for (; i < n; i++) {
		const struct rte_mbuf *m = pkts[i];

		if (unlikely(((m->ol_flags ^ flags) & relevant) != 0 ||
			     hca_tx_l2_l3_lengths(m) != lengths) &&
		    (((m->ol_flags ^ flags) & HCA_TX_REQUESTS) != 0 ||
		     !hca_tx_has_plain_lengths(m)))
			break;
	}
	return i;
}

static __rte_always_inline size_t
count_of_shape(const struct hca_tx_shape *shape, struct rte_mbuf *const *pkts, size_t n)
{
	size_t i = 1;

	while (i < n && hca_tx_has_lengths(pkts[i], shape) &&
	       hca_tx_match_headers(rte_pktmbuf_mtod(pkts[i], const uint8_t *), shape, false, NULL))
		i++;
	return i;
}

struct hca_tx_alike {
	uint64_t offloads;
	size_t count;
};

/* Counts the packets for which one Ethernet segment does all that is asked, but inserting a tag. */
static __rte_noinline struct hca_tx_alike
count_alike(struct hca_txq *txq, struct rte_mbuf *const *pkts, unsigned int n)
{
	const int checksums = hca_tx_checksum_flags(txq, pkts[0]->ol_flags & HCA_TX_REQUESTS &
								 ~RTE_MBUF_F_TX_VLAN);
	struct hca_eth_seg eth = {0};
	struct hca_tx_alike alike = {0};

	if (checksums == 0 || n == 0) {
		alike.count = n;
	} else if (checksums > 0 && hca_tx_has_plain_lengths(pkts[0])) {
		eth.checksums = (uint8_t)checksums;
		alike.count = count_with_plain_lengths(pkts, n);
	} else {
		const struct hca_tx_shape *shape = txq->shape;

		if (!hca_tx_has_shape(pkts[0], shape))
			shape = hca_tx_find_shape(txq, pkts[0]);
		if (shape != NULL && shape->kind == HCA_TX_HEADERS && shape->inline_len == 0) {
			eth = shape->eth;
			alike.count = count_of_shape(shape, pkts, n);
		}
	}
	memcpy(&alike.offloads, &eth, sizeof(alike.offloads));
	return alike;
}

/*
 * Starts a run with the first packet's requests, apart from a tag that the caller inserts itself.
 * Returns how many of the n packets may join it, at most.
 */
static __rte_always_inline unsigned int
hca_tx_run_open(struct hca_txq *txq, struct hca_tx_run *run, struct rte_mbuf **pkts, unsigned int n,
		unsigned int tag_len)
{
	struct hca_tx_alike alike;

	hca_tx_run_init(txq, run, pkts[0], pkts[0]->ol_flags & HCA_TX_REQUESTS, tag_len);
	if (likely(run->requests == (tag_len != 0 ? RTE_MBUF_F_TX_VLAN : 0)))
		return n;
	alike = count_alike(txq, pkts, n);
	run->offloads = alike.offloads;
	return (unsigned int)alike.count;
}

/* Applications break the promise of fast free, so this also notes any mbuf that does. */
static __rte_always_inline bool
hca_tx_run_admits(const struct hca_txq *txq, struct hca_tx_run *run, const struct rte_mbuf *m)
{
	if (unlikely(!hca_mbuf_is_lone(m)) || unlikely(m->pool != txq->pool) ||
	    unlikely((m->ol_flags & (HCA_TX_REQUESTS | HCA_MBUF_ATTACHED)) != run->requests)) {
		if (m->nb_segs != 1 || (m->ol_flags & HCA_TX_REQUESTS) != run->requests)
			return false;
		run->careful = true;
	}
	/* If pkt_len and data_len differ, the packet may be a chain whose nb_segs is wrong. */
	return likely(m->pkt_len == m->data_len) &&
	       likely(m->pkt_len - HCA_TX_MIN_POINTED <= run->len_span);
}

/* Writes a data segment. Returns false if the data's lkey is not in the cache. */
static __rte_always_inline bool
hca_tx_point(const struct hca_txq *txq, struct hca_data_seg *seg, uintptr_t addr, size_t len)
{
	const struct hca_lkey_cache *lkeys = &txq->lkeys;
	rte_be32_t lkey = lkeys->recent.lkey;

	if (unlikely(addr < lkeys->recent.start) || unlikely(addr + len > lkeys->recent.end)) {
		if (!hca_lkey_covers(&lkeys->previous, addr, len))
			return false;
		lkey = lkeys->previous.lkey;
	}
	hca_point(seg, addr, (uint32_t)len, lkey);
	return true;
}

/* The same for an admitted packet, past its first skip bytes. */
static __rte_always_inline bool
hca_tx_run_point(const struct hca_txq *txq, struct hca_tx_run *run, struct hca_data_seg *seg,
		 const struct rte_mbuf *m, uint32_t skip)
{
	const size_t len = m->pkt_len;

	if (unlikely(!hca_tx_point(txq, seg, rte_pktmbuf_mtod(m, uintptr_t) + skip, len - skip)))
		return false;
	run->bytes += len;
	return true;
}

/* Accounts for a run of count packets that is in the ring, of which held are in mbufs[]. */
static __rte_always_inline void
hca_tx_run_close(struct hca_txq *txq, const struct hca_tx_run *run, unsigned int count,
		 unsigned int held)
{
	txq->head += held;
	if (run->careful)
		txq->careful_until = txq->head;
	txq->counters[HCA_TX_PACKETS] += count;
	txq->counters[HCA_TX_BYTES] += run->bytes;
}

#endif /* HCA_TX_RUN_H */
