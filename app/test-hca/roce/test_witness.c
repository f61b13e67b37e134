/* SPDX-License-Identifier: BSD-3-Clause */

/* In Soft-RoCE's place, our queue pairs must send the bytes that it sent. */

#include <string.h>

#include "capture.h"
#include "pair.h"

#define RECEIVE_AREA 0x8000

/* Soft-RoCE gives unlimited credits and never sets the migrated bit. */
static void
stand_in(struct node *node, const struct roce_packet *sent)
{
	node->attributes.path = sent->path;
	node->attributes.peer_qpn = sent->qpn;
	node->attributes.mtu = 1024;
	node->attributes.migration = ROCE_REARM;
	node->host.count_receives = NULL;
}

/* Frames must be equal except for the IPv4 identification, which Linux counts up. */
static void
expect_frame(struct node *node, const struct captured *expected)
{
	uint8_t frame[ROCE_MAX_FRAME];

	assert_true(pull(node));
	node->packet.ip_id = expected->packet.ip_id;
	assert_int_equal(roce_frame_build(&node->packet, frame, sizeof(frame)), expected->length);
	assert_memory_equal(frame, expected->bytes, expected->length);
}

TEST(responder_answers_as_soft_roce)
{
	size_t count = load_capture("rxe-responder");
	struct captured *resumed = &captured[19];

	pair_create(ROCE_RC);
	stand_in(&b, &captured[2].packet);
	b.base = captured[14].packet.address;
	b.key = captured[14].packet.rkey;
	pair_connect();
	for (int i = 0; i < 4; i++)
		post_receive(&b, RECEIVE_AREA, 64);
	/* The one difference: we begin a resumed read with a first packet. */
	assert_int_equal(resumed->packet.opcode, ROCE_READ_MIDDLE);
	resumed->packet.opcode = ROCE_READ_FIRST;
	resumed->packet.syndrome = 0x1f;
	resumed->packet.msn = 4;
	resumed->length =
		roce_frame_build(&resumed->packet, resumed->bytes, sizeof(resumed->bytes));

	for (size_t i = 1; i < count; i++) {
		if (i == 33)
			post_receive(&b, RECEIVE_AREA, 64);
		if (roce_opcode_traits(captured[i].packet.opcode) & ROCE_IS_RESPONSE) {
			expect_frame(&b, &captured[i]);
		} else {
			assert_false(pull(&b));
			roce_qp_receive(b.qp, now, &captured[i].packet);
		}
	}
	assert_int_equal(b.received_count, 5);
	assert_int_equal(*(uint64_t *)&b.memory[0x1000], 10);
	assert_int_equal(roce_qp_state(b.qp), ROCE_ERROR);
}

static void
replay_operations(const char *capture, enum roce_transport transport)
{
	static const struct {
		size_t frame;
		enum roce_operation operation;
		uint32_t length;
	} script[] = {
		{0, ROCE_OP_SEND, 61},	    {2, ROCE_OP_SEND_IMMEDIATE, 2501},
		{6, ROCE_OP_WRITE, 2501},   {10, ROCE_OP_WRITE_IMMEDIATE, 32},
		{12, ROCE_OP_READ, 2501},   {16, ROCE_OP_READ, 0},
		{18, ROCE_OP_FETCH_ADD, 8}, {20, ROCE_OP_COMPARE_SWAP, 8},
		{22, ROCE_OP_WRITE, 16},    {24, ROCE_OP_SEND_INVALIDATE, 16},
		{26, ROCE_OP_WRITE, 2501},  {29, ROCE_OP_SEND, 64},
		{30, ROCE_OP_SEND, 64},	    {31, ROCE_OP_SEND_IMMEDIATE, 64},
		{32, ROCE_OP_SEND, 8},	    {48, ROCE_OP_WRITE, 16},
	};
	size_t count = load_capture(capture), step = 0;

	pair_create(transport);
	stand_in(&a, &captured[transport == ROCE_RC ? 0 : transport == ROCE_UC ? 26 : 30].packet);
	stand_in(&b, &captured[1].packet);
	b.base = captured[6].packet.address;
	b.key = captured[6].packet.rkey;
	b.window_key = captured[22].packet.rkey;
	pair_connect();
	for (int i = 0; i < 4; i++)
		post_receive(&b, RECEIVE_AREA, 4096);

	for (size_t i = 0; i < count; i++) {
		const struct roce_packet *packet = &captured[i].packet;
		uint32_t traits = roce_opcode_traits(packet->opcode);
		bool response = traits & ROCE_IS_RESPONSE;

		while (step + 1 < COUNT(script) && script[step].frame < i)
			step++;
		if (roce_opcode_transport(packet->opcode) != transport)
			continue;
		if (script[step].frame == i) {
			struct roce_request request = {
				.operation = script[step].operation,
				.remote_address = packet->address,
				.rkey = packet->rkey,
				.operands = packet->operands,
				.immediate = i == 24 ? b.window_key : 0x11223344,
			};

			post_request(&a, request, traits & ROCE_IS_ATOMIC ? 0x2000 : 0,
				     script[step].length);
		} else if (i > 32 && !response) {
			now = roce_qp_deadline(a.qp);
		}
		if (i == 46)
			post_receive(&b, RECEIVE_AREA, 4096);
		expect_frame(response ? &b : &a, &captured[i]);
		roce_qp_receive(response ? a.qp : b.qp, now, packet);
	}
	assert_int_equal(a.sent_count, transport == ROCE_RC ? 12 : 2);
	for (unsigned int i = 0; i < a.sent_count; i++)
		assert_int_equal(a.sent[i].status,
				 i == 11 ? ROCE_REMOTE_ACCESS_ERROR : ROCE_SUCCESS);
}

TEST(both_ends_speak_as_soft_roce)
{
	for (int version = 0; version < 2; version++) {
		const char *capture = version == 0 ? "rxe-ops" : "rxe-ops6";
		size_t ip_length = version == 0 ? 20 : 40;

		replay_operations(capture, ROCE_RC);
		assert_int_equal(b.received[1].length, 2501);
		assert_int_equal(b.received[1].immediate, 0x11223344);
		assert_int_equal(b.received[2].operation, ROCE_OP_WRITE_IMMEDIATE);
		assert_int_equal(b.received[2].length, 32);
		assert_int_equal(b.received[3].operation, ROCE_OP_SEND_INVALIDATE);
		assert_int_equal(*(uint64_t *)&a.memory[0x2000], 5);
		assert_int_equal(*(uint64_t *)&b.memory[0x1000], 0x0102030405060708);

		replay_operations(capture, ROCE_UC);
		assert_memory_equal(b.memory, a.memory, 2501);
		assert_int_equal(b.received_count, 1);

		replay_operations(capture, ROCE_UD);
		assert_int_equal(b.received[1].length, 40 + 64);
		assert_int_equal(b.received[1].source_qpn, 0x13);
		assert_memory_equal(b.memory + RECEIVE_AREA + 40 - ip_length,
				    captured[31].bytes + 14, ip_length);
		assert_memory_equal(b.memory + RECEIVE_AREA + 40, a.memory, 64);
	}
}

TEST_SUITE(witness)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(responder_answers_as_soft_roce),
		cmocka_unit_test(both_ends_speak_as_soft_roce),
	};

	return cmocka_run_group_tests(tests, NULL, pair_destroy);
}
