/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "device/steering/flow_hash.h"

#define FIRST_BUCKET_COUNT 4
/* 2^64 over the golden ratio, which spreads near values widely. */
#define MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

int
flow_hash_init(struct flow_hash *hash, const union flow_match *mask)
{
	*hash = (struct flow_hash){.mask = *mask, .bucket_count = FIRST_BUCKET_COUNT};
	for (size_t place = 0; place < MATCH_WORDS; place++)
		if (mask->words[place] != 0)
			hash->places[hash->word_count++] = (uint8_t)place;
	hash->buckets = calloc(hash->bucket_count, sizeof(struct flow_key *));
	return hash->buckets != NULL ? 0 : -ENOMEM;
}

void
flow_hash_free(struct flow_hash *hash)
{
	free(hash->buckets);
}

static uint64_t
masked_word(const struct flow_hash *hash, const union flow_match *value, uint32_t word)
{
	return value->words[hash->places[word]] & hash->mask.words[hash->places[word]];
}

/* A multiplication carries only upwards, so the high half is folded down on both sides of it. */
static uint64_t
hash_of(const struct flow_hash *hash, const union flow_match *value)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < hash->word_count; i++) {
		sum += masked_word(hash, value, i);
		sum = (sum ^ sum >> 32) * MULTIPLIER;
		sum ^= sum >> 32;
	}
	return sum;
}

static struct flow_key **
bucket_of(const struct flow_hash *hash, uint64_t sum)
{
	return &hash->buckets[sum & (hash->bucket_count - 1)];
}

static void
link_key(const struct flow_hash *hash, struct flow_key *key)
{
	struct flow_key **bucket = bucket_of(hash, key->hash);

	key->next = *bucket;
	*bucket = key;
}

/* Without memory the chains grow longer, and all still works. */
static void
grow(struct flow_hash *hash)
{
	const uint32_t old_count = hash->bucket_count;
	struct flow_key **old = hash->buckets;
	struct flow_key **buckets = calloc(2 * (size_t)old_count, sizeof(struct flow_key *));

	if (buckets == NULL)
		return;
	hash->buckets = buckets;
	hash->bucket_count = 2 * old_count;
	for (uint32_t i = 0; i < old_count; i++) {
		for (struct flow_key *key = old[i], *next; key != NULL; key = next) {
			next = key->next;
			link_key(hash, key);
		}
	}
	free(old);
}

void
flow_hash_add(struct flow_hash *hash, struct flow_key *key, const union flow_match *value)
{
	uint64_t *words = (uint64_t *)(key + 1);

	if (++hash->key_count > hash->bucket_count)
		grow(hash);
	for (uint32_t i = 0; i < hash->word_count; i++)
		words[i] = masked_word(hash, value, i);
	key->hash = hash_of(hash, value);
	link_key(hash, key);
}

void
flow_hash_remove(struct flow_hash *hash, const struct flow_key *key)
{
	struct flow_key **place = bucket_of(hash, key->hash);

	while (*place != key)
		place = &(*place)->next;
	*place = key->next;
	hash->key_count--;
}

static bool
is_equal(const struct flow_hash *hash, const struct flow_key *key, const union flow_match *value)
{
	const uint64_t *words = (const uint64_t *)(key + 1);

	for (uint32_t i = 0; i < hash->word_count; i++)
		if (words[i] != masked_word(hash, value, i))
			return false;
	return true;
}

struct flow_key *
flow_hash_find(const struct flow_hash *hash, const union flow_match *value,
	       const struct flow_key *previous)
{
	const uint64_t sum = previous != NULL ? previous->hash : hash_of(hash, value);
	struct flow_key *key = previous != NULL ? previous->next : *bucket_of(hash, sum);

	while (key != NULL && (key->hash != sum || !is_equal(hash, key, value)))
		key = key->next;
	return key;
}
