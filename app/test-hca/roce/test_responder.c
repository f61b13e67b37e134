/* SPDX-License-Identifier: BSD-3-Clause */

/* The responder's rules that Soft-RoCE's captures do not show. */

#include <endian.h>

#include "pair.h"

#define READ(n, bytes) \
	INJECT(&b, .opcode = ROCE_READ_REQUEST, .psn = PSN(n), .rkey = KEY, .total_length = (bytes))
#define WRITE(n) INJECT(&b, .opcode = ROCE_WRITE_ONLY, .psn = PSN(n))

TEST(bad_requests_are_fatal_and_touch_nothing)
{
	static const struct {
		struct roce_packet packet;
		uint8_t syndrome;
	} cases[] = {
		{{.opcode = ROCE_SEND_MIDDLE, .length = MTU}, 0x61},
		{{.opcode = 0x1f}, 0x61},
		{{.opcode = ROCE_SEND_FIRST, .length = MTU - 4}, 0x61},
		{{.opcode = ROCE_SEND_ONLY, .length = MTU + 4}, 0x61},
		{{.opcode = ROCE_WRITE_ONLY, .rkey = KEY, .total_length = 4, .length = 8}, 0x61},
		{{.opcode = ROCE_WRITE_FIRST, .rkey = KEY, .total_length = 4, .length = MTU}, 0x61},
		{{.opcode = ROCE_READ_REQUEST, .rkey = KEY, .total_length = UINT32_MAX}, 0x61},
		{{.opcode = ROCE_MASKED_ADD_32, .rkey = KEY, .address = 2}, 0x61},
		{{.opcode = ROCE_WRITE_ONLY, .total_length = 4, .length = 4}, 0x62},
		{{.opcode = ROCE_WRITE_FIRST,
		  .rkey = KEY,
		  .total_length = MEMORY_SIZE + 1,
		  .length = MTU},
		 0x62},
		{{.opcode = ROCE_READ_REQUEST, .rkey = KEY, .total_length = MEMORY_SIZE + 1}, 0x62},
		{{.opcode = ROCE_FETCH_ADD, .operands.swap = 1}, 0x62},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct roce_packet packet = cases[i].packet;

		pair_start(ROCE_RC);
		b.memory[0] = 9;
		post_receive(&b, 0, 4096);
		packet.psn = PSN(0);
		inject(&b, packet);
		EXPECT_ANSWER(cases[i].syndrome, 0);
		assert_int_equal(b.memory[0], 9);
		assert_int_equal(b.received[0].status, ROCE_FLUSHED);
		assert_int_equal(b.events[cases[i].syndrome == 0x61 ? ROCE_EVENT_INVALID_REQUEST
								    : ROCE_EVENT_ACCESS_ERROR],
				 1);
	}
}

TEST(each_operation_needs_its_right_on_the_pair_and_on_the_key)
{
	static const enum roce_operation operations[] = {ROCE_OP_READ, ROCE_OP_WRITE,
							 ROCE_OP_FETCH_ADD};
	static const enum roce_right rights[] = {ROCE_REMOTE_READ, ROCE_REMOTE_WRITE,
						 ROCE_REMOTE_ATOMIC};

	for (int i = 0; i < 9; i++) {
		pair_create(ROCE_RC);
		if (i < 3)
			b.attributes.rights &= ~rights[i];
		else if (i < 6)
			b.rights &= ~rights[i % 3];
		else
			b.domain++;
		pair_connect();
		post(operations[i % 3], 8);
		settle();
		assert_int_equal(a.sent[0].status,
				 i < 3 ? ROCE_REMOTE_INVALID_REQUEST : ROCE_REMOTE_ACCESS_ERROR);
	}
}

TEST(a_bad_receive_fails_both_ends)
{
	static const enum roce_status statuses[][2] = {
		{ROCE_LENGTH_ERROR, ROCE_REMOTE_INVALID_REQUEST},
		{ROCE_OPERATION_ERROR, ROCE_REMOTE_OPERATION_ERROR},
		{ROCE_PROTECTION_ERROR, ROCE_REMOTE_OPERATION_ERROR},
		{ROCE_ACCESS_ERROR, ROCE_REMOTE_ACCESS_ERROR}, /* key 0 cannot be invalidated */
	};

	for (size_t i = 0; i < COUNT(statuses); i++) {
		pair_start(ROCE_RC);
		post_receive(&b, i == 2 ? MEMORY_SIZE : 0, i == 0 ? 299 : 300);
		b.unusable = i == 1;
		post(ROCE_OP_SEND_INVALIDATE, 300);
		settle();
		assert_int_equal(b.received[0].status, statuses[i][0]);
		assert_int_equal(a.sent[0].status, statuses[i][1]);
	}
}

TEST(replies_go_before_acks_and_requests)
{
	pair_start(ROCE_RC);
	for (int i = 0; i < 7; i++)
		post_receive(&b, 0, 1);
	post_request(&b, (struct roce_request){.operation = ROCE_OP_WRITE}, 0, 1);
	READ(0, MTU + 1);
	INJECT(&b, .opcode = ROCE_WRITE_ONLY, .psn = PSN(2));
	EXPECT(&b, ROCE_READ_FIRST, 0);
	EXPECT(&b, ROCE_READ_LAST, 1);
	EXPECT_ANSWER(5, 2); /* 7 receives round down to 6 */
	EXPECT(&b, ROCE_WRITE_ONLY, 0);

	READ(1, 2);
	READ(2, 1);
	INJECT(&b, .opcode = ROCE_FETCH_ADD, .psn = PSN(0), .rkey = KEY);
	INJECT(&b, .opcode = ROCE_READ_REQUEST, .psn = PSN(1), .total_length = 1);
	assert_false(pull(&b));
	assert_int_equal(roce_qp_counters(b.qp)->dropped, 4);

	for (int i = 3; i < 8; i++)
		READ(i, 1);
	for (int i = 3; i < 7; i++)
		EXPECT(&b, ROCE_READ_ONLY, i);
	EXPECT_ANSWER(0x61, 7);
}

/* Soft-RoCE would complete the read or atomic that an ACK names, without its data. */
TEST(the_ack_of_a_duplicate_stops_before_the_next_read_or_atomic)
{
	static const int duplicates[][2] = {{0, 1}, {1, 1}, {4, 4}};

	pair_start(ROCE_RC);
	WRITE(0);
	WRITE(1);
	READ(2, MTU + 1);
	WRITE(4);
	INJECT(&b, .opcode = ROCE_FETCH_ADD, .psn = PSN(5), .rkey = KEY);
	while (pull(&b))
		;
	for (size_t i = 0; i < COUNT(duplicates); i++) {
		WRITE(duplicates[i][0]);
		EXPECT_ANSWER(0, duplicates[i][1]);
	}

	/* An ACK that is waiting is raised by a duplicate, but never lowered. */
	WRITE(0);
	WRITE(4);
	WRITE(1);
	EXPECT_ANSWER(0, 4);
	WRITE(6);
	WRITE(0);
	EXPECT_ANSWER(0, 6);
	assert_false(pull(&b));
}

TEST(a_key_that_goes_away_ends_a_read)
{
	pair_start(ROCE_RC);
	READ(0, 2 * MTU);
	READ(2, 0);
	EXPECT(&b, ROCE_READ_FIRST, 0);
	b.key++;
	EXPECT_ANSWER(0x62, 1);
	assert_false(pull(&b));
}

TEST(a_write_with_immediate_meets_rnr_at_its_last_packet)
{
	pair_start(ROCE_RC);
	post(ROCE_OP_WRITE_IMMEDIATE, 600);
	settle();
	assert_int_equal(b.packet.syndrome, 0x20 + 24);
	post_receive(&b, 0, 0);
	now = roce_qp_deadline(a.qp);
	EXPECT(&a, ROCE_WRITE_LAST_IMMEDIATE, 2);
	pass(&a);
	assert_int_equal(b.received[0].length, 600);
	assert_memory_equal(a.memory, b.memory, 600);
}

TEST(only_the_peer_establishes_communication)
{
	pair_create(ROCE_RC);
	assert_int_equal(roce_qp_modify(b.qp, ROCE_INIT, &b.attributes), 0);
	READ(0, 0);
	assert_int_equal(roce_qp_modify(b.qp, ROCE_RTR, NULL), 0);
	INJECT(&b, .opcode = ROCE_WRITE_ONLY, .psn = PSN(0), .pkey = 0x8001);
	INJECT(&b, .opcode = ROCE_UC | ROCE_WRITE_ONLY, .psn = PSN(0));
	a.attributes.path.source_gid[15]++;
	READ(0, 0);
	a.attributes.path.source_gid[15]--;
	assert_int_equal(roce_qp_counters(b.qp)->dropped, 4);
	assert_int_equal(b.events[ROCE_EVENT_ESTABLISHED], 0);
	READ(0, 0);
	READ(1, 0);
	assert_int_equal(b.events[ROCE_EVENT_ESTABLISHED], 1);
}

TEST(masked_atomics)
{
	static const struct {
		enum roce_operation operation;
		struct roce_operands operands;
		uint64_t before, after;
	} cases[] = {
		{ROCE_OP_MASKED_COMPARE_SWAP_64, {0xaaaa, 0x1200, 0xff, 0xff00}, 0x1234, 0x12aa},
		{ROCE_OP_MASKED_COMPARE_SWAP_64, {0xaaaa, 0x1300, 0xff, 0xff00}, 0x1234, 0x1234},
		{ROCE_OP_MASKED_COMPARE_SWAP_32, {~0ULL, 0, ~0xffULL, 0}, 0x1234, 0xffffff34},
		{ROCE_OP_MASKED_ADD_64, {.swap = 0x0101, .swap_mask = 0x80}, 0xffff, 0x10000},
		{ROCE_OP_MASKED_ADD_64, {.swap = 0x0ff0, .swap_mask = ~0ULL}, 0x00ff, 0x0f0f},
		{ROCE_OP_MASKED_ADD_32, {.swap = 2}, 0x7ffffffff, 0x700000001},
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct roce_request request = {.operation = cases[i].operation,
					       .operands = cases[i].operands};
		bool narrow = request.operation == ROCE_OP_MASKED_COMPARE_SWAP_32 ||
			      request.operation == ROCE_OP_MASKED_ADD_32;

		pair_start(ROCE_RC);
		*(uint64_t *)b.memory = cases[i].before;
		request.big_endian_result = narrow;
		post_request(&a, request, 0, narrow ? 4 : 8);
		settle();
		assert_int_equal(*(uint64_t *)b.memory, cases[i].after);
		if (narrow)
			assert_int_equal(be32toh(*(uint32_t *)a.memory), (uint32_t)cases[i].before);
		else
			assert_int_equal(*(uint64_t *)a.memory, cases[i].before);
	}
}

TEST(uc_discards_a_message_with_a_gap)
{
	pair_start(ROCE_UC);
	post_receive(&b, 0, 4096);
	post(ROCE_OP_SEND, 3 * MTU);
	post_request(&a, (struct roce_request){.solicited = true}, 5, 300);
	for (int i = 0; pull(&a); i++)
		if (i != 1)
			pass(&a);
	assert_false(pull(&b));
	assert_int_equal(b.received_count, 1);
	assert_int_equal(b.received[0].length, 300);
	assert_true(b.received[0].solicited);
	assert_memory_equal(b.memory, a.memory + 5, 300);
}

TEST(ud_drops_a_wrong_qkey_and_what_finds_no_receive)
{
	pair_start(ROCE_UD);
	post(ROCE_OP_SEND, 1);
	settle();
	post_receive(&b, 0, 4096);
	INJECT(&b, .opcode = ROCE_UD | ROCE_SEND_ONLY, .qkey = 0x999);
	assert_int_equal(b.received_count, 0);
	assert_int_equal(roce_qp_counters(b.qp)->dropped, 2);
}

TEST(xrc_works_in_the_domain_of_the_queue_that_it_names)
{
	pair_start(ROCE_XRC);
	b.domain++;
	post_receive(&b, 0, 4);
	post(ROCE_OP_SEND, 4);
	EXPECT(&a, 0xa4, 0);
	assert_memory_equal(a.frame + 74, "\x00\x77\x88\x99\x01", 5);
	pass(&a);
	assert_int_equal(b.received[0].srqn, SRQN);
	EXPECT(&b, 0xb1, 0);
	assert_int_equal(b.packet.syndrome, 0x1f);
	INJECT(&b, .opcode = 0xa4, .psn = PSN(1), .srqn = 1);
	EXPECT(&b, 0xb1, 1);
	assert_int_equal(b.packet.syndrome, 0x61);
}

TEST_SUITE(responder)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_requests_are_fatal_and_touch_nothing),
		cmocka_unit_test(each_operation_needs_its_right_on_the_pair_and_on_the_key),
		cmocka_unit_test(a_bad_receive_fails_both_ends),
		cmocka_unit_test(replies_go_before_acks_and_requests),
		cmocka_unit_test(the_ack_of_a_duplicate_stops_before_the_next_read_or_atomic),
		cmocka_unit_test(a_key_that_goes_away_ends_a_read),
		cmocka_unit_test(a_write_with_immediate_meets_rnr_at_its_last_packet),
		cmocka_unit_test(only_the_peer_establishes_communication),
		cmocka_unit_test(masked_atomics),
		cmocka_unit_test(uc_discards_a_message_with_a_gap),
		cmocka_unit_test(ud_drops_a_wrong_qkey_and_what_finds_no_receive),
		cmocka_unit_test(xrc_works_in_the_domain_of_the_queue_that_it_names),
	};

	return cmocka_run_group_tests(tests, NULL, pair_destroy);
}
