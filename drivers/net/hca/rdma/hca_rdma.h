/* SPDX-License-Identifier: BSD-3-Clause */

/* What lies behind the RDMA handles of rte_pmd_hca.h. */

#ifndef HCA_RDMA_H
#define HCA_RDMA_H

#include "hca_atomic.h"
#include "hca_port.h"
#include "rte_pmd_hca.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "hw/hca_wqe_rdma.h"
#include "memory/hca_lkey_cache.h"
#include "verbs/hca_path.h"
#include "verbs/hca_qp.h"
#include "verbs/hca_rkey.h"

#define HCA_RDMA_DEFAULT_DEPTH 256u
#define HCA_REQUEST_FLAGS (RTE_PMD_HCA_SOLICITED | RTE_PMD_HCA_COMPLETE | RTE_PMD_HCA_FENCE)

static_assert(RTE_PMD_HCA_SOLICITED == HCA_SOLICITED && RTE_PMD_HCA_FENCE == HCA_FENCE &&
		      RTE_PMD_HCA_COMPLETE == HCA_COMPLETE_ALWAYS,
	      "a request's flags go into its WQE as they are");
static_assert(RTE_PMD_HCA_LOCAL_WRITE == HCA_LOCAL_WRITE &&
		      RTE_PMD_HCA_REMOTE_READ == HCA_REMOTE_READ &&
		      RTE_PMD_HCA_REMOTE_WRITE == HCA_REMOTE_WRITE &&
		      RTE_PMD_HCA_REMOTE_ATOMIC == HCA_REMOTE_ATOMIC,
	      "and so do its rights");
static_assert((int)RTE_PMD_HCA_RC == HCA_RC && (int)RTE_PMD_HCA_UC == HCA_UC &&
		      (int)RTE_PMD_HCA_UD == HCA_UD && (int)RTE_PMD_HCA_XRC == HCA_XRC,
	      "transports are numbered alike");

struct hca_receives {
	struct hca_receive_ring ring;
	uint32_t pi, ci; /* receives posted, and taken back */
	uint32_t depth;	 /* 0 while none is to be posted */
	uint32_t pointers;
	uint32_t room, last_room; /* of each pointer */
	/* A shared ring's slots that are not posted, as the adapter will follow them. */
	uint16_t head, tail;
	bool linked;
	struct rte_mempool *pool;
	struct rte_mbuf **mbufs; /* `pointers` for each slot, or NULLs */
	struct hca_lkey_cache lkeys;
	struct hca_qp *owner; /* NULL if shared */
	uint64_t no_mbuf;
};

/* Notes on a WQE whose CQE does not simply become a completion for the application. */
enum hca_wqe_note {
	HCA_WQE_UNASKED = 1 << 0,     /* Only a failure is reported. */
	HCA_WQE_SECOND_HALF = 1 << 1, /* It belongs to the same request as the WQE before. */
	/*
	 * Not even a failure is reported: the request's first WQE reported it, or this is the
	 * driver's own NOP.
	 */
	HCA_WQE_REPORTED = 1 << 2,
};

struct rte_pmd_hca_qp {
	struct hca_qp verbs;
	struct hca_ctrl_seg *last; /* the newest WQE */
	bool connected;
	uint8_t next_fence;
	uint32_t max_message;
	uint32_t signalled; /* the end of a WQE that has a CQE coming */
	uint32_t signal_wqebbs;
	uint32_t held; /* mbufs */
	/*
	 * These are indexed by a WQE's first WQEBB. Notes and mbufs are cleared when it is retired.
	 */
	uint64_t *ids;
	uint8_t *notes;
	struct rte_mbuf **mbufs;
	struct hca_lkey_cache lkeys;
	uint32_t ops;	  /* a bit for each that may be posted */
	uint32_t run_ops; /* and for each that may be posted in runs */
	const char *refusal;

	struct hca_receives receives __rte_cache_aligned;

	struct hca_port *port __rte_cache_aligned;
	struct rte_pmd_hca_qp_conf conf; /* with the defaults filled in */
	struct hca_source source;
	uint32_t psn;
	uint16_t port_id;
	bool psn_used;
	RTE_ATOMIC(bool) removed;
	uint32_t mtu;
	uint32_t abort_cause;
	LIST_ENTRY(rte_pmd_hca_qp) next;
};

struct rte_pmd_hca_srq {
	struct hca_receives receives;
	struct hca_port *port;
	bool xrc;
	LIST_ENTRY(rte_pmd_hca_srq) next;
};

struct rte_pmd_hca_region {
	struct hca_rkey rkey;
	enum rte_pmd_hca_window_type window_type; /* 0 for an exposed range */
	struct hca_port *port;
	LIST_ENTRY(rte_pmd_hca_region) next;
};

static __rte_always_inline uint32_t
hca_sq_free_wqebbs(const struct hca_sq *sq)
{
	return sq->mask + 1 - (sq->pi - sq->ci);
}

/* Returns the free WQEBBs that lie before the ring's end. */
static __rte_always_inline uint32_t
hca_sq_contiguous_wqebbs(const struct hca_sq *sq)
{
	return sq->mask + 1 - RTE_MAX(sq->pi - sq->ci, sq->pi & sq->mask);
}

#endif /* HCA_RDMA_H */
