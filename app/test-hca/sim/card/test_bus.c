/* SPDX-License-Identifier: BSD-3-Clause */

/* What lies between a driver and the firmware: RAM, the command queue, EQs and MSI-X. */

#include <sys/socket.h>
#include <unistd.h>

#include "pci/bar.h"
#include "pci/eq.h"
#include "pci/ram.h"
#include "sim/card/card_rig.h"

#include "support/check.h"

#define NOP 0x80d
#define ALLOC_PD 0x800
#define DEALLOC_PD 0x801
#define ALLOC_UAR 0x802
#define VECTOR 5 /* of the rig's EQs */
#define COMMAND_EVENTS (1U << 0x0a)

static int
start(void **state)
{
	(void)state;
	rig_power_on();
	rig_initialise();
	return 0;
}

static void
arm_fault(const char *text)
{
	char message[INJECT_MESSAGE_SIZE];
	struct inject_spec spec;

	assert_int_equal(inject_add_text(&rig.plan, text, 1, &spec, message), 0);
}

static void
dma_stays_inside_ram(void **state)
{
	(void)state;
	assert_ptr_equal(ram_reach(RIG_RAM_SIZE - 8, 8), rig.ram + RIG_RAM_SIZE - 8);
	assert_null(ram_reach(RIG_RAM_SIZE - 8, 9));
	assert_null(ram_reach(RIG_RAM_SIZE, 0));
	assert_null(ram_reach(8, UINT64_MAX));
	assert_null(ram_reach(UINT64_MAX, 2));
	assert_null(ram_join_pages((const uint64_t[]){0, RIG_RAM_SIZE}, 2, 12));
	assert_null(ram_join_pages((const uint64_t[]){0}, 1, 64));
}

static void
scattered_pages_appear_side_by_side(void **state)
{
	const uint64_t pages[] = {RIG_FREE_RAM + 0x3000, RIG_FREE_RAM, RIG_FREE_RAM + 0x1000};
	uint8_t *joined = ram_join_pages(pages, 3, 12);

	(void)state;
	assert_non_null(joined);
	for (size_t i = 0; i < 3; i++) {
		joined[i * RIG_PAGE + 7] = 1 + i;
		assert_int_equal(rig.ram[pages[i] + 7], 1 + i);
	}
	ram_release_pages(joined, 3UL * RIG_PAGE);
}

/* The statuses are those of deliv_status_to_str() in Linux's cmd.c. */
static void
a_bad_entry_is_not_delivered(void **state)
{
	static const struct {
		uint32_t address;
		uint8_t byte, status;
	} spoilers[] = {
		{RIG_COMMAND_QUEUE, 6, 0x10},
		{RIG_COMMAND_QUEUE + 4, 0x7f, 0x7},
		{RIG_COMMAND_QUEUE + 8, 1, 0x5},
		{RIG_COMMAND_QUEUE + 15, 8, 0x5},
		{RIG_COMMAND_QUEUE + 48, 1, 0x4},
		{RIG_COMMAND_QUEUE + 56, 0x7f, 0x8},
		{RIG_IN_MAILBOXES + 0x23d, 0, 0x2},
		{RIG_IN_MAILBOXES + 0x236, RIG_IN_MAILBOXES >> 8, 0x3}, /* a chain that loops */
		{RIG_OUT_MAILBOXES + 0x230, 1, 0x4},
	};
	const uint8_t alloc_pd[1024] = {0x08, 0x00};

	(void)state;
	for (size_t i = 0; i < sizeof(spoilers) / sizeof(spoilers[0]); i++) {
		rig_post(alloc_pd, sizeof(alloc_pd), 1024);
		rig.ram[spoilers[i].address] = spoilers[i].byte;
		assert_int_equal(rig_ring(16), spoilers[i].status << 1);
		assert_int_equal(rig.reports, i + 1);
	}
	assert_int_equal(rig.pci.function.object_count, 0);
}

static void
stray_writes_break_a_rule(void **state)
{
	const uint32_t uar = rig_allocate(ALLOC_UAR, 0);

	(void)state;
	rig_ring(16);
	assert_non_null(strstr(rig.report, "not the adapter's"));
	rig_write_register(0x30, 1);
	assert_non_null(strstr(rig.report, "no register of 4 bytes at 0x30"));
	rig_write_register((uar + 1) * RIG_PAGE + 0x40, 0);
	assert_non_null(strstr(rig.report, "not allocated"));
	rig_write_register(uar * RIG_PAGE + 0x40, 3 << 24);
	assert_non_null(strstr(rig.report, "has no EQ 0x3"));
}

static void
an_eq_interrupts_once_each_time_it_is_armed(void **state)
{
	const uint32_t uar = rig_allocate(ALLOC_UAR, 0), arm = uar * RIG_PAGE + 0x40;
	const uint32_t eq = rig_create_eq(uar, RIG_FREE_RAM, 1, COMMAND_EVENTS) << 24;
	const uint8_t *first = rig.ram + RIG_FREE_RAM;

	(void)state;
	assert_int_equal(first[1], 0);
	rig_write_register(arm, eq);
	assert_int_equal(rig.pci.msix.pending, 0);
	rig_short_command(NOP, 0, 0, 0);
	assert_int_equal(first[1], 0x0a);
	assert_int_equal(load_be32(first + 32), 1);
	assert_int_equal(rig.pci.msix.pending, 1 << VECTOR);
	rig.pci.msix.pending = 0;
	rig_short_command(NOP, 0, 0, 0);
	rig_write_register(arm + 8, eq | 1);
	assert_int_equal(rig.pci.msix.pending, 0);
	rig_write_register(arm, eq | 1);
	assert_int_equal(rig.pci.msix.pending, 1 << VECTOR);

	assert_int_equal(first[63], 0);
	rig_short_command(NOP, 0, 0, 0);
	assert_int_equal(first[63], 1);
	assert_int_equal(rig.reports, 0);
	rig_short_command(NOP, 0, 0, 0);
	assert_non_null(strstr(rig.report, "2 entries are unread"));
	assert_int_equal(first[64 + 63], 0);
}

static void
a_masked_vector_stays_pending(void **state)
{
	const uint32_t entry = MSIX_TABLE + VECTOR * 16;
	char line[64] = {0};
	int qtest[2];

	(void)state;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, qtest), 0);
	bar_write(&rig.pci, entry, (const uint8_t[8]){0x00, 0x10, 0xe0, 0xfe}, 8);
	bar_write(&rig.pci, entry + 8, (const uint8_t[4]){0x41}, 4);
	rig.pci.msix.pending = 1 << VECTOR;
	msix_deliver(&rig.pci.msix, 0, qtest[0]);
	assert_int_equal(read(qtest[1], line, sizeof(line) - 1), -1);
	assert_int_equal(rig_read_register(MSIX_PENDING_BITS), 1 << VECTOR << 24);
	rig_write_register(entry + 12, 0);
	msix_deliver(&rig.pci.msix, 0, qtest[0]);
	assert_true(read(qtest[1], line, sizeof(line) - 1) > 0);
	assert_string_equal(line, "writel 0xfee01000 0x41\n");

	rig_write_register(entry, 0);
	rig.pci.msix.pending = 1 << VECTOR;
	msix_deliver(&rig.pci.msix, 0, qtest[0]);
	assert_int_equal(read(qtest[1], line, sizeof(line) - 1), -1);
	assert_non_null(strstr(rig.report, "no interrupt's address"));
	close(qtest[0]);
	close(qtest[1]);
}

static void
an_injected_fault_fails_one_command(void **state)
{
	const uint32_t pd = rig_allocate(ALLOC_PD, 0);

	(void)state;
	arm_fault("command,errno=EBUSY");
	assert_int_equal(rig_short_command(DEALLOC_PD, 0, 0, pd), 0);
	assert_int_equal(rig_short_command(ALLOC_PD, 0, 0, 0), 0x06);
	assert_int_equal(rig.pci.function.object_count, 0);
	assert_int_equal(rig_short_command(ALLOC_PD, 0, 0, 0), 0);
	assert_int_equal(rig.reports, 0);
}

static void
a_dead_function_revives_with_a_new_command_queue(void **state)
{
	const uint8_t take_pages[16] = {0x01, 0x08, [7] = 2, [15] = 2};
	const uint32_t pd = rig_allocate(ALLOC_PD, 0);

	(void)state;
	arm_fault("die,after=1");
	assert_int_equal(rig_short_command(NOP, 0, 0, 0), 0);
	assert_int_equal(rig_read_register(0x14), 0x056);
	assert_int_equal(rig_short_command(NOP, 0, 0, 0), 0x01);
	assert_int_equal(rig_read_register(0x14), 0x156);
	assert_int_equal(rig_short_command(DEALLOC_PD, 0, 0, pd), 0);
	assert_int_equal(rig_command(take_pages, sizeof(take_pages), 32), 0);
	assert_int_equal(load_be32(rig.out + 8), 2);
	rig_write_register(0x14, RIG_COMMAND_QUEUE);
	rig_initialise();
	assert_int_equal(rig.pci.function.object_count, 0);
	assert_int_equal(rig.reports, 0);
}

TEST_SUITE(bus)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(dma_stays_inside_ram, start),
		cmocka_unit_test_setup(scattered_pages_appear_side_by_side, start),
		cmocka_unit_test_setup(a_bad_entry_is_not_delivered, start),
		cmocka_unit_test_setup(stray_writes_break_a_rule, start),
		cmocka_unit_test_setup(an_eq_interrupts_once_each_time_it_is_armed, start),
		cmocka_unit_test_setup(a_masked_vector_stays_pending, start),
		cmocka_unit_test_setup(an_injected_fault_fails_one_command, start),
		cmocka_unit_test_setup(a_dead_function_revives_with_a_new_command_queue, start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
