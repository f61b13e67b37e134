/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "device/steering/tir.h"

int
rqt_size(uint32_t log_size)
{
	return log_size <= MODEL_MAX_LOG_RQT_SIZE ? 1 << log_size : -EINVAL;
}

int
tir_check_hash(uint64_t fields, bool inner, bool tunnel_offloads, uint32_t rqt_entries)
{
	if (inner && !tunnel_offloads)
		return -EOPNOTSUPP;
	/* A TIR that hashes nothing would never reach a second entry. */
	return fields == 0 && !inner && rqt_entries != 1 ? -EINVAL : 0;
}

static struct rss_result
hash(const struct tir *tir, const struct arrival *arrival)
{
	const struct layers *layers = &arrival->layers;

	if (tir->rss == NULL || (tir->hash_inner && layers->tunnel == TUNNEL_NONE))
		return (struct rss_result){0};
	return rss_hash(tir->rss, arrival->frame,
			tir->hash_inner ? &layers->inner : &layers->outer);
}

void
tir_receive(const struct tir *tir, struct arrival *arrival)
{
	uint32_t index = 0;

	arrival->rss = hash(tir, arrival);
	if (tir->rss != NULL)
		index = rss_index(tir->rss, arrival->rss.hash, tir->rqt_mask);
	arrival->tunnel_offloads = tir->tunnel_offloads;
	lro_receive(&tir->lro, tir->rqt[index], arrival);
}
