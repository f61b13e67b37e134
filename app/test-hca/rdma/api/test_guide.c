/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs the code that doc/guides/nics/hca_rdma.rst shows. The guide includes it from this file. */

#include <stdlib.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_malloc.h>
#include <rte_pmd_hca.h>
#include <rte_string_fns.h>

#include "support/check.h"

#define TABLE_SIZE 16

static const char header[4] = "head", payload[] = "and payload";
static struct rte_pmd_hca_qp *near, *far;
static struct rte_mempool *pool;

static struct rte_pmd_hca_qp *
create(uint16_t port_id, struct rte_pmd_hca_endpoint *own)
{
	/* [create] */
	const struct rte_pmd_hca_qp_conf conf = {.transport = RTE_PMD_HCA_RC, .receive.pool = pool};
	struct rte_pmd_hca_qp *qp;

	if (rte_pmd_hca_qp_create(port_id, &conf, &qp) != 0)
		return NULL;
	rte_pmd_hca_qp_endpoint(qp, own);
	/* [end] */
	return qp;
}

static int
connect_both(void **state __rte_unused)
{
	struct rte_pmd_hca_endpoint here, there;

	near = create(0, &here);
	far = create(1, &there);
	return near == NULL || far == NULL || rte_pmd_hca_qp_connect(near, &there) != 0 ||
	       rte_pmd_hca_qp_connect(far, &here) != 0;
}

static int
destroy_both(void **state __rte_unused)
{
	rte_pmd_hca_qp_destroy(near);
	rte_pmd_hca_qp_destroy(far);
	return !rte_mempool_full(pool);
}

static enum rte_pmd_hca_status
await(struct rte_pmd_hca_qp *qp, uint64_t id)
{
	struct rte_pmd_hca_completion done;

	while (rte_pmd_hca_qp_poll(qp, &done, 1) == 0)
		;
	assert_int_equal(done.id, id);
	return done.status;
}

static void
send_with_header(struct rte_pmd_hca_qp *qp, struct rte_mbuf *m)
{
	/* [send] */
	const struct rte_pmd_hca_request request = {.op = RTE_PMD_HCA_SEND,
						    .flags = RTE_PMD_HCA_COMPLETE,
						    .id = 42,
						    .inline_data = header,
						    .inline_length = sizeof(header),
						    .mbuf = m};

	if (rte_pmd_hca_qp_post(qp, &request, 1) == 0) {
		printf("refused: %s\n", rte_pmd_hca_qp_refusal(qp));
		rte_pktmbuf_free(m);
	}
	/* [end] */
}

static struct rte_mbuf *
new_payload(void)
{
	struct rte_mbuf *m = rte_pktmbuf_alloc(pool);

	assert_non_null(m);
	memcpy(rte_pktmbuf_append(m, sizeof(payload)), payload, sizeof(payload));
	return m;
}

static void
test_send(void **state __rte_unused)
{
	struct rte_pmd_hca_message message;

	send_with_header(near, new_payload());
	assert_int_equal(await(near, 42), RTE_PMD_HCA_SUCCESS);
	while (rte_pmd_hca_qp_receive(far, &message, 1) == 0)
		;
	assert_int_equal(message.length, sizeof("headand payload"));
	assert_string_equal(rte_pktmbuf_mtod(message.mbuf, char *), "headand payload");
	rte_pktmbuf_free(message.mbuf);

	assert_int_equal(rte_pmd_hca_qp_abort(near, 0), 0);
	send_with_header(near, new_payload());
	assert_int_equal(rte_errno, ENOTCONN);
}

static uint32_t
lend(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_region *window, void *table)
{
	/* [bind] */
	const struct rte_pmd_hca_buffer buffer = {table, TABLE_SIZE, 0};
	const struct rte_pmd_hca_request bind = {
		.op = RTE_PMD_HCA_BIND,
		.flags = RTE_PMD_HCA_COMPLETE,
		.window = window,
		.rights = RTE_PMD_HCA_REMOTE_READ | RTE_PMD_HCA_ZERO_BASED,
		.buffers = &buffer,
		.buffer_count = 1,
	};

	return rte_pmd_hca_qp_post(qp, &bind, 1) == 1 ? rte_pmd_hca_region_key(window) : 0;
	/* [end] */
}

static void
test_window(void **state __rte_unused)
{
	char *table = rte_zmalloc(NULL, 2 * (size_t)TABLE_SIZE, 0), *copy = table + TABLE_SIZE;
	struct rte_pmd_hca_request read = {
		.op = RTE_PMD_HCA_READ,
		.flags = RTE_PMD_HCA_COMPLETE,
		.buffers = &(struct rte_pmd_hca_buffer){copy, TABLE_SIZE, 0},
		.buffer_count = 1,
	};
	struct rte_pmd_hca_region *window;

	memcpy(table, payload, sizeof(payload));
	assert_int_equal(rte_pmd_hca_window_create(1, RTE_PMD_HCA_WINDOW_2, &window), 0);
	read.key = lend(far, window, table);
	assert_int_equal(await(far, 0), RTE_PMD_HCA_SUCCESS);
	assert_int_equal(rte_pmd_hca_qp_post(near, &read, 1), 1);
	assert_int_equal(await(near, 0), RTE_PMD_HCA_SUCCESS);
	assert_string_equal(copy, payload);
	assert_int_equal(rte_pmd_hca_region_destroy(window), 0);
	rte_free(table);
}

int
main(void)
{
	char line[] = "test_rdma_guide --no-huge -m 64 --no-shconf --no-telemetry --no-pci "
		      "--vdev net_hca0,ibdev=mlx5_0 --vdev net_hca1,ibdev=mlx5_1";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_send, connect_both, destroy_both),
		cmocka_unit_test_setup_teardown(test_window, connect_both, destroy_both),
	};
	char *words[12];
	int failed;

	if (rte_eal_init(rte_strsplit(line, sizeof(line), words, RTE_DIM(words), ' '), words) < 0)
		return EXIT_FAILURE;
	pool = rte_pktmbuf_pool_create("pool", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	failed = pool == NULL || cmocka_run_group_tests(tests, NULL, NULL) != 0;
	rte_eal_cleanup();
	return failed;
}
