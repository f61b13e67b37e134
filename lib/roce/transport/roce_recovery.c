/* SPDX-License-Identifier: BSD-3-Clause */

/* The requester's listening half: responses, NAKs, timers and retries. */

#include <endian.h>

#include "roce_private.h"

#define TIMEOUT_UNIT_NS UINT64_C(4096)
#define RNR_UNIT_NS UINT64_C(10000)
#define LONGEST_RNR_CODE 32 /* the code 0 on the wire stands for this */

void
roce_start_timer(struct roce_qp *qp, uint64_t now)
{
	struct requester *requester = &qp->requester;

	if (qp->attributes.timeout == 0 || requester->awaited_psn == requester->unsent_psn)
		requester->deadline = ROCE_NEVER;
	else
		requester->deadline = now + (TIMEOUT_UNIT_NS << qp->attributes.timeout);
}

/* Go back to resend what is unacknowledged. The first resent packet restarts the timer. */
static void
go_back(struct requester *requester)
{
	requester->sending = requester->oldest;
	requester->send_psn = requester->awaited_psn;
	requester->deadline = ROCE_NEVER;
}

static void
retry(struct roce_qp *qp)
{
	go_back(&qp->requester);
	if (qp->requester.retries_spent < qp->attributes.retry_count)
		qp->requester.retries_spent++;
	else if (qp->attributes.migration == ROCE_ARMED)
		roce_migrate(qp);
	else
		roce_fail_oldest(qp, ROCE_RETRIES_SPENT);
}

void
roce_serve_timer(struct roce_qp *qp, uint64_t now)
{
	struct requester *requester = &qp->requester;

	if (requester->deadline == ROCE_NEVER || now < requester->deadline)
		return;
	if (requester->not_ready) {
		requester->not_ready = false;
		requester->deadline = ROCE_NEVER;
		return;
	}
	qp->counters.timeouts++;
	requester->probing = true;
	retry(qp);
}

static void
wait_for_receiver(struct roce_qp *qp, uint64_t now, uint8_t code)
{
	struct requester *requester = &qp->requester;

	if (qp->attributes.rnr_retry != ROCE_ENDLESS_RNR_RETRY &&
	    requester->rnr_retries_spent++ >= qp->attributes.rnr_retry) {
		roce_fail_oldest(qp, ROCE_RNR_RETRIES_SPENT);
		return;
	}
	go_back(requester);
	requester->not_ready = true;
	requester->deadline = now + RNR_UNIT_NS * aeth_scale(code != 0 ? code : LONGEST_RNR_CODE);
}

/* Note that the oldest request's packets before this PSN have been acknowledged. */
static void
progress(struct roce_qp *qp, uint64_t now, uint64_t psn)
{
	struct requester *requester = &qp->requester;
	const struct work *work = work_at(qp, requester->oldest);

	requester->awaited_psn = psn;
	requester->send_psn = MAX(requester->send_psn, psn);
	requester->retries_spent = requester->rnr_retries_spent = 0;
	requester->not_ready = requester->probing = requester->restarted = false;
	roce_start_timer(qp, now);
	if (psn == work->end_psn)
		roce_complete_oldest(qp, ROCE_SUCCESS);
}

/* Returns false if a read or atomic before the PSN still lacks its own response. */
static bool
acknowledge_before(struct roce_qp *qp, uint64_t now, uint64_t psn)
{
	while (qp->requester.awaited_psn < psn) {
		const struct work *work = work_at(qp, qp->requester.oldest);

		if (is_read_or_atomic(work->traits))
			return false;
		progress(qp, now, MIN(psn, work->end_psn));
	}
	return true;
}

static bool
restart_once(struct requester *requester)
{
	if (requester->restarted || requester->not_ready)
		return false;
	requester->restarted = true;
	go_back(requester);
	return true;
}

static void
take_credits(struct requester *requester, const struct roce_packet *packet)
{
	uint8_t code = packet->syndrome & AETH_CODE;
	uint32_t limit = packet->msn + aeth_scale(code);

	if (requester->unlimited_credits || difference_24(limit, requester->credit_limit) > 0)
		requester->credit_limit = limit;
	requester->unlimited_credits = code == UNLIMITED_CREDITS;
}

static bool
fits_request(const struct roce_qp *qp, const struct work *work, const struct roce_packet *packet)
{
	uint32_t traits = roce_opcode_traits(packet->opcode);
	uint64_t psn = qp->requester.awaited_psn;
	uint32_t left = work->length - (psn - work->first_psn) * qp->attributes.mtu;
	bool first = traits & ROCE_IS_FIRST, last = traits & ROCE_IS_LAST;

	if (!is_read_or_atomic(traits & work->traits))
		return false;
	if (traits & ROCE_IS_ATOMIC)
		return packet->length == 0;
	/* Responders differ in whether a resumed read begins with a first packet. */
	return packet->length == MIN(left, qp->attributes.mtu) &&
	       last == (psn + 1 == work->end_psn) &&
	       (work->resumed || first == (psn == work->first_psn));
}

static bool
store_result(const struct roce_qp *qp, const struct work *work, const struct roce_packet *packet)
{
	const struct roce_request *request = &work->request;
	struct buffers to = {request->segments, request->segment_count, qp->config.domain,
			     ROCE_LOCAL_WRITE};
	uint32_t offset = (qp->requester.awaited_psn - work->first_psn) * qp->attributes.mtu;
	uint64_t wide = request->big_endian_result ? htobe64(packet->original) : packet->original;
	uint32_t narrow = request->big_endian_result ? htobe32(packet->original) : packet->original;

	if (work->traits & ROCE_IS_READ)
		return roce_scatter(qp, &to, offset, packet->payload, packet->length);
	if (work->traits & ROCE_IS_32_BIT)
		return roce_scatter(qp, &to, 0, &narrow, sizeof(narrow));
	return roce_scatter(qp, &to, 0, &wide, sizeof(wide));
}

static void
take_result(struct roce_qp *qp, uint64_t now, const struct roce_packet *packet)
{
	const struct work *work = work_at(qp, qp->requester.oldest);

	if (!fits_request(qp, work, packet))
		roce_fail_oldest(qp, ROCE_BAD_RESPONSE);
	else if (!store_result(qp, work, packet))
		roce_fail_oldest(qp, ROCE_PROTECTION_ERROR);
	else
		progress(qp, now, qp->requester.awaited_psn + 1);
}

static bool
take_nak(struct roce_qp *qp, uint64_t now, uint8_t syndrome)
{
	if (syndrome == AETH_INVALID_REQUEST)
		roce_fail_oldest(qp, ROCE_REMOTE_INVALID_REQUEST);
	else if (syndrome == AETH_ACCESS)
		roce_fail_oldest(qp, ROCE_REMOTE_ACCESS_ERROR);
	else if (syndrome == AETH_OPERATION)
		roce_fail_oldest(qp, ROCE_REMOTE_OPERATION_ERROR);
	else if (qp->requester.not_ready) /* nothing was sent in the RNR wait, so the NAK is old */
		return false;
	else if (syndrome == AETH_SEQUENCE)
		retry(qp);
	else
		wait_for_receiver(qp, now, syndrome & AETH_CODE);
	return true;
}

bool
roce_take_response(struct roce_qp *qp, uint64_t now, const struct roce_packet *packet)
{
	struct requester *requester = &qp->requester;
	uint32_t traits = roce_opcode_traits(packet->opcode);
	uint64_t psn = widen_psn(packet->psn, requester->awaited_psn);
	uint8_t syndrome = traits & ROCE_HAS_AETH ? packet->syndrome : AETH_ACK;
	uint8_t kind = syndrome & ~AETH_CODE;
	bool result = is_read_or_atomic(traits);
	bool nak = kind == AETH_RNR || (syndrome >= AETH_SEQUENCE && syndrome <= AETH_OPERATION);
	bool ack = kind == AETH_ACK && !result;

	if ((kind != AETH_ACK && (result || !nak)) || psn >= requester->unsent_psn ||
	    psn + ack < requester->awaited_psn)
		return false;
	if (!nak && (traits & ROCE_HAS_AETH))
		take_credits(requester, packet);
	qp->counters.rnr_naks += kind == AETH_RNR;
	qp->counters.sequence_naks += syndrome == AETH_SEQUENCE;
	if (!acknowledge_before(qp, now, psn + ack)) {
		const bool restarted = restart_once(requester);

		qp->counters.implied_naks += restarted;
		return restarted;
	}
	if (result)
		take_result(qp, now, packet);
	return !nak || take_nak(qp, now, syndrome);
}
