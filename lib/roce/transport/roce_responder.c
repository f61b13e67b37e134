/* SPDX-License-Identifier: BSD-3-Clause */

/* The responder: sequence checks, sends and writes, and receive completions. */

#include <string.h>

#include "roce_private.h"

/*
 * This internal status means that the packet needs a receive and none is posted. It never reaches a
 * completion.
 */
#define NOT_READY ROCE_RNR_RETRIES_SPENT

static bool
hold_receive(struct roce_qp *qp)
{
	struct responder *responder = &qp->responder;
	struct roce_receive *receive = &responder->receive;

	/* UC keeps the receive of a message that it discarded. */
	if (!responder->holds_receive) {
		receive->domain = responder->domain;
		receive->segment_count = 0;
		receive->unusable = false;
		responder->holds_receive =
			qp->config.host->take_receive(qp->config.context, responder->srqn, receive);
	}
	return responder->holds_receive;
}

static void
complete_receive(struct roce_qp *qp, struct roce_completion completion)
{
	completion.id = qp->responder.receive.id;
	completion.receive = completion.signalled = true;
	completion.srqn = qp->responder.srqn;
	qp->responder.holds_receive = false;
	qp->config.host->complete(qp->config.context, &completion);
}

void
roce_flush_receives(struct roce_qp *qp)
{
	while (qp->responder.holds_receive || (!qp->config.shared_receives && hold_receive(qp)))
		complete_receive(qp, (struct roce_completion){.status = ROCE_FLUSHED});
}

static void
answer(struct responder *responder, uint8_t syndrome)
{
	responder->acknowledge = true;
	responder->syndrome = syndrome;
	responder->silent |= syndrome != AETH_ACK;
}

static void
acknowledge_up_to(struct responder *responder, uint64_t end_psn)
{
	responder->ack_end_psn = end_psn;
	answer(responder, AETH_ACK);
}

/* Fail the responder. Its NAK will carry expected_psn, so set that first. */
void
roce_fail_responder(struct roce_qp *qp, enum roce_status status)
{
	struct responder *responder = &qp->responder;

	if (status == ROCE_ACCESS_ERROR)
		answer(responder, AETH_ACCESS);
	else if (status == ROCE_REMOTE_INVALID_REQUEST || status == ROCE_LENGTH_ERROR)
		answer(responder, AETH_INVALID_REQUEST);
	else
		answer(responder, AETH_OPERATION);
	if (qp->state == ROCE_ERROR)
		return;
	responder->failed = true;
	if (responder->holds_receive)
		complete_receive(qp, (struct roce_completion){.status = status});
	else
		raise_event(qp, status == ROCE_ACCESS_ERROR ? ROCE_EVENT_ACCESS_ERROR
							    : ROCE_EVENT_INVALID_REQUEST);
	roce_enter_error(qp);
}

static enum roce_status
fill_receive(struct roce_qp *qp, const void *data, uint32_t length)
{
	struct responder *responder = &qp->responder;
	const struct roce_receive *receive = &responder->receive;
	struct buffers to = {receive->segments, receive->segment_count, receive->domain,
			     ROCE_LOCAL_WRITE};
	uint64_t end = (uint64_t)responder->received + length;

	if (receive->unusable || to.count > ROCE_MAX_RECEIVE_SEGMENTS)
		return ROCE_OPERATION_ERROR;
	if (end > ROCE_MAX_MESSAGE || end > roce_total_length(to.segments, to.count))
		return ROCE_LENGTH_ERROR;
	if (!roce_scatter(qp, &to, responder->received, data, length))
		return ROCE_PROTECTION_ERROR;
	responder->received = end;
	return ROCE_SUCCESS;
}

static enum roce_status
fill_network_header(struct roce_qp *qp, const struct roce_packet *packet)
{
	size_t length = roce_gid_is_ipv4(packet->path.destination_gid) ? ROCE_IPV4_HEADER
								       : ROCE_IPV6_HEADER;
	uint8_t header[ROCE_NETWORK_HEADER] = {0};

	memcpy(header + sizeof(header) - length, packet->ip_header, length);
	return fill_receive(qp, header, sizeof(header));
}

static void
deliver(struct roce_qp *qp, const struct roce_packet *packet, enum roce_operation operation)
{
	bool datagram = qp->config.transport == ROCE_UD;
	struct roce_completion completion = {
		.operation = operation,
		.solicited = packet->solicited,
		.length = qp->responder.received,
		.immediate = packet->immediate,
		.source_qpn = datagram ? packet->source_qpn : qp->attributes.peer_qpn,
		.path = &packet->path,
	};

	complete_receive(qp, completion);
}

static enum roce_status
execute_send(struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits)
{
	const struct roce_host *host = qp->config.host;
	enum roce_status status = ROCE_SUCCESS;

	if (!hold_receive(qp))
		return NOT_READY;
	if (traits & ROCE_HAS_DETH)
		status = fill_network_header(qp, packet);
	if (status == ROCE_SUCCESS)
		status = fill_receive(qp, packet->payload, packet->length);
	if (status != ROCE_SUCCESS || !(traits & ROCE_IS_LAST))
		return status;
	if (!(traits & ROCE_HAS_INVALIDATE))
		deliver(qp, packet,
			traits & ROCE_HAS_IMMEDIATE ? ROCE_OP_SEND_IMMEDIATE : ROCE_OP_SEND);
	else if (host->invalidate != NULL &&
		 host->invalidate(qp->config.context, qp->responder.domain, packet->immediate))
		deliver(qp, packet, ROCE_OP_SEND_INVALIDATE);
	else
		return ROCE_ACCESS_ERROR;
	return ROCE_SUCCESS;
}

static enum roce_status
execute_write(struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits)
{
	struct responder *responder = &qp->responder;
	struct roce_access *rest = &responder->rest;

	if (traits & ROCE_IS_FIRST)
		*rest = (struct roce_access){{packet->address, packet->total_length, packet->rkey},
					     responder->domain,
					     ROCE_REMOTE_WRITE};
	if (!(qp->attributes.rights & ROCE_REMOTE_WRITE) || rest->range.length > ROCE_MAX_MESSAGE ||
	    (traits & ROCE_IS_LAST ? packet->length != rest->range.length
				   : packet->length >= rest->range.length))
		return ROCE_REMOTE_INVALID_REQUEST;
	if ((traits & ROCE_HAS_IMMEDIATE) && !hold_receive(qp))
		return NOT_READY;
	if (!roce_write_range(qp, rest, packet->payload, packet->length))
		return ROCE_ACCESS_ERROR;
	responder->received += packet->length;
	if (traits & ROCE_HAS_IMMEDIATE)
		deliver(qp, packet, ROCE_OP_WRITE_IMMEDIATE);
	return ROCE_SUCCESS;
}

static bool
is_well_formed(const struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits)
{
	const struct responder *responder = &qp->responder;

	if (traits & ROCE_IS_FIRST ? responder->kind != 0 : !(traits & responder->kind))
		return false;
	if (!(traits & ROCE_IS_FIRST) && (traits & ROCE_HAS_SRQN) &&
	    packet->srqn != responder->srqn)
		return false;
	if (is_read_or_atomic(traits))
		return packet->length == 0;
	return traits & ROCE_IS_LAST ? packet->length <= qp->attributes.mtu
				     : packet->length == qp->attributes.mtu;
}

static bool
begin_message(struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits)
{
	const struct roce_host *host = qp->config.host;
	struct responder *responder = &qp->responder;

	responder->received = 0;
	responder->domain = qp->config.domain;
	if (!(traits & ROCE_HAS_SRQN))
		return true;
	responder->srqn = packet->srqn;
	return host->find_srq != NULL &&
	       host->find_srq(qp->config.context, packet->srqn, &responder->domain);
}

static enum roce_status
counted(struct roce_qp *qp, uint32_t traits, enum roce_status status)
{
	qp->counters.out_of_receives += status == NOT_READY;
	if (status != ROCE_SUCCESS)
		return status;
	qp->counters.writes += (traits & ROCE_IS_WRITE) && (traits & ROCE_IS_LAST);
	qp->counters.reads += (traits & ROCE_IS_READ) != 0;
	qp->counters.atomics += (traits & ROCE_IS_ATOMIC) != 0;
	return status;
}

/* Execute the packet that has the expected PSN. That PSN advances only on success. */
static enum roce_status
execute(struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits)
{
	struct responder *responder = &qp->responder;
	enum roce_status status;

	if (!is_well_formed(qp, packet, traits) ||
	    ((traits & ROCE_IS_FIRST) && !begin_message(qp, packet, traits)))
		return ROCE_REMOTE_INVALID_REQUEST;
	if (is_read_or_atomic(traits))
		return roce_accept_reply(qp, packet);
	status = traits & ROCE_IS_SEND ? execute_send(qp, packet, traits)
				       : execute_write(qp, packet, traits);
	if (status != ROCE_SUCCESS)
		return status;
	responder->expected_psn++;
	responder->kind = traits & ROCE_IS_LAST ? 0 : traits & (ROCE_IS_SEND | ROCE_IS_WRITE);
	if (traits & ROCE_IS_LAST)
		responder->msn++;
	return ROCE_SUCCESS;
}

static bool
take_unreliable(struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits)
{
	struct responder *responder = &qp->responder;
	uint64_t psn = widen_psn(packet->psn, responder->expected_psn);
	enum roce_status status;

	if ((traits & ROCE_IS_FIRST) || psn != responder->expected_psn)
		responder->kind = 0;
	responder->expected_psn = psn;
	status = counted(qp, traits, execute(qp, packet, traits));
	if (status == ROCE_SUCCESS)
		return true;
	responder->kind = 0;
	/* A bad request or a missing receive loses the message, and the QP goes on. */
	if (status == NOT_READY || status == ROCE_REMOTE_INVALID_REQUEST ||
	    status == ROCE_ACCESS_ERROR)
		return false;
	roce_fail_responder(qp, status);
	return true;
}

static bool
take_duplicate(struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits, uint64_t psn)
{
	struct responder *responder = &qp->responder;
	uint64_t end_psn;

	qp->counters.duplicate_requests++;
	if (is_read_or_atomic(traits))
		return roce_replay(qp, packet, psn);
	if (traits == 0)
		return false;
	/*
	 * The ACK stops short of the next read or atomic, because Soft-RoCE would take an ACK of
	 * one as its completion, without the data.
	 */
	end_psn = roce_next_reply_psn(responder, psn);
	/* A pending NAK is not replaced, because it acknowledges the same packets. */
	if (!responder->acknowledge ||
	    (responder->syndrome == AETH_ACK && end_psn > responder->ack_end_psn))
		acknowledge_up_to(responder, end_psn);
	return true;
}

static bool
take_reliable(struct roce_qp *qp, const struct roce_packet *packet, uint32_t traits)
{
	struct responder *responder = &qp->responder;
	uint64_t psn = widen_psn(packet->psn, responder->expected_psn);
	enum roce_status status;

	if (psn < responder->expected_psn)
		return take_duplicate(qp, packet, traits, psn);
	if (psn > responder->expected_psn) {
		qp->counters.out_of_sequence++;
		if (responder->silent)
			return false;
		answer(responder, AETH_SEQUENCE);
		return true;
	}
	responder->silent = false;
	status = counted(qp, traits, execute(qp, packet, traits));
	if (status == NOT_READY)
		answer(responder, AETH_RNR | qp->attributes.min_rnr_timer);
	else if (status != ROCE_SUCCESS)
		roce_fail_responder(qp, status);
	else if (is_read_or_atomic(traits))
		responder->acknowledge = false; /* the reply acknowledges all before it */
	else if (responder->acknowledge || packet->ack_request || (traits & ROCE_IS_LAST))
		acknowledge_up_to(responder, responder->expected_psn);
	return true;
}

bool
roce_take_request(struct roce_qp *qp, const struct roce_packet *packet)
{
	uint32_t traits = roce_opcode_traits(packet->opcode);

	if (qp->state == ROCE_RTR && qp->config.transport != ROCE_UD &&
	    !qp->responder.established) {
		qp->responder.established = true;
		raise_event(qp, ROCE_EVENT_ESTABLISHED);
	}
	return is_reliable(qp) ? take_reliable(qp, packet, traits)
			       : take_unreliable(qp, packet, traits);
}
