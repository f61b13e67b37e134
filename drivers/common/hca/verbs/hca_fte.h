/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow table entries (FTEs), which verbs calls flows: each has a match and an action. */

#ifndef HCA_FTE_H
#define HCA_FTE_H

#include <stdbool.h>
#include <sys/queue.h>

#include "verbs/hca_action.h"
#include "verbs/hca_counter.h"
#include "verbs/hca_match.h"

/* Among priorities, the lowest number wins. */
#define HCA_FLOW_PRIORITIES 16u
/* The size of the kernel's table for one priority. */
#define HCA_FLOWS_PER_PRIORITY 65536u

struct hca_rqt;

struct hca_fte {
	struct ibv_flow *flow;
	struct hca_rqt *rqt; /* the one that it feeds */
	struct hca_counter *counter;
	SLIST_ENTRY(hca_fte) next; /* for its owner */
};

/* The FTE holds a reference to the RQT. Verbs needs one even for an FTE that drops. */
int hca_fte_create(struct hca_rqt *rqt, const struct hca_match *match,
		   const struct hca_action *action, unsigned int priority, struct hca_fte **fte);
/* After a failure the FTE still stands. Force is for a device that is gone or about to close. */
int hca_fte_destroy(struct hca_fte *fte, bool force);

#endif /* HCA_FTE_H */
