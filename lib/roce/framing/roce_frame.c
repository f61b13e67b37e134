/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <string.h>
#include <zlib.h>

#include "roce_frame.h"

#define VLAN_TAG 4
#define UDP_HEADER 8
#define BASE_HEADER 12
#define ICRC_SIZE 4
#define IPV4_VERSION_AND_LENGTH 0x45
#define FLOW_LABEL_MASK 0xfffffU

#define BTH_SOLICITED 0x80
#define BTH_MIGRATED 0x40
#define BTH_PAD_SHIFT 4
#define BTH_VERSION_MASK 0x0f
#define BTH_ACK_REQUEST 0x80

struct field {
	uint32_t traits; /* an opcode with any of these traits has the field */
	uint8_t wire_size;
	uint8_t size;
	uint16_t offset;
	uint8_t reserved; /* bytes before it */
};

#define FIELD(traits, member, reserved, wire_size)                            \
	{                                                                     \
		traits, wire_size, sizeof(((struct roce_packet *)0)->member), \
			offsetof(struct roce_packet, member), reserved        \
	}

/* The fields of all extension headers, in their order on the wire. */
static const struct field extensions[] = {
	FIELD(ROCE_HAS_DETH, qkey, 0, 4),
	FIELD(ROCE_HAS_DETH, source_qpn, 1, 3),
	FIELD(ROCE_HAS_SRQN, srqn, 1, 3),
	FIELD(ROCE_HAS_RETH | ROCE_HAS_OPERANDS, address, 0, 8),
	FIELD(ROCE_HAS_RETH | ROCE_HAS_OPERANDS, rkey, 0, 4),
	FIELD(ROCE_HAS_RETH, total_length, 0, 4),
	FIELD(ROCE_HAS_OPERANDS, operands.swap, 0, 8),
	FIELD(ROCE_HAS_OPERANDS, operands.compare, 0, 8),
	FIELD(ROCE_HAS_MASKS, operands.swap_mask, 0, 8),
	FIELD(ROCE_HAS_MASKS, operands.compare_mask, 0, 8),
	FIELD(ROCE_HAS_AETH, syndrome, 0, 1),
	FIELD(ROCE_HAS_AETH, msn, 0, 3),
	FIELD(ROCE_HAS_ORIGINAL, original, 0, 8),
	FIELD(ROCE_HAS_IMMEDIATE | ROCE_HAS_INVALIDATE, immediate, 0, 4),
	{0},
};

static uint64_t
get(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

static void
put(uint8_t *bytes, size_t size, uint64_t value)
{
	for (; size > 0; value >>= 8)
		bytes[--size] = value;
}

static size_t
extensions_length(uint8_t opcode)
{
	uint32_t traits = roce_opcode_traits(opcode);
	size_t length = 0;

	for (const struct field *field = extensions; field->traits != 0; field++)
		if (field->traits & traits)
			length += field->reserved + field->wire_size;
	return length;
}

static void
parse_extensions(const uint8_t *next, struct roce_packet *packet)
{
	uint32_t traits = roce_opcode_traits(packet->opcode);

	for (const struct field *field = extensions; field->traits != 0; field++) {
		void *member = (uint8_t *)packet + field->offset;
		uint64_t value;

		if (!(field->traits & traits))
			continue;
		value = get(next + field->reserved, field->wire_size);
		next += field->reserved + field->wire_size;
		if (field->size == sizeof(uint64_t))
			*(uint64_t *)member = value;
		else if (field->size == sizeof(uint32_t))
			*(uint32_t *)member = value;
		else
			*(uint8_t *)member = value;
	}
}

static void
build_extensions(const struct roce_packet *packet, uint8_t *next)
{
	uint32_t traits = roce_opcode_traits(packet->opcode);

	for (const struct field *field = extensions; field->traits != 0; field++) {
		const void *member = (const uint8_t *)packet + field->offset;
		uint64_t value;

		if (!(field->traits & traits))
			continue;
		if (field->size == sizeof(uint64_t))
			value = *(const uint64_t *)member;
		else if (field->size == sizeof(uint32_t))
			value = *(const uint32_t *)member;
		else
			value = *(const uint8_t *)member;
		put(next + field->reserved, field->wire_size, value);
		next += field->reserved + field->wire_size;
	}
}

static size_t
ip_header_length(const struct roce_path *path)
{
	return roce_gid_is_ipv4(path->destination_gid) ? ROCE_IPV4_HEADER : ROCE_IPV6_HEADER;
}

static size_t
link_header_length(const struct roce_path *path)
{
	return ETHER_HDR_LEN + (path->tagged ? VLAN_TAG : 0);
}

static uint16_t
ipv4_checksum(const uint8_t *ip)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < ROCE_IPV4_HEADER; i += 2)
		sum += get(ip + i, 2);
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

/*
 * The ICRC of `length` bytes from the IP header on. The fields that routers may change are taken as
 * all ones.
 */
static uint32_t
icrc_begin(const uint8_t *ip, size_t ip_length, size_t length)
{
	enum {
		LINK_FILLER = 8
	};
	uint8_t masked[LINK_FILLER + ROCE_IPV6_HEADER + UDP_HEADER + BASE_HEADER];
	size_t fixed = ip_length + UDP_HEADER + BASE_HEADER;
	uint8_t *copy = masked + LINK_FILLER;

	memset(masked, 0xff, LINK_FILLER);
	memcpy(copy, ip, fixed);
	if (ip_length == ROCE_IPV4_HEADER) {
		copy[1] = copy[8] = copy[10] = copy[11] = 0xff;
	} else {
		copy[0] |= 0x0f;
		copy[1] = copy[2] = copy[3] = copy[7] = 0xff;
	}
	put(copy + ip_length + 6, 2, UINT16_MAX);
	copy[ip_length + UDP_HEADER + 4] = 0xff;
	return crc32(crc32(0, masked, LINK_FILLER + fixed), ip + fixed, length - fixed);
}

static bool
is_roce_port(const uint8_t *udp)
{
	return get(udp + 2, 2) == ROCE_UDP_PORT;
}

/* These two return the length of the IP packet, or a negative errno. */
static int
parse_ipv4(const uint8_t *ip, size_t room, struct roce_packet *packet)
{
	struct roce_path *path = &packet->path;

	if (room < ROCE_IPV4_HEADER + UDP_HEADER || ip[0] != IPV4_VERSION_AND_LENGTH ||
	    ip[9] != IPPROTO_UDP || (get(ip + 6, 2) & (IP_MF | IP_OFFMASK)) != 0 ||
	    !is_roce_port(ip + ROCE_IPV4_HEADER))
		return -ENOMSG;
	if (ipv4_checksum(ip) != 0)
		return -EBADMSG;
	path->traffic_class = ip[1];
	packet->ip_id = get(ip + 4, 2);
	path->hop_limit = ip[8];
	roce_gid_from_ipv4(path->source_gid, ip + 12);
	roce_gid_from_ipv4(path->destination_gid, ip + 16);
	return get(ip + 2, 2);
}

static int
parse_ipv6(const uint8_t *ip, size_t room, struct roce_path *path)
{
	if (room < ROCE_IPV6_HEADER + UDP_HEADER || ip[0] >> 4 != 6 || ip[6] != IPPROTO_UDP ||
	    !is_roce_port(ip + ROCE_IPV6_HEADER))
		return -ENOMSG;
	/* An IPv4-mapped address is refused, as the frame would seem to come from an IPv4 peer. */
	if (roce_gid_is_ipv4(ip + 8) || roce_gid_is_ipv4(ip + 24))
		return -EBADMSG;
	path->traffic_class = get(ip, 2) >> 4;
	path->flow_label = get(ip, 4) & FLOW_LABEL_MASK;
	path->hop_limit = ip[7];
	memcpy(path->source_gid, ip + 8, 16);
	memcpy(path->destination_gid, ip + 24, 16);
	return ROCE_IPV6_HEADER + get(ip + 4, 2);
}

/* The length is without the ICRC. */
static int
parse_transport(const uint8_t *bth, size_t length, struct roce_packet *packet)
{
	size_t headers = BASE_HEADER + extensions_length(bth[0]);
	size_t pad = bth[1] >> BTH_PAD_SHIFT & 3;

	if ((bth[1] & BTH_VERSION_MASK) != 0 || length % 4 != 0 || length < headers + pad)
		return -EBADMSG;
	packet->opcode = bth[0];
	packet->solicited = bth[1] & BTH_SOLICITED;
	packet->migrated = bth[1] & BTH_MIGRATED;
	packet->pkey = get(bth + 2, 2);
	packet->congestion = bth[4];
	packet->qpn = get(bth + 5, 3);
	packet->ack_request = bth[8] & BTH_ACK_REQUEST;
	packet->psn = get(bth + 9, 3);
	parse_extensions(bth + BASE_HEADER, packet);
	packet->payload = bth + headers;
	packet->length = length - headers - pad;
	return 0;
}

int
roce_frame_parse(const uint8_t *frame, size_t length, struct roce_packet *packet)
{
	struct roce_path *path = &packet->path;
	const uint8_t *ip, *udp;
	size_t ip_length, covered;
	int total = -ENOMSG;

	memset(packet, 0, sizeof(*packet));
	if (length < ETHER_HDR_LEN + VLAN_TAG)
		return -ENOMSG;
	memcpy(path->destination_mac, frame, ETHER_ADDR_LEN);
	memcpy(path->source_mac, frame + ETHER_ADDR_LEN, ETHER_ADDR_LEN);
	path->tagged = get(frame + 12, 2) == ETHERTYPE_VLAN;
	if (path->tagged)
		path->vlan_tci = get(frame + 14, 2);
	ip = frame + link_header_length(path);
	length -= ip - frame;
	if (get(ip - 2, 2) == ETHERTYPE_IP)
		total = parse_ipv4(ip, length, packet);
	else if (get(ip - 2, 2) == ETHERTYPE_IPV6)
		total = parse_ipv6(ip, length, path);
	if (total < 0)
		return total;

	ip_length = ip_header_length(path);
	udp = ip + ip_length;
	if ((size_t)total > length ||
	    (size_t)total < ip_length + UDP_HEADER + BASE_HEADER + ICRC_SIZE ||
	    get(udp + 4, 2) != total - ip_length)
		return -EBADMSG;
	covered = total - ICRC_SIZE;
	if (icrc_begin(ip, ip_length, covered) != __builtin_bswap32(get(ip + covered, ICRC_SIZE)))
		return -EILSEQ;
	path->source_port = get(udp, 2);
	packet->ip_header = ip;
	return parse_transport(udp + UDP_HEADER, covered - ip_length - UDP_HEADER, packet);
}

size_t
roce_frame_payload_offset(const struct roce_packet *packet)
{
	return link_header_length(&packet->path) + ip_header_length(&packet->path) + UDP_HEADER +
	       BASE_HEADER + extensions_length(packet->opcode);
}

/* Write the Ethernet, IP and UDP headers. The frame's memory must be zeroed. */
static void
build_network(const struct roce_packet *packet, uint8_t *frame, size_t udp_length)
{
	const struct roce_path *path = &packet->path;
	uint8_t *ip = frame + link_header_length(path);
	uint8_t *udp = ip + ip_header_length(path);

	memcpy(frame, path->destination_mac, ETHER_ADDR_LEN);
	memcpy(frame + ETHER_ADDR_LEN, path->source_mac, ETHER_ADDR_LEN);
	if (path->tagged) {
		put(frame + 12, 2, ETHERTYPE_VLAN);
		put(frame + 14, 2, path->vlan_tci);
	}
	if (roce_gid_is_ipv4(path->destination_gid)) {
		put(ip - 2, 2, ETHERTYPE_IP);
		ip[0] = IPV4_VERSION_AND_LENGTH;
		ip[1] = path->traffic_class;
		put(ip + 2, 2, ROCE_IPV4_HEADER + udp_length);
		put(ip + 4, 2, packet->ip_id);
		put(ip + 6, 2, IP_DF);
		ip[8] = path->hop_limit;
		ip[9] = IPPROTO_UDP;
		memcpy(ip + 12, path->source_gid + ROCE_GID_IPV4_OFFSET, 4);
		memcpy(ip + 16, path->destination_gid + ROCE_GID_IPV4_OFFSET, 4);
		put(ip + 10, 2, ipv4_checksum(ip));
	} else {
		put(ip - 2, 2, ETHERTYPE_IPV6);
		put(ip, 4,
		    6U << 28 | path->traffic_class << 20 | (path->flow_label & FLOW_LABEL_MASK));
		put(ip + 4, 2, udp_length);
		ip[6] = IPPROTO_UDP;
		ip[7] = path->hop_limit;
		memcpy(ip + 8, path->source_gid, 16);
		memcpy(ip + 24, path->destination_gid, 16);
	}
	put(udp, 2, path->source_port);
	put(udp + 2, 2, ROCE_UDP_PORT);
	put(udp + 4, 2, udp_length);
}

static void
build_transport(const struct roce_packet *packet, uint8_t *bth, size_t pad)
{
	bth[0] = packet->opcode;
	bth[1] = (packet->solicited ? BTH_SOLICITED : 0) | (packet->migrated ? BTH_MIGRATED : 0) |
		 pad << BTH_PAD_SHIFT;
	put(bth + 2, 2, packet->pkey);
	bth[4] = packet->congestion;
	put(bth + 5, 3, packet->qpn);
	bth[8] = packet->ack_request ? BTH_ACK_REQUEST : 0;
	put(bth + 9, 3, packet->psn);
	build_extensions(packet, bth + BASE_HEADER);
}

int
roce_frame_wrap(const struct roce_packet *packet, const struct iovec *pieces, size_t count,
		struct roce_envelope *envelope)
{
	size_t link = link_header_length(&packet->path);
	size_t ip_length = ip_header_length(&packet->path);
	size_t headers = roce_frame_payload_offset(packet);
	size_t length = 0, pad;
	uint32_t icrc;

	for (size_t i = 0; i < count; i++) {
		if (pieces[i].iov_len > ROCE_MAX_MTU - length)
			return -EMSGSIZE;
		length += pieces[i].iov_len;
	}
	pad = -length & 3;
	*envelope = (struct roce_envelope){.headers_length = headers,
					   .trailer_length = pad + ICRC_SIZE};
	build_network(packet, envelope->headers,
		      headers - link - ip_length + length + pad + ICRC_SIZE);
	build_transport(packet, envelope->headers + link + ip_length + UDP_HEADER, pad);

	icrc = icrc_begin(envelope->headers + link, ip_length, headers - link);
	for (size_t i = 0; i < count; i++)
		if (pieces[i].iov_len != 0) /* a null buffer makes zlib start again */
			icrc = crc32(icrc, pieces[i].iov_base, pieces[i].iov_len);
	icrc = crc32(icrc, envelope->trailer, pad);
	put(envelope->trailer + pad, ICRC_SIZE, __builtin_bswap32(icrc));
	return 0;
}

int
roce_frame_build(const struct roce_packet *packet, uint8_t *frame, size_t room)
{
	struct iovec payload = {(void *)packet->payload, packet->length};
	struct roce_envelope envelope;
	size_t end;

	if (roce_frame_wrap(packet, &payload, 1, &envelope) != 0)
		return -EMSGSIZE;
	end = envelope.headers_length + packet->length;
	if (end + envelope.trailer_length > room)
		return -EMSGSIZE;
	if (packet->length != 0)
		memmove(frame + envelope.headers_length, packet->payload, packet->length);
	memcpy(frame, envelope.headers, envelope.headers_length);
	memcpy(frame + end, envelope.trailer, envelope.trailer_length);
	return end + envelope.trailer_length;
}
