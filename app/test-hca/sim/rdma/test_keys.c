/* SPDX-License-Identifier: BSD-3-Clause */

/* Every kind of access, against every way in which a key can be wrong for it. */

#include <sys/mman.h>

#include "rdma_rig.h"

enum flaw {
	WRONG_TAG,
	UNKNOWN_KEY,
	DEREGISTERED,
	OTHER_DOMAIN,
	STARTS_BEFORE,
	ENDS_BEYOND,
	NO_RIGHT,
	FLAWS,
};

static const char *const rules[FLAWS] = {
	"names no memory region",    "names no memory region", "names no memory region",
	"another protection domain", "lie outside the region", "lie outside the region",
	"without local write",
};

static const struct kind {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	unsigned int remote_right; /* 0 if it needs a receive instead */
	unsigned int local_right;
} kinds[] = {
	{IBV_WR_SEND, 16, 0, 0}, /* would go into the CQE */
	{IBV_WR_SEND, 600, 0, 0},
	{IBV_WR_RDMA_WRITE, 16, IBV_ACCESS_REMOTE_WRITE, 0},
	{IBV_WR_RDMA_WRITE, 600, IBV_ACCESS_REMOTE_WRITE, 0},
	{IBV_WR_RDMA_WRITE_WITH_IMM, 600, IBV_ACCESS_REMOTE_WRITE, 0},
	{IBV_WR_RDMA_READ, 600, IBV_ACCESS_REMOTE_READ, IBV_ACCESS_LOCAL_WRITE},
	{IBV_WR_ATOMIC_CMP_AND_SWP, 8, IBV_ACCESS_REMOTE_ATOMIC, IBV_ACCESS_LOCAL_WRITE},
	{IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IBV_ACCESS_REMOTE_ATOMIC, IBV_ACCESS_LOCAL_WRITE},
};

static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_XRC_SEND};

/* Returns a key that has the flaw, and is otherwise right for exactly this range and access. */
static uint32_t
flawed_key(enum flaw flaw, uint8_t *start, uint32_t length, unsigned int right)
{
	unsigned int lacking = right == IBV_ACCESS_LOCAL_WRITE ? RDMA_ALL_RIGHTS : right;
	struct ibv_mr *mr =
		rdma_register(flaw == OTHER_DOMAIN ? ibv_alloc_pd(rig.context) : rig.pd,
			      start + (flaw == STARTS_BEFORE), length - (flaw == ENDS_BEYOND),
			      RDMA_ALL_RIGHTS & ~(flaw == NO_RIGHT ? lacking : 0));
	uint32_t key = mr->lkey;

	if (flaw == DEREGISTERED)
		assert_int_equal(ibv_dereg_mr(mr), 0);
	return key ^ (flaw == WRONG_TAG ? 1 : flaw == UNKNOWN_KEY ? 0x40000000 : 0);
}

static void
try_every_flaw(void (*attempt)(const struct kind *kind, enum flaw flaw))
{
	for (size_t i = 0; i < COUNT(types); i++) {
		for (size_t k = 0; k < COUNT(kinds); k++) {
			for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
				rdma_open(types[i]);
				attempt(&kinds[k], flaw);
			}
		}
	}
}

static void
attempt_remote(const struct kind *kind, enum flaw flaw)
{
	struct ibv_send_wr request = rdma_request(kind->opcode, kind->length);

	if (kind->remote_right == 0)
		return;
	rdma_aim(&request, rdma.far.memory,
		 flawed_key(flaw, rdma.far.memory, kind->length, kind->remote_right));
	rdma_run(request, IBV_WC_REM_ACCESS_ERR);
	rdma_expect_event(IBV_EVENT_QP_ACCESS_ERR, rdma.far.qp);
	rdma_expect_untouched();
}

static void
a_flawed_rkey_reaches_nothing(void **state)
{
	(void)state;
	try_every_flaw(attempt_remote);
}

static void
attempt_local(const struct kind *kind, enum flaw flaw)
{
	struct ibv_send_wr request = rdma_request(kind->opcode, kind->length);

	/* Every memory region allows local reads, so that right cannot be missing. */
	if (flaw == NO_RIGHT && kind->local_right == 0)
		return;
	rdma.sge.lkey = flawed_key(flaw, rdma.near.memory, kind->length, kind->local_right);
	rdma_post(&rdma.near, request);
	rig_step_expecting_rule("SQ", 0, rules[flaw]);
	rdma_expect(&rdma.near, IBV_WC_LOC_PROT_ERR);
	/* An atomic has happened by the time that its result finds no place. */
	if (kind->remote_right == IBV_ACCESS_REMOTE_ATOMIC)
		memset(rdma.far.memory, RDMA_UNTOUCHED, kind->length);
	rdma_expect_untouched();
}

static void
a_flawed_lkey_of_a_request_reaches_nothing(void **state)
{
	(void)state;
	try_every_flaw(attempt_local);
}

static void
attempt_receive(const struct kind *kind, enum flaw flaw)
{
	if (kind->remote_right != 0)
		return;
	rdma_receive_into(0, (struct ibv_sge){(uintptr_t)rdma.far.memory, kind->length,
					      flawed_key(flaw, rdma.far.memory, kind->length,
							 IBV_ACCESS_LOCAL_WRITE)});
	rdma_post(&rdma.near, rdma_request(kind->opcode, kind->length));
	if (rdma.srq != NULL)
		rig_step_expecting_rule_of("SRQ", rdma.srqn, 0, rules[flaw]);
	else
		rig_step_expecting_rule_of("RQ", rdma.far.qp->qp_num, 0, rules[flaw]);
	rdma_expect(&rdma.near, IBV_WC_REM_OP_ERR);
	rdma_expect(&rdma.far, IBV_WC_LOC_PROT_ERR);
	rdma_expect_untouched();
}

static void
a_flawed_lkey_of_a_receive_reaches_nothing(void **state)
{
	(void)state;
	try_every_flaw(attempt_receive);
}

static void
the_same_keys_work_without_the_flaw(void **state)
{
	(void)state;
	for (size_t k = 0; k < COUNT(kinds); k++) {
		const struct kind *kind = &kinds[k];
		struct ibv_send_wr request = rdma_request(kind->opcode, kind->length);
		uint32_t far_key = flawed_key(FLAWS, rdma.far.memory, kind->length, 0);

		rdma.sge.lkey = flawed_key(FLAWS, rdma.near.memory, kind->length, 0);
		rdma_aim(&request, rdma.far.memory, far_key);
		rdma_reconnect();
		rdma_receive_into(
			0, (struct ibv_sge){(uintptr_t)rdma.far.memory, kind->length, far_key});
		rdma_run(request, IBV_WC_SUCCESS);
	}
}

static void
the_queue_pair_must_grant_the_right_too(void **state)
{
	(void)state;
	for (size_t k = 0; k < COUNT(kinds); k++) {
		struct ibv_qp_attr attributes = {.qp_access_flags = RDMA_REMOTE_RIGHTS &
								    ~kinds[k].remote_right};

		if (kinds[k].remote_right == 0)
			continue;
		rdma_reconnect();
		assert_int_equal(ibv_modify_qp(rdma.far.qp, &attributes, IBV_QP_ACCESS_FLAGS), 0);
		rdma_run(rdma_request(kinds[k].opcode, kinds[k].length), IBV_WC_REM_INV_REQ_ERR);
		rdma_expect_untouched();
	}
}

static void
uc_drops_a_write_with_a_flawed_key(void **state)
{
	(void)state;
	rdma_open(IBV_QPT_UC);
	for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
		struct ibv_send_wr request = rdma_request(IBV_WR_RDMA_WRITE, 600);

		request.wr.rdma.rkey =
			flawed_key(flaw, rdma.far.memory, 600, IBV_ACCESS_REMOTE_WRITE);
		rdma_run(request, IBV_WC_SUCCESS);
		rdma_expect_untouched();
	}
	rdma_run(rdma_request(IBV_WR_RDMA_WRITE, 600), IBV_WC_SUCCESS);
	rdma_expect_copy(0, 600);
}

static void
empty_reads_and_writes_need_no_key(void **state)
{
	struct ibv_send_wr request = rdma_request(IBV_WR_RDMA_READ, 0);

	(void)state;
	rdma_aim(&request, NULL, 0);
	rdma_run(request, IBV_WC_SUCCESS);
	request.opcode = IBV_WR_RDMA_WRITE;
	rdma_run(request, IBV_WC_SUCCESS);
}

static void
unmapping_takes_the_remote_rights_away(void **state)
{
	void *page =
		mmap(NULL, RDMA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_send_wr request = rdma_request(IBV_WR_RDMA_WRITE, 100);

	(void)state;
	rig_skip_in_guest("Linux pins the pages, so they stay open");
	rdma_aim(&request, page, rdma_register(rig.pd, page, RDMA_SIZE, RDMA_ALL_RIGHTS)->rkey);
	rdma_run(request, IBV_WC_SUCCESS);
	assert_int_equal(munmap(page, RDMA_SIZE), 0);
	rdma_run(request, IBV_WC_REM_ACCESS_ERR);
}

TEST_SUITE(rdma_keys)
{
	const struct CMUnitTest tests[] = {
		RDMA_TEST(a_flawed_rkey_reaches_nothing),
		RDMA_TEST(a_flawed_lkey_of_a_request_reaches_nothing),
		RDMA_TEST(a_flawed_lkey_of_a_receive_reaches_nothing),
		RDMA_TEST(the_same_keys_work_without_the_flaw),
		RDMA_TEST(the_queue_pair_must_grant_the_right_too),
		RDMA_TEST(uc_drops_a_write_with_a_flawed_key),
		RDMA_TEST(empty_reads_and_writes_need_no_key),
		RDMA_TEST(unmapping_takes_the_remote_rights_away),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
