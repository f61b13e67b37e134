/* SPDX-License-Identifier: BSD-3-Clause */

/* How requests enter the send queue, and how they leave it. */

#include <errno.h>
#include <string.h>

#include "roce_private.h"

#define SEND_OPCODES(last, only)              \
	{                                     \
		{ROCE_SEND_MIDDLE, last},     \
		{                             \
			ROCE_SEND_FIRST, only \
		}                             \
	}
#define WRITE_OPCODES(last, only)              \
	{                                      \
		{ROCE_WRITE_MIDDLE, last},     \
		{                              \
			ROCE_WRITE_FIRST, only \
		}                              \
	}
#define ONE_OPCODE(opcode)             \
	{                              \
		{opcode, opcode},      \
		{                      \
			opcode, opcode \
		}                      \
	}

/* Indexed by operation, then by whether the packet is the first, and whether it is the last. */
static const uint8_t opcodes[ROCE_OP_LOCAL][2][2] = {
	[ROCE_OP_SEND] = SEND_OPCODES(ROCE_SEND_LAST, ROCE_SEND_ONLY),
	[ROCE_OP_SEND_IMMEDIATE] = SEND_OPCODES(ROCE_SEND_LAST_IMMEDIATE, ROCE_SEND_ONLY_IMMEDIATE),
	[ROCE_OP_SEND_INVALIDATE] =
		SEND_OPCODES(ROCE_SEND_LAST_INVALIDATE, ROCE_SEND_ONLY_INVALIDATE),
	[ROCE_OP_WRITE] = WRITE_OPCODES(ROCE_WRITE_LAST, ROCE_WRITE_ONLY),
	[ROCE_OP_WRITE_IMMEDIATE] =
		WRITE_OPCODES(ROCE_WRITE_LAST_IMMEDIATE, ROCE_WRITE_ONLY_IMMEDIATE),
	[ROCE_OP_READ] = ONE_OPCODE(ROCE_READ_REQUEST),
	[ROCE_OP_COMPARE_SWAP] = ONE_OPCODE(ROCE_COMPARE_SWAP),
	[ROCE_OP_FETCH_ADD] = ONE_OPCODE(ROCE_FETCH_ADD),
	[ROCE_OP_MASKED_COMPARE_SWAP_32] = ONE_OPCODE(ROCE_MASKED_COMPARE_SWAP_32),
	[ROCE_OP_MASKED_COMPARE_SWAP_64] = ONE_OPCODE(ROCE_MASKED_COMPARE_SWAP_64),
	[ROCE_OP_MASKED_ADD_32] = ONE_OPCODE(ROCE_MASKED_ADD_32),
	[ROCE_OP_MASKED_ADD_64] = ONE_OPCODE(ROCE_MASKED_ADD_64),
};

uint8_t
roce_request_opcode(const struct roce_qp *qp, enum roce_operation operation, bool first, bool last)
{
	return qp->config.transport | opcodes[operation][first][last];
}

/* The operation's traits, or 0 if it is local or the transport lacks it. */
static uint32_t
operation_traits(const struct roce_qp *qp, enum roce_operation operation)
{
	if (operation >= ROCE_OP_LOCAL)
		return 0;
	return roce_opcode_traits(roce_request_opcode(qp, operation, true, true));
}

static uint64_t
request_length(const struct roce_request *request)
{
	return request->inline_length +
	       roce_total_length(request->segments, request->segment_count);
}

const char *
roce_qp_refusal(const struct roce_qp *qp, const struct roce_request *request)
{
	uint32_t traits = operation_traits(qp, request->operation);
	uint64_t length;

	if (qp->state < ROCE_RTS)
		return "the queue pair is not ready to send: bring it to RTS";
	if (request->segment_count > qp->config.max_segments)
		return "too many buffers: use fewer, or raise max_segments";
	if (request->inline_length > qp->config.max_inline)
		return "too much inline data: use a buffer, or raise max_inline";
	if (request->operation == ROCE_OP_LOCAL)
		return qp->config.host->execute != NULL ? NULL : "a local request needs execute()";
	if (traits == 0)
		return "this transport lacks the operation: use RC";
	length = request_length(request);
	if (length > ROCE_MAX_MESSAGE)
		return "the message exceeds 2 GiB: split it";
	if (qp->config.transport == ROCE_UD && length > qp->attributes.mtu)
		return "the datagram exceeds the MTU: split it";
	if (is_read_or_atomic(traits) && request->inline_length != 0)
		return "a result cannot be inline: give a buffer";
	if (is_read_or_atomic(traits) && qp->attributes.max_rd_atomic == 0)
		return "reads and atomics are off: raise max_rd_atomic";
	if ((traits & ROCE_IS_ATOMIC) && length != atomic_size(traits))
		return "an atomic needs a buffer of exactly its operand's size";
	return NULL;
}

int
roce_qp_post(struct roce_qp *qp, const struct roce_request *request)
{
	struct requester *requester = &qp->requester;
	struct roce_segment *segments;
	uint8_t *inline_data;
	struct work *work;

	if (roce_qp_refusal(qp, request) != NULL)
		return -EINVAL;
	if (requester->tail - requester->oldest == qp->config.depth)
		return -ENOSPC;
	work = work_at(qp, requester->tail++);
	segments = qp->segments + (work - qp->queue) * qp->config.max_segments;
	inline_data = qp->inline_data + (work - qp->queue) * qp->config.max_inline;
	if (request->segment_count != 0)
		memcpy(segments, request->segments, request->segment_count * sizeof(*segments));
	if (request->inline_length != 0)
		memcpy(inline_data, request->inline_data, request->inline_length);
	*work = (struct work){
		.request = *request,
		.traits = operation_traits(qp, request->operation),
		.length = request_length(request),
	};
	work->request.segments = segments;
	work->request.inline_data = inline_data;
	return 0;
}

void
roce_complete_oldest(struct roce_qp *qp, enum roce_status status)
{
	struct requester *requester = &qp->requester;
	const struct work *work = work_at(qp, requester->oldest);
	struct roce_completion completion = {
		.id = work->request.id,
		.status = status,
		.operation = work->request.operation,
		.signalled = work->request.signalled || status != ROCE_SUCCESS,
		.length = status == ROCE_SUCCESS ? work->length : 0,
	};

	if (requester->fresh == requester->oldest)
		requester->fresh++;
	else if (is_read_or_atomic(work->traits))
		requester->reads--;
	if (requester->sending == requester->oldest)
		requester->sending++;
	requester->oldest++;
	qp->config.host->complete(qp->config.context, &completion);
}

void
roce_flush_requests(struct roce_qp *qp)
{
	while (qp->requester.oldest != qp->requester.tail)
		roce_complete_oldest(qp, ROCE_FLUSHED);
	qp->requester.deadline = ROCE_NEVER;
}

void
roce_fail_oldest(struct roce_qp *qp, enum roce_status status)
{
	roce_complete_oldest(qp, status);
	if (is_reliable(qp)) {
		roce_enter_error(qp);
	} else {
		qp->state = ROCE_SQE;
		roce_flush_requests(qp);
	}
}
