/* SPDX-License-Identifier: BSD-3-Clause */

/* Checksums, TSO and the hash. The frames are scapy's; the hashes are Microsoft's RSS test vectors.
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/mlx5-abi.h>

#include "device/packet/checksum.h"
#include "device/steering/rss.h"
#include "device/packet/tso.h"

#include "support/check.h"

#define TCP4_IP_CHECKSUM 24
#define TCP4_TCP_CHECKSUM 50
#define UDP6_CHECKSUM 72

static const uint8_t tcp4[59] =
	"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x08\x00\x45\x00\x00\x2d\xff\xff"
	"\x00\x00\x40\x06\x9d\x28\x42\x09\x95\xbb\xa1\x8e\x64\x50\x0a\xea\x06\xe6\xff\xff"
	"\xff\xfe\x00\x00\x00\x00\x50\x19\x20\x00\x76\x8d\x00\x00\x61\x62\x63\x64\x65";
static const uint8_t tcp4_first_3[57] =
	"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x08\x00\x45\x00\x00\x2b\xff\xff"
	"\x00\x00\x40\x06\x9d\x2a\x42\x09\x95\xbb\xa1\x8e\x64\x50\x0a\xea\x06\xe6\xff\xff"
	"\xff\xfe\x00\x00\x00\x00\x50\x10\x20\x00\xdb\xfc\x00\x00\x61\x62\x63";
static const uint8_t tcp4_last_2[56] =
	"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x08\x00\x45\x00\x00\x2a\x00\x00"
	"\x00\x00\x40\x06\x9d\x2b\x42\x09\x95\xbb\xa1\x8e\x64\x50\x0a\xea\x06\xe6\x00\x00"
	"\x00\x01\x00\x00\x00\x00\x50\x19\x20\x00\x3b\xf0\x00\x00\x64\x65";
static const uint8_t tagged_udp6_with_options[77] =
	"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x81\x00\x00\x05\x86\xdd\x60\x00"
	"\x00\x00\x00\x13\x3c\x40\x3f\xfe\x25\x01\x02\x00\x1f\xff\x00\x00\x00\x00\x00\x00"
	"\x00\x07\x3f\xfe\x25\x01\x02\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x01\x11\x00"
	"\x01\x04\x00\x00\x00\x00\x0a\xea\x06\xe6\x00\x0b\x3b\x9d\x61\x62\x63";

static const uint8_t key[RSS_KEY_SIZE] =
	"\x6d\x5a\x56\xda\x25\x5b\x0e\xc2\x41\x67\x25\x3d\x43\xa3\x8f\xb0\xd0\xca\x2b\xcb"
	"\xae\x7b\x30\xb4\x77\xcb\x2d\xa3\x80\x30\xf2\x0c\x6a\x42\xb7\x3b\xbe\xac\x01\xfa";

static void
checksums_of_ipv4_and_tcp(void **state)
{
	uint8_t padded[sizeof(tcp4) + 5];
	struct headers headers;

	(void)state;
	memset(padded, 0x77, sizeof(padded));
	memcpy(padded, tcp4, sizeof(tcp4));
	headers_parse(padded, sizeof(padded), &headers);
	assert_true(checksum_l3_ok(padded, sizeof(padded), &headers));
	assert_true(checksum_l4_ok(padded, sizeof(padded), &headers));
	padded[TCP4_IP_CHECKSUM]++;
	padded[TCP4_TCP_CHECKSUM]++;
	assert_false(checksum_l3_ok(padded, sizeof(padded), &headers));
	assert_false(checksum_l4_ok(padded, sizeof(padded), &headers));
	checksum_fill_l3(padded, &headers);
	checksum_fill_l4(padded, sizeof(padded), &headers);
	assert_memory_equal(padded, tcp4, sizeof(tcp4));
}

static void
checksum_of_udp_over_ipv6(void **state)
{
	uint8_t frame[sizeof(tagged_udp6_with_options)];
	struct headers headers;

	(void)state;
	memcpy(frame, tagged_udp6_with_options, sizeof(frame));
	headers_parse(frame, sizeof(frame), &headers);
	memset(frame + UDP6_CHECKSUM, 0, 2);
	assert_false(checksum_l4_ok(frame, sizeof(frame), &headers));
	checksum_fill_l3(frame, &headers);
	checksum_fill_l4(frame, sizeof(frame), &headers);
	assert_memory_equal(frame, tagged_udp6_with_options, sizeof(frame));
}

static void
truncated_frames_are_never_good(void **state)
{
	(void)state;
	for (uint32_t length = 1; length < sizeof(tagged_udp6_with_options); length++) {
		uint8_t *frame = malloc(length);
		struct headers headers;

		memcpy(frame, tagged_udp6_with_options, length);
		headers_parse(frame, length, &headers);
		assert_int_equal(headers.l3, length >= 58 ? 18 : 0);
		assert_int_equal(headers.l4, length >= 74 ? 66 : 0);
		assert_false(checksum_l4_ok(frame, length, &headers));
		free(frame);
	}
}

static void
segmentation(void **state)
{
	struct tso_packet packet = {.data = tcp4, .length = sizeof(tcp4), .mss = 3};
	uint8_t frame[sizeof(tcp4)];

	(void)state;
	layers_parse(tcp4, sizeof(tcp4), &packet.layers);
	assert_int_equal(tso_segment_count(&packet), 2);
	assert_int_equal(tso_build_segment(&packet, 0, frame), sizeof(tcp4_first_3));
	assert_memory_equal(frame, tcp4_first_3, sizeof(tcp4_first_3));
	assert_int_equal(tso_build_segment(&packet, 1, frame), sizeof(tcp4_last_2));
	assert_memory_equal(frame, tcp4_last_2, sizeof(tcp4_last_2));
	packet.mss = 5;
	assert_int_equal(tso_segment_count(&packet), 1);
}

static uint32_t
hash(const uint8_t *frame, uint32_t length, uint64_t fields)
{
	struct headers headers;
	struct rss rss;

	assert_int_equal(rss_init(&rss, key, fields), 0);
	headers_parse(frame, length, &headers);
	return rss_hash(&rss, frame, &headers).hash;
}

static void
toeplitz(void **state)
{
	const uint64_t ipv4 = MLX5_RX_HASH_SRC_IPV4 | MLX5_RX_HASH_DST_IPV4;
	const uint64_t ipv6 = MLX5_RX_HASH_SRC_IPV6 | MLX5_RX_HASH_DST_IPV6;
	const uint64_t tcp = MLX5_RX_HASH_SRC_PORT_TCP | MLX5_RX_HASH_DST_PORT_TCP;
	const uint64_t udp = MLX5_RX_HASH_SRC_PORT_UDP | MLX5_RX_HASH_DST_PORT_UDP;
	const uint8_t *udp6 = tagged_udp6_with_options;
	const uint32_t udp6_size = sizeof(tagged_udp6_with_options);
	struct rss rss;

	(void)state;
	assert_int_equal(hash(tcp4, sizeof(tcp4), ipv4), 0x323e8fc2);
	assert_int_equal(hash(tcp4, sizeof(tcp4), ipv4 | tcp), 0x51ccc178);
	assert_int_equal(hash(tcp4, sizeof(tcp4), ipv4 | udp), 0x323e8fc2);
	assert_int_equal(hash(tcp4, sizeof(tcp4), ipv6), 0);
	assert_int_equal(hash(udp6, udp6_size, ipv6), 0x2cc18cd5);
	assert_int_equal(hash(udp6, udp6_size, ipv6 | udp), 0x40207d3d);
	assert_int_equal(rss_init(&rss, key, ipv4 | ipv6), -EINVAL);
	assert_int_equal(rss_init(&rss, key, ipv4 | tcp | udp), -EINVAL);
}

TEST_SUITE(offloads)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(checksums_of_ipv4_and_tcp),
		cmocka_unit_test(checksum_of_udp_over_ipv6),
		cmocka_unit_test(truncated_frames_are_never_good),
		cmocka_unit_test(segmentation),
		cmocka_unit_test(toeplitz),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
