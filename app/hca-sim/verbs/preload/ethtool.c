/* SPDX-License-Identifier: BSD-3-Clause */

/* SIOCETHTOOL on hcaN, answered as mlx5_core does. The veth answers the other commands. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "verbs/preload/netdev.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "device/model.h"
#include "device/module.h"

#define MODE(name) (1ULL << ETHTOOL_LINK_MODE_##name##_BIT)
#define SPEED(name) MODE(name##_Full)
#define MASK_WORDS 3
#define SUPPORTED_MODES                                                                           \
	(MODE(Autoneg) | MODE(Pause) | MODE(Backplane) | SPEED(1000baseKX) | SPEED(10000baseKR) | \
	 SPEED(25000baseCR) | SPEED(25000baseKR) | SPEED(25000baseSR) | SPEED(40000baseKR4) |     \
	 SPEED(40000baseCR4) | SPEED(40000baseSR4) | SPEED(40000baseLR4) | SPEED(50000baseCR2) |  \
	 SPEED(50000baseKR2) | SPEED(100000baseKR4) | SPEED(100000baseSR4) |                      \
	 SPEED(100000baseCR4) | SPEED(100000baseLR4_ER4))

struct call {
	int fd;
	struct ifreq *request;
	const struct wire_adapter *adapter;
	unsigned int port;
};

static int
ask_veth(const struct call *call)
{
	return netdev_ask_kernel(call->fd, SIOCETHTOOL, call->request);
}

/* Check a command that needs privilege and a physical port, which a veth and a VF lack. */
static int
check_physical_access(const struct call *call)
{
	int ret = ask_veth(call);

	return ret == -EOPNOTSUPP && !call->adapter->settings.vf ? 0 : ret;
}

static int
get_driver(const struct call *call, struct ethtool_drvinfo *info)
{
	const struct model *model = model_get(call->adapter->settings.model);

	*info = (struct ethtool_drvinfo){
		.cmd = ETHTOOL_GDRVINFO,
		.driver = "mlx5_core",
		.version = "hca-sim",
		.n_stats = netdev_counter_count(),
	};
	snprintf(info->fw_version, sizeof(info->fw_version), "%u.%u.%u (hca-sim)",
		 model->firmware[0], model->firmware[1], model->firmware[2]);
	snprintf(info->bus_info, sizeof(info->bus_info), WIRE_PCI_ADDRESS,
		 WIRE_FIRST_PCI_BUS + call->port);
	return 0;
}

static int
get_link_settings(const struct call *call, struct ethtool_link_settings *settings)
{
	/* The three masks are the supported modes, the advertised ones, and the link partner's. */
	const uint32_t masks[3][MASK_WORDS] = {
		{(uint32_t)SUPPORTED_MODES, SUPPORTED_MODES >> 32},
		{(uint32_t)SUPPORTED_MODES, SUPPORTED_MODES >> 32},
	};
	bool up = call->adapter->ports[call->port].link_up;

	/* The caller learns the size of the masks from a first, empty answer. */
	if (settings->link_mode_masks_nwords != MASK_WORDS) {
		*settings = (struct ethtool_link_settings){.cmd = ETHTOOL_GLINKSETTINGS,
							   .link_mode_masks_nwords = -MASK_WORDS};
		return 0;
	}
	*settings = (struct ethtool_link_settings){
		.cmd = ETHTOOL_GLINKSETTINGS,
		.speed = up ? SPEED_100000 : (uint32_t)SPEED_UNKNOWN,
		.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN,
		.port = PORT_DA,
		.autoneg = AUTONEG_ENABLE,
		.link_mode_masks_nwords = MASK_WORDS,
	};
	memcpy(settings + 1, masks, sizeof(masks));
	return 0;
}

static int
get_legacy_settings(const struct call *call, struct ethtool_cmd *settings)
{
	bool up = call->adapter->ports[call->port].link_up;

	*settings = (struct ethtool_cmd){
		.cmd = ETHTOOL_GSET,
		.supported = (uint32_t)SUPPORTED_MODES,
		.advertising = (uint32_t)SUPPORTED_MODES,
		.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN,
		.port = PORT_DA,
		.autoneg = AUTONEG_ENABLE,
	};
	ethtool_cmd_speed_set(settings, up ? SPEED_100000 : (uint32_t)SPEED_UNKNOWN);
	return 0;
}

static int
get_pause(const struct call *call, struct ethtool_pauseparam *pause)
{
	const struct wire_port *port = &call->adapter->ports[call->port];

	*pause = (struct ethtool_pauseparam){
		.cmd = ETHTOOL_GPAUSEPARAM, .rx_pause = port->rx_pause, .tx_pause = port->tx_pause};
	return 0;
}

static int
set_pause(const struct call *call, const struct ethtool_pauseparam *pause)
{
	int ret = check_physical_access(call);

	if (ret < 0)
		return ret;
	if (pause->autoneg)
		return -EINVAL;
	wire_set_pause(call->port, pause->rx_pause, pause->tx_pause);
	return 0;
}

static int
get_module(const struct call *call, struct ethtool_modinfo *info)
{
	int ret = check_physical_access(call);

	if (ret == 0) {
		info->type = ETH_MODULE_SFF_8636;
		info->eeprom_len = MODULE_EEPROM_SIZE;
	}
	return ret;
}

static int
read_module(const struct call *call, struct ethtool_eeprom *part)
{
	uint8_t eeprom[MODULE_EEPROM_SIZE];
	int ret = check_physical_access(call);

	if (ret < 0)
		return ret;
	if (part->len == 0 || (uint64_t)part->offset + part->len > sizeof(eeprom))
		return -EINVAL;
	module_eeprom(call->port, eeprom);
	memcpy(part->data, eeprom + part->offset, part->len);
	return 0;
}

static int
get_set_sizes(const struct call *call, struct ethtool_sset_info *sets)
{
	const uint64_t bit = 1ULL << ETH_SS_STATS;
	int ret = ask_veth(call);

	if (ret == 0 && (sets->sset_mask & bit) != 0)
		sets->data[__builtin_popcountll(sets->sset_mask & (bit - 1))] =
			netdev_counter_count();
	return ret;
}

static int
get_strings(const struct call *call, struct ethtool_gstrings *strings)
{
	if (strings->string_set != ETH_SS_STATS)
		return ask_veth(call);
	strings->len = netdev_counter_count();
	netdev_counter_names(strings->data);
	return 0;
}

static int
get_counters(const struct call *call, struct ethtool_stats *stats)
{
	stats->n_stats = netdev_counter_count();
	netdev_counter_values(call->adapter, call->port, stats->data);
	return 0;
}

int
netdev_ethtool(int fd, struct ifreq *request)
{
	struct call call = {.fd = fd, .request = request};
	int port = netdev_port_of_request(fd, request, &call.adapter);
	void *data = request->ifr_data;

	if (port < 0 || data == NULL)
		return ask_veth(&call);
	call.port = port;
	switch (*(const uint32_t *)data) {
	case ETHTOOL_GDRVINFO:
		return get_driver(&call, data);
	case ETHTOOL_GLINKSETTINGS:
		return get_link_settings(&call, data);
	case ETHTOOL_GSET:
		return get_legacy_settings(&call, data);
	case ETHTOOL_GPAUSEPARAM:
		return get_pause(&call, data);
	case ETHTOOL_SPAUSEPARAM:
		return set_pause(&call, data);
	case ETHTOOL_GMODULEINFO:
		return get_module(&call, data);
	case ETHTOOL_GMODULEEEPROM:
		return read_module(&call, data);
	case ETHTOOL_GSSET_INFO:
		return get_set_sizes(&call, data);
	case ETHTOOL_GSTRINGS:
		return get_strings(&call, data);
	case ETHTOOL_GSTATS:
		return get_counters(&call, data);
	default:
		return ask_veth(&call);
	}
}
