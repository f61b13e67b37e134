/* SPDX-License-Identifier: BSD-3-Clause */

/* The requester's sending half: which request may go on, and its next packet. */

#include <string.h>

#include "roce_private.h"

#define ACK_INTERVAL 16 /* a long message asks for an ACK after this many packets */

static bool
needs_receive(const struct work *work)
{
	return work->traits & (ROCE_IS_SEND | ROCE_HAS_IMMEDIATE);
}

/*
 * A local or faulty request is handled only once it is the oldest, because the requests before it
 * may still have to be resent.
 */
static void
serve_oldest(struct roce_qp *qp)
{
	struct requester *requester = &qp->requester;

	while (requester->oldest != requester->tail) {
		struct work *work = work_at(qp, requester->oldest);

		if (work->request.operation == ROCE_OP_LOCAL && qp->state == ROCE_RTS)
			work->fault = qp->config.host->execute(qp->config.context, &work->request);
		else if (work->fault == ROCE_SUCCESS)
			return;
		if (work->fault != ROCE_SUCCESS)
			roce_fail_oldest(qp, work->fault);
		else
			roce_complete_oldest(qp, ROCE_SUCCESS);
	}
}

static bool
may_begin(const struct roce_qp *qp, const struct work *work)
{
	const struct requester *requester = &qp->requester;

	if (qp->state != ROCE_RTS || work->request.operation == ROCE_OP_LOCAL)
		return false;
	/* With no request under way, this one must begin: no response would come to end a wait. */
	if (requester->oldest == requester->fresh)
		return true;
	if (work->request.fenced && requester->reads != 0)
		return false;
	if (is_read_or_atomic(work->traits))
		return requester->reads < qp->attributes.max_rd_atomic;
	return !needs_receive(work) || requester->unlimited_credits ||
	       difference_24(requester->messages, requester->credit_limit) <= 0;
}

static void
begin(struct roce_qp *qp, struct work *work)
{
	struct requester *requester = &qp->requester;

	work->first_psn = requester->send_psn;
	work->end_psn = work->first_psn + packet_count(qp, work->length);
	requester->fresh++;
	requester->messages++;
	if (!needs_receive(work))
		requester->credit_limit++;
	if (is_read_or_atomic(work->traits))
		requester->reads++;
}

static struct work *
next_work(struct roce_qp *qp)
{
	struct requester *requester = &qp->requester;
	uint64_t window = requester->probing ? 1 : ROCE_WINDOW;
	struct work *work = work_at(qp, requester->sending);

	if (requester->sending == requester->tail || requester->not_ready ||
	    (is_reliable(qp) && requester->send_psn - requester->awaited_psn >= window))
		return NULL;
	if (requester->sending == requester->fresh) {
		if (!may_begin(qp, work))
			return NULL;
		begin(qp, work);
	}
	return work->fault == ROCE_SUCCESS ? work : NULL;
}

static bool
gather_payload(const struct roce_qp *qp, const struct roce_request *request, uint32_t offset,
	       uint8_t *payload, uint32_t length)
{
	struct buffers from = {request->segments, request->segment_count, qp->config.domain,
			       ROCE_LOCAL_READ};
	uint32_t inlined = 0;

	if (offset < request->inline_length) {
		inlined = MIN(length, request->inline_length - offset);
		memcpy(payload, (const uint8_t *)request->inline_data + offset, inlined);
	}
	return inlined == length ||
	       roce_gather(qp, &from, offset + inlined - request->inline_length, payload + inlined,
			   length - inlined);
}

/* The packet at send_psn, which may lie anywhere in the message. */
static bool
fill_packet(const struct roce_qp *qp, const struct work *work, struct roce_packet *packet,
	    uint8_t *frame)
{
	const struct requester *requester = &qp->requester;
	const struct roce_request *request = &work->request;
	uint32_t index = requester->send_psn - work->first_psn;
	uint32_t offset = index * qp->attributes.mtu;
	bool last = is_read_or_atomic(work->traits) || requester->send_psn + 1 == work->end_psn;
	uint8_t *payload;

	packet->opcode = roce_request_opcode(qp, request->operation, index == 0, last);
	packet->psn = requester->send_psn & ROCE_24_BITS;
	packet->solicited = request->solicited && last && needs_receive(work);
	packet->ack_request =
		is_reliable(qp) && (last || requester->probing || (index + 1) % ACK_INTERVAL == 0);
	packet->srqn = request->srqn;
	packet->address = request->remote_address + offset;
	packet->rkey = request->rkey;
	packet->total_length = work->length - offset;
	packet->operands = request->operands;
	packet->immediate = request->immediate;
	if (qp->config.transport == ROCE_UD)
		roce_datagram_address(packet, &request->to, qp->config.qpn, qp->attributes.qkey);
	if (is_read_or_atomic(work->traits))
		return true;
	payload = frame + roce_frame_payload_offset(packet);
	packet->payload = payload;
	packet->length = MIN(work->length - offset, qp->attributes.mtu);
	return gather_payload(qp, request, offset, payload, packet->length);
}

static void
note_sent(struct roce_qp *qp, uint64_t now, struct work *work)
{
	struct requester *requester = &qp->requester;

	if (requester->send_psn < requester->unsent_psn) {
		work->resumed = true;
		qp->counters.resent++;
	}
	requester->send_psn =
		is_read_or_atomic(work->traits) ? work->end_psn : requester->send_psn + 1;
	requester->unsent_psn = MAX(requester->unsent_psn, requester->send_psn);
	if (requester->send_psn == work->end_psn) {
		requester->sending++;
		if (!is_reliable(qp))
			roce_complete_oldest(qp, ROCE_SUCCESS);
	}
	if (is_reliable(qp) && requester->deadline == ROCE_NEVER)
		roce_start_timer(qp, now);
}

bool
roce_next_request(struct roce_qp *qp, uint64_t now, struct roce_packet *packet, uint8_t *frame)
{
	struct requester *requester = &qp->requester;
	struct work *work;

	if (qp->state != ROCE_RTS && qp->state != ROCE_SQD)
		return false;
	serve_oldest(qp);
	if (qp->state == ROCE_SQD && requester->draining && requester->oldest == requester->fresh) {
		requester->draining = false;
		raise_event(qp, ROCE_EVENT_DRAINED);
	}
	work = next_work(qp);
	if (work == NULL)
		return false;
	if (!fill_packet(qp, work, packet, frame)) {
		work->fault = ROCE_PROTECTION_ERROR;
		serve_oldest(qp);
		return false;
	}
	note_sent(qp, now, work);
	return true;
}
