/* SPDX-License-Identifier: BSD-3-Clause */

/* What the handles of rte_flow point to. */

#ifndef HCA_FLOW_HANDLE_H
#define HCA_FLOW_HANDLE_H

#include <sys/queue.h>

#include "flow/action/hca_rss_action.h"
#include "verbs/flow/hca_counter.h"

/* The state of a COUNT action. */
struct hca_tally {
	struct hca_counter *counter; /* or NULL */
	struct hca_counts base;	     /* where the counter stood at its last reset */
};

/* An indirect action. */
struct rte_flow_action_handle {
	enum rte_flow_action_type type; /* COUNT or RSS */
	unsigned int users;
	struct hca_tally tally;
	struct hca_rss_action rss; /* Its pointers lead into the queue set. */
	struct hca_queue_set *queue_set;
	LIST_HEAD(, rte_flow) spread_flows;
};

struct rte_flow {
	TAILQ_ENTRY(rte_flow) next;
	LIST_ENTRY(rte_flow) same_rss;
	struct rte_flow_action_handle *shared_count, *shared_rss;
	struct hca_tally tally; /* for its own COUNT, or for AGE */
	struct hca_age *age;
	struct hca_rewrite *rewrite;
	struct hca_vxlan_port *vxlan_port;
	enum hca_tunnel_use tunnel;
	bool counted;
	unsigned int count;
	struct hca_route *routes[]; /* one for each match of the pattern */
};

static inline struct hca_tally *
hca_flow_tally(struct rte_flow *flow)
{
	return flow->shared_count != NULL ? &flow->shared_count->tally : &flow->tally;
}

/* For the trees that tell our handles from other pointers, which must not be followed. */
static inline int
hca_compare_handles(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

#endif /* HCA_FLOW_HANDLE_H */
