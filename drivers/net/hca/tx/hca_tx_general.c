/* SPDX-License-Identifier: BSD-3-Clause */

/* The general Tx path: a WQE per packet, for any packet. */

#include <inttypes.h>

#include <rte_udp.h>

#include "hca_log.h"
#include "tx/hca_tx_run.h"
#include "hca_frame.h"

static bool
switch_key(struct hca_txq *txq, uintptr_t addr)
{
	struct hca_key key = txq->previous_key;

	if (!hca_key_covers(&key, addr, 1) && !hca_memory_find(txq->memory, addr, &key))
		return false;
	txq->previous_key = txq->key;
	txq->key = key;
	return true;
}

/* Makes txq->key the key of this address, if it has one. */
static __rte_always_inline bool
find_key(struct hca_txq *txq, uintptr_t addr)
{
	return likely(hca_key_covers(&txq->key, addr, 1)) || switch_key(txq, addr);
}

void
hca_txq_signal_tail(struct hca_txq *txq)
{
	if (txq->signalled.pi == txq->sq.pi)
		return;
	txq->last = hca_sq_close_wqe(&txq->sq, HCA_OP_NOP, 1);
	hca_txq_signal(txq);
	hca_txq_ring(txq);
}

/* Writes the Ethernet segment and the inline header, unit by unit since they may wrap. */
static void
write_header(const struct hca_sq *sq, const struct rte_mbuf *m, const struct hca_tx_plan *plan)
{
	union hca_unit staged[2 + HCA_MAX_INLINE_HEADER / HCA_UNIT_SIZE];
	uint8_t *header = (uint8_t *)&staged[1] - HCA_ETH_INLINE_BYTES;
	unsigned int inline_len = plan->header_len + plan->tag_len;
	unsigned int units = hca_head_units(inline_len) - 1;
	uint8_t copy[HCA_MAX_INLINE_HEADER];
	const uint8_t *frame = hca_read_head(m, plan->header_len, copy);

	staged[units - 1] = (union hca_unit){0};
	staged[0].eth = plan->eth;
	staged[0].eth.inline_len = rte_cpu_to_be_16((uint16_t)inline_len);
	if (plan->tag_len != 0)
		hca_copy_tagged(header, frame, plan->header_len, m->vlan_tci);
	else
		memcpy(header, frame, plan->header_len);
	if (plan->outer_udp != 0)
		memset(header + plan->tag_len + plan->outer_udp +
			       offsetof(struct rte_udp_hdr, dgram_cksum),
		       0, sizeof(rte_be16_t));
	for (unsigned int i = 0; i < units; i++)
		*hca_sq_unit(sq, sq->pi, 1 + i) = staged[i];
}

/* The one verbs call that a burst can make: once, for a pool that nothing announced. */
static __rte_cold bool
register_pool(struct hca_txq *txq, struct rte_mbuf *seg, uintptr_t addr)
{
	struct rte_mempool *pool = (RTE_MBUF_CLONED(seg) ? rte_mbuf_from_indirect(seg) : seg)->pool;

	if (hca_is_secondary || pool == txq->unregistered_pool)
		return false;
	if (hca_memory_add_tx_pool(txq->memory, pool) == 0 && find_key(txq, addr))
		return true;
	txq->unregistered_pool = pool;
	return false;
}

static __rte_cold int
drop_unregistered(struct hca_txq *txq, struct rte_mbuf *m, uintptr_t addr)
{
	if (hca_log_due(&txq->info.next_drop_log))
		HCA_LOG(ERR,
			"port %u Tx queue %u: dropped a packet with data at 0x%" PRIxPTR
			", which is not registered memory; use a mempool or rte_malloc(), or call "
			"rte_extmem_register() and rte_dev_dma_map()",
			txq->info.port_id, txq->info.queue_id, addr);
	txq->counters[HCA_TX_UNREGISTERED]++;
	rte_pktmbuf_free(m);
	return 0;
}

static __rte_cold int
drop_invalid(struct hca_txq *txq, struct rte_mbuf *m, int error)
{
	if (hca_log_due(&txq->info.next_drop_log))
		HCA_LOG(ERR,
			"port %u Tx queue %u: dropped a packet that can never be sent (%u bytes, "
			"%u "
			"segments, ol_flags 0x%" PRIx64 ", headers %u+%u+%u, MSS %u): %s",
			txq->info.port_id, txq->info.queue_id, m->pkt_len, m->nb_segs, m->ol_flags,
			m->l2_len, m->l3_len, m->l4_len, m->tso_segsz,
			error == -ENOTSUP ? "ask only for offloads that the port offers"
					  : "check its lengths against its headers, the MTU and "
					    "nb_seg_max");
	txq->counters[HCA_TX_INVALID]++;
	rte_pktmbuf_free(m);
	return 0;
}

/* Posts a packet or drops it. Returns -ENOSPC, and keeps nothing, if it has to wait. */
static __rte_always_inline int
post_packet(struct hca_txq *txq, struct rte_mbuf *m)
{
	struct hca_sq *sq = &txq->sq;
	unsigned int room = RTE_MIN(hca_txq_free_blocks(txq) * HCA_BLOCK_UNITS, HCA_WQE_MAX_UNITS);
	struct rte_mbuf *seg = m;
	struct hca_tx_plan plan;
	unsigned int units, skip;
	int ret = hca_tx_plan(txq, m, &plan);

	if (unlikely(ret != 0))
		return drop_invalid(txq, m, ret);
	units = hca_head_units(plan.header_len + plan.tag_len);
	if (unlikely(units > room || plan.segs > hca_txq_free_slots(txq)))
		return -ENOSPC;
	if (plan.header_len != 0)
		write_header(sq, m, &plan);
	else
		hca_sq_block(sq, sq->pi)[1].eth = plan.eth;

	skip = plan.header_len;
	for (unsigned int i = 0; i < plan.segs; i++, seg = seg->next) {
		unsigned int skipped = RTE_MIN(skip, (unsigned int)seg->data_len);
		uintptr_t addr = rte_pktmbuf_mtod_offset(seg, uintptr_t, skipped);
		uint32_t len = seg->data_len - skipped;

		skip -= skipped;
		txq->mbufs[(txq->head + i) & txq->mask] = seg;
		/* An empty segment gets no pointer, and one that spans two keys gets two. */
		while (len != 0) {
			uint32_t part;

			if (unlikely(!find_key(txq, addr)) && !register_pool(txq, seg, addr))
				return drop_unregistered(txq, m, addr);
			if (unlikely(units == room))
				return room < HCA_WQE_MAX_UNITS ? -ENOSPC
								: drop_invalid(txq, m, -EINVAL);
			part = (uint32_t)RTE_MIN((uintptr_t)len, txq->key.end - addr);
			hca_point(&hca_sq_unit(sq, sq->pi, units++)->data, addr, part,
				  txq->key.lkey);
			addr += part;
			len -= part;
		}
	}

	txq->last = hca_sq_close_wqe(sq, plan.eth.mss != 0 ? HCA_OP_TSO : HCA_OP_SEND, units);
	txq->head += plan.segs;
	txq->careful_until = txq->head;
	txq->counters[HCA_TX_PACKETS] += plan.frames;
	txq->counters[HCA_TX_BYTES] += plan.len - plan.header_len +
				       (uint64_t)plan.frames * (plan.header_len + plan.tag_len);
	hca_txq_moderate(txq);
	return 0;
}

static __rte_always_inline unsigned int
try_run(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	if (pkts[0]->ol_flags & RTE_MBUF_F_TX_TCP_SEG)
		return 0;
	if (pkts[0]->nb_segs != 1)
		return txq->min_inline == 0 ? hca_tx_chained_run(txq, pkts, n) : 0;
	if (pkts[0]->ol_flags & RTE_MBUF_F_TX_VLAN)
		return hca_tx_tagged_run(txq, pkts, n);
	if (txq->copy)
		return hca_tx_copied_run(txq, pkts, n);
	return txq->pointer_runs ? 0 : hca_tx_headed_run(txq, pkts, n);
}

unsigned int
hca_tx_general(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n)
{
	unsigned int done = try_run(txq, pkts, n);

	if (done != 0)
		return done;
	/* No run takes TSO, so those need not go back to the burst one by one. */
	while (post_packet(txq, pkts[done]) == 0 && ++done < n &&
	       (pkts[done]->ol_flags & RTE_MBUF_F_TX_TCP_SEG) != 0)
		;
	return done;
}
