/* SPDX-License-Identifier: BSD-3-Clause */

/* The registers of a UAR that announce WQEs and arm CQs. */

#ifndef HCA_SIM_FIRMWARE_DOORBELL_H
#define HCA_SIM_FIRMWARE_DOORBELL_H

#include "firmware/object.h"

/*
 * Gives a queue the registers of a UAR. Returns 0, or refuses. The queue does not keep the UAR
 * alive: closing a device, libmlx5 frees its UARs before Linux destroys the queues that are left.
 */
int fw_doorbell_use(struct fw_command *command, uint32_t uar, struct doorbell *doorbell);

/*
 * A front end that traps stores (doorbell.trapped) passes them on here, with their bytes in the
 * order of their addresses. The next round does the work. The first serves SQs and QPs alike.
 */
void fw_doorbell_send(struct function *function, uint32_t uar, const uint8_t bytes[8]);
void fw_doorbell_arm(struct function *function, uint32_t uar, const uint8_t bytes[8]);

#endif /* HCA_SIM_FIRMWARE_DOORBELL_H */
