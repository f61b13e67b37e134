/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The port's steering rules, and how they change under traffic.
 *
 * Two flows with one match and one priority both get each frame, and with
 * neither the frame goes astray. So a flow is never replaced in place. Rules
 * stand on levels, one per priority, and one priority is left empty. To
 * replace flows, that gap passes through their level: the level is built anew
 * in the gap, then torn down where it was. Levels keep their order throughout.
 */

#ifndef HCA_RULES_H
#define HCA_RULES_H

#include <sys/queue.h>

#include "verbs/hca_fte.h"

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

/* Queues, and the key that spreads packets over them. Rules share equal ones. */
struct hca_target {
	LIST_ENTRY(hca_target) next;
	unsigned int refs;
	struct hca_fanout *fanout; /* NULL until a flow needs it, and when a ring is replaced */
	unsigned int count;
	uint8_t key[HCA_RSS_KEY_SIZE];
	uint16_t queues[];
};

struct hca_rule {
	unsigned int level;
	struct hca_match match;
	struct hca_action action;
	struct hca_target *target;
	bool is_default;
	bool wanted; /* for hca_filter.c */

	TAILQ_ENTRY(hca_rule) next;
	struct ibv_flow *flow, *new_flow;
	struct hca_fanout *fanout; /* that flow feeds */
	bool stale;		   /* flow has another action */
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
	LIST_HEAD(, hca_target) targets;
	void *rule_tree, *target_tree; /* tsearch() */
	unsigned int gap;
	bool installed;
	struct hca_rq_handle *sink; /* an empty ring, for queues that are not set up */
};

void hca_rules_init(struct hca_rules *rules, struct rte_eth_dev *dev);
void hca_rules_fini(struct hca_rules *rules);

/* hca_target.c */
struct hca_target *hca_target_get(struct hca_rules *rules, const uint16_t *queues,
				  unsigned int count, const uint8_t key[HCA_RSS_KEY_SIZE]);
/* For rules that drop. It outlasts any change to queues or RSS. */
struct hca_target *hca_target_get_none(struct hca_rules *rules);
void hca_target_put(struct hca_rules *rules, struct hca_target *target);
/* Gives the target a fanout to its queues' present rings, if it has none. */
int hca_target_resolve(struct hca_rules *rules, struct hca_target *target);
/* For a queue that has a new ring. Call hca_rules_refresh() next. */
void hca_targets_forget_queue(struct hca_rules *rules, uint16_t queue);
void hca_targets_forget_all(struct hca_rules *rules);

/* These read level and match from like. */
struct hca_rule *hca_rule_find(const struct hca_rules *rules, const struct hca_rule *like);
/* Returns -EEXIST if there is such a rule, and -ENOSPC if its level is full. */
int hca_rule_check(const struct hca_rules *rules, const struct hca_rule *like);
/* Also reads action, target and is_default. */
int hca_rule_add(struct hca_rules *rules, const struct hca_rule *like, struct hca_rule **added);
/* Takes effect at the next hca_rules_refresh(). */
void hca_rule_redirect(struct hca_rules *rules, struct hca_rule *rule, const struct hca_rule *like);
void hca_rule_remove(struct hca_rules *rules, struct hca_rule *rule);

/* Rules outlive a stop, but have flows only while installed. */
int hca_rules_install(struct hca_rules *rules);
void hca_rules_uninstall(struct hca_rules *rules);
/* Replaces the flows that are out of date. After a failure, each is old or new. */
int hca_rules_refresh(struct hca_rules *rules);

#endif /* HCA_RULES_H */
