/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <netinet/in.h>

#include "device/steering/rss.h"

#define FIELDS_IPV4 (RSS_SRC_IPV4 | RSS_DST_IPV4)
#define FIELDS_IPV6 (RSS_SRC_IPV6 | RSS_DST_IPV6)
#define FIELDS_TCP (RSS_SRC_PORT_TCP | RSS_DST_PORT_TCP)
#define FIELDS_UDP (RSS_SRC_PORT_UDP | RSS_DST_PORT_UDP)
#define FIELDS_SOURCE (RSS_SRC_IPV4 | RSS_SRC_IPV6 | RSS_SRC_PORT_TCP | RSS_SRC_PORT_UDP)

#define MAX_ADDRESS_SIZE 16

enum hash_type {
	HASH_TYPE_IPV4 = 1 << 2,
	HASH_TYPE_IPV6 = 2 << 2,
	HASH_TYPE_TCP = 1 << 6,
	HASH_TYPE_UDP = 2 << 6,
	HASH_TYPE_IPSEC = 3 << 6,
};

struct toeplitz {
	const uint32_t (*next_nibble)[16];
	uint32_t hash;
	bool symmetric;
};

/* The 32 bits of the key that start at the given bit. */
static uint32_t
key_window(const uint8_t *key, unsigned int bit)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < 5; i++)
		bytes = bytes << 8 | key[bit / 8 + i];
	return (uint32_t)(bytes >> (8 - bit % 8));
}

int
rss_init(struct rss *rss, const uint8_t key[RSS_KEY_SIZE], uint64_t fields)
{
	if (fields & ~(uint64_t)(FIELDS_IPV4 | FIELDS_IPV6 | FIELDS_TCP | FIELDS_UDP))
		return -EOPNOTSUPP;
	if (((fields & FIELDS_IPV4) && (fields & FIELDS_IPV6)) ||
	    ((fields & FIELDS_TCP) && (fields & FIELDS_UDP)))
		return -EINVAL;
	rss_configure(rss, RSS_TOEPLITZ, key, fields);
	return 0;
}

void
rss_configure(struct rss *rss, enum rss_function function, const uint8_t key[RSS_KEY_SIZE],
	      uint64_t fields)
{
	*rss = (struct rss){.fields = fields, .function = function};
	for (unsigned int bit = 0; bit < 8 * RSS_MAX_INPUT; bit++) {
		uint32_t window =
			function == RSS_INVERTED_XOR8 ? 0x80U >> bit % 8 : key_window(key, bit);

		for (unsigned int value = 0; value < 16; value++)
			if (value & (8U >> bit % 4))
				rss->nibbles[bit / 4][value] ^= window;
	}
}

/* Linux's mlx5e_calc_indir_rqns() undoes the inversion, by reversing the bits of each index. */
uint32_t
rss_index(const struct rss *rss, uint32_t hash, uint32_t mask)
{
	uint32_t index = 0;

	if (rss->function != RSS_INVERTED_XOR8)
		return hash & mask;
	for (; mask != 0; mask >>= 1, hash >>= 1)
		index = index << 1 | (hash & 1);
	return index;
}

static void
feed(struct toeplitz *state, const uint8_t *data, uint32_t size)
{
	for (uint32_t i = 0; i < size; i++) {
		state->hash ^=
			state->next_nibble[0][data[i] >> 4] ^ state->next_nibble[1][data[i] & 0xf];
		state->next_nibble += 2;
	}
}

/* Hash a pair of addresses or ports. In both, the destination follows the source. */
static void
feed_pair(struct toeplitz *state, uint64_t fields, const uint8_t *source, uint32_t size)
{
	uint8_t mixed[2 * MAX_ADDRESS_SIZE];

	/* Linux's networking/scaling.rst calls this transformation Symmetric-OR-XOR. */
	if (state->symmetric) {
		for (uint32_t i = 0; i < size; i++) {
			mixed[i] = source[i] | source[size + i];
			mixed[size + i] = source[i] ^ source[size + i];
		}
		source = mixed;
	}
	if (fields & FIELDS_SOURCE)
		feed(state, source, size);
	if (fields & ~(uint64_t)FIELDS_SOURCE)
		feed(state, source + size, size);
}

struct rss_result
rss_hash(const struct rss *rss, const uint8_t *frame, const struct headers *headers)
{
	bool ipv4 = headers->ip_version == 4;
	bool tcp = headers->protocol == IPPROTO_TCP;
	uint64_t addresses = rss->fields & (ipv4 ? FIELDS_IPV4 : FIELDS_IPV6);
	uint64_t ports = rss->fields & (tcp ? FIELDS_TCP : FIELDS_UDP);
	struct toeplitz state = {.next_nibble = rss->nibbles,
				 .symmetric = rss->function == RSS_SYMMETRIC_TOEPLITZ};
	uint8_t type = 0;

	if (headers->l3 != 0 && addresses != 0) {
		feed_pair(&state, addresses, frame + headers_addresses(headers),
			  headers_address_size(headers));
		type |= ipv4 ? HASH_TYPE_IPV4 : HASH_TYPE_IPV6;
	}
	if (headers->l4 != 0 && ports != 0) {
		feed_pair(&state, ports, frame + headers->l4, sizeof(uint16_t));
		type |= tcp ? HASH_TYPE_TCP : HASH_TYPE_UDP;
	}
	if ((rss->fields & RSS_IPSEC_SPI) && headers->spi != 0) {
		feed(&state, frame + headers->spi, SPI_SIZE);
		type |= HASH_TYPE_IPSEC;
	}
	return (struct rss_result){.hash = state.hash, .type = type};
}
