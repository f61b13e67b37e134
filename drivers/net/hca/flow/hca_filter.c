/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_port.h"
#include "hca_queue.h"
#include "flow/hca_filter.h"
#include "flow/hca_filter_routes.h"
#include "flow/hca_rules.h"
#include "linux/hca_netdev.h"

static bool
is_listed(const struct rte_eth_dev *dev, const struct rte_ether_addr *wanted)
{
	for (unsigned int i = 0; i < hca_address_places(dev); i++) {
		const struct rte_ether_addr *addr = hca_listed_address(dev, i);

		if (addr != NULL && rte_is_same_ether_addr(addr, wanted))
			return true;
	}
	return false;
}

static int
ask_for_address(struct rte_eth_dev *dev, const struct rte_ether_addr *addr)
{
	struct hca_port *port = hca_port(dev);
	int ret;

	if (rte_is_same_ether_addr(addr, &port->netdev.mac))
		return 0;
	for (unsigned int i = 0; i < port->filter.asked.count; i++)
		if (rte_is_same_ether_addr(addr, &port->filter.asked.addresses[i]))
			return 0;
	ret = port->filter.asked.count < RTE_DIM(port->filter.asked.addresses)
		      ? hca_netdev_set_address(port->device.id.ifindex, addr, true)
		      : -ENOSPC;
	if (ret == 0)
		port->filter.asked.addresses[port->filter.asked.count++] = *addr;
	/* An address that someone else asked for is not ours to give back. */
	return ret == 0 || ret == -EEXIST ? 0
					  : hca_netdev_error(dev, ret, "add an address to the VF");
}

static void
give_addresses_back(struct rte_eth_dev *dev, bool all)
{
	struct hca_port *port = hca_port(dev);
	struct rte_ether_addr *asked = port->filter.asked.addresses;

	for (unsigned int i = port->filter.asked.count; i-- > 0;) {
		int ret;

		if (!all && is_listed(dev, &asked[i]))
			continue;
		ret = hca_netdev_set_address(port->device.id.ifindex, &asked[i], false);
		if (ret != 0 && ret != -ENOENT && ret != -ENODEV) {
			hca_netdev_error(dev, ret, "remove an address from the VF");
			/* The rules keep its frames out, and the next change tries again. */
			if (!all)
				continue;
		}
		asked[i] = asked[--port->filter.asked.count];
	}
}

/* A mode that someone else had turned on stays on, as it is not ours to give back. */
static int
ask_for_modes(struct rte_eth_dev *dev, bool promiscuous, bool all_multicast)
{
	struct hca_filter *filter = &hca_port(dev)->filter;
	unsigned int ifindex = hca_port(dev)->device.id.ifindex;
	struct hca_netdev_state now;
	int ret;

	if (promiscuous == filter->asked.promiscuous &&
	    all_multicast == filter->asked.all_multicast)
		return 0;
	ret = hca_netdev_get_state(ifindex, &now);
	if (ret == 0 && (promiscuous ? !now.promiscuous : filter->asked.promiscuous)) {
		ret = hca_netdev_set_promiscuous(ifindex, promiscuous);
		if (ret == 0)
			filter->asked.promiscuous = promiscuous;
	}
	if (ret == 0 && (all_multicast ? !now.all_multicast : filter->asked.all_multicast)) {
		ret = hca_netdev_set_allmulticast(ifindex, all_multicast);
		if (ret == 0)
			filter->asked.all_multicast = all_multicast;
	}
	return ret == 0 ? 0
			: hca_netdev_error(dev, ret,
					   "set the VF's promiscuous or all-multicast mode");
}

/* The embedded switch gives a VF only the frames that its netdev has asked for. */
static int
ask_kernel(struct rte_eth_dev *dev)
{
	int ret = 0;

	for (unsigned int i = 0; i < hca_address_places(dev) && ret == 0; i++) {
		const struct rte_ether_addr *addr = hca_listed_address(dev, i);

		if (addr != NULL)
			ret = ask_for_address(dev, addr);
	}
	if (ret == 0)
		ret = ask_for_modes(dev, dev->data->promiscuous, dev->data->all_multicast);
	give_addresses_back(dev, false);
	return ret;
}

int
hca_filter_apply(struct rte_eth_dev *dev)
{
	int ret = hca_filter_routes_reserve(dev);

	if (ret == 0 && hca_port(dev)->device.id.is_vf)
		ret = ask_kernel(dev);
	if (ret == 0)
		ret = hca_filter_routes_derive(dev);
	if (ret == 0)
		hca_port(dev)->filter.behind = false;
	return ret;
}

void
hca_filter_insist(struct rte_eth_dev *dev)
{
	if (hca_filter_apply(dev) == 0 || hca_port(dev)->removed)
		return;
	HCA_PORT_LOG(WARNING, dev,
		     "the adapter's rules lag behind the port's settings; the driver keeps trying");
	hca_port(dev)->filter.behind = true;
	hca_request_repair(dev->data->port_id);
}

bool
hca_filter_catch_up(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);

	if (port->removed)
		return true;
	/* A stopped port applies its settings as it starts. */
	if (port->started && port->filter.behind)
		return hca_filter_apply(dev) == 0;
	if (hca_rules_need_sweep(&port->rules))
		(void)hca_rules_sweep(&port->rules);
	return !hca_rules_need_sweep(&port->rules);
}

void
hca_filter_fini(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	struct hca_netdev_state now;

	give_addresses_back(dev, true);
	/* The netdev outlives a device that has failed, but not one that was unplugged. */
	if (hca_netdev_get_state(port->device.id.ifindex, &now) == -ENODEV)
		port->filter.asked.promiscuous = port->filter.asked.all_multicast = false;
	(void)ask_for_modes(dev, false, false);
}

static int
set_promiscuous(struct rte_eth_dev *dev, bool on)
{
	HCA_LOCK_PORT(dev);
	return HCA_FILTER_CHANGE(dev, dev->data->promiscuous, on);
}

int
hca_promiscuous_enable(struct rte_eth_dev *dev)
{
	return set_promiscuous(dev, true);
}

int
hca_promiscuous_disable(struct rte_eth_dev *dev)
{
	return set_promiscuous(dev, false);
}

static int
set_all_multicast(struct rte_eth_dev *dev, bool on)
{
	HCA_LOCK_PORT(dev);
	return HCA_FILTER_CHANGE(dev, dev->data->all_multicast, on);
}

int
hca_allmulticast_enable(struct rte_eth_dev *dev)
{
	return set_all_multicast(dev, true);
}

int
hca_allmulticast_disable(struct rte_eth_dev *dev)
{
	return set_all_multicast(dev, false);
}

int
hca_mac_addr_add(struct rte_eth_dev *dev, struct rte_ether_addr *mac, uint32_t index,
		 uint32_t pool __rte_unused)
{
	HCA_LOCK_PORT(dev);
	/* ethdev adds every address again at each start. */
	if (rte_is_same_ether_addr(mac, &dev->data->mac_addrs[index]))
		return 0;
	return HCA_FILTER_CHANGE(dev, dev->data->mac_addrs[index], *mac);
}

int
hca_mac_addr_set(struct rte_eth_dev *dev, struct rte_ether_addr *mac)
{
	return hca_mac_addr_add(dev, mac, 0, 0);
}

/* ethdev forgets the address whatever happens. */
void
hca_mac_addr_remove(struct rte_eth_dev *dev, uint32_t index)
{
	HCA_LOCK_PORT(dev);
	dev->data->mac_addrs[index] = (struct rte_ether_addr){0};
	hca_filter_insist(dev);
}

int
hca_set_mc_addr_list(struct rte_eth_dev *dev, struct rte_ether_addr *list, uint32_t count)
{
	struct hca_multicast wanted = {.count = count};

	if (count > HCA_MAX_MULTICAST) {
		HCA_PORT_LOG(
			ERR, dev,
			"the multicast list holds %u addresses, not %u; use all-multicast mode",
			HCA_MAX_MULTICAST, count);
		return -ENOSPC;
	}
	for (uint32_t i = 0; i < count; i++) {
		if (list == NULL || !rte_is_multicast_ether_addr(&list[i])) {
			HCA_PORT_LOG(ERR, dev,
				     "entry %u of the multicast list is no group address; "
				     "add it with rte_eth_dev_mac_addr_add()",
				     i);
			return -EINVAL;
		}
		wanted.addresses[i] = list[i];
	}
	HCA_LOCK_PORT(dev);
	return HCA_FILTER_CHANGE(dev, hca_port(dev)->filter.multicast, wanted);
}

int
hca_vlan_filter_set(struct rte_eth_dev *dev, uint16_t id, int on)
{
	uint64_t *word = &dev->data->vlan_filter_conf.ids[id / 64], bit = RTE_BIT64(id % 64);
	int ret;

	HCA_LOCK_PORT(dev);
	const uint64_t old = *word, wanted = on ? old | bit : old & ~bit;

	if (hca_port(dev)->filter.behind)
		return HCA_FILTER_CHANGE(dev, *word, wanted);
	*word = wanted;
	ret = wanted != old ? hca_filter_routes_follow_vlan(dev, id) : 0;
	if (ret != 0) {
		*word = old;
		hca_filter_insist(dev);
	}
	return ret;
}

int
hca_vlan_filter_offload(struct rte_eth_dev *dev)
{
	uint64_t *offloads = &dev->data->dev_conf.rxmode.offloads;
	int ret;

	HCA_LOCK_PORT(dev);
	ret = hca_filter_apply(dev);
	/* ethdev has changed the flag already, and changes it back only after we return. */
	if (ret != 0) {
		*offloads ^= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
		hca_filter_insist(dev);
		*offloads ^= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	}
	return ret;
}
