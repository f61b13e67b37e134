/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * From pattern items to matches, exactly or not at all. Patterns that the adapter
 * would take for one match come out as the same bytes, so that duplicates show.
 */

#ifndef HCA_FLOW_PATTERN_H
#define HCA_FLOW_PATTERN_H

#include <rte_flow.h>

#include "flow/pattern/hca_choice.h"
#include "verbs/flow/hca_match.h"
#include "verbs/flow/hca_match_caps.h"

/* Two ranges of ports take up to 900 matches. */
#define HCA_PATTERN_MAX_MATCHES 4096u
#define HCA_PATTERN_CHOICES 12u

/* A packet fits the pattern if it fits one of its matches. None fits two. */
struct hca_pattern {
	unsigned int count;  /* of matches */
	bool tunnel;	     /* It names a tunnel. */
	uint16_t vxlan_port; /* that the adapter must be told to parse, or 0 */

	/* A match is what all have in common, with one alternative of each choice. */
	struct hca_match common;
	struct hca_choice choices[HCA_PATTERN_CHOICES];
	unsigned int choice_count;
};

/*
 * Features are HCA_MATCH_* bits. With only those of HCA_MATCH_BY_VERBS, verbs can say each match.
 * The error's message lasts until the thread's next call.
 */
int hca_pattern_parse(const struct rte_flow_item *items, uint32_t features,
		      struct hca_pattern *pattern, struct rte_flow_error *error);
/* The index is below the pattern's count. */
void hca_pattern_match(const struct hca_pattern *pattern, unsigned int index,
		       struct hca_match *match);

#endif /* HCA_FLOW_PATTERN_H */
