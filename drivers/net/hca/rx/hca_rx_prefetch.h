/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every prefetch of the Rx paths. What the adapter has just written is not in this core's cache,
 * and the rings were last touched a lap ago. A prefetch never faults, so it may pass a ring's end.
 * rte_prefetch0() would cost an instruction more, because its operand hides the addition.
 */

#ifndef HCA_RX_PREFETCH_H
#define HCA_RX_PREFETCH_H

#include "hw/hca_cqe.h"
#include "hw/hca_wqe.h"
#include "rx/hca_rxq.h"

#define HCA_RX_CQES_AHEAD 4u
#define HCA_RX_STRIDES_AHEAD 4u

/* The application reads the headers next. Without a data offset this fetches the mbuf itself. */
static __rte_always_inline void
hca_rx_prefetch_packet(const struct rte_mbuf *m, uintptr_t data_offset)
{
	__builtin_prefetch(RTE_PTR_ADD(m, data_offset));
}

static __rte_always_inline void
hca_rx_prefetch_cqe(const struct hca_cqe *current)
{
	__builtin_prefetch(RTE_PTR_ADD(current, HCA_RX_CQES_AHEAD * sizeof(*current)));
}

/* Eight slots on lies the next array of minis. */
static __rte_always_inline void
hca_rx_prefetch_array(const void *current)
{
	__builtin_prefetch(RTE_PTR_ADD(current, HCA_MINIS_PER_ARRAY * sizeof(struct hca_cqe)));
}

static __rte_always_inline void
hca_rx_prefetch_stride(const uint8_t *current)
{
	__builtin_prefetch(RTE_PTR_ADD(current, HCA_RX_STRIDES_AHEAD << HCA_LOG_STRIDE));
}

/* The mbuf pointers of the next burst. */
static __rte_always_inline void
hca_rx_prefetch_slots(struct rte_mbuf *const *current)
{
	__builtin_prefetch(RTE_PTR_ADD(current, HCA_RX_REFILL * sizeof(void *)));
}

/* The WQEs of the next refill. */
static __rte_always_inline void
hca_rx_prefetch_wqes(const struct hca_data_seg *current)
{
	__builtin_prefetch(RTE_PTR_ADD(current, HCA_RX_REFILL * sizeof(*current)));
}

#endif /* HCA_RX_PREFETCH_H */
