/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "hca_log.h"
#include "hca_queue.h"
#include "hw/hca_cqe.h"
#include "hw/hca_decode.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"
#include "rx/hca_rx_error.h"
#include "rx/hca_rxq.h"

/* Steps past the strides of a completion. Returns how many packets that was. */
static unsigned int
skip_strides(struct hca_rxq *rxq, rte_be32_t byte_count)
{
	rxq->strides.ci += hca_strides_of(rte_be_to_cpu_32(byte_count));
	return !hca_is_filler(rte_be_to_cpu_32(byte_count));
}

static unsigned int
skip_packet(struct hca_rxq *rxq, rte_be32_t byte_count)
{
	if (rxq->strides.area != NULL)
		return skip_strides(rxq, byte_count);
	rxq->rq.ci++;
	return 1;
}

/* Steps past a CQE, or a whole session, whose packets are lost. Returns their number. */
static unsigned int
skip_completion(struct hca_rxq *rxq, unsigned int kind)
{
	struct hca_cq *cq = &rxq->rq.cq;
	unsigned int count = 0;

	if (rxq->session.left == 0) {
		if ((kind & HCA_CQE_COMPRESSED) != HCA_CQE_COMPRESSED)
			return skip_packet(rxq, hca_cq_slot(cq, cq->ci++)->byte_count);
		hca_rx_open_session(rxq, hca_cq_slot(cq, cq->ci));
	}
	while (rxq->session.left != 0) {
		count += skip_packet(rxq, hca_rx_next_mini(rxq)->byte_count);
		hca_rx_pass_minis(rxq, 1);
	}
	return count;
}

/* Counts what an error CQE cost, and steps past it. */
static void
skip_error(struct hca_rxq *rxq, unsigned int kind, uint8_t syndrome)
{
	unsigned int count = skip_completion(rxq, kind);

	/* A flushed WQE had no packet. */
	if (syndrome == HCA_SYNDROME_LENGTH)
		rxq->counters[HCA_RX_OVERSIZE] += count;
	else if (syndrome != HCA_SYNDROME_FLUSHED)
		rxq->counters[HCA_RX_COMPLETION_ERRORS] += count;
}

/* Frees the mbufs of these WQEs. A scattering queue keeps them instead, and posts them again. */
static void
free_unscattered(struct hca_rxq *rxq, uint32_t from, uint32_t to)
{
	for (; rxq->direct && from != to; from++)
		rte_mbuf_raw_free(*hca_rxq_wqe_mbufs(rxq, from));
}

__rte_cold bool
hca_rx_take_error(struct hca_rxq *rxq, unsigned int kind)
{
	const struct hca_cqe *cqe = hca_cq_slot(&rxq->rq.cq, rxq->rq.cq.ci);
	uint32_t wqe = rxq->rq.ci;
	const struct hca_data_seg *seg = hca_rxq_pointers(rxq, wqe);
	bool fatal = cqe->syndrome != HCA_SYNDROME_LENGTH;

	if (hca_log_due(fatal ? &rxq->info.next_error_log : &rxq->info.next_drop_log))
		HCA_LOG(ERR,
			"port %u Rx queue %u: %s (syndrome 0x%02x, vendor code 0x%02x) at WQE %u: "
			"%u buffers, first %u bytes at 0x%" PRIx64 " key 0x%x; %s",
			rxq->info.port_id, rxq->info.queue_id, hca_syndrome_name(cqe->syndrome),
			cqe->syndrome, cqe->vendor_syndrome, wqe & 0xffff, 1u << rxq->log_segs,
			rte_be_to_cpu_32(seg->len), rte_be_to_cpu_64(seg->addr),
			rte_be_to_cpu_32(seg->lkey),
			fatal ? "restarting the queue"
			      : "dropped a frame that does not fit: set the MTU through DPDK");
	if (fatal) {
		if (hca_queue_step_state(&rxq->state, HCA_QUEUE_RUNNING, HCA_QUEUE_FAILED))
			hca_request_repair(rxq->info.port_id);
		return false;
	}
	skip_error(rxq, kind, cqe->syndrome);
	free_unscattered(rxq, wqe, rxq->rq.ci);
	return true;
}

void
hca_rxq_free_mbufs(struct hca_rxq *rxq)
{
	free_unscattered(rxq, rxq->rq.ci, rxq->rq.pi);
	for (unsigned int i = 0; i < rxq->nb_desc; i++) {
		if (i < rxq->strides.stock || (rxq->log_segs != 0 && rxq->mbufs[i] != NULL))
			rte_mbuf_raw_free(rxq->mbufs[i]);
		rxq->mbufs[i] = NULL;
	}
	rxq->strides.stock = 0;
}

void
hca_rxq_clear(struct hca_rxq *rxq, enum hca_rx_counter unread)
{
	struct hca_rq *rq = &rxq->rq;

	hca_rxq_free_mbufs(rxq);
	for (;;) {
		unsigned int kind =
			rxq->session.left != 0 ? HCA_CQE_RECEIVED : hca_cq_kind(&rq->cq, rq->cq.ci);

		if (!hca_cqe_ready(kind))
			break;
		hca_cqe_acquire();
		if ((kind & HCA_CQE_OPCODE) == HCA_CQE_RECEIVED)
			rxq->counters[unread] += skip_completion(rxq, kind);
		else
			skip_error(rxq, kind, hca_cq_slot(&rq->cq, rq->cq.ci)->syndrome);
	}
	hca_cq_release(&rq->cq, rq->cq.ci);
	rq->pi = HCA_WQE_ORIGIN;
	rq->ci = HCA_WQE_ORIGIN;
	rxq->strides.ci = HCA_WQE_ORIGIN << rxq->ring_conf.log_strides;
}

__rte_cold bool
hca_rxq_resume(struct hca_rxq *rxq)
{
	if (hca_queue_state(&rxq->state) != HCA_QUEUE_RESET)
		return false;
	hca_rxq_clear(rxq, HCA_RX_COMPLETION_ERRORS);
	rxq->counters[HCA_RX_RECOVERIES]++;
	return hca_queue_step_state(&rxq->state, HCA_QUEUE_RESET, HCA_QUEUE_RUNNING);
}
