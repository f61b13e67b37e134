/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx queue, and the steps that both of its burst functions take. */

#ifndef HCA_TXQ_H
#define HCA_TXQ_H

#include <rte_mbuf.h>

#include "hca_atomic.h"
#include "hca_port.h"
#include "hca_queue.h"
#include "hca_secondary.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "memory/hca_lkey_cache.h"

#define HCA_TX_MAX_SEGS 40u
/* A completion is asked for after this many mbufs or WQEBBs. */
#define HCA_TX_SIGNAL_EVERY 32u
/* net_mlx5 sends no shorter frame by pointer, so neither do we. */
#define HCA_TX_MIN_POINTED (HCA_L2_INLINE + 1)

/* Beyond this a pointer costs the bus little more, and the CPU much less. */
#define HCA_TX_MAX_COPIED 256u

#define HCA_TX_CHECKSUMS (RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK)
#define HCA_TX_TUNNELLED                                                                       \
	(RTE_MBUF_F_TX_TUNNEL_MASK | RTE_MBUF_F_TX_OUTER_IP_CKSUM | RTE_MBUF_F_TX_OUTER_IPV4 | \
	 RTE_MBUF_F_TX_OUTER_IPV6)
#define HCA_TX_UNSUPPORTED                                                            \
	(RTE_MBUF_F_TX_QINQ | RTE_MBUF_F_TX_UDP_SEG | RTE_MBUF_F_TX_OUTER_UDP_CKSUM | \
	 RTE_MBUF_F_TX_MACSEC | RTE_MBUF_F_TX_SEC_OFFLOAD)
/* The flags that ask for something, as against those that describe the packet. */
#define HCA_TX_REQUESTS                                                                     \
	(HCA_TX_CHECKSUMS | HCA_TX_TUNNELLED | RTE_MBUF_F_TX_VLAN | RTE_MBUF_F_TX_TCP_SEG | \
	 HCA_TX_UNSUPPORTED)
#define HCA_MBUF_ATTACHED (RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT)

/* Where the rings stood when a completion was asked for. */
struct hca_tx_checkpoint {
	uint32_t head, pi;
};

struct hca_txq {
	struct hca_sq sq;
	struct hca_ctrl_seg *last; /* the newest WQE, until the doorbell rings */

	/*
	 * mbufs[] holds each segment from tail to head, and those before sent have
	 * left. Those from careful_until on were seen to be plain, unshared mbufs
	 * of pool, and go back unread.
	 */
	uint32_t head, sent, tail, careful_until;
	uint32_t mask;
	struct rte_mempool *pool;

	/* One for each CQE to come, at that CQE's index. */
	struct hca_tx_checkpoint *checkpoints;
	uint32_t next_checkpoint;
	struct hca_tx_checkpoint signalled; /* the newest */
	uint32_t signal_every, signal_wqebbs;
	uint32_t cleanup_pi; /* after the NOP that tx_done_cleanup last posted */

	RTE_ATOMIC(uint32_t) state; /* enum hca_queue_state */
	uint32_t min_pointed;	    /* the shortest packet for an eMPW of pointers */
	uint32_t max_len;
	struct hca_lkey_cache lkeys;
	uint64_t counters[HCA_TX_COUNTERS];

	uint32_t min_inline;
	uint32_t max_tso;
	bool parses_vxlan, parses_gre; /* without the software parser */
	bool parser_checksum, parser_tso;
	/* Which kind of eMPW ordinary packets go in, if any. */
	bool pointer_runs, copy;
	bool checksum;
	bool fast_free;
	bool spoiled; /* The ring could not be reset, so the next start makes a new one. */

	struct hca_queue_info info;
	struct rte_mbuf *mbufs[] __rte_cache_aligned;
};

static __rte_always_inline unsigned int
hca_txq_free_slots(const struct hca_txq *txq)
{
	return txq->mask + 1 - (txq->head - txq->tail);
}

/* One WQEBB stays free for hca_txq_signal_tail(). */
static __rte_always_inline unsigned int
hca_txq_free_wqebbs(const struct hca_txq *txq)
{
	return RTE_MAX((int)(txq->sq.mask - (txq->sq.pi - txq->sq.ci)), 0);
}

/* The Ethernet segment's checksum flags, or -1 if the requests need more than such flags. */
static __rte_always_inline int
hca_tx_checksum_flags(const struct hca_txq *txq, uint64_t requests)
{
	bool l3 = (requests & RTE_MBUF_F_TX_IP_CKSUM) != 0;
	bool l4 = (requests & RTE_MBUF_F_TX_L4_MASK) != 0;

	if (requests == 0)
		return 0;
	if ((requests & ~(HCA_TX_CHECKSUMS | HCA_TX_TUNNELLED)) != 0 || !txq->checksum ||
	    (requests & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_SCTP_CKSUM)
		return -1;
	if ((requests & HCA_TX_TUNNELLED) == 0)
		return (l3 ? HCA_CSUM_L3 : 0) | (l4 ? HCA_CSUM_L4 : 0);
	return l3 || l4 || (requests & RTE_MBUF_F_TX_OUTER_IP_CKSUM) != 0 ? -1 : 0;
}

/* The newest WQE asks for a completion. */
static __rte_always_inline void
hca_txq_signal(struct hca_txq *txq)
{
	const struct hca_tx_checkpoint checkpoint = {txq->head, txq->sq.pi};

	txq->last->flags = HCA_COMPLETE_ALWAYS;
	txq->signalled = checkpoint;
	txq->checkpoints[txq->next_checkpoint++ & txq->sq.cq.mask] = checkpoint;
}

static __rte_always_inline void
hca_txq_moderate(struct hca_txq *txq)
{
	if (txq->head - txq->signalled.head >= txq->signal_every ||
	    txq->sq.pi - txq->signalled.pi >= txq->signal_wqebbs)
		hca_txq_signal(txq);
}

static __rte_always_inline void
hca_txq_ring(struct hca_txq *txq)
{
	if (txq->last == NULL)
		return;
	hca_sq_ring(&txq->sq,
		    unlikely(hca_is_secondary) ? hca_secondary_doorbell(txq) : txq->sq.doorbell,
		    txq->last);
	txq->last = NULL;
}

#endif /* HCA_TXQ_H */
