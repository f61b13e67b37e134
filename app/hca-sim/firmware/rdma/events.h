/* SPDX-License-Identifier: BSD-3-Clause */

/* The asynchronous events of QPs and SRQs. */

#ifndef HCA_SIM_FIRMWARE_RDMA_EVENTS_H
#define HCA_SIM_FIRMWARE_RDMA_EVENTS_H

#include "firmware/object.h"

/* From enum mlx5_event in Linux's mlx5/device.h. */
enum rdma_event {
	EVENT_COMM_EST = 0x02,
	EVENT_WQ_CATAS_ERROR = 0x05,
	EVENT_WQ_INVAL_REQ_ERROR = 0x10,
	EVENT_WQ_ACCESS_ERROR = 0x11,
	EVENT_SRQ_LAST_WQE = 0x13,
	EVENT_SRQ_RQ_LIMIT = 0x14,
};

/* struct mlx5_eqe_qp_srq. Its queue type stays 0, which is a QP's. */
#define EQE_QP_SRQ_N FIELD(0xc8, 0x18)

static inline void
fw_rdma_raise(const struct fw_object *object, enum rdma_event event)
{
	uint8_t data[EVENT_DATA_SIZE] = {0};

	ifc_set(VIEW_OF(data), EQE_QP_SRQ_N, object->number);
	object->function->host->raise(object->function, event, 0, data);
}

#endif /* HCA_SIM_FIRMWARE_RDMA_EVENTS_H */
