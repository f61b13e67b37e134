/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's TIRs. A flow table entry that names one counts itself in object.users. */

#ifndef HCA_SIM_FIRMWARE_TIR_H
#define HCA_SIM_FIRMWARE_TIR_H

#include "firmware/object.h"

#define TIRC_SIZE 240

struct fw_tir {
	struct fw_object object;
	struct tir tir;
	struct rss rss;
	struct rq *inline_rq;
	uint8_t context[TIRC_SIZE];
};

#endif /* HCA_SIM_FIRMWARE_TIR_H */
