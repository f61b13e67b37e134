/* SPDX-License-Identifier: BSD-3-Clause */

/* Framing, the ICRC and the datagram builder, against Soft-RoCE's frames and one from scapy. */

#include <errno.h>
#include <string.h>

#include "capture.h"
#include "roce_datagram.h"

static uint8_t frame[ROCE_MAX_FRAME];

static void
captures_rebuild_to_the_same_bytes(void **state)
{
	static const struct {
		const char *name;
		size_t count, first_good;
	} files[] = {{"rxe-ops", 50, 0},
		     {"rxe-ops6", 50, 0},
		     {"rxe-cm", 29, 0},
		     {"rxe-responder", 37, 1}};

	(void)state;
	for (size_t file = 0; file < COUNT(files); file++) {
		assert_int_equal(load_capture(files[file].name), files[file].count);
		assert_int_equal(captured[0].error, files[file].first_good ? -EILSEQ : 0);
		for (size_t i = files[file].first_good; i < files[file].count; i++) {
			const struct captured *one = &captured[i];

			assert_int_equal(one->error, 0);
			assert_int_not_equal(roce_opcode_traits(one->packet.opcode), 0);
			assert_int_equal(roce_frame_build(&one->packet, frame, one->length),
					 one->length);
			assert_memory_equal(frame, one->bytes, one->length);
			assert_int_equal(roce_frame_build(&one->packet, frame, one->length - 1),
					 -EMSGSIZE);
		}
	}
}

static void
tagged_frame_equals_scapys(void **state)
{
	static const uint8_t expected[66] =
		"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x81\x00\x60\x05\x08\x00"
		"\x45\x68\x00\x30\x00\x07\x40\x00\x09\x11\x5c\xb2\x0a\x4d\x00\x01\x0a\x4d\x00\x02"
		"\xc1\x23\x12\xb7\x00\x1c\x00\x00\x04\xd0\x80\x01\x00\x12\x34\x56\x80\xab\xcd\xef"
		"\x61\x62\x63\x00\x61\x5b\x95\x10";
	struct roce_packet packet;

	(void)state;
	assert_int_equal(roce_frame_parse(expected, sizeof(expected), &packet), 0);
	assert_true(packet.path.tagged && packet.solicited && packet.migrated &&
		    packet.ack_request);
	assert_int_equal(packet.path.vlan_tci, 0x6005);
	assert_int_equal(packet.path.traffic_class, 0x68);
	assert_int_equal(packet.path.hop_limit, 9);
	assert_int_equal(packet.pkey, 0x8001);
	assert_int_equal(packet.qpn, 0x123456);
	assert_int_equal(packet.psn, 0xabcdef);
	assert_int_equal(packet.length, 3);
	assert_int_equal(roce_frame_build(&packet, frame, sizeof(frame)), sizeof(expected));
	assert_memory_equal(frame, expected, sizeof(expected));
}

static void
icrc_covers_all_that_routers_leave(void **state)
{
	struct roce_packet packet;
	struct captured *one = &captured[0];

	(void)state;
	load_capture("rxe-ops6");
	for (size_t i = 0; i < one->length; i++) {
		/*
		 * The ICRC leaves out the MACs, class and label, hop limit, UDP checksum and
		 * congestion byte.
		 */
		bool variant =
			i < 12 || (i >= 14 && i < 18) || i == 21 || i == 60 || i == 61 || i == 66;

		one->bytes[i] ^= 1;
		assert_int_equal(roce_frame_parse(one->bytes, one->length, &packet) == 0, variant);
		one->bytes[i] ^= 1;
		assert_int_not_equal(roce_frame_parse(one->bytes, i, &packet), 0);
	}
	assert_int_equal(roce_frame_parse(one->bytes, one->length + 2, &packet), 0);
	assert_int_equal(packet.length, 61);

	packet.path.tagged = true;
	packet.path.vlan_tci = 0x123;
	assert_int_equal(roce_frame_build(&packet, frame, sizeof(frame)), one->length + 4);
	assert_memory_equal(frame + 12, "\x81\x00\x01\x23", 4);
	assert_memory_equal(frame + 16, one->bytes + 12, one->length - 12);
	assert_int_equal(roce_frame_parse(frame, one->length + 4, &packet), 0);
}

static void
datagrams_equal_soft_roces(void **state)
{
	const uint16_t pkeys[] = {ROCE_DEFAULT_PKEY};
	struct roce_datagram_sender sender = {0x13, 0x1234, 0xfffffe, 1024, pkeys, 1, 0};
	struct roce_envelope envelope;

	(void)state;
	load_capture("rxe-ops6");
	for (const struct captured *one = &captured[30]; one <= &captured[31]; one++) {
		uint8_t *payload = (uint8_t *)one->packet.payload;
		struct iovec pieces[] = {{payload, 5}, {NULL, 0}, {payload + 5, 59}};
		struct roce_datagram datagram = {
			.to = {one->packet.path, 0x13, ROCE_OWN_QKEY},
			.pieces = pieces,
			.piece_count = COUNT(pieces),
			.immediate = 0x11223344,
			.has_immediate = one == &captured[31],
			.pkey_index = 9,
		};

		assert_int_equal(roce_datagram_build(&sender, &datagram, &envelope), 0);
		assert_int_equal(envelope.headers_length + 64 + envelope.trailer_length,
				 one->length);
		assert_memory_equal(envelope.headers, one->bytes, envelope.headers_length);
		assert_memory_equal(envelope.trailer, payload + 64, envelope.trailer_length);
	}
	assert_int_equal(sender.psn, 0);
}

static void
qp1_takes_its_pkey_from_each_datagram(void **state)
{
	const uint16_t pkeys[] = {0x8002, ROCE_DEFAULT_PKEY};
	struct roce_datagram_sender sender = {ROCE_GSI_QPN, ROCE_GSI_QKEY, 0, 1024, pkeys, 2, 0};
	struct iovec piece = {frame, ROCE_GSI_PAYLOAD};
	struct roce_datagram datagram = {
		.pieces = &piece, .piece_count = 1, .pkey_index = 1, .solicited = true};
	struct roce_envelope envelope;

	(void)state;
	load_capture("rxe-cm");
	datagram.to = (struct roce_destination){captured[1].packet.path, 1, ROCE_GSI_QKEY};
	assert_int_equal(roce_datagram_build(&sender, &datagram, &envelope), 0);
	/* From UDP on. Soft-RoCE asked for an ACK, which means nothing here, and did not solicit.
	 */
	captured[1].bytes[43] = 0x80;
	captured[1].bytes[50] = 0;
	assert_memory_equal(envelope.headers + 34, captured[1].bytes + 34, 28);

	datagram.pkey_index = 2;
	assert_int_equal(roce_datagram_build(&sender, &datagram, &envelope), -ERANGE);
	datagram.pkey_index = 0;
	piece.iov_len--;
	assert_int_equal(roce_datagram_build(&sender, &datagram, &envelope), -EMSGSIZE);
	assert_int_equal(sender.psn, 1);
}

TEST_SUITE(frame)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(captures_rebuild_to_the_same_bytes),
		cmocka_unit_test(tagged_frame_equals_scapys),
		cmocka_unit_test(icrc_covers_all_that_routers_leave),
		cmocka_unit_test(datagrams_equal_soft_roces),
		cmocka_unit_test(qp1_takes_its_pkey_from_each_datagram),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
