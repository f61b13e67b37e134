/* SPDX-License-Identifier: BSD-3-Clause */

/* The layout of compression sessions, read back by byte offset. */

#include "device/packet/bytes.h"
#include "device/queues/cq.h"

#include "support/check.h"

#define SIZE 128
#define STALE 0xf0
#define PLAIN 0x20
#define TITLE 0x2c

static _Alignas(64) uint8_t ring[SIZE * 128];
static _Atomic uint32_t record;
static struct cq cq;
static struct cq_manner manner;
static struct pcie pcie;
static uint16_t next_wqe;

static void
start(uint32_t stride, uint32_t position, enum wire_compress compress)
{
	memset(ring, STALE, sizeof(ring));
	manner = (struct cq_manner){0};
	cq = (struct cq){.ring = ring,
			 .manner = &manner,
			 .pcie = &pcie,
			 .record = &record,
			 .size = SIZE,
			 .stride = stride,
			 .compress = compress,
			 .producer = position};
	record = htobe32(position);
	next_wqe = 0;
}

/* Packet n has hash 1000 + n and 60 + n bytes. */
static void
receive(uint32_t count, uint8_t header_types)
{
	for (uint32_t i = 0; i < count; i++, next_wqe++) {
		struct cqe cqe = {
			.hash = htobe32(1000 + next_wqe),
			.byte_count = htobe32(60 + next_wqe),
			.header_types = header_types,
			.wqe_counter = htobe16(next_wqe),
			.op_own = PLAIN,
		};

		cq_complete_receive(&cq, &cqe, &cq.name);
	}
}

static const uint8_t *
slot(uint32_t index)
{
	return ring + (index + 1) * cq.stride - 64;
}

static void
expect_slot(uint32_t index, uint8_t op_own, uint32_t byte_count, uint16_t wqe)
{
	assert_int_equal(slot(index)[63], op_own);
	assert_int_equal(load_be32(slot(index) + 44), byte_count);
	assert_int_equal(load_be16(slot(index) + 60), wqe);
}

static void
arrays_lie_at_1_8_and_16(void **state)
{
	static const uint32_t arrays[] = {1, 8, 16};

	(void)state;
	for (uint32_t stride = 64; stride <= 128; stride *= 2) {
		start(stride, 3, WIRE_COMPRESS_LONGEST);
		receive(18, 0);
		cq_flush(&cq);
		expect_slot(3, TITLE, 18, 0);
		for (uint32_t n = 0; n < 18; n++) {
			const uint8_t *mini = slot(3 + arrays[n / 8]) + n % 8 * 8;

			assert_int_equal(load_be32(mini), 1000 + n);
			assert_int_equal(load_be32(mini + 4), 60 + n);
		}
		assert_int_equal(slot(3 + 2)[63], STALE);
		assert_int_equal(slot(3 + 16)[63], PLAIN | 1);
		assert_int_equal(slot(3 + 17)[63], STALE);
	}
}

static void
sessions_end_at_64_and_at_unlike_packets(void **state)
{
	(void)state;
	start(64, 0, WIRE_COMPRESS_LONGEST);
	receive(66, 0);
	receive(1, 8);
	receive(2, 0);
	cq_flush(&cq);
	expect_slot(0, TITLE, 64, 0);
	expect_slot(64, TITLE, 2, 64);
	expect_slot(66, PLAIN, 126, 66);
	expect_slot(67, TITLE, 2, 67);
}

static void
sessions_do_not_wrap(void **state)
{
	(void)state;
	start(64, SIZE - 3, WIRE_COMPRESS_LONGEST);
	receive(8, 0);
	cq_flush(&cq);
	expect_slot(SIZE - 3, TITLE, 3, 0);
	expect_slot(0, TITLE | 1, 5, 3);
}

static void
mixed_mode_has_both_kinds(void **state)
{
	uint32_t plain = 0, sessions = 0;

	(void)state;
	start(64, 0, WIRE_COMPRESS_MIXED);
	receive(SIZE, 0);
	for (uint32_t i = 0; i < SIZE;) {
		bool title = slot(i)[63] == TITLE;

		assert_int_equal(load_be16(slot(i) + 60), i);
		sessions += title;
		plain += !title;
		i += title ? load_be32(slot(i) + 44) : 1;
	}
	assert_true(plain > 1 && sessions > 1);
}

static void
sessions_wrap_on_request(void **state)
{
	(void)state;
	start(64, SIZE - 3, WIRE_COMPRESS_LONGEST);
	manner.wrap = true;
	receive(9, 0);
	cq_flush(&cq);
	expect_slot(SIZE - 3, TITLE, 9, 0);
	assert_int_equal(load_be32(slot(5)), 1008);
}

static void
an_error_run_has_a_title_of_its_own(void **state)
{
	(void)state;
	start(64, 0, WIRE_COMPRESS_LONGEST);
	receive(3, 0);
	for (uint32_t left = 4; left > 0; left--) {
		struct cqe cqe = {.wqe_counter = htobe16(next_wqe++), .op_own = 0xe0};

		cqe.syndrome = 1;
		cq_complete_error_run(&cq, &cqe, left, &cq.name);
	}
	receive(2, 0);
	cq_flush(&cq);
	expect_slot(0, TITLE, 3, 0);
	expect_slot(3, 0xec, 4, 3);
	assert_int_equal(slot(3)[55], 1);
	expect_slot(7, TITLE, 2, 7);
}

static void
late_sessions_appear_whole(void **state)
{
	(void)state;
	start(64, 0, WIRE_COMPRESS_LONGEST);
	manner.late = true;
	receive(10, 0);
	receive(1, 8);
	cq_flush(&cq);
	assert_int_equal(slot(0)[63], STALE);
	assert_int_equal(slot(10)[63], STALE);
	cq_release(&cq);
	expect_slot(0, TITLE, 10, 0);
	expect_slot(10, PLAIN, 70, 10);
}

static void
hostile_completions_vary_but_tell_the_truth(void **state)
{
	unsigned int tcp_codes = 0, reserved = 0, lengths = 0;

	(void)state;
	for (uint64_t seed = 0; seed < 8; seed++) {
		start(64, 0, WIRE_COMPRESS_LONGEST);
		manner.hostile = true;
		cq.random = seed;
		receive(SIZE, 0x18);
		for (uint32_t i = 0, count; i < SIZE; i += count) {
			count = slot(i)[63] == TITLE ? load_be32(slot(i) + 44) : 1;
			expect_slot(i, count > 1 ? TITLE : PLAIN, count > 1 ? count : 60 + i, i);
			assert_int_equal(slot(i)[29] & 0x8f, 8);
			assert_int_equal(load_be32(slot(i) + 56) & 0xffffff, 0);
			tcp_codes |= 1 << (slot(i)[29] >> 4);
			reserved |= slot(i)[56] & slot(i)[22] & slot(i)[30];
			lengths |= 1U << count % 8;
		}
	}
	assert_int_equal(tcp_codes, 1 << 1 | 1 << 3 | 1 << 4);
	assert_int_equal(reserved, 0xff);
	assert_int_equal(lengths, 0xff);
}

static void
a_16_bit_consumer_index_suffices(void **state)
{
	(void)state;
	start(64, 1 << 16, WIRE_COMPRESS_NEVER);
	record = 0;
	receive(2, 0);
	expect_slot(0, PLAIN, 60, 0);
	expect_slot(1, PLAIN, 61, 1);
}

TEST_SUITE(cq)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arrays_lie_at_1_8_and_16),
		cmocka_unit_test(sessions_end_at_64_and_at_unlike_packets),
		cmocka_unit_test(sessions_do_not_wrap),
		cmocka_unit_test(mixed_mode_has_both_kinds),
		cmocka_unit_test(sessions_wrap_on_request),
		cmocka_unit_test(an_error_run_has_a_title_of_its_own),
		cmocka_unit_test(late_sessions_appear_whole),
		cmocka_unit_test(hostile_completions_vary_but_tell_the_truth),
		cmocka_unit_test(a_16_bit_consumer_index_suffices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
