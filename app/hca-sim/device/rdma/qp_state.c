/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/rdma/qp_state.h"

/* Each device has one port, with one partition. */
#define ONLY_PORT 1
#define ONLY_PKEY_INDEX 0

/* The attributes that each type of QP has. */
enum {
	OF_ALL = QP_PKEY_INDEX | QP_PORT | QP_SQ_PSN | QP_CUR_STATE,
	OF_CONNECTED = OF_ALL | QP_ACCESS_FLAGS | QP_AV | QP_PATH_MTU | QP_DEST_QPN | QP_RQ_PSN |
		       QP_PATH_MIG_STATE,
};

/* The attributes that each change of state sets. */
enum {
	AT_INIT = QP_PKEY_INDEX | QP_PORT | QP_QKEY | QP_ACCESS_FLAGS,
	AT_RTR = QP_AV | QP_PATH_MTU | QP_DEST_QPN | QP_RQ_PSN | QP_OF_RESPONDER,
	WHILE_IDLE = QP_PKEY_INDEX | QP_QKEY | QP_ACCESS_FLAGS,
	WHILE_SENDING =
		QP_CUR_STATE | QP_QKEY | QP_ACCESS_FLAGS | QP_PATH_MIG_STATE | QP_MIN_RNR_TIMER,
};

/*
 * The legal changes of state, apart from those to RESET and ERROR, which take no attribute. Linux
 * has no command that leads to SQD, and allows no alternate path on RoCE.
 */
static const struct transition {
	enum roce_state from;
	enum roce_state to;
	uint32_t required;
	uint32_t optional;
} transitions[] = {
	{ROCE_RESET, ROCE_INIT, AT_INIT, 0},
	{ROCE_INIT, ROCE_INIT, 0, AT_INIT},
	{ROCE_INIT, ROCE_RTR, AT_RTR, WHILE_IDLE},
	{ROCE_RTR, ROCE_RTS, QP_SQ_PSN | QP_OF_REQUESTER, WHILE_SENDING},
	{ROCE_RTS, ROCE_RTS, 0, WHILE_SENDING},
	{ROCE_SQE, ROCE_RTS, 0, QP_CUR_STATE | QP_QKEY | QP_ACCESS_FLAGS},
};

uint32_t
qp_attributes(const struct qp *qp)
{
	if (qp->role == QP_UMR)
		return OF_ALL;
	switch (qp->transport) {
	case ROCE_UD:
		return OF_ALL | QP_QKEY;
	case ROCE_UC:
		return OF_CONNECTED;
	case ROCE_XRC:
		/* An XRC target only responds, and an XRC initiator only requests. */
		return OF_CONNECTED |
		       (qp->xrc_domain != 0 ? QP_OF_RESPONDER | QP_TIMEOUT : QP_OF_REQUESTER);
	default:
		return OF_CONNECTED | QP_OF_REQUESTER | QP_OF_RESPONDER;
	}
}

static const struct transition *
find_transition(const struct qp *qp, uint32_t to)
{
	for (size_t i = 0; i < sizeof(transitions) / sizeof(transitions[0]); i++)
		if (transitions[i].from == roce_qp_state(qp->roce) && transitions[i].to == to)
			return &transitions[i];
	return NULL;
}

uint32_t
qp_required_attributes(const struct qp *qp, enum roce_state to)
{
	const struct transition *transition = find_transition(qp, to);

	return transition != NULL ? transition->required & qp_attributes(qp) : 0;
}

static bool
is_allowed(const struct qp *qp, uint32_t to, uint32_t mask)
{
	const struct transition *transition = find_transition(qp, to);

	mask &= ~(uint32_t)QP_STATE;
	if (to == ROCE_RESET || (to == ROCE_ERROR && roce_qp_state(qp->roce) != ROCE_RESET))
		return mask == 0;
	return transition != NULL && (qp_required_attributes(qp, to) & ~mask) == 0 &&
	       (mask & ~((transition->required | transition->optional) & qp_attributes(qp))) == 0;
}

static bool
is_within_limits(const struct qp_change *change)
{
	const struct roce_attributes *given = &change->attributes;
	uint32_t mask = change->mask;

	return (!(mask & QP_PORT) || change->port == ONLY_PORT) &&
	       (!(mask & QP_PKEY_INDEX) || change->pkey_index == ONLY_PKEY_INDEX) &&
	       (!(mask & QP_PATH_MIG_STATE) || given->migration == ROCE_MIGRATED) &&
	       (!(mask & QP_PATH_MTU) ||
		(given->mtu >= ROCE_MIN_MTU && given->mtu <= ROCE_MAX_MTU)) &&
	       (!(mask & QP_MAX_QP_RD_ATOMIC) || given->max_rd_atomic <= ROCE_MAX_READS) &&
	       (!(mask & QP_MAX_DEST_RD_ATOMIC) || given->max_dest_rd_atomic <= ROCE_MAX_READS);
}

int
qp_check_change(const struct qp *qp, const struct qp_change *change)
{
	return is_allowed(qp, change->state, change->mask) && is_within_limits(change) ? 0
										       : -EINVAL;
}

/* The adapter stores the limit on reads as a logarithm, so 0 becomes 1. Linux rounds up. */
static uint8_t
read_limit(uint8_t wanted)
{
	return wanted <= 1 ? 1 : 1U << (32 - __builtin_clz(wanted - 1));
}

static void
merge(struct roce_attributes *attributes, const struct roce_attributes *given, uint32_t mask)
{
	if (mask & QP_QKEY)
		attributes->qkey = given->qkey;
	if (mask & QP_PATH_MTU)
		attributes->mtu = given->mtu;
	if (mask & QP_DEST_QPN)
		attributes->peer_qpn = given->peer_qpn & ROCE_24_BITS;
	if (mask & QP_RQ_PSN)
		attributes->receive_psn = given->receive_psn & ROCE_24_BITS;
	if (mask & QP_SQ_PSN)
		attributes->send_psn = given->send_psn & ROCE_24_BITS;
	if (mask & QP_ACCESS_FLAGS)
		attributes->rights = given->rights;
	if (mask & QP_TIMEOUT)
		attributes->timeout = given->timeout;
	if (mask & QP_RETRY_CNT)
		attributes->retry_count = given->retry_count;
	if (mask & QP_RNR_RETRY)
		attributes->rnr_retry = given->rnr_retry;
	if (mask & QP_MIN_RNR_TIMER)
		attributes->min_rnr_timer = given->min_rnr_timer;
	if (mask & QP_MAX_QP_RD_ATOMIC)
		attributes->max_rd_atomic = read_limit(given->max_rd_atomic);
	if (mask & QP_MAX_DEST_RD_ATOMIC)
		attributes->max_dest_rd_atomic =
			given->max_dest_rd_atomic != 0 ? read_limit(given->max_dest_rd_atomic) : 0;
	if (mask & QP_AV)
		attributes->path = given->path;
}

int
qp_apply_change(struct qp *qp, const struct qp_change *change)
{
	struct roce_attributes attributes = *roce_qp_attributes(qp->roce);
	enum roce_state from = roce_qp_state(qp->roce);
	int ret = qp_check_change(qp, change);

	if (ret < 0)
		return ret;
	if (from == ROCE_RESET || change->state == ROCE_RESET)
		attributes =
			(struct roce_attributes){.pkey = ROCE_DEFAULT_PKEY, .mtu = ROCE_MAX_MTU};
	merge(&attributes, &change->attributes, change->mask);
	return qp_modify(qp, change->state, &attributes);
}
