/* SPDX-License-Identifier: BSD-3-Clause */

/* The states and attributes of RDMA queue pairs: what each change needs, and what it may have. */

#include "verbs/uverbs/rdma.h"

#define DEFAULT_PKEY_INDEX 0
#define QP_ACCESS_KNOWN                                                              \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_ATOMIC)

/* Attributes, by who has them. */
enum {
	OF_ALL = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_SQ_PSN | IBV_QP_CUR_STATE |
		 IBV_QP_EN_SQD_ASYNC_NOTIFY,
	OF_CONNECTED = OF_ALL | IBV_QP_ACCESS_FLAGS | IBV_QP_AV | IBV_QP_PATH_MTU |
		       IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE,
	OF_REQUESTER =
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	OF_RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
};

/* Attributes, by when they are set. */
enum {
	AT_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS,
	AT_RTR = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | OF_RESPONDER,
	WHILE_IDLE = IBV_QP_PKEY_INDEX | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH,
	WHILE_SENDING = IBV_QP_CUR_STATE | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH |
			IBV_QP_PATH_MIG_STATE | IBV_QP_MIN_RNR_TIMER,
	WHILE_DRAINED = WHILE_IDLE | IBV_QP_PORT | IBV_QP_AV | IBV_QP_PATH_MIG_STATE |
			OF_REQUESTER | OF_RESPONDER,
};

static_assert((int)ROCE_SQE == (int)IBV_QPS_SQE && (int)ROCE_ERROR == (int)IBV_QPS_ERR &&
		      (int)ROCE_ARMED == (int)IBV_MIG_ARMED,
	      "the library numbers states as verbs does");

/* Beside those to RESET and to ERROR, which take no attribute. */
static const struct transition {
	enum roce_state from;
	enum roce_state to;
	uint32_t required;
	uint32_t optional;
} transitions[] = {
	{ROCE_RESET, ROCE_INIT, AT_INIT, 0},
	{ROCE_INIT, ROCE_INIT, 0, AT_INIT},
	{ROCE_INIT, ROCE_RTR, AT_RTR, WHILE_IDLE},
	{ROCE_RTR, ROCE_RTS, IBV_QP_SQ_PSN | OF_REQUESTER, WHILE_SENDING},
	{ROCE_RTS, ROCE_RTS, 0, WHILE_SENDING},
	{ROCE_RTS, ROCE_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
	{ROCE_SQD, ROCE_RTS, 0, WHILE_SENDING},
	{ROCE_SQD, ROCE_SQD, 0, WHILE_DRAINED},
	{ROCE_SQE, ROCE_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS},
};

static uint32_t
attributes_of(uint8_t qp_type)
{
	switch (qp_type) {
	case IB_UVERBS_QPT_UD:
		return OF_ALL | IBV_QP_QKEY;
	case IB_UVERBS_QPT_UC:
		return OF_CONNECTED;
	case IB_UVERBS_QPT_XRC_INI:
		return OF_CONNECTED | OF_REQUESTER;
	case IB_UVERBS_QPT_XRC_TGT:
		return OF_CONNECTED | OF_RESPONDER | IBV_QP_TIMEOUT;
	default:
		return OF_CONNECTED | OF_REQUESTER | OF_RESPONDER;
	}
}

/* Linux lets a program give both halves of an XRC connection the same attributes. */
static uint32_t
ignored_by(uint8_t qp_type)
{
	if (qp_type == IB_UVERBS_QPT_XRC_INI)
		return OF_RESPONDER;
	return qp_type == IB_UVERBS_QPT_XRC_TGT ? OF_REQUESTER & ~IBV_QP_TIMEOUT : 0;
}

static bool
is_allowed(uint8_t qp_type, enum roce_state from, uint32_t to, uint32_t mask)
{
	uint32_t own = attributes_of(qp_type);

	mask &= ~(uint32_t)IBV_QP_STATE;
	if (to == ROCE_RESET || (to == ROCE_ERROR && from != ROCE_RESET))
		return mask == 0;
	for (size_t i = 0; i < sizeof(transitions) / sizeof(transitions[0]); i++) {
		const struct transition *change = &transitions[i];

		if (change->from == from && change->to == to)
			return (change->required & own & ~mask) == 0 &&
			       (mask & ~((change->required | change->optional) & own)) == 0;
	}
	return false;
}

static bool
names_what_exists(const struct ib_uverbs_modify_qp *request)
{
	uint32_t mask = request->attr_mask;

	return (!(mask & IBV_QP_PORT) || request->port_num == 1) &&
	       (!(mask & IBV_QP_PKEY_INDEX) || request->pkey_index == DEFAULT_PKEY_INDEX) &&
	       (!(mask & IBV_QP_ALT_PATH) ||
		(request->alt_port_num == 1 && request->alt_pkey_index == DEFAULT_PKEY_INDEX)) &&
	       (!(mask & IBV_QP_PATH_MTU) ||
		(request->path_mtu >= IBV_MTU_256 && request->path_mtu <= IBV_MTU_4096)) &&
	       (!(mask & IBV_QP_MAX_QP_RD_ATOMIC) || request->max_rd_atomic <= ROCE_MAX_READS) &&
	       (!(mask & IBV_QP_MAX_DEST_RD_ATOMIC) ||
		request->max_dest_rd_atomic <= ROCE_MAX_READS);
}

/* The adapter keeps a logarithm, so 0 stands for 1. Linux rounds up. */
static uint8_t
read_limit(uint8_t wanted)
{
	return wanted <= 1 ? 1 : 1U << (32 - __builtin_clz(wanted - 1));
}

static void
take_numbers(const struct ib_uverbs_modify_qp *request, struct roce_attributes *attributes)
{
	uint32_t mask = request->attr_mask;

	if (mask & IBV_QP_QKEY)
		attributes->qkey = request->qkey;
	if (mask & IBV_QP_PATH_MTU)
		attributes->mtu = ROCE_MIN_MTU << (request->path_mtu - IBV_MTU_256);
	if (mask & IBV_QP_DEST_QPN)
		attributes->peer_qpn = request->dest_qp_num & ROCE_24_BITS;
	if (mask & IBV_QP_RQ_PSN)
		attributes->receive_psn = request->rq_psn & ROCE_24_BITS;
	if (mask & IBV_QP_SQ_PSN)
		attributes->send_psn = request->sq_psn & ROCE_24_BITS;
	if (mask & IBV_QP_ACCESS_FLAGS)
		attributes->rights = remote_rights(request->qp_access_flags);
	if (mask & IBV_QP_TIMEOUT)
		attributes->timeout = request->timeout;
	if (mask & IBV_QP_RETRY_CNT)
		attributes->retry_count = request->retry_cnt;
	if (mask & IBV_QP_RNR_RETRY)
		attributes->rnr_retry = request->rnr_retry;
	if (mask & IBV_QP_MIN_RNR_TIMER)
		attributes->min_rnr_timer = request->min_rnr_timer;
	if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
		attributes->max_rd_atomic = read_limit(request->max_rd_atomic);
	if (mask & IBV_QP_MAX_DEST_RD_ATOMIC)
		attributes->max_dest_rd_atomic = request->max_dest_rd_atomic != 0
							 ? read_limit(request->max_dest_rd_atomic)
							 : 0;
	if (mask & IBV_QP_PATH_MIG_STATE)
		attributes->migration = request->path_mig_state;
}

/* Each connection has a source port of its own, so that switches can spread them. */
static int
take_path(const struct qp *hw, const struct ib_uverbs_qp_dest *dest, uint32_t peer,
	  struct roce_path *path)
{
	uint64_t mixed = (uint64_t)hw->number * peer;
	int ret = address_resolve(hw->port, dest, path);

	if (ret == 0)
		path->source_port = ibv_flow_label_to_udp_sport(
			path->flow_label != 0 ? path->flow_label : mixed ^ mixed >> 20);
	return ret;
}

static void
remember(struct rdma_qp_object *qp, const struct ib_uverbs_modify_qp *request)
{
	if (request->attr_mask & IBV_QP_AV)
		qp->dest = request->dest;
	if (request->attr_mask & IBV_QP_ALT_PATH) {
		qp->alt_dest = request->alt_dest;
		qp->alt_timeout = request->alt_timeout;
	}
	if (request->attr_mask & IBV_QP_ACCESS_FLAGS)
		qp->access_flags = request->qp_access_flags & QP_ACCESS_KNOWN;
}

int
rdma_qp_modify(struct rdma_qp_object *qp, const struct ib_uverbs_modify_qp *given)
{
	struct ib_uverbs_modify_qp kept = *given, *request = &kept;
	struct qp *hw = &qp->hw;
	struct roce_attributes attributes = *roce_qp_attributes(hw->roce);
	enum roce_state from = roce_qp_state(hw->roce);
	uint32_t mask = given->attr_mask & ~ignored_by(qp->created_as.qp_type);
	uint32_t to = mask & IBV_QP_STATE ? request->qp_state : from;
	int ret = 0;

	kept.attr_mask = mask;
	TRACE("QP %#x: from state %u to %u", hw->number, from, to);
	if (!is_allowed(qp->created_as.qp_type, from, to, mask) || !names_what_exists(request))
		return -EINVAL;
	if (from == ROCE_RESET || to == ROCE_RESET)
		attributes =
			(struct roce_attributes){.pkey = ROCE_DEFAULT_PKEY, .mtu = ROCE_MAX_MTU};
	take_numbers(request, &attributes);
	if (mask & IBV_QP_AV)
		ret = take_path(hw, &request->dest, attributes.peer_qpn, &attributes.path);
	if (ret == 0 && (mask & IBV_QP_ALT_PATH))
		ret = take_path(hw, &request->alt_dest, attributes.peer_qpn,
				&attributes.alternate_path);
	if (ret == 0)
		ret = qp_modify(hw, to, &attributes);
	if (ret < 0)
		return ret;
	remember(qp, request);
	if (from != to) {
		qp->draining = to == ROCE_SQD;
		qp->announce_drained =
			(mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && request->en_sqd_async_notify;
	}
	qp->object.failed &= to != ROCE_RESET;
	return 0;
}

void
rdma_qp_query(const struct rdma_qp_object *qp, struct ib_uverbs_query_qp_resp *response)
{
	const struct roce_attributes *attributes = roce_qp_attributes(qp->hw.roce);

	*response = (struct ib_uverbs_query_qp_resp){
		.dest = qp->dest,
		.alt_dest = qp->alt_dest,
		.qkey = attributes->qkey,
		.rq_psn = attributes->receive_psn,
		.sq_psn = attributes->send_psn,
		.dest_qp_num = attributes->peer_qpn,
		.qp_access_flags = qp->access_flags,
		.qp_state = roce_qp_state(qp->hw.roce),
		.path_mtu = attributes->mtu != 0 ? mtu_code(attributes->mtu) : 0,
		.path_mig_state = attributes->migration,
		.sq_draining = qp->draining && roce_qp_state(qp->hw.roce) == ROCE_SQD,
		.max_rd_atomic = attributes->max_rd_atomic,
		.max_dest_rd_atomic = attributes->max_dest_rd_atomic,
		.min_rnr_timer = attributes->min_rnr_timer,
		.timeout = attributes->timeout,
		.retry_cnt = attributes->retry_count,
		.rnr_retry = attributes->rnr_retry,
		.alt_port_num = qp->alt_dest.port_num,
		.alt_timeout = qp->alt_timeout,
	};
}
