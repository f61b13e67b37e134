/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast Rx burst, compiled once per instruction set. Whoever includes it
 * first defines:
 *
 * struct hca_stamp    an mbuf template, and a sum of lengths
 * hca_stamp_make()    makes one from a title
 * hca_stamp_one()     does hca_rx_fill() for one mini
 * hca_stamp_eight()   does it for an array of minis, adds up their lengths, and prefetches
 * hca_stamp_bytes()   returns the sum
 * hca_copy_eight()    copies eight mbuf pointers
 * hca_rx_post()       copies HCA_RX_REFILL mbufs to their slots, and points WQEs at them
 */

#ifndef HCA_RX_BURST_H
#define HCA_RX_BURST_H

#include "hca_atomic.h"
#include "hca_queue.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "rx/hca_rx_general.h"
#include "rx/hca_rx_offload.h"
#include "rx/hca_rx_prefetch.h"
#include "rx/hca_rxq.h"

/* A kind that no CQE has, for the rest of an open session. */
#define IN_SESSION (HCA_CQE_RECEIVED | HCA_CQE_SOLICITED)

static __rte_always_inline unsigned int
next_kind(const struct hca_rxq *rxq)
{
	return rxq->session.left != 0 ? IN_SESSION : hca_cq_kind(&rxq->rq.cq, rxq->rq.cq.ci);
}

/* Posts one batch through the pool's own interface, and notes where this core's cache is. */
static __rte_noinline bool
refill_from_pool(struct hca_rxq *rxq)
{
	struct hca_rq *rq = &rxq->rq;
	const size_t slot = rq->pi & rq->mask;
	struct rte_mbuf **slots = &rxq->mbufs[slot];

	/* A lean pool gives what it has. */
	if (slot % HCA_RX_REFILL != 0 || rxq->data_offset == 0 ||
	    rte_mempool_get_bulk(rxq->pool, (void **)slots, HCA_RX_REFILL) != 0)
		return hca_rxq_refill_general(rxq, HCA_RX_REFILL - slot % HCA_RX_REFILL);
#if !defined(RTE_LIBRTE_MEMPOOL_DEBUG) && !defined(RTE_LIBRTE_MEMPOOL_STATS)
	rxq->cache_lcore = rte_lcore_id();
	rxq->cache = rte_mempool_default_cache(rxq->pool, rxq->cache_lcore);
#endif
	rq->pi += HCA_RX_REFILL;
	hca_rx_post(&rq->segs[slot], slots, slots, rxq->data_offset);
	return true;
}

/* Posts one batch of buffers. Returns whether the pool had enough. */
static __rte_always_inline bool
refill(struct hca_rxq *rxq)
{
	struct rte_mempool_cache *cache = rxq->cache;
	struct hca_rq *rq = &rxq->rq;
	const size_t slot = rq->pi & rq->mask;

	/* Batches are aligned, so they never wrap. */
	if (unlikely(slot % HCA_RX_REFILL != 0 || cache == NULL ||
		     rxq->cache_lcore != rte_lcore_id() || cache->len < HCA_RX_REFILL))
		return refill_from_pool(rxq);
	rq->pi += HCA_RX_REFILL;
	cache->len -= HCA_RX_REFILL;
	hca_rx_post(&rq->segs[slot], &rxq->mbufs[slot],
		    (struct rte_mbuf **)&cache->objs[cache->len], rxq->data_offset);
	return true;
}

/* Delivers n packets of the open session, which are whole arrays of minis. */
static __rte_always_inline void
take_arrays(struct hca_rxq *rxq, struct hca_cqe *slots, struct rte_mbuf *const *mbufs,
	    struct rte_mbuf **pkts, size_t n)
{
	struct hca_rx_session *session = &rxq->session;
	struct hca_stamp stamp = hca_stamp_make(rxq->rearm, &session->meta);
	const struct hca_cqe *array = session->next == 0 ? slots + 1 : slots;
	const uintptr_t data_offset = rxq->data_offset;
	size_t i = 0;

	rxq->rq.cq.ci += (uint32_t)n;
	session->left -= (uint32_t)n;
	session->next += (uint32_t)n;
	do {
		hca_rx_prefetch_slots(&mbufs[i]);
		hca_stamp_eight(&stamp, &mbufs[i], (const struct hca_mini_cqe *)array, data_offset);
		hca_copy_eight(&pkts[i], &mbufs[i]);
		hca_rx_invalidate_array(&slots[i]);
		i += HCA_MINIS_PER_ARRAY;
		array = &slots[i];
		hca_rx_prefetch_array(array);
	} while (i != n);
	rxq->counters[HCA_RX_BYTES] += hca_stamp_bytes(&stamp);
}

/* Delivers n packets from the array being read. */
static __rte_always_inline void
take_minis(struct hca_rxq *rxq, struct rte_mbuf *const *mbufs, struct rte_mbuf **pkts, size_t n)
{
	const struct hca_stamp stamp = hca_stamp_make(rxq->rearm, &rxq->session.meta);
	const struct hca_mini_cqe *minis = hca_rx_next_mini(rxq);
	const uintptr_t data_offset = rxq->data_offset;
	uint64_t bytes = 0;
	size_t i = 0;

#pragma GCC unroll 1
	do {
		struct rte_mbuf *m = mbufs[i];

		hca_rx_prefetch_packet(m, data_offset);
		bytes += rte_be_to_cpu_32(minis[i].byte_count);
		hca_stamp_one(&stamp, m, &minis[i]);
		pkts[i] = m;
	} while (++i != n);
	rxq->counters[HCA_RX_BYTES] += bytes;
	hca_rx_pass_minis(rxq, (unsigned int)n);
}

/* Delivers up to n packets of the open session. Returns how many. */
static __rte_always_inline unsigned int
take_session(struct hca_rxq *rxq, struct hca_cqe *slots, struct rte_mbuf *const *mbufs,
	     struct rte_mbuf **pkts, unsigned int n)
{
	n = RTE_MIN(n, rxq->session.left);
	if (n >= HCA_MINIS_PER_ARRAY && hca_rx_held(rxq) == 0) {
		n = RTE_ALIGN_FLOOR(n, HCA_MINIS_PER_ARRAY);
		take_arrays(rxq, slots, mbufs, pkts, n);
	} else {
		n = RTE_MIN(n, HCA_MINIS_PER_ARRAY - hca_rx_held(rxq));
		take_minis(rxq, mbufs, pkts, n);
	}
	if (unlikely(rxq->session.meta.extra != 0))
		hca_rx_finish(rxq, pkts, n, rxq->session.meta.extra, NULL);
	return n;
}

/* Delivers up to n packets of plain CQEs, the first of which is ready. Returns how many. */
static __rte_always_inline unsigned int
take_plain(struct hca_rxq *rxq, const struct hca_cqe *cqe, struct rte_mbuf *const *mbufs,
	   struct rte_mbuf **pkts, unsigned int n)
{
	/* Until the ring wraps, every plain CQE has the same last byte. */
	const uint8_t plain = cqe->op_own;
	size_t i = 0;

	for (;; cqe++) {
		struct hca_rx_meta meta = hca_rx_decode(rxq, cqe);
		uint32_t len = rte_be_to_cpu_32(cqe->byte_count);
		struct rte_mbuf *m = mbufs[i];

		hca_rx_prefetch_cqe(cqe);
		hca_rx_prefetch_packet(m, rxq->data_offset);
		hca_rx_fill(m, rxq->rearm, &meta, len, cqe->rss_hash);
		rxq->counters[HCA_RX_BYTES] += len;
		pkts[i] = m;
		if (unlikely(meta.extra != 0))
			hca_rx_finish(rxq, &pkts[i], 1, meta.extra, cqe);
		if (++i == n || HCA_READ_ONCE(uint8_t, cqe[1].op_own) != plain)
			break;
		hca_cqe_acquire();
	}
	rxq->rq.cq.ci += (uint32_t)i;
	return (unsigned int)i;
}

/* kind is what next_kind() has returned. With n at 0 this only refills. */
static __rte_noinline uint16_t
receive(struct hca_rxq *rxq, struct rte_mbuf **pkts, unsigned int n, unsigned int kind)
{
	struct hca_rq *rq = &rxq->rq;
	unsigned int done = 0;

	/* 1. Deliver, until the burst is full, or the CQ is empty or holds an error. */
	while (likely(n != 0)) {
		/* Both rings have the same size, and a step ends where either wraps. */
		const unsigned int wqe = rq->ci & rq->mask, slot = rq->cq.ci & rq->mask;
		unsigned int count = RTE_MIN(n - done, rq->mask + 1 - RTE_MAX(wqe, slot));
		struct hca_cqe *cqe = &rq->cq.cqes[slot];

		hca_cqe_acquire();
		if (kind == (HCA_CQE_RECEIVED | HCA_CQE_COMPRESSED)) {
			hca_rx_open_session(rxq, cqe);
			count = take_session(rxq, cqe, &rxq->mbufs[wqe], pkts + done, count);
		} else if (kind == IN_SESSION) {
			count = take_session(rxq, cqe, &rxq->mbufs[wqe], pkts + done, count);
		} else if (kind == HCA_CQE_RECEIVED) {
			count = take_plain(rxq, cqe, &rxq->mbufs[wqe], pkts + done, count);
		} else if (likely(!hca_cqe_ready(kind))) {
			break;
		} else {
			rxq->counters[HCA_RX_PACKETS] += done;
			return (uint16_t)(done +
					  hca_rx_general(rxq, pkts + done, (uint16_t)(n - done)));
		}
		rq->ci += count;
		done += count;
		if (done == n)
			break;
		kind = next_kind(rxq);
	}
	rxq->counters[HCA_RX_PACKETS] += done;

	/* 2. Replace the buffers, a batch at a time. */
	if (hca_rxq_posted(rxq) <= rxq->refill_at) {
		while (refill(rxq) && hca_rxq_posted(rxq) <= rxq->refill_at)
			continue;
		hca_rxq_ring(rxq);
	}
	return (uint16_t)done;
}

/*
 * For a port whose MTU is below the netdev's. It reads the lengths ahead, and leaves a burst that
 * holds too long a frame to the general path.
 */
static __rte_noinline uint16_t
receive_limited(struct hca_rxq *rxq, struct rte_mbuf **pkts, uint16_t n)
{
	const struct hca_cq *cq = &rxq->rq.cq;
	uint32_t ci = cq->ci, title = ci - rxq->session.next, left = rxq->session.left;
	uint16_t ready;

	for (ready = 0; ready < n; ready++, ci++) {
		rte_be32_t len = 0;

		if (left == 0) {
			unsigned int kind = hca_cq_kind(cq, ci);

			if (!hca_cqe_ready(kind))
				break;
			hca_cqe_acquire();
			len = hca_cq_slot(cq, ci)->byte_count;
			if (kind == (HCA_CQE_RECEIVED | HCA_CQE_COMPRESSED)) {
				title = ci;
				left = rte_be_to_cpu_32(len);
			} else if (kind != HCA_CQE_RECEIVED) {
				return hca_rx_general(rxq, pkts, n);
			}
		}
		if (left != 0) {
			len = hca_cq_mini(cq, title, ci - title)->byte_count;
			left--;
		}
		if (unlikely(rte_be_to_cpu_32(len) > rxq->max_len))
			return hca_rx_general(rxq, pkts, n);
	}
	return receive(rxq, pkts, ready, next_kind(rxq));
}

static uint16_t
hca_rx_burst(void *queue, struct rte_mbuf **pkts, uint16_t n)
{
	struct hca_rxq *rxq = queue;
	unsigned int kind;

	if (unlikely(hca_queue_state(&rxq->state) != HCA_QUEUE_RUNNING))
		return hca_rx_general(rxq, pkts, n);
	/* Most polls find nothing, and should not pay for saving registers. */
	kind = next_kind(rxq);
	if (!hca_cqe_ready(kind) && rxq->rq.pi - rxq->rq.ci > rxq->refill_at)
		return 0;
	if (unlikely(rxq->detour))
		return rxq->direct ? receive_limited(rxq, pkts, n) : hca_rx_general(rxq, pkts, n);
	return receive(rxq, pkts, n, kind);
}

#endif /* HCA_RX_BURST_H */
