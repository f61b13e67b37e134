/* SPDX-License-Identifier: BSD-3-Clause */

/* The inner loops for AVX2. */

#include <immintrin.h>

#include "simd/hca_simd.h"
#include "rx/hca_rx_prefetch.h"
#include "rx/hca_rxq.h"

#define HCA_CHUNK_ANY(chunk) (!_mm256_testz_si256((__m256i)(chunk), (__m256i)(chunk)))
/* A compiler would repeat an ordinary load for each use of its value. */
#define HCA_CHUNK_LOAD(bytes, offset) \
	((hca_chunk)_mm256_lddqu_si256((const void *)((bytes) + (offset))))

#define HCA_LANES 4u
#include "simd/hca_vector.h"

#define ZERO (-1) /* in a shuffle */

/* Words 0 and 2 of each: a0 b0 a2 b2. */
static __rte_always_inline words
evens(words a, words b)
{
	return (words)_mm256_unpacklo_epi64((__m256i)a, (__m256i)b);
}

static __rte_always_inline words
odds(words a, words b)
{
	return (words)_mm256_unpackhi_epi64((__m256i)a, (__m256i)b);
}

/* a0 a1 b0 b1 */
static __rte_always_inline words
low_halves(words a, words b)
{
	return (words)_mm256_permute2x128_si256((__m256i)a, (__m256i)b, 0x20);
}

static __rte_always_inline words
high_halves(words a, words b)
{
	return (words)_mm256_permute2x128_si256((__m256i)a, (__m256i)b, 0x31);
}

static __rte_always_inline words
swap_bytes(words value)
{
	const __m256i order =
		_mm256_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4,
				 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8);

	return (words)_mm256_shuffle_epi8((__m256i)value, order);
}

static __rte_always_inline words
swap_lengths(words value)
{
	const __m128i order = _mm_setr_epi8(3, 2, 1, 0, ZERO, ZERO, ZERO, ZERO, 11, 10, 9, 8, ZERO,
					    ZERO, ZERO, ZERO);

	return (words)_mm256_shuffle_epi8((__m256i)value, _mm256_setr_m128i(order, order));
}

static __rte_always_inline bool
all(words value)
{
	return _mm256_testc_si256((__m256i)value, _mm256_set1_epi8(-1));
}

static __rte_always_inline uint64_t
sum_lanes(words value)
{
	__m128i halves = _mm_add_epi64(_mm256_castsi256_si128((__m256i)value),
				       _mm256_extracti128_si256((__m256i)value, 1));

	return (uint64_t)_mm_cvtsi128_si64(
		_mm_add_epi64(halves, _mm_unpackhi_epi64(halves, halves)));
}

static __rte_always_inline bool
any(words value)
{
	return !_mm256_testz_si256((__m256i)value, (__m256i)value);
}

/*
 * Bytes 16 to 47 of an mbuf hold all that Rx sets, so one store does it. The template has the
 * packet type and the VLAN tag in both of its last words. A mini replaces either word, and one
 * shuffle puts everything in its place.
 */
struct hca_stamp {
	__m256i template;
	words lengths; /* eight sums of 32 bits, too small to carry */
};

static __rte_always_inline struct hca_stamp
hca_stamp_make(uint64_t rearm, const struct hca_rx_meta *meta)
{
	const uint64_t type_and_tag = meta->packet_type | (uint64_t)meta->vlan_tci << 32;

	return (struct hca_stamp){
		.template = (__m256i)(words){rearm, meta->ol_flags, type_and_tag, type_and_tag},
	};
}

/* Takes the mini from word 2 of minis, or from word 3. */
static __rte_always_inline void
stamp_word(const struct hca_stamp *stamp, struct rte_mbuf *m, __m256i minis, bool third)
{
	const char mini = third ? 8 : 0, shared = third ? 0 : 8;
	const __m256i place = _mm256_setr_epi8(
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, /* rearm_data, ol_flags */
		shared, shared + 1, shared + 2, shared + 3,	      /* packet_type */
		mini + 7, mini + 6, ZERO, ZERO,			      /* pkt_len */
		mini + 7, mini + 6, shared + 4, shared + 5,	      /* data_len, vlan_tci */
		mini + 3, mini + 2, mini + 1, mini);		      /* hash */
	const __m256i both = third ? _mm256_blend_epi32(stamp->template, minis, 0xc0)
				   : _mm256_blend_epi32(stamp->template, minis, 0x30);

	store(&m->rearm_data, (words)_mm256_shuffle_epi8(both, place));
}

static __rte_always_inline void
hca_stamp_one(const struct hca_stamp *stamp, struct rte_mbuf *m, const struct hca_mini_cqe *mini)
{
	stamp_word(stamp, m, (__m256i)each(*(const uint64_t *)mini), false);
}

static __rte_always_inline void
hca_stamp_eight(struct hca_stamp *stamp, struct rte_mbuf *const *mbufs,
		const struct hca_mini_cqe *minis, uintptr_t data_offset)
{
	const __m256i to_host =
		_mm256_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12, 3, 2, 1, 0,
				 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
	const __m256i counts = (__m256i)_mm256_shuffle_ps(
		(__m256)load(minis), (__m256)load(minis + 4), _MM_SHUFFLE(3, 1, 3, 1));
	/* A load that began before the array could begin before the ring. */
	const __m256i first_two = _mm256_broadcastsi128_si256(*(const __m128i *)minis);

	stamp->lengths += (words)_mm256_shuffle_epi8(counts, to_host);
#pragma GCC unroll 8
	for (size_t k = 0; k < HCA_MINIS_PER_ARRAY; k++) {
		struct rte_mbuf *m = mbufs[k];

		hca_rx_prefetch_packet(m, data_offset);
		stamp_word(stamp, m, k < 2 ? first_two : (__m256i)load(&minis[k - k % 2 - 2]),
			   k % 2 != 0);
	}
}

static __rte_always_inline uint64_t
hca_stamp_bytes(const struct hca_stamp *stamp)
{
	__m128i sums = _mm_add_epi32(_mm256_castsi256_si128((__m256i)stamp->lengths),
				     _mm256_extracti128_si256((__m256i)stamp->lengths, 1));

	sums = _mm_hadd_epi32(sums, sums);
	return (uint32_t)_mm_cvtsi128_si32(_mm_hadd_epi32(sums, sums));
}

/* Lanes hold packets in the order 0 2 1 3, which costs no shuffle across the halves here. */
static __rte_always_inline void
store_pointers(struct hca_data_seg *segs, words len_key, words addr)
{
	store(&segs[0], evens(len_key, addr));
	store(&segs[2], odds(len_key, addr));
}

static __rte_always_inline words
in_lane_order(words value)
{
	return (words)_mm256_permute4x64_epi64((__m256i)value, _MM_SHUFFLE(3, 1, 2, 0));
}

static __rte_always_inline struct mbuf_fields
read_mbufs(struct rte_mbuf *const *pkts)
{
	const words *m0 = (const words *)pkts[0], *m1 = (const words *)pkts[1];
	const words *m2 = (const words *)pkts[2], *m3 = (const words *)pkts[3];
	words even02 = evens(load(m0), load(m2)), even13 = evens(load(m1), load(m3));
	words odd02 = odds(load(m0), load(m2)), odd13 = odds(load(m1), load(m3));
	words rest02 = odds(load(m0 + 1), load(m2 + 1)), rest13 = odds(load(m1 + 1), load(m3 + 1));
	words types02 = evens(load(m0 + 1), load(m2 + 1)),
	      types13 = evens(load(m1 + 1), load(m3 + 1));

	return (struct mbuf_fields){
		.buf_addr = low_halves(even02, even13),
		.rearm = high_halves(even02, even13),
		.ol_flags = high_halves(odd02, odd13),
		.pkt_len = low_halves(types02, types13) >> 32,
		.data_len = low_halves(rest02, rest13) & 0xffff,
		.pool = high_halves(rest02, rest13),
	};
}

#include "simd/hca_vector_loops.h"
#include "rx/hca_rx_burst.h"
#include "tx/hca_tx_burst.h"

const struct hca_simd hca_simd_avx2 = {"AVX2", hca_rx_burst, hca_tx_burst};
