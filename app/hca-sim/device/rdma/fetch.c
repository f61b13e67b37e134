/* SPDX-License-Identifier: BSD-3-Clause */

/* How WQEs become the transport's requests. A faulty one becomes a local request that fails. */

#include <errno.h>
#include <inttypes.h>

#include "device/faults.h"
#include "device/rdma/fetch.h"
#include "device/rdma/path.h"
#include "device/rdma/qp.h"

static int
address_datagram(const struct qp *qp, struct request *request, struct violation *violation)
{
	uint32_t mtu = path_active_mtu(qp->port);

	if (request->wqe.length > mtu)
		return violation_set(violation, SYNDROME_LENGTH,
				     "a datagram of %" PRIu64 " bytes exceeds the active MTU, %u",
				     request->wqe.length, mtu);
	if (path_set_source(qp->port, request->gid_index, request->priority,
			    &request->work.to.path) < 0)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "GID %u is empty, or not of the destination's IP version",
				     request->gid_index);
	return 0;
}

static int
decode(struct qp *qp, uint8_t *bytes, const struct wqe_control *control, struct request *request,
       struct violation *violation)
{
	const struct queue *queue = &qp->sq.queue;
	const char *refusal;

	if (sq_fetch(&qp->sq, bytes, control, violation) < 0 ||
	    request_parse(bytes, qp->transport, request, violation) < 0)
		return -EINVAL;
	request_trace(&queue->name, request);
	if (qp->role == QP_UMR && request->work.operation != ROCE_OP_LOCAL)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "a UMR QP has no peer, and takes only UMRs and NOPs");
	if (qp->transport == ROCE_UD && request->work.operation != ROCE_OP_LOCAL &&
	    address_datagram(qp, request, violation) < 0)
		return -EINVAL;
	refusal = roce_qp_refusal(qp->roce, &request->work);
	if (refusal != NULL)
		return violation_set(violation, SYNDROME_BAD_WQE, "%s", refusal);
	/* A missing fence is reported, because a card may reorder where the model does not. */
	if (qp->needs_fence && !request->any_fence)
		report_rule(
			&queue->name, queue->consumer,
			"it follows a change of a key that has not completed, and has no fence");
	qp->needs_fence = control->opcode == WQE_UMR;
	return 0;
}

static void
fetch_one(struct qp *qp)
{
	struct queue *queue = &qp->sq.queue;
	uint8_t bytes[WQE_MAX_SIZE];
	struct wqe_control control = sq_peek(&qp->sq, bytes);
	union request_id id = {.index = queue->consumer,
			       .opcode = control.opcode,
			       .completion = control.completion};
	struct inject_spec due;
	struct request request;
	struct violation violation;

	if (roce_qp_state(qp->roce) >= ROCE_SQE) {
		id.syndrome = SYNDROME_FLUSHED;
	} else if (faults_due(qp->port, INJECT_AT_WQE, &due) && due.kind == INJECT_TX_ERROR) {
		id.syndrome = due.syndrome;
	} else if (decode(qp, bytes, &control, &request, &violation) < 0) {
		report_rule(&queue->name, queue->consumer, "%s", violation.rule);
		id.syndrome = violation.syndrome;
	}
	if (id.syndrome != 0) {
		request.work = (struct roce_request){.operation = ROCE_OP_LOCAL};
		/* A failed WQE ends the need for a fence: the later WQEs are flushed. */
		qp->needs_fence = false;
	}
	sq_advance(&qp->sq, &control);
	id.end = queue->consumer;
	request.work.id = id.value;
	qp->fetched++;
	roce_qp_post(qp->roce, &request.work);
}

unsigned int
qp_fetch(struct qp *qp)
{
	const struct queue *queue = &qp->sq.queue;
	unsigned int count = 0;

	if (queue->consumer != qp->sq.producer && roce_qp_state(qp->roce) < ROCE_RTS) {
		if (!qp->early_reported)
			report_rule(&queue->name, queue->consumer, "it was posted before RTS");
		qp->early_reported = true;
		return 0;
	}
	for (; queue->consumer != qp->sq.producer && qp->fetched < MIN(queue->size, QP_DEPTH);
	     count++)
		fetch_one(qp);
	return count;
}

enum roce_status
qp_execute(void *context, const struct roce_request *request)
{
	const union request_id id = {.value = request->id};
	const struct qp *qp = context;
	struct umr umr;
	struct violation violation;
	int ret;

	if (id.syndrome != 0)
		return ROCE_OPERATION_ERROR;
	if (id.opcode == WQE_NOP)
		return ROCE_SUCCESS;
	memcpy(&umr, request->inline_data, sizeof(umr));
	ret = qp->role == QP_UMR
		      ? umr_apply_privileged(&umr, qp->port->index, qp->domain, &violation)
		      : umr_apply(&umr, qp->domain, qp->number, &violation);
	if (ret == 0)
		return ROCE_SUCCESS;
	report_rule(&qp->sq.queue.name, id.index, "%s", violation.rule);
	return ROCE_BIND_ERROR;
}
