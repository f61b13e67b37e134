/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Random requests over a bad cable, with failures, aborts from another thread and new connections.
 * Usage: test-rdma soak [CONNECTIONS [SEED]]. The adapter's timers follow real time, so a seed
 * repeats a run only roughly.
 */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_malloc.h>

#include "support/dice.h"
#include "recovery.h"

#define MAX_REQUESTS 400
#define MAX_BURST 24
#define MAX_LENGTH 3000
#define DATAGRAM_LENGTH 1024

static unsigned long connections = 150;
static struct dice dice = {1};
static unsigned long successes, failures, messages;

/* What one connection has seen. A request's id is its index, and a send's immediate too. */
struct ledger {
	const struct rig_pair *pair;
	enum rte_pmd_hca_transport transport;
	struct {
		bool asks, sends, arrived;
		uint32_t length;
	} requests[MAX_REQUESTS];
	uint32_t posted, retired, succeeded;
	uint32_t next_message;
	bool failed;
};

/* The message with id N holds the bytes of source from offset N on. */
static uint8_t *source, *sink;
static uint32_t sink_key;

static struct rte_pmd_hca_request
invent(struct ledger *ledger, uint32_t id, struct rte_pmd_hca_buffer *buffer)
{
	const bool datagram = ledger->transport == RTE_PMD_HCA_UD;
	struct rte_pmd_hca_request request = {
		.op = RTE_PMD_HCA_SEND_IMMEDIATE,
		.flags = dice_one_in(&dice, 4) ? RTE_PMD_HCA_COMPLETE : 0,
		.id = id,
		.immediate = id,
		.remote_address = (uintptr_t)sink,
		.key = sink_key + dice_one_in(&dice, 2 * MAX_REQUESTS),
	};
	uint32_t length = dice_between(&dice, 1, datagram ? DATAGRAM_LENGTH : MAX_LENGTH);

	if (!datagram && dice_one_in(&dice, 2))
		request.op = is_reliable(ledger->transport) && dice_one_in(&dice, 2)
				     ? RTE_PMD_HCA_READ
				     : RTE_PMD_HCA_WRITE;
	if (request.op == RTE_PMD_HCA_READ || dice_one_in(&dice, 3)) {
		*buffer = (struct rte_pmd_hca_buffer){
			request.op == RTE_PMD_HCA_READ ? sink + MAX_LENGTH : source + id, length,
			0};
		request.buffers = buffer;
		request.buffer_count = 1;
	} else if (dice_one_in(&dice, 2)) {
		request.mbuf = rig_mbuf(rig.pool, source + id, length, DICE_PICK(&dice, 500, 2000));
	} else {
		length = request.inline_length = length % 300;
		request.inline_data = source + id;
	}
	ledger->requests[id].asks = request.flags != 0;
	ledger->requests[id].sends = request.op == RTE_PMD_HCA_SEND_IMMEDIATE;
	ledger->requests[id].length = length;
	return rig_addressed(ledger->pair, request);
}

static void
post_some(struct ledger *ledger)
{
	const uint32_t wanted = dice_between(&dice, 1, MAX_BURST);
	const uint16_t count = RTE_MIN(wanted, MAX_REQUESTS - ledger->posted);
	struct rte_pmd_hca_request requests[MAX_BURST];
	struct rte_pmd_hca_buffer buffers[MAX_BURST];
	uint16_t taken;

	for (uint16_t i = 0; i < count; i++)
		requests[i] = invent(ledger, ledger->posted + i, &buffers[i]);
	taken = rte_pmd_hca_qp_post(ledger->pair->near.qp, requests, count);
	assert_true(taken == count || rte_errno == ENOSPC || rte_errno == ENOTCONN);
	ledger->posted += taken;
	while (taken < count)
		rte_pktmbuf_free(requests[taken++].mbuf);
}

/* A request may lack a completion only if it asked for none, and only before the first failure. */
static void
pass_over(struct ledger *ledger, uint32_t end)
{
	for (; ledger->retired < end; ledger->retired++) {
		assert_false(ledger->requests[ledger->retired].asks || ledger->failed);
		ledger->succeeded++;
	}
}

static void
poll_some(struct ledger *ledger)
{
	struct rte_pmd_hca_completion got[MAX_BURST];
	const uint16_t count = rte_pmd_hca_qp_poll(ledger->pair->near.qp, got,
						   DICE_PICK(&dice, 0, 1, 2, MAX_BURST));

	for (uint16_t i = 0; i < count; i++) {
		assert_true(got[i].id >= ledger->retired && got[i].id < ledger->posted);
		pass_over(ledger, got[i].id);
		if (got[i].status == RTE_PMD_HCA_SUCCESS) {
			assert_true(ledger->requests[got[i].id].asks && !ledger->failed);
			ledger->succeeded++;
		} else {
			ledger->failed = true;
		}
		ledger->retired++;
	}
}

static bool
receive_some(struct ledger *ledger)
{
	const struct rig_pair *pair = ledger->pair;
	struct rte_pmd_hca_message got[MAX_BURST];
	const uint16_t count = pair->srq != NULL
				       ? rte_pmd_hca_srq_receive(pair->srq, got, MAX_BURST)
				       : rte_pmd_hca_qp_receive(pair->far.qp, got, MAX_BURST);

	for (uint16_t i = 0; i < count; i++) {
		const uint32_t id = got[i].immediate;

		assert_int_equal(got[i].status, RTE_PMD_HCA_SUCCESS);
		assert_true(id < ledger->posted && ledger->requests[id].sends);
		rig_expect_bytes(got[i].mbuf, source + id, ledger->requests[id].length);
		rte_pktmbuf_free(got[i].mbuf);
		assert_true(id >= ledger->next_message || !is_reliable(ledger->transport));
		ledger->next_message = id + 1;
		ledger->requests[id].arrived = true;
	}
	messages += count;
	return count != 0;
}

static void
act(struct ledger *ledger)
{
	if (dice_one_in(&dice, 2))
		post_some(ledger);
	if (dice_one_in(&dice, 2))
		rig_settle();
	poll_some(ledger);
	if (dice_one_in(&dice, 2))
		receive_some(ledger);
}

static void *
abort_queue(void *qp)
{
	return rte_pmd_hca_qp_abort(qp, 1) == 0 ? NULL : qp;
}

static void
end_connection(struct ledger *ledger)
{
	struct rte_pmd_hca_qp *qp = ledger->pair->near.qp;
	const time_t since = time(NULL);
	pthread_t thread;
	void *error;

	assert_int_equal(pthread_create(&thread, NULL, abort_queue, qp), 0);
	while (info_of(qp).connected)
		act(ledger);
	act(ledger);
	assert_int_equal(pthread_join(thread, &error), 0);
	assert_null(error);
	while (!is_dry(qp)) {
		rig_keep_waiting(since, "end of the completions");
		poll_some(ledger);
	}
	pass_over(ledger, ledger->posted);
	/* Clearing the faults releases a frame that the cable may be holding back. */
	rig_fault("clear");
	rig_settle();
	assert_int_equal(rte_pmd_hca_qp_abort(ledger->pair->far.qp, 0), 0);
	while (receive_some(ledger))
		;
}

static void
run_connection(const struct rig_pair *pair, enum rte_pmd_hca_transport transport)
{
	const uint32_t wanted = dice_between(&dice, 1, MAX_REQUESTS);
	struct ledger ledger = {.pair = pair, .transport = transport};
	const time_t since = time(NULL);

	rig_fault("lose,rate=60,count=0");
	rig_fault("duplicate,rate=60,count=0");
	rig_fault("reorder,rate=60,count=0");
	if (dice_one_in(&dice, 4))
		rig_fault("tx-error,rate=100");
	while (ledger.posted < wanted && info_of(pair->near.qp).connected) {
		assert_true(time(NULL) - since < 60);
		act(&ledger);
	}
	end_connection(&ledger);
	/* Every request up to the last one that succeeded must have arrived. */
	for (uint32_t id = 0; id < RTE_MAX(ledger.succeeded, ledger.next_message); id++)
		assert_true(ledger.requests[id].arrived || !ledger.requests[id].sends ||
			    !is_reliable(transport));
	successes += ledger.succeeded;
	failures += ledger.posted - ledger.succeeded;
}

static void
each_request_ends_once(void **state __rte_unused)
{
	source = rte_malloc(NULL, MAX_LENGTH + MAX_REQUESTS, 0);
	sink = rte_malloc(NULL, 2 * (size_t)MAX_LENGTH, 0);
	assert_true(source != NULL && sink != NULL);
	rig_noise(source, MAX_LENGTH + MAX_REQUESTS);
	sink_key = rte_pmd_hca_region_key(
		rig_expose(rig.ports[FAR], sink, MAX_LENGTH,
			   RTE_PMD_HCA_REMOTE_READ | RTE_PMD_HCA_REMOTE_WRITE));
	for (unsigned long done = 0; done < connections;) {
		struct rte_pmd_hca_qp_conf conf = {.ack_timeout_us = 200};
		struct rig_pair pair;

		conf.transport = dice_below(&dice, RTE_PMD_HCA_XRC + 1);
		conf.depth = DICE_PICK(&dice, 32, 64, 256);
		conf.receive.depth = DICE_PICK(&dice, 3, 16, 64);
		conf.receive.max_length = MAX_LENGTH;
		pair = rig_pair_open(conf);
		for (uint32_t left = dice_between(&dice, 1, 5); left > 0; left--, done++) {
			run_connection(&pair, conf.transport);
			reconnect(&pair);
		}
		rig_pair_close(&pair);
		rig_audit(rig.pool);
	}
	printf("%lu requests succeeded and %lu failed; %lu messages arrived\n", successes, failures,
	       messages);
	assert_true(successes != 0 && failures != 0 && messages != 0);
	rte_free(source);
	rte_free(sink);
}

TEST_SUITE(soak)
{
	const struct CMUnitTest tests[] = {RIG_TEST(each_request_ends_once)};

	if (argc > 1)
		connections = strtoul(argv[1], NULL, 0);
	if (argc > 2)
		dice.state = strtoull(argv[2], NULL, 0);
	return RIG_RUN(tests);
}
