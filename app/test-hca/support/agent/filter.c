/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that change which frames a port takes. */

#include <err.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include "agent.h"

static struct rte_ether_addr
parse_address(json_t *text)
{
	struct rte_ether_addr addr;

	if (!json_is_string(text) || rte_ether_unformat_addr(json_string_value(text), &addr) != 0)
		errx(EXIT_FAILURE, "bad MAC address");
	return addr;
}

static int
with_address(json_t *args, int (*function)(uint16_t port, struct rte_ether_addr *addr))
{
	struct rte_ether_addr addr;
	json_t *text;
	int port;

	unpack(args, "{si so}", "port", &port, "mac", &text);
	addr = parse_address(text);
	return function(port, &addr);
}

static int
add_address(uint16_t port, struct rte_ether_addr *addr)
{
	return rte_eth_dev_mac_addr_add(port, addr, 0);
}

static int
cmd_mac_add(json_t *args, json_t *reply __rte_unused)
{
	return with_address(args, add_address);
}

static int
cmd_mac_remove(json_t *args, json_t *reply __rte_unused)
{
	return with_address(args, rte_eth_dev_mac_addr_remove);
}

static int
cmd_mac_set(json_t *args, json_t *reply __rte_unused)
{
	return with_address(args, rte_eth_dev_default_mac_addr_set);
}

static int
cmd_multicast_list(json_t *args, json_t *reply __rte_unused)
{
	struct rte_ether_addr *list;
	json_t *macs;
	int port, ret;

	unpack(args, "{si so}", "port", &port, "macs", &macs);
	list = allocate(json_array_size(macs), sizeof(*list));
	for (size_t i = 0; i < json_array_size(macs); i++)
		list[i] = parse_address(json_array_get(macs, i));
	ret = rte_eth_dev_set_mc_addr_list(port, list, json_array_size(macs));
	free(list);
	return ret;
}

static int
cmd_allmulticast(json_t *args, json_t *reply __rte_unused)
{
	int port, on;

	unpack(args, "{si sb}", "port", &port, "on", &on);
	return on ? rte_eth_allmulticast_enable(port) : rte_eth_allmulticast_disable(port);
}

static int
cmd_vlan_allow(json_t *args, json_t *reply __rte_unused)
{
	int port, on = 1, ret = 0;
	json_t *ids;

	unpack(args, "{si so s?b}", "port", &port, "ids", &ids, "on", &on);
	for (size_t i = 0; i < json_array_size(ids) && ret == 0; i++)
		ret = rte_eth_dev_vlan_filter(port, json_integer_value(json_array_get(ids, i)), on);
	return ret;
}

static int
cmd_vlan_filter(json_t *args, json_t *reply __rte_unused)
{
	int port, on, others;

	unpack(args, "{si sb}", "port", &port, "on", &on);
	others = rte_eth_dev_get_vlan_offload(port) & ~RTE_ETH_VLAN_FILTER_OFFLOAD;
	return rte_eth_dev_set_vlan_offload(port, others | (on ? RTE_ETH_VLAN_FILTER_OFFLOAD : 0));
}

static const struct command filter_commands[] = {
	{"mac_add", cmd_mac_add},	    {"mac_remove", cmd_mac_remove},
	{"mac_set", cmd_mac_set},	    {"multicast_list", cmd_multicast_list},
	{"allmulticast", cmd_allmulticast}, {"vlan_allow", cmd_vlan_allow},
	{"vlan_filter", cmd_vlan_filter},
};

AGENT_REGISTER(filter_commands)
