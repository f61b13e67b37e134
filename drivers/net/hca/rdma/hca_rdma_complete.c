/* SPDX-License-Identifier: BSD-3-Clause */

/* The polling burst: from send CQEs to completions, and sent mbufs back to their pools. */

#include "rdma/hca_rdma.h"

#define FREE_BATCH 64u

void
hca_rdma_free_mbufs(struct rte_pmd_hca_qp *qp, uint32_t first_block, uint32_t end_block)
{
	struct rte_mbuf *batch[FREE_BATCH];
	uint32_t block = first_block;

	while (block != end_block && qp->held != 0) {
		unsigned int count = 0;

		for (; block != end_block && count < FREE_BATCH; block++) {
			struct rte_mbuf **held = &qp->mbufs[block & qp->verbs.sq.mask];

			batch[count] = *held;
			count += *held != NULL;
			*held = NULL;
		}
		qp->held -= count;
		rte_pktmbuf_free_bulk(batch, count);
	}
}

/* The block that a CQE names, as a full counter. All WQEs before it have succeeded. */
static __rte_always_inline uint32_t
completed_block(const struct hca_sq *sq, const struct hca_cqe *cqe)
{
	return sq->ci + (uint16_t)(rte_be_to_cpu_16(cqe->wqe_counter) - sq->ci);
}

static __rte_always_inline void
retire(struct hca_sq *sq, uint32_t block)
{
	sq->ci = block + hca_blocks(hca_ctrl_units(&hca_sq_block(sq, block)->ctrl));
}

/* A device that is being unplugged may yet write a CQE for a WQE that software has flushed. */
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
	const bool removed = __atomic_load_n(&qp->removed, __ATOMIC_ACQUIRE);
	const struct hca_cqe *cqe = hca_cq_slot(&sq->cq, sq->cq.ci);
	const unsigned int kind = hca_cq_kind(&sq->cq, sq->cq.ci);
	uint32_t block = sq->ci, status = RTE_PMD_HCA_REMOVED;
	uint8_t *note;

	if (sq->ci == sq->pi || kind == HCA_CQE_SENT)
		return false;
	if (hca_cqe_ready(kind)) {
		hca_cqe_acquire();
		block = completed_block(sq, cqe);
		status = cqe->syndrome;
		hca_qp_fail(&qp->verbs, cqe->syndrome);
	} else if (removed) {
		stop_reading(&sq->cq);
	} else {
		return false;
	}
	note = &qp->notes[block & sq->mask];
	if (!(*note & HCA_WQE_REPORTED)) {
		if (*next == end)
			return false;
		if (status == RTE_PMD_HCA_FLUSHED &&
		    hca_qp_failure(&qp->verbs) == RTE_PMD_HCA_ABORTED)
			status = RTE_PMD_HCA_ABORTED;
		*(*next)++ = (struct rte_pmd_hca_completion){qp->ids[block & sq->mask], status};
	}
	*note = 0;
	retire(sq, block);
	if (sq->ci != sq->pi && (qp->notes[sq->ci & sq->mask] & HCA_WQE_SECOND_HALF))
		qp->notes[sq->ci & sq->mask] = HCA_WQE_REPORTED;
	if (hca_cqe_ready(kind))
		sq->cq.ci++;
	return true;
}

/*
 * The adapter flushes no WQE that has succeeded. If the last ones did not ask for a CQE, only that
 * of a later WQE can retire them. A ring without room for it has another CQE coming.
 */
static void
post_marker(struct rte_pmd_hca_qp *qp)
{
	struct hca_sq *sq = &qp->verbs.sq;
	struct hca_ctrl_seg *marker;

	if (sq->ci == sq->pi || qp->signalled == sq->pi || hca_sq_free_blocks(sq) == 0 ||
	    hca_cqe_ready(hca_cq_kind(&sq->cq, sq->cq.ci)) ||
	    __atomic_load_n(&qp->removed, __ATOMIC_ACQUIRE))
		return;
	qp->notes[sq->pi & sq->mask] = HCA_WQE_UNASKED | HCA_WQE_REPORTED;
	marker = hca_sq_close_wqe(sq, HCA_OP_NOP, 1);
	marker->flags = HCA_COMPLETE_ALWAYS | qp->next_fence;
	qp->signalled = sq->pi;
	hca_sq_ring(sq, sq->doorbell, marker);
}

/* What follows the successes of a burst, when that is more than to give the CQEs back. */
static __rte_noinline uint16_t
finish_poll(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_completion *completions, uint16_t count,
	    uint16_t taken, uint32_t first_block, bool may_post)
{
	struct rte_pmd_hca_completion *next = completions + taken;
	struct hca_sq *sq = &qp->verbs.sq;

	while (take_failure(qp, &next, completions + count))
		;
	hca_cq_release(&sq->cq, sq->cq.ci);
	hca_rdma_free_mbufs(qp, first_block, sq->ci);
	if (may_post && hca_qp_failure(&qp->verbs) != 0)
		post_marker(qp);
	return (uint16_t)(next - completions);
}

static __rte_always_inline uint16_t
poll_queue(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_completion *completions, uint16_t count,
	   const bool may_post)
{
	struct hca_sq *sq = &qp->verbs.sq;
	const uint32_t first_block = sq->ci;
	unsigned int kind = HCA_CQE_INVALID;
	size_t taken = 0;

	while (sq->ci != sq->pi) {
		uint32_t block;
		uint8_t *note;

		kind = hca_cq_kind(&sq->cq, sq->cq.ci);
		if (kind != HCA_CQE_SENT)
			break;
		hca_cqe_acquire();
		block = completed_block(sq, hca_cq_slot(&sq->cq, sq->cq.ci));
		note = &qp->notes[block & sq->mask];
		if (likely(!(*note & HCA_WQE_UNASKED))) {
			if (taken == count)
				break;
			completions[taken].id = qp->ids[block & sq->mask];
			completions[taken++].status = RTE_PMD_HCA_SUCCESS;
		}
		*note = 0;
		retire(sq, block);
		sq->cq.ci++;
	}
	if (unlikely(kind == HCA_CQE_SEND_ERROR || hca_qp_failure(&qp->verbs) != 0))
		return finish_poll(qp, completions, count, (uint16_t)taken, first_block, may_post);
	if (sq->ci == first_block)
		return 0;
	if (qp->held != 0)
		return finish_poll(qp, completions, count, (uint16_t)taken, first_block, may_post);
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
