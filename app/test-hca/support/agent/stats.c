/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands about counters. Those per queue are among the extended ones. */

#include <errno.h>
#include <stdlib.h>

#include <rte_ethdev.h>

#include "agent.h"

static void
add_counter(json_t *counters, const char *name, uint64_t value)
{
	json_object_set_new(counters, name, json_integer((json_int_t)value));
}

static int
cmd_stats(json_t *args, json_t *reply)
{
	struct rte_eth_stats stats;
	int ret = rte_eth_stats_get(unpack_port(args), &stats);

	if (ret != 0)
		return ret;
	add_counter(reply, "ipackets", stats.ipackets);
	add_counter(reply, "opackets", stats.opackets);
	add_counter(reply, "ibytes", stats.ibytes);
	add_counter(reply, "obytes", stats.obytes);
	add_counter(reply, "imissed", stats.imissed);
	add_counter(reply, "ierrors", stats.ierrors);
	add_counter(reply, "oerrors", stats.oerrors);
	add_counter(reply, "rx_nombuf", stats.rx_nombuf);
	return 0;
}

static int
cmd_xstats(json_t *args, json_t *reply)
{
	uint16_t port = unpack_port(args);
	int count = rte_eth_xstats_get_names(port, NULL, 0), ret = 0;
	struct rte_eth_xstat_name *names;
	struct rte_eth_xstat *values;

	if (count < 0)
		return count;
	names = allocate(count, sizeof(*names));
	values = allocate(count, sizeof(*values));
	if (rte_eth_xstats_get_names(port, names, count) != count ||
	    rte_eth_xstats_get(port, values, count) != count)
		ret = -EIO;
	for (int i = 0; ret == 0 && i < count; i++)
		add_counter(reply, names[values[i].id].name, values[i].value);
	free(values);
	free(names);
	return ret;
}

static int
cmd_stats_reset(json_t *args, json_t *reply __rte_unused)
{
	return rte_eth_stats_reset(unpack_port(args));
}

static int
cmd_xstats_reset(json_t *args, json_t *reply __rte_unused)
{
	return rte_eth_xstats_reset(unpack_port(args));
}

static const struct command stats_commands[] = {
	{"stats", cmd_stats},
	{"xstats", cmd_xstats},
	{"stats_reset", cmd_stats_reset},
	{"xstats_reset", cmd_xstats_reset},
};

AGENT_REGISTER(stats_commands)
