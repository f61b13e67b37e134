/* SPDX-License-Identifier: BSD-3-Clause */

/* RoCE frames that a raw Ethernet queue sends, over the looped cable, at the far queue pair. */

#include <stdlib.h>
#include <sys/param.h>

#include <roce_frame.h>

#include "rdma_rig.h"

#define EPISODES 4000
#define FRAME_ROOM 2048
#define CAPTURES 16
#define STRANGER_QPN 0x1234
#define PAYLOAD_BYTE 0x11
#define SHARED_BYTE 0x22

/* Offsets within a frame over IPv6. */
enum {
	IP = 14,
	IP_LENGTH = 18,
	UDP = 54,
	UDP_LENGTH = 58,
	BTH = 62,
	ICRC_SIZE = 4
};

/* The far memory in pieces. What a peer may not read holds RDMA_UNTOUCHED, as do the gaps. */
#define ZONE_SIZE 552
#define ZONE_STEP 584
enum zone {
	OPEN,
	READ_ONLY,
	OTHER_DOMAIN,
	LOCAL_ONLY,
	WINDOW,
	RECEIVE,
	RESULT,
	ZONES
};

static uint32_t keys[ZONES];
static unsigned short seed[3];

static uint32_t
below(uint32_t limit)
{
	return nrand48(seed) % limit;
}

static uint8_t *
zone(enum zone index)
{
	return rdma.far.memory + 8 + (size_t)index * ZONE_STEP;
}

static uint8_t *
capture_buffer(size_t index)
{
	return rig.buffer + RIG_RECEIVE_OFFSET + index * FRAME_ROOM;
}

static void
post_capture(uint64_t index)
{
	struct ibv_sge sge = {(uintptr_t)capture_buffer(index), FRAME_ROOM, rig.mr->lkey};
	struct ibv_recv_wr request = {.wr_id = index, .sg_list = &sge, .num_sge = 1}, *refused;

	assert_int_equal(ibv_post_recv(rdma.raw, &request, &refused), 0);
}

/* The next frame that went to the flow rules, if any. */
static bool
capture(struct roce_packet *packet)
{
	struct ibv_wc completion;

	if (ibv_poll_cq(rig.receive_cq.verbs, 1, &completion) == 0)
		return false;
	assert_int_equal(
		roce_frame_parse(capture_buffer(completion.wr_id), completion.byte_len, packet), 0);
	post_capture(completion.wr_id);
	return true;
}

static void
connect_to_stranger(void)
{
	struct ibv_qp_attr attributes = rdma_attributes(rdma.far.qp);

	attributes.dest_qp_num = STRANGER_QPN;
	attributes.ah_attr.grh.dgid = rdma_stranger;
	rdma_bring_up(rdma.far.qp, attributes, IBV_QPS_RTS);
}

static struct roce_packet
from_stranger(uint8_t opcode, uint32_t length)
{
	static uint8_t payload[2 * RDMA_MTU];
	const uint8_t *gid = rdma.gid.raw;
	struct roce_packet packet = {
		.path = {.destination_mac = {gid[8] ^ 2, gid[9], gid[10], gid[13], gid[14],
					     gid[15]},
			 .source_port = ROCE_MIN_SOURCE_PORT},
		.opcode = opcode,
		.pkey = 0xffff,
		.qpn = rdma.far.qp->qp_num,
		.psn = RDMA_PSN,
		.qkey = RDMA_QKEY,
		.srqn = rdma.srqn,
		.address = (uintptr_t)rdma.far.memory,
		.rkey = rdma.far.mr->rkey,
		.total_length = length,
		.payload = memset(payload, PAYLOAD_BYTE, sizeof(payload)),
		.length = length,
	};

	memcpy(packet.path.source_gid, &rdma_stranger, sizeof(rdma_stranger));
	memcpy(packet.path.destination_gid, gid, sizeof(rdma.gid));
	return packet;
}

static size_t
build(struct roce_packet packet)
{
	int length = roce_frame_build(&packet, rig.buffer, FRAME_ROOM);

	assert_true(length > 0);
	return length;
}

/* Make the lengths and the ICRC of the buffer's frame right again. */
static void
seal(size_t length)
{
	uint16_t udp_length = htobe16(length - UDP);
	uint8_t covered[FRAME_ROOM];
	uint32_t crc = UINT32_MAX;

	memcpy(rig.buffer + IP_LENGTH, &udp_length, sizeof(udp_length));
	memcpy(rig.buffer + UDP_LENGTH, &udp_length, sizeof(udp_length));
	memcpy(covered, rig.buffer, length);
	memset(covered + IP - 8, 0xff, 8);
	covered[IP] |= 0x0f;
	memset(covered + IP + 1, 0xff, 3);
	covered[IP + 7] = covered[UDP + 6] = covered[UDP + 7] = covered[BTH + 4] = 0xff;
	for (size_t i = IP - 8; i < length - ICRC_SIZE; i++) {
		crc ^= covered[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	crc = htole32(~crc);
	memcpy(rig.buffer + length - ICRC_SIZE, &crc, sizeof(crc));
}

static void
send_frame(size_t length)
{
	const struct rdma_end raw = {.qp = rdma.raw, .cq = rig.send_cq.verbs};
	struct ibv_send_wr request = {
		.sg_list = &(struct ibv_sge){(uintptr_t)rig.buffer, length, rig.mr->lkey},
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED};

	rdma_post(&raw, request);
	rig_step();
	rdma_expect(&raw, IBV_WC_SUCCESS);
}

static void
expect_counted(size_t length, const char *counter)
{
	long before = rdma_counter(counter);
	struct roce_packet answer;

	send_frame(length);
	assert_int_equal(rdma_counter(counter), before + 1);
	assert_false(capture(&answer));
	rdma_expect_untouched();
}

static void
refused_frames_are_counted(void **state)
{
	const struct roce_packet good = from_stranger(ROCE_WRITE_ONLY, 100);
	struct roce_packet packet = good;
	size_t length = build(good);

	(void)state;
	post_capture(0);
	/* The far queue pair is still connected to the near one, so it drops a stranger's frame. */
	expect_counted(length, "rx_roce_dropped");
	connect_to_stranger();
	rig.buffer[length - 10] ^= 1;
	expect_counted(length, "rx_icrc_encapsulated");
	seal(BTH + 20);
	expect_counted(BTH + 20, "rx_roce_malformed");
	packet.qpn = 0xabcdef;
	expect_counted(build(packet), "rx_roce_no_queue");

	send_frame(build(good));
	assert_true(capture(&packet));
	assert_int_equal(packet.opcode, ROCE_ACKNOWLEDGE);
	assert_memory_equal(rdma.far.memory, good.payload, 100);
}

static void
qp1_and_frames_for_others_go_to_the_flow_rules(void **state)
{
	const struct roce_packet own = from_stranger(ROCE_WRITE_ONLY, 100);
	struct roce_packet packets[] = {own, own, own}, seen = {0};

	(void)state;
	connect_to_stranger();
	post_capture(0);
	packets[0].qpn = 1;
	packets[1].path.destination_mac[5] ^= 1;
	packets[2].path.destination_gid[15] ^= 1;
	for (size_t i = 0; i < COUNT(packets); i++) {
		send_frame(build(packets[i]));
		assert_true(capture(&seen));
		assert_int_equal(seen.opcode, ROCE_WRITE_ONLY);
		rdma_expect_untouched();
	}
}

/* The window is bound through the near queue pair, while that is RC. */
static void
register_zones(void)
{
	struct ibv_mw *window = ibv_alloc_mw(rig.pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {.send_flags = IBV_SEND_SIGNALED};
	const unsigned int rights[ZONES] = {
		[OPEN] = RDMA_ALL_RIGHTS,	    [READ_ONLY] = IBV_ACCESS_REMOTE_READ,
		[OTHER_DOMAIN] = RDMA_ALL_RIGHTS,   [LOCAL_ONLY] = IBV_ACCESS_LOCAL_WRITE,
		[RECEIVE] = IBV_ACCESS_LOCAL_WRITE, [RESULT] = IBV_ACCESS_LOCAL_WRITE};

	assert_int_equal(ibv_dereg_mr(rdma.far.mr), 0);
	rdma.far.mr = rdma_register(rig.pd, rdma.far.memory, RDMA_SIZE,
				    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	for (enum zone i = 0; i < ZONES; i++)
		keys[i] = rdma_register(i == OTHER_DOMAIN ? ibv_alloc_pd(rig.context) : rig.pd,
					zone(i), ZONE_SIZE, rights[i])
				  ->rkey;
	bind.bind_info = (struct ibv_mw_bind_info){rdma.far.mr, (uintptr_t)zone(WINDOW), ZONE_SIZE,
						   RDMA_REMOTE_RIGHTS};
	assert_int_equal(ibv_bind_mw(rig.qp, window, &bind), 0);
	rig_step();
	rdma_expect(&rdma.near, IBV_WC_SUCCESS);
	keys[WINDOW] = window->rkey;
	/* The near memory is deregistered, because a mutated rkey might happen to name it. */
	assert_int_equal(ibv_dereg_mr(rdma.near.mr), 0);
}

static uint8_t
random_opcode(uint8_t transport, uint8_t previous)
{
	static const uint8_t keyed[] = {ROCE_WRITE_FIRST,  ROCE_WRITE_ONLY, ROCE_READ_REQUEST,
					ROCE_READ_REQUEST, ROCE_FETCH_ADD,  ROCE_MASKED_ADD_32};
	uint32_t traits = roce_opcode_traits(previous);

	if (traits != 0 && !(traits & ROCE_IS_LAST) && below(4) != 0)
		return previous + 1;
	return transport | (below(2) ? keyed[below(COUNT(keyed))] : below(0x18));
}

/* Mostly well formed, and reaching from one edge of a zone to the other or just beyond. */
static struct roce_packet
random_packet(uint8_t opcode, uint32_t psn)
{
	static const uint32_t lengths[] = {0, 1, 8, ZONE_SIZE % RDMA_MTU, RDMA_MTU, RDMA_MTU + 4};
	static const uint32_t totals[] = {8, ZONE_SIZE + 1, 0x80000000, UINT32_MAX};
	static const int slips[] = {0, 0, 0, 0, -8, -1, 1, 4, 8};
	uint32_t traits = roce_opcode_traits(opcode);
	struct roce_packet packet = from_stranger(opcode, lengths[below(COUNT(lengths))]);
	bool asks = (traits & (ROCE_IS_READ | ROCE_IS_ATOMIC)) && !(traits & ROCE_IS_RESPONSE);
	enum zone target = below(RECEIVE);

	if (traits & ROCE_IS_ATOMIC)
		packet.total_length = sizeof(uint64_t);
	else if (asks || !(traits & ROCE_IS_LAST))
		packet.total_length = ZONE_SIZE;
	if (below(8) != 0 && (asks || !(traits & ROCE_IS_LAST)))
		packet.length = asks ? 0 : RDMA_MTU;
	packet.address = (uintptr_t)zone(target) + slips[below(COUNT(slips))] +
			 (below(2) ? ZONE_SIZE - packet.total_length : 0);
	if (below(8) == 0)
		packet.total_length = totals[below(COUNT(totals))];
	packet.psn = (psn - (below(8) == 0)) & ROCE_24_BITS;
	packet.rkey = packet.immediate = keys[below(8) != 0 ? target : below(ZONES)];
	packet.operands = (struct roce_operands){.swap = 1, .swap_mask = 1};
	return packet;
}

static size_t
mutate(size_t length)
{
	for (uint32_t flips = below(4) == 0 ? 1 + below(3) : 0; flips > 0; flips--)
		rig.buffer[BTH + below(MIN(length - BTH, 48))] ^= 1 << below(8);
	if (below(16) == 0)
		length = BTH + 16 + below(length - BTH);
	seal(length);
	return length;
}

/* Puts back what a peer may change, counting each zone that it did change, and checks the rest. */
static void
inspect_memory(unsigned int changes[ZONES])
{
	for (enum zone i = 0; i < ZONES; i++) {
		uint8_t before[ZONE_SIZE];
		bool changed;

		memset(before,
		       i == OPEN || i == READ_ONLY || i == WINDOW ? SHARED_BYTE : RDMA_UNTOUCHED,
		       sizeof(before));
		changed = memcmp(zone(i), before, sizeof(before)) != 0;
		assert_false(changed && (i == READ_ONLY || i == OTHER_DOMAIN || i == LOCAL_ONLY));
		changes[i] += changed;
		memset(zone(i), RDMA_UNTOUCHED, ZONE_SIZE);
	}
	rdma_expect_untouched();
}

static void
fill_readable_zones(void)
{
	memset(zone(OPEN), SHARED_BYTE, ZONE_SIZE);
	memset(zone(READ_ONLY), SHARED_BYTE, ZONE_SIZE);
	memset(zone(WINDOW), SHARED_BYTE, ZONE_SIZE);
}

/* Returns the bytes that were read. */
static unsigned int
inspect_answers(void)
{
	struct roce_packet answer;
	unsigned int bytes = 0;

	while (capture(&answer)) {
		uint32_t traits = roce_opcode_traits(answer.opcode);

		/* A mutation may have addressed a frame to QP1. */
		if (answer.qpn != STRANGER_QPN)
			continue;
		assert_null(memchr(answer.payload, RDMA_UNTOUCHED, answer.length));
		if (traits & ROCE_HAS_ORIGINAL)
			assert_null(memchr(&answer.original, RDMA_UNTOUCHED, sizeof(uint64_t)));
		bytes += answer.length;
	}
	return bytes;
}

/* The buffers are parts of one region, so only their lengths keep a peer inside. */
static void
offer_buffers(enum ibv_qp_type type)
{
	struct ibv_sge sge = {(uintptr_t)zone(RECEIVE), ZONE_SIZE, rdma.far.mr->lkey};
	struct ibv_send_wr read = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_READ};

	rdma_receive_into(0, sge);
	sge.addr = (uintptr_t)zone(RESULT);
	if (type == IBV_QPT_RC)
		rdma_post(&rdma.far, read);
	rig_step();
}

static void
no_frame_reaches_memory_without_a_key(void **state)
{
	const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
					  IBV_QPT_XRC_SEND};
	const uint8_t transports[] = {ROCE_RC, ROCE_RC, ROCE_UC, ROCE_UD, ROCE_XRC};
	long bad_icrc = rdma_counter("rx_icrc_encapsulated");
	unsigned int changes[ZONES] = {0}, bytes_read = 0;

	(void)state;
	register_zones();
	for (uint64_t i = 0; i < CAPTURES; i++)
		post_capture(i);
	for (size_t episode = 0; episode < EPISODES; episode++) {
		size_t kind = episode * COUNT(types) / EPISODES;
		uint8_t previous = UINT8_MAX;

		/* A reset does not empty a shared queue, which would fill up. */
		if (episode % (EPISODES / COUNT(types)) == 0 ||
		    (rdma.srq != NULL && episode % 4 == 0))
			rdma_open(types[kind]);
		connect_to_stranger();
		offer_buffers(types[kind]);
		for (uint32_t i = 0; i < 3; i++) {
			struct roce_packet packet = random_packet(
				random_opcode(transports[kind], previous), RDMA_PSN + i);

			previous = packet.opcode;
			fill_readable_zones();
			send_frame(mutate(build(packet)));
			bytes_read += inspect_answers();
			/* libmlx5 copies what was scattered to a CQE. */
			while (ibv_poll_cq(rdma.far.cq, 1, &(struct ibv_wc){0}) > 0)
				;
			inspect_memory(changes);
		}
	}
	/* The counters prove that the frames got past the early checks, as they were meant to. */
	assert_int_equal(rdma_counter("rx_icrc_encapsulated"), bad_icrc);
	assert_true(changes[OPEN] > 10 && changes[WINDOW] > 10 && changes[RECEIVE] > 10 &&
		    changes[RESULT] > 5 && bytes_read > 10 * RDMA_MTU);
}

TEST_SUITE(rdma_frames)
{
	const struct CMUnitTest tests[] = {
		RDMA_TEST(refused_frames_are_counted),
		RDMA_TEST(qp1_and_frames_for_others_go_to_the_flow_rules),
		RDMA_TEST(no_frame_reaches_memory_without_a_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
