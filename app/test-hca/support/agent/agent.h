/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * hca-agent lets the system tests call DPDK's public API, on any driver. Its arguments are EAL's.
 * protocol.h describes its requests and replies.
 *
 * To add commands, write a file that ends with a table of them and AGENT_REGISTER(table).
 */

#ifndef AGENT_H
#define AGENT_H

#include <rte_common.h>

#include "protocol.h"

/* The argument of the commands that take nothing but a port. */
uint16_t unpack_port(json_t *args);

/* One of DPDK's functions that name a flag, such as rte_eth_dev_tx_offload_name(). */
typedef const char *(*flag_namer)(uint64_t flag);
uint64_t flags_from_names(json_t *names, flag_namer namer);
json_t *flags_to_names(uint64_t flags, flag_namer namer);

struct rte_mempool *pool_by_name(const char *name);

/* Lets hca-sim, in lock-step mode, do everything that is posted. */
void step_adapter(void);

#endif
