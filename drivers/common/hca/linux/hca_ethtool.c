/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <linux/ethtool.h>

#include <rte_common.h>

#include "linux/hca_ethtool.h"
#include "linux/hca_netdev.h"

#define MODE(mbps, kind)                                              \
	{                                                             \
		ETHTOOL_LINK_MODE_##mbps##base##kind##_Full_BIT, mbps \
	}

/* The link modes that mlx5_core reports. Each speed has one of these beside any others. */
static const struct {
	unsigned int bit;
	uint32_t mbps;
} link_modes[] = {
	MODE(100, T),	   MODE(1000, KX),    MODE(1000, T),	 MODE(1000, X),
	MODE(10000, KR),   MODE(10000, KX4),  MODE(10000, T),	 MODE(10000, CR),
	MODE(10000, SR),   MODE(20000, KR2),  MODE(25000, CR),	 MODE(25000, KR),
	MODE(25000, SR),   MODE(40000, CR4),  MODE(40000, KR4),	 MODE(40000, SR4),
	MODE(40000, LR4),  MODE(50000, CR2),  MODE(50000, KR2),	 MODE(50000, CR),
	MODE(56000, KR4),  MODE(100000, CR4), MODE(100000, KR4), MODE(100000, SR4),
	MODE(100000, CR2), MODE(200000, CR4), MODE(200000, KR4), MODE(400000, CR8),
	MODE(400000, CR4),
};

static_assert(RTE_DIM(link_modes) <= HCA_MAX_SPEEDS, "each mode has a place");

int
hca_netdev_get_speed(unsigned int ifindex, struct hca_netdev_speed *speed)
{
	union {
		struct ethtool_link_settings settings;
		/* Three masks follow, of at most this many words each. */
		char room[sizeof(struct ethtool_link_settings) + 3 * sizeof(uint32_t[INT8_MAX])];
	} link = {.room = {0}};
	const uint32_t *supported = link.settings.link_mode_masks;
	int ret;

	/* The first answer only gives the size of the masks, negated. */
	link.settings.cmd = ETHTOOL_GLINKSETTINGS;
	ret = hca_netdev_ethtool(ifindex, &link);
	if (ret != 0)
		return ret;
	link.settings.cmd = ETHTOOL_GLINKSETTINGS;
	link.settings.link_mode_masks_nwords = (int8_t)-link.settings.link_mode_masks_nwords;
	ret = hca_netdev_ethtool(ifindex, &link);
	if (ret != 0)
		return ret;
	*speed = (struct hca_netdev_speed){
		.mbps = link.settings.speed == (uint32_t)SPEED_UNKNOWN ? 0 : link.settings.speed,
		.autoneg = link.settings.autoneg == AUTONEG_ENABLE,
	};
	for (size_t i = 0; i < RTE_DIM(link_modes); i++) {
		unsigned int word = link_modes[i].bit / 32, bit = link_modes[i].bit % 32;

		if ((int)word < link.settings.link_mode_masks_nwords && supported[word] >> bit & 1)
			speed->supported_mbps[i] = link_modes[i].mbps;
	}
	return 0;
}

int
hca_netdev_get_pause(unsigned int ifindex, struct hca_netdev_pause *pause)
{
	struct ethtool_pauseparam param = {.cmd = ETHTOOL_GPAUSEPARAM};
	int ret = hca_netdev_ethtool(ifindex, &param);

	*pause = (struct hca_netdev_pause){param.autoneg, param.rx_pause, param.tx_pause};
	return ret;
}

int
hca_netdev_set_pause(unsigned int ifindex, const struct hca_netdev_pause *pause)
{
	struct ethtool_pauseparam param = {ETHTOOL_SPAUSEPARAM, pause->autoneg, pause->rx,
					   pause->tx};

	return hca_netdev_ethtool(ifindex, &param);
}

int
hca_netdev_get_module(unsigned int ifindex, uint32_t *type, uint32_t *eeprom_len)
{
	struct ethtool_modinfo info = {.cmd = ETHTOOL_GMODULEINFO};
	int ret = hca_netdev_ethtool(ifindex, &info);

	*type = info.type;
	*eeprom_len = info.eeprom_len;
	return ret;
}

int
hca_netdev_read_module(unsigned int ifindex, uint32_t offset, uint32_t len, void *data)
{
	struct ethtool_eeprom *request = calloc(1, sizeof(*request) + len);
	int ret;

	if (request == NULL)
		return -ENOMEM;
	request->cmd = ETHTOOL_GMODULEEEPROM;
	request->offset = offset;
	request->len = len;
	ret = hca_netdev_ethtool(ifindex, request);
	if (ret == 0)
		memcpy(data, request->data, len);
	free(request);
	return ret;
}

static int
count_counters(unsigned int ifindex, uint32_t *count)
{
	struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
	int ret = hca_netdev_ethtool(ifindex, &info);

	*count = info.n_stats;
	return ret;
}

/*
 * The kernel writes all its counters whatever room we give, and it may gain some between two calls.
 */
static size_t
with_slack(uint32_t count)
{
	return 2 * (size_t)count + 256;
}

static int
locate_counters(unsigned int ifindex, uint32_t count, const char *const *names,
		struct hca_netdev_counters *counters)
{
	struct ethtool_gstrings *strings =
		calloc(1, sizeof(*strings) + with_slack(count) * ETH_GSTRING_LEN);
	int ret;

	if (strings == NULL)
		return -ENOMEM;
	strings->cmd = ETHTOOL_GSTRINGS;
	strings->string_set = ETH_SS_STATS;
	strings->len = count;
	ret = hca_netdev_ethtool(ifindex, strings);
	memset(counters->places, 0, sizeof(counters->places));
	counters->total = ret == 0 ? strings->len : 0;
	for (size_t at = 0; at < counters->total; at++)
		for (size_t i = 0; names[i] != NULL; i++)
			if (strncmp((char *)&strings->data[at * ETH_GSTRING_LEN], names[i],
				    ETH_GSTRING_LEN) == 0)
				counters->places[i] = (uint32_t)at + 1;
	free(strings);
	return ret;
}

int
hca_netdev_read_counters(unsigned int ifindex, const char *const *names,
			 struct hca_netdev_counters *counters)
{
	struct ethtool_stats *stats;
	uint32_t count;
	int ret = count_counters(ifindex, &count);

	if (ret == 0 && count != counters->total)
		ret = locate_counters(ifindex, count, names, counters);
	if (ret != 0)
		return ret;
	stats = malloc(sizeof(*stats) + with_slack(count) * sizeof(uint64_t));
	if (stats == NULL)
		return -ENOMEM;
	stats->cmd = ETHTOOL_GSTATS;
	stats->n_stats = count;
	ret = hca_netdev_ethtool(ifindex, stats);
	if (ret == 0 && stats->n_stats != counters->total)
		ret = -EAGAIN;
	for (size_t i = 0; ret == 0 && names[i] != NULL; i++)
		if (counters->places[i] != 0)
			counters->values[i] = stats->data[counters->places[i] - 1];
	free(stats);
	return ret;
}
