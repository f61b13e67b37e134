/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast Rx burst, compiled once per instruction set. Whoever includes it
 * first defines:
 *
 * struct hca_stamp    an mbuf template, and a sum of lengths
 * hca_stamp_make()    makes one from a title
 * hca_stamp_apply()   does hca_rx_fill() for one mini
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
#include "rx/hca_rxq.h"

/* Returns HCA_RX_REFILL mbufs: where they lie in this core's cache, or else in slots. */
static __rte_always_inline struct rte_mbuf **
take_mbufs(struct rte_mempool *pool, struct rte_mbuf **slots)
{
#if !defined(RTE_LIBRTE_MEMPOOL_DEBUG) && !defined(RTE_LIBRTE_MEMPOOL_STATS)
	struct rte_mempool_cache *cache = rte_mempool_default_cache(pool, rte_lcore_id());

	if (likely(cache != NULL && cache->len >= HCA_RX_REFILL)) {
		cache->len -= HCA_RX_REFILL;
		return (struct rte_mbuf **)&cache->objs[cache->len];
	}
#endif
	return rte_mempool_get_bulk(pool, (void **)slots, HCA_RX_REFILL) == 0 ? slots : NULL;
}

static __rte_always_inline void
refill(struct hca_rxq *rxq)
{
	struct hca_rq *rq = &rxq->rq;

	do {
		unsigned int slot = rq->pi & rq->mask, odd = slot % HCA_RX_REFILL;
		struct rte_mbuf **mbufs = NULL;

		/* Batches are aligned, so they never wrap. A lean pool gives what it has. */
		if (likely(odd == 0 && rxq->data_offset != 0))
			mbufs = take_mbufs(rxq->pool, &rxq->mbufs[slot]);
		if (likely(mbufs != NULL)) {
			hca_rx_post(&rq->segs[slot], &rxq->mbufs[slot], mbufs, rxq->data_offset);
			rq->pi += HCA_RX_REFILL;
		} else if (!hca_rxq_refill_general(rxq, HCA_RX_REFILL - odd)) {
			break;
		}
	} while (hca_rxq_posted(rxq) <= rxq->refill_at);
	hca_rxq_ring(rxq);
}

/* Delivers whole arrays of minis, as far as nothing wraps. Returns how many packets. */
static __rte_always_inline unsigned int
take_arrays(struct hca_rxq *rxq, struct hca_stamp *stamp, struct rte_mbuf *const *mbufs,
	    struct rte_mbuf **pkts, unsigned int n)
{
	struct hca_rx_session *session = &rxq->session;
	struct hca_cq *cq = &rxq->rq.cq;
	struct hca_cqe *slots = hca_cq_slot(cq, cq->ci);
	const struct hca_cqe *array = slots + (session->next == 0);

	n = RTE_ALIGN_FLOOR(RTE_MIN(n, cq->mask + 1 - (cq->ci & cq->mask)), HCA_MINIS_PER_ARRAY);
	for (size_t i = 0; i < n; i += HCA_MINIS_PER_ARRAY) {
#pragma GCC unroll 8
		for (size_t k = 0; k < HCA_MINIS_PER_ARRAY; k++)
			hca_stamp_apply(stamp, mbufs[i + k],
					(const struct hca_mini_cqe *)array + k);
		/* The next burst reads these slots, which were last touched a lap ago. */
		rte_prefetch0(RTE_PTR_ADD(&mbufs[i], HCA_RX_REFILL * sizeof(void *)));
		hca_copy_eight(&pkts[i], &mbufs[i]);
		hca_rx_invalidate_array(slots);
		slots += HCA_MINIS_PER_ARRAY;
		array = slots;
	}
	cq->ci += n;
	session->left -= n;
	session->next = session->left != 0 ? session->next + n : 0;
	return n;
}

/* Delivers up to n packets from the array being read. */
static __rte_always_inline unsigned int
take_minis(struct hca_rxq *rxq, struct hca_stamp *stamp, struct rte_mbuf *const *mbufs,
	   struct rte_mbuf **pkts, unsigned int n)
{
	const struct hca_mini_cqe *minis = hca_rx_next_mini(rxq);

	n = RTE_MIN(n, HCA_MINIS_PER_ARRAY - hca_rx_held(rxq));
#pragma GCC unroll 1
	for (size_t i = 0; i < n; i++)
		hca_stamp_apply(stamp, pkts[i] = mbufs[i], &minis[i]);
	hca_rx_pass_minis(rxq, n);
	return n;
}

/* Delivers up to n packets of the open session. */
static __rte_always_inline unsigned int
take_session(struct hca_rxq *rxq, struct rte_mbuf **pkts, unsigned int n)
{
	struct hca_stamp stamp = hca_stamp_make(rxq->rearm, &rxq->session.meta);
	unsigned int slot = rxq->rq.ci & rxq->rq.mask, done = 0;
	struct rte_mbuf *const *mbufs = &rxq->mbufs[slot];

	n = RTE_MIN(RTE_MIN(n, rxq->session.left), rxq->rq.mask + 1 - slot);
	do {
		if (n - done >= HCA_MINIS_PER_ARRAY && hca_rx_held(rxq) == 0)
			done += take_arrays(rxq, &stamp, mbufs + done, pkts + done, n - done);
		if (done < n)
			done += take_minis(rxq, &stamp, mbufs + done, pkts + done, n - done);
	} while (done < n);
	rxq->rq.ci += n;
	rxq->counters[HCA_RX_BYTES] += hca_stamp_bytes(&stamp);
	if (unlikely(rxq->session.meta.extra != 0))
		hca_rx_finish(rxq, pkts, n, rxq->session.meta.extra, NULL);
	return n;
}

/* Delivers up to n packets of plain CQEs, the first of which is ready. */
static __rte_always_inline unsigned int
take_plain(struct hca_rxq *rxq, struct rte_mbuf **pkts, unsigned int n)
{
	struct hca_rq *rq = &rxq->rq;
	const struct hca_cqe *cqe = hca_cq_slot(&rq->cq, rq->cq.ci);
	struct rte_mbuf *const *mbufs = &rxq->mbufs[rq->ci & rq->mask];
	const uint8_t plain = cqe->op_own;
	uint64_t bytes = 0;
	uint32_t extra;
	size_t i = 0;

	/*
	 * Both rings have the same size. Until either wraps, every plain CQE has the same last
	 * byte.
	 */
	n = RTE_MIN(n, rq->mask + 1 - RTE_MAX(rq->ci & rq->mask, rq->cq.ci & rq->mask));
	for (;; cqe++) {
		struct hca_rx_meta meta = hca_rx_decode(rxq, cqe);
		uint32_t len = rte_be_to_cpu_32(cqe->byte_count);
		struct rte_mbuf *m = mbufs[i];

		hca_rx_fill(m, rxq->rearm, &meta, len, cqe->rss_hash);
		pkts[i++] = m;
		bytes += len;
		extra = meta.extra;
		if (unlikely(extra != 0) || i == n ||
		    HCA_READ_ONCE(uint8_t, cqe[1].op_own) != plain)
			break;
		hca_cqe_acquire();
	}
	rq->ci += (uint32_t)i;
	rq->cq.ci += (uint32_t)i;
	rxq->counters[HCA_RX_BYTES] += bytes;
	if (unlikely(extra != 0))
		hca_rx_finish(rxq, &pkts[i - 1], 1, extra, cqe);
	return (unsigned int)i;
}

static __rte_noinline uint16_t
receive(struct hca_rxq *rxq, struct rte_mbuf **pkts, uint16_t n)
{
	const struct hca_cq *cq = &rxq->rq.cq;
	unsigned int done = 0;

	/* 1. Deliver, until the CQ is empty or holds an error. */
	while (done < n) {
		if (rxq->session.left == 0) {
			unsigned int kind = hca_cq_kind(cq, cq->ci);

			hca_cqe_acquire();
			if (kind == HCA_CQE_RECEIVED) {
				done += take_plain(rxq, pkts + done, n - done);
				continue;
			}
			if (kind != (HCA_CQE_RECEIVED | HCA_CQE_COMPRESSED)) {
				if (likely(!hca_cqe_ready(kind)))
					break;
				rxq->counters[HCA_RX_PACKETS] += done;
				return (uint16_t)(done + hca_rx_general(rxq, pkts + done,
									(uint16_t)(n - done)));
			}
			hca_rx_open_session(rxq, hca_cq_slot(cq, cq->ci));
		}
		done += take_session(rxq, pkts + done, n - done);
	}
	rxq->counters[HCA_RX_PACKETS] += done;

	/* 2. Replace the buffers, a batch at a time. */
	if (hca_rxq_posted(rxq) <= rxq->refill_at)
		refill(rxq);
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

	if (!rxq->direct)
		return hca_rx_general(rxq, pkts, n);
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
	return receive(rxq, pkts, ready);
}

static uint16_t
hca_rx_burst(void *queue, struct rte_mbuf **pkts, uint16_t n)
{
	struct hca_rxq *rxq = queue;

	if (unlikely(hca_queue_state(&rxq->state) != HCA_QUEUE_RUNNING))
		return hca_rx_general(rxq, pkts, n);
	/* Most polls find nothing, and should not pay for saving registers. */
	if (rxq->session.left == 0 && !hca_cqe_ready(hca_cq_kind(&rxq->rq.cq, rxq->rq.cq.ci)) &&
	    rxq->rq.pi - rxq->rq.ci > rxq->refill_at)
		return 0;
	if (unlikely(rxq->limited))
		return receive_limited(rxq, pkts, n);
	return rxq->direct ? receive(rxq, pkts, n) : hca_rx_general(rxq, pkts, n);
}

#endif /* HCA_RX_BURST_H */
