/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow counters: the packets and bytes that flow entries have matched. */

#ifndef HCA_SIM_FIRMWARE_FLOW_COUNTER_H
#define HCA_SIM_FIRMWARE_FLOW_COUNTER_H

#include "firmware/object.h"

struct fw_flow_counter {
	struct fw_object object;
	struct flow_counter counter;
};

#endif /* HCA_SIM_FIRMWARE_FLOW_COUNTER_H */
