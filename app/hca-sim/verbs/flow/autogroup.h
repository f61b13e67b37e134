/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A flow table that makes its own groups, as Linux's do (alloc_auto_flow_group in fs_core.c). The
 * first few are large, and later ones hold one entry. Each takes the first gap that fits it.
 */

#ifndef HCA_SIM_AUTOGROUP_H
#define HCA_SIM_AUTOGROUP_H

#include "device/steering/flow_table.h"

struct auto_table {
	struct flow_table table;
	uint32_t large_size;
	uint32_t large_groups_left;
	TAILQ_HEAD(, auto_group) groups; /* by index */
};

/* These two return what the functions of flow_table.h do. */
int auto_table_open(struct auto_table *table, struct flow_usage *usage, uint32_t level,
		    uint32_t log_size, uint32_t large_groups, struct flow_refusal *refusal);
int auto_table_insert(struct auto_table *table, const union flow_match *mask,
		      const union flow_match *value, const struct flow_actions *actions,
		      struct flow_entry **entry, struct flow_refusal *refusal);

void auto_table_delete(struct flow_entry *entry);

static inline bool
auto_table_is_empty(const struct auto_table *table)
{
	return TAILQ_EMPTY(&table->groups);
}

#endif /* HCA_SIM_AUTOGROUP_H */
