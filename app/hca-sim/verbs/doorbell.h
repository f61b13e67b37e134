/* SPDX-License-Identifier: BSD-3-Clause */

/* Doorbell registers in a process are plain memory, so the device's host has to poll them. */

#ifndef HCA_SIM_VERBS_DOORBELL_H
#define HCA_SIM_VERBS_DOORBELL_H

#include "device/queues/doorbell.h"

/* Whether software has rung a register of the page for this WQE since doorbell_clear(). */
enum doorbell_finding doorbell_check(const struct doorbell *doorbell, const uint8_t *last_wqe);

void doorbell_clear(const struct doorbell *doorbell);

#endif /* HCA_SIM_VERBS_DOORBELL_H */
