/* SPDX-License-Identifier: BSD-3-Clause */

/* How Linux ranks and merges the rules of ibv_create_flow(). */

#include <errno.h>
#include <string.h>

#include "probe.h"

struct rule {
	unsigned int queue;
	uint16_t priority;
	uint16_t port, mask; /* the UDP source port. A mask of 0 stands for a full one. */
	uint32_t tag;
	uint32_t flags;
	bool drop, multicast;
};

struct request {
	struct ibv_flow_attr attributes;
	uint8_t specs[4 * sizeof(struct ibv_flow_spec)];
};

static void
append(struct request *request, struct ibv_flow_spec spec, uint32_t type, uint16_t size)
{
	spec.hdr.type = type;
	spec.hdr.size = size;
	memcpy(request->specs + request->attributes.size, &spec, size);
	request->attributes.size += size;
	request->attributes.num_of_specs++;
}

static struct ibv_flow *
try_rule(struct rule rule)
{
	struct request request = {
		.attributes = {.priority = rule.priority, .port = 1, .flags = rule.flags}};
	struct ibv_flow_spec spec = {
		.eth = {.val.dst_mac = {rule.multicast}, .mask.dst_mac = {rule.multicast}}};

	append(&request, spec, IBV_FLOW_SPEC_ETH, sizeof(spec.eth));
	spec.tcp_udp = (struct ibv_flow_spec_tcp_udp){
		.val.src_port = htobe16(rule.port),
		.mask.src_port = htobe16(rule.mask != 0 ? rule.mask : UINT16_MAX)};
	append(&request, spec, IBV_FLOW_SPEC_UDP, sizeof(spec.tcp_udp));
	spec.flow_tag.tag_id = rule.tag;
	if (rule.tag != 0)
		append(&request, spec, IBV_FLOW_SPEC_ACTION_TAG, sizeof(spec.flow_tag));
	if (rule.drop)
		append(&request, spec, IBV_FLOW_SPEC_ACTION_DROP, sizeof(spec.drop));
	return ibv_create_flow(probe.queues[rule.queue], &request.attributes);
}

#define RULE(...) checked(try_rule((struct rule){__VA_ARGS__}))
#define ERROR_OF(...) (try_rule((struct rule){__VA_ARGS__}) == NULL ? errno : 0)

static struct ibv_flow *
checked(struct ibv_flow *flow)
{
	assert_non_null(flow);
	return flow;
}

static void
destroy(struct ibv_flow *flow)
{
	assert_int_equal(ibv_destroy_flow(flow), 0);
}

static void
multicast_ranks_below_every_priority(void **state)
{
	struct ibv_flow *group = RULE(.queue = 0, .port = 7, .priority = 0, .multicast = true);
	struct ibv_flow *last = RULE(.queue = 1, .port = 7, .priority = 15);
	struct ibv_flow *first = RULE(.queue = 2, .port = 7, .priority = 14);

	(void)state;
	assert_int_equal(ERROR_OF(.port = 7, .priority = 16), ENOMEM);
	assert_int_equal(probe_send_multicast(7), QUEUE(2));
	destroy(first);
	assert_int_equal(probe_send_multicast(7), QUEUE(1));
	destroy(last);
	assert_int_equal(probe_send_multicast(7), QUEUE(0));
	assert_int_equal(probe_send(7), 0);
	destroy(group);
	assert_int_equal(probe_send_multicast(7), 0);
}

static void
within_a_priority_the_first_group_wins(void **state)
{
	struct ibv_flow *wide = RULE(.queue = 0, .port = 0x10, .mask = 0xfff0, .priority = 3);

	(void)state;
	RULE(.queue = 1, .port = 0x11, .priority = 3);
	assert_int_equal(probe_send(0x11), QUEUE(0));
	destroy(wide);
	assert_int_equal(probe_send(0x11), QUEUE(1));
	/* A new group takes the gap that the first has left. */
	RULE(.queue = 2, .port = 0, .mask = 0xff00, .priority = 3);
	assert_int_equal(probe_send(0x11), QUEUE(2));
}

static void
equal_rules_share_an_entry(void **state)
{
	struct ibv_flow *tagged = RULE(.queue = 0, .port = 7, .tag = 5);
	struct ibv_flow *twin = RULE(.queue = 0, .port = 7, .tag = 5);
	struct ibv_flow *plain = RULE(.queue = 1, .port = 7);

	(void)state;
	assert_int_equal(probe_send(7), QUEUE(0) | QUEUE(1));
	destroy(tagged);
	assert_int_equal(probe_send(7), QUEUE(0) | QUEUE(1));
	destroy(twin);
	assert_int_equal(probe_send(7), QUEUE(1));
	assert_int_equal(probe.tag, 5);
	destroy(plain);
	assert_int_equal(probe_send(7), 0);
}

static void
a_rule_that_does_not_trap_lets_the_frame_go_on(void **state)
{
	struct ibv_flow *drop;

	(void)state;
	RULE(.queue = 0, .port = 7, .priority = 2, .flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP);
	assert_int_equal(probe_send(7), QUEUE(0));
	RULE(.queue = 1, .port = 7, .priority = 9);
	assert_int_equal(probe_send(7), QUEUE(0) | QUEUE(1));
	drop = RULE(.port = 7, .priority = 2, .drop = true);
	assert_int_equal(probe_send(7), QUEUE(0));
	destroy(drop);
	assert_int_equal(probe_send(7), QUEUE(0) | QUEUE(1));
}

static void
default_rules_take_what_is_left(void **state)
{
	struct ibv_flow_attr multicast = {.type = IBV_FLOW_ATTR_MC_DEFAULT, .port = 1};
	struct ibv_flow_attr all = {.type = IBV_FLOW_ATTR_ALL_DEFAULT, .port = 1};

	(void)state;
	RULE(.queue = 0, .port = 7, .priority = 15);
	checked(ibv_create_flow(probe.queues[1], &multicast));
	assert_int_equal(probe_send(8), 0);
	checked(ibv_create_flow(probe.queues[2], &all));
	assert_int_equal(probe_send(7), QUEUE(0));
	assert_int_equal(probe_send(8), QUEUE(2));
	assert_int_equal(probe_send_multicast(8), QUEUE(1) | QUEUE(2));
}

static void
bad_rules_change_nothing(void **state)
{
	(void)state;
	RULE(.queue = 0, .port = 7, .tag = 5);
	assert_int_equal(ERROR_OF(.queue = 1, .port = 7, .tag = 6), EEXIST);
	assert_int_equal(ERROR_OF(.port = 7, .drop = true), EEXIST);
	assert_int_equal(ERROR_OF(.port = 7, .mask = 3), EINVAL);
	assert_int_equal(ERROR_OF(.port = 8, .tag = 1 << 24), EINVAL);
	assert_int_equal(ERROR_OF(.port = 8, .flags = IBV_FLOW_ATTR_FLAGS_EGRESS), EOPNOTSUPP);
	assert_int_equal(probe_send(7), QUEUE(0));
	assert_int_equal(probe.tag, 5);
}

/* Six masks reserve a seventh of the 65,536 entries each. Further ones share the rest. */
static void
a_seventh_mask_fills_up_early(void **state)
{
	const uint16_t room = 65536 - 6 * (65536 / 7);

	(void)state;
	for (uint16_t mask = 1; mask <= 6; mask++)
		RULE(.port = 0x8000, .mask = 0x8000 | mask, .priority = 4);
	for (uint16_t port = 0; port < room; port++)
		RULE(.queue = 1, .port = port, .priority = 4, .tag = port);
	assert_int_equal(ERROR_OF(.port = room, .priority = 4), ENOSPC);
	RULE(.port = 0x8001, .mask = 0x8001, .priority = 4);
	assert_int_equal(probe_send(room - 1), QUEUE(1));
	assert_int_equal(probe.tag, room - 1);
}

/* An argument names the tests to leave out. */
TEST_SUITE(flow_specs)
{
	const struct CMUnitTest tests[] = {
		PROBE_TEST(multicast_ranks_below_every_priority),
		PROBE_TEST(within_a_priority_the_first_group_wins),
		PROBE_TEST(equal_rules_share_an_entry),
		PROBE_TEST(a_rule_that_does_not_trap_lets_the_frame_go_on),
		PROBE_TEST(default_rules_take_what_is_left),
		PROBE_TEST(bad_rules_change_nothing),
		PROBE_TEST(a_seventh_mask_fills_up_early),
	};

	if (argc > 1)
		cmocka_set_skip_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
