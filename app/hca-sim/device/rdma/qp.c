/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/rdma/qp.h"
#include "device/rdma/path.h"

/* So that one long message lets the others' frames, and the answers to it, in between. */
#define FRAMES_PER_TURN 256

static uint8_t *
map_for(const struct pair *pair, const struct roce_access *wanted, uint32_t *contiguous,
	struct fault *fault)
{
	const struct roce_segment *range = &wanted->range;
	const struct access access = {{range->address, range->length, range->key},
				      wanted->domain,
				      pair->number,
				      wanted->right};

	return memory_map(&access, contiguous, fault);
}

static uint8_t *
map(void *context, const struct roce_access *wanted, uint32_t *contiguous)
{
	struct pair *pair = context;
	struct fault fault;
	uint8_t *start;

	if (pair->scattering && wanted->right == ROCE_LOCAL_WRITE)
		return pair->scattered;
	start = map_for(pair, wanted, contiguous, &fault);
	if (start != NULL)
		return start;
	/* A peer's mistake breaks no rule of this program. */
	if (wanted->right & (ROCE_LOCAL_READ | ROCE_LOCAL_WRITE))
		pair->refusal = fault;
	else
		TRACE("QP %#x refuses its peer: %s", pair->number, fault.rule);
	return NULL;
}

struct receives *
pair_receives(struct pair *pair, uint32_t srqn)
{
	if (pair->transport == ROCE_XRC)
		return receives_find_xrc(pair->port, pair->xrc_domain, srqn);
	return pair->srq != NULL ? pair->srq : &pair->rq;
}

/* Software copies from the CQE without a check, so a bad key must take the way that finds it. */
static bool
may_scatter(const struct pair *pair, const struct roce_receive *receive)
{
	uint64_t room = 0;

	for (uint32_t i = 0; i < receive->segment_count && room < pair->short_length; i++) {
		const struct roce_access access = {receive->segments[i], receive->domain,
						   ROCE_LOCAL_WRITE};
		uint32_t contiguous;
		struct fault fault;

		if (access.range.length != 0 && map_for(pair, &access, &contiguous, &fault) == NULL)
			return false;
		room += access.range.length;
	}
	return pair->short_length != 0 && room >= pair->short_length;
}

static bool
take_receive(void *context, uint32_t srqn, struct roce_receive *receive)
{
	struct pair *pair = context;
	struct receives *receives = pair_receives(pair, srqn);

	if (receives == NULL || !receives_take(receives, receive))
		return false;
	pair->scattering = may_scatter(pair, receive);
	if (pair->scattering) {
		receive->segments[0] = (struct roce_segment){.length = pair->short_length};
		receive->segment_count = 1;
	}
	return true;
}

static uint32_t
count_receives(void *context)
{
	return receives_posted(&((struct pair *)context)->rq);
}

static bool
invalidate(void *context, uint32_t domain, uint32_t key)
{
	return window_invalidate(key, domain, ((struct pair *)context)->number);
}

static bool
find_srq(void *context, uint32_t srqn, uint32_t *domain)
{
	const struct receives *receives = pair_receives(context, srqn);

	if (receives != NULL)
		*domain = receives->queue.domain;
	return receives != NULL;
}

static void
raise_event(void *context, enum roce_event event)
{
	struct pair *pair = context;

	if (event != ROCE_EVENT_LAST_WQE || pair->srq != NULL)
		pair->raise(pair, event);
}

static const struct roce_host host = {
	.map = map,
	.take_receive = take_receive,
	.complete = pair_complete,
	.event = raise_event,
	.count_receives = count_receives,
	.execute = pair_execute,
	.invalidate = invalidate,
	.find_srq = find_srq,
};

int
pair_open(struct pair *pair)
{
	const struct roce_qp_config config = {
		.transport = pair->transport,
		.qpn = pair->number,
		.domain = pair->domain,
		.depth = MIN(pair->sq.queue.size, PAIR_DEPTH),
		.max_segments = WQE_MAX_UNITS,
		.max_inline = WQE_MAX_SIZE,
		.shared_receives = pair->srq != NULL,
		.host = &host,
		.context = pair,
	};
	int ret = roce_qp_create(&config, &pair->qp);

	if (ret == 0)
		ret = port_add_pair(pair->port, pair);
	if (ret < 0) {
		roce_qp_destroy(pair->qp);
		return ret;
	}
	pair->sq.rdma = true;
	/* This cannot fail: the port is attached, and the queue needs no memory. */
	if (pair_sends(pair))
		port_add_sq(&pair->sq);
	if (pair->rq.queue.cq != NULL)
		receives_add(&pair->rq);
	return 0;
}

void
pair_close(struct pair *pair)
{
	if (pair->rq.queue.cq != NULL)
		receives_remove(&pair->rq);
	if (pair_sends(pair))
		port_remove_sq(&pair->sq);
	port_remove_pair(pair);
	roce_qp_destroy(pair->qp);
}

static bool
is_silent(const struct pair *pair)
{
	return pair->stopped || pair->sq.queue.unmapped || pair->rq.queue.unmapped;
}

static void
set_ring_states(struct pair *pair, enum queue_state state)
{
	if (pair_sends(pair))
		sq_set_state(&pair->sq, state);
	pair->rq.queue.state = state;
}

static void
forget_work(struct pair *pair)
{
	set_ring_states(pair, QUEUE_RESET);
	pair->rq.queue.consumer = 0;
	pair->rq.overfill_reported = false;
	pair->fetched = 0;
	pair->early_reported = false;
	pair->needs_fence = false;
}

static void
flush_posted(struct pair *pair)
{
	sq_read_record(&pair->sq);
	sq_trust_record(&pair->sq);
	while (pair_run(pair) != 0)
		;
}

int
pair_modify(struct pair *pair, enum roce_state state, const struct roce_attributes *attributes)
{
	int ret;

	if (roce_qp_state(pair->qp) == ROCE_SQE && state == ROCE_RTS)
		flush_posted(pair);
	ret = roce_qp_modify(pair->qp, state, attributes);
	if (ret < 0)
		return ret;
	if (state == ROCE_RESET)
		forget_work(pair);
	else if (state == ROCE_INIT)
		set_ring_states(pair, QUEUE_READY);
	else if (state == ROCE_RTS)
		pair->sq.error_completed = false;
	if (state == ROCE_ERROR && pair_sends(pair))
		flush_posted(pair);
	if (pair_sends(pair))
		queue_catch_up(&pair->sq.queue);
	if (pair->rq.queue.cq != NULL)
		queue_catch_up(&pair->rq.queue);
	return 0;
}

static void
count(struct pair *pair, enum wire_rdma_counter counter, uint64_t value, uint64_t *counted)
{
	if (value != *counted)
		wire_count_rdma(pair->port->endpoint, counter, value - *counted);
	*counted = value;
}

static void
pass_counters_on(struct pair *pair)
{
	const struct roce_counters *now = roce_qp_counters(pair->qp);
	struct roce_counters *counted = &pair->counted;

	count(pair, WIRE_RDMA_DROPPED, now->dropped, &counted->dropped);
	count(pair, WIRE_RDMA_DUPLICATE_REQUEST, now->duplicate_requests,
	      &counted->duplicate_requests);
	count(pair, WIRE_RDMA_OUT_OF_SEQUENCE, now->out_of_sequence, &counted->out_of_sequence);
	count(pair, WIRE_RDMA_RESENT, now->resent, &counted->resent);
	count(pair, WIRE_RDMA_TIMEOUT, now->timeouts, &counted->timeouts);
}

static unsigned int
send_frames(struct pair *pair)
{
	uint8_t frame[ROCE_MAX_FRAME];
	unsigned int sent;

	for (sent = 0; sent < FRAMES_PER_TURN && !is_silent(pair); sent++) {
		size_t length = roce_qp_transmit(pair->qp, pair->port->now, frame);

		if (length == 0)
			break;
		if (path_is_own_mac(pair->port, frame))
			port_loop_back(pair->port, frame, length);
		else
			port_send(pair->port, frame, length);
	}
	return sent;
}

unsigned int
pair_run(struct pair *pair)
{
	enum roce_state state = roce_qp_state(pair->qp);
	unsigned int work;

	if (is_silent(pair) || state == ROCE_RESET ||
	    (pair->port->stalled[INJECT_TX] && state < ROCE_SQE))
		return 0;
	/* One of its CQs has overrun. */
	if (pair->sq.queue.state == QUEUE_ERROR || pair->rq.queue.state == QUEUE_ERROR)
		roce_qp_modify(pair->qp, ROCE_ERROR, NULL);
	work = pair_fetch(pair);
	work += send_frames(pair);
	pass_counters_on(pair);
	return work;
}

void
pair_receive(struct pair *pair, const struct roce_packet *packet)
{
	const uint32_t whole_send = ROCE_IS_SEND | ROCE_IS_FIRST | ROCE_IS_LAST;

	if (is_silent(pair)) {
		wire_count_rdma(pair->port->endpoint, WIRE_RDMA_DROPPED, 1);
		return;
	}
	if (pair->scatter_to_cqe && packet->length <= CQE_SCATTER_SIZE &&
	    (roce_opcode_traits(packet->opcode) & whole_send) == whole_send)
		pair->short_length = packet->length;
	roce_qp_receive(pair->qp, pair->port->now, packet);
	pair->short_length = 0;
	pair->scattering = false;
	pass_counters_on(pair);
}
