/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Checking a packet's headers against its requests takes hundreds of instructions, but the packets
 * of a queue come in few shapes. So the queue remembers the plans for the last few, each with the
 * header bits that it depended on. Any packet that agrees in those bits gets the same plan.
 */

#ifndef HCA_TX_SHAPE_H
#define HCA_TX_SHAPE_H

#include <string.h>

#include "tx/hca_txq.h"

struct hca_tx_plan;

/* Headers are compared and copied in pieces of this size. */
typedef uint64_t hca_chunk __attribute__((vector_size(HCA_TX_CHUNK), aligned(1)));

#define HCA_CHUNK_AT(bytes, offset) (*(hca_chunk *)((uintptr_t)(bytes) + (offset)))

/* The instruction set's file may define these two better. */
#ifndef HCA_CHUNK_ANY
#define HCA_CHUNK_ANY(chunk) (((chunk)[0] | (chunk)[1] | (chunk)[2] | (chunk)[3]) != 0)
#define HCA_CHUNK_LOAD(bytes, offset) HCA_CHUNK_AT(bytes, offset)
#endif

/* Copies at least one chunk. The last chunk overlaps the others, and ends where the data does. */
static __rte_always_inline void
hca_copy_chunks(uint8_t *to, const uint8_t *from, size_t len)
{
	const size_t last = len - sizeof(hca_chunk);

	HCA_CHUNK_AT(to, 0) = HCA_CHUNK_AT(from, 0);
	HCA_CHUNK_AT(to, last) = HCA_CHUNK_AT(from, last);
#pragma GCC unroll 1
	for (size_t at = sizeof(hca_chunk); at < last; at += sizeof(hca_chunk))
		HCA_CHUNK_AT(to, at) = HCA_CHUNK_AT(from, at);
}

/* Whether the mbuf's header lengths are the shape's. Only then may its headers be compared. */
static __rte_always_inline bool
hca_tx_has_lengths(const struct rte_mbuf *m, const struct hca_tx_shape *shape)
{
	return likely((m->tx_offload & shape->lengths_mask) == shape->lengths) &&
	       likely(m->data_len >= shape->pattern_len);
}

static __rte_always_inline bool
hca_tx_asks_like(const struct rte_mbuf *m, const struct hca_tx_shape *shape, bool has_pattern)
{
	return likely((m->ol_flags & HCA_TX_REQUESTS) == shape->requests) &&
	       (!has_pattern || hca_tx_has_lengths(m, shape));
}

#define HCA_DIFFERENCE(chunk, pattern) \
	(((chunk) ^ HCA_CHUNK_AT((pattern).bits, 0)) & HCA_CHUNK_AT((pattern).mask, 0))

/* Whether the headers agree with the shape's pattern. On the way they are copied, if asked. */
static __rte_always_inline bool
hca_tx_match_headers(const uint8_t *frame, const struct hca_tx_shape *shape, const bool copy,
		     uint8_t *to)
{
	const size_t last = shape->last_at;
	const hca_chunk tail = HCA_CHUNK_LOAD(frame, last);
	hca_chunk difference = HCA_DIFFERENCE(tail, shape->last);

	if (copy)
		HCA_CHUNK_AT(to, last) = tail;
#pragma GCC unroll 8
	for (size_t i = 0; i < RTE_DIM(shape->chunks); i++) {
		const size_t at = i * sizeof(hca_chunk);
		const hca_chunk chunk = HCA_CHUNK_LOAD(frame, at);

		difference |= HCA_DIFFERENCE(chunk, shape->chunks[i]);
		if (copy)
			HCA_CHUNK_AT(to, at) = chunk;
		if (at + sizeof(hca_chunk) >= last)
			break;
	}
	return !HCA_CHUNK_ANY(difference);
}

static __rte_always_inline bool
hca_tx_has_shape(const struct rte_mbuf *m, const struct hca_tx_shape *shape)
{
	return hca_tx_asks_like(m, shape, shape->pattern_len != 0) &&
	       (shape->pattern_len == 0 ||
		hca_tx_match_headers(rte_pktmbuf_mtod(m, const uint8_t *), shape, false, NULL));
}

/* Returns the packet's shape, and makes it txq->shape. Returns NULL if the queue does not know it.
 */
const struct hca_tx_shape *hca_tx_find_shape(struct hca_txq *txq, const struct rte_mbuf *m);
void hca_tx_forget_shapes(struct hca_txq *txq);
/* Remembers a plan in place of the oldest, if it would suit other packets too. */
void hca_tx_learn_shape(struct hca_txq *txq, const struct rte_mbuf *m,
			const struct hca_tx_plan *plan);

#endif /* HCA_TX_SHAPE_H */
