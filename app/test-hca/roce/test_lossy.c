/* SPDX-License-Identifier: BSD-3-Clause */

/* Both ends work at once over a wire that loses, duplicates, reorders and corrupts, from a seed. */

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "pair.h"

#define SEEDS 12
#define MESSAGES 200
#define SLOT 1600
#define WIRE_SIZE 4096
#define TICK_NS 1000

/* Each message has its own slot in these areas. */
#define SOURCE 0
#define TARGET (MESSAGES * SLOT)
#define RESULT (2 * MESSAGES * SLOT)
#define COUNTER (3 * MESSAGES * SLOT)

static struct flight {
	uint64_t due;
	struct node *to;
	size_t length;
	uint8_t frame[ROCE_MAX_HEADERS + MTU + ROCE_MAX_TRAILER];
} wire[WIRE_SIZE];
static size_t in_flight;

static struct side {
	struct node *node, *peer;
	enum roce_operation operations[MESSAGES];
	uint32_t lengths[MESSAGES];
	unsigned int next_receive; /* the first message that the peer has not provided for */
} sides[2];

static unsigned short seed[3];

static uint32_t
below(uint32_t limit)
{
	return nrand48(seed) % limit;
}

static bool
takes_receive(enum roce_operation operation)
{
	return operation <= ROCE_OP_SEND_IMMEDIATE || operation == ROCE_OP_WRITE_IMMEDIATE;
}

static void
plan(struct side *side, struct node *node, struct node *peer)
{
	static const enum roce_operation choices[] = {
		ROCE_OP_SEND, ROCE_OP_SEND_IMMEDIATE, ROCE_OP_WRITE,	 ROCE_OP_WRITE_IMMEDIATE,
		ROCE_OP_READ, ROCE_OP_READ,	      ROCE_OP_FETCH_ADD, ROCE_OP_LOCAL};

	*side = (struct side){.node = node, .peer = peer};
	for (size_t i = 0; i < TARGET; i++)
		node->memory[SOURCE + i] = below(256);
	for (size_t i = 0; i < MESSAGES; i++) {
		side->operations[i] = choices[below(COUNT(choices))];
		side->lengths[i] = below(4) == 0 ? below(4) * MTU : below(SLOT);
		if (side->operations[i] == ROCE_OP_FETCH_ADD)
			side->lengths[i] = 8;
	}
}

static void
post_next(const struct side *side)
{
	uint32_t i = side->node->requests, length = side->lengths[i], local = SOURCE + i * SLOT;
	struct roce_request request = {
		.operation = side->operations[i],
		.fenced = below(10) == 0,
		.remote_address = side->peer->base + TARGET + i * SLOT,
		.immediate = side->operations[i] == ROCE_OP_LOCAL ? ROCE_SUCCESS : i,
		.operands.swap = 1,
	};

	if (request.operation == ROCE_OP_READ || request.operation == ROCE_OP_FETCH_ADD) {
		request.remote_address =
			side->peer->base + (request.operation == ROCE_OP_READ ? local : COUNTER);
		local = RESULT + i * SLOT;
	} else if (below(2) == 0) {
		request.inline_data = side->node->memory + local;
		request.inline_length = below(MIN(length, 512) + 1);
	}
	post_request(side->node, request, local + request.inline_length,
		     length - request.inline_length);
}

static void
launch(const struct side *side)
{
	for (int copies = below(20) == 0 ? 0 : below(20) == 0 ? 2 : 1; copies > 0; copies--) {
		struct flight *flight = &wire[in_flight++];

		assert_true(in_flight < WIRE_SIZE);
		flight->to = side->peer;
		flight->due = now + (below(20) == 0 ? below(200) : 5) * TICK_NS;
		flight->length = side->node->frame_length;
		memcpy(flight->frame, side->node->frame, flight->length);
		if (below(100) == 0)
			flight->frame[below(flight->length)] ^= 1 << below(8);
	}
}

static void
land(void)
{
	size_t kept = 0;

	for (size_t i = 0; i < in_flight; i++) {
		struct roce_packet packet;

		if (wire[i].due > now)
			wire[kept++] = wire[i];
		else if (roce_frame_parse(wire[i].frame, wire[i].length, &packet) == 0)
			roce_qp_receive(wire[i].to->qp, now, &packet);
	}
	in_flight = kept;
}

static void
serve(struct side *side)
{
	struct node *node = side->node;

	if (node->requests < MESSAGES && node->requests - node->sent_count < DEPTH)
		post_next(side);
	/* Receives come late now and then, so that credits run out. */
	if (side->next_receive < MESSAGES && below(40) == 0) {
		if (takes_receive(side->operations[side->next_receive]))
			post_receive(side->peer, TARGET + side->next_receive * SLOT, SLOT);
		side->next_receive++;
	}
	if (pull(node))
		launch(side);
	assert_int_equal(roce_qp_state(node->qp), ROCE_RTS);
}

static void
verify(const struct side *side)
{
	const struct node *node = side->node, *peer = side->peer;
	unsigned int receives = 0, atomics = 0, locals = 0;

	for (uint32_t i = 0; i < MESSAGES; i++) {
		enum roce_operation operation = side->operations[i];
		uint32_t at = i * SLOT, length = side->lengths[i];

		assert_int_equal(node->sent[i].status, ROCE_SUCCESS);
		if (operation == ROCE_OP_LOCAL)
			locals++;
		else if (operation == ROCE_OP_FETCH_ADD)
			assert_int_equal(*(const uint64_t *)&node->memory[RESULT + at], atomics++);
		else if (operation == ROCE_OP_READ)
			assert_memory_equal(node->memory + RESULT + at, peer->memory + at, length);
		else
			assert_memory_equal(peer->memory + TARGET + at, node->memory + at, length);
		if (!takes_receive(operation))
			continue;
		assert_int_equal(peer->received[receives].operation, operation);
		assert_int_equal(peer->received[receives].length, length);
		assert_int_equal(peer->received[receives++].immediate,
				 operation == ROCE_OP_SEND ? 0 : i);
	}
	assert_int_equal(peer->received_count, receives);
	assert_int_equal(node->executed, locals);
	assert_int_equal(*(const uint64_t *)&peer->memory[COUNTER], atomics);
	assert_true(roce_qp_counters(node->qp)->resent > 0);
	assert_true(roce_qp_counters(peer->qp)->duplicate_requests > 0);
}

static void
run(unsigned short number)
{
	memcpy(seed, (unsigned short[]){1, number, 2}, sizeof(seed));
	in_flight = 0;
	pair_create(number % 3 == 0 ? ROCE_XRC : ROCE_RC);
	for (int i = 0; i < 2; i++) {
		struct node *node = i == 0 ? &a : &b, *peer = i == 0 ? &b : &a;

		plan(&sides[i], node, peer);
		node->base = 0x100000000;
		node->attributes.timeout = 6;
		node->attributes.min_rnr_timer = 8;
		node->attributes.send_psn = peer->attributes.receive_psn =
			ROCE_24_BITS - below(300);
		node->attributes.max_rd_atomic = peer->attributes.max_dest_rd_atomic =
			1 + below(ROCE_MAX_READS);
	}
	pair_connect();
	while (a.sent_count < MESSAGES || b.sent_count < MESSAGES || in_flight != 0) {
		assert_true(now < 1000000000);
		now += TICK_NS;
		land();
		serve(&sides[0]);
		serve(&sides[1]);
	}
	verify(&sides[0]);
	verify(&sides[1]);
}

TEST(every_message_completes_once_in_order_and_intact)
{
	for (unsigned short number = 0; number < SEEDS; number++) {
		print_message("seed %u\n", number);
		run(number);
	}
}

TEST(with_the_peer_gone_one_request_fails_and_the_rest_are_flushed)
{
	pair_start(ROCE_RC);
	post_receive(&a, 0, 64);
	for (int i = 0; i < 3; i++)
		post(ROCE_OP_WRITE, 2 * MTU);
	for (int i = 0; i < 6; i++)
		assert_true(pull(&a));
	for (int retry = 0; retry < 7; retry++) {
		now += TIMEOUT_NS - 1;
		assert_false(pull(&a));
		now++;
		EXPECT(&a, ROCE_WRITE_FIRST, 0);
		assert_true(a.packet.ack_request);
	}
	now += TIMEOUT_NS;
	assert_false(pull(&a));
	post(ROCE_OP_SEND, 1);
	post_receive(&a, 0, 64);
	assert_false(pull(&a));
	assert_int_equal(a.sent_count, 4);
	for (int i = 0; i < 4; i++) {
		assert_int_equal(a.sent[i].status, i == 0 ? ROCE_RETRIES_SPENT : ROCE_FLUSHED);
		assert_true(a.sent[i].signalled);
	}
	assert_int_equal(a.received[0].status, ROCE_FLUSHED);
	assert_int_equal(a.received[1].status, ROCE_FLUSHED);
	assert_int_equal(roce_qp_deadline(a.qp), ROCE_NEVER);
}

static struct roce_packet
nonsense(enum roce_transport transport)
{
	static const uint8_t syndromes[] = {0, 3, 0x1f, 0x1f, 0x21, 0x40, 0x60, 0x62};
	const uint32_t lengths[] = {0, 0, MTU, MTU, 2 * MTU, below(2 * MTU)};
	struct roce_packet packet = {.opcode = below(20) == 0 ? below(256) : transport | below(24)};

	packet.psn = PSN(below(6));
	packet.syndrome = syndromes[below(COUNT(syndromes))];
	packet.length = lengths[below(COUNT(lengths))];
	packet.total_length = lengths[below(COUNT(lengths))];
	packet.address = below(4) == 0 ? -(uint64_t)below(MTU) : 8 * below(MTU);
	packet.rkey = below(2) == 0 ? KEY : WINDOW_KEY;
	packet.srqn = SRQN;
	packet.operands.swap = 1;
	return packet;
}

/* The keys give no remote rights, so only the posted buffers may change. */
TEST(nonsense_reaches_no_memory_and_loses_no_request)
{
	static const enum roce_transport transports[] = {ROCE_RC, ROCE_RC, ROCE_UC, ROCE_XRC};
	uint8_t before[4 * SLOT];

	memcpy(seed, (unsigned short[]){3, 4, 5}, sizeof(seed));
	for (size_t i = 0; i < COUNT(transports); i++) {
		pair_create(transports[i]);
		a.rights = ROCE_LOCAL_READ | ROCE_LOCAL_WRITE;
		memset(a.memory, 0xa5, sizeof(before));
		memcpy(before, a.memory, sizeof(before));
		for (int round = 0; round < 300; round++) {
			pair_connect();
			post_receive(&a, 0, SLOT);
			post(ROCE_OP_WRITE, below(2 * MTU));
			post(transports[i] == ROCE_UC ? ROCE_OP_SEND : ROCE_OP_READ, 2 * MTU);
			for (int packets = 0; packets < 30; packets++) {
				now += below(TIMEOUT_NS / 2);
				if (pull(&a) &&
				    (roce_opcode_traits(a.packet.opcode) & ROCE_IS_RESPONSE))
					assert_int_equal(a.packet.length, 0);
				inject(&a, nonsense(transports[i]));
			}
			roce_qp_abort(a.qp);
			assert_int_equal(a.sent_count, a.requests);
			assert_int_equal(a.received_count, a.taken);
			assert_memory_equal(a.memory + SLOT, before + SLOT, sizeof(before) - SLOT);
			assert_int_equal(roce_qp_modify(a.qp, ROCE_RESET, NULL), 0);
			assert_int_equal(roce_qp_modify(b.qp, ROCE_RESET, NULL), 0);
		}
	}
}

TEST_SUITE(lossy)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_message_completes_once_in_order_and_intact),
		cmocka_unit_test(with_the_peer_gone_one_request_fails_and_the_rest_are_flushed),
		cmocka_unit_test(nonsense_reaches_no_memory_and_loses_no_request),
	};

	return cmocka_run_group_tests(tests, NULL, pair_destroy);
}
