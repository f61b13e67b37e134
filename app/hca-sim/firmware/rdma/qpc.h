/* SPDX-License-Identifier: BSD-3-Clause */

/* The QP context, qpc, and the firmware's QP. */

#ifndef HCA_SIM_FIRMWARE_QPC_H
#define HCA_SIM_FIRMWARE_QPC_H

#include "device/rdma/qp.h"
#include "firmware/queues/counter.h"
#include "firmware/queues/ring.h"

/* The commands that create, modify and query a QP all have these. */
#define QP_OPT_PARAM_MASK FIELD(0x80, 0x20)
#define QP_ECE FIELD(0xa0, 0x20)
#define QP_QPC FIELD(0xc0, 0x740)
#define QP_COMMAND_SIZE 272

#define QPC_SIZE 232
#define QPC_STATE FIELD(0x00, 0x04)
#define QPC_ST FIELD(0x08, 0x08)
#define QPC_PM_STATE FIELD(0x13, 0x02)
#define QPC_REQ_E2E_CREDIT_MODE FIELD(0x16, 0x02)
#define QPC_OFFLOAD_TYPE FIELD(0x18, 0x04)
#define QPC_WQ_SIGNATURE FIELD(0x20, 0x01)
#define QPC_PD FIELD(0x28, 0x18)
#define QPC_MTU FIELD(0x40, 0x03)
#define QPC_LOG_RQ_SIZE FIELD(0x49, 0x04)
#define QPC_LOG_RQ_STRIDE FIELD(0x4d, 0x03)
#define QPC_NO_SQ FIELD(0x50, 0x01)
#define QPC_LOG_SQ_SIZE FIELD(0x51, 0x04)
#define QPC_ULP_STATELESS_OFFLOAD_MODE FIELD(0x5c, 0x04)
#define QPC_COUNTER_SET_ID FIELD(0x60, 0x08)
#define QPC_UAR_PAGE FIELD(0x68, 0x18)
#define QPC_USER_INDEX FIELD(0x88, 0x18)
#define QPC_LOG_PAGE_SIZE FIELD(0xa3, 0x05)
#define QPC_REMOTE_QPN FIELD(0xa8, 0x18)
#define QPC_PRIMARY_ADDRESS_PATH FIELD(0xc0, 0x160)
#define QPC_LOG_SRA_MAX FIELD(0x388, 0x03)
#define QPC_RETRY_COUNT FIELD(0x38d, 0x03)
#define QPC_RNR_RETRY FIELD(0x390, 0x03)
#define QPC_NEXT_SEND_PSN FIELD(0x3c8, 0x18)
#define QPC_CQN_SND FIELD(0x3e8, 0x18)
#define QPC_DETH_SQPN FIELD(0x408, 0x18)
#define QPC_LOG_RRA_MAX FIELD(0x488, 0x03)
#define QPC_RRE FIELD(0x490, 0x01)
#define QPC_RWE FIELD(0x491, 0x01)
#define QPC_RAE FIELD(0x492, 0x01)
#define QPC_PAGE_OFFSET FIELD(0x494, 0x06)
#define QPC_CROSS_CHANNEL FIELD(0x49d, 0x03) /* cd_slave_receive, cd_slave_send and cd_master */
#define QPC_MIN_RNR_NAK FIELD(0x4a3, 0x05)
#define QPC_NEXT_RCV_PSN FIELD(0x4a8, 0x18)
#define QPC_XRCD FIELD(0x4c8, 0x18)
#define QPC_CQN_RCV FIELD(0x4e8, 0x18)
#define QPC_DBR_ADDR FIELD(0x500, 0x40)
#define QPC_Q_KEY FIELD(0x540, 0x20)
#define QPC_RQ_TYPE FIELD(0x565, 0x03)
#define QPC_SRQN_RMPN_XRQN FIELD(0x568, 0x18)
#define QPC_HW_SQ_WQEBB_COUNTER FIELD(0x5a0, 0x10)
#define QPC_SW_SQ_WQEBB_COUNTER FIELD(0x5b0, 0x10)
#define QPC_HW_RQ_COUNTER FIELD(0x5c0, 0x20)
#define QPC_CS_RES FIELD(0x638, 0x08)
#define QPC_DBR_UMEM_VALID FIELD(0x683, 0x01)
#define QPC_DBR_UMEM_ID FIELD(0x720, 0x20)

struct fw_qp {
	struct fw_object object;
	struct qp qp;
	struct fw_ring ring;	      /* the RQ, then the SQ */
	struct fw_q_counter *counter; /* from INIT on, if it has one */
	bool open;
	uint8_t created[QPC_SIZE];
	uint8_t context[QPC_SIZE]; /* as the moves since RST have changed it */
};

/* The QP counts in this set from now on, and keeps it from being freed. NULL is none. */
static inline void
fw_qp_count_in(struct fw_qp *qp, struct fw_q_counter *counter)
{
	if (qp->counter != NULL)
		qp->counter->object.users--;
	if (counter != NULL)
		counter->object.users++;
	qp->counter = counter;
	qp->qp.counter_set = counter != NULL ? &counter->rdma : NULL;
}

#endif /* HCA_SIM_FIRMWARE_QPC_H */
