/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow tables: which entry takes a frame, where the frame goes, and what is refused. */

#include <errno.h>

#include "device/packet/bytes.h"
#include "device/steering/steering.h"
#include "device/steering/tir.h"
#include "inject/random.h"

#include "support/check.h"

#define FRAME_SIZE 60

static struct steering steering;
static struct flow_table tables[3];
static struct flow_refusal refusal;
static struct tir tirs[2];
static struct tir *both_tirs[] = {&tirs[0], &tirs[1]};

/* What became of a frame. */
static struct outcome {
	bool taken;
	unsigned int copies[COUNT(tirs)];
	uint32_t tag;
} outcome;

static void
deliver(const struct tir *tir, struct arrival *arrival)
{
	outcome.copies[tir - tirs]++;
	outcome.tag = arrival->flow_tag;
}

static struct outcome
receive(uint32_t source)
{
	uint8_t frame[FRAME_SIZE] = {0};
	struct arrival arrival = {.frame = frame, .length = sizeof(frame), .flow_tag = UINT32_MAX};

	store_be32(frame + 6, source);
	layers_parse(frame, sizeof(frame), &arrival.layers);
	outcome = (struct outcome){0};
	outcome.taken = steering_receive(&steering, &arrival, deliver);
	return outcome;
}

static int
open_group(struct flow_group *group, size_t table, uint32_t first, uint32_t last, uint32_t bits)
{
	union flow_match mask = {0};

	match_set(&mask, MATCH_SMAC_47_16, false, bits);
	return flow_group_open(group, &tables[table], first, last, &mask, &refusal);
}

static int
add(struct flow_group *group, uint32_t index, uint32_t source, struct flow_actions actions)
{
	union flow_match value = {0};
	struct flow_entry *entry;

	match_set(&value, MATCH_SMAC_47_16, false, source);
	return flow_entry_create(group, index, &value, &actions, &entry, &refusal);
}

static struct flow_actions
mark(uint32_t tag)
{
	return (struct flow_actions){.tag = tag, .tir_count = 1, .tirs = both_tirs};
}

static void
close_groups(struct flow_group *groups, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		while (!LIST_EMPTY(&groups[i].entries))
			flow_entry_destroy(LIST_FIRST(&groups[i].entries));
		flow_group_close(&groups[i]);
	}
}

static int
open_tables(void **state)
{
	(void)state;
	steering = (struct steering){.root = &tables[0]};
	for (uint32_t i = 0; i < COUNT(tables); i++)
		assert_int_equal(flow_table_open(&tables[i], &steering.usage, i, 17, &refusal), 0);
	return 0;
}

static int
close_tables(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT(tables); i++)
		flow_table_close(&tables[i]);
	assert_memory_equal(&steering.usage, &(struct flow_usage){0}, sizeof(steering.usage));
	return 0;
}

/* The reference tries every index in turn. Masks repeat, so groups share their hash tables. */
static void
the_lowest_index_wins(void **state)
{
	enum {
		GROUPS = 24,
		GROUP_SIZE = 4,
		SOURCES = 64,
	};
	static const uint32_t masks[] = {0x3f, 0x0f, 0x3c, 0x33, 0x1f};
	struct flow_group groups[GROUPS];
	uint32_t group_masks[GROUPS], values[GROUPS * GROUP_SIZE];
	bool present[GROUPS * GROUP_SIZE] = {false};
	uint64_t seed = 1;

	(void)state;
	for (uint32_t i = GROUPS; i-- > 0;) {
		group_masks[i] = masks[random_next(&seed) % COUNT(masks)];
		assert_int_equal(open_group(&groups[i], 0, i * GROUP_SIZE, (i + 1) * GROUP_SIZE - 1,
					    group_masks[i]),
				 0);
	}
	for (int step = 0; step < 1000; step++) {
		const uint32_t at = random_next(&seed) % COUNT(values);

		if (present[at]) {
			flow_entry_destroy(flow_table_entry_at(&tables[0], at));
			present[at] = false;
		} else {
			values[at] = random_next(&seed) % SOURCES & group_masks[at / GROUP_SIZE];
			present[at] =
				add(&groups[at / GROUP_SIZE], at, values[at], mark(at + 1)) == 0;
		}
		for (uint32_t source = 0; source < SOURCES; source++) {
			uint32_t tag = 0;

			for (uint32_t i = 0; i < COUNT(values) && tag == 0; i++)
				if (present[i] &&
				    (source & group_masks[i / GROUP_SIZE]) == values[i])
					tag = i + 1;
			assert_int_equal(receive(source).tag, tag);
			assert_int_equal(outcome.taken, tag != 0);
		}
	}
	assert_true(steering.usage.entries > GROUPS);
	close_groups(groups, GROUPS);
}

static void
a_frame_follows_misses_and_destinations(void **state)
{
	struct flow_counter counter = {0};
	struct flow_counter *counters[] = {&counter};
	struct flow_actions copy = mark(7), drop = {.counter_count = 1, .counters = counters};
	struct flow_group groups[COUNT(tables)];

	(void)state;
	for (size_t i = 0; i < COUNT(groups); i++)
		assert_int_equal(open_group(&groups[i], i, 0, 9, UINT32_MAX), 0);
	copy.next = &tables[2];
	assert_int_equal(flow_table_set_miss(&tables[0], &tables[1], &refusal), 0);
	assert_int_equal(add(&groups[0], 0, 1, copy), 0);
	assert_int_equal(add(&groups[0], 1, 2, copy), 0);
	assert_int_equal(add(&groups[1], 0, 1, drop), 0);
	assert_int_equal(add(&groups[1], 1, 3, drop), 0);
	assert_int_equal(
		add(&groups[2], 0, 1, (struct flow_actions){.tir_count = 2, .tirs = both_tirs}), 0);

	assert_true(receive(1).taken);
	assert_true(outcome.copies[0] == 2 && outcome.copies[1] == 1 && outcome.tag == 7);
	assert_true(!receive(2).taken && outcome.copies[0] == 1);
	assert_true(receive(3).taken && outcome.copies[0] == 0);
	assert_true(counter.packets == 1 && counter.bytes == FRAME_SIZE);

	steering.exit = &tables[1];
	assert_true(receive(2).taken);
	assert_false(receive(4).taken);

	assert_int_equal(flow_entry_modify(flow_table_entry_at(&tables[1], 1), &copy, &refusal), 0);
	assert_true(receive(3).copies[0] == 1 && counter.packets == 1);
	close_groups(groups, COUNT(groups));
}

static void
what_breaks_a_table_is_refused(void **state)
{
	const struct flow_actions loop = {.next = &tables[1]};
	struct flow_group group, other;

	(void)state;
	assert_int_equal(flow_table_set_miss(&tables[1], &tables[0], &refusal), -EINVAL);
	assert_int_equal(open_group(&group, 1, 10, 19, 0xff), 0);
	assert_int_equal(open_group(&other, 1, 19, 20, 0xff), -EEXIST);
	assert_int_equal(open_group(&other, 1, 0, 10, 0xff), -EEXIST);
	assert_int_equal(open_group(&other, 1, 21, 20, 0xff), -EINVAL);
	assert_int_equal(open_group(&other, 1, 20, tables[1].size, 0xff), -EINVAL);
	assert_int_equal(add(&group, 10, 1, mark(1)), 0);
	assert_int_equal(add(&group, 10, 2, mark(1)), -EEXIST);
	assert_int_equal(add(&group, 11, 1, mark(1)), -EEXIST);
	assert_int_equal(add(&group, 9, 2, mark(1)), -EINVAL);
	assert_int_equal(add(&group, 20, 2, mark(1)), -EINVAL);
	assert_int_equal(add(&group, 11, 0x100, mark(1)), -EINVAL);
	assert_int_equal(add(&group, 11, 2, loop), -EINVAL);
	assert_int_equal(add(&group, 11, 2, (struct flow_actions){.decap = true}), -EINVAL);
	assert_int_equal(add(&group, 11, 2, (struct flow_actions){.rewrite = &(struct rewrite){0}}),
			 -EINVAL);
	close_groups(&group, 1);
}

/* scapy: Dot1Q(prio=5, dei=1, vlan=0x123) / IP(tos=0xb9) / GRE(key) / IPv6(tc=0x47) / TCP */
static const uint8_t tunnelled[] = {
	0x02, 0x01, 0x02, 0x03, 0x04, 0x05, 0x02, 0x11, 0x12, 0x13, 0x14, 0x15, 0x81, 0x00,
	0xb1, 0x23, 0x08, 0x00, 0x45, 0xb9, 0x00, 0x58, 0x00, 0x01, 0x00, 0x00, 0x40, 0x2f,
	0x65, 0xbb, 0x0a, 0x00, 0x00, 0x01, 0x0a, 0x00, 0x00, 0x02, 0x20, 0x00, 0x86, 0xdd,
	0xca, 0xfe, 0x00, 0x01, 0x64, 0x7a, 0xbc, 0xde, 0x00, 0x14, 0x06, 0x40, 0x00, 0x01,
	0x00, 0x02, 0x00, 0x03, 0x00, 0x04, 0x00, 0x05, 0x00, 0x06, 0x00, 0x07, 0x00, 0x08,
	0x00, 0x11, 0x00, 0x12, 0x00, 0x13, 0x00, 0x14, 0x00, 0x15, 0x00, 0x16, 0x00, 0x17,
	0x00, 0x18, 0x03, 0xe8, 0x07, 0xd0, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
	0x50, 0x02, 0x20, 0x00, 0x83, 0x63, 0x00, 0x00,
};

/* Each offset and width is from Linux's mlx5_ifc.h. */
static void
fields_lie_where_the_vendor_has_them(void **state)
{
	const struct {
		struct field field;
		uint64_t value;
	} fields[] = {
		{FIELD(0x000, 48), 0x021112131415},
		{FIELD(0x030, 16), 0x0800},
		{FIELD(0x040, 48), 0x020102030405},
		{FIELD(0x070, 16), 0xb123},
		{FIELD(0x080, 8), 47},
		{FIELD(0x088, 8), 0xb9},
		{FIELD(0x090, 1), 1},
		{FIELD(0x093, 4), 4},
		{FIELD(0x160, 32), 0x0a000001},
		{FIELD(0x1e0, 32), 0x0a000002},
		{FIELD(0x202, 1), 1},
		{FIELD(0x270, 16), 0x86dd},
		{FIELD(0x280, 32), 0xcafe0001},
		{FIELD(0x30c, 20), 0xabcde},
		{FIELD(0x430, 16), 0x86dd},
		{FIELD(0x480, 8), 6},
		{FIELD(0x488, 8), 0x47},
		{FIELD(0x493, 4), 6},
		{FIELD(0x4a0, 16), 1000},
		{FIELD(0x4b0, 16), 2000},
		{FIELD(0x500, 64), 0x0001000200030004},
		{FIELD(0x540, 64), 0x0005000600070008},
		{FIELD(0x580, 64), 0x0011001200130014},
		{FIELD(0x5c0, 64), 0x0015001600170018},
	};
	union flow_match expected = {0};
	struct frame_fields found;
	struct layers layers;

	(void)state;
	for (size_t i = 0; i < COUNT(fields); i++)
		ifc_set(VIEW_OF(expected.bytes), fields[i].field, fields[i].value);
	layers_parse(tunnelled, sizeof(tunnelled), &layers);
	match_read_frame(tunnelled, &layers, &found);
	assert_memory_equal(found.values.bytes, expected.bytes, sizeof(expected.bytes));
	assert_int_equal(match_first_bit_outside(&expected, match_supported()), -1);
}

static uint32_t
field_of(const uint8_t frame[FRAME_SIZE], struct field field)
{
	struct frame_fields found;
	struct layers layers;

	layers_parse(frame, FRAME_SIZE, &layers);
	match_read_frame(frame, &layers, &found);
	match_read_rare(frame, FRAME_SIZE, &layers, &found);
	return (uint32_t)ifc_get(VIEW_OF(found.values.bytes), field);
}

static void
flags_tell_the_kind_of_tag_and_of_gre(void **state)
{
	uint8_t frame[FRAME_SIZE];

	(void)state;
	memcpy(frame, tunnelled, sizeof(frame));
	store_be16(frame + 12, 0x88a8);
	frame[38] = 0x90;
	assert_int_equal(field_of(frame, FIELD(0x090, 2)), 1); /* cvlan_tag, svlan_tag */
	assert_int_equal(field_of(frame, FIELD(0x200, 4)), 9); /* gre_c_present to gre_s_present */
}

/* Debian's net_mlx5 matches neither a second tag nor IP in IP, so it is no witness. */
static void
a_second_tag_and_ip_in_ip_are_read(void **state)
{
	uint8_t frame[FRAME_SIZE] = {[12] = 0x88, 0xa8, 0,    1, 0x81, 0,
				     0xb1,	  0x23, 0x08, 0, 0x45, [31] = 4};

	(void)state;
	assert_int_equal(field_of(frame, FIELD(0x240, 16)), 0xb123);
	assert_int_equal(field_of(frame, FIELD(0x260, 4)), 8); /* outer_second_cvlan_tag */
	store_be16(frame + 16, 0x88a8);
	assert_int_equal(field_of(frame, FIELD(0x260, 4)), 2); /* outer_second_svlan_tag */

	memmove(frame + 12, frame + 20, FRAME_SIZE - 20);
	frame[34] = 0x45;
	frame[42] = 7;
	assert_int_equal(field_of(frame, FIELD(0x240, 64)), 0);
	assert_int_equal(field_of(frame, FIELD(0x4d8, 8)), 7); /* the inner TTL */
	layers_use_profile(1);
	assert_int_equal(field_of(frame, FIELD(0x4d8, 8)), 0);
	layers_use_profile(0);
}

static void
only_the_profile_s_fields_are_offered(void **state)
{
	/* geneve_vni, outer_first_mpls_over_udp, outer_vxlan_gpe_vni, icmp_type and gtpu_teid */
	const uint32_t offsets[] = {0x2c0, 0x660, 0x888, 0x900, 0x940};
	const unsigned int offered[] = {0x05, 0x03, 0x0c, 0x10};

	(void)state;
	for (int profile = COUNT(offered) - 1; profile >= 0; profile--) {
		union flow_match supported;

		layers_use_profile(profile);
		supported = *match_supported();
		for (size_t i = 0; i < COUNT(offsets); i++)
			assert_int_equal(ifc_get(VIEW_OF(supported.bytes), FIELD(offsets[i], 1)),
					 offered[profile] >> i & 1);
	}
}

static void
a_loop_ends_and_is_reported(void **state)
{
	const unsigned int errors = report_totals.errors;
	struct flow_group group;

	(void)state;
	assert_int_equal(open_group(&group, 0, 0, 0, 0), 0);
	assert_int_equal(
		add(&group, 0, 0, (struct flow_actions){.next = &tables[0], .ignore_level = true}),
		0);
	assert_true(receive(1).taken);
	assert_int_equal(report_totals.errors, errors + 1);
	close_groups(&group, 1);
}

static void
a_fragment_does_not_match_port_0(void **state)
{
	uint8_t frame[FRAME_SIZE] = {[12] = 0x08, [14] = 0x45, [17] = 46, [23] = 17};
	struct arrival arrival = {.frame = frame, .length = sizeof(frame)};
	union flow_match mask = {0};
	struct flow_group group;

	(void)state;
	match_set(&mask, MATCH_UDP_DPORT, false, UINT16_MAX);
	assert_int_equal(flow_group_open(&group, &tables[0], 0, 0, &mask, &refusal), 0);
	assert_int_equal(add(&group, 0, 0, mark(1)), 0);
	for (uint8_t offset = 0; offset < 2; offset++) {
		frame[21] = offset;
		layers_parse(frame, sizeof(frame), &arrival.layers);
		assert_int_equal(steering_receive(&steering, &arrival, deliver), offset == 0);
	}
	close_groups(&group, 1);
}

static void
a_mask_has_only_fields_that_are_read(void **state)
{
	union flow_match mask = {0};
	struct flow_group group;

	(void)state;
	ifc_set(VIEW_OF(mask.bytes), FIELD(0x2b8, 8), 1); /* bth_opcode */
	assert_int_equal(flow_group_open(&group, &tables[0], 0, 0, &mask, &refusal), -EINVAL);
	assert_string_equal(refusal.reason, "the model cannot match bit 0x2bf of fte_match_param");
}

static void
a_large_table_finds_every_entry(void **state)
{
	const uint32_t count = 100000;
	struct flow_group group;

	(void)state;
	assert_int_equal(open_group(&group, 0, 0, count, UINT32_MAX), 0);
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(add(&group, i, i << 8, mark(i + 1)), 0);
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(receive(i << 8).tag, i + 1);
	assert_false(receive(1).taken);
	close_groups(&group, 1);
}

#define TABLE_TEST(name) cmocka_unit_test_setup_teardown(name, open_tables, close_tables)

TEST_SUITE(steering)
{
	const struct CMUnitTest tests[] = {
		TABLE_TEST(the_lowest_index_wins),
		TABLE_TEST(a_frame_follows_misses_and_destinations),
		TABLE_TEST(what_breaks_a_table_is_refused),
		cmocka_unit_test(fields_lie_where_the_vendor_has_them),
		cmocka_unit_test(flags_tell_the_kind_of_tag_and_of_gre),
		cmocka_unit_test(a_second_tag_and_ip_in_ip_are_read),
		cmocka_unit_test(only_the_profile_s_fields_are_offered),
		TABLE_TEST(a_loop_ends_and_is_reported),
		TABLE_TEST(a_fragment_does_not_match_port_0),
		TABLE_TEST(a_mask_has_only_fields_that_are_read),
		TABLE_TEST(a_large_table_finds_every_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
