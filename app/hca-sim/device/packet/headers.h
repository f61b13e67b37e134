/* SPDX-License-Identifier: BSD-3-Clause */

/* The adapter's frame parser. */

#ifndef HCA_SIM_HEADERS_H
#define HCA_SIM_HEADERS_H

#include <stdbool.h>
#include <stdint.h>

#define ETH_HEADER_SIZE 14
#define ETH_TYPE_OFFSET 12
#define VLAN_TAG_SIZE 4
#define MAX_VLAN_TAGS 2

/* Offsets within each header. */
enum {
	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_FRAGMENT = 6,
	IPV4_TTL = 8,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_ADDRESSES = 12,
	IPV4_HEADER_SIZE = 20,

	IPV6_LENGTH = 4,
	IPV6_NEXT = 6,
	IPV6_HOP_LIMIT = 7,
	IPV6_ADDRESSES = 8,
	IPV6_HEADER_SIZE = 40,

	TCP_SEQUENCE = 4,
	TCP_DATA_OFFSET = 12,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,
	TCP_HEADER_SIZE = 20,

	UDP_DESTINATION = 2,
	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,
	UDP_HEADER_SIZE = 8,

	AH_SPI = 4,
	SPI_SIZE = 4,
};

/* An offset is 0 unless the header lies whole within the frame. */
struct headers {
	uint32_t l3;
	uint32_t ip_payload; /* 0 in a fragment; it may lie beyond the frame */
	uint32_t l4;	     /* TCP or UDP, and never in a fragment */
	uint32_t spi;	     /* of ESP or AH, and never in a fragment */
	uint32_t payload;    /* after l4 */
	uint32_t ip_end;     /* as the IP header claims, so it may lie anywhere */
	uint16_t ethertype;  /* after the VLAN tags */
	uint16_t vlan_tci;   /* of the outer tag */
	bool customer_tag;   /* the outer tag is 802.1Q */
	bool fragment;
	bool ip_options;
	uint8_t ip_version;
	uint8_t protocol; /* after the IPv6 extension headers */
};

/* Parse a frame. It may be malformed: nothing beyond `length` is read. */
void headers_parse(const uint8_t *frame, uint32_t length, struct headers *headers);

/*
 * Like headers_parse(), but from an offset: at an Ethernet header, or at the header that an
 * EtherType announces.
 */
void headers_parse_ethernet(const uint8_t *frame, uint32_t length, uint32_t offset,
			    struct headers *headers);
void headers_parse_network(const uint8_t *frame, uint32_t length, uint32_t offset, uint16_t type,
			   struct headers *headers);

/* Replace l4 and payload by those of a header of headers->protocol at the offset. */
void headers_parse_transport(const uint8_t *frame, uint32_t length, uint32_t offset,
			     struct headers *headers);

static inline uint32_t
headers_address_size(const struct headers *headers)
{
	return headers->ip_version == 4 ? 4 : 16;
}

/* The offset of the source address. The destination follows it. */
static inline uint32_t
headers_addresses(const struct headers *headers)
{
	return headers->l3 + (headers->ip_version == 4 ? IPV4_ADDRESSES : IPV6_ADDRESSES);
}

#endif /* HCA_SIM_HEADERS_H */
