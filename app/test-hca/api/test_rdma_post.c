/* SPDX-License-Identifier: BSD-3-Clause */

/* What a posting burst takes and refuses, what it reports, and the memory that it can send from. */

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>
#include <rte_vect.h>

#include "rig.h"

#define BLOCKS 32u
#define MTU 1024u
#define SMALL 24u
#define MEMORY_SIZE 0x10000u
#define PEER_RIGHTS (RTE_PMD_HCA_REMOTE_READ | RTE_PMD_HCA_REMOTE_WRITE | RTE_PMD_HCA_REMOTE_ATOMIC)

/* Designators of a request. */
#define OP(name) .op = RTE_PMD_HCA_##name
#define BUFFER(...) .buffer_count = 1, .buffers = (&(struct rte_pmd_hca_buffer){__VA_ARGS__})
#define BUFFERS(count) .buffer_count = (count), .buffers = many
#define INLINED(length) .inline_length = (length), .inline_data = local
#define REQUEST(...) ((struct rte_pmd_hca_request){__VA_ARGS__})
#define REFUSED(error, reason, ...) expect_refusal(error, reason, REQUEST(__VA_ARGS__))

/* The kinds of request that form runs. */
enum kind {
	BY_BUFFER,
	BY_MBUF,
	BY_INLINE,
	KINDS
};

static struct rig_pair pair;
static uint8_t *local;
static _Alignas(uint64_t) uint8_t remote[MEMORY_SIZE];
static uint32_t remote_key;
static struct rte_pmd_hca_buffer many[RTE_PMD_HCA_MAX_BUFFERS + 1];

static void
open_pair(enum rte_pmd_hca_transport transport)
{
	pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport, .depth = BLOCKS});
}

static struct rte_pmd_hca_qp_info
near_info(void)
{
	struct rte_pmd_hca_qp_info info;

	rte_pmd_hca_qp_info(pair.near.qp, &info);
	return info;
}

static struct rte_pmd_hca_request
aimed(struct rte_pmd_hca_request request, size_t offset)
{
	request.remote_address = (uintptr_t)remote + offset;
	request.key = remote_key;
	return request;
}

/* A send of one block, or as a datagram two, with the bytes of many[n]. */
static struct rte_pmd_hca_request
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

static void
expect_message(const void *bytes, size_t length)
{
	const struct rte_pmd_hca_message message = rig_far_message(&pair);

	rig_expect_bytes(message.mbuf, bytes, length);
	rte_pktmbuf_free(message.mbuf);
}

static void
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
expect_refusal_among(enum kind kind, struct rte_pmd_hca_request bad, int error, const char *reason)
{
	struct rte_pmd_hca_request burst[] = {good_send(kind, 0), good_send(kind, 1), bad,
					      good_send(kind, 2)};
	const uint32_t blocks_each = pair.to.qpn != 0 ? 2 : 1;

	expect_stop(burst, COUNT(burst), 2, error, reason);
	expect_stop(burst + 2, 2, 0, error, reason);
	assert_int_equal(near_info().free_blocks, BLOCKS - 2 * blocks_each);
	burst[3].flags = RTE_PMD_HCA_COMPLETE;
	rig_post(pair.near.qp, burst[3]);
	rig_expect_completion(pair.near.qp, 2, RTE_PMD_HCA_SUCCESS);
	for (unsigned int i = 0; i < 3; i++)
		expect_message(many[i].addr, SMALL);
	rig_expect_quiet(&pair);
}

/* In the midst of each kind of run. Its mbuf is freed here, which the audit shows to be right. */
static void
expect_refusal_as_it_is(int error, const char *reason, struct rte_pmd_hca_request bad)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		expect_refusal_among(kind, bad, error, reason);
	rte_pktmbuf_free(bad.mbuf);
}

static void
expect_refusal(int error, const char *reason, struct rte_pmd_hca_request bad)
{
	expect_refusal_as_it_is(error, reason, rig_addressed(&pair, bad));
}

static struct rte_mbuf *
chain(size_t segments)
{
	return rig_mbuf(rig.pool, local, segments * SMALL, SMALL);
}

static void
leave_alone(void *addr __rte_unused, void *opaque __rte_unused)
{
}

static struct rte_mbuf *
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

static void
refuse_bad_data(void)
{
	const struct rte_memseg_list *heap = rte_mem_virt2memseg_list(local);
	uint8_t *heap_start = heap->base_va, *heap_end = heap_start + heap->len;
	struct rte_mbuf *half_registered = chain(1);

	REFUSED(EINVAL, "unknown op", .op = RTE_PMD_HCA_INVALIDATE + 1);
	REFUSED(EINVAL, "unknown op", .op = 32, BUFFERS(1));
	REFUSED(EINVAL, "unknown op", .op = UINT8_MAX, .mbuf = chain(1));
	REFUSED(EINVAL, "or flags", .flags = 0x01, BUFFERS(1));
	REFUSED(EINVAL, "or flags", .flags = 0x20, .mbuf = chain(1));
	REFUSED(EINVAL, "or flags", .flags = 0x04, INLINED(SMALL));
	REFUSED(EINVAL, "buffers is NULL", .buffer_count = 1);
	REFUSED(EINVAL, "inline_data is NULL", .inline_length = SMALL);

	REFUSED(EMSGSIZE, "too much inline", INLINED(RTE_PMD_HCA_MAX_INLINE + 1));
	REFUSED(EMSGSIZE, "too much inline", INLINED(UINT32_MAX), .mbuf = chain(1));
	/* The adapter would take bit 31 of a length for inline data. */
	REFUSED(EMSGSIZE, "too long", BUFFER(local, 0x80000000, 1));
	REFUSED(EMSGSIZE, "too long", BUFFER(local, UINT32_MAX, 1), INLINED(2));

	REFUSED(E2BIG, "too many", BUFFERS(RTE_PMD_HCA_MAX_BUFFERS + 1));
	REFUSED(E2BIG, "too many", .mbuf = chain(RTE_PMD_HCA_MAX_BUFFERS + 1));
	REFUSED(E2BIG, "too many", .mbuf = chain(1), BUFFERS(RTE_PMD_HCA_MAX_BUFFERS));
	REFUSED(E2BIG, "too many", INLINED(RTE_PMD_HCA_MAX_INLINE), BUFFERS(4));

	REFUSED(EFAULT, "not in registered", BUFFER(remote, SMALL, 0));
	REFUSED(EFAULT, "not in registered", BUFFER(NULL, SMALL, 0));
	REFUSED(EFAULT, "not in registered", BUFFER(heap_start - 1, SMALL, 0));
	REFUSED(EFAULT, "not in registered", BUFFER(heap_end - SMALL + 1, SMALL, 0));
	REFUSED(EFAULT, "not in registered", BUFFER(heap_end, 1, 0));
	REFUSED(EFAULT, "not in registered", BUFFER(local, UINT32_MAX, 0));
	REFUSED(EFAULT, "not in registered", BUFFER((void *)UINTPTR_MAX, 1, 0));
	REFUSED(EFAULT, "not in registered", BUFFER((void *)(UINTPTR_MAX - 8), SMALL, 0));
	REFUSED(EFAULT, "not in registered", .mbuf = external_mbuf(remote, SMALL));
	assert_int_equal(rte_pktmbuf_chain(half_registered, external_mbuf(remote, SMALL)), 0);
	REFUSED(EFAULT, "not in registered", .mbuf = half_registered);
}

static void
refuse_bad_reads(void)
{
	REFUSED(EINVAL, "only sends and writes", OP(READ), .mbuf = chain(1));
	REFUSED(EINVAL, "only sends and writes", OP(READ), .mbuf = chain(1), BUFFERS(1));
	REFUSED(EINVAL, "only sends and writes", OP(READ), INLINED(SMALL));
	REFUSED(EFAULT, "not in registered", OP(READ), BUFFER(remote, SMALL, 0));
	REFUSED(EINVAL, "window's key", OP(READ_INVALIDATE));
	REFUSED(EINVAL, "window's key", OP(READ_INVALIDATE), BUFFERS(1));
	REFUSED(EINVAL, "window's key", OP(READ_INVALIDATE), .buffer_count = 1);
	REFUSED(EINVAL, "one buffer of 8", OP(FETCH_ADD));
	REFUSED(EINVAL, "one buffer of 8", OP(FETCH_ADD), .buffer_count = 1);
	REFUSED(EINVAL, "one buffer of 8", OP(COMPARE_SWAP), BUFFER(local, 4, 0));
	REFUSED(EINVAL, "multiple of", OP(FETCH_ADD), BUFFER(local, 8, 0), .remote_address = 4);
	REFUSED(ENOTSUP, "masked_atomics", OP(MASKED_FETCH_ADD), BUFFER(local, 8, 0));
	REFUSED(ENOTSUP, "masked_atomics", OP(MASKED_COMPARE_SWAP), BUFFER(local, 4, 0));
}

static void
refuse_bad_binds(void)
{
	struct rte_pmd_hca_region *one = rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_1);
	struct rte_pmd_hca_region *list = rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_LIST);
	const uint32_t key = rte_pmd_hca_region_key(one);

	REFUSED(EINVAL, "needs a window", OP(BIND), BUFFERS(1));
	REFUSED(EINVAL, "needs a window", OP(BIND), BUFFERS(1),
		.window = rig_window(rig.ports[FAR], RTE_PMD_HCA_WINDOW_1));
	REFUSED(EINVAL, "needs a window", OP(BIND), BUFFERS(1),
		.window = rig_expose(rig.ports[NEAR], local, SMALL, RTE_PMD_HCA_REMOTE_READ));
	REFUSED(EINVAL, "unknown rights", OP(BIND), BUFFERS(1), .window = one, .rights = 0x20);
	REFUSED(EINVAL, "zero-based", OP(BIND), BUFFERS(1), .window = one,
		.rights = RTE_PMD_HCA_ZERO_BASED);
	REFUSED(EINVAL, "only sends and writes", OP(BIND), .window = one, .mbuf = chain(1));
	REFUSED(EINVAL, "needs a buffer", OP(BIND), .window = list);
	REFUSED(E2BIG, "a list takes four", OP(BIND), BUFFERS(2), .window = one);
	REFUSED(E2BIG, "a list takes four", OP(BIND), BUFFERS(5), .window = list);
	REFUSED(EFAULT, "not in registered", OP(BIND), BUFFER(remote, SMALL, 0), .window = one);
	REFUSED(EMSGSIZE, "2 GiB", OP(BIND), BUFFER(local, 0x80000001, 1), .window = one);
	assert_int_equal(rte_pmd_hca_region_key(one), key);
}

static void
refuse_ops(enum rte_pmd_hca_op first, enum rte_pmd_hca_op last, const char *reason)
{
	for (enum rte_pmd_hca_op op = first; op <= last; op++)
		REFUSED(ENOTSUP, reason, .op = op, BUFFER(local, 8, 0));
}

static void
test_refusals_of_rc(void **state __rte_unused)
{
	open_pair(RTE_PMD_HCA_RC);
	refuse_bad_data();
	refuse_bad_reads();
	refuse_bad_binds();
	rig_pair_close(&pair);
}

static void
test_refusals_of_uc(void **state __rte_unused)
{
	open_pair(RTE_PMD_HCA_UC);
	refuse_bad_data();
	refuse_bad_binds();
	refuse_ops(RTE_PMD_HCA_SEND_INVALIDATE, RTE_PMD_HCA_SEND_INVALIDATE, "transport lacks");
	refuse_ops(RTE_PMD_HCA_READ, RTE_PMD_HCA_MASKED_FETCH_ADD, "transport lacks");
	rig_pair_close(&pair);
}

static void
test_refusals_of_ud(void **state __rte_unused)
{
	open_pair(RTE_PMD_HCA_UD);
	refuse_bad_data();
	refuse_ops(RTE_PMD_HCA_SEND_INVALIDATE, RTE_PMD_HCA_INVALIDATE, "transport lacks");
	REFUSED(EMSGSIZE, "one MTU", BUFFER(local, MTU + 1, 0));
	REFUSED(EMSGSIZE, "one MTU", INLINED(1), .mbuf = rig_mbuf(rig.pool, local, MTU, MTU));
	expect_refusal_as_it_is(EINVAL, "needs an address", REQUEST(.mbuf = chain(1)));
	expect_refusal_as_it_is(EINVAL, "needs an address",
				REQUEST(.to = &(struct rte_pmd_hca_address){.qpn = 1 << 24}));
	rig_pair_close(&pair);
}

static void
test_refusals_of_xrc(void **state __rte_unused)
{
	open_pair(RTE_PMD_HCA_XRC);
	refuse_bad_data();
	refuse_bad_reads();
	refuse_bad_binds();
	REFUSED(ENOTSUP, "use a list", OP(BIND), BUFFERS(1),
		.window = rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_2));
	expect_refusal_as_it_is(EINVAL, "24 bits", REQUEST(.srq_number = 1 << 24));
	rig_pair_close(&pair);
}

static void
test_refusals_of_masked_atomics(void **state __rte_unused)
{
	pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.depth = BLOCKS, .masked_atomics = true});
	REFUSED(EINVAL, "of 4 or 8", OP(MASKED_FETCH_ADD), BUFFER(local, 2, 0));
	REFUSED(EINVAL, "of 4 or 8", OP(MASKED_COMPARE_SWAP), BUFFER(local, 16, 0));
	REFUSED(EINVAL, "multiple of", OP(MASKED_FETCH_ADD), BUFFER(local, 4, 0),
		.remote_address = 2);
	rig_pair_close(&pair);
}

static void
test_refusals_that_depend_on_the_connection(void **state __rte_unused)
{
	const struct rte_pmd_hca_qp_conf conf = {.depth = BLOCKS, .receive.pool = rig.pool};
	const struct rte_pmd_hca_request send = {.mbuf = chain(1)};
	struct rte_pmd_hca_endpoint near, far;

	pair = (struct rig_pair){.near = rig_create(rig.ports[NEAR], &conf),
				 .far = rig_create(rig.ports[FAR], &conf)};
	expect_stop(&send, 1, 0, ENOTCONN, "not connected");
	rte_pmd_hca_qp_endpoint(pair.near.qp, &near);
	rte_pmd_hca_qp_endpoint(pair.far.qp, &far);
	far.max_reads = 0;
	assert_int_equal(rte_pmd_hca_qp_connect(pair.near.qp, &far), 0);
	assert_int_equal(rte_pmd_hca_qp_connect(pair.far.qp, &near), 0);
	refuse_ops(RTE_PMD_HCA_READ, RTE_PMD_HCA_FETCH_ADD, "serves no reads");
	assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 0), 0);
	expect_stop(&send, 1, 0, ENOTCONN, "has failed");
	rte_pktmbuf_free(send.mbuf);
	rig_pair_close(&pair);
}

static void
test_a_full_queue_takes_what_fits(void **state __rte_unused)
{
	struct rte_pmd_hca_request burst[RTE_PMD_HCA_MAX_BUFFERS];

	open_pair(RTE_PMD_HCA_RC);
	/* Each round starts one block later in the ring. */
	for (unsigned int round = 0; round < KINDS * BLOCKS; round++) {
		const unsigned int early = BLOCKS + 1 - COUNT(burst);

		for (unsigned int i = 0; i < early; i++)
			rig_post(pair.near.qp, aimed(REQUEST(OP(WRITE)), 0));
		for (unsigned int i = 0; i < COUNT(burst); i++)
			burst[i] = good_send(round % KINDS, i);
		burst[COUNT(burst) - 1].flags = RTE_PMD_HCA_COMPLETE;
		expect_stop(burst, COUNT(burst), COUNT(burst) - 1, ENOSPC, "full");
		assert_int_equal(near_info().free_blocks, 0);
		expect_stop(burst + COUNT(burst) - 1, 1, 0, ENOSPC, "full");
		rig_settle();
		rig_post(pair.near.qp, burst[COUNT(burst) - 1]);
		rig_expect_completion(pair.near.qp, COUNT(burst) - 1, RTE_PMD_HCA_SUCCESS);
		for (unsigned int i = 0; i < COUNT(burst); i++)
			expect_message(many[i].addr, SMALL);
	}
	rig_expect_quiet(&pair);
	rig_pair_close(&pair);
}

/* It needs three blocks, and with two left neither its read nor its invalidation is posted. */
static void
test_a_read_with_invalidate_is_taken_whole(void **state __rte_unused)
{
	struct rte_pmd_hca_region *window = rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_LIST);
	struct rte_pmd_hca_buffer in_window = {.length = SMALL};
	const struct rte_pmd_hca_request read =
		aimed(REQUEST(OP(READ_INVALIDATE), .buffers = &in_window, .buffer_count = 1), 0);

	open_pair(RTE_PMD_HCA_RC);
	rig_post(pair.near.qp, REQUEST(OP(BIND), BUFFERS(1), .window = window,
				       .rights = RTE_PMD_HCA_LOCAL_WRITE));
	in_window.key = rte_pmd_hca_region_key(window);
	while (near_info().free_blocks > 2)
		rig_post(pair.near.qp, aimed(REQUEST(OP(WRITE)), 0));
	expect_stop(&read, 1, 0, ENOSPC, "full");
	rig_settle();
	assert_memory_not_equal(local, remote, SMALL);
	rig_post(pair.near.qp, read);
	/* It did not ask for a completion, although its second half has one. */
	rig_expect_quiet(&pair);
	assert_memory_equal(local, remote, SMALL);
	assert_int_equal(near_info().free_blocks, BLOCKS);
	rig_pair_close(&pair);
}

/* Writes of one block with an mbuf, or of any size up to the largest. */
static struct rte_pmd_hca_request
random_write(size_t offset, uint32_t *length)
{
	struct rte_pmd_hca_request request = {OP(WRITE), .inline_data = local + offset};
	uint16_t dice[2];

	rig_noise(dice, sizeof(dice));
	*length = dice[0] % 4 == 0 ? RTE_PMD_HCA_MAX_INLINE : 1 + dice[1] % RTE_PMD_HCA_MAX_INLINE;
	if (dice[0] % 4 < 2)
		request.inline_length = *length;
	else
		request.mbuf = rig_mbuf(rig.pool, local + offset, *length, MTU);
	return aimed(request, offset);
}

/* However the sizes fall, an idle adapter means room for the next request. */
static void
test_a_queue_that_is_never_polled_goes_on(void **state __rte_unused)
{
	for (uint32_t depth = BLOCKS; depth <= 512; depth *= 2) {
		pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.depth = depth});
		for (uint16_t count = 1; count <= 40; count++) {
			struct rte_pmd_hca_request burst[40];
			uint32_t offset = 0, length;
			uint16_t posted = 0;

			memset(remote, 0, sizeof(remote));
			for (unsigned int i = 0; i < count; i++, offset += length)
				burst[i] = random_write(offset, &length);
			while (posted < count) {
				uint16_t taken = rte_pmd_hca_qp_post(pair.near.qp, burst + posted,
								     count - posted);

				assert_int_not_equal(taken, 0);
				posted += taken;
				rig_settle();
			}
			assert_memory_equal(remote, local, offset);
		}
		rig_expect_quiet(&pair);
		rig_pair_close(&pair);
	}
}

/* The pool is far smaller than the ring. */
static void
test_mbufs_come_back_without_polling(void **state __rte_unused)
{
	struct rte_mempool *pool =
		rte_pktmbuf_pool_create("few", 127, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	assert_non_null(pool);
	pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.depth = 4096});
	for (unsigned int i = 0; i < 1000; i++) {
		rig_post(pair.near.qp,
			 aimed(REQUEST(OP(WRITE), .mbuf = rig_mbuf(pool, local + i, 1, 1)), i));
		rig_settle();
	}
	assert_memory_equal(remote, local, 1000);
	rig_post(pair.near.qp, REQUEST(OP(READ), .flags = RTE_PMD_HCA_COMPLETE));
	rig_expect_completion(pair.near.qp, 0, RTE_PMD_HCA_SUCCESS);
	rig_audit(pool);
	rig_pair_close(&pair);
	rte_mempool_free(pool);
}

static void
test_only_chosen_requests_complete(void **state __rte_unused)
{
	struct rte_pmd_hca_completion completions[RTE_PMD_HCA_MAX_BUFFERS];
	struct rte_pmd_hca_request burst[RTE_PMD_HCA_MAX_BUFFERS];

	open_pair(RTE_PMD_HCA_RC);
	for (unsigned int round = 0; round < 60; round++) {
		const uint16_t count = 1 + round % (BLOCKS * 3 / 4);
		uint16_t chosen, seen = 0;

		rig_noise(&chosen, sizeof(chosen));
		for (unsigned int i = 0; i < count; i++) {
			burst[i] = good_send(round % KINDS, i);
			burst[i].id = (uint64_t)round << 40 | i;
			burst[i].flags = chosen >> i & 1 ? RTE_PMD_HCA_COMPLETE : 0;
		}
		assert_int_equal(rte_pmd_hca_qp_post(pair.near.qp, burst, count), count);
		rig_settle();
		assert_int_equal(rte_pmd_hca_qp_poll(pair.near.qp, completions, COUNT(completions)),
				 __builtin_popcount(chosen & ((1u << count) - 1)));
		for (unsigned int i = 0; i < count; i++) {
			if (burst[i].flags != 0)
				assert_int_equal(completions[seen++].id, burst[i].id);
			expect_message(many[i].addr, SMALL);
		}
	}
	rig_pair_close(&pair);
}

/* Unfenced, the write leaves before the read has filled its buffer. */
static void
test_a_fence_waits_for_a_read(void **state __rte_unused)
{
	open_pair(RTE_PMD_HCA_RC);
	for (int fenced = 0; fenced <= 1; fenced++) {
		const struct rte_pmd_hca_request burst[] = {
			aimed(REQUEST(OP(READ), BUFFERS(1)), 0),
			aimed(REQUEST(OP(WRITE), BUFFERS(1), .flags = fenced * RTE_PMD_HCA_FENCE),
			      SMALL),
		};

		rig_noise(remote, SMALL);
		assert_int_equal(rte_pmd_hca_qp_post(pair.near.qp, burst, 2), 2);
		rig_settle();
		assert_int_equal(memcmp(remote, remote + SMALL, SMALL) == 0, fenced);
	}
	rig_pair_close(&pair);
}

static void
expect_sent(struct rte_pmd_hca_request request, const void *bytes)
{
	request.flags = RTE_PMD_HCA_COMPLETE;
	rig_post(pair.near.qp, request);
	rig_expect_completion(pair.near.qp, 0, RTE_PMD_HCA_SUCCESS);
	expect_message(bytes, SMALL);
}

static uint8_t *
map_pages(void)
{
	uint8_t *pages =
		mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(pages != MAP_FAILED);
	rig_noise(pages, MEMORY_SIZE);
	return pages;
}

static void
test_memory_that_the_application_maps(void **state __rte_unused)
{
	uint8_t *pages = map_pages(), *last = pages + MEMORY_SIZE - SMALL;
	const struct rte_pmd_hca_request send = {BUFFER(last, SMALL, 0)};
	struct rte_eth_dev_info info;

	assert_int_equal(rte_eth_dev_info_get(rig.ports[NEAR], &info), 0);
	assert_int_equal(rte_extmem_register(pages, MEMORY_SIZE, NULL, 0, getpagesize()), 0);
	open_pair(RTE_PMD_HCA_RC);
	/* The second time it has another key. */
	for (int time = 0; time < 2; time++) {
		assert_int_equal(rte_dev_dma_map(info.device, pages, RTE_BAD_IOVA, MEMORY_SIZE), 0);
		expect_sent(REQUEST(BUFFERS(1)), local);
		expect_sent(REQUEST(.mbuf = external_mbuf(pages, SMALL)), pages);
		expect_sent(send, last);
		expect_stop(&REQUEST(BUFFER(last + 1, SMALL, 0)), 1, 0, EFAULT, "rte_dev_dma_map");
		assert_int_equal(rte_dev_dma_unmap(info.device, pages, RTE_BAD_IOVA, MEMORY_SIZE),
				 0);
		expect_stop(&send, 1, 0, EFAULT, "rte_dev_dma_map");
	}
	rig_pair_close(&pair);
	assert_int_equal(rte_extmem_unregister(pages, MEMORY_SIZE), 0);
	munmap(pages, MEMORY_SIZE);
}

static void
test_a_buffer_under_an_exposed_range(void **state __rte_unused)
{
	struct rte_pmd_hca_region *region =
		rig_expose(rig.ports[NEAR], remote, SMALL, RTE_PMD_HCA_REMOTE_READ);

	open_pair(RTE_PMD_HCA_RC);
	expect_sent(REQUEST(BUFFERS(1)), local);
	expect_sent(REQUEST(BUFFER(remote, SMALL, rte_pmd_hca_region_key(region))), remote);
	rig_pair_close(&pair);
}

static void
test_a_pool_with_pinned_buffers(void **state __rte_unused)
{
	const struct rte_pktmbuf_extmem pinned = {map_pages(), RTE_BAD_IOVA, MEMORY_SIZE, 1024};
	struct rte_mempool *pool;

	open_pair(RTE_PMD_HCA_RC);
	pool = rte_pktmbuf_pool_create_extbuf("pinned", MEMORY_SIZE / pinned.elt_size, 0, 0,
					      pinned.elt_size, SOCKET_ID_ANY, &pinned, 1);
	assert_non_null(pool);
	for (unsigned int i = 0; i < 2 * pool->size; i++)
		expect_sent(REQUEST(.mbuf = rig_mbuf(pool, local + i, SMALL, 1 + i % SMALL)),
			    local + i);
	assert_string_equal(rte_pmd_hca_qp_refusal(pair.near.qp), "nothing was refused");
	rig_audit(pool);
	rig_pair_close(&pair);
	rte_mempool_free(pool);
	munmap(pinned.buf_ptr, MEMORY_SIZE);
}

/* DPDK never announces this pool, and the clone comes from another. */
static void
test_a_clone_from_a_pool_that_is_not_full(void **state __rte_unused)
{
	struct rte_mempool *pool =
		rte_mempool_create_empty("partial", 1024, sizeof(struct rte_mbuf) + 512, 0,
					 sizeof(struct rte_pktmbuf_pool_private), SOCKET_ID_ANY, 0);
	uint8_t *pages = map_pages();
	struct rte_mbuf *original;

	open_pair(RTE_PMD_HCA_RC);
	assert_non_null(pool);
	assert_true(rte_mempool_populate_iova(pool, (char *)pages, RTE_BAD_IOVA, MEMORY_SIZE, NULL,
					      NULL) > 0);
	rte_pktmbuf_pool_init(pool, NULL);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	original = rig_mbuf(pool, local, SMALL, SMALL);
	expect_sent(REQUEST(.mbuf = rte_pktmbuf_clone(original, rig.pool)), local);
	assert_int_equal(rte_mbuf_refcnt_read(original), 1);
	rig_pair_close(&pair);
	rte_mempool_free(pool);
	munmap(pages, MEMORY_SIZE);
}

static int
setup(void **state)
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

static int
teardown(void **state)
{
	rig_teardown(state);
	rte_free(local);
	return 0;
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_refusals_of_rc),
		TEST(test_refusals_of_uc),
		TEST(test_refusals_of_ud),
		TEST(test_refusals_of_xrc),
		TEST(test_refusals_of_masked_atomics),
		TEST(test_refusals_that_depend_on_the_connection),
		TEST(test_a_full_queue_takes_what_fits),
		TEST(test_a_read_with_invalidate_is_taken_whole),
		TEST(test_a_queue_that_is_never_polled_goes_on),
		TEST(test_mbufs_come_back_without_polling),
		TEST(test_only_chosen_requests_complete),
		TEST(test_a_fence_waits_for_a_read),
		TEST(test_memory_that_the_application_maps),
		TEST(test_a_buffer_under_an_exposed_range),
		TEST(test_a_pool_with_pinned_buffers),
		TEST(test_a_clone_from_a_pool_that_is_not_full),
	};
	int failed;

	rig_start();
	failed = cmocka_run_group_tests_name("with runs", tests, NULL, NULL);
	assert_int_equal(rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_DISABLED), 0);
	failed += cmocka_run_group_tests_name("on the general path", tests, NULL, NULL);
	return rig_finish(failed);
}
