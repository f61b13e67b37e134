/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The port's steering rules, and how they change under traffic.
 *
 * Two FTEs with the same match and priority both get each frame, and with neither the frame goes
 * astray. So an FTE is never replaced in place. Rules stand on levels, one for each priority, and
 * one priority is left empty. To replace FTEs, that gap passes through their level: the level is
 * built anew in the gap, then torn down where it was. Levels keep their order throughout.
 *
 * An FTE that the adapter refuses to destroy is a stray. It may stand in the gap, so nothing is
 * built until the strays are gone.
 */

#ifndef HCA_RULES_H
#define HCA_RULES_H

#include <sys/queue.h>

#include "flow/hca_queue_set.h"
#include "verbs/hca_fte.h"
#include "verbs/hca_match.h"

#define HCA_LEVELS (HCA_FLOW_PRIORITIES - 1)

/* A hash needs a rule for each kind of packet, and the narrower must win. */
enum hca_depth {
	HCA_DEPTH_L4,
	HCA_DEPTH_L3,
	HCA_DEPTH_L2,
	HCA_DEPTHS,
};

#define HCA_DEFAULT_LEVEL (HCA_LEVELS - HCA_DEPTHS)

struct rte_eth_dev;

struct hca_rule {
	unsigned int level;
	struct hca_match match;
	struct hca_action action;
	struct hca_queue_set *queue_set;
	bool is_default;
	bool wanted; /* The filters still need this default rule. */

	TAILQ_ENTRY(hca_rule) next;
	struct hca_fte *fte, *new_fte;
	bool stale; /* The FTE has an older action. */
};

TAILQ_HEAD(hca_rule_list, hca_rule);

/* The body may remove the rule. */
#define HCA_FOREACH_RULE(rule, rules, level)                                              \
	for (struct hca_rule * following, *(rule) = TAILQ_FIRST(&(rules)->levels[level]); \
	     (rule) != NULL && (following = TAILQ_NEXT(rule, next), true); (rule) = following)

struct hca_rules {
	struct rte_eth_dev *dev;
	struct hca_rule_list levels[HCA_LEVELS];
	unsigned int counts[HCA_LEVELS];
	LIST_HEAD(, hca_queue_set) queue_sets;
	void *rule_tree, *queue_set_tree; /* tsearch() */
	SLIST_HEAD(, hca_fte) strays;
	unsigned int gap;
	bool installed;
	struct hca_rq_handle *sink; /* an empty ring, for queues that are not set up */
};

void hca_rules_init(struct hca_rules *rules, struct rte_eth_dev *dev);
void hca_rules_fini(struct hca_rules *rules);

/* Finding, checking and adding take the level and the match from like. */
struct hca_rule *hca_rule_find(const struct hca_rules *rules, const struct hca_rule *like);
/* Returns -EEXIST if there is such a rule, and -ENOSPC if its level is full. */
int hca_rule_check(const struct hca_rules *rules, const struct hca_rule *like);
/* Also reads action, queue set and is_default. */
int hca_rule_add(struct hca_rules *rules, const struct hca_rule *like, struct hca_rule **added);
/* Takes effect at the next hca_rules_refresh(). */
void hca_rule_redirect(struct hca_rules *rules, struct hca_rule *rule, const struct hca_rule *like);
/* Destroys the rule's FTE, until the next hca_rules_refresh(). After a failure it still stands. */
int hca_rule_withdraw(struct hca_rules *rules, struct hca_rule *rule);
/* Unless the rule is withdrawn, this can leave a stray. */
void hca_rule_remove(struct hca_rules *rules, struct hca_rule *rule);

/* Rules outlive a stop of the port, but have FTEs only while they are installed. */
int hca_rules_install(struct hca_rules *rules);
/* After a failure, strays may still feed the queues. */
int hca_rules_uninstall(struct hca_rules *rules);
/* Tries again what the adapter refused to destroy. It fails if a stray remains. */
int hca_rules_sweep(struct hca_rules *rules);
/* Uninstalls, and lets go of all that the adapter keeps, because closing the device ends it. */
void hca_rules_abandon(struct hca_rules *rules);
/* Replaces the FTEs that are out of date. After a failure, each is either old or new. */
int hca_rules_refresh(struct hca_rules *rules);

#endif /* HCA_RULES_H */
