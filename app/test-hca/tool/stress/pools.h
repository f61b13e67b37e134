/* SPDX-License-Identifier: BSD-3-Clause */

/* Every kind of memory that a packet can lie in, and the proof that it all came back. */

#ifndef TEST_HCA_POOLS_H
#define TEST_HCA_POOLS_H

#include <rte_mbuf.h>

/* Each pool is large enough for rings with this many descriptors in all. */
#define POOL_DESCRIPTORS 4096
#define POOL_MBUFS 6143
#define PINNED_BYTES RTE_ALIGN_CEIL((size_t)POOL_MBUFS *RTE_MBUF_DEFAULT_BUF_SIZE, RTE_PGSIZE_64K)

enum pool_kind {
	POOL_PLAIN,
	POOL_SMALL, /* has no cache, and a private area */
	POOL_PINNED,
	POOL_KINDS
};

struct pools {
	struct rte_mempool *pool[POOL_KINDS];
	void *pinned_memory;	   /* PINNED_BYTES, outside DPDK's heap */
	uint32_t external_buffers; /* that are attached; atomic */
};

/* Call pools_free() afterwards, also when this fails. */
int pools_create(struct pools *pools, const char *name);
void pools_free(struct pools *pools);

/* Fails unless each mbuf is free exactly once, and as a free mbuf must be. */
int pools_check_full(const struct pools *pools);

/* Gives an mbuf a buffer from DPDK's heap, or else from the C library's. */
bool pools_attach_external(struct pools *pools, struct rte_mbuf *mbuf, uint16_t len,
			   bool registered);

#endif
