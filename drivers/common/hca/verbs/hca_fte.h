/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow table entries (FTEs), which verbs calls flows: each has a match and an action. */

#ifndef HCA_FTE_H
#define HCA_FTE_H

#include <stdbool.h>

#include "verbs/hca_counter.h"
#include "verbs/hca_match.h"

/* Among priorities, the lowest number wins. */
#define HCA_FLOW_PRIORITIES 16u
/* The size of the kernel's table for one priority. */
#define HCA_FLOWS_PER_PRIORITY 65536u

struct hca_fte;
struct hca_rqt;

struct hca_action {
	uint64_t hash_fields;	     /* HCA_HASH_*; with none, the first queue gets everything */
	struct hca_counter *counter; /* or NULL */
	uint32_t tag;
	bool drop;
};

/* The RQT must outlive the FTE. Verbs needs one even for an FTE that drops. */
int hca_fte_create(struct hca_rqt *rqt, const struct hca_match *match,
		   const struct hca_action *action, unsigned int priority, struct hca_fte **fte);
/* The counter is that of the FTE's action. */
void hca_fte_destroy(struct hca_fte *fte, struct hca_counter *counter);

#endif /* HCA_FTE_H */
