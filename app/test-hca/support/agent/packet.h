/* SPDX-License-Identifier: BSD-3-Clause */

/* Builds mbufs from their descriptions in JSON, and describes mbufs. */

#ifndef AGENT_PACKET_H
#define AGENT_PACKET_H

#include <stdbool.h>

#include <rte_mbuf.h>

#include "agent.h"

enum buffer_kind {
	BUFFER_DIRECT,
	BUFFER_INDIRECT, /* attached to another mbuf */
	BUFFER_FOREIGN,	 /* an external buffer from libc's heap, unknown to DPDK */
	BUFFER_PLACED,	 /* an external buffer at an address that the test chose */
};

struct segment_recipe {
	struct rte_mempool *pool;
	enum buffer_kind buffer;
	void *address;
	uint16_t length;
	uint16_t headroom;
};

struct packet_recipe {
	struct bytes frame;
	struct segment_recipe *segments;
	size_t segment_count;
	uint64_t ol_flags;
	uint64_t tx_offload;
	uint16_t vlan_tci;
	/* The first mbuf gets these values, which a test may make wrong on purpose. */
	uint32_t pkt_len;
	uint16_t nb_segs;
	int stale_next; /* The last segment still links to an mbuf that has been freed. */
};

void packet_recipe_parse(struct packet_recipe *recipe, json_t *packet);
void packet_recipe_free(struct packet_recipe *recipe);
struct rte_mbuf *packet_build(const struct packet_recipe *recipe);
/* Parses a recipe, builds its packet and frees the recipe. */
struct rte_mbuf *packet_from_json(json_t *packet);

json_t *packet_describe(const struct rte_mbuf *packet);
/* True if the mbuf is well formed and holds exactly this frame. */
bool packet_equals(const struct rte_mbuf *packet, const struct bytes *frame);
/* Frees a received packet, with rubbish in every field that the driver must fill next time. */
void packet_spoil_and_free(struct rte_mbuf *packet);

#endif
