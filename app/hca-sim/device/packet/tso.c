/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>

#include "device/packet/bytes.h"
#include "device/packet/checksum.h"
#include "device/packet/tso.h"

uint32_t
tso_segment_count(const struct tso_packet *packet)
{
	return MAX(1, howmany(packet->length - layers_innermost(&packet->layers)->payload,
			      packet->mss));
}

static void
finish_ip(uint8_t *frame, uint32_t length, uint32_t index, struct headers *headers)
{
	uint8_t *ip = frame + headers->l3;

	if (headers->ip_version == 4) {
		store_be16(ip + IPV4_LENGTH, length - headers->l3);
		store_be16(ip + IPV4_ID, load_be16(ip + IPV4_ID) + index);
	} else if (headers->ip_version == 6) {
		store_be16(ip + IPV6_LENGTH, length - headers->l3 - IPV6_HEADER_SIZE);
	}
	headers->ip_end = length;
	checksum_fill_l3(frame, headers);
}

static void
finish_outer_headers(const struct tso_packet *packet, uint32_t index, uint8_t *frame,
		     uint32_t length)
{
	struct headers outer = packet->layers.outer;

	finish_ip(frame, length, index, &outer);
	if (outer.l4 == 0 || outer.protocol != IPPROTO_UDP)
		return;
	store_be16(frame + outer.l4 + UDP_LENGTH, length - outer.l4);
	if (packet->outer_udp_checksum)
		checksum_fill_l4(frame, length, &outer);
}

uint32_t
tso_build_segment(const struct tso_packet *packet, uint32_t index, uint8_t *frame)
{
	struct headers headers = *layers_innermost(&packet->layers);
	uint32_t done = index * packet->mss;
	uint32_t left = packet->length - headers.payload - done;
	uint32_t size = MIN(left, packet->mss);
	uint32_t length = headers.payload + size;
	uint8_t *tcp = frame + headers.l4;

	memcpy(frame, packet->data, headers.payload);
	memcpy(frame + headers.payload, packet->data + headers.payload + done, size);

	finish_ip(frame, length, index, &headers);
	/* A UDP header keeps its length: Linux writes that of one segment there. */
	if (headers.protocol == IPPROTO_TCP) {
		store_be32(tcp + TCP_SEQUENCE, load_be32(tcp + TCP_SEQUENCE) + done);
		if (size < left)
			tcp[TCP_FLAGS] &= ~(TH_FIN | TH_PUSH);
	}

	checksum_fill_l4(frame, length, &headers);
	if (layers_offload_inner(&packet->layers))
		finish_outer_headers(packet, index, frame, length);
	return length;
}
