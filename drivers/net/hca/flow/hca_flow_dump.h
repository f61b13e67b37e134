/* SPDX-License-Identifier: BSD-3-Clause */

/* Rules as text, for rte_flow_dev_dump() and for a refusal that names another rule. */

#ifndef HCA_FLOW_DUMP_H
#define HCA_FLOW_DUMP_H

#include <stdio.h>

struct hca_rules;
struct rte_flow;

/* Prints the handle, the attributes and the actions, without a newline. */
void hca_flow_describe(FILE *file, const struct rte_flow *flow);
/* Adds what the rule has counted, and a line for each match. */
void hca_flow_dump(FILE *file, struct rte_flow *flow);
/* The same for the routes of the port's filters. */
void hca_filters_dump(FILE *file, const struct hca_rules *rules);

#endif /* HCA_FLOW_DUMP_H */
