/* SPDX-License-Identifier: BSD-3-Clause */

/* The requester's rules, one by one. Syndromes are spelt as on the wire. */

#include <errno.h>

#include "pair.h"

static unsigned int
lose_all(void)
{
	unsigned int frames = 0;

	while (pull(&a))
		frames++;
	return frames;
}

TEST(long_messages_ask_for_acks_and_pause_at_the_window)
{
	pair_start(ROCE_RC);
	post(ROCE_OP_WRITE, 300 * MTU);
	for (int i = 1; i <= ROCE_WINDOW; i++) {
		assert_true(pull(&a));
		assert_int_equal(a.packet.ack_request, i % 16 == 0);
	}
	assert_false(pull(&a));
	now = 5;
	ANSWER(0x1f, 15);
	assert_int_equal(roce_qp_deadline(a.qp), 5 + TIMEOUT_NS);
	assert_int_equal(lose_all(), 16);
}

TEST(credits_hold_sends)
{
	pair_start(ROCE_RC);
	post(ROCE_OP_WRITE, 1);
	for (int i = 0; i < 20; i++)
		post(i % 2 ? ROCE_OP_SEND : ROCE_OP_WRITE_IMMEDIATE, 1);
	assert_int_equal(lose_all(), 2);
	INJECT(&a, .opcode = ROCE_ACKNOWLEDGE, .psn = PSN(1), .msn = 2, .syndrome = 2);
	assert_int_equal(lose_all(), 3);
	/* An older ACK and one for an unsent PSN are ignored. A repeat of the latest counts. */
	ANSWER(0x1f, 0);
	ANSWER(0x1f, 5);
	assert_int_equal(lose_all(), 0);
	INJECT(&a, .opcode = ROCE_ACKNOWLEDGE, .psn = PSN(1), .msn = 2, .syndrome = 5);
	assert_int_equal(lose_all(), 4);
	ANSWER(0x1f, 1);
	assert_int_equal(lose_all(), 12);
	assert_int_equal(a.sent_count, 2);
}

TEST(reads_fences_and_local_requests_wait)
{
	pair_start(ROCE_RC);
	for (int i = 0; i < 5; i++)
		post(ROCE_OP_READ, 0);
	post_request(&a, (struct roce_request){.operation = ROCE_OP_WRITE, .fenced = true}, 0, 1);
	post(ROCE_OP_LOCAL, 0);
	post(ROCE_OP_WRITE, 1);
	assert_int_equal(lose_all(), 4);
	for (int i = 0; i < 5; i++) {
		INJECT(&a, .opcode = ROCE_READ_ONLY, .psn = PSN(i));
		assert_int_equal(lose_all(), i == 0 || i == 4);
	}
	assert_int_equal(a.executed, 0);
	ANSWER(0x1f, 5);
	EXPECT(&a, ROCE_WRITE_ONLY, 6);
	assert_int_equal(a.executed, 1);
}

TEST(a_gap_resumes_a_read_once)
{
	pair_start(ROCE_RC);
	post(ROCE_OP_READ, 3 * MTU);
	post(ROCE_OP_WRITE, 1);
	lose_all();
	INJECT(&a, .opcode = ROCE_READ_FIRST, .psn = PSN(0), .length = MTU);
	INJECT(&a, .opcode = ROCE_READ_LAST, .psn = PSN(2), .length = MTU);
	EXPECT(&a, ROCE_READ_REQUEST, 1);
	assert_int_equal(a.packet.address, MTU);
	assert_int_equal(a.packet.total_length, 2 * MTU);
	EXPECT(&a, ROCE_WRITE_ONLY, 3);
	ANSWER(0x1f, 3);
	assert_false(pull(&a));
	assert_int_equal(a.sent_count, 0);
	INJECT(&a, .opcode = ROCE_READ_MIDDLE, .psn = PSN(1), .length = MTU);
	INJECT(&a, .opcode = ROCE_READ_LAST, .psn = PSN(2), .length = MTU);
	assert_int_equal(a.sent_count, 1);
	assert_int_equal(a.sent[0].status, ROCE_SUCCESS);
}

TEST(only_progress_refills_retries)
{
	pair_start(ROCE_RC);
	post(ROCE_OP_WRITE, 3 * MTU);
	lose_all();
	for (int i = 0; i < 14; i++) {
		ANSWER(0x60, i / 7);
		assert_int_equal(lose_all(), 3 - i / 7);
	}
	ANSWER(0x60, 1);
	assert_int_equal(a.sent[0].status, ROCE_RETRIES_SPENT);
}

TEST(rnr_waits_by_its_code_and_spends_its_own_count)
{
	static const uint32_t microseconds[][2] = {{0, 655360}, {1, 10}, {5, 60}, {31, 491520}};

	pair_create(ROCE_RC);
	a.attributes.rnr_retry = COUNT(microseconds);
	a.attributes.retry_count = a.attributes.timeout = 0;
	pair_connect();
	post(ROCE_OP_SEND, 1);
	for (size_t i = 0; i < COUNT(microseconds); i++) {
		EXPECT(&a, ROCE_SEND_ONLY, 0);
		assert_int_equal(roce_qp_deadline(a.qp), ROCE_NEVER);
		ANSWER(0x20 + microseconds[i][0], 0);
		ANSWER(0x20 + microseconds[i][0], 0);
		now += microseconds[i][1] * 1000 - 1;
		assert_false(pull(&a));
		now++;
	}
	EXPECT(&a, ROCE_SEND_ONLY, 0);
	ANSWER(0x21, 0);
	assert_int_equal(a.sent[0].status, ROCE_RNR_RETRIES_SPENT);
}

TEST(fatal_responses_name_the_request)
{
	static const struct {
		struct roce_packet packet;
		enum roce_status status;
	} cases[] = {
		{{.opcode = ROCE_ACKNOWLEDGE, .syndrome = 0x61}, ROCE_REMOTE_INVALID_REQUEST},
		{{.opcode = ROCE_ACKNOWLEDGE, .syndrome = 0x62}, ROCE_REMOTE_ACCESS_ERROR},
		{{.opcode = ROCE_ACKNOWLEDGE, .syndrome = 0x63}, ROCE_REMOTE_OPERATION_ERROR},
		{{.opcode = ROCE_READ_ONLY, .length = 9}, ROCE_BAD_RESPONSE},
		{{.opcode = ROCE_READ_FIRST, .length = 8}, ROCE_BAD_RESPONSE},
		{{.opcode = ROCE_READ_LAST, .length = 8}, ROCE_BAD_RESPONSE},
		{{.opcode = ROCE_ATOMIC_ACKNOWLEDGE}, ROCE_BAD_RESPONSE},
		{{.opcode = ROCE_READ_ONLY, .length = 8}, ROCE_PROTECTION_ERROR},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct roce_packet packet = cases[i].packet;

		pair_start(ROCE_RC);
		a.rights = ROCE_LOCAL_READ;
		post(ROCE_OP_WRITE, 1);
		post(ROCE_OP_READ, 8);
		post(ROCE_OP_WRITE, 1);
		lose_all();
		ANSWER(0x40, 1);
		ANSWER(0x64, 1);
		assert_int_equal(a.sent_count, 0);
		packet.psn = PSN(1);
		inject(&a, packet);
		assert_int_equal(a.sent_count, 3);
		assert_int_equal(a.sent[0].status, ROCE_SUCCESS);
		assert_false(a.sent[0].signalled);
		assert_int_equal(a.sent[1].status, cases[i].status);
		assert_int_equal(a.sent[2].status, ROCE_FLUSHED);
	}
}

TEST(local_faults_are_reported_in_order)
{
	for (int local = 0; local < 2; local++) {
		struct roce_request request = {.operation = local ? ROCE_OP_LOCAL : ROCE_OP_WRITE,
					       .immediate = ROCE_BIND_ERROR};

		pair_start(local ? ROCE_UC : ROCE_RC);
		post(ROCE_OP_WRITE, 1);
		post_request(&a, request, MEMORY_SIZE, 2);
		post(ROCE_OP_WRITE, 1);
		settle();
		assert_int_equal(a.sent[0].status, ROCE_SUCCESS);
		assert_int_equal(a.sent[1].status, local ? ROCE_BIND_ERROR : ROCE_PROTECTION_ERROR);
		assert_int_equal(a.sent[2].status, ROCE_FLUSHED);
		assert_int_equal(roce_qp_state(a.qp), local ? ROCE_SQE : ROCE_ERROR);
		assert_int_equal(roce_qp_modify(a.qp, ROCE_RTS, NULL), local ? 0 : -EINVAL);
	}
}

TEST(drain_finishes_what_has_begun)
{
	pair_start(ROCE_RC);
	post(ROCE_OP_WRITE, 2 * MTU);
	post(ROCE_OP_WRITE, 1);
	assert_true(pull(&a));
	assert_int_equal(roce_qp_modify(a.qp, ROCE_SQD, NULL), 0);
	assert_int_equal(a.events[ROCE_EVENT_DRAINED], 0);
	settle();
	assert_int_equal(a.sent_count, 1);
	assert_int_equal(a.events[ROCE_EVENT_DRAINED], 1);
	assert_int_equal(roce_qp_modify(a.qp, ROCE_RTS, NULL), 0);
	settle();
	assert_int_equal(a.sent_count, 2);
}

TEST(spent_retries_move_both_ends_to_the_alternate_path)
{
	pair_create(ROCE_RC);
	a.attributes.migration = b.attributes.migration = ROCE_ARMED;
	a.attributes.retry_count = 1;
	pair_connect();
	INJECT(&b, .opcode = ROCE_WRITE_ONLY, .psn = PSN(0), .migrated = true);
	assert_int_equal(b.events[ROCE_EVENT_MIGRATION_FAILED], 1);
	post(ROCE_OP_WRITE, 1);
	/* Each path gets a first try and a retry. */
	for (int i = 0; i < 3; i++) {
		assert_int_equal(lose_all(), 1);
		assert_int_equal(a.packet.migrated, i == 2);
		now += TIMEOUT_NS;
	}
	settle();
	assert_int_equal(a.sent_count, 1);
	assert_int_equal(a.sent[0].status, ROCE_SUCCESS);
	assert_int_equal(b.packet.path.source_gid[0], 0xfd);
	assert_int_equal(a.events[ROCE_EVENT_MIGRATED], 1);
	assert_int_equal(b.events[ROCE_EVENT_MIGRATED], 1);
}

TEST(bad_requests_are_refused_and_an_aborted_pair_connects_again)
{
	const struct roce_segment huge[3] = {{.length = ROCE_MAX_MESSAGE}, {.length = 1}};
	const struct roce_request bad[] = {
		{.segments = huge, .segment_count = 3},
		{.segments = huge, .segment_count = 2},
		{.inline_length = 513},
		{.operation = ROCE_OP_READ, .inline_length = 1},
		{.operation = ROCE_OP_FETCH_ADD},
		{.operation = ROCE_OP_MASKED_ADD_64},
	};

	pair_start(ROCE_XRC);
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_int_equal(roce_qp_post(a.qp, &bad[i]), -EINVAL);
	for (int i = 0; i < DEPTH; i++)
		post(ROCE_OP_WRITE, 1);
	assert_int_equal(roce_qp_post(a.qp, &(struct roce_request){0}), -ENOSPC);
	lose_all();
	roce_qp_abort(a.qp);
	assert_int_equal(a.sent[0].status, ROCE_ABORTED);
	assert_int_equal(a.events[ROCE_EVENT_LAST_WQE], 1);
	assert_int_equal(roce_qp_modify(a.qp, ROCE_RESET, NULL), 0);
	assert_int_equal(roce_qp_modify(b.qp, ROCE_RESET, NULL), 0);
	pair_connect();
	post(ROCE_OP_READ, 1);
	settle();
	assert_int_equal(a.sent_count, DEPTH + 1);
	assert_int_equal(a.sent[DEPTH].status, ROCE_SUCCESS);
}

TEST_SUITE(requester)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_messages_ask_for_acks_and_pause_at_the_window),
		cmocka_unit_test(credits_hold_sends),
		cmocka_unit_test(reads_fences_and_local_requests_wait),
		cmocka_unit_test(a_gap_resumes_a_read_once),
		cmocka_unit_test(only_progress_refills_retries),
		cmocka_unit_test(rnr_waits_by_its_code_and_spends_its_own_count),
		cmocka_unit_test(fatal_responses_name_the_request),
		cmocka_unit_test(local_faults_are_reported_in_order),
		cmocka_unit_test(drain_finishes_what_has_begun),
		cmocka_unit_test(spent_retries_move_both_ends_to_the_alternate_path),
		cmocka_unit_test(bad_requests_are_refused_and_an_aborted_pair_connects_again),
	};

	return cmocka_run_group_tests(tests, NULL, pair_destroy);
}
