/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_queue.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "rx/hca_rx_error.h"
#include "rx/hca_rx_offload.h"
#include "rx/hca_rx_prefetch.h"
#include "rx/hca_rx_stride.h"
#include "rx/hca_rxq.h"

#define QUICK_COPY 64u

/* A striding queue keeps a stock of free mbufs in mbufs[]. Returns whether it has any. */
static __rte_always_inline bool
stock_up(struct hca_rxq *rxq)
{
	if (likely(rxq->strides.stock != 0))
		return true;
	if (rte_mempool_get_bulk(rxq->pool, (void **)rxq->mbufs, HCA_RX_REFILL) == 0)
		rxq->strides.stock = HCA_RX_REFILL;
	else if (rte_mempool_get(rxq->pool, (void **)rxq->mbufs) == 0)
		rxq->strides.stock = 1;
	return rxq->strides.stock != 0;
}

/* Copies what the head does not hold into further mbufs. Returns false if it cannot get them. */
static bool
copy_chain(struct hca_rxq *rxq, struct rte_mbuf *head, const uint8_t *data, uint32_t len)
{
	const struct hca_rx_buffer *buffer = rxq->buffers;
	struct rte_mbuf *last = head;

	head->data_len = buffer->len;
	for (uint32_t at = buffer->len; at < len; at += last->data_len) {
		struct rte_mbuf *m = rte_pktmbuf_alloc((++buffer)->pool);

		if (m == NULL) {
			rte_pktmbuf_free(head->next);
			head->next = NULL;
			head->nb_segs = 1;
			/*
			 * The stock may hold the mbufs that are missing, so return all but the
			 * head.
			 */
			rte_mempool_put_bulk(rxq->pool, (void **)rxq->mbufs,
					     rxq->strides.stock - 1);
			rxq->mbufs[0] = head;
			rxq->strides.stock = 1;
			return false;
		}
		m->data_off = buffer->data_off;
		m->data_len = (uint16_t)RTE_MIN(len - at, (uint32_t)buffer->len);
		memcpy(rte_pktmbuf_mtod(m, void *), data + at, m->data_len);
		head->nb_segs++;
		last->next = m;
		last = m;
	}
	return true;
}

enum outcome {
	DELIVERED,
	SKIPPED,
	NO_MBUF, /* The packet waits where it is. */
};

static __rte_always_inline enum outcome
take(struct hca_rxq *rxq, const struct hca_rx_meta *meta, uint32_t byte_count, rte_be32_t hash,
     struct rte_mbuf **pkt)
{
	struct hca_rx_strides *strides = &rxq->strides;
	const uint8_t *data =
		strides->area + ((size_t)(strides->ci & strides->mask) << HCA_LOG_STRIDE);
	const uint32_t len = byte_count & HCA_STRIDE_LEN_MASK, room = rxq->buffers[0].len;
	struct rte_mbuf *m;
	uint8_t *to;

	if (unlikely(hca_is_filler(byte_count) || len > rxq->max_len)) {
		rxq->counters[HCA_RX_OVERSIZE] += !hca_is_filler(byte_count);
		strides->ci += hca_strides_of(byte_count);
		return SKIPPED;
	}
	if (unlikely(!stock_up(rxq)))
		return NO_MBUF;
	hca_rx_prefetch_stride(data);
	m = rxq->mbufs[strides->stock - 1];
	hca_rx_fill(m, rxq->rearm, meta, len, hash);
	to = rte_pktmbuf_mtod(m, uint8_t *);
	if (len <= QUICK_COPY && room >= QUICK_COPY)
		memcpy(to, data, QUICK_COPY);
	else if (likely(len <= room) || copy_chain(rxq, m, data, len))
		memcpy(to, data, m->data_len);
	else
		return NO_MBUF;
	strides->stock--;
	strides->ci += hca_strides_of(byte_count);
	rxq->counters[HCA_RX_BYTES] += len;
	*pkt = m;
	return DELIVERED;
}

/* Does take() for as long as packets fit one stride and one mbuf of the stock. */
static __rte_noinline unsigned int
take_short(struct hca_rxq *rxq, const struct hca_mini_cqe *minis, struct rte_mbuf **pkts,
	   unsigned int n)
{
	struct hca_rx_strides *strides = &rxq->strides;
	const uint32_t first = strides->ci & strides->mask;
	const uint32_t room = RTE_MIN((uint32_t)rxq->buffers[0].len, rxq->max_len);
	const uint8_t *data = strides->area + ((size_t)first << HCA_LOG_STRIDE);
	struct rte_mbuf *const *stock = &rxq->mbufs[strides->stock];
	const struct hca_mini_cqe *mini = minis;
	const struct hca_mini_cqe *end =
		minis + RTE_MIN(RTE_MIN(n, strides->stock), strides->mask + 1 - first);

	if (unlikely(room < QUICK_COPY))
		return 0;
	for (; mini != end; mini++, data += 1u << HCA_LOG_STRIDE) {
		uint32_t len = rte_be_to_cpu_32(mini->byte_count) - (1u << HCA_STRIDE_COUNT_SHIFT);
		struct rte_mbuf *m = *--stock;
		uint8_t *to = (uint8_t *)m->buf_addr + rxq->buffers[0].data_off;

		if (unlikely(len > room))
			break;
		hca_rx_prefetch_stride(data);
		hca_rx_fill(m, rxq->rearm, &rxq->session.meta, len, mini->rss_hash);
		rxq->counters[HCA_RX_BYTES] += len;
		*pkts++ = m;
		if (len <= QUICK_COPY)
			memcpy(to, data, QUICK_COPY);
		else
			memcpy(to, data, len);
	}
	n = (unsigned int)(mini - minis);
	strides->stock -= n;
	strides->ci += n;
	return n;
}

/* Takes what it can of the array being read. Returns false if the pool is empty. */
static __rte_always_inline bool
take_minis(struct hca_rxq *rxq, struct rte_mbuf **pkts, unsigned int *done, unsigned int n)
{
	const struct hca_mini_cqe *minis = hca_rx_next_mini(rxq);
	const struct hca_rx_meta *meta = &rxq->session.meta;
	const unsigned int first = *done;
	unsigned int count = RTE_MIN(RTE_MIN(n - first, rxq->session.left),
				     HCA_MINIS_PER_ARRAY - hca_rx_held(rxq));
	unsigned int i = stock_up(rxq) ? take_short(rxq, minis, pkts + first, count) : 0;

	hca_rx_prefetch_array(minis);
	*done += i;
	for (; i < count; i++) {
		enum outcome outcome = take(rxq, meta, rte_be_to_cpu_32(minis[i].byte_count),
					    minis[i].rss_hash, &pkts[*done]);

		if (unlikely(outcome == NO_MBUF))
			break;
		*done += outcome == DELIVERED;
	}
	hca_rx_pass_minis(rxq, i);
	if (unlikely(meta->extra != 0))
		hca_rx_finish(rxq, pkts + first, *done - first, meta->extra, NULL);
	return i == count;
}

static __rte_always_inline bool
take_cqe(struct hca_rxq *rxq, const struct hca_cqe *cqe, struct rte_mbuf **pkts, unsigned int *done)
{
	struct hca_rx_meta meta = hca_rx_decode(rxq, cqe);
	enum outcome outcome =
		take(rxq, &meta, rte_be_to_cpu_32(cqe->byte_count), cqe->rss_hash, &pkts[*done]);

	if (unlikely(outcome == NO_MBUF))
		return false;
	hca_rx_prefetch_cqe(cqe);
	if (unlikely(meta.extra != 0) && outcome == DELIVERED)
		hca_rx_finish(rxq, &pkts[*done], 1, meta.extra, cqe);
	*done += outcome == DELIVERED;
	rxq->rq.cq.ci++;
	return true;
}

/* A WQE never changes, so posting it again is only a matter of counting. */
void
hca_rx_strides_repost(struct hca_rxq *rxq)
{
	struct hca_rq *rq = &rxq->rq;
	uint32_t spent = rxq->strides.ci >> rxq->ring_conf.log_strides;

	rq->ci += (spent - rq->ci) & (UINT32_MAX >> rxq->ring_conf.log_strides);
	if (rq->pi == rq->ci + rq->mask + 1)
		return;
	rq->pi = rq->ci + rq->mask + 1;
	hca_rxq_ring(rxq);
}

uint16_t
hca_rx_striding(struct hca_rxq *rxq, struct rte_mbuf **pkts, uint16_t n)
{
	const struct hca_cq *cq = &rxq->rq.cq;
	unsigned int done = 0;
	bool supplied = true, alive = true;

	while (done < n && supplied && alive) {
		unsigned int kind;

		if (rxq->session.left != 0) {
			supplied = take_minis(rxq, pkts, &done, n);
			continue;
		}
		kind = hca_cq_kind(cq, cq->ci);
		if (!hca_cqe_ready(kind))
			break;
		hca_cqe_acquire();
		if (kind == HCA_CQE_RECEIVED)
			supplied = take_cqe(rxq, hca_cq_slot(cq, cq->ci), pkts, &done);
		else if (kind == (HCA_CQE_RECEIVED | HCA_CQE_COMPRESSED))
			hca_rx_open_session(rxq, hca_cq_slot(cq, cq->ci));
		else
			alive = hca_rx_take_error(rxq, kind);
	}
	rxq->counters[HCA_RX_PACKETS] += done;
	rxq->counters[HCA_RX_NO_MBUF] += !supplied;
	if (likely(alive))
		hca_rx_strides_repost(rxq);
	return (uint16_t)done;
}
