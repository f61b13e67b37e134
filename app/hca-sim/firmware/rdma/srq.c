/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for RMPs, XRC SRQs and XRC domains. */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/queues/cq.h"
#include "firmware/rdma/events.h"
#include "firmware/rdma/srq.h"

enum {
	CREATE_XRC_SRQ = 0x705,
	DESTROY_XRC_SRQ = 0x706,
	QUERY_XRC_SRQ = 0x707,
	ARM_XRC_SRQ = 0x708,
	ALLOC_XRCD = 0x80e,
	DEALLOC_XRCD = 0x80f,
	CREATE_RMP = 0x90c,
	MODIFY_RMP = 0x90d,
	DESTROY_RMP = 0x90e,
	QUERY_RMP = 0x90f,
};

#define SRQ_COMMAND_SIZE 272

#define RMP_STATE FIELD(0x40, 0x04)
#define RMP_BITMASK FIELD(0x80, 0x40)
#define RMP_CTX FIELD(0x100, 0)
#define RMPC_STATE FIELD(0x08, 0x04)
#define RMPC_BASIC_CYCLIC_RCV_WQE FIELD(0x20, 0x01)
#define RMPC_WQ FIELD(0x180, 0)
#define WQ_TYPE FIELD(0x00, 0x04)
#define WQ_SIGNATURE FIELD(0x04, 0x01)
#define WQ_LWM FIELD(0x30, 0x10)
#define WQ_PD FIELD(0x48, 0x18)
#define WQ_LOG_STRIDE FIELD(0x10c, 0x04)
#define WQ_LOG_SZ FIELD(0x11b, 0x05)

#define XRC_SRQ_LWM FIELD(0x70, 0x10)
#define XRC_SRQ_CONTEXT FIELD(0x80, 0x200)
#define XRC_SRQ_UMEM_VALID FIELD(0x2e0, 0x01)
#define XRC_SRQ_PAS FIELD(0x880, 0)
#define XRC_SRQC_LOG_SIZE FIELD(0x04, 0x04)
#define XRC_SRQC_WQ_SIGNATURE FIELD(0x20, 0x01)
#define XRC_SRQC_BASIC_CYCLIC_RCV_WQE FIELD(0x24, 0x01)
#define XRC_SRQC_LOG_RQ_STRIDE FIELD(0x25, 0x03)
#define XRC_SRQC_XRCD FIELD(0x28, 0x18)
#define XRC_SRQC_PAGE_OFFSET FIELD(0x40, 0x06)
#define XRC_SRQC_DBR_UMEM_VALID FIELD(0x47, 0x01)
#define XRC_SRQC_CQN FIELD(0x48, 0x18)
#define XRC_SRQC_LOG_PAGE_SIZE FIELD(0x82, 0x06)
#define XRC_SRQC_USER_INDEX FIELD(0x88, 0x18)
#define XRC_SRQC_PD FIELD(0xc8, 0x18)
#define XRC_SRQC_LWM FIELD(0xe0, 0x10)
#define XRC_SRQC_DB_RECORD_ADDR FIELD(0x140, 0x40)

#define CAP_LOG_MAX_SRQ_SZ FIELD(0x80, 0x08)
#define CAP_LOG_MAX_SRQ FIELD(0xab, 0x05)
#define CAP_XRC FIELD(0x23c, 0x01)
#define CAP_LOG_MAX_XRCD FIELD(0x33b, 0x05)
#define CAP_LOG_MAX_RMP FIELD(0x383, 0x05)

#define RMPC_STATE_RDY 1
#define RMP_BITMASK_LWM 1
#define WQ_TYPE_CYCLIC 1 /* 0 is a linked list */
#define ARM_OP_MOD_XRC_SRQ 1
#define LOG_MAX_SRQS 15
#define LOG_MAX_XRCDS 15

/* What an rmpc and an xrc_srqc both say. */
struct srq_shape {
	struct fw_ring_place place;
	uint32_t pd;
	uint32_t size, stride;
	uint32_t limit;
	bool cyclic;
};

static void
release(struct fw_object *object)
{
	struct fw_srq *srq = (struct fw_srq *)object;

	if (srq->added)
		rdma_rq_remove(&srq->rdma_rq);
	fw_ring_unmap(object->function, &srq->ring);
}

static void
announce_limit(struct rdma_rq *rdma_rq)
{
	const uint8_t *srq = (const uint8_t *)rdma_rq - offsetof(struct fw_srq, rdma_rq);

	fw_rdma_raise((const struct fw_object *)srq, EVENT_SRQ_RQ_LIMIT);
}

static int
arm(struct fw_command *command, struct fw_srq *srq, uint32_t limit)
{
	if (srq_set_limit(&srq->rdma_rq, limit) < 0)
		return fw_refuse(command, FW_BAD_PARAM, "lwm %u is not below the size, %u", limit,
				 srq->rdma_rq.queue.size);
	return 0;
}

static int
set_up(struct fw_command *command, struct fw_srq *srq, const struct srq_shape *shape)
{
	struct fw_object *pd = fw_object_find(command, FW_PD, shape->pd);
	struct queue *queue = &srq->rdma_rq.queue;

	if (pd == NULL)
		return -EINVAL;
	fw_object_use(&srq->object, pd);
	if (shape->stride < SRQ_NEXT_SEG_SIZE + DS_SIZE ||
	    !srq_size_is_valid(shape->size - 1, (shape->stride - SRQ_NEXT_SEG_SIZE) / DS_SIZE))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the adapter has no SRQ of %u WQEs of %u bytes", shape->size,
				 shape->stride);
	if (fw_ring_map(command, &srq->object, &shape->place, (size_t)shape->size * shape->stride,
			&srq->ring) < 0)
		return -EINVAL;
	srq->rdma_rq = (struct rdma_rq){
		.linked = true, .cyclic = shape->cyclic, .below_limit = announce_limit};
	*queue = (struct queue){
		.port = command->function->port,
		.ring = srq->ring.bytes,
		.record = srq->ring.record,
		.size = shape->size,
		.stride = shape->stride,
		.number = srq->object.number,
		.domain = shape->pd,
	};
	queue_name_set(&queue->name, queue->port->index, "SRQ", queue->number);
	return arm(command, srq, shape->limit);
}

static struct fw_srq *
create(struct fw_command *command, enum fw_type type, struct view context,
       const struct srq_shape *shape)
{
	struct fw_srq *srq = fw_object_create(command, type, sizeof(*srq), FW_ANY_NUMBER);

	if (srq == NULL)
		return NULL;
	srq->object.release = release;
	if (set_up(command, srq, shape) < 0) {
		fw_object_free(&srq->object);
		return NULL;
	}
	ifc_copy(VIEW_OF(srq->context), context);
	rdma_rq_add(&srq->rdma_rq);
	srq->added = true;
	return srq;
}

static struct fw_srq *
srq_of(struct fw_command *command, enum fw_type type)
{
	return fw_object_own(command, type, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
create_rmp(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, RMP_CTX);
	const struct view wq = ifc_part(context, RMPC_WQ);
	const struct srq_shape shape = {
		.place = fw_wq_place(wq),
		.pd = ifc_get(wq, WQ_PD),
		.size = 1U << ifc_get(wq, WQ_LOG_SZ),
		.stride = 1U << ifc_get(wq, WQ_LOG_STRIDE),
		.limit = ifc_get(wq, WQ_LWM),
		.cyclic = ifc_get(wq, WQ_TYPE) == WQ_TYPE_CYCLIC,
	};

	if (ifc_get(context, RMPC_STATE) != RMPC_STATE_RDY)
		return fw_refuse(command, FW_BAD_PARAM, "an RMP begins in state RDY");
	if (ifc_get(wq, WQ_TYPE) > WQ_TYPE_CYCLIC || ifc_get(wq, WQ_SIGNATURE) ||
	    ifc_get(context, RMPC_BASIC_CYCLIC_RCV_WQE))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model's RMPs have WQEs with a link, and without strides or "
				 "signatures");
	return create(command, FW_RMP, context, &shape) != NULL ? 0 : -EINVAL;
}

static int
modify_rmp(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, RMP_CTX);
	const uint64_t bitmask = ifc_get(command->in, RMP_BITMASK);
	struct fw_srq *srq = srq_of(command, FW_RMP);

	if (srq == NULL)
		return -EINVAL;
	if (ifc_get(command->in, RMP_STATE) != RMPC_STATE_RDY ||
	    ifc_get(context, RMPC_STATE) != RMPC_STATE_RDY)
		return fw_refuse(command, FW_BAD_RES_STATE, "the model's RMPs stay in state RDY");
	if (bitmask & ~(uint64_t)RMP_BITMASK_LWM)
		return fw_refuse(command, FW_BAD_PARAM, "only an RMP's lwm can be changed");
	return bitmask != 0 ? arm(command, srq, ifc_get(ifc_part(context, RMPC_WQ), WQ_LWM)) : 0;
}

static int
query_rmp(struct fw_command *command)
{
	const struct view context = ifc_part(command->out, RMP_CTX);
	struct fw_srq *srq = srq_of(command, FW_RMP);

	if (srq == NULL)
		return -EINVAL;
	ifc_copy(context, VIEW_OF(srq->context));
	ifc_set(ifc_part(context, RMPC_WQ), WQ_LWM, srq->rdma_rq.limit);
	return 0;
}

static int
destroy_rmp(struct fw_command *command)
{
	return fw_object_destroy(command, FW_RMP, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
create_xrc_srq(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, XRC_SRQ_CONTEXT);
	const struct srq_shape shape = {
		.place.pas = ifc_part(command->in, XRC_SRQ_PAS),
		.place.log_page_size = ifc_get(context, XRC_SRQC_LOG_PAGE_SIZE),
		.place.page_offset = ifc_get(context, XRC_SRQC_PAGE_OFFSET),
		.place.dbr_addr = ifc_get(context, XRC_SRQC_DB_RECORD_ADDR),
		.pd = ifc_get(context, XRC_SRQC_PD),
		.size = 1U << ifc_get(context, XRC_SRQC_LOG_SIZE),
		.stride = DS_SIZE << ifc_get(context, XRC_SRQC_LOG_RQ_STRIDE),
		.limit = ifc_get(context, XRC_SRQC_LWM),
	};
	struct fw_object *xrcd;
	struct fw_srq *srq;
	struct fw_cq *cq;

	if (ifc_get(context, XRC_SRQC_WQ_SIGNATURE) ||
	    ifc_get(context, XRC_SRQC_BASIC_CYCLIC_RCV_WQE) ||
	    ifc_get(context, XRC_SRQC_DBR_UMEM_VALID) || ifc_get(command->in, XRC_SRQ_UMEM_VALID))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model's XRC SRQs are linked lists of WQEs without "
				 "signatures, and lie in no umem");
	xrcd = fw_object_find(command, FW_XRCD, ifc_get(context, XRC_SRQC_XRCD));
	if (xrcd == NULL)
		return -EINVAL;
	cq = fw_object_find(command, FW_CQ, ifc_get(context, XRC_SRQC_CQN));
	if (cq == NULL)
		return -EINVAL;
	srq = create(command, FW_XRC_SRQ, context, &shape);
	if (srq == NULL)
		return -EINVAL;
	fw_object_use(&srq->object, xrcd);
	fw_object_use(&srq->object, &cq->object);
	srq->rdma_rq.xrc_domain = xrcd->number;
	srq->rdma_rq.queue.cq = &cq->cq;
	srq->rdma_rq.queue.user_index = ifc_get(context, XRC_SRQC_USER_INDEX);
	return 0;
}

static int
arm_xrc_srq(struct fw_command *command)
{
	struct fw_srq *srq = srq_of(command, FW_XRC_SRQ);

	if (srq == NULL)
		return -EINVAL;
	if (command->op_mod != ARM_OP_MOD_XRC_SRQ)
		return fw_refuse(command, FW_BAD_OP, "its op_mod must be %d", ARM_OP_MOD_XRC_SRQ);
	return arm(command, srq, ifc_get(command->in, XRC_SRQ_LWM));
}

static int
query_xrc_srq(struct fw_command *command)
{
	const struct view context = ifc_part(command->out, XRC_SRQ_CONTEXT);
	struct fw_srq *srq = srq_of(command, FW_XRC_SRQ);

	if (srq == NULL)
		return -EINVAL;
	ifc_copy(context, VIEW_OF(srq->context));
	ifc_set(context, XRC_SRQC_LWM, srq->rdma_rq.limit);
	return 0;
}

static int
destroy_xrc_srq(struct fw_command *command)
{
	return fw_object_destroy(command, FW_XRC_SRQ, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
alloc_xrcd(struct fw_command *command)
{
	return fw_object_create(command, FW_XRCD, sizeof(struct fw_object), FW_ANY_NUMBER) != NULL
		       ? 0
		       : -EINVAL;
}

static int
dealloc_xrcd(struct fw_command *command)
{
	return fw_object_destroy(command, FW_XRCD, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_LOG_MAX_SRQ_SZ, __builtin_ctz(MODEL_MAX_QUEUE_DEPTH));
	ifc_set(page, CAP_LOG_MAX_SRQ, LOG_MAX_SRQS);
	ifc_set(page, CAP_LOG_MAX_RMP, LOG_MAX_SRQS);
	ifc_set(page, CAP_XRC, 1);
	ifc_set(page, CAP_LOG_MAX_XRCD, LOG_MAX_XRCDS);
}

static const struct fw_handler handlers[] = {
	{CREATE_RMP, "CREATE_RMP", create_rmp, SRQ_COMMAND_SIZE, 0, 0},
	{MODIFY_RMP, "MODIFY_RMP", modify_rmp, SRQ_COMMAND_SIZE, 0, 0},
	{QUERY_RMP, "QUERY_RMP", query_rmp, 0, SRQ_COMMAND_SIZE, 0},
	{DESTROY_RMP, "DESTROY_RMP", destroy_rmp, 0, 0, FW_DESTROYS},
	{CREATE_XRC_SRQ, "CREATE_XRC_SRQ", create_xrc_srq, SRQ_COMMAND_SIZE, 0, 0},
	{ARM_XRC_SRQ, "ARM_XRC_SRQ", arm_xrc_srq, 0, 0, 0},
	{QUERY_XRC_SRQ, "QUERY_XRC_SRQ", query_xrc_srq, 0, SRQ_COMMAND_SIZE, 0},
	{DESTROY_XRC_SRQ, "DESTROY_XRC_SRQ", destroy_xrc_srq, 0, 0, FW_DESTROYS},
	{ALLOC_XRCD, "ALLOC_XRCD", alloc_xrcd, 0, 0, 0},
	{DEALLOC_XRCD, "DEALLOC_XRCD", dealloc_xrcd, 0, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
