/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/report.h"
#include "device/steering/flow_table.h"

/*
 * The groups of a table that have one mask. They share a hash table, since Linux can make thousands
 * of groups with one entry each. So a frame costs one search for each distinct mask.
 */
struct flow_mask {
	LIST_ENTRY(flow_mask) link;
	uint32_t group_count;
	uint32_t needed_headers;
	bool rare;
	struct flow_hash hash;
};

static int refuse(struct flow_refusal *refusal, int error, const char *format, ...) PRINTF_LIKE(3);

static int
refuse(struct flow_refusal *refusal, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(refusal->reason, sizeof(refusal->reason), format, arguments);
	va_end(arguments);
	return error;
}

static int
lack_memory(struct flow_refusal *refusal)
{
	refuse(refusal, -ENOMEM, "the model is out of memory");
	return -ENOMEM;
}

static int
check_room(uint32_t count, unsigned int log_limit, const char *kind, struct flow_refusal *refusal)
{
	if (count >= 1U << log_limit)
		return refuse(refusal, -ENOSPC, "the port has room for only %u flow %s",
			      1U << log_limit, kind);
	return 0;
}

static int
check_level(const struct flow_table *from, const struct flow_table *to,
	    struct flow_refusal *refusal)
{
	if (to != NULL && to->level <= from->level)
		return refuse(refusal, -EINVAL,
			      "a table of level %u can lead only to a higher level, not to %u",
			      from->level, to->level);
	return 0;
}

int
flow_counter_open(struct flow_usage *usage, uint32_t count, struct flow_refusal *refusal)
{
	if (check_room(usage->counters + count - 1, FLOW_LOG_MAX_PORT_COUNTERS, "counters",
		       refusal) < 0)
		return -ENOSPC;
	usage->counters += count;
	return 0;
}

void
flow_counter_close(struct flow_usage *usage, uint32_t count)
{
	usage->counters -= count;
}

int
flow_table_open(struct flow_table *table, struct flow_usage *usage, uint32_t level,
		uint32_t log_size, struct flow_refusal *refusal)
{
	if (level > FLOW_MAX_LEVEL)
		return refuse(refusal, -EINVAL, "level %u exceeds %u", level, FLOW_MAX_LEVEL);
	if (log_size > FLOW_LOG_MAX_TABLE_SIZE)
		return refuse(refusal, -EINVAL, "log_size %u exceeds %u", log_size,
			      FLOW_LOG_MAX_TABLE_SIZE);
	if (check_room(usage->tables, FLOW_LOG_MAX_TABLES, "tables", refusal) < 0)
		return -ENOSPC;
	*table = (struct flow_table){.usage = usage, .level = level, .size = 1U << log_size};
	usage->tables++;
	return 0;
}

int
flow_table_set_miss(struct flow_table *table, struct flow_table *miss, struct flow_refusal *refusal)
{
	const int ret = check_level(table, miss, refusal);

	if (ret == 0)
		table->miss = miss;
	return ret;
}

void
flow_table_close(struct flow_table *table)
{
	table->usage->tables--;
}

struct flow_mask *
flow_table_find_mask(const struct flow_table *table, const union flow_match *mask)
{
	struct flow_mask *found;

	LIST_FOREACH(found, &table->masks, link)
		if (memcmp(found->hash.mask.bytes, mask->bytes, sizeof(mask->bytes)) == 0)
			break;
	return found;
}

static struct flow_mask *
take_mask(struct flow_table *table, const union flow_match *bits)
{
	struct flow_mask *mask = flow_table_find_mask(table, bits);

	if (mask == NULL) {
		mask = calloc(1, sizeof(*mask));
		if (mask == NULL || flow_hash_init(&mask->hash, bits) < 0) {
			free(mask);
			return NULL;
		}
		mask->needed_headers = match_needed_headers(bits);
		mask->rare = match_has_rare(bits);
		table->usage->rare_masks += mask->rare;
		LIST_INSERT_HEAD(&table->masks, mask, link);
	}
	mask->group_count++;
	return mask;
}

static void
release_mask(const struct flow_table *table, struct flow_mask *mask)
{
	if (--mask->group_count != 0)
		return;
	table->usage->rare_masks -= mask->rare;
	LIST_REMOVE(mask, link);
	flow_hash_free(&mask->hash);
	free(mask);
}

/* Ranges that overlap compare as equal. */
static int
compare_groups(const void *left, const void *right)
{
	const struct flow_group *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

int
flow_group_open(struct flow_group *group, struct flow_table *table, uint32_t first, uint32_t last,
		const union flow_match *mask, struct flow_refusal *refusal)
{
	const int unsupported = match_first_bit_outside(mask, match_supported());
	struct flow_group *const *other;

	if (first > last || last >= table->size)
		return refuse(refusal, -EINVAL, "indexes %u to %u are no range in a table of %u",
			      first, last, table->size);
	if (unsupported >= 0)
		return refuse(refusal, -EINVAL, "the model cannot match bit %#x of fte_match_param",
			      unsupported);
	if (check_room(table->usage->groups, FLOW_LOG_MAX_GROUPS, "groups", refusal) < 0)
		return -ENOSPC;
	*group = (struct flow_group){.table = table, .first = first, .last = last};
	other = tfind(group, &table->group_tree, compare_groups);
	if (other != NULL)
		return refuse(refusal, -EEXIST, "indexes %u to %u overlap the group of %u to %u",
			      first, last, (*other)->first, (*other)->last);
	group->mask = take_mask(table, mask);
	if (group->mask == NULL)
		return lack_memory(refusal);
	if (tsearch(group, &table->group_tree, compare_groups) == NULL) {
		release_mask(table, group->mask);
		return lack_memory(refusal);
	}
	table->usage->groups++;
	return 0;
}

void
flow_group_close(struct flow_group *group)
{
	tdelete(group, &group->table->group_tree, compare_groups);
	release_mask(group->table, group->mask);
	group->table->usage->groups--;
}

static int
compare_entries(const void *left, const void *right)
{
	const struct flow_entry *a = left, *b = right;

	return (a->index > b->index) - (a->index < b->index);
}

struct flow_entry *
flow_table_entry_at(const struct flow_table *table, uint32_t index)
{
	const struct flow_entry wanted = {.index = index};
	struct flow_entry *const *found = tfind(&wanted, &table->entry_tree, compare_entries);

	return found != NULL ? *found : NULL;
}

/* The entries with one value, in no order. Start with NULL. */
static struct flow_entry *
next_equal(const struct flow_mask *mask, const union flow_match *value,
	   const struct flow_entry *previous)
{
	struct flow_key *key =
		flow_hash_find(&mask->hash, value, previous != NULL ? &previous->key : NULL);

	return key != NULL ? (void *)((char *)key - offsetof(struct flow_entry, key)) : NULL;
}

struct flow_entry *
flow_mask_find_entry(const struct flow_mask *mask, const union flow_match *value)
{
	struct flow_entry *entry = NULL, *best = NULL;

	while ((entry = next_equal(mask, value, entry)) != NULL)
		if (best == NULL || entry->index < best->index)
			best = entry;
	return best;
}

const struct flow_entry *
flow_table_match(const struct flow_table *table, const struct frame_fields *fields)
{
	const struct flow_entry *best = NULL;
	const struct flow_mask *mask;

	LIST_FOREACH(mask, &table->masks, link) {
		const struct flow_entry *entry;

		if (mask->needed_headers & ~fields->headers)
			continue;
		entry = flow_mask_find_entry(mask, &fields->values);
		if (entry != NULL && (best == NULL || entry->index < best->index))
			best = entry;
	}
	return best;
}

static int
check_actions(const struct flow_table *table, const struct flow_actions *actions,
	      struct flow_refusal *refusal)
{
	if (actions->tir_count + (actions->next != NULL ? 1U : 0U) > FLOW_MAX_DESTINATIONS ||
	    actions->counter_count > FLOW_MAX_COUNTERS)
		return refuse(refusal, -EINVAL,
			      "an entry has at most %u destinations and %u counters",
			      FLOW_MAX_DESTINATIONS, FLOW_MAX_COUNTERS);
	if (actions->decap && !table->may_decap)
		return refuse(refusal, -EINVAL, "only a table with decap_en can decapsulate");
	/* Linux's tc offload refuses this too, since a card's firmware does. */
	if (actions->rewrite != NULL && actions->tir_count == 0 && actions->next == NULL)
		return refuse(refusal, -EINVAL, "an entry that drops cannot modify headers");
	return actions->ignore_level ? 0 : check_level(table, actions->next, refusal);
}

/* Room for a list that changes its length: the old list where that will do. */
static void *
room_for(void *list, size_t old_count, size_t count)
{
	return count <= old_count ? list : calloc(count, sizeof(void *));
}

int
flow_entry_modify(struct flow_entry *entry, const struct flow_actions *actions,
		  struct flow_refusal *refusal)
{
	const struct flow_actions old = entry->actions;
	struct flow_actions copy = *actions;
	const struct flow_actions *unused = &old;
	int ret = check_actions(entry->group->table, actions, refusal);

	if (ret < 0)
		return ret;
	copy.tirs = room_for(old.tirs, old.tir_count, copy.tir_count);
	copy.counters = room_for(old.counters, old.counter_count, copy.counter_count);
	if ((copy.tirs == NULL && copy.tir_count != 0) ||
	    (copy.counters == NULL && copy.counter_count != 0)) {
		unused = &copy;
		ret = lack_memory(refusal);
	} else {
		for (uint16_t i = 0; i < copy.tir_count; i++)
			copy.tirs[i] = actions->tirs[i];
		for (uint16_t i = 0; i < copy.counter_count; i++)
			copy.counters[i] = actions->counters[i];
		entry->actions = copy;
	}
	if (copy.tirs != old.tirs)
		free(unused->tirs);
	if (copy.counters != old.counters)
		free(unused->counters);
	return ret;
}

static int
check_place(const struct flow_group *group, uint32_t index, const union flow_match *value,
	    struct flow_refusal *refusal)
{
	const int outside = match_first_bit_outside(value, &group->mask->hash.mask);
	const struct flow_entry *other = NULL;

	if (index < group->first || index > group->last)
		return refuse(refusal, -EINVAL, "index %u lies outside its group, of %u to %u",
			      index, group->first, group->last);
	if (outside >= 0)
		return refuse(refusal, -EINVAL,
			      "bit %#x of the value lies outside the group's mask", outside);
	if (flow_table_entry_at(group->table, index) != NULL)
		return refuse(refusal, -EEXIST, "index %u already has an entry", index);
	while ((other = next_equal(group->mask, value, other)) != NULL)
		if (other->group == group)
			return refuse(refusal, -EEXIST, "entry %u of the group has the same value",
				      other->index);
	return check_room(group->table->usage->entries, FLOW_LOG_MAX_ENTRIES, "entries", refusal);
}

static void
free_entry(struct flow_entry *entry)
{
	free(entry->actions.tirs);
	free(entry->actions.counters);
	free(entry);
}

int
flow_entry_create(struct flow_group *group, uint32_t index, const union flow_match *value,
		  const struct flow_actions *actions, struct flow_entry **created,
		  struct flow_refusal *refusal)
{
	struct flow_hash *hash = &group->mask->hash;
	struct flow_entry *entry;
	int ret = check_place(group, index, value, refusal);

	if (ret < 0)
		return ret;
	entry = calloc(1, sizeof(*entry) + flow_hash_key_size(hash));
	if (entry == NULL)
		return lack_memory(refusal);
	entry->index = index;
	entry->group = group;
	ret = flow_entry_modify(entry, actions, refusal);
	if (ret == 0 && tsearch(entry, &group->table->entry_tree, compare_entries) == NULL)
		ret = lack_memory(refusal);
	if (ret < 0) {
		free_entry(entry);
		return ret;
	}
	flow_hash_add(hash, &entry->key, value);
	LIST_INSERT_HEAD(&group->entries, entry, link);
	group->table->usage->entries++;
	*created = entry;
	return 0;
}

void
flow_entry_destroy(struct flow_entry *entry)
{
	struct flow_table *table = entry->group->table;

	table->usage->entries--;
	LIST_REMOVE(entry, link);
	flow_hash_remove(&entry->group->mask->hash, &entry->key);
	tdelete(entry, &table->entry_tree, compare_entries);
	free_entry(entry);
}
