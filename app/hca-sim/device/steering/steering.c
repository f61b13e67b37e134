/* SPDX-License-Identifier: BSD-3-Clause */

#include <assert.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "device/packet/bytes.h"
#include "device/steering/steering.h"

#define KEY_WORDS (sizeof(union flow_key) / sizeof(uint64_t))
#define OUTER_WORDS (sizeof(struct flow_layer) / sizeof(uint64_t))
#define IPV6_FLOW_LABEL_MASK 0xfffff

static_assert(sizeof(union flow_key) == sizeof(((union flow_key *)0)->words),
	      "words cover the key");

/* The entries of one level that share a mask, so that one search serves them all. */
struct flow_group {
	struct flow_group *next;
	union flow_key mask;
	bool outer_only;
	unsigned int level;
	uint64_t rank; /* within the level */
	void *entries;
};

static int
compare_words(const union flow_key *left, const union flow_key *right, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (left->words[i] != right->words[i])
			return left->words[i] < right->words[i] ? -1 : 1;
	return 0;
}

static int
compare_keys(const void *a, const void *b)
{
	return compare_words(a, b, KEY_WORDS);
}

static int
compare_outer(const void *a, const void *b)
{
	return compare_words(a, b, OUTER_WORDS);
}

static void
apply_mask(union flow_key *result, const union flow_key *key, const union flow_key *mask,
	   size_t count)
{
	for (size_t i = 0; i < count; i++)
		result->words[i] = key->words[i] & mask->words[i];
}

static struct flow_entry *
find_entry(const struct flow_group *group, const union flow_key *key)
{
	struct flow_entry **node;
	union flow_key value;

	/* Most groups ignore tunnels, and need not pay for their fields. */
	if (group->outer_only) {
		apply_mask(&value, key, &group->mask, OUTER_WORDS);
		node = tfind(&value, &group->entries, compare_outer);
	} else {
		apply_mask(&value, key, &group->mask, KEY_WORDS);
		node = tfind(&value, &group->entries, compare_keys);
	}
	return node != NULL ? *node : NULL;
}

/* A card promises no order within a level, so ties follow neither age nor width of mask. */
static uint64_t
scramble(const union flow_key *mask)
{
	uint64_t rank = 0;

	for (size_t i = 0; i < KEY_WORDS; i++) {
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
		compare_keys(&flow->mask, &(union flow_key){.outer = flow->mask.outer}) == 0;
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
	apply_mask(&entry->value, &flow->value, &flow->mask, KEY_WORDS);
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

	if ((flow->receiver == NULL) != (other->receiver == NULL) ||
	    (flow->tag != 0 && flow->tag != entry->tag))
		return -EOPNOTSUPP;
	while (other->receiver != flow->receiver && LIST_NEXT(other, link) != NULL)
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
extract_ip(const uint8_t *ip, const struct headers *headers, struct flow_layer *key)
{
	key->ip_version = headers->ip_version;
	key->protocol = headers->protocol;
	if (headers->ip_version == 4) {
		key->traffic_class = ip[1];
		memcpy(key->source_ip, ip + IPV4_ADDRESSES, 4);
		memcpy(key->destination_ip, ip + IPV4_ADDRESSES + 4, 4);
	} else {
		key->traffic_class = (uint8_t)(load_be16(ip) >> 4);
		key->flow_label = htobe32(load_be32(ip) & IPV6_FLOW_LABEL_MASK);
		memcpy(key->source_ip, ip + IPV6_ADDRESSES, 16);
		memcpy(key->destination_ip, ip + IPV6_ADDRESSES + 16, 16);
	}
}

static void
extract_macs(const uint8_t *ethernet, struct flow_layer *key)
{
	memcpy(key->destination_mac, ethernet, sizeof(key->destination_mac));
	memcpy(key->source_mac, ethernet + sizeof(key->destination_mac), sizeof(key->source_mac));
}

static void
extract_layer(const uint8_t *frame, const struct headers *headers, struct flow_layer *key)
{
	key->ethertype = htobe16(headers->ethertype);
	key->vlan_tci = htobe16(headers->vlan_tci);
	key->tagged = headers->customer_tag;
	if (headers->l3 != 0)
		extract_ip(frame + headers->l3, headers, key);
	if (headers->l4 != 0) {
		key->has_ports = 1;
		key->source_port = htobe16(load_be16(frame + headers->l4));
		key->destination_port = htobe16(load_be16(frame + headers->l4 + 2));
	}
}

static void
extract_tunnel(const uint8_t *frame, const struct layers *layers, union flow_key *key)
{
	if (layers->tunnel == TUNNEL_VXLAN)
		key->vxlan_id = htobe32(layers->tunnel_id);
	else
		key->gre_key = htobe32(layers->tunnel_id);
	key->gre_protocol = htobe16(layers->gre_protocol);
	if (layers->inner_l2 != 0)
		extract_macs(frame + layers->inner_l2, &key->inner);
	extract_layer(frame, &layers->inner, &key->inner);
}

const struct flow_entry *
steering_match(const struct steering *steering, const uint8_t *frame, const struct layers *layers)
{
	union flow_key key = {.words = {0}};

	extract_macs(frame, &key.outer);
	extract_layer(frame, &layers->outer, &key.outer);
	if (layers->tunnel != TUNNEL_NONE)
		extract_tunnel(frame, layers, &key);
	for (const struct flow_group *group = steering->groups; group != NULL;
	     group = group->next) {
		const struct flow_entry *entry = find_entry(group, &key);

		if (entry != NULL)
			return entry;
	}
	return NULL;
}
