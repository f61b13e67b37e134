/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "verbs/flow/autogroup.h"

#define WORD_BITS 64

struct auto_group {
	struct flow_group group;
	TAILQ_ENTRY(auto_group) link;
	uint32_t room;
	uint64_t taken[]; /* a bit for each index */
};

int
auto_table_open(struct auto_table *table, struct flow_usage *usage, uint32_t level,
		uint32_t log_size, uint32_t large_groups, struct flow_refusal *refusal)
{
	table->large_size = (1U << log_size) / (large_groups + 1);
	table->large_groups_left = large_groups;
	TAILQ_INIT(&table->groups);
	return flow_table_open(&table->table, usage, level, log_size, refusal);
}

static struct auto_group *
find_group_with_room(const struct auto_table *table, const union flow_match *bits)
{
	const struct flow_mask *mask = flow_table_find_mask(&table->table, bits);
	struct auto_group *group = NULL;

	if (mask != NULL)
		TAILQ_FOREACH(group, &table->groups, link)
			if (group->room != 0 && group->group.mask == mask)
				break;
	return group;
}

static int
add_group(struct auto_table *table, const union flow_match *mask, struct auto_group **added,
	  struct flow_refusal *refusal)
{
	const uint32_t size = table->large_groups_left != 0 ? table->large_size : 1;
	struct auto_group *group, *after;
	uint32_t first = 0;
	int ret;

	TAILQ_FOREACH(after, &table->groups, link) {
		if (first + size <= after->group.first)
			break;
		first = after->group.last + 1;
	}
	if (first + size > table->table.size)
		return -ENOSPC;
	group = calloc(1, sizeof(*group) + (size / WORD_BITS + 1) * sizeof(group->taken[0]));
	if (group == NULL)
		return -ENOMEM;
	ret = flow_group_open(&group->group, &table->table, first, first + size - 1, mask, refusal);
	if (ret < 0) {
		free(group);
		return ret;
	}
	group->room = size;
	table->large_groups_left -= size == table->large_size;
	if (after != NULL)
		TAILQ_INSERT_BEFORE(after, group, link);
	else
		TAILQ_INSERT_TAIL(&table->groups, group, link);
	*added = group;
	return 0;
}

static void
remove_group_if_empty(struct auto_group *group)
{
	struct auto_table *table = (struct auto_table *)group->group.table;

	if (!LIST_EMPTY(&group->group.entries))
		return;
	table->large_groups_left += group->room == table->large_size;
	TAILQ_REMOVE(&table->groups, group, link);
	flow_group_close(&group->group);
	free(group);
}

static uint32_t
first_free_place(const struct auto_group *group)
{
	uint32_t word = 0;

	while (group->taken[word] == UINT64_MAX)
		word++;
	return word * WORD_BITS + (uint32_t)__builtin_ctzll(~group->taken[word]);
}

int
auto_table_insert(struct auto_table *table, const union flow_match *mask,
		  const union flow_match *value, const struct flow_actions *actions,
		  struct flow_entry **entry, struct flow_refusal *refusal)
{
	struct auto_group *group = find_group_with_room(table, mask);
	int ret = group != NULL ? 0 : add_group(table, mask, &group, refusal);
	uint32_t place;

	if (ret < 0)
		return ret;
	place = first_free_place(group);
	ret = flow_entry_create(&group->group, group->group.first + place, value, actions, entry,
				refusal);
	if (ret < 0) {
		remove_group_if_empty(group);
		return ret;
	}
	group->taken[place / WORD_BITS] |= UINT64_C(1) << place % WORD_BITS;
	group->room--;
	return 0;
}

void
auto_table_delete(struct flow_entry *entry)
{
	struct auto_group *group = (struct auto_group *)entry->group;
	const uint32_t place = entry->index - group->group.first;

	flow_entry_destroy(entry);
	group->taken[place / WORD_BITS] &= ~(UINT64_C(1) << place % WORD_BITS);
	group->room++;
	remove_group_if_empty(group);
}
