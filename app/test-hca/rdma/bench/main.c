/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * hca-rdma-bench posts the same RDMA requests through net_hca and through verbs, for a profiler to
 * count. It runs under hca-sim --lockstep, with EAL's arguments for a port on mlx5_0, and prints a
 * line for each call of bench_block().
 */

#include <rte_eal.h>
#include <rte_malloc.h>
#include <rte_random.h>

#include "support/callgrind.h"
#include "bench.h"
#include "hca_sim.h"

/* This makes whole laps of every ring, so each contender wraps as often as in a long run. */
#define REQUESTS (2 * DEPTH)

static struct verbs_end far;
static uint8_t remote[MEMORY_SIZE];

static void
post_receives(unsigned int count)
{
	for (size_t i = 0; i < count; i++) {
		struct ibv_sge buffer = {(uintptr_t)remote + i * MESSAGE_SIZE, MESSAGE_SIZE,
					 far.mr->lkey};
		struct ibv_recv_wr receive = {.sg_list = &buffer, .num_sge = 1}, *refused;

		REQUIRE(ibv_post_recv(far.qp, &receive, &refused) == 0);
	}
}

/* A figure counts only if every burst moved its bytes. */
static void
run_burst(const struct contender *contender, const struct work *work, uint64_t first)
{
	const size_t size = (size_t)work->burst * MESSAGE_SIZE;
	const unsigned int receives = work->operation == SEND ? work->burst : 0;
	struct ibv_wc received[MAX_BURST];

	for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
		uint64_t noise = rte_rand();

		memcpy((work->operation == READ ? remote : work->local) + i, &noise, sizeof(noise));
	}
	post_receives(receives);
	REQUIRE(contender->post(work, first));
	while (hca_sim_step() != 0)
		;
	REQUIRE(contender->complete() == first + work->burst - 1);
	REQUIRE(ibv_poll_cq(ibv_cq_ex_to_cq(far.cq), MAX_BURST, received) == (int)receives);
	REQUIRE(memcmp(work->local, remote, size) == 0);
}

/* The profiler writes a profile after each call. */
static COUNTED void
bench_block(const struct contender *contender, const struct work *work, unsigned int requests)
{
	static const char *const names[] = {[WRITE] = "write", [SEND] = "send", [READ] = "read"};

	for (unsigned int first = 0; first < requests; first += work->burst)
		run_burst(contender, work, first);
	printf("{\"contender\": \"%s\", \"operation\": \"%s\", \"inline\": %s, \"burst\": %u, "
	       "\"requests\": %u, \"warm_up\": %s}\n",
	       contender->name, names[work->operation], work->inlined ? "true" : "false",
	       work->burst, requests, requests != REQUESTS ? "true" : "false");
}

static void
measure(struct work work)
{
	static const struct contender *const contenders[] = {&by_post_send, &by_wr_calls,
							     &by_driver};

	for (size_t i = 0; i < RTE_DIM(contenders); i++) {
		struct rte_pmd_hca_endpoint here, there;

		verbs_open(&far, "mlx5_1", remote, &there);
		work.remote = (uintptr_t)remote;
		work.rkey = far.mr->rkey;
		contenders[i]->open(&work, &here);
		verbs_connect(&far, &here);
		contenders[i]->connect(&there);
		/*
		 * This block warms up: the first call of a library's function also pays for its
		 * look-up.
		 */
		bench_block(contenders[i], &work, MAX_BURST);
		bench_block(contenders[i], &work, REQUESTS);
		contenders[i]->close();
		verbs_close(&far);
	}
}

int
main(int argc, char **argv)
{
	static const struct work kinds[] = {
		{.operation = WRITE},
		{.operation = SEND},
		{.operation = READ},
		{.operation = WRITE, .inlined = true},
		{.operation = SEND, .inlined = true},
	};
	uint8_t *local;

	if (!hca_sim_present())
		rte_exit(EXIT_FAILURE,
			 "this needs hca-sim --lockstep; use devtools/bench.sh rdma\n");
	REQUIRE(rte_eal_init(argc, argv) >= 0);
	local = rte_malloc(NULL, MEMORY_SIZE, 0);
	REQUIRE(local != NULL);
	callgrind_follow(true);
	for (size_t i = 0; i < 2 * RTE_DIM(kinds); i++) {
		struct work work = kinds[i / 2];

		work.local = local;
		work.burst = i % 2 == 0 ? 1 : MAX_BURST;
		measure(work);
	}
	callgrind_follow(false);
	rte_free(local);
	return rte_eal_cleanup();
}
