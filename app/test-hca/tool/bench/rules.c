/* SPDX-License-Identifier: BSD-3-Clause */

/* What creating and destroying flow rules costs each port's driver: commands, memory and time. */

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rte_cycles.h>
#include <rte_errno.h>
#include <rte_flow.h>

#include "tool/all_ports.h"
#include "tool/commands.h"
#include "hca_sim.h"

#define QUEUES 2
#define MAX_RULES (1 << 22)
#define FIRST_ADDRESS RTE_IPV4(10, 0, 0, 0)
#define PEER_ADDRESS RTE_IPV4(198u, 18, 0, 0)
#define MIXED_MASKS 16

/* Each list ends with a zeroed entry, which is END. */
struct rule {
	struct rte_flow_item items[4];
	struct rte_flow_action actions[3];
	struct rte_flow_item_ipv4 ip, ip_mask;
	struct rte_flow_item_udp udp;
	struct rte_flow_action_mark mark;
};

/* A kind of rule adds to one that sends the packets for one IPv4 address to a queue. */
struct kind {
	const char *name;
	void (*adapt)(struct rule *rule, uint32_t index);
};

struct usage {
	long commands;
	long bytes;
	uint64_t cycles;
};

static uint32_t rule_count = 1000;
static const char *kind_name = "address";

static void
adapt_connection(struct rule *rule, uint32_t index)
{
	static const uint16_t queues[QUEUES] = {0, 1};
	static const struct rte_flow_action_rss rss = {
		.types = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP,
		.queue_num = QUEUES,
		.queue = queues,
	};

	rule->ip.hdr.src_addr = RTE_BE32(PEER_ADDRESS);
	rule->ip_mask.hdr.src_addr = UINT32_MAX;
	rule->udp.hdr.src_port = rte_cpu_to_be_16(1024 + index % 60000);
	rule->udp.hdr.dst_port = RTE_BE16(53);
	rule->items[2] = (struct rte_flow_item){.type = RTE_FLOW_ITEM_TYPE_UDP,
						.spec = &rule->udp,
						.mask = &rte_flow_item_udp_mask};
	rule->mark.id = index;
	rule->actions[0] = (struct rte_flow_action){RTE_FLOW_ACTION_TYPE_MARK, &rule->mark};
	rule->actions[1] = (struct rte_flow_action){RTE_FLOW_ACTION_TYPE_RSS, &rss};
}

static void
adapt_counted(struct rule *rule, uint32_t index __rte_unused)
{
	static const struct rte_flow_action_count count;

	rule->actions[0] = (struct rte_flow_action){RTE_FLOW_ACTION_TYPE_COUNT, &count};
	rule->actions[1] = (struct rte_flow_action){.type = RTE_FLOW_ACTION_TYPE_DROP};
}

static void
adapt_mixed(struct rule *rule, uint32_t index)
{
	rule->ip.hdr.src_addr = RTE_BE32(PEER_ADDRESS);
	rule->ip_mask.hdr.src_addr = rte_cpu_to_be_32(UINT32_MAX << index % MIXED_MASKS);
}

static const struct kind kinds[] = {
	{"address", NULL},
	{"connection", adapt_connection},
	{"counted", adapt_counted},
	{"mixed", adapt_mixed},
};

static struct rte_flow *
rule_create(uint16_t port, const struct kind *kind, uint32_t index, struct rte_flow_error *error)
{
	static const struct rte_flow_attr attr = {.ingress = 1};
	static const struct rte_flow_action_queue queue = {.index = QUEUES - 1};
	struct rule rule = {
		.items[0].type = RTE_FLOW_ITEM_TYPE_ETH,
		.items[1] = {.type = RTE_FLOW_ITEM_TYPE_IPV4,
			     .spec = &rule.ip,
			     .mask = &rule.ip_mask},
		.actions[0] = {RTE_FLOW_ACTION_TYPE_QUEUE, &queue},
		.ip.hdr.dst_addr = rte_cpu_to_be_32(FIRST_ADDRESS + index),
		.ip_mask.hdr.dst_addr = UINT32_MAX,
	};

	if (kind->adapt != NULL)
		kind->adapt(&rule, index);
	return rte_flow_create(port, &attr, rule.items, rule.actions, error);
}

/* Without hca-sim both counts of commands are constant. */
static struct usage
usage_now(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (struct usage){
		.commands = hca_sim_count("commands") + hca_sim_count("destroy_commands"),
		.bytes = (long)(heap.uordblks + heap.hblkhd + dpdk_heap_in_use()),
		.cycles = rte_get_timer_cycles(),
	};
}

static void
print_phase(const char *name, struct usage start, struct usage end)
{
	printf(", \"%s\": {", name);
	if (hca_sim_present())
		printf("\"commands\": %ld, ", end.commands - start.commands);
	printf("\"bytes\": %ld, \"seconds\": %.6f}", end.bytes - start.bytes,
	       (double)(end.cycles - start.cycles) / rte_get_timer_hz());
}

/* Prints one line of JSON. A port that takes only some of the rules is measured on those. */
static int
measure_port(const struct port *port, const struct kind *kind, struct rte_flow **flows)
{
	struct usage before = usage_now(), full, after;
	struct rte_flow_error error = {0};
	uint32_t created = 0;

	while (created < rule_count &&
	       (flows[created] = rule_create(port->id, kind, created, &error)) != NULL)
		created++;
	if (created < rule_count)
		fprintf(stderr, "%s: rule %u was refused: %s\n", port->name, created + 1,
			error.message != NULL ? error.message : rte_strerror(rte_errno));
	full = usage_now();
	for (uint32_t i = 0; i < created; i++) {
		int ret = rte_flow_destroy(port->id, flows[i], &error);

		if (ret < 0)
			return port_fail(port->id, "destroy a rule", ret);
	}
	after = usage_now();

	printf("{\"port\": \"%s\", \"driver\": \"%s\", \"rules\": %u", port->name, port->driver,
	       created);
	print_phase("create", before, full);
	print_phase("destroy", full, after);
	puts("}");
	return 0;
}

static int
rules_run(void)
{
	struct port_settings settings = PORT_DEFAULTS;
	const struct kind *kind = NULL;
	struct rte_flow **flows;
	struct ports ports;
	int ret, closed;

	for (size_t i = 0; i < RTE_DIM(kinds); i++)
		if (strcasecmp(kind_name, kinds[i].name) == 0)
			kind = &kinds[i];
	if (kind == NULL)
		return fail(EINVAL, "--kind: '%s' is not address, connection, counted or mixed",
			    kind_name);
	flows = calloc(rule_count, sizeof(struct rte_flow *));
	if (flows == NULL)
		return fail(ENOMEM, "out of memory");

	settings.queues = QUEUES;
	ret = ports_start(&ports, &settings);
	for (unsigned int i = 0; i < ports.count && ret == 0; i++)
		ret = measure_port(&ports.port[i], kind, flows);
	closed = ports_close(&ports);
	free(flows);
	return ret < 0 ? ret : closed;
}

static const struct command_option rules_options[] = {
	{"rules", "how many to create on each port", .number = &rule_count, .min = 1,
	 .max = MAX_RULES},
	{"kind", "address, connection, counted or mixed", .text = &kind_name},
	{0},
};

const struct command rules_command = {
	.name = "rules",
	.summary = "create and destroy flow rules on each port, and measure what that costs",
	.options = rules_options,
	.run = rules_run,
};
