/* SPDX-License-Identifier: BSD-3-Clause */

/* What lies behind the RDMA handles of rte_pmd_hca.h. */

#ifndef HCA_RDMA_H
#define HCA_RDMA_H

#include "hca_port.h"
#include "verbs/hca_qp.h"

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

/* The last key that a burst looked up. */
struct hca_key_cache {
	struct hca_key key;
	uint32_t version;
	struct hca_memory *memory;
};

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
	struct hca_key_cache keys;
	struct hca_qp *owner; /* NULL if shared */
	uint64_t no_mbuf;
};

/* Why a WQE has a CQE coming that is not simply the application's. */
enum hca_wqe_note {
	HCA_WQE_UNASKED = 1 << 0,     /* only a failure is reported */
	HCA_WQE_SECOND_HALF = 1 << 1, /* of one request with the WQE before */
	HCA_WQE_REPORTED = 1 << 2,    /* not even a failure: that one has spoken, or it is ours */
};

struct rte_pmd_hca_qp {
	struct hca_qp verbs;
	struct hca_ctrl_seg *last; /* the newest WQE */
	bool connected;
	uint8_t next_fence;
	uint32_t max_message;
	uint32_t signalled; /* the end of a WQE that has a CQE coming */
	uint32_t signal_blocks;
	uint32_t held; /* mbufs */
	/* Each at its WQE's first block. Notes and mbufs are cleared when that is retired. */
	uint64_t *ids;
	uint8_t *notes;
	struct rte_mbuf **mbufs;
	struct hca_key_cache keys;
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
	bool removed;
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
	struct hca_remote_key verbs;
	enum rte_pmd_hca_window_type window_type; /* 0 for an exposed range */
	struct hca_port *port;
	LIST_ENTRY(rte_pmd_hca_region) next;
};

static __rte_always_inline uint32_t
hca_sq_free_blocks(const struct hca_sq *sq)
{
	return sq->mask + 1 - (sq->pi - sq->ci);
}

/* Those of them before the ring's end. */
static __rte_always_inline uint32_t
hca_sq_contiguous_blocks(const struct hca_sq *sq)
{
	return sq->mask + 1 - RTE_MAX(sq->pi - sq->ci, sq->pi & sq->mask);
}

/* Call before a burst's first look-up. */
static __rte_always_inline void
hca_key_cache_check(struct hca_key_cache *cache)
{
	uint32_t version = hca_memory_version(cache->memory);

	if (unlikely(version != cache->version)) {
		cache->version = version;
		cache->key = (struct hca_key){0};
	}
}

/* Safe for any address that an application may give. */
static __rte_always_inline bool
hca_key_holds(const struct hca_key *key, uintptr_t addr, uint32_t len)
{
	return addr - key->start < key->end - key->start && addr + len <= key->end;
}

/* hca_rdma_port.c */
bool hca_key_cache_fill(struct hca_key_cache *cache, uintptr_t addr, uint32_t len);
/* Only one that can have RDMA objects now. Logs why not. */
int hca_rdma_find_port(uint16_t port_id, struct hca_port **port);
/* Logs that an argument is wrong, and returns -EINVAL. */
int hca_rdma_invalid(const char *format, ...) __rte_format_printf(1, 2);
/* Zeroed memory on the rings' socket. Logs a failure. */
void *hca_rdma_alloc(const struct hca_port *port, size_t size);
/* Around the making and the destroying of queues: they need keys while there are any. */
int hca_rdma_enter(struct hca_port *port);
void hca_rdma_leave(struct hca_port *port);

/* Leaves the key in cache->key. */
static __rte_always_inline bool
hca_key_cache_find(struct hca_key_cache *cache, uintptr_t addr, uint32_t len)
{
	return likely(hca_key_holds(&cache->key, addr, len)) ||
	       hca_key_cache_fill(cache, addr, len);
}

/* hca_rdma_region.c */
void hca_rdma_drop_region(struct rte_pmd_hca_region *region);

/* hca_rdma_wqe.c */
struct hca_wqe_plan {
	uint32_t opcode; /* with the modifier in its top byte */
	uint32_t immediate;
	uint32_t units;
};

/* Writes all but the control segment, in contiguous room. Returns 0, or sets qp->refusal. */
int hca_rdma_build(struct rte_pmd_hca_qp *qp, const struct rte_pmd_hca_request *request,
		   union hca_unit *wqe, struct hca_wqe_plan *plan);
void hca_rdma_build_invalidation(uint32_t key, union hca_unit *wqe, struct hca_wqe_plan *plan);
void hca_rdma_choose_ops(struct rte_pmd_hca_qp *qp, bool peer_serves_reads);

static inline uint32_t
hca_next_key(uint32_t key)
{
	return (key & ~HCA_KEY_TAG) | ((key + 1) & HCA_KEY_TAG);
}

/* hca_rdma_run.c. Returns the first request that it did not post. */
const struct rte_pmd_hca_request *hca_rdma_post_run(struct rte_pmd_hca_qp *qp,
						    const struct rte_pmd_hca_request *request,
						    const struct rte_pmd_hca_request *end);

/* hca_rdma_complete.c */
/* Retires what the application did not ask to hear of. It posts nothing. */
void hca_rdma_reap(struct rte_pmd_hca_qp *qp);
void hca_rdma_free_mbufs(struct rte_pmd_hca_qp *qp, uint32_t first_block, uint32_t end_block);

/* hca_rdma_receive.c */
/* Checks and completes conf, before the ring is made. The MTU is 0 but for UD. */
int hca_receives_plan(struct hca_port *port, struct rte_pmd_hca_receive_conf *conf,
		      uint32_t datagram_mtu, struct hca_receives *receives);
int hca_receives_init(struct hca_port *port, struct hca_receives *receives);
void hca_receives_fini(struct hca_receives *receives);
void hca_receives_refill(struct hca_receives *receives);
bool hca_receives_hold_message(const struct hca_receives *receives);
/* Once the adapter has let go of them all. */
void hca_receives_clear(struct hca_receives *receives);
void hca_receives_info(const struct hca_receives *receives, struct rte_pmd_hca_receive_info *info);

#endif /* HCA_RDMA_H */
