/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_power_intrinsics.h>

#include "hca_compat.h"
#include "hca_queue.h"
#include "hw/hca_cqe.h"
#include "hw/hca_ring.h"
#include "rx/hca_rx_status.h"
#include "rx/hca_rxq.h"

/* Counts the fillers among count completions of the CQE or session at this slot, from first on. */
static uint32_t
count_fillers(const struct hca_rxq *rxq, uint32_t slot, uint32_t first, uint32_t count,
	      bool compressed)
{
	const struct hca_cq *cq = &rxq->rq.cq;
	uint32_t fillers = 0;

	for (uint32_t i = first; rxq->strides.area != NULL && i < first + count; i++) {
		rte_be32_t bytes = compressed ? hca_cq_mini(cq, slot, i)->byte_count
					      : hca_cq_slot(cq, slot)->byte_count;

		fillers += (bytes & RTE_BE32(HCA_STRIDE_FILLER)) != 0;
	}
	return fillers;
}

/* The descriptors of the packets that bursts would deliver now. */
hca_queue_count_t
hca_rx_queue_count(void *queue)
{
	const struct hca_rxq *rxq = queue;
	const struct hca_cq *cq = &rxq->rq.cq;
	uint32_t count = rxq->session.left, seen = count;

	if (hca_queue_state(&rxq->state) != HCA_QUEUE_RUNNING)
		return 0;
	count -= count_fillers(rxq, cq->ci - rxq->session.next, rxq->session.next, count, true);
	while (seen <= cq->mask) {
		const struct hca_cqe *cqe = hca_cq_slot(cq, cq->ci + seen);
		unsigned int kind = hca_cq_kind(cq, cq->ci + seen);
		bool compressed = (kind & HCA_CQE_COMPRESSED) == HCA_CQE_COMPRESSED;
		uint32_t packets = 1;

		if (!hca_cqe_ready(kind))
			break;
		hca_cqe_acquire();
		if (compressed)
			packets = RTE_MAX(rte_be_to_cpu_32(cqe->byte_count), 1u);
		if ((kind & HCA_CQE_OPCODE) == HCA_CQE_RECEIVED)
			count +=
				packets - count_fillers(rxq, cq->ci + seen, 0, packets, compressed);
		else if (cqe->syndrome != HCA_SYNDROME_LENGTH)
			break;
		seen += packets;
	}
	return count << rxq->log_segs;
}

int
hca_rx_descriptor_status(void *queue, uint16_t offset)
{
	const struct hca_rxq *rxq = queue;
	uint32_t wqe = offset >> rxq->log_segs;

	if (offset >= rxq->nb_desc)
		return -EINVAL;
	if (offset < hca_rx_queue_count(queue))
		return RTE_ETH_RX_DESC_DONE;
	if (rxq->strides.area != NULL)
		wqe = (offset + (rxq->strides.ci & ((1u << rxq->ring_conf.log_strides) - 1))) >>
		      rxq->ring_conf.log_strides;
	return wqe < rxq->rq.pi - rxq->rq.ci ? RTE_ETH_RX_DESC_AVAIL : RTE_ETH_RX_DESC_UNAVAIL;
}

enum monitor_word {
	MONITOR_LAP,
	MONITOR_HAS_WORK,
};

/* Returns -1 if the core should stay awake. */
static int
on_monitor(uint64_t op_own, const uint64_t words[RTE_POWER_MONITOR_OPAQUE_SZ])
{
	return words[MONITOR_HAS_WORK] || hca_cqe_ready((uint8_t)(op_own ^ words[MONITOR_LAP])) ? -1
												: 0;
}

int
hca_get_monitor_addr(void *queue, struct rte_power_monitor_cond *cond)
{
	const struct hca_rxq *rxq = queue;
	const struct hca_cq *cq = &rxq->rq.cq;

	cond->addr = &hca_cq_slot(cq, cq->ci)->op_own;
	cond->size = sizeof(uint8_t);
	cond->fn = on_monitor;
	cond->opaque[MONITOR_LAP] = (cq->ci & (cq->mask + 1)) != 0;
	cond->opaque[MONITOR_HAS_WORK] = rxq->session.left != 0 || hca_rxq_needs_burst(rxq);
	return 0;
}
