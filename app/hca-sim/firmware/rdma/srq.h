/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's shared receive queues: RMPs, which serve QPs, and XRC SRQs. */

#ifndef HCA_SIM_FIRMWARE_SRQ_H
#define HCA_SIM_FIRMWARE_SRQ_H

#include "device/rdma/rdma_rq.h"
#include "firmware/queues/ring.h"

#define RMPC_SIZE 240

struct fw_srq {
	struct fw_object object;
	struct rdma_rq rdma_rq;
	struct fw_ring ring;
	bool added;
	uint8_t context[RMPC_SIZE]; /* an rmpc, or the shorter xrc_srqc */
};

#endif /* HCA_SIM_FIRMWARE_SRQ_H */
