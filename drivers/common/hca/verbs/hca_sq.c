/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <unistd.h>

#include "verbs/hca_device.h"
#include "hw/hca_ring.h"
#include "verbs/hca_verbs.h"

/* What libmlx5 reserves per request for a TSO header and one pointer. */
#define BLOCKS_PER_REQUEST 4u

/* Of the arming doorbell, in the CQ's page. */
#define ARM_REGISTER_OFFSET 0x20

int
hca_cq_create(struct hca_device *device, struct hca_cq *cq, struct ibv_cq **verbs_cq,
	      unsigned int size, bool compress, struct ibv_comp_channel *channel)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = size - 1, /* The library adds one. */
		.channel = channel,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = device->ring_pd,
	};
	struct mlx5dv_cq_init_attr dv_attr = {
		.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
		.cqe_size = sizeof(struct hca_cqe),
	};
	struct mlx5dv_cq layout = {0};
	struct mlx5dv_obj obj = {.cq.out = &layout};
	struct ibv_cq_ex *cq_ex;

	if (compress) {
		dv_attr.comp_mask |= MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE;
		dv_attr.cqe_comp_res_format = MLX5DV_CQE_RES_FORMAT_HASH;
	}
	cq_ex = mlx5dv_create_cq(device->context, &attr, &dv_attr);
	if (cq_ex == NULL)
		return hca_verbs_error("create a completion queue");
	*verbs_cq = ibv_cq_ex_to_cq(cq_ex);
	obj.cq.in = *verbs_cq;
	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_CQ) != 0)
		return hca_verbs_check(EINVAL, "read a completion queue's layout");
	*cq = (struct hca_cq){
		.cqes = layout.buf,
		.record = layout.dbrec,
		.ci = HCA_CQE_ORIGIN,
		.mask = layout.cqe_cnt - 1,
		.arm_register = RTE_PTR_ADD(layout.cq_uar, ARM_REGISTER_OFFSET),
		.cqn = layout.cqn,
	};
	return 0;
}

static int
qp_move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {.qp_state = state, .port_num = HCA_VERBS_PORT};
	int mask = state == IBV_QPS_INIT ? IBV_QP_STATE | IBV_QP_PORT : IBV_QP_STATE;

	return hca_verbs_check(ibv_modify_qp(qp, &attr, mask), "change a send queue's state");
}

static int
qp_enable(struct ibv_qp *qp)
{
	int ret = qp_move(qp, IBV_QPS_INIT);

	if (ret == 0)
		ret = qp_move(qp, IBV_QPS_RTR);
	if (ret == 0)
		ret = qp_move(qp, IBV_QPS_RTS);
	return ret;
}

static int
qp_limit_rate(struct ibv_qp *qp, uint32_t kbps)
{
	struct ibv_qp_rate_limit_attr attr = {.rate_limit = kbps};

	return hca_verbs_check(ibv_modify_qp_rate_limit(qp, &attr), "limit a send queue's rate");
}

int
hca_sq_read_layout(struct hca_sq *sq)
{
	struct mlx5dv_qp layout = {.comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET};
	struct mlx5dv_obj obj = {.qp.in = sq->qp, .qp.out = &layout};

	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_QP) != 0)
		return hca_verbs_check(EINVAL, "read a send queue's layout");
	sq->units = layout.sq.buf;
	sq->pi = HCA_WQE_ORIGIN;
	sq->ci = HCA_WQE_ORIGIN;
	sq->mask = layout.sq.wqe_cnt - 1;
	sq->record = &layout.dbrec[MLX5_SND_DBR];
	sq->doorbell = layout.bf.reg;
	sq->doorbell_page = layout.uar_mmap_offset;
	sq->qpn = sq->qp->qp_num << 8;
	return 0;
}

/* Completes attr for a raw packet queue that only sends, and creates it. */
static int
sq_open(struct hca_device *device, struct hca_sq *sq, struct ibv_qp_init_attr_ex *attr,
	unsigned int cqes)
{
	int ret = hca_cq_create(device, &sq->cq, &sq->verbs_cq, cqes, false, NULL);

	if (ret != 0)
		return ret;
	attr->qp_type = IBV_QPT_RAW_PACKET;
	attr->send_cq = sq->verbs_cq;
	attr->recv_cq = sq->verbs_cq;
	attr->cap.max_send_sge = 1;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	attr->pd = device->ring_pd;
	sq->qp = ibv_create_qp_ex(device->context, attr);
	return sq->qp != NULL ? hca_sq_read_layout(sq) : hca_verbs_error("create a send queue");
}

int
hca_sq_create(struct hca_device *device, struct hca_sq *sq, unsigned int blocks, unsigned int cqes,
	      int socket)
{
	struct ibv_qp_init_attr_ex attr = {.cap.max_send_wr = blocks};
	int ret;

	if (device->caps.max_tso != 0) {
		attr.comp_mask = IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
		attr.max_tso_header = HCA_MAX_INLINE_HEADER;
		attr.cap.max_send_wr = blocks / BLOCKS_PER_REQUEST;
	}
	*sq = (struct hca_sq){0};
	device->ring_socket = socket;
	ret = sq_open(device, sq, &attr, cqes);
	if (ret == 0)
		ret = qp_enable(sq->qp);
	if (ret != 0)
		hca_sq_destroy(sq);
	return ret;
}

void
hca_sq_destroy(struct hca_sq *sq)
{
	HCA_DESTROY(ibv_destroy_qp, sq->qp);
	HCA_DESTROY(ibv_destroy_cq, sq->verbs_cq);
}

int
hca_sq_flush(const struct hca_sq *sq)
{
	return qp_move(sq->qp, IBV_QPS_ERR);
}

int
hca_sq_reset(const struct hca_sq *sq)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;
	int ret;

	/* The kernel tells the firmware which state the queue leaves, and only this updates it. */
	(void)ibv_query_qp(sq->qp, &attr, IBV_QP_STATE, &init_attr);
	ret = qp_move(sq->qp, IBV_QPS_RESET);
	if (ret == 0)
		ret = qp_enable(sq->qp);
	return ret != 0 || sq->rate_kbps == 0 ? ret : qp_limit_rate(sq->qp, sq->rate_kbps);
}

int
hca_sq_limit_rate(struct hca_sq *sq, uint32_t kbps)
{
	int ret = kbps != sq->rate_kbps ? qp_limit_rate(sq->qp, kbps) : 0;

	if (ret == 0)
		sq->rate_kbps = kbps;
	return ret;
}

/* libmlx5 knows the answer but does not export it, so watch it build a WQE that is never rung. */
int
hca_sq_probe_min_inline(struct hca_device *device)
{
	static const uint8_t frame[64];
	struct ibv_qp_init_attr_ex attr = {
		.cap.max_send_wr = 1,
		.comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct hca_sq sq = {0};
	int ret = sq_open(device, &sq, &attr, 2);

	if (ret == 0) {
		struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(sq.qp);

		ibv_wr_start(qp);
		ibv_wr_send(qp);
		ibv_wr_set_sge(qp, 0, (uintptr_t)frame, sizeof(frame));
		ret = rte_be_to_cpu_16(sq.units[1].eth.inline_len);
		ibv_wr_abort(qp);
	}
	hca_sq_destroy(&sq);
	return ret;
}

static int
wq_move(struct ibv_wq *wq, enum ibv_wq_state state)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state};

	return hca_verbs_check(ibv_modify_wq(wq, &attr), "change a receive queue's state");
}

static int
rq_open(struct hca_device *device, struct hca_rq *rq, const struct hca_rq_conf *conf)
{
	struct hca_rq_handle *handle = rq->handle;
	const bool striding = conf->log_strides != 0;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = conf->wqes,
		.max_sge = conf->segs_per_wqe,
		.pd = device->ring_pd,
	};
	struct mlx5dv_rwq layout = {0};
	struct mlx5dv_obj obj = {.rwq.out = &layout};
	struct mlx5dv_wq_init_attr dv_attr = {
		.comp_mask = striding ? MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ : 0,
		.striding_rq_attrs = {HCA_LOG_STRIDE, conf->log_strides, 0},
	};
	/* Strides are posted again while some of their CQEs are still held, hence the spare ones.
	 */
	unsigned int cqes = striding ? 2 * conf->wqes << conf->log_strides : conf->wqes;
	unsigned int units = striding ? HCA_STRIDING_WQE_UNITS : conf->segs_per_wqe;
	int ret = hca_cq_create(device, &rq->cq, &handle->cq, cqes, conf->compress, conf->channel);

	if (ret != 0)
		return ret;
	attr.cq = handle->cq;
	if (conf->strip_vlan) {
		attr.comp_mask = IBV_WQ_INIT_ATTR_FLAGS;
		attr.create_flags = IBV_WQ_FLAGS_CVLAN_STRIPPING;
	}
	handle->wq = mlx5dv_create_wq(device->context, &attr, &dv_attr);
	if (handle->wq == NULL)
		return hca_verbs_error("create a receive queue");
	obj.rwq.in = handle->wq;
	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_RWQ) != 0 || layout.wqe_cnt != conf->wqes ||
	    layout.stride != units * HCA_UNIT_SIZE) {
		HCA_LOG(ERR, "libmlx5 laid a receive queue out differently than asked; "
			     "unset MLX5_RWQ_SIGNATURE");
		return -EINVAL;
	}
	rq->segs = layout.buf;
	rq->pi = HCA_WQE_ORIGIN;
	rq->ci = HCA_WQE_ORIGIN;
	rq->mask = layout.wqe_cnt - 1;
	rq->record = &layout.dbrec[MLX5_RCV_DBR];
	return wq_move(handle->wq, IBV_WQS_RDY);
}

int
hca_rq_create(struct hca_device *device, struct hca_rq *rq, const struct hca_rq_conf *conf)
{
	int ret;

	*rq = (struct hca_rq){.handle = calloc(1, sizeof(*rq->handle))};
	if (rq->handle == NULL)
		return -ENOMEM;
	rq->handle->refs = 1;
	device->ring_socket = conf->socket;
	ret = rq_open(device, rq, conf);
	if (ret != 0) {
		hca_rq_handle_put(rq->handle);
		rq->handle = NULL;
	}
	return ret;
}

void
hca_rq_handle_put(struct hca_rq_handle *handle)
{
	if (handle == NULL || --handle->refs != 0)
		return;
	HCA_DESTROY(ibv_destroy_wq, handle->wq);
	HCA_DESTROY(ibv_destroy_cq, handle->cq);
	free(handle);
}

int
hca_rq_reset(const struct hca_rq *rq)
{
	struct ibv_wq *wq = rq->handle->wq;
	struct ibv_wq_attr attr = {
		.attr_mask = IBV_WQ_ATTR_STATE,
		.wq_state = IBV_WQS_RESET,
		.curr_wq_state = IBV_WQS_ERR,
	};
	int ret = wq->state == IBV_WQS_RESET ? 0 : ibv_modify_wq(wq, &attr);

	/* The kernel tells the firmware which state the queue leaves, and cannot know of an error.
	 */
	if (ret == EINVAL) {
		attr.attr_mask |= IBV_WQ_ATTR_CURR_STATE;
		ret = ibv_modify_wq(wq, &attr);
	}
	ret = hca_verbs_check(ret, "reset a receive queue");

	/* The library clears the doorbell record on this step. */
	return ret != 0 ? ret : wq_move(wq, IBV_WQS_RDY);
}

int
hca_rq_strip_vlan(const struct hca_rq *rq, bool on)
{
	struct ibv_wq_attr attr = {
		.attr_mask = IBV_WQ_ATTR_FLAGS,
		.flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING,
		.flags = on ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0,
	};

	return hca_verbs_check(ibv_modify_wq(rq->handle->wq, &attr), "change VLAN stripping");
}

int
hca_channel_create(struct hca_device *device, struct ibv_comp_channel **channel)
{
	*channel = ibv_create_comp_channel(device->context);
	if (*channel == NULL)
		return hca_verbs_error("create a completion channel");
	fcntl((*channel)->fd, F_SETFL, O_NONBLOCK);
	return 0;
}

int
hca_channel_fd(const struct ibv_comp_channel *channel)
{
	return channel->fd;
}

void
hca_channel_destroy(struct ibv_comp_channel *channel)
{
	HCA_DESTROY(ibv_destroy_comp_channel, channel);
}

void
hca_rq_take_events(const struct hca_rq *rq)
{
	struct hca_rq_handle *handle = rq->handle;
	struct ibv_cq *cq;
	void *context;

	while (ibv_get_cq_event(handle->cq->channel, &cq, &context) == 0) {
		ibv_ack_cq_events(cq, 1);
		handle->events += cq == handle->cq;
	}
}

void
hca_rq_arm(const struct hca_rq *rq)
{
	/* The adapter ignores a request whose sequence number it has answered already. */
	uint32_t request = (rq->handle->events & 3) << 28 | (rq->cq.ci & 0xffffff);

	rq->cq.record[1] = rte_cpu_to_be_32(request);
	rte_wmb();
	*rq->cq.arm_register = rte_cpu_to_be_64((uint64_t)request << 32 | rq->cq.cqn);
	rte_wmb();
}
