/* SPDX-License-Identifier: BSD-3-Clause */

/* LRO (large receive offload): consecutive TCP segments of one flow reach an RQ as one frame. */

#ifndef HCA_SIM_LRO_H
#define HCA_SIM_LRO_H

#include "device/queues/rq.h"

/* A TIR's settings. All zeros merge nothing. */
struct lro {
	bool ipv4;
	bool ipv6;
	uint32_t max_ip_payload;
};

/* Like rq_receive(), but the frame may be held until lro_flush(), in case the next continues it. */
void lro_receive(const struct lro *lro, struct rq *rq, struct arrival *arrival);

/* The wire has fallen silent, so every session times out. Call this before any object changes. */
void lro_flush(void);

#endif /* HCA_SIM_LRO_H */
