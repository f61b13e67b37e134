/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends frames from port 1, and sees where port 0 steers them. It uses only libibverbs and libmlx5,
 * so the same tests run on the preload and, in a guest, on Linux.
 */

#ifndef TEST_PROBE_H
#define TEST_PROBE_H

#include <infiniband/mlx5dv.h>

#include "support/check.h"

#define PROBE_QUEUES 3
#define PROBE_SIZE 123
#define PROBE_TEST(name) cmocka_unit_test_setup_teardown(name, probe_setup, probe_teardown)
/* A bit of probe_send()'s result. */
#define QUEUE(index) (1U << (index))

extern struct probe {
	struct ibv_context *context; /* with DevX */
	struct ibv_qp *queues[PROBE_QUEUES];
	uint32_t tag; /* of the last copy that arrived */
} probe;

int probe_setup(void **state);
int probe_teardown(void **state);

/* Sends UDP from this port. Returns the queues that got a copy; none may get two. */
unsigned int probe_send(uint16_t source_port);
unsigned int probe_send_multicast(uint16_t source_port);

#endif /* TEST_PROBE_H */
