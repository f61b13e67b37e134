/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue counters: the sets that RQs and QPs name by counter_set_id, where 0 is none. */

#ifndef HCA_SIM_FIRMWARE_COUNTER_H
#define HCA_SIM_FIRMWARE_COUNTER_H

#include "firmware/object.h"

struct fw_q_counter {
	struct fw_object object;
	uint64_t out_of_buffer; /* of Ethernet RQs */
	struct roce_counters rdma;
};

#endif /* HCA_SIM_FIRMWARE_COUNTER_H */
