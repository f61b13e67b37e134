/* SPDX-License-Identifier: BSD-3-Clause */

/* Noise in every part of a completion on which software must not rely. */

#ifndef HCA_SIM_HOSTILE_H
#define HCA_SIM_HOSTILE_H

#include "device/queues/cq.h"

void hostile_fill(void *bytes, size_t size, uint64_t *random);

/* The byte count of a session's title is the caller's to restore. */
void hostile_disguise(struct cqe *cqe, bool striding, uint64_t *random);

#endif /* HCA_SIM_HOSTILE_H */
