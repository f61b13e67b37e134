/* SPDX-License-Identifier: BSD-3-Clause */

/* A failed queue completes each request once, returns every mbuf, and can be connected again. */

#include <stdio.h>

#include <infiniband/mlx5dv.h>

#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "recovery.h"

#define LENGTH 64
#define MANY 64
#define CAUSE 0xc0ffee
#define EACH_ROOM(room) for (uint16_t room = 1; (room) <= MANY; (room) *= MANY)

enum kind {
	WRITE,
	SEND_MBUF,
	READ_INVALIDATE
};

/* The requests under way when a queue fails. The last ones do not ask for a completion. */
static const struct {
	enum kind kind;
	bool asks;
} mix[] = {
	{WRITE, false},		 {SEND_MBUF, true}, {READ_INVALIDATE, false}, {SEND_MBUF, false},
	{READ_INVALIDATE, true}, {WRITE, true},	    {WRITE, false},	      {SEND_MBUF, false},
};

#define REQUESTS ((unsigned int)RTE_DIM(mix))

/* A pair, and those requests of the mix that its transport has. A request's id is its index. */
struct scene {
	struct rig_pair pair;
	uint8_t *memory;
	struct rte_pmd_hca_region *target, *windows[REQUESTS];
	struct rte_pmd_hca_buffer buffers[REQUESTS];
	struct rte_pmd_hca_request requests[REQUESTS];
};

static void
read_through_window(struct scene *scene, unsigned int i)
{
	scene->windows[i] = rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_LIST);
	rig_post(scene->pair.near.qp,
		 (struct rte_pmd_hca_request){.op = RTE_PMD_HCA_BIND,
					      .flags = RTE_PMD_HCA_COMPLETE,
					      .rights = RTE_PMD_HCA_LOCAL_WRITE,
					      .window = scene->windows[i],
					      .buffers = &scene->buffers[i],
					      .buffer_count = 1});
	rig_expect_completion(scene->pair.near.qp, 0, RTE_PMD_HCA_SUCCESS);
	scene->buffers[i] = (struct rte_pmd_hca_buffer){NULL, LENGTH,
							rte_pmd_hca_region_key(scene->windows[i])};
	scene->requests[i].op = RTE_PMD_HCA_READ_INVALIDATE;
}

static void
open_scene(struct scene *scene, struct rte_pmd_hca_qp_conf conf)
{
	*scene = (struct scene){.pair = rig_pair_open(conf),
				.memory = rte_zmalloc(NULL, 2 * LENGTH, 0)};
	assert_non_null(scene->memory);
	scene->target = rig_expose(rig.ports[FAR], scene->memory + LENGTH, LENGTH,
				   RTE_PMD_HCA_REMOTE_READ | RTE_PMD_HCA_REMOTE_WRITE);
	for (unsigned int i = 0; i < REQUESTS; i++) {
		struct rte_pmd_hca_request *request = &scene->requests[i];

		scene->buffers[i] = (struct rte_pmd_hca_buffer){scene->memory, LENGTH, 0};
		*request = rig_addressed(
			&scene->pair, (struct rte_pmd_hca_request){
					      .flags = mix[i].asks ? RTE_PMD_HCA_COMPLETE : 0,
					      .id = i,
					      .remote_address = (uintptr_t)scene->memory + LENGTH,
					      .key = rte_pmd_hca_region_key(scene->target),
					      .buffers = &scene->buffers[i],
					      .buffer_count = mix[i].kind != SEND_MBUF,
				      });
		if (mix[i].kind == SEND_MBUF)
			request->mbuf =
				rig_mbuf(rig.pool, scene->memory, LENGTH, LENGTH / (i % 3 + 1));
		else if (mix[i].kind == READ_INVALIDATE && is_reliable(conf.transport))
			read_through_window(scene, i);
		else if (conf.transport != RTE_PMD_HCA_UD)
			request->op = RTE_PMD_HCA_WRITE;
	}
}

static void
post_scene(const struct scene *scene)
{
	assert_int_equal(rte_pmd_hca_qp_post(scene->pair.near.qp, scene->requests, REQUESTS),
			 REQUESTS);
}

static void
close_scene(const struct scene *scene)
{
	rig_pair_close(&scene->pair);
	for (unsigned int i = 0; i < REQUESTS; i++)
		assert_int_equal(rte_pmd_hca_region_destroy(scene->windows[i]), 0);
	assert_int_equal(rte_pmd_hca_region_destroy(scene->target), 0);
	rte_free(scene->memory);
	rig_audit(rig.pool);
}

static unsigned int
receives_posted(const struct rig_pair *pair)
{
	struct rte_pmd_hca_receive_info shared = {0};

	if (pair->srq != NULL)
		rte_pmd_hca_srq_info(pair->srq, &shared);
	return shared.posted + info_of(pair->near.qp).receive.posted +
	       info_of(pair->far.qp).receive.posted;
}

/* Requests before `failed` succeed. That one has `status`, and the rest have `rest`. */
static void
expect_outcome(const struct scene *scene, uint16_t room, unsigned int failed,
	       enum rte_pmd_hca_status status, enum rte_pmd_hca_status rest)
{
	struct rte_pmd_hca_qp *qp = scene->pair.near.qp;
	struct rte_pmd_hca_completion got[2 * MANY] = {0};
	struct rte_pmd_hca_message none;
	const time_t since = time(NULL);
	unsigned int count = 0, next = 0;

	while (!is_dry(qp)) {
		uint16_t taken;

		rig_keep_waiting(since, "end of the completions");
		assert_int_equal(rte_pmd_hca_qp_poll(qp, got + count, 0), 0);
		taken = rte_pmd_hca_qp_poll(qp, got + count, room);
		count += taken;
		assert_true(taken <= room && count <= REQUESTS);
	}
	for (unsigned int i = 0; i < REQUESTS; i++) {
		if (i < failed && !mix[i].asks)
			continue;
		assert_true(next < count);
		assert_int_equal(got[next].id, i);
		assert_int_equal(got[next++].status, i < failed	   ? RTE_PMD_HCA_SUCCESS
						     : i == failed ? status
								   : rest);
	}
	assert_int_equal(count, next);
	assert_int_equal(info_of(qp).failure, status);
	assert_int_equal(rte_pmd_hca_qp_post(qp, scene->requests, 1), 0);
	assert_int_equal(rte_errno, ENOTCONN);
	assert_int_equal(rte_pmd_hca_qp_poll(qp, got, MANY), 0);
	assert_int_equal(rte_pmd_hca_qp_receive(qp, &none, 1), 0);
	discard_far_messages(&scene->pair);
	assert_int_equal(rte_mempool_in_use_count(rig.pool), receives_posted(&scene->pair));
}

static void
recover_and_close(const struct scene *scene)
{
	reconnect(&scene->pair);
	assert_int_equal(info_of(scene->pair.near.qp).abort_cause, 0);
	expect_working(&scene->pair);
	close_scene(scene);
}

static void
fail_wqe(enum rte_pmd_hca_transport transport, uint16_t room, unsigned int wqe,
	 unsigned int request)
{
	struct scene scene;
	char fault[64];

	open_scene(&scene, (struct rte_pmd_hca_qp_conf){.transport = transport});
	snprintf(fault, sizeof(fault), "tx-error,syndrome=0x04,after=%u", wqe);
	rig_fault(fault);
	post_scene(&scene);
	expect_outcome(&scene, room, request, RTE_PMD_HCA_PROTECTION_ERROR, RTE_PMD_HCA_FLUSHED);
	assert_true(rig_logged("has failed: local protection error; poll it dry"));
	recover_and_close(&scene);
}

static void
an_error_at_each_wqe(void **state __rte_unused)
{
	EACH_TRANSPORT(transport)
		EACH_ROOM(room) {
			unsigned int wqe = 0;

			for (unsigned int i = 0; i < REQUESTS; i++) {
				fail_wqe(transport, room, wqe++, i);
				if (mix[i].kind == READ_INVALIDATE && is_reliable(transport))
					fail_wqe(transport, room, wqe++, i);
			}
		}
}

static void
a_wrong_key_fails_both_ends(void **state __rte_unused)
{
	EACH_TRANSPORT(transport)
		EACH_ROOM(room) {
			for (unsigned int i = 0; i < REQUESTS && is_reliable(transport); i++) {
				struct scene scene;

				if (mix[i].kind == SEND_MBUF)
					continue;
				open_scene(&scene,
					   (struct rte_pmd_hca_qp_conf){.transport = transport});
				scene.requests[i].key++;
				post_scene(&scene);
				/*
				 * The responder has no receive to complete, so it learns of the
				 * error by an event.
				 */
				await_failure(scene.pair.far.qp, RTE_PMD_HCA_ACCESS_ERROR);
				expect_outcome(&scene, room, i, RTE_PMD_HCA_REMOTE_ACCESS_ERROR,
					       RTE_PMD_HCA_FLUSHED);
				recover_and_close(&scene);
			}
		}
}

static void
retries_are_spent(void **state __rte_unused)
{
	EACH_TRANSPORT(transport)
		EACH_ROOM(room) {
			struct scene scene;

			if (!is_reliable(transport))
				continue;
			open_scene(&scene, (struct rte_pmd_hca_qp_conf){.transport = transport,
									.ack_timeout_us = 8000});
			assert_int_equal(rte_pmd_hca_qp_abort(scene.pair.far.qp, CAUSE), 0);
			post_scene(&scene);
			expect_outcome(&scene, room, 0, RTE_PMD_HCA_RETRIES_SPENT,
				       RTE_PMD_HCA_FLUSHED);
			recover_and_close(&scene);
		}
}

static void
the_receiver_is_never_ready(void **state __rte_unused)
{
	/* The first send takes the only receive. */
	const unsigned int second_send = 3;

	EACH_TRANSPORT(transport)
		EACH_ROOM(room) {
			struct scene scene;

			if (!is_reliable(transport))
				continue;
			open_scene(&scene, (struct rte_pmd_hca_qp_conf){.transport = transport,
									.receive.depth = 1,
									.rnr_retries = 2});
			post_scene(&scene);
			expect_outcome(&scene, room, second_send, RTE_PMD_HCA_RNR_RETRIES_SPENT,
				       RTE_PMD_HCA_FLUSHED);
			assert_true(info_of(scene.pair.far.qp).connected);
			recover_and_close(&scene);
		}
}

static void
abort_scene(enum rte_pmd_hca_transport transport, uint16_t room, bool after_success)
{
	struct scene scene;

	open_scene(&scene, (struct rte_pmd_hca_qp_conf){.transport = transport});
	post_scene(&scene);
	if (after_success)
		rig_settle();
	assert_int_equal(rte_pmd_hca_qp_abort(scene.pair.near.qp, CAUSE), 0);
	assert_int_equal(rte_pmd_hca_qp_abort(scene.pair.near.qp, CAUSE + 1), 0);
	expect_outcome(&scene, room, after_success ? REQUESTS : 0, RTE_PMD_HCA_ABORTED,
		       RTE_PMD_HCA_ABORTED);
	assert_int_equal(info_of(scene.pair.near.qp).abort_cause, CAUSE);
	assert_int_equal(info_of(scene.pair.near.qp).receive.posted, 0);
	recover_and_close(&scene);
}

static void
an_abort_ends_what_is_under_way(void **state __rte_unused)
{
	EACH_TRANSPORT(transport)
		EACH_ROOM(room)
			abort_scene(transport, room, false);
}

/*
 * The adapter has nothing to flush, and wrote no CQE for the last requests, which asked for none.
 */
static void
an_abort_follows_silent_successes(void **state __rte_unused)
{
	EACH_TRANSPORT(transport)
		EACH_ROOM(room)
			abort_scene(transport, room, true);
}

static void
a_ring_of_any_fill_connects_again_without_a_poll(void **state __rte_unused)
{
	const struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.depth = 32});

	for (uint32_t fill = 1; fill <= pair.near.blocks; fill++) {
		for (uint32_t i = 0; i < fill; i++)
			rig_post(pair.near.qp,
				 (struct rte_pmd_hca_request){
					 .mbuf = rig_mbuf(rig.pool, &i, sizeof(i), LENGTH)});
		rig_settle();
		assert_int_equal(discard_far_messages(&pair), fill);
		reconnect(&pair);
		assert_int_equal(rte_mempool_in_use_count(rig.pool), receives_posted(&pair));
	}
	expect_working(&pair);
}

static void
a_message_is_too_long(void **state __rte_unused)
{
	static const uint8_t bytes[201];

	EACH_TRANSPORT(transport) {
		const struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){
			.transport = transport, .receive.max_length = sizeof(bytes) - 1});
		struct rte_pmd_hca_message message;

		rig_post(pair.near.qp,
			 rig_addressed(&pair, (struct rte_pmd_hca_request){
						      .flags = RTE_PMD_HCA_COMPLETE,
						      .inline_data = bytes,
						      .inline_length = sizeof(bytes)}));
		rig_expect_completion(pair.near.qp, 0,
				      is_reliable(transport) ? RTE_PMD_HCA_INVALID_REQUEST
							     : RTE_PMD_HCA_SUCCESS);
		message = rig_far_message(&pair);
		assert_int_equal(message.status, RTE_PMD_HCA_LENGTH_ERROR);
		assert_null(message.mbuf);
		assert_int_equal(discard_far_messages(&pair), 0);
		if (pair.srq == NULL) {
			assert_int_equal(info_of(pair.far.qp).failure, RTE_PMD_HCA_LENGTH_ERROR);
			assert_int_equal(info_of(pair.far.qp).receive.posted, 0);
		}
		reconnect(&pair);
		expect_working(&pair);
		rig_pair_close(&pair);
		rig_audit(rig.pool);
	}
}

static void
the_device_dies(void **state __rte_unused)
{
	EACH_TRANSPORT(transport)
		EACH_ROOM(room) {
			struct rte_pmd_hca_endpoint far;
			struct rte_pmd_hca_qp *qp;
			struct scene scene;

			open_scene(&scene, (struct rte_pmd_hca_qp_conf){.transport = transport});
			post_scene(&scene);
			rig_fault("die,port=0");
			await_failure(scene.pair.near.qp, RTE_PMD_HCA_REMOVED);
			/* The abort waits for the event thread to finish. */
			assert_int_equal(rte_pmd_hca_qp_abort(scene.pair.near.qp, CAUSE), 0);
			expect_outcome(&scene, room, 0, RTE_PMD_HCA_REMOVED, RTE_PMD_HCA_REMOVED);
			assert_int_equal(info_of(scene.pair.near.qp).receive.posted, 0);
			rte_pmd_hca_qp_endpoint(scene.pair.far.qp, &far);
			assert_int_equal(
				rte_pmd_hca_qp_connect(scene.pair.near.qp,
						       transport == RTE_PMD_HCA_UD ? NULL : &far),
				-EIO);
			assert_int_equal(rte_pmd_hca_qp_create(rig.ports[NEAR],
							       &(struct rte_pmd_hca_qp_conf){0},
							       &qp),
					 -EIO);
			assert_true(rig_logged("reset or close the port"));
			close_scene(&scene);
			assert_int_equal(rte_eth_dev_reset(rig.ports[NEAR]), 0);
		}
}

/* Linux reports an unplugging before it stops the queues. The model does not, so this hides a CQE.
 */
static void
a_completion_comes_after_software_has_flushed(void **state __rte_unused)
{
	const struct rte_pmd_hca_qp_conf conf = {0};
	const struct rig_end near = rig_create(rig.ports[NEAR], &conf);
	struct mlx5_cqe64 *cqe = (struct mlx5_cqe64 *)near.cqes;
	const uint8_t empty = cqe->op_own;
	struct rte_pmd_hca_completion completion;
	uint8_t written;

	rig_connect(near.qp, rig_create(rig.ports[FAR], &conf).qp);
	for (uint64_t id = 0; id < 2; id++)
		rig_post(near.qp,
			 (struct rte_pmd_hca_request){.op = RTE_PMD_HCA_WRITE,
						      .flags = id == 0 ? RTE_PMD_HCA_COMPLETE : 0,
						      .id = id});
	rig_settle();
	written = cqe->op_own;
	assert_int_not_equal(written, empty);
	cqe->op_own = empty;
	rig_fault("die,port=0");
	await_failure(near.qp, RTE_PMD_HCA_REMOVED);
	rig_expect_completion(near.qp, 0, RTE_PMD_HCA_REMOVED);
	cqe->op_own = written;
	rig_expect_completion(near.qp, 1, RTE_PMD_HCA_REMOVED);
	assert_int_equal(rte_pmd_hca_qp_poll(near.qp, &completion, 1), 0);
	assert_true(is_dry(near.qp));
}

/* An unplugged device never comes back, so this test must run last. */
static void
the_device_is_unplugged(void **state __rte_unused)
{
	struct scene scene;

	open_scene(&scene, (struct rte_pmd_hca_qp_conf){0});
	post_scene(&scene);
	rig_fault("unplug,port=0");
	await_failure(scene.pair.near.qp, RTE_PMD_HCA_REMOVED);
	assert_int_equal(rte_pmd_hca_qp_abort(scene.pair.near.qp, CAUSE), 0);
	expect_outcome(&scene, 1, 0, RTE_PMD_HCA_REMOVED, RTE_PMD_HCA_REMOVED);
	assert_string_equal(rte_pmd_hca_status_name(RTE_PMD_HCA_REMOVED), "device removed");
	close_scene(&scene);
}

static void
connecting_waits_for_failure_and_for_the_application(void **state __rte_unused)
{
	const struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){0});
	struct rte_pmd_hca_endpoint near, far;

	rte_pmd_hca_qp_endpoint(pair.near.qp, &near);
	rte_pmd_hca_qp_endpoint(pair.far.qp, &far);
	assert_int_equal(rte_pmd_hca_qp_connect(pair.near.qp, &far), -EISCONN);
	assert_true(rig_logged("abort it first"));
	expect_working(&pair);

	rig_post(pair.near.qp,
		 (struct rte_pmd_hca_request){.flags = RTE_PMD_HCA_COMPLETE, .id = 1});
	rig_settle();
	rig_post(pair.near.qp, (struct rte_pmd_hca_request){.id = 2});
	assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 0), 0);
	assert_int_equal(rte_pmd_hca_qp_abort(pair.far.qp, 0), 0);
	assert_int_equal(rte_pmd_hca_qp_connect(pair.near.qp, &far), -EBUSY);
	rig_expect_completion(pair.near.qp, 1, RTE_PMD_HCA_SUCCESS);
	assert_int_equal(rte_pmd_hca_qp_connect(pair.near.qp, &far), -EBUSY);
	rig_expect_completion(pair.near.qp, 2, RTE_PMD_HCA_ABORTED);
	assert_int_equal(rte_pmd_hca_qp_connect(pair.far.qp, &near), -EBUSY);
	assert_true(rig_logged("take them, then connect it"));
	assert_int_equal(discard_far_messages(&pair), 1);

	/* The old endpoint records stay valid until someone asks for new ones. */
	assert_int_equal(rte_pmd_hca_qp_connect(pair.near.qp, &far), 0);
	assert_int_equal(rte_pmd_hca_qp_connect(pair.far.qp, &near), 0);
	expect_working(&pair);
}

static void
a_failure_renews_the_record_once(void **state __rte_unused)
{
	const struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){0});
	struct rte_pmd_hca_endpoint first, renewed, again;
	unsigned int changes = 0;

	/* A random PSN may repeat once, but hardly twice. */
	for (int i = 0; i < 3; i++) {
		rte_pmd_hca_qp_endpoint(pair.near.qp, &first);
		assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 0), 0);
		rte_pmd_hca_qp_endpoint(pair.near.qp, &renewed);
		reconnect(&pair);
		rte_pmd_hca_qp_endpoint(pair.near.qp, &again);
		assert_memory_equal(&renewed, &again, sizeof(again));
		assert_int_equal(renewed.qpn, first.qpn);
		changes += renewed.psn != first.psn;
		expect_working(&pair);
	}
	assert_true(changes >= 2);
}

/* Opens a pair whose far end receives on srq. The rig then looks there for messages, as for XRC. */
static struct rig_pair
open_on_shared(struct rte_pmd_hca_srq *srq, enum rte_pmd_hca_transport transport)
{
	struct rte_pmd_hca_qp_conf conf = {.transport = transport};
	struct rig_pair pair = {.near = rig_create(rig.ports[NEAR], &conf), .srq = srq};

	conf.srq = transport != RTE_PMD_HCA_XRC ? srq : NULL;
	pair.far = rig_create(rig.ports[FAR], &conf);
	rig_connect(pair.near.qp, pair.far.qp);
	return pair;
}

static void
end_in_mid_message(struct rte_pmd_hca_srq *srq, enum rte_pmd_hca_transport transport, bool destroy)
{
	static const uint8_t two_packets[2000];
	const struct rig_pair pair = open_on_shared(srq, transport);
	struct rte_pmd_hca_message message;

	rig_fault("lose,port=0,dir=tx,after=1,count=0");
	rig_post(pair.near.qp,
		 rig_addressed(&pair, (struct rte_pmd_hca_request){
					      .mbuf = rig_mbuf(rig.pool, two_packets,
							       sizeof(two_packets), UINT16_MAX)}));
	rig_settle();
	rte_pmd_hca_qp_destroy(pair.near.qp);
	if (!destroy)
		assert_int_equal(rte_pmd_hca_qp_abort(pair.far.qp, 0), 0);
	else
		rte_pmd_hca_qp_destroy(pair.far.qp);
	rig_fault("clear");
	rig_settle();
	assert_int_equal(rte_pmd_hca_srq_receive(srq, &message, 1), 0);
	if (!destroy)
		rte_pmd_hca_qp_destroy(pair.far.qp);
}

/* The shared queue has one receive, so the other queue pair would starve if it were lost. */
static void
a_shared_queue_gets_a_half_filled_receive_back(void **state __rte_unused)
{
	const struct rte_pmd_hca_receive_conf conf = {.pool = rig.pool, .depth = 1};

	EACH_TRANSPORT(transport) {
		struct rte_pmd_hca_srq *srq;
		struct rig_pair other;

		if (transport == RTE_PMD_HCA_UD)
			continue;
		assert_int_equal(rte_pmd_hca_srq_create(rig.ports[FAR], &conf,
							transport == RTE_PMD_HCA_XRC, &srq),
				 0);
		other = open_on_shared(srq, transport);
		for (int destroy = 0; destroy <= 1; destroy++) {
			end_in_mid_message(srq, transport, destroy);
			expect_working(&other);
		}
		reconnect(&other);
		expect_working(&other);
		if (transport != RTE_PMD_HCA_XRC) {
			assert_int_equal(rte_pmd_hca_srq_destroy(srq), -EBUSY);
			assert_true(rig_logged("destroy it first"));
		}
		rig_pair_close(&other);
		rig_audit(rig.pool);
	}
}

TEST_SUITE(failure)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_error_at_each_wqe),
		RIG_TEST(a_wrong_key_fails_both_ends),
		RIG_TEST(retries_are_spent),
		RIG_TEST(the_receiver_is_never_ready),
		RIG_TEST(an_abort_ends_what_is_under_way),
		RIG_TEST(an_abort_follows_silent_successes),
		RIG_TEST(a_ring_of_any_fill_connects_again_without_a_poll),
		RIG_TEST(a_message_is_too_long),
		RIG_TEST(connecting_waits_for_failure_and_for_the_application),
		RIG_TEST(a_failure_renews_the_record_once),
		RIG_TEST(a_shared_queue_gets_a_half_filled_receive_back),
		RIG_TEST(the_device_dies),
		RIG_TEST(a_completion_comes_after_software_has_flushed),
		RIG_TEST(the_device_is_unplugged),
	};

	return RIG_RUN(tests);
}
