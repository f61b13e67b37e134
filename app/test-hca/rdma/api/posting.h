/* SPDX-License-Identifier: BSD-3-Clause */

/* What the tests of the posting burst share: a pair, memory at both ends, and good requests. */

#ifndef TEST_API_POSTING_H
#define TEST_API_POSTING_H

#include "recovery.h"

#define BLOCKS 32u
#define MTU 1024u
#define SMALL 24u
#define MEMORY_SIZE 0x10000u

/* These macros abbreviate the fields of a request's initializer. */
#define OP(name) .op = RTE_PMD_HCA_##name
#define BUFFER(...) .buffer_count = 1, .buffers = (&(struct rte_pmd_hca_buffer){__VA_ARGS__})
#define BUFFERS(count) .buffer_count = (count), .buffers = many
#define INLINED(length) .inline_length = (length), .inline_data = local
#define REQUEST(...) ((struct rte_pmd_hca_request){__VA_ARGS__})

/* The kinds of request that the driver's fast path posts in runs of like ones. */
enum kind {
	BY_BUFFER,
	BY_MBUF,
	BY_INLINE,
	KINDS
};

extern struct rig_pair pair;
extern uint8_t *local; /* in DPDK's heap */
extern struct rte_pmd_hca_buffer many[RTE_PMD_HCA_MAX_BUFFERS + 1];
extern uint8_t remote[MEMORY_SIZE]; /* exposed at the far end */

#define TEST(test) cmocka_unit_test_setup_teardown(test, posting_setup, posting_teardown)
/* Like RIG_RUN(), but runs the tests twice: with the fast path, and with only the general one. */
#define RUN_ON_BOTH_PATHS(tests) run_on_both_paths(tests, COUNT(tests))

int posting_setup(void **state);
int posting_teardown(void **state);
int run_on_both_paths(const struct CMUnitTest *tests, size_t count);

void open_pair(enum rte_pmd_hca_transport transport);
/* A send of one block, or as a datagram two, with the bytes of many[n]. */
struct rte_pmd_hca_request good_send(enum kind kind, unsigned int n);
struct rte_pmd_hca_request aimed(struct rte_pmd_hca_request request, size_t offset);
struct rte_mbuf *external_mbuf(void *bytes, uint16_t length);
void expect_message(const void *bytes, size_t length);
void expect_stop(const struct rte_pmd_hca_request *burst, uint16_t count, uint16_t taken, int error,
		 const char *reason);

#endif /* TEST_API_POSTING_H */
