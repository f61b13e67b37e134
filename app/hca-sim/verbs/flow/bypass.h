/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The flow tables that Linux keeps for programs' rules, which it calls the bypass and leftovers
 * namespaces. They form one chain from the root. What misses them all goes to the netdev.
 */

#ifndef HCA_SIM_BYPASS_H
#define HCA_SIM_BYPASS_H

#include "device/steering/steering.h"

#define BYPASS_PRIORITIES 16

/* Each priority has two tables. The first is for rules that let the frame go on. */
#define BYPASS_TABLE(priority, traps) (2 * (priority) + ((traps) ? 1 : 0))

enum {
	BYPASS_MULTICAST = 2 * BYPASS_PRIORITIES,
	BYPASS_LEFTOVERS,
	BYPASS_TABLES,
};

enum rule_sequel {
	RULE_ENDS,
	RULE_GOES_TO_NEXT_TABLE,
	RULE_GOES_PAST_BYPASS,
};

/* What a rule adds to its entry. Rules with the same table, mask and value share one. */
struct rule {
	struct tir *tir;	      /* or NULL */
	struct flow_table *next;      /* or NULL */
	struct flow_counter *counter; /* or NULL */

	/* Set by bypass_add(). */
	struct flow_entry *entry;
	struct rule *sibling;
};

struct rule_request {
	unsigned int table;
	union flow_match mask, value;
	struct rule rule;
	enum rule_sequel sequel;
	bool drop; /* Exactly the rules with no TIR, next table or sequel must say so. */
	bool decap;
	const struct rewrite *rewrite; /* or NULL */
	bool has_tag;
	uint32_t tag;
};

/* Returns 0, or Linux's error. The rule must stay in place until it is removed. */
int bypass_add(struct steering *steering, const struct rule_request *request, struct rule *rule);
void bypass_remove(struct steering *steering, struct rule *rule);

/* Keeps the table in place, even without rules, until it is released. Returns NULL for no room. */
struct flow_table *bypass_hold(struct steering *steering, unsigned int table);
void bypass_release(struct steering *steering);

#endif /* HCA_SIM_BYPASS_H */
