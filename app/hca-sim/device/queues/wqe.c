/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <sys/param.h>

#include "device/queues/wqe.h"

/* Offsets of the Ethernet segment's fields within the WQE: mlx5_wqe_eth_seg in mlx5_prm.h of DPDK.
 */
enum {
	PARSER_OFFSETS = 16,
	CHECKSUM_FLAGS = 20,
	PARSER_FLAGS = 21,
	MSS = 22,
	INLINE_LENGTH = 28,
	INLINE_HEADER = 30,
};

#define CHECKSUMS_KNOWN \
	(WQE_CHECKSUM_L3 | WQE_CHECKSUM_L4 | WQE_CHECKSUM_INNER_L3 | WQE_CHECKSUM_INNER_L4)
#define INSERT_VLAN 0x8000
#define SERVICE_TAG 0x0001

static const char *
opcode_name(uint8_t opcode)
{
	switch (opcode) {
	case WQE_NOP:
		return "NOP";
	case WQE_SEND:
		return "SEND";
	case WQE_TSO:
		return "TSO";
	case WQE_ENHANCED_MPW:
		return "eMPW";
	default:
		return NULL;
	}
}

int
wqe_check_size(const struct wqe_control *control, struct violation *violation)
{
	if (control->ds == 0 || control->ds > WQE_MAX_DS)
		return violation_set(violation, SYNDROME_BAD_WQE, "DS is %u, and must be 1 to %u",
				     control->ds, WQE_MAX_DS);
	return 0;
}

static int
check_control(const struct wqe_control *control, const struct model *model,
	      struct violation *violation)
{
	if (wqe_check_size(control, violation) < 0)
		return -EINVAL;
	if (opcode_name(control->opcode) == NULL || control->opmod != 0)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "opcode %#x with opmod %#x is no operation of this queue",
				     control->opcode, control->opmod);
	if (control->opcode == WQE_ENHANCED_MPW && !model->enhanced_mpw)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "%s has no enhanced MPW; use SEND", model->name);
	if (control->opcode != WQE_NOP && control->ds < 2)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "DS 1 leaves no room for the Ethernet segment");
	return 0;
}

static void
add_segment(struct wqe *wqe, const uint8_t *data, struct pointer pointer)
{
	wqe->segments[wqe->segment_count++] =
		(struct wqe_segment){.data = data, .pointer = pointer, .is_inline = data != NULL};
	wqe->length += pointer.length;
}

static int
parse_ethernet_segment(const uint8_t *bytes, const struct model *model, struct wqe *wqe,
		       struct violation *violation)
{
	uint16_t length = load_be16(bytes + INLINE_LENGTH);

	wqe->checksums = bytes[CHECKSUM_FLAGS];
	wqe->mss = load_be16(bytes + MSS);
	wqe->parser_first = model->parser_first;
	wqe->hints = (struct parser_hints){
		.outer_l4 = bytes[PARSER_OFFSETS],
		.outer_l3 = bytes[PARSER_OFFSETS + 1],
		.inner_l4 = bytes[PARSER_OFFSETS + 2],
		.inner_l3 = bytes[PARSER_OFFSETS + 3],
		.flags = bytes[PARSER_FLAGS],
	};
	if (wqe->checksums & ~CHECKSUMS_KNOWN)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "checksum flags %#x are not among the adapter's capabilities",
				     wqe->checksums);
	if ((length & ~SERVICE_TAG) == INSERT_VLAN) {
		if (!model->vlan_insertion)
			return violation_set(violation, SYNDROME_BAD_WQE,
					     "%s inserts no VLAN tag; put it in the inline header",
					     model->name);
		wqe->insert_vlan = true;
		wqe->vlan_type = length & SERVICE_TAG ? ETH_P_8021AD : ETH_P_8021Q;
		wqe->vlan_tci = load_be16(bytes + INLINE_HEADER);
		return 0;
	}
	if (INLINE_HEADER + length > wqe->control.ds * DS_SIZE)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "an inline header of %u bytes overruns DS %u", length,
				     wqe->control.ds);
	wqe->header_length = length;
	if (length != 0)
		add_segment(wqe, bytes + INLINE_HEADER, (struct pointer){.length = length});
	return 0;
}

int
wqe_parse_data(const uint8_t *bytes, uint32_t offset, struct wqe *wqe, struct violation *violation)
{
	uint32_t end = wqe->control.ds * DS_SIZE;

	while (offset < end) {
		uint32_t word = load_be32(bytes + offset);
		uint32_t length = word & ~WQE_INLINE_DATA;

		if (word == 0)
			return violation_set(
				violation, SYNDROME_BAD_WQE,
				"the pointer segment at byte %u is empty; leave it out", offset);
		if (!(word & WQE_INLINE_DATA)) {
			add_segment(wqe, NULL, wqe_read_pointer(bytes + offset));
			offset += DS_SIZE;
			continue;
		}
		offset += sizeof(word);
		if (length > end - offset)
			return violation_set(violation, SYNDROME_BAD_WQE,
					     "inline data of %u bytes overruns DS %u", length,
					     wqe->control.ds);
		add_segment(wqe, bytes + offset, (struct pointer){.length = length});
		offset = roundup(offset + length, DS_SIZE);
	}
	return 0;
}

static int
check_frame_length(uint64_t length, struct violation *violation)
{
	if (length < ETH_HEADER_SIZE || length > WIRE_MAX_FRAME)
		return violation_set(violation, SYNDROME_LENGTH,
				     "a frame has %" PRIu64 " bytes, and must have %u to %u",
				     length, ETH_HEADER_SIZE, WIRE_MAX_FRAME);
	return 0;
}

/* Whether the inline header ends before the headers do that the inline mode names. */
static bool
lacks_upper_headers(const uint8_t *header, uint32_t length, enum wire_inline_mode mode)
{
	/* The padding lets the parser find a header that is cut short. */
	uint8_t padded[2 * WQE_MAX_SIZE] = {0};
	struct headers headers;

	memcpy(padded, header, length);
	headers_parse(padded, sizeof(padded), &headers);
	if (headers.l3 == 0)
		return (headers.ethertype == ETH_P_IP || headers.ethertype == ETH_P_IPV6) &&
		       length <= ETH_HEADER_SIZE + 2 * VLAN_TAG_SIZE;
	if (headers.fragment)
		return length < headers.l3 + IPV4_HEADER_SIZE;
	if (headers.ip_payload == 0 || headers.ip_payload > length)
		return true;
	return mode == WIRE_INLINE_TCP_UDP &&
	       (headers.payload > length ||
		(headers.protocol == IPPROTO_TCP && headers.ip_payload + TCP_HEADER_SIZE > length));
}

static int
check_send(const uint8_t *bytes, const struct wqe *wqe, const struct model *model,
	   struct violation *violation)
{
	if (wqe->header_length < MIN(model->min_inline, wqe->length))
		return violation_set(
			violation, SYNDROME_BAD_WQE,
			"%s needs the first %u bytes in the inline header, which has %u",
			model->name, model->min_inline, wqe->header_length);
	if (model->inline_mode >= WIRE_INLINE_IP && wqe->header_length < wqe->length &&
	    lacks_upper_headers(bytes + INLINE_HEADER, wqe->header_length, model->inline_mode))
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "the inline mode needs the %s headers in the inline header, "
				     "which has only %u bytes",
				     model->inline_mode == WIRE_INLINE_IP ? "IP"
									  : "IP and TCP or UDP",
				     wqe->header_length);
	return check_frame_length(wqe->length, violation);
}

static int
check_enhanced_mpw(const struct wqe *wqe, struct violation *violation)
{
	int ret = 0;

	if (wqe->header_length != 0 || wqe->insert_vlan)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "enhanced MPW takes no inline header and no VLAN tag");
	if (wqe->segment_count == 0)
		return violation_set(violation, SYNDROME_BAD_WQE, "enhanced MPW holds no packet");
	for (uint32_t i = 0; i < wqe->segment_count && ret == 0; i++)
		ret = check_frame_length(wqe->segments[i].pointer.length, violation);
	return ret;
}

static int
check_tso(const uint8_t *bytes, struct wqe *wqe, struct violation *violation)
{
	const struct headers *headers;
	uint64_t payload = wqe->length - wqe->header_length;

	if (wqe->mss == 0 || wqe->header_length + wqe->mss > UINT16_MAX)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "TSO cannot make IP packets with MSS %u", wqe->mss);
	layers_parse_hinted(bytes + INLINE_HEADER, wqe->header_length, &wqe->hints,
			    wqe->parser_first, &wqe->layers);
	headers = layers_innermost(&wqe->layers);
	if (headers->l4 == 0 || headers->payload != wqe->header_length)
		return violation_set(
			violation, SYNDROME_BAD_WQE,
			"TSO needs exactly the Ethernet, IP and TCP or UDP headers inline, and "
			"these %u bytes are not that",
			wqe->header_length);
	if (payload > MODEL_MAX_TSO_PAYLOAD)
		return violation_set(violation, SYNDROME_LENGTH,
				     "a TSO payload of %" PRIu64 " bytes exceeds max_tso, %u",
				     payload, MODEL_MAX_TSO_PAYLOAD);
	return 0;
}

int
wqe_parse(const uint8_t *bytes, const struct model *model, struct wqe *wqe,
	  struct violation *violation)
{
	int ret;

	memset(wqe, 0, offsetof(struct wqe, segments));
	wqe->control = wqe_read_control(bytes);
	ret = check_control(&wqe->control, model, violation);
	if (ret < 0 || wqe->control.opcode == WQE_NOP)
		return ret;
	ret = parse_ethernet_segment(bytes, model, wqe, violation);
	if (ret == 0)
		ret = wqe_parse_data(bytes, roundup(INLINE_HEADER + wqe->header_length, DS_SIZE),
				     wqe, violation);
	if (ret < 0)
		return ret;
	if (wqe->control.opcode == WQE_SEND)
		return check_send(bytes, wqe, model, violation);
	if (wqe->control.opcode == WQE_TSO)
		return check_tso(bytes, wqe, violation);
	return check_enhanced_mpw(wqe, violation);
}

void
wqe_trace(const struct queue_name *queue, const struct wqe *wqe)
{
	if (!report_tracing)
		return;
	TRACE("%s, WQE %u: %s ds=%u signalled=%d checksums=%#x mss=%u inline_header=%u "
	      "bytes=%" PRIu64,
	      queue->text, wqe->control.index, opcode_name(wqe->control.opcode), wqe->control.ds,
	      wqe->control.completion >= WQE_COMPLETE_ALWAYS, wqe->checksums, wqe->mss,
	      wqe->header_length, wqe->length);
	if (wqe->control.immediate != 0)
		TRACE("  tis=%#x", wqe->control.immediate);
	wqe_trace_data(wqe);
}

void
wqe_trace_data(const struct wqe *wqe)
{
	for (uint32_t i = wqe->header_length != 0; i < wqe->segment_count; i++) {
		const struct pointer *pointer = &wqe->segments[i].pointer;

		if (wqe->segments[i].is_inline)
			TRACE("  inline bytes=%u", pointer->length);
		else
			TRACE("  pointer bytes=%u lkey=%#x address=%#" PRIx64, pointer->length,
			      pointer->key, pointer->address);
	}
}
