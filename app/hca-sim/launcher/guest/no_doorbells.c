/* SPDX-License-Identifier: BSD-3-Clause */

/* Lets hca-sim link while the firmware has no queues. A doorbell then fails the run. */

#include "device/report.h"
#include "firmware/queues/doorbell.h"

__attribute__((weak)) void
fw_doorbell_send(struct function *function, uint32_t uar, const uint8_t bytes[8])
{
	(void)function;
	(void)bytes;
	report("error", "UAR %u rang, but this build's firmware has no queues", uar);
}

__attribute__((weak)) void
fw_doorbell_arm(struct function *function, uint32_t uar, const uint8_t bytes[8])
{
	fw_doorbell_send(function, uar, bytes);
}
