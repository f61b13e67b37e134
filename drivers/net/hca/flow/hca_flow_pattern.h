/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * From pattern items to matches, exactly or not at all. Patterns that the kernel
 * would take for one match come out as the same bytes, so that duplicates show.
 */

#ifndef HCA_FLOW_PATTERN_H
#define HCA_FLOW_PATTERN_H

#include <rte_flow.h>

#include "verbs/hca_match.h"

/* "Any tag" takes two matches, in the outer and in the inner headers. */
#define HCA_PATTERN_MATCHES 4

/* A packet fits the pattern if it fits one of the matches. None fits two. */
struct hca_pattern {
	struct hca_match matches[HCA_PATTERN_MATCHES];
	unsigned int count;
	bool tunnel;
};

int hca_pattern_parse(const struct rte_flow_item *items, uint32_t tunnels,
		      struct hca_pattern *pattern, struct rte_flow_error *error);

#endif /* HCA_FLOW_PATTERN_H */
