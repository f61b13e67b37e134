/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input is a RoCEv2 frame. It is parsed as it is, and then, since a fuzzer cannot guess an
 * ICRC, with the right one. What parses must rebuild to a frame that means the same.
 */

#include <errno.h>
#include <zlib.h>

#include "fuzz.h"
#include "roce_frame.h"

/* Corrects the ICRC. The frame was refused for its ICRC alone, so its lengths can be trusted. */
static void
mend_icrc(uint8_t *frame, size_t size)
{
	static const uint8_t ones[8] = "\xff\xff\xff\xff\xff\xff\xff\xff";
	static const uint8_t masks[2][53] = {
		{[1] = 0xff, [8] = 0xff, [10] = 0xff, 0xff, [26] = 0xff, 0xff, [32] = 0xff},
		{0x0f, 0xff, 0xff, 0xff, [7] = 0xff, [46] = 0xff, 0xff, [52] = 0xff},
	};
	uint8_t *ip = frame + (frame[12] == 0x81 ? 18 : 14);
	bool ipv6 = ip[0] >> 4 == 6;
	size_t covered = (ipv6 ? 40 + (ip[4] << 8 | ip[5]) : ip[2] << 8 | ip[3]) - 4;
	uint32_t icrc = crc32(0, ones, sizeof(ones));

	REQUIRE(ip + covered + 4 <= frame + size);
	for (size_t i = 0; i < covered; i++) {
		uint8_t byte = ip[i] | (i < sizeof(masks[0]) ? masks[ipv6][i] : 0);

		icrc = crc32(icrc, &byte, 1);
	}
	for (size_t i = 0; i < 4; i++)
		ip[covered + i] = icrc >> 8 * i;
}

static void
check_rebuild(const struct roce_packet *packet, size_t size)
{
	uint8_t first[ROCE_MAX_FRAME], second[ROCE_MAX_FRAME];
	int length = roce_frame_build(packet, first, sizeof(first));
	struct roce_packet again;

	REQUIRE((length == -EMSGSIZE) == (packet->length > ROCE_MAX_MTU));
	if (length < 0)
		return;
	REQUIRE((size_t)length <= size);
	REQUIRE(roce_frame_parse(first, length, &again) == 0);
	REQUIRE(again.opcode == packet->opcode && again.psn == packet->psn &&
		again.qpn == packet->qpn);
	REQUIRE(again.length == packet->length &&
		memcmp(again.payload, packet->payload, again.length) == 0);
	REQUIRE(roce_frame_build(&again, second, sizeof(second)) == length);
	REQUIRE(memcmp(first, second, length) == 0);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *frame = exact_copy(size, data, size);
	struct roce_packet packet;
	int error = roce_frame_parse(frame, size, &packet);

	if (error == -EILSEQ) {
		mend_icrc(frame, size);
		error = roce_frame_parse(frame, size, &packet);
	}
	REQUIRE(error == 0 || error == -ENOMSG || error == -EBADMSG);
	if (error == 0) {
		REQUIRE(packet.payload == frame + roce_frame_payload_offset(&packet));
		REQUIRE(packet.payload + packet.length + 4 <= frame + size);
		check_rebuild(&packet, size);
	}
	free(frame);
	return 0;
}
