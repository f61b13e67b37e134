/* SPDX-License-Identifier: BSD-3-Clause */

#include "device/report.h"
#include "device/steering/steering.h"

/* Only a loop takes a frame through more entries that ignore levels. */
#define MAX_RETURNS 64

static void
act(const struct flow_actions *actions, struct arrival *arrival,
    void (*deliver)(const struct tir *tir, struct arrival *arrival))
{
	for (uint16_t i = 0; i < actions->counter_count; i++) {
		actions->counters[i]->packets++;
		actions->counters[i]->bytes += arrival->length;
	}
	if (actions->tag != 0)
		arrival->flow_tag = actions->tag;
	for (uint16_t i = 0; i < actions->tir_count; i++)
		deliver(actions->tirs[i], arrival);
}

bool
steering_receive(const struct steering *steering, struct arrival *arrival,
		 void (*deliver)(const struct tir *tir, struct arrival *arrival))
{
	const struct flow_table *table = steering->root;
	struct frame_fields fields;
	unsigned int returns = 0;

	if (table == NULL || arrival->length < ETH_HEADER_SIZE)
		return false;
	match_read_frame(arrival->frame, &arrival->layers, &fields);
	arrival->flow_tag = 0;
	while (table != NULL) {
		const struct flow_entry *entry = flow_table_match(table, &fields);

		if (entry != NULL) {
			act(&entry->actions, arrival, deliver);
			if (entry->actions.ignore_level && ++returns > MAX_RETURNS) {
				report("error",
				       "flow tables form a loop, which a frame never leaves");
				return true;
			}
			table = entry->actions.next;
		} else if (table->miss != NULL) {
			table = table->miss;
		} else {
			return steering->exit != NULL && table != steering->exit;
		}
	}
	return true;
}
