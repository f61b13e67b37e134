/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "device/report.h"
#include "verbs/flow/autogroup.h"
#include "verbs/flow/bypass.h"

/* The figures of Linux's mlx5/fs.c and fs_core.c. The netdev's tables have the levels between. */
#define LOG_TABLE_SIZE 16
#define LARGE_GROUPS 6
#define LEFTOVERS_LEVEL 66

/* A port has all the tables while it has any rule or holder. The first is the root. */
struct bypass {
	struct auto_table tables[BYPASS_TABLES];
	unsigned int holders;
};

static struct bypass *
bypass_of(const struct steering *steering)
{
	return (struct bypass *)steering->root;
}

static struct auto_table *
tables_of(const struct steering *steering)
{
	return bypass_of(steering)->tables;
}

/* Misses skip the empty tables, which Linux would not have. Returns whether there is any rule. */
static bool
chain_tables(struct auto_table *tables)
{
	struct flow_table *next = &tables[BYPASS_LEFTOVERS].table;
	bool used = !auto_table_is_empty(&tables[BYPASS_LEFTOVERS]);
	struct flow_refusal refusal;

	for (int i = BYPASS_LEFTOVERS - 1; i >= 0; i--) {
		flow_table_set_miss(&tables[i].table, next, &refusal);
		if (!auto_table_is_empty(&tables[i])) {
			next = &tables[i].table;
			used = true;
		}
	}
	return used;
}

static void
close_tables(struct bypass *bypass, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		flow_table_close(&bypass->tables[i].table);
	free(bypass);
}

static int
open_tables(struct steering *steering, struct flow_refusal *refusal)
{
	struct bypass *bypass = calloc(1, sizeof(*bypass));
	struct auto_table *tables;

	if (bypass == NULL)
		return -ENOMEM;
	tables = bypass->tables;
	for (unsigned int i = 0; i < BYPASS_TABLES; i++) {
		int ret = auto_table_open(&tables[i], &steering->usage,
					  i == BYPASS_LEFTOVERS ? LEFTOVERS_LEVEL : i,
					  LOG_TABLE_SIZE, LARGE_GROUPS, refusal);

		if (ret < 0) {
			close_tables(bypass, i);
			return ret;
		}
		tables[i].table.may_decap = true;
	}
	steering->root = &tables[0].table;
	steering->exit = &tables[BYPASS_LEFTOVERS].table;
	return 0;
}

static void
update_tables(struct steering *steering)
{
	if (steering->root == NULL || chain_tables(tables_of(steering)) ||
	    bypass_of(steering)->holders != 0)
		return;
	close_tables(bypass_of(steering), BYPASS_TABLES);
	steering->root = NULL;
	steering->exit = NULL;
}

struct flow_table *
bypass_hold(struct steering *steering, unsigned int table)
{
	struct flow_refusal refusal;

	if (steering->root == NULL && open_tables(steering, &refusal) < 0)
		return NULL;
	bypass_of(steering)->holders++;
	update_tables(steering);
	return &tables_of(steering)[table].table;
}

void
bypass_release(struct steering *steering)
{
	bypass_of(steering)->holders--;
	update_tables(steering);
}

/* The lists have one place too many, so that the adapter itself refuses what is too long. */
struct merged_actions {
	struct flow_actions actions;
	struct tir *tirs[FLOW_MAX_DESTINATIONS + 1];
	struct flow_counter *counters[FLOW_MAX_COUNTERS + 1];
};

static void
merge_rule(struct merged_actions *merged, const struct rule *rule)
{
	struct flow_actions *actions = &merged->actions;
	uint16_t tir = 0, counter = 0;

	while (tir < actions->tir_count && merged->tirs[tir] != rule->tir)
		tir++;
	if (rule->tir != NULL && tir == actions->tir_count && tir <= FLOW_MAX_DESTINATIONS)
		merged->tirs[actions->tir_count++] = rule->tir;
	while (counter < actions->counter_count && merged->counters[counter] != rule->counter)
		counter++;
	if (rule->counter != NULL && counter == actions->counter_count &&
	    counter <= FLOW_MAX_COUNTERS)
		merged->counters[actions->counter_count++] = rule->counter;
	if (rule->next != NULL)
		actions->next = rule->next;
}

/* What several rules of an entry name, it has once. They all have the tag and edits of `shared`. */
static const struct flow_actions *
merge_rules(struct merged_actions *merged, const struct rule *first,
	    const struct flow_actions *shared)
{
	merged->actions = (struct flow_actions){.tag = shared->tag,
						.decap = shared->decap,
						.rewrite = shared->rewrite,
						.tirs = merged->tirs,
						.counters = merged->counters};
	for (const struct rule *rule = first; rule != NULL; rule = rule->sibling)
		merge_rule(merged, rule);
	return &merged->actions;
}

static int
join_entry(struct flow_entry *entry, const struct rule_request *request, struct rule *rule,
	   struct flow_refusal *refusal)
{
	const struct flow_actions *old = &entry->actions;
	struct merged_actions merged;

	if (request->drop != (old->tir_count == 0 && old->next == NULL) ||
	    request->decap != old->decap || request->rewrite != old->rewrite ||
	    (request->has_tag && request->tag != old->tag))
		return -EEXIST;
	if (rule->next != NULL && old->next != NULL && rule->next != old->next)
		return -EINVAL;
	rule->entry = entry;
	rule->sibling = entry->owner;
	return flow_entry_modify(entry, merge_rules(&merged, rule, old), refusal);
}

static int
place_rule(struct auto_table *tables, const struct rule_request *request, struct rule *rule,
	   struct flow_refusal *refusal)
{
	struct auto_table *table = &tables[request->table];
	const struct flow_mask *mask = flow_table_find_mask(&table->table, &request->mask);
	struct flow_entry *entry =
		mask != NULL ? flow_mask_find_entry(mask, &request->value) : NULL;
	const struct flow_actions shared = {
		.tag = request->tag, .decap = request->decap, .rewrite = request->rewrite};
	struct merged_actions merged;

	*rule = request->rule;
	if (request->sequel == RULE_GOES_TO_NEXT_TABLE)
		rule->next = &table[1].table;
	else if (request->sequel == RULE_GOES_PAST_BYPASS)
		rule->next = &tables[BYPASS_LEFTOVERS].table;
	if (request->drop != (rule->tir == NULL && rule->next == NULL))
		return -EINVAL;
	if (entry != NULL)
		return join_entry(entry, request, rule, refusal);
	return auto_table_insert(table, &request->mask, &request->value,
				 merge_rules(&merged, rule, &shared), &rule->entry, refusal);
}

int
bypass_add(struct steering *steering, const struct rule_request *request, struct rule *rule)
{
	struct flow_refusal refusal = {""};
	int ret = 0;

	if (request->tag > FLOW_MAX_TAG ||
	    match_first_bit_outside(&request->value, &request->mask) >= 0)
		return -EINVAL;
	if (steering->root == NULL)
		ret = open_tables(steering, &refusal);
	if (ret == 0)
		ret = place_rule(tables_of(steering), request, rule, &refusal);
	if (ret == 0)
		rule->entry->owner = rule;
	update_tables(steering);
	if (refusal.reason[0] == '\0')
		return ret;
	/* Linux would have sent a command, and the firmware would have refused it. */
	report("refused", "a flow rule: %s", refusal.reason);
	return ret == -EINVAL ? ret : -ENOMEM;
}

void
bypass_remove(struct steering *steering, struct rule *rule)
{
	struct flow_entry *entry = rule->entry;
	struct rule *first = entry->owner, **place = &first;
	struct merged_actions merged;
	struct flow_refusal refusal;

	while (*place != rule)
		place = &(*place)->sibling;
	*place = rule->sibling;
	entry->owner = first;
	if (first != NULL)
		flow_entry_modify(entry, merge_rules(&merged, first, &entry->actions), &refusal);
	else
		auto_table_delete(entry);
	update_tables(steering);
}
