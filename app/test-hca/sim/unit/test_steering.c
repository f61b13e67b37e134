/* SPDX-License-Identifier: BSD-3-Clause */

/* Which rules take a frame. */

#include <errno.h>

#include "device/packet/bytes.h"
#include "device/port.h"

#include "support/check.h"

static struct steering steering;
static struct tir tirs[2];

static const struct flow_entry *
match(uint16_t first_type, uint16_t tci)
{
	uint8_t frame[60] = {0};
	struct layers layers;

	store_be16(frame + 12, first_type);
	store_be16(frame + 14, tci);
	layers_parse(frame, sizeof(frame), &layers);
	return steering_match(&steering, frame, &layers);
}

static struct flow
vlan_rule(unsigned int level, uint16_t vlan, uint32_t tag)
{
	return (struct flow){
		.value.outer = {.tagged = 1, .vlan_tci = htobe16(vlan)},
		.mask.outer = {.tagged = 1, .vlan_tci = htobe16(0xfff)},
		.level = level,
		.tir = tirs,
		.tag = tag,
	};
}

static void
the_lowest_level_wins(void **state)
{
	struct flow flows[] = {
		{.level = 5, .tir = tirs, .tag = 1}, vlan_rule(4, 0, 2), vlan_rule(6, 9, 3)};

	(void)state;
	for (size_t i = 0; i < COUNT(flows); i++)
		assert_int_equal(steering_add(&steering, &flows[i]), 0);
	assert_int_equal(match(0x8100, 0xe000)->tag, 2);
	assert_int_equal(match(0x0806, 0)->tag, 1);
	assert_int_equal(match(0x8100, 9)->tag, 1);
	steering_remove(&steering, &flows[0]);
	assert_int_equal(match(0x8100, 9)->tag, 3);
	assert_null(match(0x0806, 0));
	steering_remove(&steering, &flows[1]);
	steering_remove(&steering, &flows[2]);
	assert_null(steering.groups);
}

static void
identical_matches_merge(void **state)
{
	struct flow flows[] = {vlan_rule(0, 1, 7), vlan_rule(0, 1, 7), vlan_rule(0, 1, 7)};
	struct flow other_tag = vlan_rule(0, 1, 8);
	struct flow drop = vlan_rule(0, 1, 7);
	const struct flow *flow;
	size_t count = 0;

	(void)state;
	flows[1].tir = &tirs[1];
	drop.tir = NULL;
	for (size_t i = 0; i < COUNT(flows); i++)
		assert_int_equal(steering_add(&steering, &flows[i]), 0);
	assert_int_equal(steering_add(&steering, &other_tag), -EOPNOTSUPP);
	assert_int_equal(steering_add(&steering, &drop), -EOPNOTSUPP);
	LIST_FOREACH(flow, &match(0x8100, 1)->flows, link)
		assert_ptr_equal(flow->tir, &tirs[count++ / 2]);
	assert_int_equal(count, 3);
	for (size_t i = 0; i < COUNT(flows); i++) {
		assert_non_null(match(0x8100, 1));
		steering_remove(&steering, &flows[i]);
	}
	assert_null(match(0x8100, 1));
}

static void
a_level_fills_up(void **state)
{
	static struct flow flows[STEERING_ENTRIES_PER_LEVEL];
	struct flow extra = vlan_rule(0, 1, 0);

	(void)state;
	for (uint32_t i = 0; i < COUNT(flows); i++) {
		flows[i] = vlan_rule(0, i, i);
		flows[i].mask.outer.vlan_tci = UINT16_MAX;
		assert_int_equal(steering_add(&steering, &flows[i]), 0);
	}
	assert_int_equal(steering_add(&steering, &extra), -ENOSPC);
	for (uint32_t i = 0; i < COUNT(flows); i++) {
		assert_int_equal(match(0x8100, i)->tag, i);
		steering_remove(&steering, &flows[i]);
	}
	assert_int_equal(steering_add(&steering, &extra), 0);
	steering_remove(&steering, &extra);
}

TEST_SUITE(steering)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_lowest_level_wins),
		cmocka_unit_test(identical_matches_merge),
		cmocka_unit_test(a_level_fills_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
