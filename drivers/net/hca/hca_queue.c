/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/eventfd.h>

#include "hca_port.h"
#include "hca_queue.h"
#include "hca_secondary.h"

void
hca_request_repair(uint16_t port_id)
{
	const struct rte_eth_dev *dev = &rte_eth_devices[port_id];

	if (hca_is_secondary)
		hca_secondary_request_repair(dev);
	else if (hca_port(dev)->events != NULL)
		eventfd_write(hca_port(dev)->repair_fd, 1);
}
