/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_port.h"
#include "hca_queue.h"
#include "flow/hca_filter.h"
#include "flow/hca_queue_set.h"
#include "flow/hca_rss_split.h"
#include "flow/hca_rules.h"
#include "linux/hca_netdev.h"
#include "verbs/hca_fte.h"

#define VLAN_IDS (RTE_ETHER_MAX_VLAN_ID + 1u)
/* Hashing inner headers takes levels for L4 and L3. The outer rules get the rest. */
#define INNER_LEVELS HCA_DEPTH_L2

struct derivation {
	struct rte_eth_dev *dev;
	struct hca_rules *rules;
	struct hca_queue_set *queues, *none;
	int error;
};

static const struct rte_ether_addr all_ones = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

static bool
filters_vlans(const struct rte_eth_dev *dev)
{
	return (dev->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) != 0;
}

static bool
hashes_inner(const struct rte_eth_dev *dev)
{
	return (hca_port(dev)->rss.types & RTE_ETH_RSS_LEVEL_INNERMOST) != 0;
}

unsigned int
hca_filter_first_level(const struct rte_eth_dev *dev)
{
	return HCA_DEFAULT_LEVEL - (hashes_inner(dev) ? INNER_LEVELS : 0) - filters_vlans(dev);
}

static void
want(struct derivation *d, const struct hca_rule *like)
{
	struct hca_rule *rule = hca_rule_find(d->rules, like);

	if (d->error != 0)
		return;
	if (rule != NULL)
		hca_rule_redirect(d->rules, rule, like);
	else
		d->error = hca_rule_add(d->rules, like, &rule);
	if (d->error == 0)
		rule->wanted = true;
}

static void
want_hashed(struct derivation *d, const struct hca_rule *rule, bool inner)
{
	struct hca_rule parts[HCA_RSS_KINDS];
	unsigned int count = hca_rss_split(rule, hca_port(d->dev)->rss.types, inner, parts);

	for (unsigned int i = 0; i < count; i++)
		want(d, &parts[i]);
}

/* VLAN id 0 is always allowed, because such a tag only carries a priority. */
static bool
is_allowed(const struct rte_eth_dev_data *data, unsigned int id)
{
	return id == 0 || (data->vlan_filter_conf.ids[id / 64] & RTE_BIT64(id % 64)) != 0;
}

/*
 * No rule can match only untagged frames, so the ids that are not allowed are
 * dropped ahead of the rules that take frames, in the largest aligned blocks.
 */
static void
want_vlan_drops(struct derivation *d, struct hca_rule *rule)
{
	unsigned int allowed = 0;

	rule->level = hca_filter_first_level(d->dev);
	rule->action.drop = true;
	rule->queue_set = d->none;
	for (unsigned int id = 1; id < VLAN_IDS && d->error == 0;) {
		unsigned int size = 1u << rte_bsf32(id);

		allowed = RTE_MAX(allowed, id);
		while (allowed < VLAN_IDS && !is_allowed(d->dev->data, allowed))
			allowed++;
		while (id + size > allowed)
			size /= 2;
		hca_match_set(&rule->match, HCA_FIELD_CVLAN_TAG, 1, 1);
		hca_match_set(&rule->match, HCA_FIELD_FIRST_TCI, id, VLAN_IDS - size);
		if (size != 0)
			want(d, rule);
		id += RTE_MAX(size, 1u);
	}
}

static void
want_destination(struct derivation *d, const struct rte_ether_addr *addr,
		 const struct rte_ether_addr *mask)
{
	struct hca_rule rule, variant;

	memset(&rule, 0, sizeof(rule));
	rule.is_default = true;
	rule.queue_set = d->queues;
	rule.level = HCA_DEFAULT_LEVEL;
	hca_match_set_bytes(&rule.match, HCA_FIELD_DMAC, addr, mask);
	/*
	 * The drops name the destination, or they would also drop frames of the kernel's other
	 * interfaces.
	 */
	if (filters_vlans(d->dev) && !d->dev->data->promiscuous) {
		memcpy(&variant, &rule, sizeof(rule));
		want_vlan_drops(d, &variant);
	}
	for (uint8_t version = 4; hashes_inner(d->dev) && version <= 6; version += 2) {
		memcpy(&variant, &rule, sizeof(rule));
		variant.level -= INNER_LEVELS;
		hca_match_set(&variant.match, HCA_FIELD_INNER_IP_VERSION, version, UINT32_MAX);
		want_hashed(d, &variant, true);
	}
	want_hashed(d, &rule, false);
}

/*
 * Returns the application's unicast or multicast address at this index, or NULL for an empty place.
 */
static const struct rte_ether_addr *
listed_address(const struct rte_eth_dev *dev, unsigned int index)
{
	const struct hca_filter *filter = &hca_port(dev)->filter;
	const struct rte_ether_addr *addr =
		index < HCA_MAX_MACS ? &dev->data->mac_addrs[index]
				     : &filter->multicast.addresses[index - HCA_MAX_MACS];

	return rte_is_zero_ether_addr(addr) ? NULL : addr;
}

static unsigned int
address_places(const struct rte_eth_dev *dev)
{
	return HCA_MAX_MACS + hca_port(dev)->filter.multicast.count;
}

static void
derive(struct derivation *d)
{
	static const struct rte_ether_addr any, group = {{RTE_ETHER_GROUP_ADDR}};
	const struct rte_eth_dev_data *data = d->dev->data;

	if (data->promiscuous) {
		want_destination(d, &any, &any);
		return;
	}
	for (unsigned int i = 0; i < address_places(d->dev); i++) {
		const struct rte_ether_addr *addr = listed_address(d->dev, i);

		if (addr != NULL && (!data->all_multicast || !rte_is_multicast_ether_addr(addr)))
			want_destination(d, addr, &all_ones);
	}
	if (data->all_multicast)
		want_destination(d, &group, &group);
	else
		want_destination(d, &all_ones, &all_ones);
}

static int
check_levels(struct rte_eth_dev *dev)
{
	for (unsigned int level = hca_filter_first_level(dev); level < HCA_DEFAULT_LEVEL; level++) {
		HCA_FOREACH_RULE(rule, &hca_port(dev)->rules, level) {
			if (rule->is_default)
				continue;
			HCA_PORT_LOG(ERR, dev,
				     "the VLAN filter or inner RSS needs the place of a flow rule "
				     "of priority %u; give that rule a lower number",
				     level / HCA_DEPTHS);
			return -EBUSY;
		}
	}
	return 0;
}

/* New rules are added before old ones go, so a frame that both states admit is never lost. */
static int
apply_rules(struct rte_eth_dev *dev)
{
	struct hca_port *port = hca_port(dev);
	struct derivation d = {.dev = dev, .rules = &port->rules};

	if (dev->data->nb_rx_queues != 0 && !port->flows.isolated) {
		d.queues = hca_queue_set_get(d.rules, port->rss.reta, port->rss.reta_size,
					     port->rss.key);
		d.none = hca_queue_set_get_none(d.rules);
		if (d.queues != NULL && d.none != NULL)
			derive(&d);
		else
			d.error = -ENOMEM;
		hca_queue_set_put(d.rules, d.queues);
		hca_queue_set_put(d.rules, d.none);
	}
	for (unsigned int level = HCA_LEVELS; level-- > HCA_DEFAULT_LEVEL - INNER_LEVELS - 1;) {
		HCA_FOREACH_RULE(rule, d.rules, level) {
			bool unwanted = rule->is_default && !rule->wanted;

			if (unwanted && d.error == 0)
				d.error = hca_rule_withdraw(d.rules, rule);
			if (unwanted && d.error == 0)
				hca_rule_remove(d.rules, rule);
			else
				rule->wanted = false;
		}
	}
	if (d.error == -ENOSPC)
		HCA_PORT_LOG(ERR, dev,
			     "the VLAN filter needs more rules than fit (at most %u); use fewer "
			     "addresses, or VLAN ids that lie together",
			     HCA_FLOWS_PER_PRIORITY);
	return d.error != 0 ? d.error : hca_rules_refresh(d.rules);
}

static bool
is_listed(const struct rte_eth_dev *dev, const struct rte_ether_addr *wanted)
{
	for (unsigned int i = 0; i < address_places(dev); i++) {
		const struct rte_ether_addr *addr = listed_address(dev, i);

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

	for (unsigned int i = 0; i < address_places(dev) && ret == 0; i++) {
		const struct rte_ether_addr *addr = listed_address(dev, i);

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
	int ret = check_levels(dev);

	if (ret == 0 && hca_port(dev)->device.id.is_vf)
		ret = ask_kernel(dev);
	if (ret == 0)
		ret = apply_rules(dev);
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
	return SLIST_EMPTY(&port->rules.strays) || hca_rules_sweep(&port->rules) == 0;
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

	HCA_LOCK_PORT(dev);
	return HCA_FILTER_CHANGE(dev, *word, on ? *word | bit : *word & ~bit);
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
