/* SPDX-License-Identifier: BSD-3-Clause */

/* Ways to learn of waiting packets without taking them: counts, monitoring and interrupts. */

#include <rte_interrupts.h>
#include <rte_power_intrinsics.h>

#include "hca_port.h"
#include "rx/hca_rxq.h"

/* Among count completions, from the first on, of the CQE or session at this slot. */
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
	/* With no buffer posted, no CQE would ever come to wake it. */
	cond->opaque[MONITOR_HAS_WORK] =
		rxq->session.left != 0 ||
		(rxq->rq.pi == rxq->rq.ci && hca_queue_state(&rxq->state) != HCA_QUEUE_STOPPED);
	return 0;
}

/* Channels last until close, so a descriptor in the application's epoll set stays valid. */
int
hca_rx_intr_configure(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	int queues = dev->data->nb_rx_queues;

	if (!dev->data->dev_conf.intr_conf.rxq)
		return 0;
	if (queues > RTE_MAX_RXTX_INTR_VEC_ID) {
		HCA_PORT_LOG(ERR, dev, "DPDK has interrupts for %d queues; use fewer, or poll",
			     RTE_MAX_RXTX_INTR_VEC_ID);
		return -EINVAL;
	}
	if (dev->intr_handle == NULL)
		dev->intr_handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	if (dev->intr_handle == NULL ||
	    rte_intr_type_set(dev->intr_handle, RTE_INTR_HANDLE_EXT) != 0 ||
	    rte_intr_vec_list_alloc(dev->intr_handle, NULL, RTE_MAX_RXTX_INTR_VEC_ID) != 0)
		return -ENOMEM;
	for (int i = 0; i < queues; i++) {
		int ret = port->channels[i] != NULL
				  ? 0
				  : hca_channel_create(&port->device, &port->channels[i]);

		if (ret != 0)
			return ret;
		rte_intr_vec_list_index_set(dev->intr_handle, i, RTE_INTR_VEC_RXTX_OFFSET + i);
		rte_intr_efds_index_set(dev->intr_handle, i, hca_channel_fd(port->channels[i]));
		rte_intr_nb_efd_set(dev->intr_handle,
				    RTE_MAX(i + 1, rte_intr_nb_efd_get(dev->intr_handle)));
	}
	return 0;
}

void
hca_rx_intr_release(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);

	if (dev->intr_handle == NULL)
		return;
	rte_intr_free_epoll_fd(dev->intr_handle);
	rte_intr_vec_list_free(dev->intr_handle);
	rte_intr_instance_free(dev->intr_handle);
	dev->intr_handle = NULL;
	for (size_t i = 0; i < RTE_DIM(port->channels); i++) {
		hca_channel_destroy(port->channels[i]);
		port->channels[i] = NULL;
	}
}

/* Arming cannot be taken back, so one more event may come. */
int
hca_rx_queue_intr_disable(struct rte_eth_dev *dev, uint16_t queue)
{
	const struct hca_rxq *rxq = dev->data->rx_queues[queue];

	if (rxq == NULL || rxq->ring_conf.channel == NULL) {
		HCA_PORT_LOG(ERR, dev,
			     "Rx queue %u has no interrupt; configure with intr_conf.rxq, then set "
			     "it up",
			     queue);
		return -EINVAL;
	}
	hca_rq_take_events(&rxq->rq);
	return 0;
}

int
hca_rx_queue_intr_enable(struct rte_eth_dev *dev, uint16_t queue)
{
	const struct hca_rxq *rxq = dev->data->rx_queues[queue];
	int ret = hca_rx_queue_intr_disable(dev, queue);

	if (ret == 0)
		hca_rq_arm(&rxq->rq);
	return ret;
}
