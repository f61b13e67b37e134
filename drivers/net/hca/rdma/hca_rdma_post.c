/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The posting burst. Runs of like requests with one piece of data go through hca_rdma_run.c, and
 * anything else one by one through hca_rdma_build().
 */

#include <rte_errno.h>

#include "hca_port.h"
#include "rte_pmd_hca.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "hw/hca_wqe_rdma.h"
#include "memory/hca_lkey_cache.h"
#include "rdma/hca_rdma.h"
#include "rdma/hca_rdma_complete.h"
#include "rdma/hca_rdma_run.h"
#include "rdma/hca_rdma_wqe.h"
#include "verbs/hca_qp.h"

#define INVALIDATION_WQEBBS 2u
/* With this many mbufs held, a burst looks whether some have left. */
#define REAP_AT_MBUFS 32u

/* Adds the control segment, and moves the WQE into the ring unless it was built there. */
static __rte_always_inline void
commit(struct rte_pmd_hca_qp *qp, union hca_wqe_seg *wqe, const struct hca_wqe_plan *plan,
       uint8_t flags, uint64_t id)
{
	struct hca_sq *sq = &qp->verbs.sq;
	union hca_wqe_seg *place = hca_sq_wqebb(sq, sq->pi);

	if (!(flags & HCA_FENCE))
		flags |= qp->next_fence;
	qp->next_fence = plan->opcode == HCA_OP_UMR ? HCA_SMALL_FENCE : 0;
	hca_ctrl_write(&wqe->ctrl,
		       hca_sq_ctrl_word(sq, 0, plan->ds) | (uint64_t)plan->opcode << 32);
	wqe->ctrl.flags = flags;
	wqe->ctrl.immediate = rte_cpu_to_be_32(plan->immediate);
	if (unlikely(wqe != place))
		for (unsigned int i = 0; i < plan->ds; i++)
			*hca_sq_seg(sq, sq->pi, i) = wqe[i];
	qp->ids[sq->pi & sq->mask] = id;
	qp->last = &place->ctrl;
	sq->pi += hca_wqebbs(plan->ds);
}

/* Posts the second WQE of a read with invalidate. It always gets a CQE, which clears its note. */
static __rte_noinline void
commit_invalidation(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
		    union hca_wqe_seg *room)
{
	struct hca_wqe_plan plan;

	hca_rdma_build_invalidation(request->buffers->key, room, &plan);
	qp->notes[qp->verbs.sq.pi & qp->verbs.sq.mask] =
		HCA_WQE_SECOND_HALF | (request->flags & RTE_PMD_HCA_COMPLETE ? 0 : HCA_WQE_UNASKED);
	commit(qp, room, &plan, HCA_FENCE | HCA_COMPLETE_ALWAYS, request->id);
}

/* Returns false with rte_errno set, if it cannot be taken. */
static __rte_noinline bool
post_one(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request)
{
	struct hca_sq *sq = &qp->verbs.sq;
	const bool twofold = request->op == RTE_PMD_HCA_READ_INVALIDATE;
	union hca_wqe_seg spare[HCA_WQE_MAX_DS] __rte_aligned(HCA_DS_SIZE);
	union hca_wqe_seg *wqe = hca_sq_wqebb(sq, sq->pi);
	struct hca_wqe_plan plan;
	int ret;

	/*
	 * Near the ring's end, or in a nearly full ring, the WQE is built on the stack. Its
	 * segments then need not wrap, and cannot overwrite WQEs in flight.
	 */
	if (unlikely(hca_sq_contiguous_wqebbs(sq) < hca_wqebbs(HCA_WQE_MAX_DS))) {
		hca_rdma_reap(qp);
		wqe = spare;
	}
	ret = hca_rdma_build(qp, request, wqe, &plan);
	if (ret == 0 &&
	    hca_wqebbs(plan.ds) + twofold * INVALIDATION_WQEBBS > hca_sq_free_wqebbs(sq)) {
		qp->refusal = "the queue is full; poll it, then post the rest";
		ret = -ENOSPC;
	}
	if (unlikely(ret != 0)) {
		rte_errno = -ret;
		return false;
	}
	if (request->mbuf != NULL) {
		qp->mbufs[sq->pi & sq->mask] = request->mbuf;
		qp->held++;
	}
	commit(qp, wqe, &plan, twofold ? request->flags & HCA_FENCE : request->flags, request->id);
	if (unlikely(twofold))
		commit_invalidation(qp, request, spare);
	if (unlikely(request->op == RTE_PMD_HCA_BIND))
		request->window->rkey.value = hca_next_mkey(request->window->rkey.value);
	return true;
}

static __rte_cold uint16_t
refuse_all(struct rte_pmd_hca_qp *qp)
{
	qp->refusal = qp->connected ? "the queue has failed; poll it dry, then connect it again"
				    : "the queue is not connected; connect it first";
	rte_errno = ENOTCONN;
	return 0;
}

/* WQEBBs and mbufs come back only with a CQE, so one is asked for now and then. */
static __rte_always_inline void
ring(struct rte_pmd_hca_qp *qp)
{
	struct hca_sq *sq = &qp->verbs.sq;
	struct hca_ctrl_seg *last = qp->last;

	if (last->flags & HCA_COMPLETE_ALWAYS) {
		qp->signalled = sq->pi;
	} else if (sq->pi - qp->signalled >= qp->signal_wqebbs) {
		last->flags |= HCA_COMPLETE_ALWAYS;
		qp->notes[(size_t)((union hca_wqe_seg *)last - sq->wqes) / HCA_WQEBB_DS] =
			HCA_WQE_UNASKED;
		qp->signalled = sq->pi;
	}
	hca_sq_ring(sq, sq->doorbell, last);
}

HCA_EXPORT uint16_t
rte_pmd_hca_qp_post(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *requests,
		    uint16_t count)
{
	const struct rte_pmd_hca_request *next = requests, *end = requests + count;

	if (unlikely(!qp->connected || hca_qp_failure(&qp->verbs) != 0))
		return refuse_all(qp);
	if (qp->held >= REAP_AT_MBUFS)
		hca_rdma_reap(qp);
	hca_lkey_cache_check(&qp->lkeys);
	while (next != end) {
		const struct rte_pmd_hca_request *after = hca_rdma_post_run(qp, next, end);

		if (after == next && !post_one(qp, after++))
			break;
		next = after;
	}
	if (unlikely(next == requests))
		return 0;
	ring(qp);
	return (uint16_t)(next - requests);
}

HCA_EXPORT const char *
rte_pmd_hca_qp_refusal(const struct rte_pmd_hca_qp *qp)
{
	return qp->refusal;
}
