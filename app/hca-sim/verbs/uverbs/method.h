/* SPDX-License-Identifier: BSD-3-Clause */

/* An ioctl method, and the attributes of a call to it. */

#ifndef HCA_SIM_METHOD_H
#define HCA_SIM_METHOD_H

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "verbs/uverbs/command.h"

/* A table of methods ends with a zeroed one, and ioctl.c lists the tables. */
struct method {
	const char *name;
	/* It runs with the lock held, and returns 0 or a negative errno. */
	int (*handler)(struct context *context, struct ib_uverbs_ioctl_hdr *header);
	uint16_t object_id;
	uint16_t method_id;
};

/* Each of these three returns NULL if the call has no such attribute. */
struct ib_uverbs_attr *attribute_find(struct ib_uverbs_ioctl_hdr *header, uint16_t id);
const void *attribute_input(struct ib_uverbs_ioctl_hdr *header, uint16_t id, size_t *length);
void *attribute_output(struct ib_uverbs_ioctl_hdr *header, uint16_t id, size_t *length);

/* Fills an output, if the call has it. */
void attribute_answer(struct ib_uverbs_ioctl_hdr *header, uint16_t id, const void *value,
		      size_t size);

/* Reads a number that is stored in the attribute itself. A missing attribute reads as 0. */
uint64_t attribute_constant(struct ib_uverbs_ioctl_hdr *header, uint16_t id);

/* The same for a number of which the library may give only four bytes. */
uint32_t attribute_constant32(struct ib_uverbs_ioctl_hdr *header, uint16_t id);

/* The object that a handle names, or NULL. */
void *attribute_object(const struct context *context, struct ib_uverbs_ioctl_hdr *header,
		       uint16_t id, enum object_type type);

/* All that a method to destroy an object has to do. */
int attribute_destroy(const struct context *context, struct ib_uverbs_ioctl_hdr *header,
		      uint16_t id, enum object_type type);

#endif /* HCA_SIM_METHOD_H */
