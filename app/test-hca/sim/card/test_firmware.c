/* SPDX-License-Identifier: BSD-3-Clause */

/* The checks that every command meets, and the subjects of firmware/core/. */

#include "device/packet/tunnel.h"
#include "sim/card/card_rig.h"

#include "support/check.h"

enum opcode {
	QUERY_HCA_CAP = 0x100,
	INIT_HCA = 0x102,
	TEARDOWN_HCA = 0x103,
	ENABLE_HCA = 0x104,
	DISABLE_HCA = 0x105,
	ALLOC_PD = 0x800,
	DEALLOC_PD = 0x801,
	ALLOC_UAR = 0x802,
	DEALLOC_UAR = 0x803,
	DESTROY_UCTX = 0xa06,
};

static int
start(void **state)
{
	(void)state;
	rig_power_on();
	rig_initialise();
	return 0;
}

static void
malformed_commands_get_a_status_and_a_message(void **state)
{
	const uint8_t create_uctx[64] = {0x0a, 0x04}, query_adapter[16] = {0x01, 0x01};

	(void)state;
	expect_report(rig_short_command(0x7ff, 0, 0, 0), 0x02, "(opcode 0x7ff, op_mod 0)");
	assert_int_not_equal(load_be32(rig.out + 4), 0);
	expect_report(rig_command(create_uctx, 63, 16), 0x50, "CREATE_UCTX");
	expect_report(rig_command(query_adapter, 16, 271), 0x51, "needs 272");
	assert_int_equal(rig_command(query_adapter, 16, 272), 0);
	assert_string_equal((char *)rig.out + 256, "hca-sim");
}

static void
commands_wait_for_their_state(void **state)
{
	(void)state;
	rig_power_on();
	expect_report(rig_short_command(QUERY_HCA_CAP, 0, 0, 0), 0x04,
		      "ENABLE_HCA must come first");
	assert_int_equal(rig_short_command(ENABLE_HCA, 0, 0, 0), 0);
	expect_report(rig_short_command(ENABLE_HCA, 0, 0, 0), 0x04, "enabled already");
	expect_report(rig_short_command(ALLOC_PD, 0, 0, 0), 0x04, "INIT_HCA must come first");
	expect_report(rig_short_command(INIT_HCA, 0, 0, 0), 0x0f, "has 0 of the");
	assert_int_equal(rig_short_command(DISABLE_HCA, 0, 0, 0), 0);
	rig_initialise();
	expect_report(rig_short_command(DISABLE_HCA, 0, 0, 0), 0x04, "TEARDOWN_HCA must");
}

static void
objects_belong_to_their_user_context(void **state)
{
	const uint16_t owner = rig_create_uctx(), other = rig_create_uctx();
	const uint32_t pd = rig_allocate(ALLOC_PD, owner), kernels = rig_allocate(ALLOC_PD, 0);

	(void)state;
	expect_report(rig_short_command(DEALLOC_PD, other, 0, pd), 0x05, "belongs to uid");
	expect_report(rig_short_command(DEALLOC_PD, owner, 0, kernels), 0x05, "belongs to uid 0,");
	expect_report(rig_short_command(TEARDOWN_HCA, owner, 0, 0), 0x02, "only the kernel");
	expect_report(rig_short_command(DESTROY_UCTX, 0, 0, owner), 0x09, "still owns PD");
	assert_int_equal(rig_short_command(DEALLOC_PD, owner, 0, pd), 0);
	expect_report(rig_short_command(DEALLOC_PD, owner, 0, pd), 0x05, "there is no PD");
	assert_int_equal(rig_short_command(DESTROY_UCTX, 0, 0, owner), 0);
	expect_report(rig_short_command(ALLOC_PD, owner, 0, 0), 0x05, "no user context");
}

static void
an_sq_needs_the_right_to_send_raw_frames(void **state)
{
	const uint8_t create_uctx[64] = {0x0a, 0x04};
	uint8_t create_sq[272] = {0x09, 0x04};

	(void)state;
	assert_int_equal(rig_command(create_uctx, sizeof(create_uctx), 16), 0);
	memcpy(create_sq + 2, rig.out + 10, 2);
	expect_report(rig_command(create_sq, sizeof(create_sq), 16), 0x02, "CAP_NET_RAW");
	store_be16(create_sq + 2, rig_create_uctx());
	assert_int_not_equal(rig_command(create_sq, sizeof(create_sq), 16), 0x02);
}

static void
an_object_outlives_its_users(void **state)
{
	const uint32_t uar = rig_allocate(ALLOC_UAR, 0),
		       eq = rig_create_eq(uar, RIG_FREE_RAM, 4, 0);

	(void)state;
	expect_report(rig_short_command(DEALLOC_UAR, 0, 0, uar), 0x09, "still has 1 users");
	assert_int_equal(rig_short_command(0x302, 0, 0, eq), 0);
	assert_int_equal(rig_short_command(DEALLOC_UAR, 0, 0, uar), 0);
}

static void
leaks_are_named(void **state)
{
	(void)state;
	rig_allocate(ALLOC_PD, 0);
	rig_allocate(ALLOC_PD, 0);
	expect_report(rig_short_command(TEARDOWN_HCA, 0, 0, 0), 0,
		      "leak: mlx5_0: the driver left PD");
	assert_non_null(strstr(rig.report, "(2 of its kind"));
	expect_report(rig_short_command(DISABLE_HCA, 0, 0, 0), 0, "left 16 pages");
}

static void
pages_are_checked_and_come_back(void **state)
{
	uint8_t give[32] = {0x01, 0x08, [7] = 1, [15] = 2};
	const uint8_t take[16] = {0x01, 0x08, [7] = 2, [15] = 4};

	(void)state;
	rig_power_on();
	assert_int_equal(rig_short_command(ENABLE_HCA, 0, 0, 0), 0);
	store_be32(give + 20, RIG_FREE_RAM);
	store_be32(give + 28, RIG_RAM_SIZE);
	expect_report(rig_command(give, sizeof(give), 16), 0x03, "no page of memory");
	store_be32(give + 28, RIG_FREE_RAM);
	expect_report(rig_command(give, sizeof(give), 16), 0x03, "already");
	store_be32(give + 28, RIG_FIRMWARE_PAGES);
	expect_report(rig_command(give, 24, 16), 0x50, "lacks");
	assert_int_equal(rig_command(give, sizeof(give), 16), 0);
	assert_int_equal(rig_command(take, sizeof(take), 48), 0);
	assert_int_equal(load_be32(rig.out + 8), 2);
	assert_int_equal(load_be64(rig.out + 16) + load_be64(rig.out + 24),
			 RIG_FREE_RAM + RIG_FIRMWARE_PAGES);
}

static void
capabilities_can_only_be_lowered(void **state)
{
	const uint8_t query_max[16] = {0x01, 0x00}, query_current[16] = {0x01, 0x00, [7] = 1};
	const size_t uc_list = 16 + 0x7f, eswitch_manager = 16 + 0x34;
	uint8_t set[16 + 4096] = {0x01, 0x09};

	(void)state;
	rig_power_on();
	assert_int_equal(rig_short_command(ENABLE_HCA, 0, 0, 0), 0);
	assert_int_equal(rig_command(query_max, 16, sizeof(set)), 0);
	memcpy(set + 16, rig.out + 16, 4096);
	set[uc_list]++;
	expect_report(rig_command(set, sizeof(set), 16), 0x03, "log_max_current_uc_list");
	set[uc_list] = 2;
	set[eswitch_manager] ^= 1;
	expect_report(rig_command(set, sizeof(set), 16), 0x03, "byte 0x34");
	set[eswitch_manager] ^= 1;
	assert_int_equal(rig_command(set, sizeof(set), 16), 0);
	assert_int_equal(rig_command(query_current, 16, sizeof(set)), 0);
	assert_memory_equal(rig.out + 16, set + 16, 4096);
	assert_int_equal(rig_command(query_max, 16, sizeof(set)), 0);
	assert_true(rig.out[uc_list] > 2);
}

static void
the_port_follows_its_registers(void **state)
{
	uint8_t pmtu[32] = {0x08, 0x05, [10] = 0x50, 0x03, [17] = 1};
	const uint8_t paos_up[32] = {0x08, 0x05, [10] = 0x50, 0x06, [17] = 1, 1, [20] = 0x80};

	(void)state;
	store_be16(pmtu + 24, 10001);
	expect_report(rig_command(pmtu, 32, 32), 0x03, "to 10000, not 10001");
	store_be16(pmtu + 24, 9022);
	expect_report(rig_command(pmtu, 31, 32), 0x50, "PMTU has 16 bytes");
	assert_int_equal(rig.port.mtu, 1500);
	assert_int_equal(rig_command(pmtu, 32, 32), 0);
	assert_int_equal(rig.port.mtu, 9000);
	assert_false(rig.port.link_up);
	assert_int_equal(rig_command(paos_up, 32, 32), 0);
	assert_true(rig.port.link_up);
	pmtu[11] = 0x7e;
	expect_report(rig_command(pmtu, 32, 32), 0x03, "no register 0x507e");
}

static void
the_first_unicast_address_is_the_ports(void **state)
{
	uint8_t modify[512 + 16] = {0x07, 0x55, [15] = 4, [256 + 0xf3] = 3};

	(void)state;
	assert_int_equal(rig.port.mac, 0x02ca00000007);
	store_be32(modify + 516, 0x11223344);
	expect_report(rig_command(modify, sizeof(modify), 16), 0x50, "its list");
	modify[256 + 0xf3] = 2;
	assert_int_equal(rig_command(modify, sizeof(modify), 16), 0);
	assert_int_equal(rig.port.mac, 0x11223344);
	assert_int_equal(rig.pci.function.config.address_count, 2);
}

static enum tunnel_kind
tunnel_on(uint8_t udp_port)
{
	const uint8_t frame[64] = {
		[12] = 0x08, [14] = 0x45, [17] = 50, [23] = 17, [37] = udp_port, [39] = 30};
	struct layers layers;

	layers_parse(frame, sizeof(frame), &layers);
	return layers.tunnel;
}

static void
vxlan_has_three_more_ports(void **state)
{
	uint8_t add[16] = {0x08, 0x27};

	(void)state;
	for (add[15] = 1; add[15] <= 3; add[15]++)
		assert_int_equal(rig_command(add, 16, 16), 0);
	expect_report(rig_command(add, 16, 16), 0x08, "at most 3");
	add[1] = 0x28;
	expect_report(rig_command(add, 16, 16), 0x05, "port 4 was not added");
	store_be16(add + 14, 4789);
	assert_int_equal(rig_command(add, 16, 16), 0);
	store_be16(add + 14, 2);
	assert_int_equal(tunnel_on(2), TUNNEL_VXLAN);
	assert_int_equal(rig_command(add, 16, 16), 0);
	assert_int_equal(tunnel_on(2), TUNNEL_NONE);
	rig_power_on();
	assert_int_equal(tunnel_on(3), TUNNEL_NONE);
}

TEST_SUITE(firmware)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(malformed_commands_get_a_status_and_a_message, start),
		cmocka_unit_test_setup(commands_wait_for_their_state, start),
		cmocka_unit_test_setup(objects_belong_to_their_user_context, start),
		cmocka_unit_test_setup(an_sq_needs_the_right_to_send_raw_frames, start),
		cmocka_unit_test_setup(an_object_outlives_its_users, start),
		cmocka_unit_test_setup(leaks_are_named, start),
		cmocka_unit_test_setup(pages_are_checked_and_come_back, start),
		cmocka_unit_test_setup(capabilities_can_only_be_lowered, start),
		cmocka_unit_test_setup(the_port_follows_its_registers, start),
		cmocka_unit_test_setup(the_first_unicast_address_is_the_ports, start),
		cmocka_unit_test_setup(vxlan_has_three_more_ports, start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
