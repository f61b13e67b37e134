/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * hca-rdma-agent is hca-agent with the driver linked in, and with commands for the RDMA part of
 * rte_pmd_hca.h. Numbers are that header's, a handle is the object's address, and an endpoint's
 * record is its bytes. Closing the port destroys the objects.
 */

#ifndef AGENT_RDMA_H
#define AGENT_RDMA_H

#include <rte_pmd_hca.h>

#include "packet.h"

static inline void *
from_handle(json_int_t handle)
{
	return (void *)(uintptr_t)handle;
}

void address_parse(struct rte_pmd_hca_address *address, json_t *fields);

/* What a request points to. */
struct request_parts {
	struct rte_pmd_hca_buffer buffers[RTE_PMD_HCA_MAX_BUFFERS];
	uint8_t inline_data[RTE_PMD_HCA_MAX_INLINE];
	struct rte_pmd_hca_address to;
};

void request_parse(struct rte_pmd_hca_request *request, struct request_parts *parts,
		   json_t *fields);
/* Describes a message, and frees its mbuf. */
json_t *message_describe(const struct rte_pmd_hca_message *message);

#endif
