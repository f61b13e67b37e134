/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "device/memory.h"
#include "device/queues/cq.h"
#include "device/queues/hostile.h"
#include "inject/random.h"

#define OWNER_BIT 1
#define FORMAT_COMPRESSED (3 << 2)
#define MINIS_PER_SLOT 8
#define ARM_WORD 1
#define ARM_SEQUENCE_SHIFT 28
#define ARM_SOLICITED_ONLY (1U << 24)
/*
 * In a process, all CQs share one arming register, which is plain memory and keeps only the last
 * store. So the model takes requests from the record, and leaves there a value that software never
 * writes.
 */
#define NO_REQUEST UINT32_MAX

uint32_t cq_overruns;

/* A 128-byte entry has the CQE in its second half. */
static struct cqe *
slot(const struct cq *cq, uint32_t index)
{
	return (struct cqe *)(cq->ring + ((size_t)(index & (cq->size - 1)) + 1) * cq->stride) - 1;
}

static uint8_t
lap_parity(const struct cq *cq, uint32_t index)
{
	return (index & cq->size) != 0;
}

static bool
is_title(uint8_t op_own)
{
	return (op_own & FORMAT_COMPRESSED) == FORMAT_COMPRESSED;
}

static _Atomic uint8_t *
ownership(struct cqe *cqe)
{
	return (_Atomic uint8_t *)&cqe->op_own;
}

/* Check the slot that the next completion takes. Returns false if it must be lost. */
static bool
claim_slot(struct cq *cq, const struct cqe *cqe, const struct queue_name *queue)
{
	uint32_t index = cq->producer + cq->held;
	uint32_t consumer;
	uint8_t op_own;

	if (cq->overrun)
		return false;
	if (cq->ignore_overrun)
		return true;
	consumer = be32toh(atomic_load_explicit(cq->record, memory_order_acquire));
	/* net_mlx5 keeps only 16 bits of some consumer indices, so compare no more than needed. */
	if (((index - consumer) & (2 * cq->size - 1)) >= cq->size) {
		report_rule(
			queue, be16toh(cqe->wqe_counter),
			"its completion overruns %s: %u entries, producer %u, consumer record %u",
			cq->name.text, cq->size, index, consumer);
		cq->overrun = true;
		cq_overruns++;
		if (cq->overran != NULL)
			cq->overran(cq);
		return false;
	}
	op_own = atomic_load_explicit(ownership(slot(cq, index)), memory_order_relaxed);
	if (op_own >> CQE_OPCODE_SHIFT != CQE_INVALID &&
	    (op_own & OWNER_BIT) == lap_parity(cq, index))
		report_rule(queue, be16toh(cqe->wqe_counter),
			    "slot %u of %s looks valid before it is written; invalidate every slot "
			    "of a compression session",
			    index & (cq->size - 1), cq->name.text);
	return true;
}

static uint32_t
strides_consumed(const struct cqe *cqe)
{
	return be32toh(cqe->byte_count) >> CQE_STRIDES_SHIFT & CQE_MAX_STRIDES;
}

static void
trace_cqe(const struct cq *cq, const struct cqe *cqe)
{
	unsigned int opcode = cqe->op_own >> CQE_OPCODE_SHIFT;
	unsigned int wqe = be16toh(cqe->wqe_counter);

	if (opcode == CQE_SEND)
		TRACE("%s, CQE %u: sent wqe=%u", cq->name.text, cq->producer, wqe);
	else if (opcode == CQE_RECEIVE && cq->striding && !is_title(cqe->op_own))
		TRACE("%s, CQE %u: %s wqe=%u stride=%u strides=%u bytes=%u", cq->name.text,
		      cq->producer, be32toh(cqe->byte_count) & CQE_FILLER ? "filler" : "received",
		      be16toh(cqe->striding_wqe), wqe, strides_consumed(cqe),
		      be32toh(cqe->byte_count) & CQE_MAX_LENGTH);
	else if (opcode == CQE_RECEIVE)
		TRACE("%s, CQE %u: received wqe=%u %s=%u hash=%#x verdicts=%#x types=%#x tag=%u",
		      cq->name.text, cq->producer, wqe,
		      is_title(cqe->op_own) ? "compressed" : "bytes", be32toh(cqe->byte_count),
		      be32toh(cqe->hash), cqe->verdicts, cqe->header_types, be32toh(cqe->flow_tag));
	else
		TRACE("%s, CQE %u: error wqe=%u syndrome=%#x%s", cq->name.text, cq->producer, wqe,
		      cqe->syndrome, is_title(cqe->op_own) ? " compressed" : "");
}

void
cq_release(struct cq *cq)
{
	while (cq->withheld != 0) {
		struct cqe *cqe = slot(cq, cq->producer - cq->withheld);
		uint8_t op_own = cqe->signature;
		uint32_t slots = is_title(op_own) ? be32toh(cqe->byte_count) : 1;

		cqe->signature = 0;
		atomic_store_explicit(ownership(cqe), op_own, memory_order_release);
		/* The count comes from the ring, which the program can overwrite, so bound it. */
		cq->withheld -= MIN(MAX(slots, 1), cq->withheld);
	}
}

/* Hand slots to software by writing the first one, ownership last. */
static void
publish(struct cq *cq, const struct cqe *cqe, uint32_t slots)
{
	uint8_t op_own = cqe->op_own | lap_parity(cq, cq->producer);
	struct cqe *target = slot(cq, cq->producer);

	if (cq->withheld != 0 && !cq->manner->late)
		cq_release(cq);
	memcpy(target, cqe, offsetof(struct cqe, op_own));
	if (cq->manner->late) {
		/* op_own waits in the signature byte until cq_release() shows the CQE. */
		target->signature = op_own;
		cq->withheld += slots;
	} else {
		atomic_store_explicit(ownership(target), op_own, memory_order_release);
	}
	pcie_write(cq->pcie, sizeof(*cqe));
	/* Once in each lap, a card reads the doorbell record to learn that the ring has room. */
	if (lap_parity(cq, cq->producer) != lap_parity(cq, cq->producer + slots))
		pcie_read(cq->pcie, sizeof(*cq->record));
	cq->producer += slots;
	if ((op_own & CQE_SOLICITED) || op_own >> CQE_OPCODE_SHIFT >= CQE_SEND_ERROR)
		cq->solicited_end = cq->producer;
}

static void
publish_ethernet(struct cq *cq, const struct cqe *cqe, uint32_t slots)
{
	struct cqe shown = *cqe;

	if (report_tracing)
		trace_cqe(cq, cqe);
	if (cq->manner->hostile)
		hostile_disguise(&shown, cq->striding, &cq->random);
	if (slots > 1)
		shown.byte_count = cqe->byte_count;
	publish(cq, &shown, slots);
}

/*
 * The arrays of mini CQEs lie 1, 8, 16... slots after the title CQE. The slots between them keep
 * their old content.
 */
static void
write_mini_arrays(struct cq *cq)
{
	for (uint32_t first = 0; first < cq->held; first += MINIS_PER_SLOT) {
		struct cqe *array = slot(cq, cq->producer + MAX(first, 1));
		uint32_t count = MIN(cq->held - first, MINIS_PER_SLOT);
		bool owner = !lap_parity(cq, cq->producer + MAX(first, 1));

		if (cq->manner->hostile) {
			hostile_fill(array, offsetof(struct cqe, op_own), &cq->random);
			owner ^= random_next(&cq->random) & 1;
		}
		/*
		 * A short array's slot looks like a CQE, to catch software that does not clear it.
		 */
		array->op_own = CQE_RECEIVE << CQE_OPCODE_SHIFT | owner;
		memcpy(array, &cq->minis[first], count * sizeof(struct mini_cqe));
		pcie_write(cq->pcie, sizeof(*array));
	}
}

void
cq_flush(struct cq *cq)
{
	if (cq->held == 0)
		return;
	if (cq->held > 1) {
		write_mini_arrays(cq);
		cq->title.byte_count = htobe32(cq->held);
		cq->title.op_own |= FORMAT_COMPRESSED;
	}
	publish_ethernet(cq, &cq->title, cq->held);
	for (uint32_t i = 0; report_tracing && cq->held > 1 && i < cq->held; i++)
		TRACE("  mini bytes=%u result=%#x", be32toh(cq->minis[i].byte_count),
		      be32toh(cq->minis[i].hash));
	cq->held = 0;
}

void
cq_complete(struct cq *cq, const struct cqe *cqe, const struct queue_name *queue)
{
	cq_flush(cq);
	if (claim_slot(cq, cqe, queue))
		publish_ethernet(cq, cqe, 1);
}

void
cq_complete_rdma(struct cq *cq, const struct cqe *cqe, const struct queue_name *queue)
{
	cq_flush(cq);
	if (!claim_slot(cq, cqe, queue))
		return;
	TRACE("%s, CQE %u: opcode=%u wqe=%u bytes=%u syndrome=%#x", cq->name.text, cq->producer,
	      cqe->op_own >> CQE_OPCODE_SHIFT, be16toh(cqe->wqe_counter), be32toh(cqe->byte_count),
	      cqe->op_own >> CQE_OPCODE_SHIFT >= CQE_SEND_ERROR ? cqe->syndrome : 0);
	publish(cq, cqe, 1);
}

/* Whether this completion shares the fields of the session's title, and so can join it. */
static bool
fits_session(const struct cq *cq, const struct cqe *cqe)
{
	const struct cqe *title = &cq->title;

	return cqe->op_own == title->op_own && cqe->user_index == title->user_index &&
	       be16toh(cqe->wqe_counter) == cq->next_counter &&
	       cqe->striding_wqe == title->striding_wqe && cqe->hash_type == title->hash_type &&
	       cqe->verdicts == title->verdicts && cqe->header_types == title->header_types &&
	       cqe->vlan_tci == title->vlan_tci && cqe->flow_tag == title->flow_tag &&
	       cqe->tunnel_info == title->tunnel_info;
}

/* Half of the draws give a plain CQE, a quarter a short session, and a quarter any length. */
static uint32_t
mixed_session_length(struct cq *cq)
{
	uint16_t bits = (uint16_t)random_next(&cq->random);

	if (bits & 0x8000)
		return 1;
	return 2 + bits % (bits & 0x4000 ? MINIS_PER_SLOT + 1 : MODEL_MAX_SESSION - 1);
}

/* Start a compression session. With a length of 0, the CQ chooses the length. */
static void
open_session(struct cq *cq, const struct cqe *cqe, uint32_t length)
{
	bool mixed = cq->compress == WIRE_COMPRESS_MIXED || cq->manner->hostile;
	/* net_mlx5's vector code crashes on a session that wraps the ring. */
	uint32_t room = cq->size - (cq->manner->wrap ? 0 : cq->producer & (cq->size - 1));

	if (length == 0)
		length = mixed ? mixed_session_length(cq) : MODEL_MAX_SESSION;
	cq->title = *cqe;
	cq->session_limit = MIN(length, room);
}

static void
join_session(struct cq *cq, const struct cqe *cqe, uint32_t length, const struct queue_name *queue)
{
	struct mini_cqe mini = {.byte_count = cqe->byte_count};

	/* A mini CQE has no room for what LRO reports. */
	if (cq->compress == WIRE_COMPRESS_NEVER || cqe_is_merged(cqe)) {
		cq_complete(cq, cqe, queue);
		return;
	}
	if (cq->held != 0 && !fits_session(cq, cqe))
		cq_flush(cq);
	if (!claim_slot(cq, cqe, queue))
		return;
	if (cq->held == 0)
		open_session(cq, cqe, length);
	if (cq->mini_format == CQ_MINI_HASH)
		mini.hash = cqe->hash;
	else
		mini.checksum = cqe->checksum;
	if (cq->mini_format == CQ_MINI_CHECKSUM_AND_STRIDE)
		mini.stride = cqe->wqe_counter;
	cq->next_counter = be16toh(cqe->wqe_counter) + MAX(strides_consumed(cqe), 1);
	cq->minis[cq->held++] = mini;
	if (cq->held == cq->session_limit)
		cq_flush(cq);
}

void
cq_complete_receive(struct cq *cq, const struct cqe *cqe, const struct queue_name *queue)
{
	join_session(cq, cqe, 0, queue);
}

void
cq_complete_error_run(struct cq *cq, const struct cqe *cqe, uint32_t left,
		      const struct queue_name *queue)
{
	join_session(cq, cqe, left, queue);
}

void
cq_enable_events(struct cq *cq, void (*notify)(struct cq *cq))
{
	cq->notify = notify;
	if (!cq->trapped)
		cq->record[ARM_WORD] = NO_REQUEST;
}

static bool
holds_awaited(const struct cq *cq)
{
	uint32_t visible_end = cq->producer - cq->withheld;
	uint32_t unread = (visible_end - cq->armed_at) & (2 * cq->size - 1);

	return cq->solicited_only ? visible_end - cq->solicited_end < unread : unread != 0;
}

void
cq_arm(struct cq *cq, uint32_t request)
{
	pcie_doorbell(cq->pcie);
	/* A request made before software took the last event is stale. */
	if (cq->events != 0 && !cq->armed && request >> ARM_SEQUENCE_SHIFT == cq->spent_sequence)
		return;
	cq->solicited_only = (request & ARM_SOLICITED_ONLY) && (!cq->armed || cq->solicited_only);
	cq->armed = true;
	cq->armed_at = request;
}

void
cq_serve_events(struct cq *cq)
{
	if (!cq->trapped && cq->record[ARM_WORD] != NO_REQUEST)
		cq_arm(cq, be32toh(atomic_exchange(&cq->record[ARM_WORD], NO_REQUEST)));
	if (!cq->armed || !holds_awaited(cq))
		return;
	cq->armed = false;
	cq->spent_sequence = cq->armed_at >> ARM_SEQUENCE_SHIFT;
	cq->events++;
	TRACE("%s: event", cq->name.text);
	pcie_interrupt(cq->pcie);
	cq->notify(cq);
}

bool
cq_uses_memory(const struct cq *cq, const void *start, size_t length)
{
	return memory_overlaps(cq->ring, (size_t)cq->size * cq->stride, start, length) ||
	       memory_overlaps(cq->record, (ARM_WORD + 1) * sizeof(*cq->record), start, length);
}
