/* SPDX-License-Identifier: BSD-3-Clause */

/* RoCEv2 frames: Ethernet, an optional VLAN tag, IPv4 or IPv6, UDP, transport headers, ICRC. */

#ifndef ROCE_FRAME_H
#define ROCE_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>

#include "roce_opcode.h"

#define ROCE_UDP_PORT 4791
#define ROCE_MIN_SOURCE_PORT 0xc000
#define ROCE_MIN_MTU 256
#define ROCE_MAX_MTU 4096
#define ROCE_MAX_HEADERS 128
#define ROCE_MAX_TRAILER 7 /* padding and the ICRC */
#define ROCE_MAX_FRAME (ROCE_MAX_HEADERS + ROCE_MAX_MTU + ROCE_MAX_TRAILER)
#define ROCE_24_BITS 0xffffffU
#define ROCE_IPV4_HEADER 20
#define ROCE_IPV6_HEADER 40
#define ROCE_GID_IPV4_OFFSET 12 /* in ::ffff:a.b.c.d */

/* Numbers are in host order throughout the library. */
struct roce_path {
	uint8_t destination_mac[6];
	uint8_t source_mac[6];
	uint8_t source_gid[16];
	uint8_t destination_gid[16]; /* ::ffff:a.b.c.d selects IPv4 */
	uint32_t flow_label;
	uint16_t source_port;
	uint16_t vlan_tci;
	bool tagged;
	uint8_t traffic_class;
	uint8_t hop_limit;
};

struct roce_operands {
	uint64_t swap; /* or the addend */
	uint64_t compare;
	uint64_t swap_mask; /* or the bits whose carry is discarded */
	uint64_t compare_mask;
};

/* The opcode's traits say which of the fields after psn count. */
struct roce_packet {
	struct roce_path path;
	uint16_t ip_id;

	uint8_t opcode;
	bool solicited;
	bool migrated;
	bool ack_request;
	uint8_t congestion;
	uint16_t pkey;
	uint32_t qpn;
	uint32_t psn;

	uint32_t qkey;
	uint32_t source_qpn;
	uint32_t srqn;
	uint64_t address;
	uint32_t rkey;
	uint32_t total_length;
	struct roce_operands operands;
	uint8_t syndrome;
	uint32_t msn;
	uint64_t original;
	uint32_t immediate; /* or the key to invalidate */

	const uint8_t *payload;
	uint32_t length;
	const uint8_t *ip_header; /* set by the parser */
};

/* What goes before and after a payload that stays in its own buffers. */
struct roce_envelope {
	uint8_t headers[ROCE_MAX_HEADERS];
	uint8_t trailer[ROCE_MAX_TRAILER];
	uint8_t headers_length;
	uint8_t trailer_length;
};

static const uint8_t roce_ipv4_prefix[ROCE_GID_IPV4_OFFSET] = {[10] = 0xff, [11] = 0xff};

/* These two are inline for hca-sim's launcher, which does not link the library. */
static inline bool
roce_gid_is_ipv4(const uint8_t gid[16])
{
	return memcmp(gid, roce_ipv4_prefix, ROCE_GID_IPV4_OFFSET) == 0;
}

static inline void
roce_gid_from_ipv4(uint8_t gid[16], const uint8_t address[4])
{
	memcpy(gid, roce_ipv4_prefix, ROCE_GID_IPV4_OFFSET);
	memcpy(gid + ROCE_GID_IPV4_OFFSET, address, 4);
}

/*
 * Returns 0, -ENOMSG for other traffic than RoCEv2, -EBADMSG for a malformed frame, or -EILSEQ for
 * a wrong ICRC. The packet points into the frame. All that follows the base header of an unknown
 * opcode is payload, so that a responder can refuse it.
 */
int roce_frame_parse(const uint8_t *frame, size_t length, struct roce_packet *packet);

/* Where the payload begins in this packet's frame. */
size_t roce_frame_payload_offset(const struct roce_packet *packet);

/*
 * Returns the frame's length, or -EMSGSIZE if the payload exceeds ROCE_MAX_MTU or the frame exceeds
 * the room. The payload may already lie at its offset. Short frames are not padded to 60 bytes.
 */
int roce_frame_build(const struct roce_packet *packet, uint8_t *frame, size_t room);

/* Likewise for a payload in pieces, which replaces the packet's. Returns 0 or -EMSGSIZE. */
int roce_frame_wrap(const struct roce_packet *packet, const struct iovec *pieces, size_t count,
		    struct roce_envelope *envelope);

#endif /* ROCE_FRAME_H */
