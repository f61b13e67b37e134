/* SPDX-License-Identifier: BSD-3-Clause */

/* The hash over the fields that a TIR selects. */

#ifndef HCA_SIM_RSS_H
#define HCA_SIM_RSS_H

#include "device/packet/headers.h"

#define RSS_KEY_SIZE 40
#define RSS_MAX_INPUT (RSS_KEY_SIZE - 4)

enum rss_field {
	RSS_SRC_IPV4 = 1 << 0,
	RSS_DST_IPV4 = 1 << 1,
	RSS_SRC_IPV6 = 1 << 2,
	RSS_DST_IPV6 = 1 << 3,
	RSS_SRC_PORT_TCP = 1 << 4,
	RSS_DST_PORT_TCP = 1 << 5,
	RSS_SRC_PORT_UDP = 1 << 6,
	RSS_DST_PORT_UDP = 1 << 7,
	RSS_IPSEC_SPI = 1 << 8,
};

enum rss_function {
	RSS_TOEPLITZ,
	RSS_SYMMETRIC_TOEPLITZ, /* Linux's netdev chooses this. */
	RSS_INVERTED_XOR8,
};

struct rss {
	uint64_t fields; /* bits of enum rss_field */
	enum rss_function function;
	/* The hash is linear, so each half byte of input contributes a value known in advance. */
	uint32_t nibbles[2 * RSS_MAX_INPUT][16];
};

struct rss_result {
	uint32_t hash;
	uint8_t type; /* as in the CQE; 0 if nothing was hashed */
};

/* Returns 0, or a negative errno for a choice of fields that the adapter cannot hash. */
int rss_init(struct rss *rss, const uint8_t key[RSS_KEY_SIZE], uint64_t fields);

/* For a command, which can choose more than verbs can, and has no way to mix IP versions. */
void rss_configure(struct rss *rss, enum rss_function function, const uint8_t key[RSS_KEY_SIZE],
		   uint64_t fields);

/* The entry that a hash selects in a table of mask + 1 entries. */
uint32_t rss_index(const struct rss *rss, uint32_t hash, uint32_t mask);

struct rss_result rss_hash(const struct rss *rss, const uint8_t *frame,
			   const struct headers *headers);

#endif /* HCA_SIM_RSS_H */
