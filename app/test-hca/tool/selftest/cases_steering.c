/* SPDX-License-Identifier: BSD-3-Clause */

/* Cases on RSS, filters and flow rules. */

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include <rte_flow.h>

#include "selftest.h"

#define QUEUES 4
#define TABLE_SIZE 512
#define TABLE_CHANGES 8
#define RUN 16
#define ANY_ADDRESS (-1)
/* Destinations from here on are multicast groups. */
#define GROUP 128
#define RSS_TYPES (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP)

static struct rte_ether_addr
address_of(uint8_t destination)
{
	struct rte_ether_addr address = reference_address(destination);

	if (destination >= GROUP)
		address.addr_bytes[0] |= RTE_ETHER_GROUP_ADDR;
	return address;
}

static void
add_run_to(struct bed *bed, uint8_t destination, enum fate fate)
{
	struct shape shape = udp_shape(64);

	shape.destination = destination;
	for (unsigned int i = 0; i < RUN; i++) {
		struct parcel *parcel = bed_add(bed, shape);

		parcel->fate = fate;
		if (destination >= GROUP)
			parcel->flips[0].bits = RTE_ETHER_GROUP_ADDR << 8;
	}
}

static int
check_hashes(struct bed *bed, enum tunnel last_tunnel)
{
	struct shape shape = {.payload = 64};

	for (shape.tunnel = NO_TUNNEL; shape.tunnel <= last_tunnel; shape.tunnel++)
		for (shape.network = IPV4; shape.network <= IPV6; shape.network++)
			for (shape.transport = UDP; shape.transport <= OTHER_TRANSPORT;
			     shape.transport++) {
				shape.outer_network = shape.tunnel != NO_TUNNEL ? IPV4 : NOT_IP;
				bed_add_many(bed, shape, 2 * SHAPE_FLOWS, ARRIVES);
			}
	TRY(bed_exchange(bed));
	for (const struct parcel *parcel = bed->parcels; parcel < bed_end(bed); parcel++) {
		struct shape inner = parcel->shape;
		uint32_t hash;

		inner.tunnel = NO_TUNNEL;
		hash = reference_hash(&inner, (const uint8_t *)bed->key,
				      inner.transport != OTHER_TRANSPORT);
		TRY(parcel_expect(parcel, "hash", parcel->hash, hash));
		TRY(parcel_expect(parcel, "queue", parcel->queue, hash % QUEUES));
	}
	return 0;
}

static int
rss_hash(struct bed *bed)
{
	return check_hashes(bed, NO_TUNNEL);
}

static int
inner_rss(struct bed *bed)
{
	struct rte_eth_rss_conf conf = {.rss_hf = RSS_TYPES | RTE_ETH_RSS_LEVEL_INNERMOST};
	int ret = rte_eth_dev_rss_hash_update(bed->pair.receiver, &conf);

	if (ret == -ENOTSUP) {
		bed_note(bed, "the adapter does not hash inner headers");
		return SKIPPED;
	}
	TRY(report_call(ret, "rte_eth_dev_rss_hash_update"));
	return check_hashes(bed, GRE);
}

struct table_changer {
	uint16_t port;
	int result;
	atomic_bool done;
};

/* Ends with the table shifted by one queue. */
static void *
change_table(void *opaque)
{
	struct rte_eth_rss_reta_entry64 groups[TABLE_SIZE / RTE_ETH_RETA_GROUP_SIZE];
	struct table_changer *changer = opaque;
	cpu_set_t any_cpu;

	/* Without this, a new thread would inherit the affinity of the one core that sends. */
	memset(&any_cpu, 0xff, sizeof(any_cpu));
	pthread_setaffinity_np(pthread_self(), sizeof(any_cpu), &any_cpu);
	for (unsigned int shift = TABLE_CHANGES; shift > 0 && changer->result == 0; shift--) {
		for (size_t group = 0; group < RTE_DIM(groups); group++) {
			groups[group].mask = UINT64_MAX;
			for (unsigned int i = 0; i < RTE_ETH_RETA_GROUP_SIZE; i++)
				groups[group].reta[i] = (i + shift) % QUEUES;
		}
		changer->result = rte_eth_dev_rss_reta_update(changer->port, groups, TABLE_SIZE);
	}
	changer->done = true;
	return NULL;
}

static int
exchange_flows(struct bed *bed)
{
	bed_clear(bed);
	bed_add_many(bed, udp_shape(64), 4 * SHAPE_FLOWS, ARRIVES);
	return bed_exchange(bed);
}

static int
rss_table(struct bed *bed)
{
	struct table_changer changer = {.port = bed->pair.receiver};
	pthread_t thread;
	int ret = 0;

	MUST(-pthread_create(&thread, NULL, change_table, &changer));
	while (ret == 0 && !changer.done)
		ret = exchange_flows(bed);
	pthread_join(thread, NULL);
	TRY(ret);
	TRY(report_call(changer.result, "rte_eth_dev_rss_reta_update"));
	TRY(exchange_flows(bed));
	for (const struct parcel *parcel = bed->parcels; parcel < bed_end(bed); parcel++)
		TRY(parcel_expect(parcel, "queue", parcel->queue, (parcel->hash + 1) % QUEUES));
	return 0;
}

static int
add_rule(const struct bed *bed, int destination, uint32_t priority,
	 const struct rte_flow_action *actions, struct rte_flow **flow)
{
	struct rte_flow_item_eth spec = {0}, mask = {0};
	const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH, .spec = &spec, .mask = &mask},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_attr attr = {.ingress = 1, .priority = priority};
	struct rte_flow_error error = {0};

	if (destination != ANY_ADDRESS) {
		spec.hdr.dst_addr = address_of(destination);
		memset(&mask.hdr.dst_addr, 0xff, sizeof(mask.hdr.dst_addr));
	}
	*flow = rte_flow_create(bed->pair.receiver, &attr, pattern, actions, &error);
	return *flow != NULL ? 0 : fail(rte_errno, "cannot create a flow rule: %s", error.message);
}

static int
add_marking_rule(const struct bed *bed, int destination, uint32_t priority, uint32_t mark)
{
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_MARK, &(struct rte_flow_action_mark){mark}},
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){QUEUES - 1}},
		{.type = RTE_FLOW_ACTION_TYPE_END},
	};
	struct rte_flow *flow;

	return add_rule(bed, destination, priority, actions, &flow);
}

/* The frames go to one queue in turn, so that no mark can be taken from a neighbour. */
static int
flow_mark(struct bed *bed)
{
	static const uint32_t marks[] = {0, 1, 0x123456, 0xfffffd};
	struct shape shape = udp_shape(64);

	for (size_t i = 1; i < RTE_DIM(marks); i++)
		TRY(add_marking_rule(bed, i, 0, marks[i]));
	for (unsigned int i = 0; i < 8 * RUN; i++) {
		shape.destination = (i < 4 * RUN ? i / RUN : i) % RTE_DIM(marks);
		bed_add(bed, shape);
	}
	TRY(bed_exchange(bed));
	for (const struct parcel *parcel = bed->parcels; parcel < bed_end(bed); parcel++) {
		uint8_t destination = parcel->shape.destination;

		TRY(parcel_expect(parcel, "mark", parcel->mark, marks[destination]));
		TRY(parcel_expect(parcel, "queue", parcel->queue,
				  destination != 0 ? QUEUES - 1 : 0));
	}
	return 0;
}

/* Drops destination 1, which the port would otherwise take. */
static int
drop_run(struct bed *bed, enum rte_flow_action_type second_action, struct rte_flow **flow)
{
	const struct rte_flow_action actions[] = {
		{.type = RTE_FLOW_ACTION_TYPE_DROP},
		{.type = second_action},
		{.type = RTE_FLOW_ACTION_TYPE_END},
	};
	struct rte_ether_addr address = address_of(1);

	MUST(rte_eth_dev_mac_addr_add(bed->pair.receiver, &address, 0));
	TRY(add_rule(bed, 1, 0, actions, flow));
	add_run_to(bed, 1, IS_DROPPED);
	add_run_to(bed, 0, ARRIVES);
	return bed_exchange(bed);
}

static int
flow_drop(struct bed *bed)
{
	struct rte_flow *flow;

	TRY(drop_run(bed, RTE_FLOW_ACTION_TYPE_VOID, &flow));
	MUST(rte_flow_destroy(bed->pair.receiver, flow, NULL));
	add_run_to(bed, 1, ARRIVES);
	return bed_exchange(bed);
}

static int
flow_count(struct bed *bed)
{
	const struct rte_flow_action action = {.type = RTE_FLOW_ACTION_TYPE_COUNT};
	struct rte_flow_query_count count = {0};
	struct rte_flow *flow;
	uint64_t deadline;
	int ret = drop_run(bed, action.type, &flow);

	if (ret == -ENOTSUP) {
		bed_note(bed, "%s", last_failure());
		return SKIPPED;
	}
	TRY(ret);
	deadline = bed_deadline(bed);
	do
		MUST(rte_flow_query(bed->pair.receiver, flow, &action, &count, NULL));
	while (count.hits < RUN && wait_until(deadline));
	if (count.hits != RUN)
		return fail(EIO, "the rule counts %" PRIu64 " packets of %u", count.hits, RUN);
	bed_note(bed, "a frame of %u bytes counts as %" PRIu64, shape_bytes(&bed->parcels[0].shape),
		 count.bytes / RUN);
	return 0;
}

/* A rule for one address must beat a lower one for all, and lose to a higher one. */
static int
check_priorities(struct bed *bed, uint8_t first)
{
	MUST(rte_eth_allmulticast_enable(bed->pair.receiver));
	TRY(add_marking_rule(bed, first + 1, 2, 3));
	TRY(add_marking_rule(bed, ANY_ADDRESS, 1, 2));
	TRY(add_marking_rule(bed, first, 0, 1));
	for (uint8_t i = 0; i < 3; i++)
		add_run_to(bed, first + i, ARRIVES);
	TRY(bed_exchange(bed));
	for (const struct parcel *parcel = bed->parcels; parcel < bed_end(bed); parcel++)
		TRY(parcel_expect(parcel, "mark", parcel->mark,
				  parcel->shape.destination == first ? 1 : 2));
	return 0;
}

static int
flow_priority(struct bed *bed)
{
	return check_priorities(bed, 1);
}

static int
multicast_priority(struct bed *bed)
{
	return check_priorities(bed, GROUP);
}

static int
check_filter(struct bed *bed, enum fate other_address, enum fate other_group)
{
	add_run_to(bed, 1, other_address);
	add_run_to(bed, GROUP + 1, other_group);
	add_run_to(bed, GROUP, ARRIVES);
	add_run_to(bed, 0, ARRIVES);
	return bed_exchange(bed);
}

static int
mac_filter(struct bed *bed)
{
	struct rte_ether_addr group = address_of(GROUP);
	uint16_t port = bed->pair.receiver;

	MUST(rte_eth_dev_set_mc_addr_list(port, &group, 1));
	TRY(check_filter(bed, IS_DROPPED, IS_DROPPED));
	MUST(rte_eth_allmulticast_enable(port));
	TRY(check_filter(bed, IS_DROPPED, ARRIVES));
	MUST(rte_eth_promiscuous_enable(port));
	return check_filter(bed, ARRIVES, ARRIVES);
}

/* A card can loop what a port sends back into that port. */
static int
no_echo(struct bed *bed)
{
	struct rte_mbuf *burst[4 * RUN];
	unsigned int echoes = 0;
	uint16_t count;

	MUST(rte_eth_promiscuous_enable(bed->pair.sender));
	MUST(rte_eth_allmulticast_enable(bed->pair.receiver));
	add_run_to(bed, GROUP, ARRIVES);
	add_run_to(bed, 0, ARRIVES);
	TRY(bed_exchange(bed));
	count = rte_eth_rx_burst(bed->pair.sender, 0, burst, RTE_DIM(burst));
	for (uint16_t i = 0; i < count; i++)
		echoes += !is_stranger(burst[i]);
	rte_pktmbuf_free_bulk(burst, count);
	return echoes == 0 ? 0 : fail(EIO, "the sender received %u of its own frames", echoes);
}

/* The ranges of VLAN ids between the allowed ones need masks of every length to be dropped. */
static int
vlan_filter(struct bed *bed)
{
	static const uint16_t allowed[] = {5, 1000, 4094};
	struct shape shape = udp_shape(64);

	for (size_t i = 0; i < RTE_DIM(allowed); i++)
		MUST(rte_eth_dev_vlan_filter(bed->pair.receiver, allowed[i], 1));
	shape.tags = 1;
	for (size_t i = 0; i < RTE_DIM(allowed); i++) {
		for (uint16_t bit = 1; bit <= RTE_ETHER_MAX_VLAN_ID; bit *= 2) {
			shape.tci = allowed[i] ^ bit;
			bed_add(bed, shape)->fate = IS_DROPPED;
		}
		shape.tci = 0xa000 | allowed[i];
		bed_add(bed, shape);
	}
	shape.tci = 0xa000;
	bed_add(bed, shape);
	bed_add(bed, udp_shape(64));
	return bed_exchange(bed);
}

const struct test_case steering_cases[] = {
	{"rss-hash", rss_hash, {.rss_types = RSS_TYPES, .rx_queues = QUEUES}},
	{"rss-table", rss_table, {.rss_types = RSS_TYPES, .rx_queues = QUEUES}},
	{"inner-rss", inner_rss, {.rss_types = RSS_TYPES, .rx_queues = QUEUES}},
	{"flow-mark", flow_mark, {.rx_queues = QUEUES}},
	{"flow-drop", flow_drop, {0}},
	{"flow-count", flow_count, {0}},
	{"flow-priority", flow_priority, {.rx_queues = QUEUES}},
	{"multicast-priority", multicast_priority, {.rx_queues = QUEUES}},
	{"mac-filter", mac_filter, {0}},
	{"no-echo", no_echo, {.sender_listens = true}},
	{"vlan-filter", vlan_filter, {.rx_offloads = RTE_ETH_RX_OFFLOAD_VLAN_FILTER}},
	{0},
};
