/* SPDX-License-Identifier: BSD-3-Clause */

/* The subjects of firmware/rdma/, with what Linux never sends. Offsets are in bytes. */

#include "firmware/queues/doorbell.h"
#include "sim/card/card_rig.h"

#include "support/check.h"

enum opcode {
	CREATE_CQ = 0x400,
	DESTROY_CQ = 0x401,
	CREATE_QP = 0x500,
	DESTROY_QP = 0x501,
	RST2INIT_QP = 0x502,
	INIT2RTR_QP = 0x503,
	RTR2RTS_QP = 0x504,
	TO_ERR_QP = 0x507,
	TO_RST_QP = 0x50a,
	QUERY_QP = 0x50b,
	QUERY_ROCE_ADDRESS = 0x760,
	SET_ROCE_ADDRESS = 0x761,
	ALLOC_Q_COUNTER = 0x771,
	DEALLOC_Q_COUNTER = 0x772,
	ALLOC_PD = 0x800,
	ALLOC_UAR = 0x802,
	CREATE_RMP = 0x90c,
	DESTROY_RMP = 0x90e,
	CREATE_UMEM = 0xa08,
	DESTROY_UMEM = 0xa0a,
};

enum {
	ST_RC = 0x0,
	ST_UD = 0x2,
	ST_DCI = 0x5,
	ST_GSI = 0x8,
	ST_UMR = 0xc,
};

#define PAGE(number) (RIG_FREE_RAM + (number)*RIG_PAGE)
#define EQ_RING PAGE(0)
#define CQ_RING PAGE(1)
#define WQ_RING PAGE(2)
#define CQ_RECORD PAGE(3)
#define WQ_RECORD (PAGE(3) + 64)
#define QPC 24
#define ADS (QPC + 24)
#define WQ 80
#define PAS 272
#define RQ_LENGTH 256

static const uint8_t ipv4_gid[16] = {[10] = 0xff, 0xff, 192, 0, 2, 1};
static uint8_t in[288];
static uint32_t uar, pd, cq;

static void
begin(uint16_t opcode, uint32_t number)
{
	memset(in, 0, sizeof(in));
	store_be16(in, opcode);
	store_be32(in + 8, number);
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

static int
start(void **state)
{
	uint32_t eq;

	(void)state;
	rig_power_on();
	rig_initialise();
	uar = rig_allocate(ALLOC_UAR, 0);
	pd = rig_allocate(ALLOC_PD, 0);
	eq = rig_create_eq(uar, EQ_RING, 4, 0);
	begin(CREATE_CQ, 0);
	store_be32(in + 28, 4 << 24 | uar);
	store_be32(in + 36, eq);
	store_be32(in + 76, CQ_RECORD);
	store_be32(in + PAS + 4, CQ_RING);
	cq = create();
	return 0;
}

/* Its RQ has 16 WQEs of 16 bytes, and its SQ 16 WQEBBs. */
static void
describe_qp(uint8_t st)
{
	begin(CREATE_QP, 0);
	in[QPC + 1] = st;
	store_be32(in + QPC + 4, pd);
	in[QPC + 9] = in[QPC + 10] = 4 << 3;
	store_be32(in + QPC + 12, uar);
	store_be32(in + QPC + 124, cq);
	store_be32(in + QPC + 156, cq);
	store_be32(in + QPC + 164, WQ_RECORD);
	store_be32(in + PAS + 4, WQ_RING);
}

/* The context has port 1, an MTU of 1024, and an IPv4 peer. */
static void
describe_move(uint16_t opcode, uint32_t qp)
{
	begin(opcode, qp);
	in[QPC + 8] = 3 << 5;
	memcpy(in + ADS + 16, ipv4_gid, sizeof(ipv4_gid));
	in[ADS + 37] = 1;
}

static uint8_t
move(uint16_t opcode, uint32_t qp)
{
	describe_move(opcode, qp);
	return run();
}

static uint8_t
state_of(uint32_t qp)
{
	assert_int_equal(move(QUERY_QP, qp), 0);
	return rig.out[QPC] >> 4;
}

static void
describe_address(uint32_t index)
{
	begin(SET_ROCE_ADDRESS, index << 16);
	memcpy(in + 16, ipv4_gid, sizeof(ipv4_gid));
	store_be32(in + 32, 0x10050200); /* VLAN 5, and the MAC's first bytes */
	in[43] = 2;
}

static void
a_qp_must_be_one_that_the_adapter_has(void **state)
{
	(void)state;
	describe_qp(ST_DCI);
	expect_report(run(), 0x03, "no QPs of service type 0x5");
	describe_qp(ST_RC);
	in[QPC + 4] = 0x80;
	expect_report(run(), 0x03, "no wq_signature");
	describe_qp(ST_RC);
	in[QPC + 9] = 6;
	expect_report(run(), 0x03, "1 WQEs of 1024 bytes exceed");
	in[QPC + 9] = 0;
	expect_report(run(), 0x03, "multiple of 64 bytes");
	describe_qp(ST_RC);
	in[QPC + 172] = 2;
	expect_report(run(), 0x03, "cannot have rq_type 2");
	describe_qp(ST_RC);
	store_be32(in + QPC + 156, cq + 1);
	expect_report(run(), 0x05, "there is no CQ");
	describe_qp(ST_RC);
	store_be32(in + PAS + 4, RIG_RAM_SIZE);
	assert_int_not_equal(run(), 0);
	/* No refused QP has kept its CQ. */
	assert_int_equal(rig_short_command(DESTROY_CQ, 0, 0, cq), 0);
}

static void
only_the_kernel_has_special_qps(void **state)
{
	const uint16_t uid = rig_create_uctx();
	uint32_t gsi;

	(void)state;
	describe_qp(ST_UMR);
	store_be16(in + 2, uid);
	expect_report(run(), 0x03, "only the kernel");
	describe_qp(ST_GSI);
	gsi = create();
	expect_report(run(), 0x06, "GSI QP already");
	expect_report(rig_short_command(DESTROY_QP, uid, 0, gsi), 0x05, "belongs to uid 0,");
	assert_int_equal(rig_short_command(DESTROY_QP, 0, 0, gsi), 0);
	create();
}

static void
a_refused_move_leaves_the_state(void **state)
{
	uint32_t qp;

	(void)state;
	describe_qp(ST_RC);
	qp = create();
	expect_report(move(INIT2RTR_QP, qp), 0x10, "is in state RST");
	expect_report(move(TO_ERR_QP, qp), 0x10, "is in state RST");
	assert_int_equal(move(RST2INIT_QP, qp), 0);
	expect_report(move(INIT2RTR_QP, qp), 0x03, "RoCE address 0 is empty");
	describe_address(0);
	assert_int_equal(run(), 0);
	describe_move(INIT2RTR_QP, qp);
	in[19] = 1; /* an alternate path */
	expect_report(run(), 0x03, "no optional parameters 0x1");
	in[19] = 1 << 5; /* a Q_Key */
	expect_report(run(), 0x03, "does not take an optional parameter");
	describe_move(INIT2RTR_QP, qp);
	in[QPC + 145] = 5 << 5; /* 32 reads */
	expect_report(run(), 0x03, "out of range");
	assert_int_equal(state_of(qp), 1);
	assert_int_equal(move(INIT2RTR_QP, qp), 0);
	assert_int_equal(move(RTR2RTS_QP, qp), 0);
	assert_int_equal(state_of(qp), 3);
}

static void
a_qp_holds_its_rmp_its_cq_and_its_counters(void **state)
{
	const uint32_t counters = rig_allocate(ALLOC_Q_COUNTER, 0);
	uint32_t rmp, qp;

	(void)state;
	begin(CREATE_RMP, 0);
	in[33] = 1 << 4;
	store_be32(in + WQ + 8, pd);
	store_be32(in + WQ + 20, WQ_RECORD);
	in[WQ + 33] = in[WQ + 35] = 4;
	store_be32(in + PAS + 4, WQ_RING);
	expect_report(run(), 0x03, "no SRQ of 16 WQEs of 16 bytes");
	in[WQ + 33] = 5;
	in[WQ + 7] = 16;
	expect_report(run(), 0x03, "lwm 16 is not below");
	in[WQ + 7] = 0;
	rmp = create();
	describe_qp(ST_UD);
	store_be32(in + QPC + 172, 1 << 24 | rmp);
	qp = create();
	describe_move(RST2INIT_QP, qp);
	in[QPC + 12] = counters;
	assert_int_equal(run(), 0);
	expect_report(rig_short_command(DESTROY_RMP, 0, 0, rmp), 0x09, "still has 1 users");
	expect_report(rig_short_command(DESTROY_CQ, 0, 0, cq), 0x09, "still has");
	expect_report(rig_short_command(DEALLOC_Q_COUNTER, 0, 0, counters), 0x09, "still has");
	assert_int_equal(move(TO_RST_QP, qp), 0);
	assert_int_equal(rig_short_command(DEALLOC_Q_COUNTER, 0, 0, counters), 0);
	assert_int_equal(rig_short_command(DESTROY_QP, 0, 0, qp), 0);
	assert_int_equal(rig_short_command(DESTROY_RMP, 0, 0, rmp), 0);
}

/* The flushed WQE's opcode in the CQE shows that the SQ and its record were found. */
static void
a_qp_may_lie_in_a_umem(void **state)
{
	const uint32_t ring_offset = 512, record_offset = 64;
	uint8_t *wqe = rig.ram + WQ_RING + ring_offset + RQ_LENGTH;
	uint32_t umem, qp;

	(void)state;
	begin(CREATE_UMEM, 0);
	in[47] = 1;
	store_be32(in + 52, WQ_RING | 3);
	umem = create();
	describe_qp(ST_UD);
	store_be32(in + QPC + 164, record_offset);
	in[QPC + 208] = 0x10;
	store_be32(in + QPC + 228, umem);
	store_be32(in + 260, ring_offset);
	store_be32(in + 264, umem);
	in[268] = 0x80;
	store_be32(in + PAS + 4, 0);
	qp = create();
	assert_int_equal(move(RST2INIT_QP, qp), 0);
	store_be32(wqe, 0x0a);
	store_be32(wqe + 4, qp << 8 | 4);
	store_be32(rig.ram + WQ_RING + record_offset + 4, 1);
	fw_doorbell_send(&rig.pci.function, uar, wqe);
	assert_int_equal(move(TO_ERR_QP, qp), 0);
	assert_int_equal(load_be32(rig.ram + CQ_RING + 56), 0x0a << 24 | qp);
	assert_int_equal(rig.ram[CQ_RING + 55], 0x05);
	expect_report(rig_short_command(DESTROY_UMEM, 0, 0, umem), 0x09, "still has");
}

static void
a_roce_address_is_checked_kept_and_emptied(void **state)
{
	static const uint8_t empty[32];
	uint8_t address[sizeof(empty)];

	(void)state;
	describe_address(16);
	expect_report(run(), 0x0a, "beyond the 16");
	describe_address(15);
	in[43] = 0;
	expect_report(run(), 0x03, "only RoCEv2");
	describe_address(15);
	in[42] = 1;
	expect_report(run(), 0x03, "not the IP version");
	describe_address(15);
	memcpy(address, in + 16, sizeof(address));
	assert_int_equal(run(), 0);
	assert_int_equal(move(QUERY_ROCE_ADDRESS, 15 << 16), 0);
	assert_memory_equal(rig.out + 16, address, sizeof(address));
	begin(SET_ROCE_ADDRESS, 15 << 16);
	assert_int_equal(run(), 0);
	assert_int_equal(move(QUERY_ROCE_ADDRESS, 15 << 16), 0);
	assert_memory_equal(rig.out + 16, empty, sizeof(empty));
}

TEST_SUITE(rdma)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_qp_must_be_one_that_the_adapter_has, start),
		cmocka_unit_test_setup(only_the_kernel_has_special_qps, start),
		cmocka_unit_test_setup(a_refused_move_leaves_the_state, start),
		cmocka_unit_test_setup(a_qp_holds_its_rmp_its_cq_and_its_counters, start),
		cmocka_unit_test_setup(a_qp_may_lie_in_a_umem, start),
		cmocka_unit_test_setup(a_roce_address_is_checked_kept_and_emptied, start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
