/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "device/report.h"
#include "device/steering/steering.h"

/* Only a loop takes a frame through more entries that ignore levels. */
#define MAX_RETURNS 64

static void
read_fields(const struct steering *steering, const struct arrival *arrival,
	    struct frame_fields *fields)
{
	match_read_frame(arrival->frame, &arrival->layers, fields);
	if (steering->usage.rare_masks != 0)
		match_read_rare(arrival->frame, arrival->length, &arrival->layers, fields);
}

/* The wire's frame is not ours to change. One copy will do, since frames pass one at a time. */
static void
edit(const struct flow_actions *actions, struct arrival *arrival)
{
	static uint8_t copy[WIRE_MAX_FRAME];
	struct layers *layers = &arrival->layers;
	const uint32_t start =
		actions->decap && layers->tunnel != TUNNEL_NONE ? layers->inner_l2 : 0;

	arrival->length -= start;
	arrival->frame = memmove(copy, arrival->frame + start, arrival->length);
	layers_parse(copy, arrival->length, layers);
	if (actions->rewrite == NULL)
		return;
	rewrite_apply(actions->rewrite, copy, &layers->outer);
	layers_parse(copy, arrival->length, layers);
}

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
	if (actions->decap || actions->rewrite != NULL)
		edit(actions, arrival);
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
	read_fields(steering, arrival, &fields);
	arrival->flow_tag = 0;
	for (;;) {
		const struct flow_entry *entry = flow_table_match(table, &fields);

		if (entry == NULL) {
			if (table->miss == NULL)
				return steering->exit != NULL && table != steering->exit;
			table = table->miss;
			continue;
		}
		act(&entry->actions, arrival, deliver);
		table = entry->actions.next;
		if (table == NULL)
			return true;
		if (entry->actions.ignore_level && ++returns > MAX_RETURNS) {
			report("error", "flow tables form a loop, which a frame never leaves");
			return true;
		}
		if (entry->actions.decap || entry->actions.rewrite != NULL)
			read_fields(steering, arrival, &fields);
	}
}
