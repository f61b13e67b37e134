/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual device: from probe to close and remove. */

#include <bus_vdev_driver.h>
#include <rte_errno.h>
#include <rte_malloc.h>

#include "hca_port.h"
#include "simd/hca_simd.h"
#include "tx/hca_txq.h"

bool hca_is_secondary;

bool
hca_is_our_port(uint16_t port_id)
{
	return rte_eth_dev_is_valid_port(port_id) &&
	       rte_eth_devices[port_id].dev_ops ==
		       (hca_is_secondary ? &hca_secondary_ops : &hca_dev_ops);
}

/* Two drivers' flows would match the same frames, and each would get some or all of them. */
static int
check_unused(const struct hca_identity *id)
{
	char pci[PCI_PRI_STR_SIZE];

	rte_pci_device_name(&id->pci, pci, sizeof(pci));
	for (uint16_t port = 0; port < RTE_MAX_ETHPORTS; port++) {
		const struct rte_eth_dev *dev = &rte_eth_devices[port];
		struct rte_pci_addr addr;

		if (!rte_eth_dev_is_valid_port(port) || dev->device == NULL)
			continue;
		if (hca_is_our_port(port) &&
		    strcmp(hca_port(dev)->device.id.ibdev, id->ibdev) == 0) {
			HCA_LOG(ERR, "%s is already port %u (%s); name another adapter", id->ibdev,
				port, dev->data->name);
			return -EBUSY;
		}
		if (id->has_pci && rte_pci_addr_parse(dev->device->name, &addr) == 0 &&
		    rte_pci_addr_cmp(&addr, &id->pci) == 0) {
			HCA_LOG(ERR,
				"net_mlx5 already holds %s as port %u; keep it off the card with "
				"--no-pci or -b %s",
				id->ibdev, port, pci);
			return -EBUSY;
		}
	}
	return 0;
}

static void
init_lock(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(lock, &attr);
	pthread_mutexattr_destroy(&attr);
}

static int
open_device(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	int ret = hca_device_open(&port->device);

	if (ret != 0)
		return ret;
	if (port->args.inline_min >= 0)
		port->device.caps.min_inline = (uint32_t)port->args.inline_min;
	port->opening++;
	port->removed = false;
	ret = hca_events_start(dev);
	if (ret != 0) {
		port->removed = true;
		hca_device_close(&port->device);
	}
	return ret;
}

/* Keeps what the application asked for: filters, rules, RSS and its mapped memory. */
static void
close_device(struct rte_eth_dev *dev)
{
	hca_events_stop(dev);
	HCA_LOCK_PORT(dev);
	hca_dev_stop(dev);
	hca_filter_fini(dev);
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		hca_rx_queue_release(dev, i);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		hca_tx_queue_release(dev, i);
	hca_rx_intr_release(dev);
	hca_rdma_close(hca_port(dev));
	hca_device_close(&hca_port(dev)->device);
	hca_port(dev)->removed = true;
}

static int
init_port(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	int ret;

	init_lock(&port->lock);
	init_lock(&port->stats.lock);
	hca_memory_init(&port->device.memory);
	ret = open_device(dev);
	if (ret != 0)
		return ret;
	hca_rss_init(port);
	hca_rules_init(&port->rules, dev);
	hca_stats_reset(dev);
	dev->data->mac_addrs[0] = port->netdev.mac;
	hca_secondary_serve();
	return 0;
}

/* If this fails the port counts as removed, and can be reset again or closed. */
int
hca_dev_reset(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	struct hca_identity id;
	int ret;

	close_device(dev);
	HCA_LOCK_PORT(dev);
	dev->data->dev_configured = 0;
	hca_netdev_refresh(dev);
	/* A device that comes back may have a new netdev. */
	ret = hca_device_find(port->args.kind, port->args.name, &id);
	if (ret != 0)
		return ret;
	hca_stats_follow(dev, &id);
	ret = open_device(dev);
	/* ethdev remembers a removal, and would turn every later error into EIO. */
	if (ret == 0)
		dev->state = RTE_ETH_DEV_ATTACHED;
	return ret;
}

/* Each process does this for itself, and nothing in it depends on the port's settings. */
static void
set_functions(struct rte_eth_dev *dev, struct rte_vdev_device *vdev, const struct eth_dev_ops *ops)
{
	const struct hca_bursts *bursts = hca_bursts_best();

	vdev->device.numa_node = dev->data->numa_node;
	dev->device = &vdev->device;
	dev->dev_ops = ops;
	dev->rx_pkt_burst = bursts->rx;
	dev->tx_pkt_burst = bursts->tx;
	dev->tx_pkt_prepare = hca_tx_prepare;
	dev->rx_queue_count = hca_rx_queue_count;
	dev->rx_descriptor_status = hca_rx_descriptor_status;
	dev->tx_descriptor_status = hca_tx_descriptor_status;
}

static int
attach_port(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_attach_secondary(rte_vdev_device_name(vdev));
	int ret;

	if (dev == NULL) {
		HCA_LOG(ERR, "the primary process has no port %s; probe it there",
			rte_vdev_device_name(vdev));
		return -ENODEV;
	}
	set_functions(dev, vdev, &hca_secondary_ops);
	ret = hca_secondary_attach(dev);
	if (ret != 0) {
		rte_eth_dev_release_port(dev);
		return ret;
	}
	rte_eth_dev_probing_finish(dev);
	rte_eth_fp_ops[dev->data->port_id].rxq.data = hca_port(dev)->rxqs;
	rte_eth_fp_ops[dev->data->port_id].txq.data = hca_port(dev)->txqs;
	return 0;
}

static int
create_port(struct rte_vdev_device *vdev, const struct hca_devargs *args,
	    const struct hca_identity *id)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocate(rte_vdev_device_name(vdev));
	struct hca_port *port;
	int ret;

	if (dev == NULL)
		return -ENOSPC;
	dev->data->numa_node = id->numa_node;
	dev->data->dev_flags =
		RTE_ETH_DEV_INTR_LSC | RTE_ETH_DEV_INTR_RMV | RTE_ETH_DEV_FLOW_OPS_THREAD_SAFE;
	set_functions(dev, vdev, &hca_dev_ops);
	/* The card's socket may have no memory. */
	port = rte_zmalloc_socket("hca_port", sizeof(*port), 0, id->numa_node);
	if (port == NULL)
		port = rte_zmalloc("hca_port", sizeof(*port), 0);
	dev->data->dev_private = port;
	dev->data->mac_addrs = rte_calloc("hca_macs", HCA_MAX_MACS, RTE_ETHER_ADDR_LEN, 0);
	if (port == NULL || dev->data->mac_addrs == NULL) {
		HCA_LOG(ERR, "no memory for the port of %s; give EAL more", id->ibdev);
		rte_eth_dev_release_port(dev);
		return -ENOMEM;
	}
	port->args = *args;
	port->device.id = *id;
	ret = init_port(dev);
	if (ret != 0) {
		rte_eth_dev_release_port(dev);
		return ret;
	}
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static int
hca_probe(struct rte_vdev_device *vdev)
{
	struct hca_devargs args;
	struct hca_identity id;
	int ret;

	hca_is_secondary = rte_eal_process_type() != RTE_PROC_PRIMARY;
	if (hca_is_secondary)
		return attach_port(vdev);
	ret = hca_devargs_parse(rte_vdev_device_args(vdev), &args);
	if (ret == 0)
		ret = hca_device_find(args.kind, args.name, &id);
	if (ret == 0)
		ret = check_unused(&id);
	return ret != 0 ? ret : create_port(vdev, &args, &id);
}

int
hca_dev_close(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);

	close_device(dev);
	hca_flows_fini(dev);
	hca_rules_fini(&port->rules);
	hca_memory_fini(&port->device.memory);
	return 0;
}

static int
hca_remove(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));

	/* A closed port is released already. */
	if (dev == NULL)
		return 0;
	if (!hca_is_secondary && dev->data->dev_started)
		rte_eth_dev_stop(dev->data->port_id);
	return rte_eth_dev_close(dev->data->port_id);
}

static int
change_map(struct rte_vdev_device *vdev, void *addr, size_t len,
	   int (*change)(struct hca_memory *, void *, size_t))
{
	const struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));
	int ret = -ENODEV;

	if (hca_is_secondary) {
		HCA_LOG(ERR, "a secondary process cannot register memory; map it in the primary");
		ret = -ENOTSUP;
	} else if (dev != NULL) {
		ret = change(&hca_port(dev)->device.memory, addr, len);
	}
	if (ret != 0)
		rte_errno = -ret;
	return ret != 0 ? -1 : 0;
}

static int
hca_dma_map(struct rte_vdev_device *vdev, void *addr, uint64_t iova __rte_unused, size_t len)
{
	return change_map(vdev, addr, len, hca_memory_map);
}

static int
hca_dma_unmap(struct rte_vdev_device *vdev, void *addr, uint64_t iova __rte_unused, size_t len)
{
	return change_map(vdev, addr, len, hca_memory_unmap);
}

static struct rte_vdev_driver hca_driver = {
	.probe = hca_probe,
	.remove = hca_remove,
	.dma_map = hca_dma_map,
	.dma_unmap = hca_dma_unmap,
};

RTE_PMD_REGISTER_VDEV(net_hca, hca_driver);

/* What dpdk-pmdinfo.py looks for. DPDK does not install the script that writes this for its own. */
__attribute__((used)) static const char hca_pmd_info[] =
	"PMD_INFO_STRING= {\"name\": \"" RTE_PMD_HCA_DRIVER_NAME "\", "
	"\"params\": \"" HCA_DEVARGS_HELP "\", "
	"\"kmod\": \"* ib_uverbs & mlx5_core & mlx5_ib\", \"pci_ids\": []}";
