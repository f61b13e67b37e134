/* SPDX-License-Identifier: BSD-3-Clause */

/* The inner loops for AVX2. */

#include <immintrin.h>

#include "simd/hca_simd.h"
#include "rx/hca_rxq.h"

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

static __rte_always_inline bool
any(words value)
{
	return !_mm256_testz_si256((__m256i)value, (__m256i)value);
}

/* Bytes 16 to 47 of an mbuf hold all that Rx sets, so one store does it. */
struct hca_stamp {
	words template;
	words sum; /* of all that was stamped; pkt_len's place has the bytes */
};

static __rte_always_inline struct hca_stamp
hca_stamp_make(uint64_t rearm, const struct hca_rx_meta *meta)
{
	return (struct hca_stamp){
		.template = {rearm, meta->ol_flags, meta->packet_type,
			     (uint64_t)meta->vlan_tci << 16},
	};
}

static __rte_always_inline void
hca_stamp_apply(struct hca_stamp *stamp, struct rte_mbuf *m, const struct hca_mini_cqe *mini)
{
	const __m256i place = _mm256_setr_m128i(_mm_set1_epi8(ZERO),
						_mm_setr_epi8(ZERO, ZERO, ZERO, ZERO, 7, 6, ZERO,
							      ZERO,		/* pkt_len */
							      7, 6, ZERO, ZERO, /* data_len */
							      3, 2, 1, 0));	/* hash */
	words own = (words)_mm256_shuffle_epi8((__m256i)each(*(const uint64_t *)mini), place);

	stamp->sum += own;
	store(&m->rearm_data, own | stamp->template);
}

static __rte_always_inline uint64_t
hca_stamp_bytes(const struct hca_stamp *stamp)
{
	return stamp->sum[2] >> 32;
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
