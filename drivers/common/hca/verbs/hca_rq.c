/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_log.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "verbs/hca_cq.h"
#include "verbs/hca_device.h"
#include "verbs/hca_leftover.h"
#include "verbs/hca_rq.h"
#include "verbs/hca_verbs.h"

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
	/*
	 * A striding WQE is posted again while some of its CQEs are unread, so the CQ is twice as
	 * large.
	 */
	unsigned int cqes = striding ? 2 * conf->wqes << conf->log_strides : conf->wqes;
	unsigned int ds = striding ? HCA_STRIDING_WQE_DS : conf->segs_per_wqe;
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
	    layout.stride != ds * HCA_DS_SIZE) {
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
	rq->handle->device = device;
	rq->handle->refs = 1;
	rq->handle->lro_size = conf->lro_size;
	device->ring_socket = conf->socket;
	ret = rq_open(device, rq, conf);
	if (ret != 0) {
		hca_rq_handle_put(rq->handle);
		rq->handle = NULL;
	}
	return ret;
}

static int
destroy_handle(void *object, bool force)
{
	struct hca_rq_handle *handle = object;
	int ret = HCA_DESTROY_OR_KEEP(ibv_destroy_wq, handle->wq, force);

	if (ret == 0)
		ret = HCA_DESTROY_OR_KEEP(ibv_destroy_cq, handle->cq, force);
	if (ret == 0)
		free(handle);
	return ret;
}

void
hca_rq_handle_put(struct hca_rq_handle *handle)
{
	if (handle != NULL && --handle->refs == 0)
		hca_leftover_destroy(handle->device, destroy_handle, handle);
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

	/*
	 * The kernel must tell the firmware which state the queue leaves, but does not know when
	 * the queue has failed. So a refusal is tried again as "from the error state".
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
	hca_cq_arm(&rq->cq, rq->handle->events);
}

bool
hca_rq_is_reachable(const struct hca_rq *rq)
{
	return rq->handle->refs > 1;
}

/*
 * Linux gives an RQ free-running stamps if the firmware has them, and otherwise real-time ones
 * without a word. Only for a CQ that asks for stamps does it refuse (get_rq_ts_format).
 */
int
hca_rq_probe_timestamps(const struct hca_device *device, bool *free_running)
{
	/* With a second flag, libibverbs cannot fall back to a command that carries no flags. */
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = 1,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD,
		.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
		.parent_domain = device->ring_pd,
	};
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ, .max_wr = 1, .max_sge = 1, .pd = device->ring_pd};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(device->context, &cq_attr);
	struct ibv_wq *wq = NULL;
	int ret = 0;

	if (cq != NULL) {
		attr.cq = ibv_cq_ex_to_cq(cq);
		wq = ibv_create_wq(device->context, &attr);
	}
	*free_running = wq != NULL;
	if (wq == NULL && errno != EOPNOTSUPP)
		ret = hca_verbs_error("create a receive queue");
	HCA_DESTROY(ibv_destroy_wq, wq);
	HCA_DESTROY(ibv_destroy_cq, attr.cq);
	return ret;
}
