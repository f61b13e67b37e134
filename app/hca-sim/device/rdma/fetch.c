/* SPDX-License-Identifier: BSD-3-Clause */

/* How WQEs become the transport's requests. A faulty one becomes a local request that fails. */

#include <errno.h>
#include <inttypes.h>

#include "device/faults.h"
#include "device/rdma/qp.h"
#include "device/rdma/path.h"

static int
address_datagram(const struct pair *pair, struct request *request, struct fault *fault)
{
	uint32_t mtu = path_active_mtu(pair->port);

	if (request->wqe.length > mtu)
		return fault_set(fault, SYNDROME_LENGTH,
				 "a datagram of %" PRIu64 " bytes exceeds the active MTU, %u",
				 request->wqe.length, mtu);
	if (path_set_source(pair->port, request->gid_index, request->priority,
			    &request->work.to.path) < 0)
		return fault_set(fault, SYNDROME_BAD_WQE,
				 "GID %u is empty, or not of the destination's IP version",
				 request->gid_index);
	return 0;
}

static int
decode(struct pair *pair, uint8_t *bytes, const struct wqe_control *control,
       struct request *request, struct fault *fault)
{
	const struct queue *queue = &pair->sq.queue;
	const char *refusal;

	if (sq_fetch(&pair->sq, bytes, control, fault) < 0 ||
	    request_parse(bytes, pair->transport, request, fault) < 0)
		return -EINVAL;
	request_trace(&queue->name, request);
	if (pair->transport == ROCE_UD && request->work.operation != ROCE_OP_LOCAL &&
	    address_datagram(pair, request, fault) < 0)
		return -EINVAL;
	refusal = roce_qp_refusal(pair->qp, &request->work);
	if (refusal != NULL)
		return fault_set(fault, SYNDROME_BAD_WQE, "%s", refusal);
	/* The model would keep the order anyway, where a card may not. */
	if (pair->needs_fence && !request->any_fence)
		report_rule(
			&queue->name, queue->consumer,
			"it follows a change of a key that has not completed, and has no fence");
	pair->needs_fence = control->opcode == WQE_KEY;
	return 0;
}

static void
fetch_one(struct pair *pair)
{
	struct queue *queue = &pair->sq.queue;
	uint8_t bytes[WQE_MAX_SIZE];
	struct wqe_control control = sq_peek(&pair->sq, bytes);
	union request_id id = {.index = queue->consumer,
			       .opcode = control.opcode,
			       .completion = control.completion};
	struct inject_spec due;
	struct request request;
	struct fault fault;

	if (roce_qp_state(pair->qp) >= ROCE_SQE) {
		id.syndrome = SYNDROME_FLUSHED;
	} else if (faults_due(pair->port, INJECT_AT_WQE, &due) && due.kind == INJECT_TX_ERROR) {
		id.syndrome = due.syndrome;
	} else if (decode(pair, bytes, &control, &request, &fault) < 0) {
		report_rule(&queue->name, queue->consumer, "%s", fault.rule);
		id.syndrome = fault.syndrome;
	}
	if (id.syndrome != 0) {
		request.work = (struct roce_request){.operation = ROCE_OP_LOCAL};
		/* The fence was this one's to carry, and those behind it will be flushed. */
		pair->needs_fence = false;
	}
	sq_advance(&pair->sq, &control);
	id.end = queue->consumer;
	request.work.id = id.value;
	pair->fetched++;
	roce_qp_post(pair->qp, &request.work);
}

unsigned int
pair_fetch(struct pair *pair)
{
	const struct queue *queue = &pair->sq.queue;
	unsigned int count = 0;

	if (queue->consumer != pair->sq.producer && roce_qp_state(pair->qp) < ROCE_RTS) {
		if (!pair->early_reported)
			report_rule(&queue->name, queue->consumer, "it was posted before RTS");
		pair->early_reported = true;
		return 0;
	}
	for (; queue->consumer != pair->sq.producer && pair->fetched < MIN(queue->size, PAIR_DEPTH);
	     count++)
		fetch_one(pair);
	return count;
}

enum roce_status
pair_execute(void *context, const struct roce_request *request)
{
	const union request_id id = {.value = request->id};
	const struct pair *pair = context;
	struct window_change change;
	struct fault fault;

	if (id.syndrome != 0)
		return ROCE_OPERATION_ERROR;
	if (id.opcode == WQE_NOP)
		return ROCE_SUCCESS;
	memcpy(&change, request->inline_data, sizeof(change));
	if (window_apply(&change, pair->domain, pair->number, &fault) == 0)
		return ROCE_SUCCESS;
	report_rule(&pair->sq.queue.name, id.index, "%s", fault.rule);
	return ROCE_BIND_ERROR;
}
