/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench.h"

static struct rte_pmd_hca_qp *qp;
static struct rte_pmd_hca_request requests[MAX_BURST];
static struct rte_pmd_hca_buffer buffers[MAX_BURST];

static void
open_queue(const struct work *work, struct rte_pmd_hca_endpoint *own)
{
	static const uint8_t ops[] = {
		[WRITE] = RTE_PMD_HCA_WRITE, [SEND] = RTE_PMD_HCA_SEND, [READ] = RTE_PMD_HCA_READ};
	const struct rte_pmd_hca_qp_conf conf = {.transport = RTE_PMD_HCA_RC, .depth = DEPTH};

	REQUIRE(rte_pmd_hca_qp_create(0, &conf, &qp) == 0);
	rte_pmd_hca_qp_endpoint(qp, own);
	for (unsigned int i = 0; i < work->burst; i++) {
		buffers[i].length = MESSAGE_SIZE;
		requests[i] = (struct rte_pmd_hca_request){
			.op = ops[work->operation],
			.flags = i + 1 == work->burst ? RTE_PMD_HCA_COMPLETE : 0,
			.inline_length = work->inlined ? MESSAGE_SIZE : 0,
			.buffer_count = !work->inlined,
			.buffers = &buffers[i],
			.key = work->rkey,
		};
	}
}

static void
connect_queue(const struct rte_pmd_hca_endpoint *peer)
{
	REQUIRE(rte_pmd_hca_qp_connect(qp, peer) == 0);
}

static __rte_always_inline void
fill(const struct work work, uint64_t first, const bool remote, const bool inlined)
{
	for (size_t i = 0; i < work.burst; i++) {
		requests[i].id = first + i;
		if (inlined)
			requests[i].inline_data = work.local + i * MESSAGE_SIZE;
		else
			buffers[i].addr = work.local + i * MESSAGE_SIZE;
		if (remote)
			requests[i].remote_address = work.remote + i * MESSAGE_SIZE;
	}
}

static COUNTED bool
counted_post(const struct work *work, uint64_t first)
{
	const bool remote = work->operation != SEND;

	if (work->inlined)
		remote ? fill(*work, first, true, true) : fill(*work, first, false, true);
	else
		remote ? fill(*work, first, true, false) : fill(*work, first, false, false);
	return rte_pmd_hca_qp_post(qp, requests, (uint16_t)work->burst) == work->burst;
}

static COUNTED uint64_t
counted_complete(void)
{
	struct rte_pmd_hca_completion done;

	if (rte_pmd_hca_qp_poll(qp, &done, 1) != 1 || done.status != RTE_PMD_HCA_SUCCESS)
		return UINT64_MAX;
	return done.id;
}

static void
close_queue(void)
{
	rte_pmd_hca_qp_destroy(qp);
}

const struct contender by_driver = {"net_hca",	  open_queue,	    connect_queue,
				    counted_post, counted_complete, close_queue};
