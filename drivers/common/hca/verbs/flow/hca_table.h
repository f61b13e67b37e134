/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DevX flow tables. A table is a row of indexes, of which the lowest that matches wins. Here it is
 * cut into bands, which act as priorities. Within a band, each mask gets flow groups as it needs.
 * A frame that matches nothing is dropped.
 */

#ifndef HCA_TABLE_H
#define HCA_TABLE_H

#include <sys/queue.h>

#include "verbs/flow/hca_match.h"

#define HCA_TABLE_BANDS 16u
/* One more band follows them, with room for one entry. */
#define HCA_LAST_BAND HCA_TABLE_BANDS

struct hca_device;

struct hca_table {
	struct hca_device *device;
	struct mlx5dv_devx_obj *object;
	uint32_t id;
	uint32_t band_size;
	unsigned int refs;
	void *mask_tree;						 /* tsearch() */
	TAILQ_HEAD(hca_band, hca_flow_group) bands[HCA_TABLE_BANDS + 1]; /* highest index first */
};

/* The place of one entry. It keeps its table alive. */
struct hca_slot {
	struct hca_flow_group *group;
	uint32_t group_id, index;
};

/* Sets the capabilities that concern tables. */
int hca_table_probe(struct hca_device *device);
/* How many entries a band has, in a table of this size or of the largest that the device allows. */
uint32_t hca_table_band_size(const struct hca_device *device, unsigned int log_size);

/* The rank lies below caps.table_ranks. An entry can lead only to a table of a higher rank. */
int hca_table_create(struct hca_device *device, unsigned int rank, unsigned int log_size,
		     struct hca_table **table);
/* Both take NULL. */
struct hca_table *hca_table_get(struct hca_table *table);
void hca_table_put(struct hca_table *table);

/* Finds a free place for the match's mask. Returns -ENOSPC if the band is full. */
int hca_slot_take(struct hca_table *table, unsigned int band, const struct hca_match *match,
		  struct hca_slot *slot);
void hca_slot_give_back(const struct hca_slot *slot);

#endif /* HCA_TABLE_H */
