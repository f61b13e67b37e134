/* SPDX-License-Identifier: BSD-3-Clause */

/* Header modification: a list of steps, each of which sets a field or adds to it. */

#ifndef HCA_SIM_STEERING_REWRITE_H
#define HCA_SIM_STEERING_REWRITE_H

#include "device/ifc.h"
#include "device/packet/headers.h"

#define REWRITE_MAX_STEPS 16
/* A step, as commands have it: set_action_in or add_action_in of Linux's mlx5_ifc.h. */
#define REWRITE_STEP_SIZE 8

struct rewrite {
	uint32_t count;
	struct rewrite_step {
		const struct rewritable *field;
		bool adds;
		uint8_t shift;
		uint32_t mask, data; /* before the shift */
	} steps[REWRITE_MAX_STEPS];
};

/* Appends a step, for which there must be room. Returns NULL, or what is wrong with it. */
const char *rewrite_append(struct rewrite *rewrite, struct view step);

/*
 * Changes the outermost headers, and skips a step whose header is missing. The checksums of IPv4,
 * TCP and UDP follow the change, so a wrong one stays wrong.
 */
void rewrite_apply(const struct rewrite *rewrite, uint8_t *frame, const struct headers *headers);

#endif /* HCA_SIM_STEERING_REWRITE_H */
