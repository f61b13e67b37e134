/* SPDX-License-Identifier: BSD-3-Clause */

/* The Tx queue, and the steps that both of its burst functions take. */

#ifndef HCA_TXQ_H
#define HCA_TXQ_H

#include <rte_mbuf.h>

#include "memory/hca_memory.h"
#include "hca_queue.h"
#include "hw/hca_ring.h"

#define HCA_TX_MAX_SEGS 40u
/* A completion is asked for after this many mbufs or blocks. */
#define HCA_TX_SIGNAL_EVERY 32u
/* net_mlx5 sends no shorter frame by pointer, so neither do we. */
#define HCA_TX_MIN_POINTED (HCA_L2_INLINE + 1)

/* Beyond this a pointer costs the bus little more, and the CPU much less. */
#define HCA_TX_MAX_COPIED 256u

#define HCA_TX_CHECKSUMS (RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK)
#define HCA_TX_TUNNELLED (RTE_MBUF_F_TX_TUNNEL_MASK | RTE_MBUF_F_TX_OUTER_IP_CKSUM)
#define HCA_TX_UNSUPPORTED                                                            \
	(RTE_MBUF_F_TX_QINQ | RTE_MBUF_F_TX_UDP_SEG | RTE_MBUF_F_TX_OUTER_UDP_CKSUM | \
	 RTE_MBUF_F_TX_MACSEC | RTE_MBUF_F_TX_SEC_OFFLOAD)
/* The flags that ask for something, as against those that describe the packet. */
#define HCA_TX_REQUESTS                                                                     \
	(HCA_TX_CHECKSUMS | HCA_TX_TUNNELLED | RTE_MBUF_F_TX_VLAN | RTE_MBUF_F_TX_TCP_SEG | \
	 HCA_TX_UNSUPPORTED)
#define HCA_MBUF_ATTACHED (RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT)

/* Where the rings stood when a completion was asked for. */
struct hca_tx_mark {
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
	struct hca_tx_mark *marks;
	uint32_t next_mark;
	struct hca_tx_mark signalled; /* the newest */
	uint32_t signal_every, signal_blocks;
	uint32_t cleanup_pi; /* after the NOP that tx_done_cleanup last posted */

	uint32_t state;	      /* enum hca_queue_state */
	uint32_t min_pointed; /* the shortest packet for an eMPW of pointers */
	uint32_t max_len;
	uint32_t memory_version;
	struct hca_memory *memory;
	struct hca_key key, previous_key;
	uint64_t counters[HCA_TX_COUNTERS];

	const struct rte_mempool *unregistered_pool; /* tried in vain, at this memory_version */
	uint32_t min_inline;
	uint32_t max_tso;
	uint32_t native_tunnels; /* a bit for each hca_tunnel_id() */
	bool parser_checksum, parser_tso;
	/* Which kind of eMPW ordinary packets go in, if any. */
	bool pointer_runs, copy;
	bool checksum;
	bool spoiled; /* The ring could not be reset, so the next start makes a new one. */

	struct hca_queue_info info;
	struct rte_mbuf *mbufs[] __rte_cache_aligned;
};

/* How a packet goes into a WQE of its own. */
struct hca_tx_plan {
	struct hca_eth_seg eth;
	uint32_t len;
	uint32_t segs;
	uint32_t header_len; /* bytes of the packet that go inline */
	uint32_t tag_len;
	uint32_t frames;
	uint32_t outer_udp; /* if not 0, where a UDP header lies whose checksum TSO would spoil */
};

/* hca_tx_offload.c. Returns -EINVAL or -ENOTSUP for a packet that can never be sent. */
int hca_tx_plan(const struct hca_txq *txq, const struct rte_mbuf *m, struct hca_tx_plan *plan);
/* How many packets from the start have tunnels on the UDP ports that the adapter knows. */
unsigned int hca_tx_count_known_ports(struct rte_mbuf *const *pkts, unsigned int n);
uint16_t hca_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t n);

/* hca_tx.c. Takes at least one packet, unless the ring is full. */
unsigned int hca_tx_general(struct hca_txq *txq, struct rte_mbuf **pkts, unsigned int n);
/* Asks for a completion of all that is posted. */
void hca_txq_signal_tail(struct hca_txq *txq);

/* hca_tx_complete.c */
void hca_free_segments(struct rte_mbuf *const *segs, unsigned int count);
void hca_txq_free_careful(struct hca_txq *txq, uint32_t until);
/* Deals with whatever is out of the ordinary. Returns whether packets may be posted. */
bool hca_txq_attend(struct hca_txq *txq);
/* What a burst does with its packets otherwise. */
uint16_t hca_txq_refuse(struct hca_txq *txq, struct rte_mbuf **pkts, uint16_t n);
/* Counts the WQEs from this block on as lost. */
void hca_txq_write_off(struct hca_txq *txq, uint32_t block, enum hca_tx_counter counter);
/* Makes the queue as good as new, once the adapter has been reset or is gone. */
void hca_txq_clear(struct hca_txq *txq);
int hca_tx_done_cleanup(void *queue, uint32_t limit);
int hca_tx_descriptor_status(void *queue, uint16_t offset);

/* hca_secondary.c */
extern bool hca_is_secondary;
volatile uint64_t *hca_secondary_doorbell(const struct hca_txq *txq);

static __rte_always_inline unsigned int
hca_txq_free_slots(const struct hca_txq *txq)
{
	return txq->mask + 1 - (txq->head - txq->tail);
}

/* One block stays free for hca_txq_signal_tail(). */
static __rte_always_inline unsigned int
hca_txq_free_blocks(const struct hca_txq *txq)
{
	return RTE_MAX((int)(txq->sq.mask - (txq->sq.pi - txq->sq.ci)), 0);
}

static __rte_always_inline unsigned int
hca_tunnel_id(uint64_t ol_flags)
{
	return (unsigned int)((ol_flags & RTE_MBUF_F_TX_TUNNEL_MASK) / RTE_MBUF_F_TX_TUNNEL_VXLAN);
}

static __rte_always_inline bool
hca_tx_is_native_tunnel(const struct hca_txq *txq, uint64_t requests)
{
	return (txq->native_tunnels >> hca_tunnel_id(requests) & 1) != 0;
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
	if ((l3 || l4) && !hca_tx_is_native_tunnel(txq, requests))
		return -1;
	return (requests & RTE_MBUF_F_TX_OUTER_IP_CKSUM ? HCA_CSUM_L3 : 0) |
	       (l3 ? HCA_CSUM_INNER_L3 : 0) | (l4 ? HCA_CSUM_INNER_L4 : 0);
}

/* The newest WQE asks for a completion. */
static __rte_always_inline void
hca_txq_signal(struct hca_txq *txq)
{
	const struct hca_tx_mark mark = {txq->head, txq->sq.pi};

	txq->last->flags = HCA_COMPLETE_ALWAYS;
	txq->signalled = mark;
	txq->marks[txq->next_mark++ & txq->sq.cq.mask] = mark;
}

static __rte_always_inline void
hca_txq_moderate(struct hca_txq *txq)
{
	if (txq->head - txq->signalled.head >= txq->signal_every ||
	    txq->sq.pi - txq->signalled.pi >= txq->signal_blocks)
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

/* The block that a CQE names, as a full counter. */
static __rte_always_inline uint32_t
hca_txq_completed_block(const struct hca_txq *txq, const struct hca_cqe *cqe)
{
	return txq->sq.ci + (uint16_t)(rte_be_to_cpu_16(cqe->wqe_counter) - txq->sq.ci);
}

static __rte_always_inline void
hca_txq_free_until(struct hca_txq *txq, uint32_t until)
{
	if (unlikely(txq->careful_until != txq->tail)) {
		hca_txq_free_careful(txq, until);
		if (txq->careful_until != txq->tail)
			return;
	}
	while (txq->tail != until) {
		unsigned int slot = txq->tail & txq->mask;
		unsigned int count = RTE_MIN(until - txq->tail, txq->mask + 1 - slot);

		/* With the usual count a constant, the copy into the cache has no branches. */
		if (count == HCA_TX_SIGNAL_EVERY)
			rte_mempool_put_bulk(txq->pool, (void **)&txq->mbufs[slot],
					     HCA_TX_SIGNAL_EVERY);
		else
			rte_mempool_put_bulk(txq->pool, (void **)&txq->mbufs[slot], count);
		txq->tail += count;
	}
	txq->careful_until = until;
}

/* Learns what has been sent. Returns false if an error CQE follows, and leaves that in place. */
static __rte_always_inline bool
hca_txq_poll(struct hca_txq *txq)
{
	struct hca_cq *cq = &txq->sq.cq;
	unsigned int kind = hca_cq_kind(cq, cq->ci);

	if (kind == HCA_CQE_SENT) {
		struct hca_tx_mark mark;

		do
			kind = hca_cq_kind(cq, ++cq->ci);
		while (kind == HCA_CQE_SENT);
		/* The next poll will look there, and nothing has touched it for a lap. */
		rte_prefetch0(hca_cq_slot(cq, cq->ci + 1));
		hca_cq_release(cq, cq->ci);
		mark = txq->marks[(cq->ci - 1) & cq->mask];
		txq->sq.ci = mark.pi;
		txq->sent = mark.head;
	}
	return !hca_cqe_ready(kind);
}

/* The same, and frees it. */
static __rte_always_inline bool
hca_txq_reap(struct hca_txq *txq)
{
	bool healthy = hca_txq_poll(txq);

	if (txq->tail != txq->sent)
		hca_txq_free_until(txq, txq->sent);
	return healthy;
}

#endif /* HCA_TXQ_H */
