/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>

#include "device/packet/bytes.h"
#include "device/packet/headers.h"

#define IPV6_EXTENSION_UNIT 8

/* This and parse_ipv6() return the offset of the next header, or 0. */
static uint32_t
parse_ipv4(const uint8_t *frame, uint32_t length, uint32_t offset, struct headers *headers)
{
	const uint8_t *ip = frame + offset;
	uint32_t size;

	if (length - offset < IPV4_HEADER_SIZE || ip[0] >> 4 != 4)
		return 0;
	size = (ip[0] & 0xfU) * 4;
	if (size < IPV4_HEADER_SIZE || size > length - offset)
		return 0;
	headers->l3 = offset;
	headers->ip_version = 4;
	headers->ip_end = offset + load_be16(ip + IPV4_LENGTH);
	headers->ip_options = size > IPV4_HEADER_SIZE;
	headers->fragment = (load_be16(ip + IPV4_FRAGMENT) & (IP_MF | IP_OFFMASK)) != 0;
	headers->protocol = ip[IPV4_PROTOCOL];
	return offset + size;
}

static bool
is_ipv6_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
	       protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_FRAGMENT;
}

static uint32_t
parse_ipv6(const uint8_t *frame, uint32_t length, uint32_t offset, struct headers *headers)
{
	const uint8_t *ip = frame + offset;

	if (length - offset < IPV6_HEADER_SIZE || ip[0] >> 4 != 6)
		return 0;
	headers->l3 = offset;
	headers->ip_version = 6;
	headers->protocol = ip[IPV6_NEXT];
	offset += IPV6_HEADER_SIZE;
	headers->ip_end = offset + load_be16(ip + IPV6_LENGTH);
	while (is_ipv6_extension(headers->protocol) && !headers->fragment) {
		if (offset + IPV6_EXTENSION_UNIT > length)
			return 0;
		headers->ip_options = true;
		headers->fragment = headers->protocol == IPPROTO_FRAGMENT;
		headers->protocol = frame[offset];
		offset += (frame[offset + 1] + 1U) * IPV6_EXTENSION_UNIT;
	}
	return offset;
}

void
headers_parse_transport(const uint8_t *frame, uint32_t length, uint32_t offset,
			struct headers *headers)
{
	uint32_t size = UDP_HEADER_SIZE;

	headers->l4 = headers->payload = headers->spi = 0;
	if (offset == 0)
		return;
	if (headers->protocol == IPPROTO_TCP) {
		if (offset + TCP_HEADER_SIZE > length)
			return;
		size = (frame[offset + TCP_DATA_OFFSET] >> 4) * 4U;
		if (size < TCP_HEADER_SIZE)
			return;
	} else if (headers->protocol != IPPROTO_UDP) {
		if (headers->protocol == IPPROTO_AH)
			offset += AH_SPI;
		if ((headers->protocol == IPPROTO_AH || headers->protocol == IPPROTO_ESP) &&
		    offset + SPI_SIZE <= length)
			headers->spi = offset;
		return;
	}
	if (offset + size > length)
		return;
	headers->l4 = offset;
	headers->payload = offset + size;
}

void
headers_parse_network(const uint8_t *frame, uint32_t length, uint32_t offset, uint16_t type,
		      struct headers *headers)
{
	uint32_t next = 0;

	headers->ethertype = type;
	if (offset > length)
		return;
	if (type == ETH_P_IP)
		next = parse_ipv4(frame, length, offset, headers);
	else if (type == ETH_P_IPV6)
		next = parse_ipv6(frame, length, offset, headers);
	if (headers->fragment)
		return;
	headers->ip_payload = next;
	headers_parse_transport(frame, length, next, headers);
}

void
headers_parse_ethernet(const uint8_t *frame, uint32_t length, uint32_t offset,
		       struct headers *headers)
{
	uint16_t type;

	*headers = (struct headers){0};
	if (length < offset + ETH_HEADER_SIZE)
		return;
	type = load_be16(frame + offset + ETH_TYPE_OFFSET);
	offset += ETH_HEADER_SIZE;
	for (int tag = 0; tag < MAX_VLAN_TAGS && offset + VLAN_TAG_SIZE <= length; tag++) {
		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
		if (tag == 0) {
			headers->customer_tag = type == ETH_P_8021Q;
			headers->vlan_tci = load_be16(frame + offset);
		}
		type = load_be16(frame + offset + 2);
		offset += VLAN_TAG_SIZE;
	}
	headers_parse_network(frame, length, offset, type, headers);
}

void
headers_parse(const uint8_t *frame, uint32_t length, struct headers *headers)
{
	headers_parse_ethernet(frame, length, 0, headers);
}
