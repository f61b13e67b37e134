/* SPDX-License-Identifier: BSD-3-Clause */

/* The uverbs commands, whether they come by write() or by ioctl(). */

#ifndef HCA_SIM_COMMAND_H
#define HCA_SIM_COMMAND_H

#include <errno.h>
#include <sys/param.h>

#include <rdma/ib_user_verbs.h>

#include "verbs/uverbs/events.h"
#include "verbs/uverbs/object.h"

/* The least room in each of a handler's buffers. */
#define COMMAND_BUFFER_SIZE 512

/*
 * A command has a core part and a driver part, each way. A handler gets aligned copies, padded
 * with zeros to COMMAND_BUFFER_SIZE, and the lengths that the library gave. So it can use whole
 * structures with an older or a newer library.
 */
struct command {
	struct context *context;
	const void *in;
	const void *driver_in;
	void *out;
	void *driver_out;
	size_t in_length;
	size_t driver_in_length;
	size_t out_length;
	size_t driver_out_length;
	bool no_event_fd; /* GET_CONTEXT's ioctl form leaves that to ASYNC_EVENT_ALLOC. */
};

struct command_type {
	const char *name;
	int (*handler)(const struct command *command);
	uint32_t number;  /* with IB_USER_VERBS_CMD_FLAG_EXTENDED */
	uint16_t in_size; /* exact for a legacy command, the least for an extended one */
	uint16_t out_size;
};

const struct command_type *command_find(uint32_t number);

/*
 * Returns the error of an injected fault, or -EIO if the device is dead or unplugged. Like the
 * kernel, it then still lets objects be destroyed.
 */
int command_admit(struct context *context, const char *name);

/* Run a command whose buffers are the library's own. */
int command_run(const struct command_type *type, const struct command *request);

static inline void *
user_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): the ABI's form */
}

/* Whether the calling thread has CAP_NET_RAW. */
bool command_may_use_raw_packets(void);

/*
 * Choose a new QP's doorbell. libmlx5 names a UAR page or a thread domain's register, or else the
 * response tells it which register to use.
 */
int command_choose_doorbell(const struct command *command, struct doorbell *doorbell);

/* Give a queue its port, domain, CQ and name, and its owner's number unless it has one. */
int command_attach_queue(struct queue *queue, const char *kind, struct object *owner,
			 struct object *pd, struct cq_object *cq);

/* Like command_attach_queue(), but first checks the ring, record and sizes as the kernel does. */
int command_init_queue(struct queue *queue, const char *kind, struct object *owner,
		       struct object *pd, struct cq_object *cq);

/* Where a rule for this queue pair sends frames, or NULL if it cannot receive. */
struct tir *qp_tir(struct object *object);
/* The number of a raw packet QP's TIS, or 0 if it has none. */
uint32_t qp_tis(const struct object *object);

struct object *counters_create(struct context *context);

/*
 * The counter for the flow rule that the command creates, or NULL if the command describes its
 * values wrongly.
 */
struct flow_counter *counters_bind(struct object *object, const struct command *command);

/* Like the kernel, refuses while no rule uses the counters. */
int counters_read(const struct object *object, uint64_t *values, size_t count);

int command_get_context(const struct command *command);
int command_query_device(const struct command *command);
int command_query_port(const struct command *command);

int command_alloc_pd(const struct command *command);
int command_dealloc_pd(const struct command *command);
int command_reg_mr(const struct command *command);
int command_dereg_mr(const struct command *command);
int command_alloc_mw(const struct command *command);
int command_dealloc_mw(const struct command *command);

int command_create_ah(const struct command *command);
int command_destroy_ah(const struct command *command);

int command_open_xrcd(const struct command *command);
int command_close_xrcd(const struct command *command);
int command_create_srq(const struct command *command);
int command_create_xsrq(const struct command *command);
int command_modify_srq(const struct command *command);
int command_query_srq(const struct command *command);
int command_destroy_srq(const struct command *command);

int command_create_channel(const struct command *command);
int command_create_cq(const struct command *command);
int command_create_cq_ex(const struct command *command);
int command_destroy_cq(const struct command *command);

int command_create_wq(const struct command *command);
int command_modify_wq(const struct command *command);
int command_destroy_wq(const struct command *command);
int command_create_rss_table(const struct command *command);
int command_destroy_rss_table(const struct command *command);

int command_create_qp(const struct command *command);
int command_create_qp_ex(const struct command *command);
int command_modify_qp(const struct command *command);
int command_query_qp(const struct command *command);
int command_destroy_qp(const struct command *command);

int command_create_flow(const struct command *command);
int command_destroy_flow(const struct command *command);

#endif /* HCA_SIM_COMMAND_H */
