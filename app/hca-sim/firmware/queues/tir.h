/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's TIRs. A flow table entry that names one counts itself in object.users. */

#ifndef HCA_SIM_FIRMWARE_TIR_H
#define HCA_SIM_FIRMWARE_TIR_H

#include "firmware/object.h"

struct fw_tir {
	struct fw_object object;
	struct tir tir;
	struct rss rss;
	struct rq *inline_rq;
	struct fw_rqt *rqt; /* NULL if it has just that RQ */
	LIST_ENTRY(fw_tir) link;
};

#endif /* HCA_SIM_FIRMWARE_TIR_H */
