/* SPDX-License-Identifier: BSD-3-Clause */

/* The states of an RDMA QP: which changes exist, and which attributes each needs or allows. */

#ifndef HCA_SIM_RDMA_QP_STATE_H
#define HCA_SIM_RDMA_QP_STATE_H

#include "device/rdma/qp.h"

/* The attributes, with the names and numbers of enum ibv_qp_attr_mask in rdma-core's verbs.h. */
enum qp_attribute {
	QP_STATE = 1 << 0,
	QP_CUR_STATE = 1 << 1,
	QP_ACCESS_FLAGS = 1 << 3,
	QP_PKEY_INDEX = 1 << 4,
	QP_PORT = 1 << 5,
	QP_QKEY = 1 << 6,
	QP_AV = 1 << 7,
	QP_PATH_MTU = 1 << 8,
	QP_TIMEOUT = 1 << 9,
	QP_RETRY_CNT = 1 << 10,
	QP_RNR_RETRY = 1 << 11,
	QP_RQ_PSN = 1 << 12,
	QP_MAX_QP_RD_ATOMIC = 1 << 13,
	QP_MIN_RNR_TIMER = 1 << 15,
	QP_SQ_PSN = 1 << 16,
	QP_MAX_DEST_RD_ATOMIC = 1 << 17,
	QP_PATH_MIG_STATE = 1 << 18,
	QP_DEST_QPN = 1 << 20,
};

/* The attributes that only a QP of one role has. */
enum {
	QP_OF_REQUESTER = QP_TIMEOUT | QP_RETRY_CNT | QP_RNR_RETRY | QP_MAX_QP_RD_ATOMIC,
	QP_OF_RESPONDER = QP_MAX_DEST_RD_ATOMIC | QP_MIN_RNR_TIMER,
};

/* A command that modifies a QP. Apart from the state, only the fields in the mask count. */
struct qp_change {
	uint32_t mask;	/* bits of enum qp_attribute */
	uint32_t state; /* an enum roce_state, if the command is valid */
	struct roce_attributes attributes;
	uint8_t port;
	uint16_t pkey_index;
};

/* The attributes that a QP of this type has, and those that its move to a state must set. */
uint32_t qp_attributes(const struct qp *qp);
uint32_t qp_required_attributes(const struct qp *qp, enum roce_state to);

/*
 * Returns 0, or -EINVAL if the QP may not change in this way. It does not read the path, so a
 * front end can leave the slow search for its MAC until the change has passed.
 */
int qp_check_change(const struct qp *qp, const struct qp_change *change);

/* Check the change and make it. Returns 0, or a negative errno. */
int qp_apply_change(struct qp *qp, const struct qp_change *change);

#endif /* HCA_SIM_RDMA_QP_STATE_H */
