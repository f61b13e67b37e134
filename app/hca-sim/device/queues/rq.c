/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>

#include "device/faults.h"
#include "device/packet/checksum.h"
#include "device/queues/rq.h"
#include "device/queues/wqe.h"

/* In a pointer's length, this lets a card write before the buffer, to fill a cache line. */
#define START_PADDING 0x80000000U

int
rq_check_strides(const struct model *model, uint32_t log_size, uint32_t log_per_wqe,
		 uint32_t wqe_size)
{
	if (!model->striding_rq)
		return -EOPNOTSUPP;
	if (log_size < MODEL_MIN_LOG_STRIDE_SIZE || log_size > MODEL_MAX_LOG_STRIDE_SIZE ||
	    log_per_wqe < MODEL_MIN_LOG_STRIDES || log_per_wqe > MODEL_MAX_LOG_STRIDES ||
	    wqe_size <= STRIDING_HEADER_SIZE)
		return -EINVAL;
	return 0;
}

void
rq_use_strides(struct rq *rq, uint32_t size, uint32_t per_wqe)
{
	rq->strides.size = size;
	rq->strides.per_wqe = per_wqe;
	rq->queue.cq->striding = true;
	TRACE("%s: %u strides of %u bytes for each WQE", rq->queue.name.text, per_wqe, size);
}

void
rq_set_state(struct rq *rq, enum queue_state state)
{
	rq->queue.state = state;
	if (state == QUEUE_RESET) {
		rq->queue.consumer = 0;
		rq->strides.next = 0;
		rq->fetched = 0;
	}
	rq_flush(rq);
	if (state != QUEUE_READY)
		queue_catch_up(&rq->queue);
}

static bool
is_striding(const struct rq *rq)
{
	return rq->strides.per_wqe != 0;
}

static uint32_t
strides_left(const struct rq *rq)
{
	return rq->strides.per_wqe - rq->strides.next;
}

static uint32_t
strides_for(const struct rq *rq, uint32_t length)
{
	return is_striding(rq) ? howmany(length, rq->strides.size) : 0;
}

/* Use up the oldest WQE, or strides of it, and say so in the completion. */
static void
consume(struct rq *rq, struct cqe *cqe, uint32_t length, uint32_t strides)
{
	if (!is_striding(rq)) {
		cqe->wqe_counter = htobe16(rq->queue.consumer++);
		cqe->byte_count = htobe32(length);
		return;
	}
	strides = MIN(strides, strides_left(rq));
	cqe->striding_wqe = htobe16(rq->queue.consumer);
	cqe->wqe_counter = htobe16(rq->strides.next);
	cqe->byte_count = htobe32(MIN(strides, CQE_MAX_STRIDES) << CQE_STRIDES_SHIFT |
				  MIN(length, CQE_MAX_LENGTH));
	rq->strides.next += strides;
	if (strides_left(rq) == 0) {
		rq->strides.next = 0;
		rq->queue.consumer++;
	}
}

static void
complete_in_error(struct rq *rq, enum syndrome syndrome, uint32_t strides)
{
	struct cqe cqe = queue_cqe(&rq->queue, CQE_RECEIVE_ERROR, 0);

	cqe.syndrome = syndrome;
	consume(rq, &cqe, 0, strides);
	cq_complete(rq->queue.cq, &cqe, &rq->queue.name);
}

static void
fail(struct rq *rq, const struct violation *violation)
{
	report_rule(&rq->queue.name, rq->queue.consumer, "%s", violation->rule);
	rq->queue.state = QUEUE_ERROR;
	complete_in_error(rq, violation->syndrome, strides_left(rq));
}

unsigned int
rq_flush(struct rq *rq)
{
	struct queue *queue = &rq->queue;
	uint16_t posted;

	if (queue->state != QUEUE_ERROR || queue->unmapped || queue->no_flush)
		return 0;
	posted = queue_read_record(queue) - queue->consumer;
	if (posted > queue->size)
		return 0;
	for (uint16_t i = 0; i < posted; i++)
		complete_in_error(rq, SYNDROME_FLUSHED, strides_left(rq));
	return posted;
}

static struct pointer
read_pointer(const uint8_t *bytes)
{
	struct pointer pointer = wqe_read_pointer(bytes);

	pointer.length &= ~START_PADDING;
	return pointer;
}

static bool
ends_list(const struct pointer *pointer)
{
	return pointer->key == LKEY_END_OF_LIST || pointer->length == 0;
}

/* Returns 0, -EMSGSIZE if the WQE's buffers are too small, or -EINVAL and a violation. */
static int
scatter(const struct rq *rq, const uint8_t *frame, uint32_t length, struct violation *violation)
{
	const struct queue *queue = &rq->queue;
	const uint8_t *wqe = queue_entry(queue, queue->consumer);
	uint32_t skip = rq->strides.next * rq->strides.size;

	if (is_striding(rq) &&
	    (length > CQE_MAX_LENGTH || strides_for(rq, length) > strides_left(rq)))
		return -EMSGSIZE;
	for (uint32_t offset = is_striding(rq) ? STRIDING_HEADER_SIZE : 0;
	     offset < queue->stride && length > 0; offset += DS_SIZE) {
		struct pointer pointer = read_pointer(wqe + offset);
		uint32_t part;

		if (ends_list(&pointer))
			break;
		if (skip >= pointer.length) {
			skip -= pointer.length;
			continue;
		}
		part = MIN(length, pointer.length - skip);
		if (memory_write(&pointer, queue->domain, skip, frame, part, violation) < 0)
			return -EINVAL;
		pcie_write(&queue->port->pcie, part);
		frame += part;
		length -= part;
		skip = 0;
	}
	return length == 0 ? 0 : -EMSGSIZE;
}

static int
check_striding_wqe(struct rq *rq, struct violation *violation)
{
	struct strides *strides = &rq->strides;
	const uint8_t *wqe = queue_entry(&rq->queue, rq->queue.consumer);
	uint32_t capacity = strides->per_wqe * strides->size;
	uint64_t covered = 0;

	if (strides->next != 0 && memcmp(strides->wqe, wqe, rq->queue.stride) != 0)
		return violation_set(violation, SYNDROME_BAD_WQE,
				     "the WQE changed while %u of its strides were unused",
				     strides_left(rq));
	if (strides->next != 0)
		return 0;
	memcpy(strides->wqe, wqe, rq->queue.stride);
	for (uint32_t at = STRIDING_HEADER_SIZE; at < rq->queue.stride; at += DS_SIZE) {
		struct pointer pointer = read_pointer(strides->wqe + at);

		if (ends_list(&pointer))
			break;
		covered += pointer.length;
	}
	if (covered < capacity)
		return violation_set(
			violation, SYNDROME_BAD_WQE,
			"the pointers after the 16-byte header cover %u bytes, and the "
			"strides need %u",
			(uint32_t)covered, capacity);
	return 0;
}

static uint8_t
header_types(const uint8_t *frame, const struct headers *headers)
{
	uint8_t types;

	if (headers->l3 == 0)
		return 0;
	types = (headers->ip_version == 4 ? TYPE_IPV4 : TYPE_IPV6) |
		(headers->ip_options ? TYPE_IP_OPTIONS : 0) |
		(headers->fragment ? TYPE_FRAGMENT : 0);
	if (headers->l4 == 0)
		return types;
	if (headers->protocol == IPPROTO_UDP)
		return types | TYPE_UDP;
	if (!(frame[headers->l4 + TCP_FLAGS] & TH_ACK))
		return types | TYPE_TCP_WITHOUT_ACK;
	return types |
	       (headers->ip_end > headers->payload ? TYPE_TCP_ACK_AND_DATA : TYPE_TCP_BARE_ACK);
}

static void
describe(struct cqe *cqe, const struct arrival *arrival)
{
	const struct headers *outer = &arrival->layers.outer;
	const struct headers *headers =
		arrival->tunnel_offloads ? layers_innermost(&arrival->layers) : outer;

	if (headers != outer)
		cqe->tunnel_info = INFO_TUNNELLED | (outer->ip_version == 6 ? INFO_OUTER_IPV6 : 0);
	cqe->hash = htobe32(arrival->rss.hash);
	cqe->hash_type = arrival->rss.type;
	cqe->flow_tag = htobe32(arrival->flow_tag);
	cqe->header_types = header_types(arrival->frame, headers);
	cqe->verdicts = VERDICT_L2_OK;
	if (checksum_l3_ok(arrival->frame, arrival->length, headers) &&
	    (headers == outer || checksum_l3_ok(arrival->frame, arrival->length, outer)))
		cqe->verdicts |= VERDICT_L3_OK;
	if (checksum_l4_ok(arrival->frame, arrival->length, headers))
		cqe->verdicts |= VERDICT_L4_OK;
}

static bool
strips_tag(const struct rq *rq, const struct arrival *arrival)
{
	return rq->strip_vlan && arrival->layers.outer.customer_tag;
}

static const uint8_t *
without_vlan_tag(const uint8_t *frame, uint32_t length)
{
	static uint8_t stripped[WIRE_MAX_FRAME];

	memcpy(stripped, frame, ETH_TYPE_OFFSET);
	memcpy(stripped + ETH_TYPE_OFFSET, frame + ETH_TYPE_OFFSET + VLAN_TAG_SIZE,
	       length - ETH_TYPE_OFFSET - VLAN_TAG_SIZE);
	return stripped;
}

static struct cqe
reception(const struct rq *rq, const struct arrival *arrival)
{
	const struct queue *queue = &rq->queue;
	struct cqe cqe = queue_cqe(queue, CQE_RECEIVE, 0);

	describe(&cqe, arrival);
	if (strips_tag(rq, arrival)) {
		cqe.header_types |= TYPE_VLAN_STRIPPED;
		cqe.vlan_tci = htobe16(arrival->layers.outer.vlan_tci);
	}
	cqe.timestamp = htobe64(port_timestamp(queue->port));
	return cqe;
}

/* The sum of a merged frame covers only the TCP payload. */
static void
describe_merge(struct cqe *cqe, const struct arrival *arrival)
{
	const struct merge *merge = arrival->merge;
	const uint32_t payload = arrival->layers.outer.payload;

	cqe->user_index |= htobe32((uint32_t)merge->segments << CQE_LRO_SEGMENTS_SHIFT);
	if (!cqe_is_merged(cqe))
		return;
	cqe->lro.flags = merge->push ? CQE_LRO_PUSH : 0;
	cqe->lro.min_ttl = merge->min_ttl;
	cqe->lro.window = htobe16(merge->window);
	cqe->lro.acknowledgment = htobe32(merge->acknowledgment);
	cqe->checksum = htobe16(checksum_sum(arrival->frame + payload, arrival->length - payload));
}

/* `length` is the number of bytes that the frame takes in the receive buffers. */
static void
deliver(struct rq *rq, const struct arrival *arrival, uint32_t length)
{
	const uint8_t *frame = strips_tag(rq, arrival)
				       ? without_vlan_tag(arrival->frame, arrival->length)
				       : arrival->frame;
	struct cqe cqe = reception(rq, arrival);
	struct violation violation;
	int ret = scatter(rq, frame, length, &violation);

	if (ret == -EMSGSIZE) {
		/* A long frame is the sender's doing: no rule is broken, and the RQ goes on. */
		complete_in_error(rq, SYNDROME_LENGTH, strides_for(rq, length));
	} else if (ret < 0) {
		fail(rq, &violation);
	} else {
		cqe.checksum =
			htobe16(checksum_sum(frame + ETH_HEADER_SIZE, length - ETH_HEADER_SIZE));
		if (arrival->merge != NULL)
			describe_merge(&cqe, arrival);
		consume(rq, &cqe, length, strides_for(rq, length));
		cq_complete_receive(rq->queue.cq, &cqe, &rq->queue.name);
	}
}

/*
 * A filler CQE gives up the WQE's remaining strides. It copies the fields of the frame that did not
 * fit, so it may join a compression session.
 */
static void
complete_filler(struct rq *rq, const struct arrival *arrival)
{
	struct cqe cqe = reception(rq, arrival);

	consume(rq, &cqe, 0, strides_left(rq));
	cqe.byte_count |= htobe32(CQE_FILLER);
	cq_complete_receive(rq->queue.cq, &cqe, &rq->queue.name);
}

static void
end_error_run(struct rq *rq)
{
	rq->frames_to_lose = 0;
	cq_flush(rq->queue.cq);
	if (rq->syndrome != SYNDROME_LENGTH)
		rq->queue.state = QUEUE_ERROR;
}

void
rq_end_round(struct rq *rq)
{
	if (rq->frames_to_lose != 0)
		end_error_run(rq);
	cq_flush(rq->queue.cq);
}

static void
count_out_of_buffer(const struct rq *rq)
{
	device_host->count_drop(rq->queue.port->endpoint, RQ_DROP_OUT_OF_BUFFER);
	if (rq->out_of_buffer != NULL)
		++*rq->out_of_buffer;
}

/* Returns whether an injected fault has dealt with the frame. */
static bool
lose_on_request(struct rq *rq, uint32_t length)
{
	struct queue *queue = &rq->queue;
	struct inject_spec due;
	struct cqe cqe;

	if (rq->frames_to_lose == 0) {
		if (!faults_due(queue->port, INJECT_AT_FRAME, &due))
			return false;
		if (queue->unmapped) {
			count_out_of_buffer(rq);
			return true;
		}
		if (due.kind != INJECT_RX_ERROR && due.kind != INJECT_OVERSIZE)
			return false;
		if (due.silent) {
			queue->port->plan->frames_lost++;
			device_host->count_drop(queue->port->endpoint, RQ_DROP_TOO_LONG);
			return true;
		}
		rq->frames_to_lose = due.run;
		rq->syndrome = due.kind == INJECT_OVERSIZE ? SYNDROME_LENGTH : due.syndrome;
	}
	queue->port->plan->frames_lost++;
	cqe = queue_cqe(queue, CQE_RECEIVE_ERROR, 0);
	cqe.syndrome = rq->syndrome;
	consume(rq, &cqe, length, strides_for(rq, length));
	cq_complete_error_run(queue->cq, &cqe, rq->frames_to_lose, &queue->name);
	if (--rq->frames_to_lose == 0)
		end_error_run(rq);
	return true;
}

/* A card reads the record, then as many posted WQEs as one request holds. */
static void
fetch_ahead(struct rq *rq, uint16_t posted)
{
	struct queue *queue = &rq->queue;
	uint32_t count = MIN(posted, PCIE_MAX_READ_REQUEST / queue->stride);

	if (rq->fetched != queue->consumer)
		return;
	pcie_read(&queue->port->pcie, sizeof(*queue->record));
	pcie_read(&queue->port->pcie, count * queue->stride);
	rq->fetched += count;
}

/* Returns whether there is a WQE for a frame. If not, the frame is accounted for. */
static bool
find_wqe(struct rq *rq)
{
	struct queue *queue = &rq->queue;
	struct violation violation;
	uint16_t posted;

	if (queue->state != QUEUE_READY || queue->unmapped) {
		TRACE("%s: not ready, dropped a frame", queue->name.text);
		count_out_of_buffer(rq);
		return false;
	}
	posted = queue_read_record(queue) - queue->consumer;
	if (posted == 0) {
		TRACE("%s: out of buffers, dropped a frame", queue->name.text);
		count_out_of_buffer(rq);
		return false;
	}
	if (posted > queue->size) {
		violation_set(&violation, SYNDROME_BAD_WQE,
			      "the doorbell record overfills the ring: %u WQEs posted, room for %u",
			      posted, queue->size);
	} else if (!is_striding(rq) || check_striding_wqe(rq, &violation) == 0) {
		fetch_ahead(rq, posted);
		return true;
	}
	fail(rq, &violation);
	return false;
}

bool
rq_has_wqe(const struct rq *rq)
{
	const struct queue *queue = &rq->queue;

	return queue->state == QUEUE_READY && !queue->unmapped &&
	       (uint16_t)(queue_read_record(queue) - queue->consumer) != 0;
}

void
rq_receive(struct rq *rq, const struct arrival *arrival)
{
	uint32_t length = arrival->length - (strips_tag(rq, arrival) ? VLAN_TAG_SIZE : 0);
	uint32_t strides = strides_for(rq, length);

	if (!find_wqe(rq))
		return;
	if (strides > strides_left(rq) && strides <= rq->strides.per_wqe) {
		complete_filler(rq, arrival);
		if (!find_wqe(rq))
			return;
	}
	if (!lose_on_request(rq, length))
		deliver(rq, arrival, length);
}
