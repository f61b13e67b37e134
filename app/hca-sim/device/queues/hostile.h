/* SPDX-License-Identifier: BSD-3-Clause */

/* Noise in every part of a completion on which software must not rely. */

#ifndef HCA_SIM_HOSTILE_H
#define HCA_SIM_HOSTILE_H

#include "device/queues/cq.h"

void hostile_fill(void *bytes, size_t size, uint64_t *random);

/*
 * Fill the CQE's unreliable fields with noise. For a session's title, the caller must restore the
 * byte count.
 */
void hostile_disguise(struct cqe *cqe, bool striding, uint64_t *random);

#endif /* HCA_SIM_HOSTILE_H */
