/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that change and read a port's RSS settings. Types are DPDK's bits. */

#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_version.h>

#include "agent.h"

#define GROUP RTE_ETH_RETA_GROUP_SIZE

static int
cmd_rss_update(json_t *args, json_t *reply __rte_unused)
{
	struct bytes key = {0};
	const char *hex = NULL;
	json_int_t types;
	int port, ret;

	unpack(args, "{si sI s?s}", "port", &port, "types", &types, "key", &hex);
	if (hex != NULL)
		key = bytes_from_hex(hex);
	ret = rte_eth_dev_rss_hash_update(
		port, &(struct rte_eth_rss_conf){
			      .rss_key = key.data, .rss_key_len = key.length, .rss_hf = types});
	free(key.data);
	return ret;
}

static int
cmd_rss_query(json_t *args, json_t *reply)
{
	uint8_t key[UINT8_MAX];
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};
	int ret = rte_eth_dev_rss_hash_conf_get(unpack_port(args), &conf);

	if (ret == 0)
		answer(reply, "{sI so}", "types", (json_int_t)conf.rss_hf, "key",
		       bytes_to_hex(key, conf.rss_key_len));
	return ret;
}

/* An entry of null is left as it is. */
static int
cmd_reta_update(json_t *args, json_t *reply __rte_unused)
{
	struct rte_eth_rss_reta_entry64 *groups;
	json_t *table;
	int port, ret;

	unpack(args, "{si so}", "port", &port, "table", &table);
	groups = allocate(json_array_size(table) / GROUP + 1, sizeof(*groups));
	for (size_t i = 0; i < json_array_size(table); i++) {
		const json_t *entry = json_array_get(table, i);

		groups[i / GROUP].mask |= (uint64_t)json_is_integer(entry) << (i % GROUP);
		groups[i / GROUP].reta[i % GROUP] = json_integer_value(entry);
	}
	ret = rte_eth_dev_rss_reta_update(port, groups, json_array_size(table));
	free(groups);
	return ret;
}

static int
cmd_reta_query(json_t *args, json_t *reply)
{
	struct rte_eth_rss_reta_entry64 *groups;
	json_t *table = json_array();
	int port, size, ret;

	unpack(args, "{si si}", "port", &port, "size", &size);
	groups = allocate(size / GROUP + 1, sizeof(*groups));
	for (int i = 0; i < size; i++)
		groups[i / GROUP].mask |= RTE_BIT64(i % GROUP);
	ret = rte_eth_dev_rss_reta_query(port, groups, size);
	for (int i = 0; i < size; i++)
		json_array_append_new(table, json_integer(groups[i / GROUP].reta[i % GROUP]));
	answer(reply, "{so}", "table", table);
	free(groups);
	return ret;
}

/* Sets the hash function, if one is given, and reports it. Older versions of DPDK have none. */
static int
cmd_rss_function(json_t *args, json_t *reply)
{
	int port, function = -1, ret = 0;

	unpack(args, "{si s?i}", "port", &port, "function", &function);
#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
	struct rte_eth_rss_conf conf = {0};

	ret = rte_eth_dev_rss_hash_conf_get(port, &conf);
	if (ret == 0 && function >= 0) {
		conf.algorithm = function;
		conf.rss_key_len = 0;
		ret = rte_eth_dev_rss_hash_update(port, &conf);
	}
	answer(reply, "{si}", "function", (int)conf.algorithm);
#else
	answer(reply, "{sn}", "function");
#endif
	return ret;
}

static const struct command rss_commands[] = {
	{"rss_update", cmd_rss_update},	    {"rss_query", cmd_rss_query},
	{"rss_function", cmd_rss_function}, {"reta_update", cmd_reta_update},
	{"reta_query", cmd_reta_query},
};

AGENT_REGISTER(rss_commands)
