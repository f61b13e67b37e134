/* SPDX-License-Identifier: BSD-3-Clause */

/* The doorbell registers of a send queue. The host traps them, or reads them in lock-step. */

#ifndef HCA_SIM_DOORBELL_H
#define HCA_SIM_DOORBELL_H

#include <stdbool.h>
#include <stdint.h>

#define UAR_PAGE_SIZE 4096

/*
 * The UAR page of a send queue. The program may have mapped it write-combining or non-cached, so
 * it has two views. The device only compares the first, to learn which queues share a page.
 */
struct doorbell {
	uint8_t *views[2]; /* the second may be NULL */
	/* The host sees each store and passes it on. Then the views are not used. */
	bool trapped;
	uint32_t uar;
};

enum doorbell_finding {
	DOORBELL_RUNG,
	DOORBELL_SILENT,
	DOORBELL_WRONG_VALUE,
};

#endif /* HCA_SIM_DOORBELL_H */
