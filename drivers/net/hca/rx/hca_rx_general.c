/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "hca_log.h"
#include "hca_queue.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "memory/hca_lkey_cache.h"
#include "memory/hca_memory.h"
#include "rx/hca_rx_error.h"
#include "rx/hca_rx_general.h"
#include "rx/hca_rx_lro.h"
#include "rx/hca_rx_offload.h"
#include "rx/hca_rx_prefetch.h"
#include "rx/hca_rx_stride.h"
#include "rx/hca_rxq.h"

static __rte_cold bool
find_lkey(struct hca_rxq *rxq, struct rte_mbuf *m, uintptr_t addr, uint32_t len)
{
	/* The pool may have grown since the queue started. */
	if (hca_lkey_cache_load_whole(&rxq->lkeys, addr, len) ||
	    (hca_lkey_cache_load_pool(&rxq->lkeys, m, addr) &&
	     hca_lkey_cache_load_whole(&rxq->lkeys, addr, len)))
		return true;
	if (hca_log_due(&rxq->info.next_drop_log))
		HCA_LOG(ERR,
			"port %u Rx queue %u: the buffer at 0x%" PRIxPTR
			" is not in one registered "
			"region; keep the pool's memory mapped while the queue runs",
			rxq->info.port_id, rxq->info.queue_id, addr);
	return false;
}

static __rte_always_inline bool
post_buffer(struct hca_rxq *rxq, const struct hca_rx_buffer *buffer, struct hca_data_seg *seg,
	    struct rte_mbuf **slot)
{
	struct rte_mbuf *m = rte_mbuf_raw_alloc(buffer->pool);
	uintptr_t addr;

	if (unlikely(m == NULL))
		return false;
	addr = (uintptr_t)m->buf_addr + buffer->data_off;
	if (unlikely(!hca_lkey_covers(&rxq->lkeys.recent, addr, buffer->len)) &&
	    !find_lkey(rxq, m, addr, buffer->len)) {
		rte_mbuf_raw_free(m);
		return false;
	}
	hca_point(seg, addr, buffer->len, rxq->lkeys.recent.lkey);
	*slot = m;
	return true;
}

/* For a queue with one pool and one lkey, whose WQEs lack only the addresses. */
static __rte_always_inline bool
post_together(const struct hca_rxq *rxq, struct hca_data_seg *segs, struct rte_mbuf **slots,
	      unsigned int count)
{
	uintptr_t to_buffer = rxq->data_offset - rxq->buffers[0].data_off;

	if (unlikely(rte_mempool_get_bulk(rxq->pool, (void **)slots, count) != 0)) {
		/* A failed call may have written some. */
		memset(slots, 0, count * sizeof(void *));
		return false;
	}
	for (size_t i = 0; i < count; i++)
		segs[i].addr = rte_cpu_to_be_64((uintptr_t)slots[i] + to_buffer +
						rxq->buffers[i].data_off);
	return true;
}

/*
 * Does post_together() for scattering WQEs, for as long as this core's cache is sure to have
 * enough. Returns how many of count are left.
 */
static __rte_noinline unsigned int
post_from_cache(struct hca_rxq *rxq, unsigned int count)
{
#if !defined(RTE_LIBRTE_MEMPOOL_DEBUG) && !defined(RTE_LIBRTE_MEMPOOL_STATS)
	struct rte_mempool_cache *cache = rte_mempool_default_cache(rxq->pool, rte_lcore_id());
	const uintptr_t to_buffer = rxq->data_offset - rxq->buffers[0].data_off;
	const size_t per_wqe = (size_t)1 << rxq->log_segs, mask = rxq->nb_desc - 1u;
	struct hca_data_seg *segs = rxq->rq.segs;
	size_t first = (size_t)rxq->rq.pi << rxq->log_segs, stock;

	if (cache == NULL)
		return count;
	rxq->rq.pi += count;
	for (stock = cache->len; count != 0 && stock >= per_wqe; count--, first += per_wqe) {
		const struct hca_rx_buffer *buffer = rxq->buffers;

		first &= mask;
		for (size_t i = first; i != first + per_wqe && rxq->mbufs[i] == NULL; i++) {
			struct rte_mbuf *m = cache->objs[--stock];

			rxq->mbufs[i] = m;
			segs[i].addr =
				rte_cpu_to_be_64((uintptr_t)m + to_buffer + buffer++->data_off);
		}
	}
	cache->len = (uint32_t)stock;
	rxq->rq.pi -= count;
#else
	RTE_SET_USED(rxq);
#endif
	return count;
}

/*
 * With scatter, a packet takes the first few mbufs of its WQE and leaves NULL
 * there. Filling from the back keeps it so if the pool runs dry half way.
 */
bool
hca_rxq_refill_general(struct hca_rxq *rxq, unsigned int count)
{
	struct hca_rq *rq = &rxq->rq;

	/* With a data offset, all WQEs must keep the one lkey, which lasts as long as the pool. */
	if (rxq->data_offset == 0)
		hca_lkey_cache_check(&rxq->lkeys);
	else if (rxq->log_segs != 0)
		count = post_from_cache(rxq, count);
	for (; count != 0; count--, rq->pi++) {
		struct rte_mbuf **slots = hca_rxq_wqe_mbufs(rxq, rq->pi);
		struct hca_data_seg *segs = &rq->segs[slots - rxq->mbufs];
		unsigned int empty = rxq->log_segs == 0;

		while (empty < 1u << rxq->log_segs && slots[empty] == NULL)
			empty++;
		if (likely(rxq->data_offset != 0 && empty > 1) &&
		    post_together(rxq, segs, slots, empty))
			continue;
		while (empty-- != 0) {
			if (!post_buffer(rxq, &rxq->buffers[empty], &segs[empty], &slots[empty])) {
				rxq->counters[HCA_RX_NO_MBUF]++;
				return false;
			}
		}
	}
	return true;
}

/* Takes the mbufs that len bytes fill from a WQE, and links them. */
static __rte_always_inline struct rte_mbuf *
take_chain(const struct hca_rxq *rxq, struct rte_mbuf **slots, const struct hca_rx_meta *meta,
	   uint32_t len, rte_be32_t hash)
{
	const struct hca_rx_buffer *buffer = rxq->buffers;
	struct rte_mbuf *head = slots[0], *last = head;
	unsigned int segs = 1;

	slots[0] = NULL;
	hca_rx_prefetch_packet(head, rxq->data_offset);
	hca_rx_fill(head, rxq->rearm, meta, len, hash);
	for (; len > buffer->len && segs < 1u << rxq->log_segs; segs++) {
		struct rte_mbuf *m = slots[segs];

		slots[segs] = NULL;
		last->data_len = buffer->len;
		last->next = m;
		len -= buffer->len;
		buffer++;
		hca_rx_rearm(m, rxq->rearm);
		m->data_off = buffer->data_off;
		m->ol_flags = buffer->ol_flags;
		last = m;
	}
	last->data_len = (uint16_t)len;
	head->nb_segs = (uint16_t)segs;
	return head;
}

/* Returns how many packets it has delivered: none, if the frame exceeds the MTU. */
static __rte_always_inline uint16_t
deliver(struct hca_rxq *rxq, const struct hca_rx_meta *meta, rte_be32_t byte_count, rte_be32_t hash,
	const struct hca_cqe *cqe, struct rte_mbuf **pkt)
{
	uint32_t len = rte_be_to_cpu_32(byte_count);

	*pkt = take_chain(rxq, hca_rxq_wqe_mbufs(rxq, rxq->rq.ci++), meta, len, hash);
	if (unlikely(len > rxq->max_len) && (cqe == NULL || !hca_rx_lro_explains(rxq, cqe))) {
		rte_pktmbuf_free(*pkt);
		rxq->counters[HCA_RX_OVERSIZE]++;
		return 0;
	}
	rxq->counters[HCA_RX_PACKETS]++;
	rxq->counters[HCA_RX_BYTES] += len;
	if (unlikely(meta->extra != 0))
		hca_rx_finish(rxq, pkt, 1, meta->extra, cqe);
	return 1;
}

uint16_t
hca_rx_general(struct hca_rxq *rxq, struct rte_mbuf **pkts, uint16_t n)
{
	struct hca_cq *cq = &rxq->rq.cq;
	uint16_t done = 0;

	if (unlikely(hca_queue_state(&rxq->state) != HCA_QUEUE_RUNNING) && !hca_rxq_resume(rxq))
		return 0;
	if (rxq->strides.area != NULL)
		return hca_rx_striding(rxq, pkts, n);
	while (done < n) {
		const struct hca_cqe *cqe = hca_cq_slot(cq, cq->ci);
		unsigned int kind;

		if (rxq->session.left != 0) {
			const struct hca_mini_cqe *mini = hca_rx_next_mini(rxq);

			hca_rx_prefetch_array(mini);
			done += deliver(rxq, &rxq->session.meta, mini->byte_count, mini->rss_hash,
					NULL, &pkts[done]);
			hca_rx_pass_minis(rxq, 1);
			continue;
		}
		kind = hca_cq_kind(cq, cq->ci);
		if (!hca_cqe_ready(kind))
			break;
		hca_cqe_acquire();
		if (kind == HCA_CQE_RECEIVED) {
			struct hca_rx_meta meta = hca_rx_decode(rxq, cqe);

			hca_rx_prefetch_cqe(cqe);
			done += deliver(rxq, &meta, cqe->byte_count, cqe->rss_hash, cqe,
					&pkts[done]);
			cq->ci++;
		} else if (kind == (HCA_CQE_RECEIVED | HCA_CQE_COMPRESSED)) {
			hca_rx_open_session(rxq, cqe);
		} else if (!hca_rx_take_error(rxq, kind)) {
			return done;
		}
	}
	if (hca_rxq_posted(rxq) <= rxq->refill_at) {
		hca_rxq_refill_general(rxq, rxq->rq.mask + 1 - hca_rxq_posted(rxq));
		hca_rxq_ring(rxq);
	}
	return done;
}
