/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_port.h"
#include "flow/action/hca_count.h"
#include "flow/hca_flow_error.h"

int
hca_probe_ioctl(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	int ret;

	if (port->device.caps.devx || port->removed)
		return 0;
	if (port->flows.probed)
		return port->flows.has_ioctl ? 0 : -ENOTSUP;
	ret = hca_counter_probe(&port->device);
	port->flows.probed = ret == 0 || ret == -ENOTSUP;
	port->flows.has_ioctl = ret == 0;
	return ret;
}

int
hca_count_check(struct rte_eth_dev *dev, struct rte_flow_error *error)
{
	const int ret = hca_probe_ioctl(dev);

	if (ret == -ENOTSUP)
		return hca_flow_refuse(
			error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, NULL,
			"COUNT and AGE need the kernel's ioctl verbs; use Linux 4.18 or later");
	return ret != 0 ? hca_flow_fail(error, ret) : 0;
}

int
hca_count_query(struct hca_tally *tally, struct rte_flow_query_count *query,
		struct rte_flow_error *error)
{
	struct hca_counts now;
	int ret;

	if (query == NULL)
		return hca_flow_refuse(error, EINVAL, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
				       "data is NULL; give a struct rte_flow_query_count");
	ret = hca_counter_read(tally->counter, &now);
	if (ret != 0)
		return hca_flow_fail(error, ret);
	query->hits_set = query->bytes_set = 1;
	query->hits = now.packets - tally->base.packets;
	query->bytes = now.bytes - tally->base.bytes;
	if (query->reset)
		tally->base = now;
	return 0;
}
