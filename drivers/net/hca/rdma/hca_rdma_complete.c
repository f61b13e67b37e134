/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_atomic.h"
#include "hca_mbuf.h"
#include "hca_port.h"
#include "rte_pmd_hca.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "rdma/hca_rdma.h"
#include "rdma/hca_rdma_complete.h"
#include "verbs/hca_qp.h"

#define FREE_BATCH 64u

void
hca_rdma_free_mbufs(struct rte_pmd_hca_qp *qp, uint32_t first_wqebb, uint32_t end_wqebb)
{
	struct rte_mbuf *batch[FREE_BATCH];
	uint32_t wqebb = first_wqebb;

	while (wqebb != end_wqebb && qp->held != 0) {
		unsigned int count = 0;

		for (; wqebb != end_wqebb && count < FREE_BATCH; wqebb++) {
			struct rte_mbuf **held = &qp->mbufs[wqebb & qp->verbs.sq.mask];

			if (*held != NULL)
				batch[count++] = *held;
			*held = NULL;
		}
		qp->held -= count;
		for (unsigned int i = 0; i < count; i++)
			hca_cut_stale_tail(batch[i]);
		rte_pktmbuf_free_bulk(batch, count);
	}
}

static __rte_always_inline void
retire(struct hca_sq *sq, uint32_t wqebb)
{
	sq->ci = wqebb + hca_wqebbs(hca_ctrl_ds(&hca_sq_wqebb(sq, wqebb)->ctrl));
}

/*
 * Makes the CQ look empty for good. A device that is being unplugged may yet write a CQE for a WQE
 * that software has flushed.
 */
static void
stop_reading(struct hca_cq *cq)
{
	static struct hca_cqe never_ready = {.op_own = HCA_CQE_INVALID};

	cq->cqes = &never_ready;
	cq->mask = 0;
}

/*
 * Retires the next WQE if it has failed, and there is room to report it. Returns whether it did.
 * A device that is gone flushes nothing, so then software does.
 */
static bool
take_failure(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_completion **next,
	     const struct rte_pmd_hca_completion *end)
{
	struct hca_sq *sq = &qp->verbs.sq;
	const bool removed = rte_atomic_load_explicit(&qp->removed, rte_memory_order_acquire);
	const struct hca_cqe *cqe = hca_cq_slot(&sq->cq, sq->cq.ci);
	const unsigned int kind = hca_cq_kind(&sq->cq, sq->cq.ci);
	uint32_t wqebb = sq->ci, status = RTE_PMD_HCA_REMOVED;
	uint8_t *note;

	if (sq->ci == sq->pi || kind == HCA_CQE_SENT)
		return false;
	if (hca_cqe_ready(kind)) {
		hca_cqe_acquire();
		wqebb = hca_sq_completed_wqebb(sq, cqe);
		status = cqe->syndrome;
		hca_qp_fail(&qp->verbs, cqe->syndrome);
	} else if (removed) {
		stop_reading(&sq->cq);
	} else {
		return false;
	}
	note = &qp->notes[wqebb & sq->mask];
	if (!(*note & HCA_WQE_REPORTED)) {
		if (*next == end)
			return false;
		if (status == RTE_PMD_HCA_FLUSHED &&
		    hca_qp_failure(&qp->verbs) == RTE_PMD_HCA_ABORTED)
			status = RTE_PMD_HCA_ABORTED;
		*(*next)++ = (struct rte_pmd_hca_completion){qp->ids[wqebb & sq->mask], status};
	}
	*note = 0;
	retire(sq, wqebb);
	if (sq->ci != sq->pi && (qp->notes[sq->ci & sq->mask] & HCA_WQE_SECOND_HALF))
		qp->notes[sq->ci & sq->mask] = HCA_WQE_REPORTED;
	if (hca_cqe_ready(kind))
		sq->cq.ci++;
	return true;
}

/*
 * The adapter does not flush WQEs that have succeeded. If the last ones asked for no CQE, only the
 * CQE of a later WQE can retire them, so this posts a NOP. A ring that has no room for it has
 * another CQE coming anyway.
 */
static void
post_closing_nop(struct rte_pmd_hca_qp *qp)
{
	struct hca_sq *sq = &qp->verbs.sq;
	struct hca_ctrl_seg *nop;

	if (sq->ci == sq->pi || qp->signalled == sq->pi || hca_sq_free_wqebbs(sq) == 0 ||
	    hca_cqe_ready(hca_cq_kind(&sq->cq, sq->cq.ci)) ||
	    rte_atomic_load_explicit(&qp->removed, rte_memory_order_acquire))
		return;
	qp->notes[sq->pi & sq->mask] = HCA_WQE_UNASKED | HCA_WQE_REPORTED;
	nop = hca_sq_close_wqe(sq, HCA_OP_NOP, 1);
	nop->flags = HCA_COMPLETE_ALWAYS | qp->next_fence;
	qp->signalled = sq->pi;
	hca_sq_ring(sq, sq->doorbell, nop);
}

/* The uncommon end of a poll: it reports failures and frees mbufs. */
static __rte_noinline uint16_t
finish_poll(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_completion *completions, uint16_t count,
	    uint16_t taken, uint32_t first_wqebb, bool may_post)
{
	struct rte_pmd_hca_completion *next = completions + taken;
	struct hca_sq *sq = &qp->verbs.sq;

	while (take_failure(qp, &next, completions + count))
		;
	hca_cq_release(&sq->cq, sq->cq.ci);
	hca_rdma_free_mbufs(qp, first_wqebb, sq->ci);
	if (may_post && hca_qp_failure(&qp->verbs) != 0)
		post_closing_nop(qp);
	return (uint16_t)(next - completions);
}

static __rte_always_inline uint16_t
poll_queue(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_completion *completions, uint16_t count,
	   const bool may_post)
{
	struct hca_sq *sq = &qp->verbs.sq;
	const uint32_t first_wqebb = sq->ci;
	unsigned int kind = HCA_CQE_INVALID;
	size_t taken = 0;

	while (sq->ci != sq->pi) {
		uint32_t wqebb;
		uint8_t *note;

		kind = hca_cq_kind(&sq->cq, sq->cq.ci);
		if (kind != HCA_CQE_SENT)
			break;
		hca_cqe_acquire();
		wqebb = hca_sq_completed_wqebb(sq, hca_cq_slot(&sq->cq, sq->cq.ci));
		note = &qp->notes[wqebb & sq->mask];
		if (likely(!(*note & HCA_WQE_UNASKED))) {
			if (taken == count)
				break;
			completions[taken].id = qp->ids[wqebb & sq->mask];
			completions[taken++].status = RTE_PMD_HCA_SUCCESS;
		}
		*note = 0;
		retire(sq, wqebb);
		sq->cq.ci++;
	}
	if (unlikely(kind == HCA_CQE_SEND_ERROR || hca_qp_failure(&qp->verbs) != 0))
		return finish_poll(qp, completions, count, (uint16_t)taken, first_wqebb, may_post);
	if (sq->ci == first_wqebb)
		return 0;
	if (qp->held != 0)
		return finish_poll(qp, completions, count, (uint16_t)taken, first_wqebb, may_post);
	hca_cq_release(&sq->cq, sq->cq.ci);
	return (uint16_t)taken;
}

HCA_EXPORT uint16_t
rte_pmd_hca_qp_poll(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_completion *completions,
		    uint16_t count)
{
	return poll_queue(qp, completions, count, true);
}

void
hca_rdma_reap(struct rte_pmd_hca_qp *qp)
{
	struct rte_pmd_hca_completion none;

	poll_queue(qp, &none, 0, false);
}
