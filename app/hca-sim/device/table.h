/* SPDX-License-Identifier: BSD-3-Clause */

/* A table that gives each pointer a small index, and looks it up in constant time. */

#ifndef HCA_SIM_TABLE_H
#define HCA_SIM_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_slot {
	void *item;
	uint32_t next_free;
};

/* All zeros is an empty table. */
struct table {
	struct table_slot *slots;
	uint32_t capacity;
	uint32_t used;
	uint32_t first_free; /* equals used when there is no gap */
};

/* Returns the item's index, or -ENOMEM. */
int table_add(struct table *table, void *item);

void table_remove(struct table *table, uint32_t index);

static inline void *
table_get(const struct table *table, uint32_t index)
{
	return index < table->used ? table->slots[index].item : NULL;
}

#endif /* HCA_SIM_TABLE_H */
