/* SPDX-License-Identifier: BSD-3-Clause */

/* The inner loops for NEON. */

#include <arm_neon.h>

#include "simd/hca_simd.h"
#include "rx/hca_rx_prefetch.h"
#include "rx/hca_rxq.h"

#define HCA_LANES 2u
#include "simd/hca_vector.h"

#define ZERO 0xff /* in a table look-up */

static __rte_always_inline words
firsts(words a, words b)
{
	return (words)vzip1q_u64((uint64x2_t)a, (uint64x2_t)b);
}

static __rte_always_inline words
seconds(words a, words b)
{
	return (words)vzip2q_u64((uint64x2_t)a, (uint64x2_t)b);
}

static __rte_always_inline words
swap_bytes(words value)
{
	return (words)vrev64q_u8((uint8x16_t)value);
}

static __rte_always_inline words
swap_lengths(words value)
{
	return (words)vrev32q_u8((uint8x16_t)value);
}

static __rte_always_inline bool
all(words value)
{
	return vminvq_u32((uint32x4_t)value) == UINT32_MAX;
}

static __rte_always_inline uint64_t
sum_lanes(words value)
{
	return vaddvq_u64((uint64x2_t)value);
}

static __rte_always_inline bool
any(words value)
{
	return vmaxvq_u32((uint32x4_t)value) != 0;
}

/* Bytes 16 to 47 of an mbuf hold all that Rx sets, and only the second half varies. */
struct hca_stamp {
	words shared, template;
	words sum; /* of all that was stamped; pkt_len's place has the bytes */
};

static __rte_always_inline struct hca_stamp
hca_stamp_make(uint64_t rearm, const struct hca_rx_meta *meta)
{
	return (struct hca_stamp){
		.shared = {rearm, meta->ol_flags},
		.template = {meta->packet_type, (uint64_t)meta->vlan_tci << 16},
	};
}

/* Returns the part that came from the mini. */
static __rte_always_inline words
hca_stamp_one(const struct hca_stamp *stamp, struct rte_mbuf *m, const struct hca_mini_cqe *mini)
{
	const uint8x16_t place = {
		ZERO, ZERO, ZERO, ZERO, 7, 6, ZERO, ZERO, /* pkt_len */
		7,    6,    ZERO, ZERO,			  /* data_len */
		3,    2,    1,	  0,			  /* hash */
	};
	words own = (words)vqtbl1q_u8((uint8x16_t)each(*(const uint64_t *)mini), place);

	store((words *)m + 1, stamp->shared);
	store((words *)m + 2, own | stamp->template);
	return own;
}

static __rte_always_inline void
hca_stamp_eight(struct hca_stamp *stamp, struct rte_mbuf *const *mbufs,
		const struct hca_mini_cqe *minis, uintptr_t data_offset)
{
#pragma GCC unroll 8
	for (size_t k = 0; k < HCA_MINIS_PER_ARRAY; k++) {
		hca_rx_prefetch_packet(mbufs[k], data_offset);
		stamp->sum += hca_stamp_one(stamp, mbufs[k], &minis[k]);
	}
}

static __rte_always_inline uint64_t
hca_stamp_bytes(const struct hca_stamp *stamp)
{
	return stamp->sum[0] >> 32;
}

static __rte_always_inline void
store_pointers(struct hca_data_seg *segs, words len_key, words addr)
{
	store(&segs[0], firsts(len_key, addr));
	store(&segs[1], seconds(len_key, addr));
}

static __rte_always_inline words
in_lane_order(words value)
{
	return value;
}

static __rte_always_inline struct mbuf_fields
read_mbufs(struct rte_mbuf *const *pkts)
{
	const words *m0 = (const words *)pkts[0], *m1 = (const words *)pkts[1];

	return (struct mbuf_fields){
		.buf_addr = firsts(m0[0], m1[0]),
		.rearm = firsts(m0[1], m1[1]),
		.ol_flags = seconds(m0[1], m1[1]),
		.pkt_len = firsts(m0[2], m1[2]) >> 32,
		.data_len = seconds(m0[2], m1[2]) & 0xffff,
		.pool = seconds(m0[3], m1[3]),
	};
}

#include "simd/hca_vector_loops.h"

#include "rx/hca_rx_burst.h"
#include "tx/hca_tx_burst.h"

const struct hca_simd hca_simd_neon = {"NEON", hca_rx_burst, hca_tx_burst};
