/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "device/rdma/request.h"

enum {
	CONTROL_FLAGS = 11,
	FLAG_SOLICITED = 0x02,
	FLAG_SMALL_FENCE = 0x20,
	FLAG_FENCE = 0x80,
	OPMOD_32_BIT = 0x08,
	OPMOD_64_BIT = 0x09,
};

/* Offsets within the address segment: struct mlx5_wqe_av in rdma-core's mlx5dv.h. */
enum {
	ADDRESS_QUEUE = 8,
	ADDRESS_PRIORITY = 12,
	ADDRESS_SOURCE_PORT = 14,
	ADDRESS_MAC = 20,
	ADDRESS_TRAFFIC_CLASS = 26,
	ADDRESS_HOP_LIMIT = 27,
	ADDRESS_GID_INDEX_AND_FLOW = 28,
	ADDRESS_GID = 32,
	ADDRESS_SIZE = 48,
};

#define ADDRESS_IS_WHOLE 0x80000000U
#define FLOW_LABEL_BITS 20

enum {
	ON_RC = 1 << 0,
	ON_UC = 1 << 1,
	ON_UD = 1 << 2,
	ON_XRC = 1 << 3,
	ON_RELIABLE = ON_RC | ON_XRC,
	ON_CONNECTED = ON_RELIABLE | ON_UC,
	ON_ALL = ON_CONNECTED | ON_UD,
};

static const struct form {
	const char *name;
	uint8_t opcode;
	uint8_t opmod;
	uint8_t transports;
	enum roce_operation operation;
	uint8_t operand_size;
	uint8_t operand_count;
} forms[] = {
	{"NOP", WQE_NOP, 0, ON_ALL, ROCE_OP_LOCAL, 0, 0},
	{"UMR", WQE_UMR, 0, ON_CONNECTED, ROCE_OP_LOCAL, 0, 0},
	{"SEND", WQE_SEND, 0, ON_ALL, ROCE_OP_SEND, 0, 0},
	{"SEND_IMM", WQE_SEND_IMMEDIATE, 0, ON_ALL, ROCE_OP_SEND_IMMEDIATE, 0, 0},
	{"SEND_INVAL", WQE_SEND_INVALIDATE, 0, ON_RELIABLE, ROCE_OP_SEND_INVALIDATE, 0, 0},
	{"WRITE", WQE_WRITE, 0, ON_CONNECTED, ROCE_OP_WRITE, 0, 0},
	{"WRITE_IMM", WQE_WRITE_IMMEDIATE, 0, ON_CONNECTED, ROCE_OP_WRITE_IMMEDIATE, 0, 0},
	{"READ", WQE_READ, 0, ON_RELIABLE, ROCE_OP_READ, 0, 0},
	{"CS", WQE_COMPARE_SWAP, 0, ON_RELIABLE, ROCE_OP_COMPARE_SWAP, 8, 2},
	{"FA", WQE_FETCH_ADD, 0, ON_RELIABLE, ROCE_OP_FETCH_ADD, 8, 1},
	{"MASKED_CS", WQE_MASKED_COMPARE_SWAP, OPMOD_32_BIT, ON_RC, ROCE_OP_MASKED_COMPARE_SWAP_32,
	 4, 4},
	{"MASKED_CS", WQE_MASKED_COMPARE_SWAP, OPMOD_64_BIT, ON_RC, ROCE_OP_MASKED_COMPARE_SWAP_64,
	 8, 4},
	{"MASKED_FA", WQE_MASKED_ADD, OPMOD_32_BIT, ON_RC, ROCE_OP_MASKED_ADD_32, 4, 2},
	{"MASKED_FA", WQE_MASKED_ADD, OPMOD_64_BIT, ON_RC, ROCE_OP_MASKED_ADD_64, 8, 2},
};

static const struct form *
find_form(const struct wqe_control *control)
{
	for (size_t i = 0; i < sizeof(forms) / sizeof(forms[0]); i++)
		if (forms[i].opcode == control->opcode && forms[i].opmod == control->opmod)
			return &forms[i];
	return NULL;
}

static bool
offers(enum roce_transport transport, const struct form *form)
{
	return form->transports & (transport == ROCE_RC	  ? ON_RC
				   : transport == ROCE_UC ? ON_UC
				   : transport == ROCE_UD ? ON_UD
							  : ON_XRC);
}

static bool
is_send(const struct form *form)
{
	return form->operation <= ROCE_OP_SEND_INVALIDATE;
}

static uint32_t
operands_size(const struct form *form)
{
	return roundup(form->operand_size * form->operand_count, DS_SIZE);
}

static int
parse_address(const uint8_t *address, struct request *request, struct violation *violation)
{
	struct roce_destination *to = &request->work.to;
	uint32_t gid_index_and_flow = load_be32(address + ADDRESS_GID_INDEX_AND_FLOW);

	if (!(load_be32(address + ADDRESS_QUEUE) & ADDRESS_IS_WHOLE))
		return violation_set(
			violation, SYNDROME_BAD_WQE,
			"RoCE needs the whole address segment: set bit 31 of its QP number");
	to->qkey = load_be32(address);
	to->qpn = load_be32(address + ADDRESS_QUEUE) & ROCE_24_BITS;
	to->path.source_port = load_be16(address + ADDRESS_SOURCE_PORT);
	to->path.traffic_class = address[ADDRESS_TRAFFIC_CLASS];
	to->path.hop_limit = address[ADDRESS_HOP_LIMIT];
	to->path.flow_label = gid_index_and_flow & ((1U << FLOW_LABEL_BITS) - 1);
	memcpy(to->path.destination_mac, address + ADDRESS_MAC, sizeof(to->path.destination_mac));
	memcpy(to->path.destination_gid, address + ADDRESS_GID, sizeof(to->path.destination_gid));
	request->gid_index = gid_index_and_flow >> FLOW_LABEL_BITS;
	request->priority = address[ADDRESS_PRIORITY] >> 1 & 7;
	return 0;
}

static struct roce_operands
parse_operands(const uint8_t *bytes, const struct form *form)
{
	uint64_t words[4] = {0};

	for (size_t i = 0; i < form->operand_count; i++, bytes += form->operand_size)
		words[i] = form->operand_size == sizeof(uint32_t) ? load_be32(bytes)
								  : load_be64(bytes);
	if (form->opcode == WQE_MASKED_ADD)
		return (struct roce_operands){.swap = words[0], .swap_mask = words[1]};
	return (struct roce_operands){words[0], words[1], words[2], words[3]};
}

/*
 * Parse the segments between the control segment and the data. Returns where the data begins, or
 * -EINVAL.
 */
static int
parse_headers(const uint8_t *bytes, enum roce_transport transport, const struct form *form,
	      struct request *request, struct violation *violation)
{
	uint32_t remote = DS_SIZE + (transport == ROCE_XRC  ? DS_SIZE
				     : transport == ROCE_UD ? ADDRESS_SIZE
							    : 0);
	uint32_t data = remote + (is_send(form) ? 0 : DS_SIZE + operands_size(form));
	struct roce_request *work = &request->work;

	if (data > request->wqe.control.ds * DS_SIZE)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "%s needs DS %u before its data, and has %u", form->name,
				     data / DS_SIZE, request->wqe.control.ds);
	if (transport == ROCE_UD && parse_address(bytes + DS_SIZE, request, violation) < 0)
		return -EINVAL;
	if (transport == ROCE_XRC)
		work->srqn = load_be32(bytes + DS_SIZE) & ROCE_24_BITS;
	if (!is_send(form)) {
		work->remote_address = load_be64(bytes + remote);
		work->rkey = load_be32(bytes + remote + sizeof(work->remote_address));
		work->operands = parse_operands(bytes + remote + DS_SIZE, form);
		work->big_endian_result = form->operand_size == sizeof(uint32_t);
	}
	return (int)data;
}

static int
take_data(const struct form *form, struct request *request, struct violation *violation)
{
	struct roce_request *work = &request->work;
	const struct wqe *wqe = &request->wqe;
	bool fetches = form->operation >= ROCE_OP_READ;

	for (uint32_t i = 0; i < wqe->segment_count; i++) {
		const struct wqe_segment *segment = &wqe->segments[i];
		const struct pointer *pointer = &segment->pointer;

		if (!segment->is_inline) {
			request->segments[work->segment_count++] = (struct roce_segment){
				pointer->address, pointer->length, pointer->key};
		} else if (i == 0 && !fetches) {
			work->inline_data = segment->data;
			work->inline_length = pointer->length;
		} else {
			return violation_set(
				violation, SYNDROME_BAD_WQE,
				"inline data can only be the first of a send or a write");
		}
	}
	if (form->operand_size != 0 &&
	    (wqe->segment_count != 1 || wqe->length != form->operand_size))
		return violation_set(violation, SYNDROME_LENGTH, "%s needs one pointer of %u bytes",
				     form->name, form->operand_size);
	if (wqe->length > MODEL_MAX_MESSAGE)
		return violation_set(violation, SYNDROME_LENGTH,
				     "a message of %" PRIu64 " bytes exceeds max_msg_sz, %u",
				     wqe->length, MODEL_MAX_MESSAGE);
	return 0;
}

int
request_parse(const uint8_t *bytes, enum roce_transport transport, struct request *request,
	      struct violation *violation)
{
	const struct wqe_control control = wqe_read_control(bytes);
	const struct form *form = find_form(&control);
	int data;

	if (wqe_check_size(&control, violation) < 0)
		return -EINVAL;
	if (form == NULL || !offers(transport, form))
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "opcode %#x with opmod %#x is no operation of this queue",
				     control.opcode, control.opmod);
	memset(&request->wqe, 0, offsetof(struct wqe, segments));
	request->wqe.control = control;
	request->any_fence = bytes[CONTROL_FLAGS] & (FLAG_FENCE | FLAG_SMALL_FENCE);
	request->work = (struct roce_request){
		.operation = form->operation,
		.signalled = control.completion >= WQE_COMPLETE_ALWAYS,
		.solicited = bytes[CONTROL_FLAGS] & FLAG_SOLICITED,
		.fenced = bytes[CONTROL_FLAGS] & FLAG_FENCE,
		.segments = request->segments,
		.immediate = control.immediate,
	};
	if (control.opcode == WQE_NOP)
		return 0;
	if (control.opcode == WQE_UMR) {
		request->work.inline_data = &request->umr;
		request->work.inline_length = sizeof(request->umr);
		return umr_parse(bytes, &control, &request->umr, violation);
	}
	data = parse_headers(bytes, transport, form, request, violation);
	if (data < 0 || wqe_parse_data(bytes, data, &request->wqe, violation) < 0)
		return -EINVAL;
	return take_data(form, request, violation);
}

void
request_trace(const struct queue_name *queue, const struct request *request)
{
	const struct roce_request *work = &request->work;
	const struct wqe *wqe = &request->wqe;

	if (!report_tracing)
		return;
	TRACE("%s, WQE %u: %s ds=%u signalled=%d fenced=%d bytes=%" PRIu64
	      " rkey=%#x remote=%#" PRIx64,
	      queue->text, wqe->control.index, find_form(&wqe->control)->name, wqe->control.ds,
	      work->signalled, work->fenced, wqe->length, work->rkey, work->remote_address);
	wqe_trace_data(wqe);
}
