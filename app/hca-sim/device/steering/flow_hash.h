/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A hash table of the values under one mask. It keeps only the words that the mask touches, so a
 * narrow entry is small and quick to compare.
 */

#ifndef HCA_SIM_STEERING_FLOW_HASH_H
#define HCA_SIM_STEERING_FLOW_HASH_H

#include "device/steering/match.h"

/* The last member of what is hashed. flow_hash_key_size() bytes must follow it. */
struct flow_key {
	struct flow_key *next;
	uint64_t hash;
};

struct flow_hash {
	union flow_match mask;
	uint32_t word_count;
	uint8_t places[MATCH_WORDS]; /* of the mask's words that are not 0 */
	uint32_t key_count;
	uint32_t bucket_count; /* a power of 2 */
	struct flow_key **buckets;
};

/* Returns 0 or -ENOMEM. */
int flow_hash_init(struct flow_hash *hash, const union flow_match *mask);
void flow_hash_free(struct flow_hash *hash);

static inline size_t
flow_hash_key_size(const struct flow_hash *hash)
{
	return hash->word_count * sizeof(uint64_t);
}

/* Several keys may have the same value. */
void flow_hash_add(struct flow_hash *hash, struct flow_key *key, const union flow_match *value);
void flow_hash_remove(struct flow_hash *hash, const struct flow_key *key);

/* The first key after `previous`, which may be NULL, that equals the masked value. Else NULL. */
struct flow_key *flow_hash_find(const struct flow_hash *hash, const union flow_match *value,
				const struct flow_key *previous);

#endif /* HCA_SIM_STEERING_FLOW_HASH_H */
