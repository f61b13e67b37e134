/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's completion queues. */

#ifndef HCA_SIM_FIRMWARE_CQ_H
#define HCA_SIM_FIRMWARE_CQ_H

#include "firmware/queues/ring.h"

#define CQC_SIZE 64

struct fw_cq {
	struct fw_object object;
	struct cq cq;
	struct fw_ring ring;
	uint32_t eqn;
	uint32_t uar;
	uint8_t context[CQC_SIZE];
};

#endif /* HCA_SIM_FIRMWARE_CQ_H */
