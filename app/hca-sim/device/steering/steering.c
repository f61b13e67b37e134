/* SPDX-License-Identifier: BSD-3-Clause */

#include <assert.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "device/packet/bytes.h"
#include "device/steering/steering.h"

#define MATCH_WORDS (sizeof(union flow_match) / sizeof(uint64_t))
#define OUTER_WORDS (sizeof(struct flow_layer) / sizeof(uint64_t))
#define IPV6_FLOW_LABEL_MASK 0xfffff

static_assert(sizeof(union flow_match) == sizeof(((union flow_match *)0)->words),
	      "words cover the fields");

/* The entries of one level that share a mask, so that one search serves them all. */
struct flow_group {
	struct flow_group *next;
	union flow_match mask;
	bool outer_only;
	unsigned int level;
	uint64_t rank; /* within the level */
	void *entries;
};

static int
compare_words(const union flow_match *left, const union flow_match *right, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (left->words[i] != right->words[i])
			return left->words[i] < right->words[i] ? -1 : 1;
	return 0;
}

static int
compare_keys(const void *a, const void *b)
{
	return compare_words(a, b, MATCH_WORDS);
}

static int
compare_outer(const void *a, const void *b)
{
	return compare_words(a, b, OUTER_WORDS);
}

static void
apply_mask(union flow_match *result, const union flow_match *fields, const union flow_match *mask,
	   size_t count)
{
	for (size_t i = 0; i < count; i++)
		result->words[i] = fields->words[i] & mask->words[i];
}

static struct flow_entry *
find_entry(const struct flow_group *group, const union flow_match *fields)
{
	struct flow_entry **node;
	union flow_match value;

	/* Most groups ignore tunnels, and need not pay for their fields. */
	if (group->outer_only) {
		apply_mask(&value, fields, &group->mask, OUTER_WORDS);
		node = tfind(&value, &group->entries, compare_outer);
	} else {
		apply_mask(&value, fields, &group->mask, MATCH_WORDS);
		node = tfind(&value, &group->entries, compare_keys);
	}
	return node != NULL ? *node : NULL;
}

/*
 * A card promises no order among the rules of one level. Ranking by a hash of the mask keeps
 * programs from relying on a rule's age or on the width of its mask.
 */
static uint64_t
scramble(const union flow_match *mask)
{
	uint64_t rank = 0;

	for (size_t i = 0; i < MATCH_WORDS; i++) {
		rank = (rank + mask->words[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
		rank ^= rank >> 29;
	}
	return rank;
}

static struct flow_group *
find_or_add_group(struct steering *steering, const struct flow *flow)
{
	struct flow_group **place = &steering->groups;
	uint64_t rank = scramble(&flow->mask);
	struct flow_group *group;

	for (; (group = *place) != NULL; place = &group->next) {
		if (group->level > flow->level ||
		    (group->level == flow->level && group->rank > rank))
			break;
		if (group->level == flow->level && compare_keys(&group->mask, &flow->mask) == 0)
			return group;
	}
	group = malloc(sizeof(*group));
	if (group == NULL)
		return NULL;
	*group = (struct flow_group){
		.next = *place, .mask = flow->mask, .level = flow->level, .rank = rank};
	group->outer_only =
		compare_keys(&flow->mask, &(union flow_match){.outer = flow->mask.outer}) == 0;
	*place = group;
	return group;
}

static void
remove_group_if_empty(struct steering *steering, struct flow_group *group)
{
	struct flow_group **place = &steering->groups;

	if (group->entries != NULL)
		return;
	while (*place != group)
		place = &(*place)->next;
	*place = group->next;
	free(group);
}

static int
add_entry(struct steering *steering, struct flow_group *group, struct flow *flow)
{
	struct flow_entry *entry;

	if (steering->entry_counts[group->level] == STEERING_ENTRIES_PER_LEVEL)
		return -ENOSPC;
	entry = malloc(sizeof(*entry));
	if (entry == NULL)
		return -ENOMEM;
	*entry = (struct flow_entry){.group = group, .tag = flow->tag};
	apply_mask(&entry->value, &flow->value, &flow->mask, MATCH_WORDS);
	if (tsearch(entry, &group->entries, compare_keys) == NULL) {
		free(entry);
		return -ENOMEM;
	}
	steering->entry_counts[group->level]++;
	flow->entry = entry;
	LIST_INSERT_HEAD(&entry->flows, flow, link);
	return 0;
}

static int
join_entry(struct flow_entry *entry, struct flow *flow)
{
	struct flow *other = LIST_FIRST(&entry->flows);

	if ((flow->tir == NULL) != (other->tir == NULL) ||
	    (flow->tag != 0 && flow->tag != entry->tag))
		return -EOPNOTSUPP;
	while (other->tir != flow->tir && LIST_NEXT(other, link) != NULL)
		other = LIST_NEXT(other, link);
	flow->entry = entry;
	LIST_INSERT_AFTER(other, flow, link);
	return 0;
}

int
steering_add(struct steering *steering, struct flow *flow)
{
	struct flow_group *group = find_or_add_group(steering, flow);
	struct flow_entry *entry;
	int ret;

	if (group == NULL)
		return -ENOMEM;
	entry = find_entry(group, &flow->value);
	ret = entry != NULL ? join_entry(entry, flow) : add_entry(steering, group, flow);
	remove_group_if_empty(steering, group);
	return ret;
}

void
steering_remove(struct steering *steering, struct flow *flow)
{
	struct flow_entry *entry = flow->entry;
	struct flow_group *group = entry->group;

	LIST_REMOVE(flow, link);
	if (!LIST_EMPTY(&entry->flows))
		return;
	steering->entry_counts[group->level]--;
	tdelete(entry, &group->entries, compare_keys);
	free(entry);
	remove_group_if_empty(steering, group);
}

static void
extract_ip(const uint8_t *ip, const struct headers *headers, struct flow_layer *fields)
{
	fields->ip_version = headers->ip_version;
	fields->protocol = headers->protocol;
	if (headers->ip_version == 4) {
		fields->traffic_class = ip[1];
		memcpy(fields->source_ip, ip + IPV4_ADDRESSES, 4);
		memcpy(fields->destination_ip, ip + IPV4_ADDRESSES + 4, 4);
	} else {
		fields->traffic_class = (uint8_t)(load_be16(ip) >> 4);
		fields->flow_label = htobe32(load_be32(ip) & IPV6_FLOW_LABEL_MASK);
		memcpy(fields->source_ip, ip + IPV6_ADDRESSES, 16);
		memcpy(fields->destination_ip, ip + IPV6_ADDRESSES + 16, 16);
	}
}

static void
extract_macs(const uint8_t *ethernet, struct flow_layer *fields)
{
	memcpy(fields->destination_mac, ethernet, sizeof(fields->destination_mac));
	memcpy(fields->source_mac, ethernet + sizeof(fields->destination_mac),
	       sizeof(fields->source_mac));
}

static void
extract_layer(const uint8_t *frame, const struct headers *headers, struct flow_layer *fields)
{
	fields->ethertype = htobe16(headers->ethertype);
	fields->vlan_tci = htobe16(headers->vlan_tci);
	fields->tagged = headers->customer_tag;
	if (headers->l3 != 0)
		extract_ip(frame + headers->l3, headers, fields);
	if (headers->l4 != 0) {
		fields->has_ports = 1;
		fields->source_port = htobe16(load_be16(frame + headers->l4));
		fields->destination_port = htobe16(load_be16(frame + headers->l4 + 2));
	}
}

static void
extract_tunnel(const uint8_t *frame, const struct layers *layers, union flow_match *fields)
{
	if (layers->tunnel == TUNNEL_VXLAN)
		fields->vxlan_id = htobe32(layers->tunnel_id);
	else
		fields->gre_key = htobe32(layers->tunnel_id);
	fields->gre_protocol = htobe16(layers->gre_protocol);
	if (layers->inner_l2 != 0)
		extract_macs(frame + layers->inner_l2, &fields->inner);
	extract_layer(frame, &layers->inner, &fields->inner);
}

const struct flow_entry *
steering_match(const struct steering *steering, const uint8_t *frame, const struct layers *layers)
{
	union flow_match fields = {.words = {0}};

	extract_macs(frame, &fields.outer);
	extract_layer(frame, &layers->outer, &fields.outer);
	if (layers->tunnel != TUNNEL_NONE)
		extract_tunnel(frame, layers, &fields);
	for (const struct flow_group *group = steering->groups; group != NULL;
	     group = group->next) {
		const struct flow_entry *entry = find_entry(group, &fields);

		if (entry != NULL)
			return entry;
	}
	return NULL;
}
