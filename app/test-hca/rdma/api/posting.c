/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_errno.h>
#include <rte_malloc.h>
#include <rte_vect.h>

#include "posting.h"

struct rig_pair pair;
uint8_t *local;
struct rte_pmd_hca_buffer many[RTE_PMD_HCA_MAX_BUFFERS + 1];
_Alignas(uint64_t) uint8_t remote[MEMORY_SIZE];

static uint32_t remote_key;

void
open_pair(enum rte_pmd_hca_transport transport)
{
	pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport, .depth = BLOCKS});
}

struct rte_pmd_hca_request
good_send(enum kind kind, unsigned int n)
{
	struct rte_pmd_hca_request request = {.id = n};

	if (kind == BY_BUFFER) {
		request.buffers = &many[n];
		request.buffer_count = 1;
	} else if (kind == BY_MBUF) {
		request.mbuf = rig_mbuf(rig.pool, many[n].addr, SMALL, SMALL);
	} else {
		request.inline_data = many[n].addr;
		request.inline_length = SMALL;
	}
	return rig_addressed(&pair, request);
}

void
expect_message(const void *bytes, size_t length)
{
	const struct rte_pmd_hca_message message = rig_far_message(&pair);

	rig_expect_bytes(message.mbuf, bytes, length);
	rte_pktmbuf_free(message.mbuf);
}

void
expect_stop(const struct rte_pmd_hca_request *burst, uint16_t count, uint16_t taken, int error,
	    const char *reason)
{
	rte_errno = 0;
	assert_int_equal(rte_pmd_hca_qp_post(pair.near.qp, burst, count), taken);
	if (rte_errno != error || strstr(rte_pmd_hca_qp_refusal(pair.near.qp), reason) == NULL)
		fail_msg("expected errno %d for \"%s\", but got %d: %s", error, reason, rte_errno,
			 rte_pmd_hca_qp_refusal(pair.near.qp));
}

static void
leave_alone(void *addr __rte_unused, void *opaque __rte_unused)
{
}

struct rte_mbuf *
external_mbuf(void *bytes, uint16_t length)
{
	static struct rte_mbuf_ext_shared_info shared = {.free_cb = leave_alone};
	struct rte_mbuf *m = rte_pktmbuf_alloc(rig.pool);

	assert_non_null(m);
	rte_mbuf_ext_refcnt_update(&shared, 1);
	rte_pktmbuf_attach_extbuf(m, bytes, RTE_BAD_IOVA, length, &shared);
	assert_non_null(rte_pktmbuf_append(m, length));
	return m;
}

struct rte_pmd_hca_request
aimed(struct rte_pmd_hca_request request, size_t offset)
{
	request.remote_address = (uintptr_t)remote + offset;
	request.key = remote_key;
	return request;
}

int
posting_setup(void **state)
{
	rig_setup(state);
	local = rte_malloc(NULL, MEMORY_SIZE, 0);
	assert_non_null(local);
	rig_noise(local, MEMORY_SIZE);
	rig_noise(remote, MEMORY_SIZE);
	for (size_t i = 0; i < COUNT(many); i++)
		many[i] = (struct rte_pmd_hca_buffer){local + i * SMALL, SMALL, 0};
	remote_key = rte_pmd_hca_region_key(
		rig_expose(rig.ports[FAR], remote, MEMORY_SIZE, PEER_RIGHTS));
	return 0;
}

int
posting_teardown(void **state)
{
	rig_teardown(state);
	rte_free(local);
	return 0;
}

int
run_on_both_paths(const struct CMUnitTest *tests, size_t count)
{
	int failed;

	rig_start();
	failed = _cmocka_run_group_tests("with runs", tests, count, NULL, NULL);
	assert_int_equal(rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_DISABLED), 0);
	failed += _cmocka_run_group_tests("on the general path", tests, count, NULL, NULL);
	return rig_finish(failed);
}
