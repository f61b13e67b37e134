/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands about the settings that the kernel's netdev owns, and about a port's events. */

#include <stdatomic.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include "agent.h"

/* EAL's interrupt thread writes these. */
static struct port_events {
	atomic_int link_up, link_down, removal;
} events[RTE_MAX_ETHPORTS];

static int
cmd_mtu(json_t *args, json_t *reply)
{
	uint16_t port = unpack_port(args), mtu;
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(port, &info);

	if (ret == 0)
		ret = rte_eth_dev_get_mtu(port, &mtu);
	if (ret == 0)
		answer(reply, "{si si si}", "mtu", mtu, "min", info.min_mtu, "max", info.max_mtu);
	return ret;
}

static int
cmd_mtu_set(json_t *args, json_t *reply __rte_unused)
{
	int port, mtu;

	unpack(args, "{si si}", "port", &port, "mtu", &mtu);
	return rte_eth_dev_set_mtu(port, mtu);
}

static int
cmd_link_set(json_t *args, json_t *reply __rte_unused)
{
	int port, up;

	unpack(args, "{si sb}", "port", &port, "up", &up);
	return up ? rte_eth_dev_set_link_up(port) : rte_eth_dev_set_link_down(port);
}

static int
cmd_link_wait(json_t *args, json_t *reply)
{
	struct rte_eth_link link;
	int ret = rte_eth_link_get(unpack_port(args), &link);

	if (ret == 0)
		answer(reply, "{sb sI sb sb}", "up", link.link_status, "speed",
		       (json_int_t)link.link_speed, "full_duplex", link.link_duplex, "autoneg",
		       link.link_autoneg);
	return ret;
}

/* Those of the given speeds, in Mbit/s, that the port offers. */
static int
cmd_speeds(json_t *args, json_t *reply)
{
	struct rte_eth_dev_info info;
	json_t *among, *offered;
	int port, ret;

	unpack(args, "{si so}", "port", &port, "among", &among);
	ret = rte_eth_dev_info_get(port, &info);
	if (ret != 0)
		return ret;
	offered = json_array();
	for (size_t i = 0; i < json_array_size(among); i++) {
		json_t *speed = json_array_get(among, i);

		if (info.speed_capa &
		    rte_eth_speed_bitflag(json_integer_value(speed), RTE_ETH_LINK_FULL_DUPLEX))
			json_array_append(offered, speed);
	}
	answer(reply, "{so}", "speeds", offered);
	return 0;
}

static int
cmd_pause(json_t *args, json_t *reply)
{
	struct rte_eth_fc_conf conf;
	int ret = rte_eth_dev_flow_ctrl_get(unpack_port(args), &conf);

	if (ret == 0)
		answer(reply, "{sb sb sb}", "rx",
		       conf.mode == RTE_ETH_FC_FULL || conf.mode == RTE_ETH_FC_RX_PAUSE, "tx",
		       conf.mode == RTE_ETH_FC_FULL || conf.mode == RTE_ETH_FC_TX_PAUSE, "autoneg",
		       conf.autoneg);
	return ret;
}

static int
cmd_pause_set(json_t *args, json_t *reply __rte_unused)
{
	static const enum rte_eth_fc_mode modes[2][2] = {
		{RTE_ETH_FC_NONE, RTE_ETH_FC_TX_PAUSE},
		{RTE_ETH_FC_RX_PAUSE, RTE_ETH_FC_FULL},
	};
	int port, rx, tx, autoneg = 0;

	unpack(args, "{si sb sb s?b}", "port", &port, "rx", &rx, "tx", &tx, "autoneg", &autoneg);
	return rte_eth_dev_flow_ctrl_set(
		port, &(struct rte_eth_fc_conf){.mode = modes[rx][tx], .autoneg = autoneg});
}

/* If the version does not fit in `size` bytes, "rc" is the size that it needs. */
static int
cmd_firmware(json_t *args, json_t *reply)
{
	int port, size, ret;
	char *version;

	unpack(args, "{si si}", "port", &port, "size", &size);
	version = allocate(size + 1, 1);
	ret = rte_eth_dev_fw_version_get(port, version, size);
	if (ret == 0)
		answer(reply, "{ss}", "version", version);
	else
		answer(reply, "{si}", "needs", ret);
	free(version);
	return ret;
}

static int
cmd_module(json_t *args, json_t *reply)
{
	struct rte_eth_dev_module_info info;
	int ret = rte_eth_dev_get_module_info(unpack_port(args), &info);

	if (ret == 0)
		answer(reply, "{si si}", "type", info.type, "length", info.eeprom_len);
	return ret;
}

static int
cmd_module_read(json_t *args, json_t *reply)
{
	struct rte_dev_eeprom_info part = {0};
	int port, ret;

	unpack(args, "{si si si}", "port", &port, "offset", &part.offset, "length", &part.length);
	part.data = allocate(part.length, 1);
	ret = rte_eth_dev_get_module_eeprom(port, &part);
	if (ret == 0)
		answer(reply, "{so}", "data", bytes_to_hex(part.data, part.length));
	free(part.data);
	return ret;
}

/* This callback calls into the driver, as those of applications do. */
static int
on_event(uint16_t port, enum rte_eth_event_type type, void *unused __rte_unused,
	 void *result __rte_unused)
{
	struct rte_eth_link link;

	if (type == RTE_ETH_EVENT_INTR_RMV)
		events[port].removal++;
	else if (rte_eth_link_get_nowait(port, &link) == 0 && link.link_status)
		events[port].link_up++;
	else
		events[port].link_down++;
	return 0;
}

static int
cmd_events_watch(json_t *args, json_t *reply __rte_unused)
{
	uint16_t port = unpack_port(args);
	int ret = rte_eth_dev_callback_register(port, RTE_ETH_EVENT_INTR_LSC, on_event, NULL);

	return ret != 0 ? ret
			: rte_eth_dev_callback_register(port, RTE_ETH_EVENT_INTR_RMV, on_event,
							NULL);
}

/* How many events the port number has had since the agent started. */
static int
cmd_events(json_t *args, json_t *reply)
{
	const struct port_events *seen = &events[unpack_port(args)];

	answer(reply, "{si si si}", "up", (int)seen->link_up, "down", (int)seen->link_down,
	       "removal", (int)seen->removal);
	return 0;
}

static int
cmd_is_removed(json_t *args, json_t *reply)
{
	answer(reply, "{sb}", "removed", rte_eth_dev_is_removed(unpack_port(args)));
	return 0;
}

static const struct command netdev_commands[] = {
	{"mtu", cmd_mtu},
	{"mtu_set", cmd_mtu_set},
	{"link_set", cmd_link_set},
	{"link_wait", cmd_link_wait},
	{"speeds", cmd_speeds},
	{"pause", cmd_pause},
	{"pause_set", cmd_pause_set},
	{"firmware", cmd_firmware},
	{"module", cmd_module},
	{"module_read", cmd_module_read},
	{"events_watch", cmd_events_watch},
	{"events", cmd_events},
	{"is_removed", cmd_is_removed},
};

AGENT_REGISTER(netdev_commands)
