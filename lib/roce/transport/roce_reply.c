/* SPDX-License-Identifier: BSD-3-Clause */

/* What the responder sends: replies to reads and atomics in order, and then one ACK or NAK. */

#include "roce_private.h"

static struct reply *
reply_at(struct responder *responder, uint64_t index)
{
	return &responder->replies[index % ROCE_MAX_READS];
}

static uint64_t
oldest_reply(const struct responder *responder)
{
	return responder->reply_count - MIN(responder->reply_count, ROCE_MAX_READS);
}

/*
 * Whether another read or atomic fits within `limit`. Replies go out in order, so it is enough that
 * the one `limit` places back has been answered.
 */
static bool
has_room(struct responder *responder, uint8_t limit)
{
	return limit != 0 && (responder->reply_count < limit ||
			      reply_at(responder, responder->reply_count - limit)->answered);
}

static struct roce_access
read_access(const struct roce_packet *packet, uint32_t domain)
{
	return (struct roce_access){
		{packet->address, packet->total_length, packet->rkey}, domain, ROCE_REMOTE_READ};
}

enum roce_status
roce_accept_reply(struct roce_qp *qp, const struct roce_packet *packet)
{
	struct responder *responder = &qp->responder;
	uint32_t traits = roce_opcode_traits(packet->opcode);
	struct reply reply = {.atomic = traits & ROCE_IS_ATOMIC, .opening = true};

	if (!(qp->attributes.rights & (reply.atomic ? ROCE_REMOTE_ATOMIC : ROCE_REMOTE_READ)) ||
	    !has_room(responder, qp->attributes.max_dest_rd_atomic))
		return ROCE_REMOTE_INVALID_REQUEST;
	if (reply.atomic) {
		if (packet->address % atomic_size(traits) != 0)
			return ROCE_REMOTE_INVALID_REQUEST;
		if (!roce_execute_atomic(qp, packet, responder->domain, &reply.original))
			return ROCE_ACCESS_ERROR;
	} else {
		reply.length = packet->total_length;
		reply.rest = read_access(packet, responder->domain);
		if (reply.length > ROCE_MAX_MESSAGE)
			return ROCE_REMOTE_INVALID_REQUEST;
		if (!roce_may_access(qp, &reply.rest))
			return ROCE_ACCESS_ERROR;
	}
	reply.first_psn = reply.next_psn = responder->expected_psn;
	responder->expected_psn += packet_count(qp, reply.length);
	reply.end_psn = responder->expected_psn;
	reply.msn = ++responder->msn;
	*reply_at(responder, responder->reply_count++) = reply;
	return ROCE_SUCCESS;
}

static bool
reread(struct roce_qp *qp, struct reply *reply, const struct roce_packet *packet, uint64_t psn)
{
	struct roce_access rest = read_access(packet, reply->rest.domain);
	uint32_t offset = (psn - reply->first_psn) * qp->attributes.mtu;

	if (packet->total_length != reply->length - offset ||
	    !(qp->attributes.rights & ROCE_REMOTE_READ) || !roce_may_access(qp, &rest))
		return false;
	reply->rest = rest;
	return true;
}

/*
 * Answer a duplicate read or atomic again. It may be a stray from long ago, so a bad one does not
 * fail the QP.
 */
bool
roce_replay(struct roce_qp *qp, const struct roce_packet *packet, uint64_t psn)
{
	struct responder *responder = &qp->responder;
	bool atomic = roce_opcode_traits(packet->opcode) & ROCE_IS_ATOMIC;

	for (uint64_t i = oldest_reply(responder); i < responder->reply_count; i++) {
		struct reply *reply = reply_at(responder, i);

		if (psn < reply->first_psn || psn >= reply->end_psn)
			continue;
		if (atomic != reply->atomic || (!atomic && !reread(qp, reply, packet, psn)))
			return false;
		reply->next_psn = psn;
		reply->opening = true;
		responder->first_due = MIN(responder->first_due, i);
		return true;
	}
	return false;
}

uint64_t
roce_next_reply_psn(struct responder *responder, uint64_t psn)
{
	for (uint64_t i = oldest_reply(responder); i < responder->reply_count; i++)
		if (psn < reply_at(responder, i)->end_psn)
			return reply_at(responder, i)->first_psn;
	return responder->expected_psn;
}

static uint8_t
credit_code(const struct roce_qp *qp)
{
	const struct roce_host *host = qp->config.host;
	uint32_t receives;
	uint8_t code = 0;

	if (qp->config.shared_receives || host->count_receives == NULL)
		return UNLIMITED_CREDITS;
	receives = host->count_receives(qp->config.context);
	while (code + 1 < UNLIMITED_CREDITS && aeth_scale(code + 1) <= receives)
		code++;
	return code;
}

static bool
fill_reply(struct roce_qp *qp, struct reply *reply, struct roce_packet *packet, uint8_t *frame)
{
	static const uint8_t read_opcodes[2][2] = {{ROCE_READ_MIDDLE, ROCE_READ_LAST},
						   {ROCE_READ_FIRST, ROCE_READ_ONLY}};
	bool last = reply->next_psn + 1 == reply->end_psn;
	uint32_t length = MIN(reply->rest.range.length, qp->attributes.mtu);
	uint8_t *payload;

	packet->opcode =
		qp->config.transport |
		(reply->atomic ? ROCE_ATOMIC_ACKNOWLEDGE : read_opcodes[reply->opening][last]);
	payload = frame + roce_frame_payload_offset(packet);
	if (!roce_read_range(qp, &reply->rest, payload, length))
		return false;
	packet->payload = payload;
	packet->length = length;
	packet->psn = reply->next_psn++ & ROCE_24_BITS;
	packet->syndrome = AETH_ACK | credit_code(qp);
	packet->msn = reply->msn & ROCE_24_BITS;
	packet->original = reply->original;
	reply->opening = false;
	reply->answered |= last;
	return true;
}

static bool
next_reply(struct roce_qp *qp, struct roce_packet *packet, uint8_t *frame)
{
	struct responder *responder = &qp->responder;

	responder->first_due = MAX(responder->first_due, oldest_reply(responder));
	for (; responder->first_due < responder->reply_count; responder->first_due++) {
		struct reply *reply = reply_at(responder, responder->first_due);

		if (reply->next_psn == reply->end_psn)
			continue;
		if (fill_reply(qp, reply, packet, frame))
			return true;
		if (!reply->answered) {
			/*
			 * The rkey became invalid during the read, so no later request is answered.
			 */
			responder->expected_psn = reply->next_psn;
			responder->first_due = responder->reply_count;
			roce_fail_responder(qp, ROCE_ACCESS_ERROR);
			break;
		}
		reply->next_psn = reply->end_psn;
	}
	return false;
}

bool
roce_next_response(struct roce_qp *qp, struct roce_packet *packet, uint8_t *frame)
{
	struct responder *responder = &qp->responder;
	bool ack;

	if (!is_reliable(qp) || (qp->state == ROCE_ERROR && !responder->failed))
		return false;
	if (next_reply(qp, packet, frame))
		return true;
	if (!responder->acknowledge)
		return false;
	responder->acknowledge = false;
	ack = responder->syndrome == AETH_ACK;
	packet->opcode = qp->config.transport | ROCE_ACKNOWLEDGE;
	packet->psn = (ack ? responder->ack_end_psn - 1 : responder->expected_psn) & ROCE_24_BITS;
	packet->syndrome = ack ? AETH_ACK | credit_code(qp) : responder->syndrome;
	packet->msn = responder->msn & ROCE_24_BITS;
	return true;
}
