/* SPDX-License-Identifier: BSD-3-Clause */

/* Doorbell registers. They are plain memory, so only lock-step can watch them. */

#ifndef HCA_SIM_DOORBELL_H
#define HCA_SIM_DOORBELL_H

#include <stdint.h>

#define UAR_PAGE_SIZE 4096

/* The UAR page of a send queue. The program may have mapped it write-combining or non-cached. */
struct doorbell {
	uint8_t *views[2]; /* the second may be NULL */
};

enum doorbell_finding {
	DOORBELL_RUNG,
	DOORBELL_SILENT,
	DOORBELL_WRONG_VALUE,
};

/* Whether the page has been told about the WQE since doorbell_clear(). */
enum doorbell_finding doorbell_check(const struct doorbell *doorbell, const uint8_t *last_wqe);

void doorbell_clear(const struct doorbell *doorbell);

#endif /* HCA_SIM_DOORBELL_H */
