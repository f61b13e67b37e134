/* SPDX-License-Identifier: BSD-3-Clause */

/* Header modifications. An entry that names one counts itself in object.users. */

#ifndef HCA_SIM_FIRMWARE_FLOW_MODIFY_HEADER_H
#define HCA_SIM_FIRMWARE_FLOW_MODIFY_HEADER_H

#include "firmware/object.h"

/* The input of ALLOC_MODIFY_HEADER_CONTEXT. */
#define MODIFY_HEADER_TABLE_TYPE FIELD(0x60, 0x8)
#define MODIFY_HEADER_NUM_OF_ACTIONS FIELD(0x78, 0x8)
#define MODIFY_HEADER_ACTIONS FIELD(0x80, 0)

struct fw_modify_header {
	struct fw_object object;
	struct rewrite rewrite;
};

#endif /* HCA_SIM_FIRMWARE_FLOW_MODIFY_HEADER_H */
