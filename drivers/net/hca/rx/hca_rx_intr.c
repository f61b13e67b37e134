/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rte_interrupts.h>

#include "hca_port.h"
#include "rx/hca_rx_intr.h"
#include "rx/hca_rxq.h"
#include "verbs/hca_cq.h"
#include "verbs/hca_rq.h"

#define WAKE_NS 1000000

static void
close_waker(struct hca_rx_waker *waker)
{
	if (waker->open && waker->epoll >= 0)
		close(waker->epoll);
	if (waker->open && waker->timer >= 0)
		close(waker->timer);
	*waker = (struct hca_rx_waker){0};
}

static int
open_waker(const struct rte_eth_dev *dev, struct hca_rx_waker *waker, int channel)
{
	struct epoll_event event = {.events = EPOLLIN};

	if (waker->open)
		return 0;
	waker->open = true;
	waker->epoll = epoll_create1(EPOLL_CLOEXEC);
	waker->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (epoll_ctl(waker->epoll, EPOLL_CTL_ADD, channel, &event) == 0 &&
	    epoll_ctl(waker->epoll, EPOLL_CTL_ADD, waker->timer, &event) == 0)
		return 0;
	close_waker(waker);
	HCA_PORT_LOG(ERR, dev, "each Rx interrupt needs three descriptors; raise 'ulimit -n'");
	return -EMFILE;
}

void
hca_rx_intr_wake(const struct rte_eth_dev *dev, uint16_t queue)
{
	const struct itimerspec soon = {.it_value.tv_nsec = WAKE_NS};
	struct hca_rx_waker *waker;

	if (!dev->data->dev_conf.intr_conf.rxq)
		return;
	waker = &hca_port(dev)->wakers[queue];
	timerfd_settime(waker->timer, 0, &soon, NULL);
	HCA_WRITE_ONCE(bool, waker->timer_set, true);
}

void
hca_rx_intr_resume(const struct rte_eth_dev *dev, uint16_t queue)
{
	const struct hca_rxq *rxq = dev->data->rx_queues[queue];

	if (rxq->ring_conf.channel != NULL &&
	    HCA_READ_ONCE(bool, hca_port(dev)->wakers[queue].enabled))
		hca_rq_arm(&rxq->rq);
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
		int ret = hca_channel_create(&port->device, &port->channels[i]);

		if (ret == 0)
			ret = open_waker(dev, &port->wakers[i], port->channels[i].fd);
		if (ret != 0)
			return ret;
		rte_intr_vec_list_index_set(dev->intr_handle, i, RTE_INTR_VEC_RXTX_OFFSET + i);
		rte_intr_efds_index_set(dev->intr_handle, i, port->wakers[i].epoll);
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
		close_waker(&port->wakers[i]);
		hca_channel_destroy(&port->channels[i]);
	}
}

/* Arming cannot be taken back, so one more event may come. */
int
hca_rx_queue_intr_disable(struct rte_eth_dev *dev, uint16_t queue)
{
	const struct hca_rxq *rxq = dev->data->rx_queues[queue];
	struct hca_rx_waker *waker;

	if (rxq == NULL || rxq->ring_conf.channel == NULL) {
		HCA_PORT_LOG(ERR, dev,
			     "Rx queue %u has no interrupt; configure with intr_conf.rxq, then set "
			     "it up",
			     queue);
		return -EINVAL;
	}
	waker = &hca_port(dev)->wakers[queue];
	HCA_WRITE_ONCE(bool, waker->enabled, false);
	if (HCA_READ_ONCE(bool, waker->timer_set)) {
		HCA_WRITE_ONCE(bool, waker->timer_set, false);
		timerfd_settime(waker->timer, 0, &(struct itimerspec){0}, NULL);
	}
	hca_rq_take_events(&rxq->rq);
	return 0;
}

int
hca_rx_queue_intr_enable(struct rte_eth_dev *dev, uint16_t queue)
{
	const struct hca_rxq *rxq = dev->data->rx_queues[queue];
	int ret = hca_rx_queue_intr_disable(dev, queue);

	if (ret != 0)
		return ret;
	HCA_WRITE_ONCE(bool, hca_port(dev)->wakers[queue].enabled, true);
	hca_rq_arm(&rxq->rq);
	if (hca_rxq_needs_burst(rxq))
		hca_rx_intr_wake(dev, queue);
	return 0;
}
