/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input is the software parser's hints (5 bytes), an MSS (1), and a frame.
 * The hints also choose the parser's profile, and a field to rewrite.
 */

#include <netinet/in.h>
#include <sys/param.h>

#include "device/packet/bytes.h"
#include "device/packet/checksum.h"
#include "device/packet/tso.h"
#include "device/steering/match.h"
#include "device/steering/rewrite.h"
#include "fuzz.h"

#define PREFIX_SIZE (sizeof(struct parser_hints) + 1)

static void
check_offsets(const uint8_t *frame, uint32_t length, const struct headers *h)
{
	REQUIRE((h->l3 == 0) == (h->ip_version == 0));
	REQUIRE((h->l4 == 0) == (h->payload == 0));
	if (h->l3 != 0) {
		REQUIRE(frame[h->l3] >> 4 == h->ip_version);
		REQUIRE(headers_addresses(h) + 2 * headers_address_size(h) <= length);
	}
	if (h->l4 != 0) {
		REQUIRE(h->l3 != 0 && h->l3 < h->l4);
		REQUIRE(h->protocol == IPPROTO_TCP || h->protocol == IPPROTO_UDP);
		REQUIRE(h->l4 + UDP_HEADER_SIZE <= h->payload && h->payload <= length);
	}
}

/* Adds up the Internet checksum word by word, as RFC 1071 defines it. */
static uint32_t
add_words(uint32_t sum, const uint8_t *data, uint32_t length)
{
	for (uint32_t i = 0; i < length; i++)
		sum += i % 2 == 0 ? data[i] << 8 : data[i];
	return sum % UINT16_MAX;
}

static bool
transport_sums_to_zero(const uint8_t *frame, const struct headers *h)
{
	const uint32_t length = h->ip_end - h->l4;
	uint32_t pseudo = add_words(h->protocol + length, frame + headers_addresses(h),
				    2 * headers_address_size(h));

	return add_words(pseudo, frame + h->l4, length) == 0;
}

/* The adapter must write right checksums, accept them on receipt, and change no other byte. */
static void
check_checksums(const uint8_t *frame, uint32_t length, const struct headers *h)
{
	uint8_t *filled = exact_copy(length, frame, length);
	const uint32_t l4_field =
		h->l4 + (h->protocol == IPPROTO_UDP ? UDP_CHECKSUM : TCP_CHECKSUM);
	const bool whole = h->l4 != 0 && h->payload <= h->ip_end && h->ip_end <= length;

	checksum_fill_l3(filled, h);
	checksum_fill_l4(filled, length, h);
	REQUIRE(checksum_l3_ok(filled, length, h) == (h->l3 != 0 && h->ip_end <= length));
	REQUIRE(checksum_l4_ok(filled, length, h) == whole);
	REQUIRE(!whole || transport_sums_to_zero(filled, h));
	if (h->ip_version == 4) {
		REQUIRE(add_words(0, filled + h->l3, (frame[h->l3] & 0xfU) * 4) == 0);
		memcpy(filled + h->l3 + IPV4_CHECKSUM, frame + h->l3 + IPV4_CHECKSUM, 2);
	}
	if (h->l4 != 0)
		memcpy(filled + l4_field, frame + l4_field, 2);
	REQUIRE(memcmp(filled, frame, length) == 0);
	free(filled);
}

/* The segments parse, have right checksums, and carry the payload in order. */
static void
check_segmentation(const struct tso_packet *packet)
{
	const struct headers *h = layers_innermost(&packet->layers);
	uint32_t done = 0;

	for (uint32_t i = 0; i < tso_segment_count(packet); i++) {
		const uint32_t size = MIN(packet->mss, packet->length - h->payload - done);
		const uint32_t length = h->payload + size;
		uint8_t *segment = exact_copy(length, NULL, 0);
		struct layers parsed;

		REQUIRE(tso_build_segment(packet, i, segment) == length);
		REQUIRE(memcmp(segment + h->payload, packet->data + h->payload + done, size) == 0);
		REQUIRE(load_be32(segment + h->l4 + TCP_SEQUENCE) ==
			load_be32(packet->data + h->l4 + TCP_SEQUENCE) + done);
		layers_parse(segment, length, &parsed);
		REQUIRE(checksum_l3_ok(segment, length, &parsed.outer));
		REQUIRE(checksum_l3_ok(segment, length, layers_innermost(&parsed)));
		REQUIRE(checksum_l4_ok(segment, length, layers_innermost(&parsed)));
		free(segment);
		done += size;
	}
	REQUIRE(h->payload + done == packet->length);
}

static void
check_parsed(const uint8_t *frame, uint32_t length, uint32_t mss)
{
	struct tso_packet packet = {.data = frame, .length = length, .mss = mss};
	const struct headers *outer = &packet.layers.outer, *innermost;

	layers_parse(frame, length, &packet.layers);
	innermost = layers_innermost(&packet.layers);
	check_offsets(frame, length, outer);
	check_checksums(frame, length, outer);
	if (innermost != outer) {
		REQUIRE(!outer->fragment);
		REQUIRE(innermost->l3 == 0 || innermost->l3 > outer->ip_payload);
		check_offsets(frame, length, innermost);
		check_checksums(frame, length, innermost);
	}
	REQUIRE(!innermost->fragment || innermost->l4 == 0);
	if (innermost->l4 != 0 && innermost->protocol == IPPROTO_TCP)
		check_segmentation(&packet);
}

/* Hints may lie, so that headers overlap. They must still stay within the frame. */
static void
check_hinted(const uint8_t *frame, uint32_t length, const struct parser_hints *hints)
{
	uint8_t *filled = exact_copy(length, frame, length);
	struct layers layers;

	layers_parse_hinted(frame, length, hints, length % 2 != 0, &layers);
	check_offsets(frame, length, &layers.outer);
	check_offsets(frame, length, layers_innermost(&layers));
	checksum_fill_l3(filled, layers_innermost(&layers));
	checksum_fill_l4(filled, length, layers_innermost(&layers));
	checksum_fill_l3(filled, &layers.outer);
	checksum_fill_l4(filled, length, &layers.outer);
	free(filled);
}

/* Every field is read, and one is rewritten, which must change no verdict on a checksum. */
static void
check_steering(const uint8_t *frame, uint32_t length, uint8_t field, uint8_t value)
{
	uint8_t step[REWRITE_STEP_SIZE] = {0x10, field, 0, 6, [7] = value};
	uint8_t *copy = exact_copy(length, frame, length);
	struct rewrite rewrite = {0};
	struct frame_fields fields;
	struct layers layers;

	layers_parse(copy, length, &layers);
	match_read_frame(copy, &layers, &fields);
	match_read_rare(copy, length, &layers, &fields);
	if (rewrite_append(&rewrite, VIEW_OF(step)) == NULL) {
		const struct headers *h = &layers.outer;

		rewrite_apply(&rewrite, copy, h);
		REQUIRE(checksum_l3_ok(copy, length, h) == checksum_l3_ok(frame, length, h));
		REQUIRE(checksum_l4_ok(copy, length, h) == checksum_l4_ok(frame, length, h));
	}
	free(copy);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct parser_hints hints;

	if (size < PREFIX_SIZE || size > UINT16_MAX)
		return 0;
	memcpy(&hints, data, sizeof(hints));
	layers_use_profile(hints.flags >> 2 & 3);
	if (size >= PREFIX_SIZE + ETH_HEADER_SIZE)
		check_steering(data + PREFIX_SIZE, size - PREFIX_SIZE, hints.outer_l4,
			       hints.outer_l3);
	check_parsed(data + PREFIX_SIZE, size - PREFIX_SIZE, (data[sizeof(hints)] + 1U) * 7);
	check_hinted(data + PREFIX_SIZE, size - PREFIX_SIZE, &hints);
	return 0;
}
