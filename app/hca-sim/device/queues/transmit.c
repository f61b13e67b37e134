/* SPDX-License-Identifier: BSD-3-Clause */

#include "device/packet/checksum.h"
#include "device/packet/tso.h"
#include "device/queues/transmit.h"

/* The device lock makes these safe to share. */
static uint8_t gathered[WQE_MAX_SIZE + MODEL_MAX_TSO_PAYLOAD];
static uint8_t tso_frame[WIRE_MAX_FRAME];

static uint32_t
gather(const struct wqe_segment *segments, uint32_t count)
{
	uint32_t length = 0;

	for (uint32_t i = 0; i < count; i++) {
		memcpy(gathered + length, segments[i].data, segments[i].pointer.length);
		length += segments[i].pointer.length;
	}
	return length;
}

static void
insert_vlan_tag(uint8_t *frame, uint32_t length, const struct wqe *wqe)
{
	uint8_t *tag = frame + ETH_TYPE_OFFSET;

	memmove(tag + VLAN_TAG_SIZE, tag, length - ETH_TYPE_OFFSET);
	store_be16(tag, wqe->vlan_type);
	store_be16(tag + 2, wqe->vlan_tci);
}

/* The inner checksums are filled first, because the outer UDP checksum covers them. */
static void
fill_checksums(uint8_t *frame, uint32_t length, const struct wqe *wqe)
{
	struct layers layers;

	layers_parse_hinted(frame, length, &wqe->hints, wqe->parser_first, &layers);
	if (layers_offload_inner(&layers) && (wqe->checksums & WQE_CHECKSUM_INNER_L3))
		checksum_fill_l3(frame, &layers.inner);
	if (layers_offload_inner(&layers) && (wqe->checksums & WQE_CHECKSUM_INNER_L4))
		checksum_fill_l4(frame, length, &layers.inner);
	if (wqe->checksums & WQE_CHECKSUM_L3)
		checksum_fill_l3(frame, &layers.outer);
	if (wqe->checksums & WQE_CHECKSUM_L4)
		checksum_fill_l4(frame, length, &layers.outer);
}

static void
transmit_packet(struct port *port, const struct wqe *wqe, const struct wqe_segment *segments,
		uint32_t count)
{
	uint32_t length;

	if (count == 1 && wqe->checksums == 0 && !wqe->insert_vlan) {
		port_send(port, segments->data, segments->pointer.length);
		return;
	}
	length = gather(segments, count);
	if (wqe->insert_vlan) {
		insert_vlan_tag(gathered, length, wqe);
		length += VLAN_TAG_SIZE;
	}
	if (wqe->checksums != 0)
		fill_checksums(gathered, length, wqe);
	port_send(port, gathered, length);
}

static void
transmit_tso(struct port *port, const struct wqe *wqe)
{
	struct tso_packet packet = {
		.data = gathered,
		.length = gather(wqe->segments, wqe->segment_count),
		.mss = wqe->mss,
		.layers = wqe->layers,
		.outer_udp_checksum = wqe->checksums & WQE_CHECKSUM_L4,
	};
	uint32_t count = tso_segment_count(&packet);

	for (uint32_t i = 0; i < count; i++)
		port_send(port, tso_frame, tso_build_segment(&packet, i, tso_frame));
}

void
transmit_wqe(struct port *port, const struct wqe *wqe)
{
	switch (wqe->control.opcode) {
	case WQE_SEND:
		transmit_packet(port, wqe, wqe->segments, wqe->segment_count);
		break;
	case WQE_TSO:
		transmit_tso(port, wqe);
		break;
	case WQE_ENHANCED_MPW:
		for (uint32_t i = 0; i < wqe->segment_count; i++)
			transmit_packet(port, wqe, &wqe->segments[i], 1);
		break;
	default:
		break;
	}
}
