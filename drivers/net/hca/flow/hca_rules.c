/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "hca_port.h"
#include "hca_queue.h"
#include "flow/hca_queue_set.h"
#include "flow/hca_rules.h"
#include "verbs/hca_fte.h"
#include "verbs/hca_leftover.h"

static int
compare_rules(const void *a, const void *b)
{
	const struct hca_rule *left = a, *right = b;
	int order = (int)left->level - (int)right->level;

	return order != 0 ? order
			  : memcmp((const uint8_t *)&left->match, (const uint8_t *)&right->match,
				   sizeof(left->match));
}

static unsigned int
priority_of(const struct hca_rules *rules, unsigned int level)
{
	return level < rules->gap ? level : level + 1;
}

/* A device that is gone steers nothing, whatever it answers. */
static bool
is_gone(const struct hca_rules *rules)
{
	return hca_port(rules->dev)->removed;
}

static void
discard(struct hca_rules *rules, struct hca_fte *fte)
{
	if (hca_fte_destroy(fte, is_gone(rules)) == 0)
		return;
	SLIST_INSERT_HEAD(&rules->strays, fte, next);
	hca_request_repair(rules->dev->data->port_id);
}

static int
destroy_strays(struct hca_rules *rules, bool force)
{
	while (!SLIST_EMPTY(&rules->strays)) {
		struct hca_fte *rest = SLIST_NEXT(SLIST_FIRST(&rules->strays), next);
		int ret = hca_fte_destroy(SLIST_FIRST(&rules->strays), force);

		if (ret != 0)
			return ret;
		SLIST_FIRST(&rules->strays) = rest;
	}
	return 0;
}

int
hca_rules_sweep(struct hca_rules *rules)
{
	int ret = destroy_strays(rules, is_gone(rules));

	hca_leftovers_sweep(&hca_port(rules->dev)->device, is_gone(rules));
	return ret;
}

static int
build(struct hca_rules *rules, struct hca_rule *rule, unsigned int priority)
{
	int ret = destroy_strays(rules, is_gone(rules));

	if (ret == 0)
		ret = hca_queue_set_resolve(rules, rule->queue_set);
	return ret != 0 ? ret
			: hca_fte_create(rule->queue_set->rqt, &rule->match, &rule->action,
					 priority, &rule->new_fte);
}

/* Destroys the rule's FTE, and puts the one just built, if any, in its place. */
static void
switch_over(struct hca_rules *rules, struct hca_rule *rule)
{
	discard(rules, rule->fte);
	rule->fte = rule->new_fte;
	rule->new_fte = NULL;
	rule->stale = false;
}

/* Builds a level's FTEs anew at this priority. After a failure the old ones all remain. */
static int
rebuild_level(struct hca_rules *rules, unsigned int level, unsigned int priority)
{
	int ret = 0;

	HCA_FOREACH_RULE(rule, rules, level)
		if (ret == 0)
			ret = build(rules, rule, priority);
	HCA_FOREACH_RULE(rule, rules, level) {
		if (ret == 0) {
			switch_over(rules, rule);
		} else {
			discard(rules, rule->new_fte);
			rule->new_fte = NULL;
		}
	}
	return ret;
}

static bool
is_outdated(const struct hca_rules *rules, unsigned int level)
{
	HCA_FOREACH_RULE(rule, rules, level)
		if (rule->stale || rule->fte->rqt != rule->queue_set->rqt)
			return true;
	return false;
}

static int
pass_gap_through(struct hca_rules *rules, unsigned int level)
{
	unsigned int goal = rules->gap <= level ? level + 1 : level;

	while (rules->gap != goal) {
		bool down = rules->gap < goal;
		int ret = rebuild_level(rules, down ? rules->gap : rules->gap - 1, rules->gap);

		if (ret != 0)
			return ret;
		rules->gap = down ? rules->gap + 1 : rules->gap - 1;
	}
	return 0;
}

static int
restore_withdrawn(struct hca_rules *rules, unsigned int level)
{
	HCA_FOREACH_RULE(rule, rules, level) {
		int ret;

		if (rule->fte != NULL)
			continue;
		ret = build(rules, rule, priority_of(rules, level));
		if (ret != 0)
			return ret;
		switch_over(rules, rule);
	}
	return 0;
}

int
hca_rules_refresh(struct hca_rules *rules)
{
	int ret = 0;

	for (unsigned int level = 0; rules->installed && level < HCA_LEVELS && ret == 0; level++) {
		ret = restore_withdrawn(rules, level);
		if (ret == 0 && is_outdated(rules, level))
			ret = pass_gap_through(rules, level);
	}
	return ret != 0 ? ret : hca_rules_sweep(rules);
}

int
hca_rules_install(struct hca_rules *rules)
{
	int ret = 0;

	/* The default rules change most, so the gap starts beside them. */
	rules->gap = HCA_LEVELS;
	rules->installed = true;
	/* Levels that win come first, or for a moment later levels would take their packets. */
	for (unsigned int level = 0; level < HCA_LEVELS && ret == 0; level++)
		ret = rebuild_level(rules, level, priority_of(rules, level));
	return ret;
}

int
hca_rules_uninstall(struct hca_rules *rules)
{
	for (unsigned int level = HCA_LEVELS; level-- > 0;)
		HCA_FOREACH_RULE(rule, rules, level)
			switch_over(rules, rule);
	hca_queue_sets_forget_all(rules);
	rules->installed = false;
	return hca_rules_sweep(rules);
}

void
hca_rules_abandon(struct hca_rules *rules)
{
	(void)hca_rules_uninstall(rules);
	destroy_strays(rules, true);
	hca_leftovers_sweep(&hca_port(rules->dev)->device, true);
}

struct hca_rule *
hca_rule_find(const struct hca_rules *rules, const struct hca_rule *like)
{
	struct hca_rule **found = tfind(like, &rules->rule_tree, compare_rules);

	return found != NULL ? *found : NULL;
}

int
hca_rule_check(const struct hca_rules *rules, const struct hca_rule *like)
{
	if (hca_rule_find(rules, like) != NULL)
		return -EEXIST;
	return rules->counts[like->level] < HCA_FLOWS_PER_PRIORITY ? 0 : -ENOSPC;
}

int
hca_rule_add(struct hca_rules *rules, const struct hca_rule *like, struct hca_rule **added)
{
	struct hca_rule *rule;
	int ret = hca_rule_check(rules, like);

	if (ret != 0)
		return ret;
	rule = calloc(1, sizeof(*rule));
	if (rule == NULL)
		return -ENOMEM;
	rule->level = like->level;
	memcpy(&rule->match, &like->match, sizeof(rule->match));
	rule->is_default = like->is_default;
	hca_rule_redirect(rules, rule, like);
	TAILQ_INSERT_TAIL(&rules->levels[rule->level], rule, next);
	rules->counts[rule->level]++;
	if (tsearch(rule, &rules->rule_tree, compare_rules) == NULL)
		ret = -ENOMEM;
	else if (rules->installed)
		ret = build(rules, rule, priority_of(rules, rule->level));
	if (ret != 0) {
		hca_rule_remove(rules, rule);
		return ret;
	}
	switch_over(rules, rule);
	*added = rule;
	return 0;
}

void
hca_rule_redirect(struct hca_rules *rules, struct hca_rule *rule, const struct hca_rule *like)
{
	rule->stale |= rule->action.hash_fields != like->action.hash_fields;
	rule->action = like->action;
	like->queue_set->refs++;
	hca_queue_set_put(rules, rule->queue_set);
	rule->queue_set = like->queue_set;
}

int
hca_rule_withdraw(struct hca_rules *rules, struct hca_rule *rule)
{
	/* A stray may be an earlier FTE of this rule. */
	int ret = destroy_strays(rules, is_gone(rules));

	if (ret == 0)
		ret = hca_fte_destroy(rule->fte, is_gone(rules));
	if (ret == 0)
		rule->fte = NULL;
	return ret;
}

void
hca_rule_remove(struct hca_rules *rules, struct hca_rule *rule)
{
	switch_over(rules, rule);
	tdelete(rule, &rules->rule_tree, compare_rules);
	TAILQ_REMOVE(&rules->levels[rule->level], rule, next);
	rules->counts[rule->level]--;
	hca_queue_set_put(rules, rule->queue_set);
	free(rule);
}

void
hca_rules_init(struct hca_rules *rules, struct rte_eth_dev *dev)
{
	*rules = (struct hca_rules){.dev = dev};
	for (unsigned int level = 0; level < HCA_LEVELS; level++)
		TAILQ_INIT(&rules->levels[level]);
}

void
hca_rules_fini(struct hca_rules *rules)
{
	for (unsigned int level = 0; level < HCA_LEVELS; level++) {
		HCA_FOREACH_RULE(rule, rules, level)
			hca_rule_remove(rules, rule);
	}
}
