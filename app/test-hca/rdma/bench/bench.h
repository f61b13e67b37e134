/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the contenders share. Each is given the same bursts: request i of a burst has the id
 * `first + i`, and moves slot i of the local memory to or from slot i of the remote. Only the last
 * asks for a completion. What does not change between bursts is prepared, and not counted.
 */

#ifndef RDMA_BENCH_H
#define RDMA_BENCH_H

#include <infiniband/verbs.h>

#include <rte_common.h>
#include <rte_debug.h>
#include <rte_pmd_hca.h>

#define MESSAGE_SIZE 64u
#define MAX_BURST 32u
#define DEPTH 256u
#define MEMORY_SIZE ((size_t)MAX_BURST * MESSAGE_SIZE)

/* The profiler counts inside functions of this prefix, and what they call. */
#define COUNTED __attribute__((noinline, aligned(16)))

#define REQUIRE(condition)                                                       \
	do {                                                                     \
		if (!(condition))                                                \
			rte_exit(EXIT_FAILURE, "this failed: %s\n", #condition); \
	} while (0)

enum operation {
	WRITE,
	SEND,
	READ,
};

struct work {
	enum operation operation;
	bool inlined;
	unsigned int burst;
	uint8_t *local; /* in DPDK's memory */
	uint64_t remote;
	uint32_t rkey;
};

struct contender {
	const char *name;
	/* Makes an RC queue pair on port 0, and says where it is. */
	void (*open)(const struct work *work, struct rte_pmd_hca_endpoint *own);
	void (*connect)(const struct rte_pmd_hca_endpoint *peer);
	/* Returns whether the burst was taken. */
	bool (*post)(const struct work *work, uint64_t first);
	/* Returns the id of the one successful completion, or UINT64_MAX. */
	uint64_t (*complete)(void);
	void (*close)(void);
};

extern const struct contender by_driver, by_post_send, by_wr_calls;

/* A verbs RC queue pair without locks. The verbs contenders and the peer each have one. */
struct verbs_end {
	struct ibv_context *context;
	struct ibv_pd *pd, *parent;
	struct ibv_td *td;
	struct ibv_cq_ex *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
};

void verbs_open(struct verbs_end *end, const char *device, void *memory,
		struct rte_pmd_hca_endpoint *own);
void verbs_connect(const struct verbs_end *end, const struct rte_pmd_hca_endpoint *peer);
void verbs_close(const struct verbs_end *end);

#endif
