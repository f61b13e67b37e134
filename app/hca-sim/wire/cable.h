/* SPDX-License-Identifier: BSD-3-Clause */

/* A frame's way from a port through its cable. The sender's process carries it all the way. */

#ifndef HCA_SIM_WIRE_CABLE_H
#define HCA_SIM_WIRE_CABLE_H

#include "wire/shared.h"

/* The port that receives what this one sends. Not for WIRE_CABLING_TAP. */
static inline unsigned int
wire_far_port(const struct wire_settings *settings, unsigned int port)
{
	return settings->cabling == WIRE_CABLING_CROSS ? port ^ 1 : port;
}

/* The port at the lane's end, or -1 for wireN. */
static inline int
wire_lane_receiver(const struct wire_settings *settings, struct wire_lane lane)
{
	if (lane.from_tap)
		return (int)lane.port;
	return settings->cabling == WIRE_CABLING_TAP ? -1 : (int)wire_far_port(settings, lane.port);
}

/* Deliver a frame to the lane's far end. If the inbox is full, it is dropped and counted. */
void wire_cable_arrive(const struct wire_access *access, struct wire_lane lane, const void *frame,
		       uint32_t length);

/* Like wire_send(). The launcher must not wait, so there a full inbox causes a counted drop. */
int wire_cable_send(const struct wire_access *access, unsigned int port, const void *frame,
		    uint32_t length);

/* Carry a frame from wireN to its port. For the launcher. */
void wire_cable_from_tap(const struct wire_access *access, unsigned int port, const void *frame,
			 uint32_t length);

/* Like wire_loop_back(), for any process that has access to the wire. */
int wire_cable_loop_back(const struct wire_access *access, unsigned int port, const void *frame,
			 uint32_t length);

/* Give a frame to the first open inbox after the one given. Returns whether there is one. */
bool wire_cable_pass_to_program(const struct wire_access *access, unsigned int port,
				unsigned int inbox, const void *frame, uint32_t length);

/* Give a frame to the first open inbox after the one given, or else to the netdev. */
void wire_cable_pass_on(const struct wire_access *access, unsigned int port, unsigned int inbox,
			const void *frame, uint32_t length);

#endif /* HCA_SIM_WIRE_CABLE_H */
