/* SPDX-License-Identifier: BSD-3-Clause */

/* From a port's number to its adapter. The public RDMA functions are in rdma/. */

#include <rte_string_fns.h>

#include "hca_port.h"
#include "rte_pmd_hca.h"
#include "verbs/hca_device.h"

HCA_EXPORT int
rte_pmd_hca_get_adapter(uint16_t port_id, struct rte_pmd_hca_adapter *adapter)
{
	const struct hca_device *device;

	if (!rte_eth_dev_is_valid_port(port_id))
		return -ENODEV;
	if (!hca_is_our_port(port_id))
		return -ENOTSUP;
	if (adapter == NULL)
		return -EINVAL;
	device = &hca_port(&rte_eth_devices[port_id])->device;
	*adapter = (struct rte_pmd_hca_adapter){.clock_khz = device->caps.clock_khz};
	rte_strlcpy(adapter->ibdev, device->id.ibdev, sizeof(adapter->ibdev));
	if (device->id.has_pci)
		rte_pci_device_name(&device->id.pci, adapter->pci, sizeof(adapter->pci));
	return 0;
}
