/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's Ethernet receive queues. */

#ifndef HCA_SIM_FIRMWARE_RQ_H
#define HCA_SIM_FIRMWARE_RQ_H

#include "firmware/queues/counter.h"
#include "firmware/queues/wq.h"

struct fw_rq {
	struct fw_wq wq;
	struct rq rq;
	struct fw_q_counter *counter;
	bool added;
};

#endif /* HCA_SIM_FIRMWARE_RQ_H */
