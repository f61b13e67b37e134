/* SPDX-License-Identifier: BSD-3-Clause */

/* How QPs are created and destroyed, their events, and what the capabilities say of them. */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/queues/cq.h"
#include "firmware/queues/doorbell.h"
#include "firmware/rdma/events.h"
#include "firmware/rdma/qpc.h"
#include "firmware/rdma/srq.h"

enum {
	CREATE_QP = 0x500,
	DESTROY_QP = 0x501,
};

#define QP_QPC_EXT FIELD(0x40, 0x01)
#define QP_INPUT_QPN FIELD(0x48, 0x18)
#define QP_WQ_UMEM_OFFSET FIELD(0x800, 0x40)
#define QP_WQ_UMEM_ID FIELD(0x840, 0x20)
#define QP_WQ_UMEM_VALID FIELD(0x860, 0x01)
#define QP_PAS FIELD(0x880, 0)

#define CAP_LOG_MAX_QP_SZ FIELD(0x88, 0x08)
#define CAP_LOG_MAX_QP FIELD(0x9b, 0x05)
#define CAP_LOG_MAX_RA_REQ_QP FIELD(0x14a, 0x06)
#define CAP_LOG_MAX_RA_RES_QP FIELD(0x15a, 0x06)
#define CAP_LOCAL_CA_ACK_DELAY FIELD(0x1ab, 0x05)
#define CAP_LOG_MAX_MSG FIELD(0x1c3, 0x05)
#define CAP_SCTR_DATA_CQE FIELD(0x215, 0x01)
#define CAP_ATOMIC_SUPPORTED FIELD(0x21e, 0x01)
#define CAP_UD FIELD(0x23d, 0x01)
#define CAP_UC FIELD(0x23e, 0x01)
#define CAP_RC FIELD(0x23f, 0x01)

/* roce_cap */
#define CAP_QP_TS_FORMAT FIELD(0x1e, 0x02)

/* atomic_caps */
#define CAP_ATOMIC_REQ_8B_ENDIANNESS_MODE FIELD(0x40, 0x02)
#define CAP_SUPPORTED_ATOMIC_REQ_8B_ENDIANNESS_MODE_1 FIELD(0x46, 0x01)
#define CAP_ATOMIC_OPERATIONS FIELD(0x90, 0x10)
#define CAP_ATOMIC_SIZE_QP FIELD(0xb0, 0x10)

#define ATOMIC_HOST_ENDIANNESS 1
#define ATOMICS_PLAIN_AND_MASKED 0xf
#define ATOMIC_SIZES (sizeof(uint32_t) | sizeof(uint64_t))
/* The longest that the adapter takes to acknowledge, in the code of an ACK timeout. */
#define ACK_DELAY 16
/* The transport allocates room for QP_DEPTH requests, so the number of QPs bounds the memory. */
#define LOG_MAX_QPS 14

enum {
	RQ_TYPE_REGULAR = 0,
	RQ_TYPE_SRQ = 1,
	RQ_TYPE_ZERO_SIZE = 3,
};

/* The values of st: MLX5_QP_ST_* in Linux's mlx5/qp.h. */
static const struct service {
	uint8_t st;
	enum roce_transport transport;
	enum qp_role role;
} services[] = {
	{0x0, ROCE_RC, QP_ORDINARY},  {0x1, ROCE_UC, QP_ORDINARY}, {0x2, ROCE_UD, QP_ORDINARY},
	{0x3, ROCE_XRC, QP_ORDINARY}, {0x8, ROCE_UD, QP_GSI},	   {0xc, ROCE_RC, QP_UMR},
};

static void
raise_event(struct qp *hw, enum roce_event event)
{
	static const enum rdma_event types[] = {
		[ROCE_EVENT_ESTABLISHED] = EVENT_COMM_EST,
		[ROCE_EVENT_LAST_WQE] = EVENT_SRQ_LAST_WQE,
		[ROCE_EVENT_INVALID_REQUEST] = EVENT_WQ_INVAL_REQ_ERROR,
		[ROCE_EVENT_ACCESS_ERROR] = EVENT_WQ_ACCESS_ERROR,
	};
	struct fw_qp *qp = (struct fw_qp *)((uint8_t *)hw - offsetof(struct fw_qp, qp));

	fw_rdma_raise(&qp->object, types[event]);
}

static void
unlink_counter(struct fw_object *object)
{
	fw_qp_count_in((struct fw_qp *)object, NULL);
}

static void
release(struct fw_object *object)
{
	struct fw_qp *qp = (struct fw_qp *)object;

	if (qp->open)
		qp_close(&qp->qp);
	fw_ring_unmap(object->function, &qp->ring);
}

static const struct service *
find_service(struct fw_command *command, uint8_t st)
{
	for (size_t i = 0; i < sizeof(services) / sizeof(services[0]); i++)
		if (services[i].st == st)
			return &services[i];
	fw_refuse(command, FW_BAD_PARAM, "the model has no QPs of service type %#x", st);
	return NULL;
}

static int
check_options(struct fw_command *command, struct view context)
{
	const struct {
		const char *name;
		uint64_t value;
	} lacking[] = {
		{"qpc_ext", ifc_get(command->in, QP_QPC_EXT)},
		{"input_qpn", ifc_get(command->in, QP_INPUT_QPN)},
		{"ece", ifc_get(command->in, QP_ECE)},
		{"req_e2e_credit_mode", ifc_get(context, QPC_REQ_E2E_CREDIT_MODE)},
		{"offload_type", ifc_get(context, QPC_OFFLOAD_TYPE)},
		{"wq_signature", ifc_get(context, QPC_WQ_SIGNATURE)},
		{"ulp_stateless_offload_mode", ifc_get(context, QPC_ULP_STATELESS_OFFLOAD_MODE)},
		{"deth_sqpn", ifc_get(context, QPC_DETH_SQPN)},
		{"cross-channel QPs", ifc_get(context, QPC_CROSS_CHANNEL)},
	};

	for (size_t i = 0; i < sizeof(lacking) / sizeof(lacking[0]); i++)
		if (lacking[i].value != 0)
			return fw_refuse(command, FW_BAD_PARAM, "the model has no %s",
					 lacking[i].name);
	return 0;
}

static int
check_room(struct fw_command *command, enum qp_role role)
{
	const struct port *port = command->function->port;
	const struct qp *other;
	uint32_t count = 0;

	if (role != QP_ORDINARY && command->uid != UID_KERNEL)
		return fw_refuse(command, FW_BAD_PARAM, "only the kernel has GSI and UMR QPs");
	if (role == QP_GSI && qp_find(port, ROCE_GSI_QPN) != NULL)
		return fw_refuse(command, FW_RES_BUSY, "the port has its GSI QP already");
	LIST_FOREACH(other, &port->qps, link)
		count++;
	if (count >= 1U << LOG_MAX_QPS)
		return fw_refuse(command, FW_LIM, "the port has %u QPs, and room for no more",
				 count);
	return 0;
}

/* Finds what a field of the context names, and makes the QP its user. */
static void *
use(struct fw_command *command, struct fw_qp *qp, enum fw_type type, struct field field)
{
	struct fw_object *parent =
		fw_object_find(command, type, ifc_get(VIEW_OF(qp->context), field));

	fw_object_use(&qp->object, parent);
	return parent;
}

static int
attach_queue(struct fw_command *command, struct fw_qp *qp, struct queue *queue, const char *kind,
	     struct field cqn)
{
	struct fw_cq *cq = use(command, qp, FW_CQ, cqn);

	if (cq == NULL)
		return -EINVAL;
	queue->port = qp->qp.port;
	queue->cq = &cq->cq;
	queue->number = qp->qp.number;
	queue->user_index = ifc_get(VIEW_OF(qp->context), QPC_USER_INDEX);
	queue->domain = qp->qp.domain;
	queue_name_set(&queue->name, queue->port->index, kind, queue->number);
	return 0;
}

static int
add_sq(struct fw_command *command, struct fw_qp *qp)
{
	const struct view context = VIEW_OF(qp->context);
	struct sq *sq = &qp->qp.sq;

	if (ifc_get(context, QPC_NO_SQ))
		return 0;
	sq->queue.size = 1U << ifc_get(context, QPC_LOG_SQ_SIZE);
	sq->queue.stride = WQEBB_SIZE;
	if (fw_doorbell_use(command, ifc_get(context, QPC_UAR_PAGE), &sq->doorbell) < 0)
		return -EINVAL;
	return attach_queue(command, qp, &sq->queue, "SQ", QPC_CQN_SND);
}

/* An XRC QP without an SQ is a target. The RQ, CQ and SRQ that either half names are fillers. */
static int
join_xrc_domain(struct fw_command *command, struct fw_qp *qp)
{
	const struct fw_object *xrcd;

	if (!ifc_get(VIEW_OF(qp->context), QPC_NO_SQ))
		return 0;
	xrcd = use(command, qp, FW_XRCD, QPC_XRCD);
	if (xrcd == NULL)
		return -EINVAL;
	qp->qp.xrc_domain = xrcd->number;
	return 0;
}

static int
add_rq(struct fw_command *command, struct fw_qp *qp)
{
	const struct view context = VIEW_OF(qp->context);
	const uint32_t type = ifc_get(context, QPC_RQ_TYPE);
	struct queue *queue = &qp->qp.rq.queue;
	struct fw_srq *srq;

	if (qp->qp.transport == ROCE_XRC && type != RQ_TYPE_REGULAR)
		return join_xrc_domain(command, qp);
	if (qp->qp.transport != ROCE_XRC && type == RQ_TYPE_REGULAR) {
		queue->size = 1U << ifc_get(context, QPC_LOG_RQ_SIZE);
		queue->stride = DS_SIZE << ifc_get(context, QPC_LOG_RQ_STRIDE);
	} else if (type == RQ_TYPE_SRQ) {
		srq = use(command, qp, FW_RMP, QPC_SRQN_RMPN_XRQN);
		if (srq == NULL)
			return -EINVAL;
		qp->qp.srq = &srq->rdma_rq;
	} else if (type != RQ_TYPE_ZERO_SIZE) {
		return fw_refuse(command, FW_BAD_PARAM, "this QP cannot have rq_type %u", type);
	}
	return attach_queue(command, qp, queue, "RQ", QPC_CQN_RCV);
}

static int
place_queue(struct fw_command *command, struct queue *queue, const uint8_t *ring,
	    const _Atomic uint32_t *record)
{
	if (queue->size == 0)
		return 0;
	queue->ring = ring;
	queue->record = record;
	if (queue_check(queue) < 0)
		return fw_refuse(command, FW_BAD_PARAM,
				 "%u WQEs of %u bytes exceed the adapter's limits, or do not begin "
				 "at a multiple of 64 bytes",
				 queue->size, queue->stride);
	return 0;
}

/* The SQ follows the RQ in one buffer, and so does its word of the doorbell record. */
static int
map_rings(struct fw_command *command, struct fw_qp *qp)
{
	const struct view context = VIEW_OF(qp->context);
	struct queue *rq = &qp->qp.rq.queue, *sq = &qp->qp.sq.queue;
	const size_t rq_length = (size_t)rq->size * rq->stride;
	const size_t length = rq_length + (size_t)sq->size * sq->stride;
	const struct fw_ring_place place = {
		.pas = ifc_part(command->in, QP_PAS),
		.log_page_size = ifc_get(context, QPC_LOG_PAGE_SIZE),
		.page_offset = ifc_get(context, QPC_PAGE_OFFSET),
		.umem_valid = ifc_get(command->in, QP_WQ_UMEM_VALID),
		.umem_id = ifc_get(command->in, QP_WQ_UMEM_ID),
		.umem_offset = ifc_get(command->in, QP_WQ_UMEM_OFFSET),
		.dbr_addr = ifc_get(context, QPC_DBR_ADDR),
		.dbr_umem_valid = ifc_get(context, QPC_DBR_UMEM_VALID),
		.dbr_umem_id = ifc_get(context, QPC_DBR_UMEM_ID),
	};

	if (length == 0)
		return 0;
	if (fw_ring_map(command, &qp->object, &place, length, &qp->ring) < 0 ||
	    place_queue(command, rq, qp->ring.bytes, qp->ring.record) < 0)
		return -EINVAL;
	return place_queue(command, sq, qp->ring.bytes + rq_length, qp->ring.record + 1);
}

static int
set_up(struct fw_command *command, struct fw_qp *qp, const struct service *service)
{
	const struct view context = VIEW_OF(qp->context);
	int ret;

	qp->qp = (struct qp){
		.port = command->function->port,
		.transport = service->transport,
		.role = service->role,
		.number = qp->object.number,
		.domain = ifc_get(context, QPC_PD),
		.scatter_to_cqe = ifc_get(context, QPC_CS_RES) != 0 &&
				  (service->transport == ROCE_RC || service->transport == ROCE_UC),
		.raise = raise_event,
	};
	if ((service->role != QP_UMR && use(command, qp, FW_PD, QPC_PD) == NULL) ||
	    add_sq(command, qp) < 0 || add_rq(command, qp) < 0 || map_rings(command, qp) < 0)
		return -EINVAL;
	ret = qp_open(&qp->qp);
	if (ret < 0)
		return fw_refuse(command, FW_NO_RES, "the QP cannot be opened: %s", strerror(-ret));
	qp->open = true;
	return 0;
}

static uint32_t
new_number(const struct function *function)
{
	if (function->host->new_qp_number == NULL)
		return FW_ANY_NUMBER;
	return function->host->new_qp_number(function->port->index);
}

static int
create_qp(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, QP_QPC);
	const struct service *service = find_service(command, ifc_get(context, QPC_ST));
	struct fw_qp *qp;

	if (service == NULL || check_options(command, context) < 0 ||
	    check_room(command, service->role) < 0)
		return -EINVAL;
	qp = fw_object_create(command, FW_QP, sizeof(*qp), new_number(command->function));
	if (qp == NULL)
		return -EINVAL;
	qp->object.release = release;
	qp->object.unlink = unlink_counter;
	ifc_copy(VIEW_OF(qp->created), context);
	ifc_copy(VIEW_OF(qp->context), context);
	if (set_up(command, qp, service) < 0) {
		fw_object_free(&qp->object);
		return -EINVAL;
	}
	return 0;
}

static int
destroy_qp(struct fw_command *command)
{
	return fw_object_destroy(command, FW_QP, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type == CAP_GENERAL) {
		ifc_set(page, CAP_LOG_MAX_QP_SZ, __builtin_ctz(MODEL_MAX_QUEUE_DEPTH));
		ifc_set(page, CAP_LOG_MAX_QP, LOG_MAX_QPS);
		ifc_set(page, CAP_LOG_MAX_RA_REQ_QP, __builtin_ctz(ROCE_MAX_READS));
		ifc_set(page, CAP_LOG_MAX_RA_RES_QP, __builtin_ctz(ROCE_MAX_READS));
		ifc_set(page, CAP_LOCAL_CA_ACK_DELAY, ACK_DELAY);
		ifc_set(page, CAP_LOG_MAX_MSG, __builtin_ctz(MODEL_MAX_MESSAGE));
		ifc_set(page, CAP_SCTR_DATA_CQE, 1);
		ifc_set(page, CAP_ATOMIC_SUPPORTED, 1);
		ifc_set(page, CAP_UD, 1);
		ifc_set(page, CAP_UC, 1);
		ifc_set(page, CAP_RC, 1);
	} else if (type == CAP_ROCE) {
		ifc_set(page, CAP_QP_TS_FORMAT, function->port->model->real_time_stamps);
	} else if (type == CAP_ATOMIC) {
		ifc_set(page, CAP_ATOMIC_REQ_8B_ENDIANNESS_MODE, ATOMIC_HOST_ENDIANNESS);
		ifc_set(page, CAP_SUPPORTED_ATOMIC_REQ_8B_ENDIANNESS_MODE_1, 1);
		ifc_set(page, CAP_ATOMIC_OPERATIONS, ATOMICS_PLAIN_AND_MASKED);
		ifc_set(page, CAP_ATOMIC_SIZE_QP, ATOMIC_SIZES);
	}
}

static const struct fw_handler handlers[] = {
	{CREATE_QP, "CREATE_QP", create_qp, QP_COMMAND_SIZE, 0, 0},
	{DESTROY_QP, "DESTROY_QP", destroy_qp, 0, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
