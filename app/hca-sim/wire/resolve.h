/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds a GID's MAC in the cases where the kernel need not be asked. */

#ifndef HCA_SIM_WIRE_RESOLVE_H
#define HCA_SIM_WIRE_RESOLVE_H

#include "wire/shared.h"

/* Returns whether the GID is a multicast group, holds its MAC, or belongs to this adapter. */
bool wire_resolve_at_once(const struct wire_shared *shared, unsigned int port,
			  const uint8_t gid[WIRE_GID_LEN], uint8_t mac[WIRE_MAC_LEN]);

#endif /* HCA_SIM_WIRE_RESOLVE_H */
