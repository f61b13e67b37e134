/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands for rte_flow. Items and actions have DPDK's names; an item's data is hexadecimal. */

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_flow.h>

#include "agent.h"
#include "flow/action.h"

#define MAX_ENTRIES 12
#define DATA_SIZE 64

union item_data {
	uint8_t bytes[DATA_SIZE];
	struct rte_flow_item_ipv6 alignment;
};

/* Each list ends with a zeroed entry, which is END. */
struct rule {
	int port, copies;
	struct rte_flow_attr attr;
	struct rte_flow_item items[MAX_ENTRIES + 1];
	struct rte_flow_action actions[MAX_ENTRIES + 1];
	union item_data item_data[MAX_ENTRIES][3];
	struct action_data action_data[MAX_ENTRIES];
};

static void *
read_hex(const char *hex, uint8_t *data)
{
	struct bytes bytes;

	if (hex == NULL)
		return NULL;
	bytes = bytes_from_hex(hex);
	memcpy(data, bytes.data, RTE_MIN(bytes.length, (size_t)DATA_SIZE));
	free(bytes.data);
	return data;
}

static void
read_item(json_t *json, struct rte_flow_item *item, union item_data *data)
{
	const char *type, *spec = NULL, *mask = NULL, *last = NULL;

	unpack(json, "{ss s?s s?s s?s}", "type", &type, "spec", &spec, "mask", &mask, "last",
	       &last);
	item->type = flow_type_by_name(RTE_FLOW_CONV_OP_ITEM_NAME_PTR, type);
	item->spec = read_hex(spec, data[0].bytes);
	item->mask = read_hex(mask, data[1].bytes);
	item->last = read_hex(last, data[2].bytes);
}

static struct rule *
read_rule(json_t *args)
{
	int group = 0, priority = 0, ingress = 1, egress = 0, transfer = 0;
	static struct rule rule;
	json_t *items, *actions;

	memset(&rule, 0, sizeof(rule));
	unpack(args, "{si so so s?i s?i s?b s?b s?b s?i}", "port", &rule.port, "pattern", &items,
	       "actions", &actions, "group", &group, "priority", &priority, "ingress", &ingress,
	       "egress", &egress, "transfer", &transfer, "copies", &rule.copies);
	rule.attr = (struct rte_flow_attr){.group = group,
					   .priority = priority,
					   .ingress = ingress,
					   .egress = egress,
					   .transfer = transfer};
	for (size_t i = 0; i < json_array_size(items) && i < MAX_ENTRIES; i++)
		read_item(json_array_get(items, i), &rule.items[i], rule.item_data[i]);
	for (size_t i = 0; i < json_array_size(actions) && i < MAX_ENTRIES; i++)
		read_action(json_array_get(actions, i), &rule.actions[i], &rule.action_data[i]);
	return &rule;
}

static int
cmd_flow_validate(json_t *args, json_t *reply)
{
	const struct rule *rule = read_rule(args);
	struct rte_flow_error error = {0};

	return report_refusal(
		reply,
		rte_flow_validate(rule->port, &rule->attr, rule->items, rule->actions, &error),
		&error);
}

/* Each further copy has the next destination address in the first item, which must be IPV4. */
static int
cmd_flow_create(json_t *args, json_t *reply)
{
	struct rule *rule = read_rule(args);
	struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)rule->item_data[0][0].bytes;
	struct rte_flow_error error = {0};
	size_t heap = mallinfo2().uordblks;
	struct rte_flow *flow;
	int created = 0;

	do {
		flow = rte_flow_create(rule->port, &rule->attr, rule->items, rule->actions, &error);
		ip->dst_addr = rte_cpu_to_be_32(rte_be_to_cpu_32(ip->dst_addr) + 1);
	} while (flow != NULL && ++created < rule->copies);
	report_refusal(reply, flow != NULL ? 0 : -rte_errno, &error);
	answer(reply, "{sI si sI}", "flow", (json_int_t)(uintptr_t)flow, "created", created,
	       "heap_growth", (json_int_t)(mallinfo2().uordblks - heap));
	return 0;
}

static int
cmd_flow_destroy(json_t *args, json_t *reply __rte_unused)
{
	struct rte_flow_error error;
	json_int_t flow;
	int port;

	unpack(args, "{si sI}", "port", &port, "flow", &flow);
	return rte_flow_destroy(port, (struct rte_flow *)(uintptr_t)flow, &error);
}

static int
cmd_flow_flush(json_t *args, json_t *reply __rte_unused)
{
	struct rte_flow_error error;

	return rte_flow_flush(unpack_port(args), &error);
}

static int
cmd_flow_count(json_t *args, json_t *reply)
{
	const struct rte_flow_action actions[2] = {{.type = RTE_FLOW_ACTION_TYPE_COUNT}};
	struct rte_flow_query_count count = {0};
	struct rte_flow_error error;
	int port, reset = 0, ret;
	json_int_t flow;

	unpack(args, "{si sI s?b}", "port", &port, "flow", &flow, "reset", &reset);
	count.reset = reset;
	ret = rte_flow_query(port, (struct rte_flow *)(uintptr_t)flow, actions, &count, &error);
	if (ret == 0 && count.hits_set && count.bytes_set)
		answer(reply, "{sI sI}", "hits", (json_int_t)count.hits, "bytes",
		       (json_int_t)count.bytes);
	return ret;
}

static int
cmd_flow_isolate(json_t *args, json_t *reply __rte_unused)
{
	struct rte_flow_error error;
	int port, on;

	unpack(args, "{si sb}", "port", &port, "on", &on);
	return rte_flow_isolate(port, on, &error);
}

static int
cmd_negotiate_metadata(json_t *args, json_t *reply)
{
	uint64_t features = RTE_ETH_RX_METADATA_USER_FLAG | RTE_ETH_RX_METADATA_USER_MARK |
			    RTE_ETH_RX_METADATA_TUNNEL_ID;
	int ret = rte_eth_rx_metadata_negotiate(unpack_port(args), &features);

	answer(reply, "{sb sb sb}", "flag", (features & RTE_ETH_RX_METADATA_USER_FLAG) != 0, "mark",
	       (features & RTE_ETH_RX_METADATA_USER_MARK) != 0, "tunnel_id",
	       (features & RTE_ETH_RX_METADATA_TUNNEL_ID) != 0);
	return ret;
}

static const struct command flow_commands[] = {
	{"flow_validate", cmd_flow_validate},
	{"flow_create", cmd_flow_create},
	{"flow_destroy", cmd_flow_destroy},
	{"flow_flush", cmd_flow_flush},
	{"flow_count", cmd_flow_count},
	{"flow_isolate", cmd_flow_isolate},
	{"negotiate_metadata", cmd_negotiate_metadata},
};

AGENT_REGISTER(flow_commands)
