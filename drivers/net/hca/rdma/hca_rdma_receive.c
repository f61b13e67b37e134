/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_malloc.h>

#include "hca_atomic.h"
#include "hca_port.h"
#include "rte_pmd_hca.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "hw/hca_wqe_rdma.h"
#include "memory/hca_lkey_cache.h"
#include "memory/hca_memory.h"
#include "memory/hca_memory_follow.h"
#include "rdma/hca_rdma.h"
#include "rdma/hca_rdma_port.h"
#include "rdma/hca_rdma_receive.h"
#include "verbs/hca_qp.h"

#define REFILL_MBUFS 64u

int
hca_receives_plan(struct hca_port *port, struct rte_pmd_hca_receive_conf *conf,
		  uint32_t datagram_mtu, struct hca_receives *receives)
{
	const uint32_t max_depth = port->device.caps.max_ring / 2;
	const uint32_t size = rte_pktmbuf_data_room_size(conf->pool);
	const uint32_t overhead = datagram_mtu != 0 ? RTE_PMD_HCA_NETWORK_HEADER : 0;
	uint32_t room, length;
	struct hca_lkey_range range;

	if (size <= RTE_PKTMBUF_HEADROOM + RTE_PMD_HCA_NETWORK_HEADER)
		return hca_rdma_invalid(
			"the mbufs of %s are too small to receive in; give them more room",
			conf->pool->name);
	room = size - RTE_PKTMBUF_HEADROOM;
	if (conf->depth > max_depth)
		return hca_rdma_invalid("%u receives are too many; ask for at most %u", conf->depth,
					max_depth);
	/*
	 * By default a receive holds a whole MTU. With less, anyone who knows the Q_Key could fail
	 * the queue pair with one long datagram.
	 */
	if (conf->max_length == 0)
		conf->max_length = RTE_MAX(room - overhead, datagram_mtu);
	if (conf->max_length > RTE_PMD_HCA_MAX_BUFFERS * room - overhead)
		return hca_rdma_invalid(
			"a message of %u bytes needs over %u mbufs of %s; use larger ones",
			conf->max_length, RTE_PMD_HCA_MAX_BUFFERS, conf->pool->name);
	if (conf->depth == 0)
		conf->depth = HCA_RDMA_DEFAULT_DEPTH;
	length = conf->max_length + overhead;
	receives->pool = conf->pool;
	receives->room = room;
	receives->pointers = (length + room - 1) / room;
	receives->last_room = length - (receives->pointers - 1) * room;
	receives->lkeys.memory = &port->device.rdma_memory;
	return hca_memory_add_rx_pool(&port->device.rdma_memory, conf->pool, &range);
}

static __rte_always_inline union hca_wqe_seg *
wqe_at(const struct hca_receives *receives, uint32_t slot)
{
	return &receives->ring.wqes[(size_t)slot * receives->ring.wqe_ds];
}

static __rte_always_inline struct rte_mbuf **
mbufs_at(const struct hca_receives *receives, uint32_t slot)
{
	return &receives->mbufs[(size_t)slot * receives->pointers];
}

int
hca_receives_init(struct hca_port *port, struct hca_receives *receives)
{
	const struct hca_receive_ring *ring = &receives->ring;
	const uint32_t used_ds = (ring->srq != NULL) + receives->pointers;

	receives->mbufs =
		hca_rdma_alloc(port, (size_t)ring->slots * receives->pointers * sizeof(void *));
	if (receives->mbufs == NULL)
		return -ENOMEM;
	receives->linked = ring->srq != NULL;
	receives->tail = (uint16_t)(ring->slots - 1);
	receives->pi = receives->ci = HCA_WQE_ORIGIN;
	for (uint32_t slot = 0; slot < ring->slots && used_ds < ring->wqe_ds; slot++)
		hca_point(&wqe_at(receives, slot)[used_ds].data, 0, 0,
			  RTE_BE32(HCA_END_OF_LIST_LKEY));
	return 0;
}

void
hca_receives_free_posted(struct hca_receives *receives)
{
	const unsigned int count = receives->ring.slots * receives->pointers;

	if (receives->mbufs == NULL)
		return;
	rte_pktmbuf_free_bulk(receives->mbufs, count);
	memset(receives->mbufs, 0, count * sizeof(void *));
}

void
hca_receives_fini(struct hca_receives *receives)
{
	rte_free(receives->mbufs);
}

/* How many CQEs wait, and whether any of them is more than a flush. */
static uint32_t
count_waiting(const struct hca_receives *receives, bool *message)
{
	const struct hca_cq *cq = &receives->ring.cq;
	uint32_t count = 0;

	*message = false;
	for (; count != receives->pi - receives->ci; count++) {
		unsigned int kind = hca_cq_kind(cq, cq->ci + count);

		if (!hca_cqe_ready(kind))
			break;
		hca_cqe_acquire();
		*message |= kind != HCA_CQE_RECEIVE_ERROR ||
			    hca_cq_slot(cq, cq->ci + count)->syndrome != HCA_SYNDROME_FLUSHED;
	}
	return count;
}

bool
hca_receives_hold_message(const struct hca_receives *receives)
{
	bool message;

	count_waiting(receives, &message);
	return message;
}

void
hca_receives_info(const struct hca_receives *receives, struct rte_pmd_hca_receive_info *info)
{
	bool message;

	info->posted = receives->pi - receives->ci - count_waiting(receives, &message);
	info->no_mbuf = receives->no_mbuf;
}

void
hca_receives_clear(struct hca_receives *receives)
{
	struct hca_cq *cq = &receives->ring.cq;
	bool message;

	if (receives->mbufs == NULL)
		return;
	cq->ci += count_waiting(receives, &message);
	hca_cq_release(cq, cq->ci);
	hca_receives_free_posted(receives);
	receives->pi = receives->ci = HCA_WQE_ORIGIN;
}

/* Returns false, with nothing posted, if an mbuf has no lkey. */
static __rte_always_inline bool
post_receive(struct hca_receives *receives, struct rte_mbuf *const *fresh, const uint32_t pointers)
{
	uint32_t slot =
		receives->linked ? receives->head : receives->pi & (receives->ring.slots - 1);
	union hca_wqe_seg *wqe = wqe_at(receives, slot);

	for (uint32_t i = 0; i < pointers; i++) {
		uintptr_t addr = rte_pktmbuf_mtod(fresh[i], uintptr_t);
		uint32_t room = i == pointers - 1 ? receives->last_room : receives->room;

		if (unlikely(!hca_lkey_cache_find(&receives->lkeys, addr, room)) &&
		    (!hca_lkey_cache_load_pool(&receives->lkeys, fresh[i], addr) ||
		     !hca_lkey_cache_find(&receives->lkeys, addr, room)))
			return false;
		hca_point(&wqe[receives->linked + i].data, addr, room, receives->lkeys.recent.lkey);
	}
	for (uint32_t i = 0; i < pointers; i++)
		receives->mbufs[(size_t)slot * pointers + i] = fresh[i];
	if (receives->linked)
		receives->head = rte_be_to_cpu_16(((struct hca_link_seg *)wqe)->next);
	receives->pi++;
	return true;
}

static __rte_always_inline void
refill(struct hca_receives *receives, const uint32_t pointers)
{
	uint32_t batch = REFILL_MBUFS / pointers;

	while (receives->pi - receives->ci < receives->depth) {
		uint32_t count = RTE_MIN(receives->depth - (receives->pi - receives->ci), batch);
		struct rte_mbuf *fresh[REFILL_MBUFS];
		uint32_t posted = 0;

		if (rte_pktmbuf_alloc_bulk(receives->pool, fresh, count * pointers) == 0) {
			while (posted < count &&
			       post_receive(receives, &fresh[posted * pointers], pointers))
				posted++;
			if (likely(posted == count))
				continue;
			rte_pktmbuf_free_bulk(&fresh[posted * pointers],
					      (count - posted) * pointers);
		} else if (count > 1) {
			/* A pool that is nearly empty gives all of a batch or nothing. */
			batch = count / 2;
			continue;
		}
		receives->no_mbuf++;
		return;
	}
}

void
hca_receives_refill(struct hca_receives *receives)
{
	if (receives->pi - receives->ci >= receives->depth)
		return;
	hca_lkey_cache_check(&receives->lkeys);
	if (likely(receives->pointers == 1))
		refill(receives, 1);
	else
		refill(receives, receives->pointers);
	hca_rq_ring(receives->ring.record, receives->pi);
}

/* The slot's mbufs that hold the message form a chain, and the rest go back to the pool. */
static __rte_noinline struct rte_mbuf *
take_chain(const struct hca_receives *receives, struct rte_mbuf **mbufs, uint32_t length)
{
	struct rte_mbuf *head = mbufs[0];
	uint32_t used = 1;

	head->pkt_len = length;
	for (; length > receives->room && used < receives->pointers; used++) {
		mbufs[used - 1]->data_len = (uint16_t)receives->room;
		mbufs[used - 1]->next = mbufs[used];
		length -= receives->room;
	}
	mbufs[used - 1]->data_len = (uint16_t)length;
	head->nb_segs = (uint16_t)used;
	rte_pktmbuf_free_bulk(&mbufs[used], receives->pointers - used);
	memset(mbufs, 0, receives->pointers * sizeof(void *));
	return head;
}

static __rte_always_inline struct rte_mbuf *
take_mbuf(const struct hca_receives *receives, uint32_t slot, uint32_t length)
{
	struct rte_mbuf *m;

	if (unlikely(receives->pointers != 1))
		return take_chain(receives, mbufs_at(receives, slot), length);
	m = receives->mbufs[slot];
	receives->mbufs[slot] = NULL;
	m->pkt_len = length;
	m->data_len = (uint16_t)length;
	return m;
}

/* A shared ring's slots come back in any order, and join the end of its list. */
static __rte_always_inline uint32_t
take_slot(struct hca_receives *receives, const struct hca_cqe *cqe)
{
	uint32_t slot = receives->linked ? rte_be_to_cpu_16(cqe->wqe_counter) : receives->ci;

	slot &= receives->ring.slots - 1;
	receives->ci++;
	if (receives->linked) {
		((struct hca_link_seg *)wqe_at(receives, receives->tail))->next =
			rte_cpu_to_be_16((uint16_t)slot);
		receives->tail = (uint16_t)slot;
	}
	return slot;
}

/*
 * Completes the message of any CQE but a plain send's. Returns whether there is anything to report.
 */
static __rte_noinline bool
describe_other(struct hca_receives *receives, const struct hca_cqe *cqe, unsigned int kind,
	       struct rte_pmd_hca_message *message)
{
	if (kind == HCA_CQE_RECEIVED_IMMEDIATE || kind == HCA_CQE_RECEIVED_INVALIDATE) {
		message->op = kind == HCA_CQE_RECEIVED_IMMEDIATE ? RTE_PMD_HCA_SEND_IMMEDIATE
								 : RTE_PMD_HCA_SEND_INVALIDATE;
		message->immediate = rte_be_to_cpu_32(cqe->immediate);
		return true;
	}
	rte_pktmbuf_free(message->mbuf);
	*message = (struct rte_pmd_hca_message){.qpn = message->qpn};
	if (kind == HCA_CQE_WRITTEN_IMMEDIATE) {
		message->op = RTE_PMD_HCA_WRITE_IMMEDIATE;
		message->length = rte_be_to_cpu_32(cqe->byte_count);
		message->immediate = rte_be_to_cpu_32(cqe->immediate);
		message->solicited = (cqe->op_own & HCA_CQE_SOLICITED) != 0;
		return true;
	}
	message->status = cqe->syndrome;
	if (receives->owner != NULL) {
		receives->depth = 0;
		hca_qp_fail(receives->owner, cqe->syndrome);
	}
	return cqe->syndrome != HCA_SYNDROME_FLUSHED;
}

static __rte_always_inline void
strip_network_header(const struct hca_cqe *cqe, struct rte_pmd_hca_message *message)
{
	uint32_t source = rte_be_to_cpu_32(cqe->source_qpn);

	if (!(source & HCA_CQE_NETWORK_HEADER) || message->mbuf == NULL)
		return;
	rte_pktmbuf_adj(message->mbuf, RTE_PMD_HCA_NETWORK_HEADER);
	message->length = message->mbuf->pkt_len;
	message->source_qpn = source & HCA_24_BITS;
}

static uint16_t
receive(struct hca_receives *receives, struct rte_pmd_hca_message *messages, uint16_t count)
{
	struct hca_cq *cq = &receives->ring.cq;
	const uint32_t first = receives->ci;
	uint16_t taken = 0;

	while (taken < count && receives->ci != receives->pi) {
		const unsigned int kind = hca_cq_kind(cq, cq->ci);
		const struct hca_cqe *cqe = hca_cq_slot(cq, cq->ci);
		uint32_t length;

		if (!hca_cqe_ready(kind))
			break;
		hca_cqe_acquire();
		length = rte_be_to_cpu_32(cqe->byte_count);
		messages[taken] = (struct rte_pmd_hca_message){
			.mbuf = take_mbuf(receives, take_slot(receives, cqe), length),
			.length = length,
			.qpn = rte_be_to_cpu_32(cqe->qpn) & HCA_24_BITS,
			.solicited = (cqe->op_own & HCA_CQE_SOLICITED) != 0,
		};
		cq->ci++;
		if (likely(kind == HCA_CQE_RECEIVED) ||
		    describe_other(receives, cqe, kind, &messages[taken]))
			strip_network_header(cqe, &messages[taken++]);
	}
	if (receives->ci != first)
		hca_cq_release(cq, cq->ci);
	hca_receives_refill(receives);
	return taken;
}

HCA_EXPORT uint16_t
rte_pmd_hca_qp_receive(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_message *messages,
		       uint16_t count)
{
	uint16_t taken = receive(&qp->receives, messages, count);

	/* A device that is gone flushes nothing. */
	if (unlikely(rte_atomic_load_explicit(&qp->removed, rte_memory_order_acquire)) &&
	    qp->receives.ci != qp->receives.pi && !hca_receives_hold_message(&qp->receives)) {
		qp->receives.depth = 0;
		hca_receives_clear(&qp->receives);
	}
	return taken;
}

HCA_EXPORT uint16_t
rte_pmd_hca_srq_receive(struct rte_pmd_hca_srq *srq, struct rte_pmd_hca_message *messages,
			uint16_t count)
{
	return receive(&srq->receives, messages, count);
}
