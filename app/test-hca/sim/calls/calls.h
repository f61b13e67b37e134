/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Calls of verbs and DevX, good and bad. Each prints a line, "name: answer", which does not depend
 * on the numbers that objects happen to get. So two kernels can be compared by their outputs.
 */

#ifndef TEST_CALLS_H
#define TEST_CALLS_H

#include <errno.h>
#include <stdbool.h>

#include <infiniband/mlx5dv.h>

#define PAGE ((size_t)4096)
#define MEMORY_SIZE (16 * PAGE)

/* Each group of calls gets these anew, and leaves what it has made to the closing of the context.
 */
struct base {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	uint8_t *memory;    /* zeroed */
	uint8_t *read_only; /* a page */
};

/* For a call that returns an errno. One that returns -1 has left it in errno. */
void say_status(const char *name, int status);
void say_value(const char *name, uint64_t value);
/* For a call that returns NULL if it fails. Returns the object. */
void *say_made(const char *name, void *object);
/* The same for an object without which the calls cannot go on. */
void *need(const char *name, void *object);

#define SAY_FIELD(structure, field) say_value(#structure "." #field, (structure).field)

/* Drops or regains CAP_NET_RAW. */
void allow_raw_packets(bool allowed);

void call_device(const struct base *base);
void call_memory(const struct base *base);
void call_cqs(const struct base *base);
void call_raw_qps(const struct base *base);
void call_wqs(const struct base *base);
void call_flows(const struct base *base);
void call_rdma_qps(const struct base *base);
void call_srqs(const struct base *base);
void call_devx_general(const struct base *base);
void call_devx_memory(const struct base *base);
void call_devx_queues(const struct base *base);
void call_devx_flows(const struct base *base);

#endif /* TEST_CALLS_H */
