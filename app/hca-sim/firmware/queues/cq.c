/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/rdma/qp.h"
#include "firmware/dispatch.h"
#include "firmware/queues/cq.h"
#include "firmware/queues/doorbell.h"
#include "firmware/queues/options.h"
#include "firmware/rdma/events.h"
#include "inject/random.h"

#define CQ_COMMAND_SIZE 272
#define IN_MODIFY_FIELD_SELECT FIELD(0x60, 0x20)
#define CQ_CONTEXT FIELD(0x80, 0x200)
#define IN_CQ_UMEM_OFFSET FIELD(0x280, 0x40)
#define IN_CQ_UMEM_ID FIELD(0x2c0, 0x20)
#define IN_CQ_UMEM_VALID FIELD(0x2e0, 0x1)
#define IN_PAS FIELD(0x880, 0)

#define CQC_STATUS FIELD(0x0, 0x4)
#define CQC_DBR_UMEM_VALID FIELD(0x6, 0x1)
#define CQC_CQE_SZ FIELD(0x8, 0x3)
#define CQC_OI FIELD(0xe, 0x1)
#define CQC_CQE_COMP_EN FIELD(0x11, 0x1)
#define CQC_MINI_CQE_RES_FORMAT FIELD(0x12, 0x2)
#define CQC_DBR_UMEM_ID FIELD(0x20, 0x20)
#define CQC_PAGE_OFFSET FIELD(0x54, 0x6)
#define CQC_LOG_CQ_SIZE FIELD(0x63, 0x5)
#define CQC_UAR_PAGE FIELD(0x68, 0x18)
#define CQC_CQ_PERIOD FIELD(0x84, 0xc)
#define CQC_CQ_MAX_COUNT FIELD(0x90, 0x10)
#define CQC_C_EQN FIELD(0xa0, 0x20)
#define CQC_LOG_PAGE_SIZE FIELD(0xc3, 0x5)
#define CQC_PRODUCER_COUNTER FIELD(0x168, 0x18)
#define CQC_DBR_ADDR FIELD(0x1c0, 0x40)

#define CAP_LOG_MAX_CQ_SZ FIELD(0xc8, 0x8)
#define CAP_LOG_MAX_CQ FIELD(0xdb, 0x5)
#define CAP_CQE_VERSION FIELD(0x1fc, 0x4)
#define CAP_CQ_OI FIELD(0x220, 0x1)
#define CAP_CQ_MODERATION FIELD(0x222, 0x1)
#define CAP_MINI_CQE_RESP_STRIDE_INDEX FIELD(0x5bc, 0x1)
#define CAP_CQE_COMPRESSION_128 FIELD(0x5be, 0x1)
#define CAP_CQE_COMPRESSION FIELD(0x5bf, 0x1)
#define CAP_CQE_COMPRESSION_MAX_NUM FIELD(0x5d0, 0x10)
#define LOG_MAX_CQ 16

#define FORMAT_HASH 0
#define FORMAT_CSUM 1
#define FORMAT_CSUM_STRIDX 3
#define MODIFY_PERIOD 0x1U
#define MODIFY_COUNT 0x2U
#define STATUS_OVERFLOW 0x9

#define EVENT_CQ_ERROR 0x04
#define CQ_ERROR_CQN FIELD(0x8, 0x18)
#define CQ_ERROR_SYNDROME FIELD(0x58, 0x8)
#define CQ_ERROR_OVERRUN 1

static const struct fw_option unsupported[] = {
	{"apu_cq", {0x7, 0x1}},
	{"cc", {0xb, 0x1}},
	{"cq_period_mode", {0xf, 0x2}},
	{"cqe_compression_layout", {0x1e, 0x2}},
	{0},
};

static const struct fw_option unsupported_in_compression[] = {
	{"mini_cqe_res_format_ext", {0x5c, 0x2}},
	{0},
};

static struct fw_cq *
owner_of(struct cq *cq)
{
	return (struct fw_cq *)((uint8_t *)cq - offsetof(struct fw_cq, cq));
}

static void
notify(struct cq *completed)
{
	const struct fw_cq *cq = owner_of(completed);

	cq->object.function->host->notify(cq->object.function, cq->eqn, cq->object.number);
}

static void
overran(struct cq *full)
{
	const struct fw_cq *cq = owner_of(full);
	struct function *function = cq->object.function;
	uint8_t data[EVENT_DATA_SIZE] = {0};
	struct sq *sq;
	struct rq *rq;
	struct qp *qp;

	LIST_FOREACH(sq, &function->port->send_queues, link)
		if (!sq->rdma && sq->queue.cq == full)
			queue_fail_on_cq_overrun(&sq->queue);
	LIST_FOREACH(rq, &function->port->receive_queues, link)
		if (rq->queue.cq == full)
			queue_fail_on_cq_overrun(&rq->queue);
	ifc_set(VIEW_OF(data), CQ_ERROR_CQN, cq->object.number);
	ifc_set(VIEW_OF(data), CQ_ERROR_SYNDROME, CQ_ERROR_OVERRUN);
	function->host->raise(function, EVENT_CQ_ERROR, 0, data);
	LIST_FOREACH(qp, &function->port->qps, link)
		if (qp_fail_on_cq_overrun(qp, full))
			fw_rdma_raise(fw_object_get(function, FW_QP, qp->number),
				      EVENT_WQ_CATAS_ERROR);
}

static int
choose_compression(struct fw_command *command, struct view context, struct cq *cq)
{
	const unsigned int format = ifc_get(context, CQC_MINI_CQE_RES_FORMAT);

	cq->compress = WIRE_COMPRESS_NEVER;
	if (!ifc_get(context, CQC_CQE_COMP_EN))
		return 0;
	cq->compress = command->function->settings->compress;
	cq->mini_format = format == FORMAT_CSUM		 ? CQ_MINI_CHECKSUM
			  : format == FORMAT_CSUM_STRIDX ? CQ_MINI_CHECKSUM_AND_STRIDE
							 : CQ_MINI_HASH;
	if ((cq->mini_format == CQ_MINI_HASH && format != FORMAT_HASH) ||
	    !cq_mini_format_is_offered(command->function->port->model, cq->mini_format))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model does not offer mini_cqe_res_format %u", format);
	return fw_refuse_options(command, context, unsupported_in_compression);
}

static int
map_ring(struct fw_command *command, struct view context, struct fw_cq *cq)
{
	const struct fw_ring_place place = {
		.pas = ifc_part(command->in, IN_PAS),
		.log_page_size = ifc_get(context, CQC_LOG_PAGE_SIZE),
		.page_offset = ifc_get(context, CQC_PAGE_OFFSET),
		.umem_valid = ifc_get(command->in, IN_CQ_UMEM_VALID),
		.umem_id = ifc_get(command->in, IN_CQ_UMEM_ID),
		.umem_offset = ifc_get(command->in, IN_CQ_UMEM_OFFSET),
		.dbr_addr = ifc_get(context, CQC_DBR_ADDR),
		.dbr_umem_valid = ifc_get(context, CQC_DBR_UMEM_VALID),
		.dbr_umem_id = ifc_get(context, CQC_DBR_UMEM_ID),
	};

	cq->cq.size = 1U << ifc_get(context, CQC_LOG_CQ_SIZE);
	cq->cq.stride = sizeof(struct cqe) << ifc_get(context, CQC_CQE_SZ);
	if (!cq_size_is_valid(&cq->cq))
		return fw_refuse(command, FW_BAD_PARAM, "no CQ has %u entries of %u bytes",
				 cq->cq.size, cq->cq.stride);
	if (fw_ring_map(command, &cq->object, &place, (size_t)cq->cq.size * cq->cq.stride,
			&cq->ring) < 0)
		return -EINVAL;
	cq->cq.ring = cq->ring.bytes;
	cq->cq.record = cq->ring.record;
	if (ring_check(cq->cq.ring, cq->cq.size, cq->cq.stride, cq->cq.record) < 0)
		return fw_refuse(command, FW_BAD_PARAM, "the ring is not aligned, or not writable");
	return 0;
}

static int
set_up(struct fw_command *command, struct fw_cq *cq)
{
	const struct view context = ifc_part(command->in, CQ_CONTEXT);
	struct port *port = command->function->port;
	struct doorbell doorbell;
	struct fw_object *eq;

	cq->eqn = ifc_get(context, CQC_C_EQN);
	cq->uar = ifc_get(context, CQC_UAR_PAGE);
	if (fw_refuse_options(command, context, unsupported) < 0 ||
	    choose_compression(command, context, &cq->cq) < 0 ||
	    fw_doorbell_use(command, cq->uar, &doorbell) < 0)
		return -EINVAL;
	eq = fw_object_find(command, FW_EQ, cq->eqn);
	if (eq == NULL || map_ring(command, context, cq) < 0)
		return -EINVAL;
	fw_object_use(&cq->object, eq);
	ifc_copy(VIEW_OF(cq->context), context);
	queue_name_set(&cq->cq.name, port->index, "CQ", cq->object.number);
	cq->cq.ignore_overrun = ifc_get(context, CQC_OI);
	cq->cq.manner = &port->manner;
	cq->cq.pcie = &port->pcie;
	cq->cq.random = random_at(port->plan->seed, cq->object.number);
	cq->cq.overran = overran;
	cq->cq.trapped = doorbell.trapped;
	cq_enable_events(&cq->cq, notify);
	TRACE("%s: %u entries of %u bytes at %p, record at %p, compression %s", cq->cq.name.text,
	      cq->cq.size, cq->cq.stride, (void *)cq->cq.ring, (const void *)cq->cq.record,
	      ifc_get(context, CQC_CQE_COMP_EN) ? "allowed" : "off");
	return 0;
}

static void
release_cq(struct fw_object *object)
{
	fw_ring_unmap(object->function, &((struct fw_cq *)object)->ring);
}

static int
create_cq(struct fw_command *command)
{
	struct fw_cq *cq = fw_object_create(command, FW_CQ, sizeof(*cq), FW_ANY_NUMBER);

	if (cq == NULL)
		return -EINVAL;
	cq->object.release = release_cq;
	if (set_up(command, cq) == 0)
		return 0;
	fw_object_free(&cq->object);
	return -EINVAL;
}

static int
destroy_cq(struct fw_command *command)
{
	return fw_object_destroy(command, FW_CQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
query_cq(struct fw_command *command)
{
	struct fw_cq *cq =
		fw_object_own(command, FW_CQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
	const struct view context = ifc_part(command->out, CQ_CONTEXT);

	if (cq == NULL)
		return -EINVAL;
	ifc_copy(context, VIEW_OF(cq->context));
	ifc_set(context, CQC_STATUS, cq->cq.overrun ? STATUS_OVERFLOW : 0);
	ifc_set(context, CQC_PRODUCER_COUNTER, cq->cq.producer);
	return 0;
}

/* Moderation bounds how late an event may come. The model's events come at once, within any bound.
 */
static int
modify_cq(struct fw_command *command)
{
	struct fw_cq *cq =
		fw_object_own(command, FW_CQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
	const struct view context = ifc_part(command->in, CQ_CONTEXT);
	const uint32_t select = ifc_get(command->in, IN_MODIFY_FIELD_SELECT);

	if (cq == NULL)
		return -EINVAL;
	if (command->op_mod != 0 || (select & ~(MODIFY_PERIOD | MODIFY_COUNT)))
		return fw_refuse(command, FW_BAD_PARAM,
				 "only cq_period and cq_max_count can change, and not fields %#x",
				 select);
	if (select & MODIFY_PERIOD)
		ifc_set(VIEW_OF(cq->context), CQC_CQ_PERIOD, ifc_get(context, CQC_CQ_PERIOD));
	if (select & MODIFY_COUNT)
		ifc_set(VIEW_OF(cq->context), CQC_CQ_MAX_COUNT, ifc_get(context, CQC_CQ_MAX_COUNT));
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_LOG_MAX_CQ_SZ, __builtin_ctz(MODEL_MAX_CQ_ENTRIES));
	ifc_set(page, CAP_LOG_MAX_CQ, LOG_MAX_CQ);
	ifc_set(page, CAP_CQE_VERSION, 1);
	ifc_set(page, CAP_CQ_OI, 1);
	ifc_set(page, CAP_CQ_MODERATION, 1);
	ifc_set(page, CAP_CQE_COMPRESSION, 1);
	ifc_set(page, CAP_CQE_COMPRESSION_128, 1);
	ifc_set(page, CAP_CQE_COMPRESSION_MAX_NUM, MODEL_MAX_SESSION);
	ifc_set(page, CAP_MINI_CQE_RESP_STRIDE_INDEX,
		cq_mini_format_is_offered(function->port->model, CQ_MINI_CHECKSUM_AND_STRIDE));
}

static const struct fw_handler handlers[] = {
	{0x400, "CREATE_CQ", create_cq, CQ_COMMAND_SIZE, 0, 0},
	{0x401, "DESTROY_CQ", destroy_cq, 0, 0, FW_DESTROYS},
	{0x402, "QUERY_CQ", query_cq, 0, CQ_COMMAND_SIZE, 0},
	{0x403, "MODIFY_CQ", modify_cq, CQ_COMMAND_SIZE, 0, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
