/* SPDX-License-Identifier: BSD-3-Clause */

/* What a faulty cable does to frames: lose, duplicate, reorder and garble. */

#ifndef HCA_SIM_WIRE_FAULTS_H
#define HCA_SIM_WIRE_FAULTS_H

#include "wire/shared.h"

/*
 * A frame in a faulty cable asks for this much spare room in the inbox. It covers a duplicate and a
 * held frame, even if other processes write meanwhile.
 */
#define WIRE_FAULTS_ROOM (16 * WIRE_MAX_PORT_FRAME)

/* Whether the frame has to go through wire_faults_carry(). */
static inline bool
wire_faults_concern(const struct wire_shared *shared, struct wire_lane lane, uint32_t length)
{
	return (shared->plan.waiting[INJECT_AT_CABLE] != 0 ||
		shared->junctions[lane.port].held[lane.from_tap].length != 0) &&
	       length <= WIRE_MAX_PORT_FRAME;
}

/* Carry a frame to the lane's end, applying the cable fault that is due on it, if any. */
void wire_faults_carry(const struct wire_access *access, struct wire_lane lane, const void *frame,
		       uint32_t length);

/* Deliver the frames that still wait to be overtaken: all, or those whose time is over. */
void wire_faults_release_all(const struct wire_access *access);
void wire_faults_release_overdue(const struct wire_access *access);

#endif /* HCA_SIM_WIRE_FAULTS_H */
