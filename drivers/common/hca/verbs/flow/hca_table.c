/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>

#include "verbs/flow/hca_table.h"
#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/hca_leftover.h"
#include "verbs/hca_verbs.h"

#define CAP_NIC_FLOW_TABLE HCA_IFC(0x1a6, 0x1)
/* In flow_table_properties_nic_receive. */
#define CAP_FT_SUPPORT HCA_IFC(0x200, 0x1)
#define CAP_FLOW_MODIFY_EN HCA_IFC(0x203, 0x1)
#define CAP_IGNORE_FLOW_LEVEL HCA_IFC(0x215, 0x1)
#define CAP_LOG_MAX_FT_SIZE HCA_IFC(0x222, 0x6)
#define CAP_MAX_FT_LEVEL HCA_IFC(0x238, 0x8)

#define CREATE_FLOW_TABLE 0x930
#define TABLE_IN_SIZE 64
#define TABLE_DECAP_EN HCA_IFC(0xc1, 0x1)
#define TABLE_LEVEL HCA_IFC(0xc8, 0x8)
#define TABLE_LOG_SIZE HCA_IFC(0xd8, 0x8)

#define CREATE_FLOW_GROUP 0x933
#define GROUP_IN_SIZE 1024
#define GROUP_TABLE_ID HCA_IFC(0xa8, 0x18)
#define GROUP_START_FLOW_INDEX HCA_IFC(0xe0, 0x20)
#define GROUP_END_FLOW_INDEX HCA_IFC(0x120, 0x20)
#define GROUP_MATCH_CRITERIA_ENABLE HCA_IFC(0x1f8, 0x8)
#define GROUP_MATCH_CRITERIA_AT 0x40

/* The kernel's tables for verbs have the levels below this. */
#define FIRST_LEVEL 34u
/* With less, the port's filters might not fit. */
#define MIN_LOG_SIZE 18u
#define MIN_RANKS 3u

/* A mask's room doubles with each flow group, because the adapter searches them one by one. */
#define FIRST_GROUP_SIZE 16u
#define MAX_GROUP_SIZE 16384u
/* Masks with more bits than this all aim at the middle of their band. */
#define MAX_RANKED_BITS 1024u

struct mask {
	struct {
		uint8_t band;
		uint8_t bits[HCA_MATCH_SIZE];
	} key;
	uint32_t room; /* of all its groups */
	LIST_HEAD(, hca_flow_group) open_groups;
};

struct hca_flow_group {
	TAILQ_ENTRY(hca_flow_group) in_band;
	LIST_ENTRY(hca_flow_group) open;
	struct hca_table *table;
	struct hca_band *band;
	struct mask *mask;
	struct mlx5dv_devx_obj *object;
	uint32_t id, first, size, free_count;
	uint16_t free_offsets[];
};

struct range {
	uint32_t first, size;
	struct hca_flow_group *below; /* the next group towards the band's start, or NULL */
};

int
hca_table_probe(struct hca_device *device)
{
	struct hca_caps *caps = &device->caps;
	uint8_t page[HCA_CAP_PAGE_SIZE];
	int ret;

	if (!caps->devx)
		return 0;
	ret = hca_devx_query_caps(device, HCA_CAP_GENERAL, page);
	if (ret != 0 || !hca_ifc_get(page, CAP_NIC_FLOW_TABLE))
		return ret;
	ret = hca_devx_query_caps(device, HCA_CAP_FLOW_TABLE, page);
	if (ret != 0 || !hca_ifc_get(page, CAP_FT_SUPPORT) ||
	    !hca_ifc_get(page, CAP_FLOW_MODIFY_EN) ||
	    hca_ifc_get(page, CAP_LOG_MAX_FT_SIZE) < MIN_LOG_SIZE ||
	    hca_ifc_get(page, CAP_MAX_FT_LEVEL) < FIRST_LEVEL + MIN_RANKS)
		return ret;
	caps->table_ranks = (uint8_t)(hca_ifc_get(page, CAP_MAX_FT_LEVEL) - FIRST_LEVEL);
	caps->table_log_size = (uint8_t)hca_ifc_get(page, CAP_LOG_MAX_FT_SIZE);
	caps->table_return = hca_ifc_get(page, CAP_IGNORE_FLOW_LEVEL) != 0;
	return 0;
}

uint32_t
hca_table_band_size(const struct hca_device *device, unsigned int log_size)
{
	return ((1u << RTE_MIN(log_size, (unsigned int)device->caps.table_log_size)) - 1) /
	       HCA_TABLE_BANDS;
}

int
hca_table_create(struct hca_device *device, unsigned int rank, unsigned int log_size,
		 struct hca_table **created)
{
	struct hca_table *table = calloc(1, sizeof(*table));
	uint8_t in[TABLE_IN_SIZE] = {0};
	int ret;

	if (table == NULL)
		return -ENOMEM;
	hca_ifc_set(in, HCA_IFC_OPCODE, CREATE_FLOW_TABLE);
	/* The tables of the last rank only drop and hash. */
	hca_ifc_set(in, TABLE_DECAP_EN, device->caps.decap && rank + 1 < device->caps.table_ranks);
	hca_ifc_set(in, TABLE_LEVEL, FIRST_LEVEL + rank);
	hca_ifc_set(in, TABLE_LOG_SIZE,
		    RTE_MIN(log_size, (unsigned int)device->caps.table_log_size));
	ret = hca_devx_create(device, in, sizeof(in), &table->object, &table->id,
			      "create a flow table");
	if (ret != 0) {
		free(table);
		return ret;
	}
	table->device = device;
	table->band_size = hca_table_band_size(device, log_size);
	table->refs = 1;
	for (size_t i = 0; i < RTE_DIM(table->bands); i++)
		TAILQ_INIT(&table->bands[i]);
	*created = table;
	return 0;
}

struct hca_table *
hca_table_get(struct hca_table *table)
{
	if (table != NULL)
		table->refs++;
	return table;
}

void
hca_table_put(struct hca_table *table)
{
	if (table == NULL || --table->refs != 0)
		return;
	hca_leftover_destroy(table->device, hca_devx_destroy, table->object);
	free(table);
}

static int
compare_masks(const void *a, const void *b)
{
	const struct mask *left = a, *right = b;

	return memcmp(&left->key, &right->key, sizeof(left->key));
}

static struct mask *
find_mask(struct hca_table *table, unsigned int band, const struct hca_match *match)
{
	struct mask *mask = calloc(1, sizeof(*mask)), **found;

	if (mask == NULL)
		return NULL;
	mask->key.band = (uint8_t)band;
	memcpy(mask->key.bits, match->mask, sizeof(mask->key.bits));
	found = tsearch(mask, &table->mask_tree, compare_masks);
	if (found == NULL || *found != mask)
		free(mask);
	return found != NULL ? *found : NULL;
}

static void
free_mask_if_unused(struct hca_table *table, struct mask *mask)
{
	if (mask->room != 0)
		return;
	tdelete(mask, &table->mask_tree, compare_masks);
	free(mask);
}

static uint32_t
count_bits(const struct mask *mask)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < sizeof(mask->key.bits); i++)
		bits += (uint32_t)__builtin_popcount(mask->key.bits[i]);
	return bits;
}

/*
 * The more bits a mask has, the earlier it aims, so that a narrow rule wins over a wide one. It
 * takes the nearest gap before its aim, or else behind it. A full band gives a size of 0.
 */
static struct range
find_range(const struct hca_table *table, const struct mask *mask)
{
	const uint32_t band_size = mask->key.band == HCA_LAST_BAND ? 1 : table->band_size;
	const uint32_t start = mask->key.band * table->band_size;
	const uint32_t step = band_size / (2 * MAX_RANKED_BITS);
	const uint32_t bits = count_bits(mask);
	const uint32_t aim = start + band_size - RTE_MIN(bits, MAX_RANKED_BITS) * step;
	const uint32_t least = RTE_MIN(band_size / FIRST_GROUP_SIZE + 1, FIRST_GROUP_SIZE);
	const uint32_t wanted = mask->room > least ? RTE_MIN(mask->room, MAX_GROUP_SIZE) : least;
	struct hca_flow_group *below = TAILQ_FIRST(&table->bands[mask->key.band]);
	struct range range = {0};

	for (uint32_t end = start + band_size;; below = TAILQ_NEXT(below, in_band)) {
		const uint32_t first = below != NULL ? below->first + below->size : start;

		if (first < end && first < aim) {
			end = RTE_MIN(end, aim);
			range.size = RTE_MIN(wanted, end - first);
			return (struct range){end - range.size, range.size, below};
		}
		if (first < end)
			range = (struct range){first, RTE_MIN(wanted, end - first), below};
		if (below == NULL)
			return range;
		end = below->first;
	}
}

static int
open_group(struct hca_table *table, struct mask *mask, uint8_t criteria)
{
	const struct range range = find_range(table, mask);
	uint8_t in[GROUP_IN_SIZE] = {0};
	struct hca_flow_group *group;
	int ret;

	if (range.size == 0)
		return -ENOSPC;
	group = calloc(1, sizeof(*group) + range.size * sizeof(group->free_offsets[0]));
	if (group == NULL)
		return -ENOMEM;
	hca_ifc_set(in, HCA_IFC_OPCODE, CREATE_FLOW_GROUP);
	hca_ifc_set(in, GROUP_TABLE_ID, table->id);
	hca_ifc_set(in, GROUP_START_FLOW_INDEX, range.first);
	hca_ifc_set(in, GROUP_END_FLOW_INDEX, range.first + range.size - 1);
	hca_ifc_set(in, GROUP_MATCH_CRITERIA_ENABLE, criteria);
	memcpy(in + GROUP_MATCH_CRITERIA_AT, mask->key.bits, sizeof(mask->key.bits));
	ret = hca_devx_create(table->device, in, sizeof(in), &group->object, &group->id,
			      "create a flow group");
	if (ret != 0) {
		free(group);
		return ret;
	}
	group->table = hca_table_get(table);
	group->band = &table->bands[mask->key.band];
	group->mask = mask;
	group->first = range.first;
	group->size = group->free_count = range.size;
	for (uint32_t i = 0; i < range.size; i++)
		group->free_offsets[i] = (uint16_t)i;
	if (range.below != NULL)
		TAILQ_INSERT_BEFORE(range.below, group, in_band);
	else
		TAILQ_INSERT_TAIL(group->band, group, in_band);
	LIST_INSERT_HEAD(&mask->open_groups, group, open);
	mask->room += range.size;
	return 0;
}

/* A group that the adapter keeps also keeps its indexes. */
static int
destroy_group(void *object, bool force)
{
	struct hca_flow_group *group = object;
	int ret = hca_devx_destroy(group->object, force);

	if (ret != 0)
		return ret;
	TAILQ_REMOVE(group->band, group, in_band);
	hca_table_put(group->table);
	free(group);
	return 0;
}

int
hca_slot_take(struct hca_table *table, unsigned int band, const struct hca_match *match,
	      struct hca_slot *slot)
{
	struct mask *mask = find_mask(table, band, match);
	struct hca_flow_group *group;

	if (mask == NULL)
		return -ENOMEM;
	if (LIST_EMPTY(&mask->open_groups)) {
		int ret = open_group(table, mask, hca_match_criteria(match));

		if (ret != 0) {
			free_mask_if_unused(table, mask);
			return ret;
		}
	}
	group = LIST_FIRST(&mask->open_groups);
	group->free_count--;
	*slot = (struct hca_slot){group, group->id,
				  group->first + group->free_offsets[group->free_count]};
	if (group->free_count == 0)
		LIST_REMOVE(group, open);
	return 0;
}

void
hca_slot_give_back(const struct hca_slot *slot)
{
	struct hca_flow_group *group = slot->group;

	if (group == NULL)
		return;
	if (group->free_count == 0)
		LIST_INSERT_HEAD(&group->mask->open_groups, group, open);
	group->free_offsets[group->free_count++] = (uint16_t)(slot->index - group->first);
	if (group->free_count != group->size)
		return;
	LIST_REMOVE(group, open);
	group->mask->room -= group->size;
	free_mask_if_unused(group->table, group->mask);
	hca_leftover_destroy(group->table->device, destroy_group, group);
}
