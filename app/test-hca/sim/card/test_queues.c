/* SPDX-License-Identifier: BSD-3-Clause */

/* The subjects of firmware/queues/, with what Linux never sends. Offsets are in bytes. */

#include "device/rdma/umr.h"
#include "firmware/queues/tir.h"
#include "pci/bar.h"
#include "sim/card/card_rig.h"

#include "support/check.h"

enum opcode {
	CREATE_MKEY = 0x200,
	CREATE_CQ = 0x400,
	DESTROY_CQ = 0x401,
	ALLOC_Q_COUNTER = 0x771,
	DEALLOC_Q_COUNTER = 0x772,
	QUERY_Q_COUNTER = 0x773,
	ALLOC_PD = 0x800,
	ALLOC_UAR = 0x802,
	ALLOC_TRANSPORT_DOMAIN = 0x816,
	CREATE_TIR = 0x900,
	CREATE_SQ = 0x904,
	MODIFY_SQ = 0x905,
	CREATE_RQ = 0x908,
	MODIFY_RQ = 0x909,
	DESTROY_RQ = 0x90a,
	CREATE_TIS = 0x912,
	CREATE_RQT = 0x916,
	MODIFY_RQT = 0x917,
	CREATE_UMEM = 0xa08,
	DESTROY_UMEM = 0xa0a,
};

enum {
	RST = 0,
	RDY = 1,
	ERR = 3,
};

#define PAGE(number) (RIG_FREE_RAM + (number)*RIG_PAGE)
#define EQ_RING PAGE(0)
#define CQ_RING PAGE(1)
#define WQ_RING PAGE(2)
#define CQ_RECORD PAGE(3)
#define WQ_RECORD (PAGE(3) + 64)
/* The two pages of a key, which has them in falling order. */
#define FIRST_PAGE PAGE(7)
#define SECOND_PAGE PAGE(5)
#define KEY_START 0x70000000U
#define TAG 0x5a
#define WQ 80
#define PAS 272
#define FRAME_SIZE 100

static uint8_t in[320];
static uint8_t frame[FRAME_SIZE];
static uint32_t uar, eq, pd, cq;

static void
begin(uint16_t opcode)
{
	memset(in, 0, sizeof(in));
	store_be16(in, opcode);
}

static uint8_t
run(void)
{
	return rig_command(in, sizeof(in), 272);
}

static uint32_t
create(void)
{
	assert_int_equal(run(), 0);
	return load_be32(rig.out + 8);
}

static void
describe_cq(uint8_t log_size)
{
	begin(CREATE_CQ);
	store_be32(in + 28, (uint32_t)log_size << 24 | uar);
	store_be32(in + 36, eq);
	store_be32(in + 76, CQ_RECORD);
	store_be32(in + PAS + 4, CQ_RING);
}

/* A queue of 16 entries of 64 bytes. */
static void
describe_queue(uint16_t opcode)
{
	begin(opcode);
	store_be32(in + 40, cq);
	in[WQ] = 1 << 4;
	store_be32(in + WQ + 8, pd);
	store_be32(in + WQ + 12, uar);
	store_be32(in + WQ + 20, WQ_RECORD);
	in[WQ + 33] = 6;
	in[WQ + 35] = 4;
	store_be32(in + PAS + 4, WQ_RING);
}

static uint8_t
move(uint16_t opcode, uint32_t queue, uint32_t from, uint32_t to)
{
	begin(opcode);
	store_be32(in + 8, from << 28 | queue);
	in[33] = to << 4;
	return run();
}

static uint32_t
ready_sq(void)
{
	const uint32_t domain = rig_allocate(ALLOC_TRANSPORT_DOMAIN, 0);
	uint32_t tis, sq;

	begin(CREATE_TIS);
	store_be32(in + 68, domain);
	tis = create();
	describe_queue(CREATE_SQ);
	in[65] = 1;
	store_be32(in + 76, tis);
	sq = create();
	assert_int_equal(move(MODIFY_SQ, sq, RST, RDY), 0);
	return sq;
}

/* A key for local reads and writes, which a UMR may change. */
static void
describe_key(bool physical)
{
	begin(CREATE_MKEY);
	in[18] = physical ? 0x8c : 0x8d;
	store_be32(in + 20, 0xffffff00 | TAG);
	store_be32(in + 28, (physical ? 0x80000000 : 0) | pd);
	if (physical)
		return;
	store_be32(in + 36, KEY_START);
	store_be32(in + 44, 2 * RIG_PAGE);
	in[71] = in[99] = 1;
	in[75] = 12;
	store_be32(in + PAS + 4, FIRST_PAGE);
	store_be32(in + PAS + 12, SECOND_PAGE);
}

static uint32_t
create_key(bool physical)
{
	describe_key(physical);
	return create() << 8 | TAG;
}

static void
store_pointer(uint8_t *segment, uint32_t length, uint32_t key, uint32_t address)
{
	store_be32(segment, length);
	store_be32(segment + 4, key);
	store_be32(segment + 12, address);
}

/* Posts a signalled SEND, and returns it. */
static uint8_t *
post_send(uint32_t sq, uint16_t index, uint32_t key, uint32_t address)
{
	uint8_t *wqe = rig.ram + WQ_RING + (size_t)index * 64;

	store_be32(wqe, (uint32_t)index << 8 | 0x0a);
	store_be32(wqe + 4, sq << 8 | 3);
	wqe[11] = 8;
	store_pointer(wqe + 32, FRAME_SIZE, key, address);
	store_be32(rig.ram + WQ_RECORD + 4, index + 1);
	return wqe;
}

static void
ring(uint32_t page, const uint8_t *wqe)
{
	bar_write(&rig.pci, page * RIG_PAGE + 0x800, wqe, 8);
}

static uint8_t
cqe_opcode(size_t index)
{
	return rig.ram[CQ_RING + index * 64 + 63] >> 4;
}

static int
start(void **state)
{
	(void)state;
	rig_power_on();
	rig_initialise();
	uar = rig_allocate(ALLOC_UAR, 0);
	pd = rig_allocate(ALLOC_PD, 0);
	eq = rig_create_eq(uar, EQ_RING, 6, 0);
	memset(rig.ram + CQ_RING, 0xff, RIG_PAGE);
	describe_cq(4);
	cq = create();
	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = i + 1;
	return 0;
}

static void
a_ring_must_lie_in_memory(void **state)
{
	(void)state;
	describe_cq(23);
	expect_report(run(), 0x03, "no CQ has 8388608 entries");
	describe_cq(12);
	expect_report(run(), 0x50, "needs 64 pages, and 6 are listed");
	describe_cq(7);
	store_be32(in + PAS + 12, RIG_RAM_SIZE);
	expect_report(run(), 0x03, "a page of the ring");
	describe_cq(4);
	store_be32(in + 76, RIG_RAM_SIZE - 4);
	expect_report(run(), 0x03, "the doorbell record");
	describe_queue(CREATE_RQ);
	in[32] = 0x20;
	expect_report(run(), 0x03, "does not offer scatter_fcs");
	assert_int_equal(rig_short_command(DESTROY_CQ, 0, 0, cq), 0);
}

static void
a_umem_bounds_its_rings_and_outlives_them(void **state)
{
	uint32_t umem;

	(void)state;
	begin(CREATE_UMEM);
	in[47] = 1;
	store_be32(in + 52, FIRST_PAGE);
	umem = create();
	describe_cq(4);
	store_be32(in + 88, umem);
	in[92] = 0x80;
	store_be32(in + 84, RIG_PAGE - 960);
	expect_report(run(), 0x03, "lie outside umem");
	memset(in + 80, 0xff, 8);
	expect_report(run(), 0x03, "lie outside umem");
	store_be32(in + 80, 0);
	store_be32(in + 84, RIG_PAGE - 1024);
	cq = create();
	expect_report(rig_short_command(DESTROY_UMEM, 0, 0, umem), 0x09, "still has 1 users");
	assert_int_equal(rig_short_command(DESTROY_CQ, 0, 0, cq), 0);
	assert_int_equal(rig_short_command(DESTROY_UMEM, 0, 0, umem), 0);
}

static void
a_queue_moves_only_from_its_state(void **state)
{
	const uint32_t sq = ready_sq();

	(void)state;
	expect_report(move(MODIFY_SQ, sq, RST, RDY), 0x09, "is in the state RDY, and not in RST");
	expect_report(move(MODIFY_SQ, sq, RDY, 2), 0x03, "must be RST, RDY or ERR");
	assert_int_equal(move(MODIFY_SQ, sq, RDY, ERR), 0);
	expect_report(move(MODIFY_SQ, sq, ERR, RDY), 0x09, "cannot move from ERR to RDY");
	assert_int_equal(move(MODIFY_SQ, sq, RDY, RST), 0);
}

static void
a_wqe_waits_for_its_own_doorbell(void **state)
{
	const uint32_t sq = ready_sq(), key = create_key(true), other = rig_allocate(ALLOC_UAR, 0);
	const uint8_t *first = post_send(sq, 0, key, FIRST_PAGE), *second;
	uint8_t wrong[8];

	(void)state;
	rig_work();
	ring(other, first);
	assert_non_null(strstr(rig.report, "rung on UAR"));
	memcpy(wrong, first, sizeof(wrong));
	wrong[3] = 0;
	ring(uar, wrong);
	assert_non_null(strstr(rig.report, "does not hold the first 8 bytes"));
	rig_work();
	assert_int_equal(cqe_opcode(0), 15);

	/* Stores are posted, so a record may be ahead of its doorbell. */
	rig.reports = 0;
	second = post_send(sq, 1, key, FIRST_PAGE);
	ring(uar, first);
	post_send(sq, 2, key, FIRST_PAGE);
	ring(uar, second);
	rig_work();
	assert_int_equal(cqe_opcode(2), 0);
	assert_int_equal(rig.reports, 0);
}

static void
a_dma_address_outside_memory_fails_its_wqe(void **state)
{
	const uint32_t sq = ready_sq();

	(void)state;
	ring(uar, post_send(sq, 0, create_key(true), RIG_RAM_SIZE - FRAME_SIZE + 1));
	rig_work();
	expect_report(cqe_opcode(0), 13, "where the host has no memory");
	assert_int_equal(rig.ram[CQ_RING + 55], 0x04);
}

static void
a_frame_is_gathered_from_a_keys_pages(void **state)
{
	const uint32_t sq = ready_sq();
	const struct port *port = rig.pci.function.port;
	uint32_t length;

	(void)state;
	memcpy(rig.ram + FIRST_PAGE + RIG_PAGE - 30, frame, 30);
	memcpy(rig.ram + SECOND_PAGE, frame + 30, FRAME_SIZE - 30);
	ring(uar, post_send(sq, 0, create_key(false), KEY_START + RIG_PAGE - 30));
	assert_int_equal(sq_run(LIST_FIRST(&port->send_queues)), 1);
	assert_memory_equal(device_host->peek(port->endpoint, &length), frame, FRAME_SIZE);
}

static void
deliver(uint32_t tir)
{
	const struct fw_tir *found = fw_object_get(&rig.pci.function, FW_TIR, tir);
	struct arrival arrival = {.frame = frame, .length = FRAME_SIZE};

	layers_parse(frame, FRAME_SIZE, &arrival.layers);
	tir_receive(&found->tir, &arrival);
}

static void
a_frame_is_scattered_to_a_keys_pages_or_counted(void **state)
{
	const uint32_t counter = rig_allocate(ALLOC_Q_COUNTER, 0), key = create_key(false);
	uint32_t rq, tir;

	(void)state;
	describe_queue(CREATE_RQ);
	in[44] = counter;
	rq = create();
	assert_int_equal(move(MODIFY_RQ, rq, RST, RDY), 0);
	begin(CREATE_TIR);
	store_be32(in + 60, rq);
	tir = create();
	store_pointer(rig.ram + WQ_RING, FRAME_SIZE, key, KEY_START + RIG_PAGE - 30);
	store_be32(rig.ram + WQ_RECORD, 1);
	deliver(tir);
	deliver(tir);
	assert_memory_equal(rig.ram + FIRST_PAGE + RIG_PAGE - 30, frame, 30);
	assert_memory_equal(rig.ram + SECOND_PAGE, frame + 30, FRAME_SIZE - 30);
	begin(QUERY_Q_COUNTER);
	in[31] = counter;
	assert_int_equal(run(), 0);
	assert_int_equal(load_be32(rig.out + 48), 1);
	expect_report(rig_short_command(DEALLOC_Q_COUNTER, 0, 0, counter), 0x09, "1 users");
}

static void
a_key_is_checked_against_its_pages(void **state)
{
	const uint16_t user = rig_create_uctx();

	(void)state;
	describe_key(false);
	in[39] = 1;
	expect_report(run(), 0x03, "2 pages of 2^12 bytes do not hold 8192 bytes");
	describe_key(false);
	in[99] = 2;
	expect_report(run(), 0x50, "exceeds the input or the key's room");
	describe_key(false);
	memset(in + 68, 0xff, 4);
	expect_report(run(), 0x0f, "there is no room");
	describe_key(true);
	store_be16(in + 2, user);
	expect_report(run(), 0x03, "only the kernel may give DMA addresses");
}

/* It gives the key a list of 64 bytes, from this offset in octwords. */
static struct umr
umr_of_list(uint32_t key, uint32_t list_key, uint32_t list, uint16_t offset)
{
	uint8_t wqe[3 * WQEBB_SIZE] = {[3] = 0x25, [7] = 9, [16] = 0x10, [21] = 4};
	const struct wqe_control control = wqe_read_control(wqe);
	struct violation violation;
	struct umr umr;

	store_be32(wqe + 12, key);
	store_be16(wqe + 22, offset);
	store_pointer(wqe + 128, 64, list_key, list);
	assert_int_equal(umr_parse(wqe, &control, &umr, &violation), 0);
	return umr;
}

static void
only_the_kernel_gives_a_key_pages_and_only_within_its_room(void **state)
{
	const uint32_t key = create_key(false), physical = create_key(true);
	const struct pointer pointer = {KEY_START, FRAME_SIZE, key};
	struct umr umr = umr_of_list(key, physical, PAGE(8), 0);
	struct violation violation;

	(void)state;
	store_be32(rig.ram + PAGE(8) + 4, PAGE(9) | 3);
	assert_int_not_equal(umr_apply(&umr, pd, 1, &violation), 0);
	assert_int_not_equal(umr_apply_privileged(&umr, 1, pd, &violation), 0);
	assert_ptr_equal(memory_view(&pointer, pd, frame, &violation), rig.ram + FIRST_PAGE);
	assert_int_equal(umr_apply_privileged(&umr, 0, pd, &violation), 0);
	assert_ptr_equal(memory_view(&pointer, pd, frame, &violation), rig.ram + PAGE(9));

	umr = umr_of_list(key, physical, PAGE(8), 1);
	assert_int_not_equal(umr_apply_privileged(&umr, 0, pd, &violation), 0);
	assert_non_null(strstr(violation.rule, "has room for 16"));
	umr = umr_of_list(key, physical, RIG_RAM_SIZE - 8, 0);
	assert_int_not_equal(umr_apply_privileged(&umr, 0, pd, &violation), 0);
	assert_non_null(strstr(violation.rule, "where the host has no memory"));
}

static void
describe_rqt(uint16_t opcode, uint32_t rqt, uint8_t size, uint32_t rq)
{
	begin(opcode);
	store_be32(in + 8, rqt);
	in[23] = opcode == MODIFY_RQT;
	in[55] = 4;
	in[59] = size;
	for (size_t i = 0; i < size; i++)
		store_be32(in + PAS + 4 * i, rq);
}

static void
an_rqt_holds_its_rqs_and_its_tirs_follow_its_size(void **state)
{
	const struct fw_tir *tir;
	uint32_t first, second, rqt;

	(void)state;
	describe_queue(CREATE_RQ);
	first = create();
	second = create();
	describe_rqt(CREATE_RQT, 0, 4, first);
	rqt = create();
	begin(CREATE_TIR);
	in[36] = 1 << 4;
	store_be32(in + 64, rqt);
	tir = fw_object_get(&rig.pci.function, FW_TIR, create());
	describe_rqt(MODIFY_RQT, rqt, 8, second);
	expect_report(run(), 0x03, "a power of two up to 4");
	describe_rqt(MODIFY_RQT, rqt, 2, second + 1);
	expect_report(run(), 0x05, "there is no RQ");
	expect_report(rig_short_command(DESTROY_RQ, 0, 0, first), 0x09, "still has 4 users");
	describe_rqt(MODIFY_RQT, rqt, 2, second);
	assert_int_equal(run(), 0);
	assert_int_equal(tir->tir.rqt_mask, 1);
	assert_int_equal(rig_short_command(DESTROY_RQ, 0, 0, first), 0);
}

/* Linux puts entry 0b110 of ethtool's table at index 0b011 (mlx5e_bits_invert). */
static void
the_xor_hash_indexes_with_its_bits_reversed(void **state)
{
	static struct rss rss;

	(void)state;
	rss_configure(&rss, RSS_INVERTED_XOR8, frame, 0);
	assert_int_equal(rss_index(&rss, 0xfe, 7), 3);
}

TEST_SUITE(queues)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_ring_must_lie_in_memory, start),
		cmocka_unit_test_setup(a_umem_bounds_its_rings_and_outlives_them, start),
		cmocka_unit_test_setup(a_queue_moves_only_from_its_state, start),
		cmocka_unit_test_setup(a_wqe_waits_for_its_own_doorbell, start),
		cmocka_unit_test_setup(a_dma_address_outside_memory_fails_its_wqe, start),
		cmocka_unit_test_setup(a_frame_is_gathered_from_a_keys_pages, start),
		cmocka_unit_test_setup(a_frame_is_scattered_to_a_keys_pages_or_counted, start),
		cmocka_unit_test_setup(a_key_is_checked_against_its_pages, start),
		cmocka_unit_test_setup(only_the_kernel_gives_a_key_pages_and_only_within_its_room,
				       start),
		cmocka_unit_test_setup(an_rqt_holds_its_rqs_and_its_tirs_follow_its_size, start),
		cmocka_unit_test(the_xor_hash_indexes_with_its_bits_reversed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
