/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "device/packet/bytes.h"
#include "device/packet/checksum.h"

static uint16_t
fold(uint64_t sum)
{
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)sum;
}

uint16_t
checksum_sum(const uint8_t *data, uint32_t length)
{
	size_t words = length / sizeof(uint32_t);
	uint8_t tail[sizeof(uint32_t)] = {0};
	uint64_t sum = 0;
	uint32_t word;

	/* The sum works in either byte order, so only the result is swapped. */
	for (size_t i = 0; i < words; i++) {
		memcpy(&word, data + i * sizeof(word), sizeof(word));
		sum += word;
	}
	for (size_t i = 0; i < length % sizeof(word); i++)
		tail[i] = data[words * sizeof(word) + i];
	memcpy(&word, tail, sizeof(word));
	return be16toh(fold(sum + word));
}

static uint16_t
ipv4_header_sum(const uint8_t *ip)
{
	return checksum_sum(ip, (ip[0] & 0xfU) * 4);
}

static uint16_t
transport_sum(const uint8_t *frame, uint32_t end, const struct headers *headers)
{
	uint32_t length = end - headers->l4;
	uint64_t pseudo =
		checksum_sum(frame + headers_addresses(headers), 2 * headers_address_size(headers));

	return fold(pseudo + headers->protocol + length +
		    checksum_sum(frame + headers->l4, length));
}

static bool
ip_length_fits(uint32_t length, const struct headers *headers)
{
	return headers->ip_end >= headers->payload && headers->ip_end <= length;
}

void
checksum_fill_l3(uint8_t *frame, const struct headers *headers)
{
	uint8_t *ip = frame + headers->l3;

	if (headers->ip_version != 4)
		return;
	store_be16(ip + IPV4_CHECKSUM, 0);
	store_be16(ip + IPV4_CHECKSUM, (uint16_t)~ipv4_header_sum(ip));
}

void
checksum_fill_l4(uint8_t *frame, uint32_t length, const struct headers *headers)
{
	bool udp = headers->protocol == IPPROTO_UDP;
	uint8_t *field = frame + headers->l4 + (udp ? UDP_CHECKSUM : TCP_CHECKSUM);
	uint32_t end = ip_length_fits(length, headers) ? headers->ip_end : length;
	uint16_t checksum;

	if (headers->l4 == 0)
		return;
	store_be16(field, 0);
	checksum = (uint16_t)~transport_sum(frame, end, headers);
	/* In UDP, zero means that there is no checksum. */
	store_be16(field, udp && checksum == 0 ? UINT16_MAX : checksum);
}

bool
checksum_l3_ok(const uint8_t *frame, uint32_t length, const struct headers *headers)
{
	if (headers->l3 == 0 || headers->ip_end > length)
		return false;
	return headers->ip_version == 6 || ipv4_header_sum(frame + headers->l3) == UINT16_MAX;
}

bool
checksum_l4_ok(const uint8_t *frame, uint32_t length, const struct headers *headers)
{
	if (headers->l4 == 0 || !ip_length_fits(length, headers))
		return false;
	if (headers->protocol == IPPROTO_UDP && load_be16(frame + headers->l4 + UDP_CHECKSUM) == 0)
		return headers->ip_version == 4;
	return transport_sum(frame, headers->ip_end, headers) == UINT16_MAX;
}
