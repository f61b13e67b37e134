/* SPDX-License-Identifier: BSD-3-Clause */

/* The inner loops in plain C. */

#include "simd/hca_simd.h"
#include "rx/hca_rx_prefetch.h"
#include "rx/hca_rxq.h"
#include "tx/hca_tx_run.h"

struct hca_stamp {
	struct hca_rx_meta meta;
	uint64_t rearm;
	uint64_t bytes;
};

static __rte_always_inline struct hca_stamp
hca_stamp_make(uint64_t rearm, const struct hca_rx_meta *meta)
{
	return (struct hca_stamp){.meta = *meta, .rearm = rearm};
}

static __rte_always_inline void
hca_stamp_one(const struct hca_stamp *stamp, struct rte_mbuf *m, const struct hca_mini_cqe *mini)
{
	hca_rx_fill(m, stamp->rearm, &stamp->meta, rte_be_to_cpu_32(mini->byte_count),
		    mini->rss_hash);
}

static __rte_always_inline void
hca_stamp_eight(struct hca_stamp *stamp, struct rte_mbuf *const *mbufs,
		const struct hca_mini_cqe *minis, uintptr_t data_offset)
{
#pragma GCC unroll 8
	for (size_t k = 0; k < HCA_MINIS_PER_ARRAY; k++) {
		hca_rx_prefetch_packet(mbufs[k], data_offset);
		stamp->bytes += rte_be_to_cpu_32(minis[k].byte_count);
		hca_stamp_one(stamp, mbufs[k], &minis[k]);
	}
}

static __rte_always_inline uint64_t
hca_stamp_bytes(const struct hca_stamp *stamp)
{
	return stamp->bytes;
}

static __rte_always_inline void
hca_copy_eight(struct rte_mbuf **to, struct rte_mbuf *const *from)
{
	memcpy(to, from, sizeof(struct rte_mbuf *[8]));
}

static __rte_always_inline void
hca_rx_post(struct hca_data_seg *segs, struct rte_mbuf **slots, struct rte_mbuf *const *mbufs,
	    uintptr_t data_offset)
{
	for (unsigned int i = 0; i < HCA_RX_REFILL; i++) {
		struct rte_mbuf *m = mbufs[i];

		slots[i] = m;
		segs[i].addr = rte_cpu_to_be_64((uintptr_t)m + data_offset);
	}
}

/* Without vectors, groups gain nothing over single packets. */
#define HCA_TX_GROUP HCA_WQE_MAX_DS
#define hca_tx_point_groups(...) ((struct hca_tx_groups){0})

#include "rx/hca_rx_burst.h"
#include "tx/hca_tx_burst.h"

const struct hca_simd hca_simd_portable = {"Portable", hca_rx_burst, hca_tx_burst};
