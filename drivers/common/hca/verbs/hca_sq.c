/* SPDX-License-Identifier: BSD-3-Clause */

#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "verbs/hca_cq.h"
#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/hca_sq.h"
#include "verbs/hca_verbs.h"

/* What libmlx5 reserves per request for a TSO header and one pointer. */
#define WQEBBS_PER_REQUEST 4u

#define QUERY_TIS 0x915
#define QUERY_TIS_IN_SIZE 16
#define QUERY_TIS_OUT_SIZE 176
#define IN_TISN HCA_IFC(0x48, 0x18)
#define OUT_TRANSPORT_DOMAIN HCA_IFC(0x1a8, 0x18)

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
hca_sq_create_cq(struct hca_device *device, struct hca_sq *sq, unsigned int cqes)
{
	sq->handle = calloc(1, sizeof(*sq->handle));
	if (sq->handle == NULL)
		return -ENOMEM;
	return hca_cq_create(device, &sq->cq, &sq->handle->cq, cqes, false, NULL);
}

int
hca_sq_read_layout(struct hca_sq *sq)
{
	struct mlx5dv_qp layout = {.comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET};
	struct mlx5dv_obj obj = {.qp.in = sq->handle->qp, .qp.out = &layout};

	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_QP) != 0)
		return hca_verbs_check(EINVAL, "read a send queue's layout");
	sq->wqes = layout.sq.buf;
	sq->pi = HCA_WQE_ORIGIN;
	sq->ci = HCA_WQE_ORIGIN;
	sq->mask = layout.sq.wqe_cnt - 1;
	sq->record = &layout.dbrec[MLX5_SND_DBR];
	sq->doorbell = layout.bf.reg;
	sq->doorbell_page = layout.uar_mmap_offset;
	sq->qpn = sq->handle->qp->qp_num << 8;
	return 0;
}

/* Completes attr for a raw packet queue that only sends, and creates it. */
static int
sq_open(struct hca_device *device, struct hca_sq *sq, struct ibv_qp_init_attr_ex *attr,
	unsigned int cqes)
{
	int ret = hca_sq_create_cq(device, sq, cqes);

	if (ret != 0)
		return ret;
	attr->qp_type = IBV_QPT_RAW_PACKET;
	attr->send_cq = sq->handle->cq;
	attr->recv_cq = sq->handle->cq;
	attr->cap.max_send_sge = 1;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	attr->pd = device->ring_pd;
	sq->handle->qp = ibv_create_qp_ex(device->context, attr);
	return sq->handle->qp != NULL ? hca_sq_read_layout(sq)
				      : hca_verbs_error("create a send queue");
}

int
hca_sq_create(struct hca_device *device, struct hca_sq *sq, unsigned int wqebbs, unsigned int cqes,
	      int socket)
{
	struct ibv_qp_init_attr_ex attr = {.cap.max_send_wr = wqebbs};
	int ret;

	if (device->caps.max_tso != 0) {
		attr.comp_mask = IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
		attr.max_tso_header = HCA_MAX_INLINE_HEADER;
		attr.cap.max_send_wr = wqebbs / WQEBBS_PER_REQUEST;
	}
	*sq = (struct hca_sq){0};
	device->ring_socket = socket;
	ret = sq_open(device, sq, &attr, cqes);
	if (ret == 0)
		ret = qp_enable(sq->handle->qp);
	if (ret != 0)
		hca_sq_destroy(sq);
	return ret;
}

int
hca_sq_destroy(struct hca_sq *sq)
{
	int ret;

	if (sq->handle == NULL)
		return 0;
	ret = sq->handle->qp != NULL ? HCA_TRY_DESTROY(ibv_destroy_qp, sq->handle->qp) : 0;
	HCA_DESTROY(ibv_destroy_cq, sq->handle->cq);
	free(sq->handle);
	sq->handle = NULL;
	return ret;
}

int
hca_sq_flush(const struct hca_sq *sq)
{
	return qp_move(sq->handle->qp, IBV_QPS_ERR);
}

int
hca_sq_halt(const struct hca_sq *sq)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	/*
	 * The kernel must tell the firmware which state the queue leaves, and learns of an error
	 * state only from a query.
	 */
	(void)ibv_query_qp(sq->handle->qp, &attr, IBV_QP_STATE, &init_attr);
	return qp_move(sq->handle->qp, IBV_QPS_RESET);
}

int
hca_sq_resume(const struct hca_sq *sq)
{
	int ret = qp_enable(sq->handle->qp);

	return ret != 0 || sq->rate_kbps == 0 ? ret : qp_limit_rate(sq->handle->qp, sq->rate_kbps);
}

int
hca_sq_reset(const struct hca_sq *sq)
{
	int ret = hca_sq_halt(sq);

	return ret != 0 ? ret : hca_sq_resume(sq);
}

int
hca_sq_limit_rate(struct hca_sq *sq, uint32_t kbps)
{
	int ret = kbps != sq->rate_kbps ? qp_limit_rate(sq->handle->qp, kbps) : 0;

	if (ret == 0)
		sq->rate_kbps = kbps;
	return ret;
}

/*
 * libmlx5 knows the minimum but does not export it, so we read it from a WQE that libmlx5 builds
 * and never sends.
 */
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
		struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(sq.handle->qp);

		ibv_wr_start(qp);
		ibv_wr_send(qp);
		ibv_wr_set_sge(qp, 0, (uintptr_t)frame, sizeof(frame));
		ret = rte_be_to_cpu_16(sq.wqes[1].eth.inline_len);
		ibv_wr_abort(qp);
	}
	hca_sq_destroy(&sq);
	return ret;
}

static int
query_transport_domain(struct ibv_qp *qp, uint32_t *domain)
{
	struct mlx5dv_qp layout = {.comp_mask = MLX5DV_QP_MASK_RAW_QP_HANDLES};
	struct mlx5dv_obj obj = {.qp.in = qp, .qp.out = &layout};
	uint8_t in[QUERY_TIS_IN_SIZE] = {0}, out[QUERY_TIS_OUT_SIZE] = {0};

	if (mlx5dv_init_obj(&obj, MLX5DV_OBJ_QP) != 0)
		return hca_verbs_check(EINVAL, "read a send queue's layout");
	hca_ifc_set(in, HCA_IFC_OPCODE, QUERY_TIS);
	hca_ifc_set(in, IN_TISN, layout.tisn);
	if (mlx5dv_devx_qp_query(qp, in, sizeof(in), out, sizeof(out)) != 0)
		return hca_devx_error(out, "query a send queue's transport domain");
	*domain = hca_ifc_get(out, OUT_TRANSPORT_DOMAIN);
	return 0;
}

int
hca_sq_probe_transport_domain(struct hca_device *device, uint32_t *domain)
{
	struct ibv_qp_init_attr_ex attr = {.cap.max_send_wr = 1};
	struct hca_sq sq = {0};
	int ret = sq_open(device, &sq, &attr, 2);

	if (ret == 0)
		ret = query_transport_domain(sq.handle->qp, domain);
	hca_sq_destroy(&sq);
	return ret;
}
