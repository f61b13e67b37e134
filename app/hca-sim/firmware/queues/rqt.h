/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's RQTs: tables of RQs, among which a TIR's hash chooses. */

#ifndef HCA_SIM_FIRMWARE_RQT_H
#define HCA_SIM_FIRMWARE_RQT_H

#include "firmware/queues/tir.h"

struct fw_rqt {
	struct fw_object object;
	LIST_HEAD(, fw_tir) tirs; /* They follow when the size changes. */
	uint32_t size, max_size;
	struct rq *entries[];
};

#endif /* HCA_SIM_FIRMWARE_RQT_H */
