/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The commands for QPs. Raw packet QPs are made here, with rings of their own or with RSS over an
 * RQT. RDMA QPs are handed to rdma_qp.c and rdma_state.c.
 */

#include <infiniband/verbs.h>

#include "firmware/queues/rqt.h"
#include "verbs/devx/firmware.h"
#include "verbs/devx/functions.h"
#include "verbs/devx/uar.h"
#include "verbs/uverbs/rdma.h"

/* A page has four registers, of which queue pairs get the first two. */
#define REGISTERS_PER_PAGE 4
#define QP_REGISTERS_PER_PAGE 2

/* libmlx5 always asks for scatter to CQE, which an Ethernet queue ignores. */
#define DRIVER_FLAGS_KNOWN                                                                    \
	(MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_TUNNEL_OFFLOADS | MLX5_QP_FLAG_BFREG_INDEX | \
	 MLX5_QP_FLAG_UAR_PAGE_INDEX)

#define SAME_FIELD(name) \
	static_assert((int)RSS_##name == (int)MLX5_RX_HASH_##name, "hash fields pass as they are")
SAME_FIELD(SRC_IPV4);
SAME_FIELD(DST_IPV4);
SAME_FIELD(SRC_IPV6);
SAME_FIELD(DST_IPV6);
SAME_FIELD(SRC_PORT_TCP);
SAME_FIELD(DST_PORT_TCP);
SAME_FIELD(SRC_PORT_UDP);
SAME_FIELD(DST_PORT_UDP);

struct qp_object {
	struct object object;
	struct ib_uverbs_ex_create_qp created_as;
	enum ibv_qp_state state;
	bool has_sq;
	bool has_rq;
	struct sq sq;
	struct rq rq;
	uint32_t tis;
	struct fw_tir
		*tir; /* or NULL. The firmware keeps it, so that entries of DevX can name it. */
};

struct tir *
qp_tir(struct object *object)
{
	struct qp_object *qp = (struct qp_object *)object;

	return qp->tir != NULL ? &qp->tir->tir : NULL;
}

uint32_t
qp_tis(const struct object *object)
{
	return ((const struct qp_object *)object)->tis;
}

static int
retire_qp(struct object *object)
{
	struct qp_object *qp = (struct qp_object *)object;
	const int ret = firmware_destroy(object->context, DESTROY_TIR, qp->tir->object.number);

	if (ret == 0)
		qp->tir = NULL;
	return ret;
}

/* Linux tells the TIR's number only to a context with DevX. */
static int
add_tir(const struct command *command, struct qp_object *qp)
{
	struct mlx5_ib_create_qp_resp *response = command->driver_out;

	qp->tir = firmware_add(command->context, FW_TIR, sizeof(*qp->tir));
	if (qp->tir == NULL)
		return -ENOMEM;
	qp->object.retire = retire_qp;
	if (command->context->uid != UID_KERNEL) {
		response->comp_mask |= MLX5_IB_CREATE_QP_RESP_MASK_TIRN;
		response->tirn = qp->tir->object.number;
	}
	return 0;
}

static void
release_qp(struct object *object)
{
	struct qp_object *qp = (struct qp_object *)object;

	if (qp->has_sq)
		port_remove_sq(&qp->sq);
	if (qp->tis != 0)
		firmware_destroy(object->context, DESTROY_TIS, qp->tis);
	if (qp->has_rq)
		port_remove_rq(&qp->rq);
	if (qp->tir != NULL && qp->tir->object.users == 0)
		fw_object_free(&qp->tir->object);
}

int
command_choose_doorbell(const struct command *command, struct doorbell *doorbell)
{
	const struct mlx5_ib_create_qp *driver = command->driver_in;
	struct mlx5_ib_create_qp_resp *response = command->driver_out;
	struct context *context = command->context;
	uint32_t index = driver->bfreg_index;
	uint32_t page = index / QP_REGISTERS_PER_PAGE;

	if (driver->flags & MLX5_QP_FLAG_UAR_PAGE_INDEX) {
		doorbell->views[0] = uar_page(context, index);
		if (doorbell->views[0] == NULL)
			return -EINVAL;
	} else if (driver->flags & MLX5_QP_FLAG_BFREG_INDEX) {
		if (page >= CONTEXT_PAGE(1))
			return -EINVAL;
		doorbell->views[0] =
			context_page(context, CONTEXT_PAGE(MLX5_IB_MMAP_ALLOC_WC) + page);
	} else {
		if (context->static_registers == 0)
			return -EINVAL;
		index = context->next_static_register++ % context->static_registers;
		page = index / QP_REGISTERS_PER_PAGE;
		doorbell->views[0] = context_page(context, page);
		doorbell->views[1] =
			context_page(context, CONTEXT_PAGE(MLX5_IB_MMAP_NC_PAGE) + page);
		response->bfreg_index = page * REGISTERS_PER_PAGE + index % QP_REGISTERS_PER_PAGE;
	}
	return 0;
}

/* Only DevX can see a TIS, and it queries one to learn the context's transport domain. */
static int
add_tis(const struct command *command, struct qp_object *qp)
{
	struct mlx5_ib_create_qp_resp *response = command->driver_out;
	int ret;

	if (command->context->uid == UID_KERNEL)
		return 0;
	ret = function_create_tis(command->context, &qp->tis);
	response->comp_mask |= MLX5_IB_CREATE_QP_RESP_MASK_TISN;
	response->tisn = qp->tis;
	return ret;
}

static int
add_sq(const struct command *command, struct qp_object *qp, struct object *pd)
{
	const struct mlx5_ib_create_qp *driver = command->driver_in;
	struct cq_object *cq =
		object_find(command->context, OBJECT_CQ, qp->created_as.send_cq_handle);
	int ret;

	qp->sq.queue = (struct queue){
		.ring = user_pointer(driver->sq_buf_addr),
		.record = user_pointer(driver->db_addr + SEND_RECORD_OFFSET),
		.size = driver->sq_wqe_count,
		.stride = WQEBB_SIZE,
		.user_index = driver->uidx,
	};
	ret = command_init_queue(&qp->sq.queue, "SQ", &qp->object, pd, cq);
	if (ret == 0)
		ret = port_add_sq(&qp->sq);
	qp->has_sq = ret == 0;
	return ret == 0 ? add_tis(command, qp) : ret;
}

static int
add_rq(const struct command *command, struct qp_object *qp, struct object *pd)
{
	const struct mlx5_ib_create_qp *driver = command->driver_in;
	struct cq_object *cq =
		object_find(command->context, OBJECT_CQ, qp->created_as.recv_cq_handle);
	int ret;

	if (driver->rq_wqe_shift >= 32)
		return -EINVAL;
	qp->rq.strip_vlan = qp->created_as.create_flags & IBV_QP_CREATE_CVLAN_STRIPPING;
	qp->rq.queue = (struct queue){
		.ring = user_pointer(driver->buf_addr),
		.record = user_pointer(driver->db_addr),
		.size = driver->rq_wqe_count,
		.stride = 1U << driver->rq_wqe_shift,
		.user_index = driver->uidx,
	};
	ret = command_init_queue(&qp->rq.queue, "RQ", &qp->object, pd, cq);
	if (ret == 0)
		ret = port_add_rq(&qp->rq);
	qp->has_rq = ret == 0;
	if (ret == 0)
		ret = add_tir(command, qp);
	if (ret < 0)
		return ret;
	qp->tir->inline_rq = &qp->rq;
	qp->tir->tir.rqt = &qp->tir->inline_rq;
	qp->tir->tir.tunnel_offloads = driver->flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS;
	return 0;
}

static int
add_rings(const struct command *command, struct qp_object *qp, struct object *pd)
{
	const struct mlx5_ib_create_qp *driver = command->driver_in;
	int ret;

	if ((driver->flags & ~DRIVER_FLAGS_KNOWN) ||
	    (qp->created_as.create_flags & ~(IBV_QP_CREATE_CVLAN_STRIPPING | CREATE_FLAGS_IMPLIED)))
		return -EOPNOTSUPP;
	ret = command_choose_doorbell(command, &qp->sq.doorbell);
	if (ret == 0 && driver->sq_wqe_count != 0)
		ret = add_sq(command, qp, pd);
	if (ret == 0 && driver->rq_wqe_count != 0)
		ret = add_rq(command, qp, pd);
	return ret;
}

static int
add_rss(const struct command *command, struct qp_object *qp)
{
	const struct mlx5_ib_create_qp_rss *driver = command->driver_in;
	struct rqt_object *table =
		object_find(command->context, OBJECT_RQT, qp->created_as.rwq_ind_tbl_handle);
	bool tunnel_offloads = driver->flags & MLX5_QP_FLAG_TUNNEL_OFFLOADS;
	bool inner = driver->rx_hash_fields_mask & MLX5_RX_HASH_INNER;
	uint64_t fields = driver->rx_hash_fields_mask & ~(uint64_t)MLX5_RX_HASH_INNER;
	int ret;

	if (driver->rx_hash_function != MLX5_RX_HASH_FUNC_TOEPLITZ ||
	    (driver->flags & ~MLX5_QP_FLAG_TUNNEL_OFFLOADS) || qp->created_as.create_flags != 0)
		return -EOPNOTSUPP;
	ret = tir_check_hash(fields, inner, tunnel_offloads, table != NULL ? table->rqt->size : 0);
	if (ret < 0)
		return ret;
	if (table == NULL || driver->rx_key_len != RSS_KEY_SIZE)
		return -EINVAL;
	if (add_tir(command, qp) < 0)
		return -ENOMEM;
	object_use(&qp->object, &table->object);
	qp->tir->tir = (struct tir){
		.rqt = table->rqt->entries,
		.rqt_mask = table->rqt->size - 1,
		.rss = &qp->tir->rss,
		.hash_inner = inner,
		.tunnel_offloads = tunnel_offloads,
	};
	TRACE("QP %#x: hash fields %#llx over %u entries", object_number(&qp->object),
	      driver->rx_hash_fields_mask, table->rqt->size);
	return rss_init(&qp->tir->rss, driver->rx_hash_key, fields);
}

static int
create_raw_qp(const struct command *command, const struct ib_uverbs_ex_create_qp *request)
{
	struct object *pd = object_find(command->context, OBJECT_PD, request->pd_handle);
	struct ib_uverbs_ex_create_qp_resp *response = command->out;
	struct qp_object *qp;
	int ret;

	if (request->is_srq)
		return -EOPNOTSUPP;
	if (!command_may_use_raw_packets())
		return -EPERM;
	if (pd == NULL)
		return -EINVAL;
	qp = object_create(command->context, OBJECT_QP, sizeof(*qp), 3);
	if (qp == NULL)
		return -ENOMEM;
	qp->object.release = release_qp;
	qp->created_as = *request;
	qp->object.user_handle = request->user_handle;
	object_use(&qp->object, pd);
	if (request->comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE)
		ret = add_rss(command, qp);
	else
		ret = add_rings(command, qp, pd);
	if (ret < 0) {
		object_free(&qp->object);
		return ret;
	}
	response->base.qp_handle = qp->object.handle;
	response->base.qpn = object_number(&qp->object);
	return 0;
}

static int
create_qp(const struct command *command, const struct ib_uverbs_ex_create_qp *request)
{
	struct ib_uverbs_ex_create_qp_resp *response = command->out;

	response->base.max_send_wr = request->max_send_wr;
	response->base.max_recv_wr = request->max_recv_wr;
	response->base.max_send_sge = request->max_send_sge;
	response->base.max_recv_sge = request->max_recv_sge;
	response->base.max_inline_data = request->max_inline_data;
	response->response_length = sizeof(*response);
	return request->qp_type == IB_UVERBS_QPT_RAW_PACKET ? create_raw_qp(command, request)
							    : rdma_qp_create(command, request);
}

int
command_create_qp(const struct command *command)
{
	const struct ib_uverbs_create_qp *legacy = command->in;
	struct ib_uverbs_ex_create_qp request = {0};

	/* The extended request starts like the legacy one after its response address. */
	memcpy(&request, (const uint8_t *)legacy + sizeof(legacy->response),
	       offsetof(struct ib_uverbs_ex_create_qp, comp_mask));
	return create_qp(command, &request);
}

int
command_create_qp_ex(const struct command *command)
{
	return create_qp(command, command->in);
}

/* A queue that has failed leaves the error state only through RESET. */
static enum ibv_qp_state
current_state(const struct qp_object *qp)
{
	if (qp->sq.queue.state == QUEUE_ERROR || qp->rq.queue.state == QUEUE_ERROR)
		return IBV_QPS_ERR;
	return qp->state;
}

/* These states of a raw packet QP are Linux's own: the adapter sees only its SQ and its RQ. */
static bool
transition_allowed(enum ibv_qp_state from, enum ibv_qp_state to, uint32_t attributes)
{
	attributes &= ~(uint32_t)(IBV_QP_STATE | IBV_QP_CUR_STATE);
	switch (to) {
	case IBV_QPS_RESET:
		return attributes == 0;
	case IBV_QPS_INIT:
		return from == IBV_QPS_RESET ? attributes == IBV_QP_PORT
					     : from == IBV_QPS_INIT && attributes == 0;
	case IBV_QPS_RTR:
		return from == IBV_QPS_INIT && attributes == 0;
	case IBV_QPS_RTS:
		return (from == IBV_QPS_RTR || from == IBV_QPS_RTS) &&
		       (attributes & ~(uint32_t)IBV_QP_RATE_LIMIT) == 0;
	case IBV_QPS_ERR:
		return from != IBV_QPS_RESET && attributes == 0;
	default:
		return false;
	}
}

static enum queue_state
queue_state_in(enum ibv_qp_state state, enum ibv_qp_state ready_from)
{
	if (state == IBV_QPS_ERR)
		return QUEUE_ERROR;
	return state >= ready_from ? QUEUE_READY : QUEUE_RESET;
}

/* The legacy request is the start of the extended one. */
int
command_modify_qp(const struct command *command)
{
	const struct ib_uverbs_ex_modify_qp *extended = command->in;
	const struct ib_uverbs_modify_qp *request = &extended->base;
	struct qp_object *qp = object_find(command->context, OBJECT_QP, request->qp_handle);
	struct rdma_qp_object *rdma =
		object_find(command->context, OBJECT_RDMA_QP, request->qp_handle);
	enum ibv_qp_state state;

	if (rdma != NULL)
		return rdma_qp_modify(rdma, request);
	if (qp == NULL || (qp->created_as.comp_mask & IB_UVERBS_CREATE_QP_MASK_IND_TABLE) ||
	    ((request->attr_mask & IBV_QP_PORT) && request->port_num != 1))
		return -EINVAL;
	state = request->attr_mask & IBV_QP_STATE ? request->qp_state : current_state(qp);
	TRACE("QP %#x: from state %u to %u", object_number(&qp->object), current_state(qp), state);
	if (!transition_allowed(current_state(qp), state, request->attr_mask))
		return -EINVAL;
	if (request->attr_mask & IBV_QP_RATE_LIMIT) {
		int ret = qp->has_sq ? sq_limit_rate(&qp->sq, extended->rate_limit) : -EINVAL;

		if (ret < 0)
			return ret;
	}
	qp->state = state;
	if (qp->has_sq)
		sq_set_state(&qp->sq, queue_state_in(state, IBV_QPS_RTS));
	/* The RQ may be ready from INIT on: libmlx5 writes no doorbell record before RTR. */
	if (qp->has_rq)
		rq_set_state(&qp->rq, queue_state_in(state, IBV_QPS_INIT));
	return 0;
}

int
command_query_qp(const struct command *command)
{
	const struct ib_uverbs_query_qp *request = command->in;
	const struct qp_object *qp = object_find(command->context, OBJECT_QP, request->qp_handle);
	const struct rdma_qp_object *rdma =
		object_find(command->context, OBJECT_RDMA_QP, request->qp_handle);
	struct ib_uverbs_query_qp_resp *response = command->out;
	const struct ib_uverbs_ex_create_qp *created_as;
	const struct queue *rq;

	if (rdma != NULL) {
		rdma_qp_query(rdma, response);
		rq = &rdma->hw.rq.queue;
		created_as = &rdma->created_as;
	} else if (qp != NULL) {
		response->qp_state = current_state(qp);
		rq = &qp->rq.queue;
		created_as = &qp->created_as;
	} else {
		return -EINVAL;
	}
	response->cur_qp_state = response->qp_state;
	response->port_num = 1;
	response->max_send_wr = created_as->max_send_wr;
	response->max_send_sge = created_as->max_send_sge;
	/* Linux gives the ring's real size, which the library has rounded up. */
	response->max_recv_wr = rq->size;
	response->max_recv_sge = rq->stride / DS_SIZE;
	response->max_inline_data = created_as->max_inline_data;
	response->sq_sig_all = created_as->sq_sig_all;
	return 0;
}

int
command_destroy_qp(const struct command *command)
{
	const struct ib_uverbs_destroy_qp *request = command->in;
	struct ib_uverbs_destroy_qp_resp *response = command->out;
	bool raw = object_find(command->context, OBJECT_QP, request->qp_handle) != NULL;

	return events_destroy_object(command->context, raw ? OBJECT_QP : OBJECT_RDMA_QP,
				     request->qp_handle, &response->events_reported);
}
