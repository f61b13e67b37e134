/* SPDX-License-Identifier: BSD-3-Clause */

/* Send queues. */

#ifndef HCA_SIM_SQ_H
#define HCA_SIM_SQ_H

#include "device/queues/doorbell.h"
#include "device/queues/inflight.h"
#include "device/queues/pacer.h"

struct sq {
	struct queue queue;
	struct doorbell doorbell;
	struct inflight inflight;
	struct pacer pacer;
	uint16_t record;   /* as last read */
	uint16_t producer; /* the end of the WQEs that may be executed */
	bool advanced;	   /* software has posted or rung in this round */
	bool rung;	   /* a trapped doorbell has come since the last round */
	bool rdma;	   /* a queue pair of rdma/ runs it, and keeps only inflight.oldest */
	bool nops_only;	   /* it has no TIS */
	bool error_completed;
	uint8_t rounds_lingered;
	LIST_ENTRY(sq) link;
};

/* Entering the error state flushes the posted WQEs at once. */
void sq_set_state(struct sq *sq, enum queue_state state);

/* A rate of 0 is no limit. Returns 0, or a negative errno if the adapter cannot keep the rate. */
int sq_limit_rate(struct sq *sq, uint32_t kbit_per_second);

/* Returns whether software has posted WQEs since the last call. */
bool sq_read_record(struct sq *sq);

/* Accept the WQEs that the doorbell record announces, without checking the register. */
void sq_trust_record(struct sq *sq);

/*
 * Accept the new WQEs only if software also wrote the doorbell register. If another queue rang on
 * the same page, any value in the register will do.
 */
void sq_check_doorbell(struct sq *sq, bool page_shared);

/* The host has trapped a store of these 8 bytes to the doorbell register of a UAR. */
void sq_ring(struct sq *sq, uint32_t uar, const uint8_t *value);

/* Let WQEs that sq_check_doorbell() held back go, if their doorbell has come since. */
void sq_accept_late_doorbell(struct sq *sq);

/*
 * The steps of reading the next WQE, into WQE_MAX_SIZE bytes: a copy, so that a program that
 * scribbles cannot upset the checks. The first takes one WQEBB. The second checks the WQE's place
 * in the ring and takes the rest, or returns -EINVAL and a violation.
 */
struct wqe_control sq_peek(const struct sq *sq, uint8_t *bytes);
int sq_fetch(const struct sq *sq, uint8_t *bytes, const struct wqe_control *control,
	     struct violation *violation);
void sq_advance(struct sq *sq, const struct wqe_control *control);

/* Execute or flush WQEs up to the producer, as far as the rate limit lets them. Returns how many.
 */
unsigned int sq_run(struct sq *sq);

#endif /* HCA_SIM_SQ_H */
