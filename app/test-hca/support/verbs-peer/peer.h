/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * verbs-peer lets the system tests call libibverbs, on the device that is its argument. It uses
 * neither DPDK nor a vendor's extension, so it also runs on Soft-RoCE. protocol.h describes its
 * requests and replies. Opcodes, flags and statuses are verbs' own numbers. With --lockstep after
 * the device, it steps hca-sim whenever it waits.
 */

#ifndef VERBS_PEER_H
#define VERBS_PEER_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#include "protocol.h"

#define PORT 1
#define MAX_SEGMENTS 4

/* An object may depend on those of the kinds that are listed before its own. */
enum kind {
	KIND_MR,
	KIND_CQ,
	KIND_XRCD,
	KIND_SRQ,
	KIND_QP,
	KIND_MW,
	KIND_AH
};

extern struct ibv_context *context;
extern struct ibv_pd *domain;
extern struct ibv_comp_channel *channel;

/* Answers with a handle for a new object, or returns the error that left it NULL. */
int keep(enum kind kind, void *object, json_t *reply);
/* Handle 0 gives NULL. */
void *find(enum kind kind, int handle);

/* Passes a little time, or steps hca-sim in lock-step. Returns false after the deadline. */
bool wait_more(uint64_t deadline);
uint64_t deadline_in(int milliseconds);

#endif
