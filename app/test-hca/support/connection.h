/* SPDX-License-Identifier: BSD-3-Clause */

/* Opens a device and connects a queue pair of any type, with libibverbs alone. */

#ifndef TEST_CONNECTION_H
#define TEST_CONNECTION_H

#include <infiniband/verbs.h>

/* Returns NULL and sets errno if there is no such device, or if it cannot be opened. */
struct ibv_context *connection_open_device(const char *name);

/* The attributes, besides the state, that ibv_modify_qp(3) demands on the way up to this state. */
int connection_required(enum ibv_qp_type type, enum ibv_qp_state state);

/*
 * Takes a queue pair through the states from first to last, in the order RESET, INIT, RTR, RTS.
 * Each step uses those of the attributes that it requires. Returns 0 or a negative errno.
 */
int connection_bring_up(struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state first,
			enum ibv_qp_state last);

#endif /* TEST_CONNECTION_H */
