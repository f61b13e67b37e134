/* SPDX-License-Identifier: BSD-3-Clause */

/* The specifications that the kernel takes and refuses, and flow counters, through libmlx5. */

#include <string.h>

#include "rig.h"

#define PROTOCOL_OFFSET 23
#define GRE_OFFSET 34

static struct ibv_flow *
create_rule(const struct ibv_flow_spec *first, const struct ibv_flow_spec *second)
{
	union {
		struct ibv_flow_attr attributes;
		uint8_t bytes[sizeof(struct ibv_flow_attr) + 2 * sizeof(*first)];
	} rule = {.attributes = {.num_of_specs = 2, .port = 1}};
	uint8_t *specs = rule.bytes + sizeof(rule.attributes);

	memcpy(specs, first, first->hdr.size);
	memcpy(specs + first->hdr.size, second, second->hdr.size);
	return ibv_create_flow(rig.qp, &rule.attributes);
}

#define SPEC(member, name, ...)                                              \
	{                                                                    \
		.member = {                                                  \
			.type = IBV_FLOW_SPEC_##name,                        \
			.size = sizeof(((struct ibv_flow_spec *)0)->member), \
			__VA_ARGS__                                          \
		}                                                            \
	}

static void
refusals(void **state)
{
	const struct ibv_flow_spec ipv4 =
		SPEC(eth, ETH, .val.ether_type = htobe16(0x800), .mask.ether_type = UINT16_MAX);
	const struct {
		struct ibv_flow_spec spec;
		int error;
	} cases[] = {
		{SPEC(ipv4_ext, IPV4_EXT, .mask.ttl = 1), EOPNOTSUPP},
		{SPEC(ipv4_ext, IPV4_EXT, .val.tos = 3, .mask.tos = 1), EINVAL},
		{SPEC(ipv6, IPV6, .mask.next_hdr = 0), EINVAL},
		{SPEC(gre, GRE, .mask.c_ks_res0_ver = 1), EOPNOTSUPP},
		{SPEC(tunnel, VXLAN_TUNNEL, .mask.tunnel_id = UINT32_MAX), EINVAL},
	};

	(void)state;
	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_null(create_rule(&ipv4, &cases[i].spec));
		assert_int_equal(errno, cases[i].error);
	}
}

/* The checksum comes before the key, as in RFC 2890. */
static void
send_gre(uint8_t key)
{
	const uint8_t gre[] = {0xa0, 0, 0x08, 0, 0, 0, 0, 0, 0, 0, 0, key};
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

	rig.buffer[PROTOCOL_OFFSET] = 47;
	memcpy(rig.buffer + GRE_OFFSET, gre, sizeof(gre));
	rig_post(&wqe);
	rig_step();
}

static void
a_rule_counts_its_gre_key(void **state)
{
	struct ibv_counters *counters =
		ibv_create_counters(rig.context, &(struct ibv_counters_init_attr){0});
	const struct ibv_flow_spec gre =
		SPEC(gre, GRE, .val.key = htobe32(5), .mask.key = UINT32_MAX);
	const struct ibv_flow_spec count = SPEC(flow_count, ACTION_COUNT, .counters = counters);
	struct ibv_counter_attach_attr bytes = {.counter_desc = IBV_COUNTER_BYTES, .index = 0};
	struct ibv_counter_attach_attr packets = {.counter_desc = IBV_COUNTER_PACKETS, .index = 1};
	struct ibv_flow *flow;
	uint64_t values[2];

	(void)state;
	assert_int_equal(counters == NULL, rig_adapter_is("no_ioctl"));
	if (counters == NULL)
		return;
	assert_int_equal(ibv_attach_counters_point_flow(counters, &bytes, NULL), 0);
	assert_int_equal(ibv_attach_counters_point_flow(counters, &packets, NULL), 0);
	assert_int_equal(ibv_read_counters(counters, values, 2, 0), EINVAL);
	flow = create_rule(&gre, &count);
	assert_non_null(flow);
	send_gre(5);
	send_gre(6);
	send_gre(5);
	assert_int_equal(ibv_read_counters(counters, values, 2, 0), 0);
	assert_int_equal(values[0], 2 * RIG_FRAME_SIZE);
	assert_int_equal(values[1], 2);
	assert_int_equal(ibv_destroy_counters(counters), EBUSY);
	assert_int_equal(ibv_destroy_flow(flow), 0);
	assert_int_equal(ibv_destroy_counters(counters), 0);
}

TEST_SUITE(flows)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(refusals),
		RIG_TEST(a_rule_counts_its_gre_key),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
