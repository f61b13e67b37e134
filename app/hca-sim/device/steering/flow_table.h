/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Flow tables. A table is a row of indexes. A group gives a range of them one mask, and an entry
 * gives one of them a value and actions. The matching entry with the lowest index wins.
 *
 * A frame moves only to tables of higher levels, unless an entry ignores them. Whoever creates an
 * object keeps alive what it names: TIRs, counters, rewrites and other tables.
 */

#ifndef HCA_SIM_STEERING_FLOW_TABLE_H
#define HCA_SIM_STEERING_FLOW_TABLE_H

#include <sys/queue.h>

#include "device/steering/flow_hash.h"
#include "device/steering/rewrite.h"

#define FLOW_MAX_LEVEL 255
#define FLOW_MAX_TAG 0xffffff
#define FLOW_LOG_MAX_TABLE_SIZE 22
/* For one entry: its TIRs and its next table together, and its counters. */
#define FLOW_LOG_MAX_DESTINATIONS 6
#define FLOW_LOG_MAX_COUNTERS 6
#define FLOW_MAX_DESTINATIONS (1U << FLOW_LOG_MAX_DESTINATIONS)
#define FLOW_MAX_COUNTERS (1U << FLOW_LOG_MAX_COUNTERS)
/* For all tables of a port together. */
#define FLOW_LOG_MAX_TABLES 12
#define FLOW_LOG_MAX_GROUPS 17
#define FLOW_LOG_MAX_ENTRIES 20
#define FLOW_LOG_MAX_PORT_COUNTERS 20

struct tir;

struct flow_counter {
	uint64_t packets;
	uint64_t bytes;
};

/* An entry with neither a TIR nor a next table drops the frame. */
struct flow_actions {
	uint32_t tag; /* 0 leaves the frame the tag that it has */
	uint16_t tir_count;
	uint16_t counter_count;
	struct tir **tirs; /* each gets a copy */
	struct flow_counter **counters;
	struct flow_table *next;
	const struct rewrite *rewrite; /* or NULL. It follows the decapsulation. */
	bool decap;
	bool ignore_level; /* of the next table */
};

/* How much of a port's room is taken. */
struct flow_usage {
	uint32_t tables, groups, entries, counters;
	uint32_t rare_masks; /* those for which frames need match_read_rare() */
};

struct flow_table {
	struct flow_usage *usage;
	uint32_t level;
	uint32_t size;
	bool may_decap;		 /* for the creator to set */
	struct flow_table *miss; /* for frames that match nothing, or NULL */
	void *group_tree, *entry_tree;
	LIST_HEAD(, flow_mask) masks;
};

struct flow_group {
	struct flow_table *table;
	struct flow_mask *mask;
	uint32_t first, last;
	LIST_HEAD(, flow_entry) entries;
};

struct flow_entry {
	uint32_t index;
	struct flow_group *group;
	struct flow_actions actions;
	void *owner; /* for the creator */
	LIST_ENTRY(flow_entry) link;
	struct flow_key key;
};

/*
 * A function that takes this returns 0, or else changes nothing, says why, and returns -EINVAL,
 * -EEXIST if the place is taken, -ENOSPC beyond the port's room, or -ENOMEM.
 */
struct flow_refusal {
	char reason[160];
};

/* These take and return the room for counters. */
int flow_counter_open(struct flow_usage *usage, uint32_t count, struct flow_refusal *refusal);
void flow_counter_close(struct flow_usage *usage, uint32_t count);

/* A table or a group must stay in place, and be empty when it is closed. */
int flow_table_open(struct flow_table *table, struct flow_usage *usage, uint32_t level,
		    uint32_t log_size, struct flow_refusal *refusal);
int flow_table_set_miss(struct flow_table *table, struct flow_table *miss,
			struct flow_refusal *refusal);
void flow_table_close(struct flow_table *table);

int flow_group_open(struct flow_group *group, struct flow_table *table, uint32_t first,
		    uint32_t last, const union flow_match *mask, struct flow_refusal *refusal);
void flow_group_close(struct flow_group *group);

/* The entry gets its own copies of the actions' lists. */
int flow_entry_create(struct flow_group *group, uint32_t index, const union flow_match *value,
		      const struct flow_actions *actions, struct flow_entry **created,
		      struct flow_refusal *refusal);
/* Actions whose lists are no longer than before need no memory. */
int flow_entry_modify(struct flow_entry *entry, const struct flow_actions *actions,
		      struct flow_refusal *refusal);
void flow_entry_destroy(struct flow_entry *entry);

/* Each of these returns NULL if there is none. Groups with equal masks share one flow_mask. */
struct flow_mask *flow_table_find_mask(const struct flow_table *table,
				       const union flow_match *mask);
struct flow_entry *flow_mask_find_entry(const struct flow_mask *mask,
					const union flow_match *value);
struct flow_entry *flow_table_entry_at(const struct flow_table *table, uint32_t index);
const struct flow_entry *flow_table_match(const struct flow_table *table,
					  const struct frame_fields *fields);

#endif /* HCA_SIM_STEERING_FLOW_TABLE_H */
