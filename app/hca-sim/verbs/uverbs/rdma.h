/* SPDX-License-Identifier: BSD-3-Clause */

/* What the commands for RDMA objects share. */

#ifndef HCA_SIM_UVERBS_RDMA_H
#define HCA_SIM_UVERBS_RDMA_H

#include "device/rdma/qp.h"
#include "verbs/uverbs/command.h"

/* The offset of a QP's send counter within its doorbell record. */
#define SEND_RECORD_OFFSET 4
/* This flag needs no work, because the model never gives a QP its own multicast back. */
#define CREATE_FLAGS_IMPLIED IBV_QP_CREATE_BLOCK_SELF_MCAST_LB

struct xrc_domain_object {
	struct object object;
	uint32_t number; /* the same for all that were opened by one file */
	dev_t device;
	ino_t inode;
};

struct srq_object {
	struct object object;
	struct rdma_rq rdma_rq;
};

struct rdma_qp_object {
	struct object object;
	struct ib_uverbs_ex_create_qp created_as;
	struct qp hw;
	/* What a query gives back beyond the transport's attributes. */
	struct ib_uverbs_qp_dest dest;
	uint32_t access_flags;
};

static inline uint32_t
remote_rights(uint32_t access_flags)
{
	return (access_flags & IBV_ACCESS_REMOTE_READ ? ROCE_REMOTE_READ : 0) |
	       (access_flags & IBV_ACCESS_REMOTE_WRITE ? ROCE_REMOTE_WRITE : 0) |
	       (access_flags & IBV_ACCESS_REMOTE_ATOMIC ? ROCE_REMOTE_ATOMIC : 0);
}

static inline uint8_t
mtu_code(uint32_t bytes)
{
	return IBV_MTU_256 + __builtin_ctz(bytes / ROCE_MIN_MTU);
}

/* address.c. Finds both MACs, as the kernel does. Returns 0 or a negative errno. */
int address_resolve(const struct port *port, const struct ib_uverbs_qp_dest *dest,
		    struct roce_path *path);

/* rdma_qp.c. Puts the handle and the number in the response. */
int rdma_qp_create(const struct command *command, const struct ib_uverbs_ex_create_qp *request);

/* rdma_state.c */
int rdma_qp_modify(struct rdma_qp_object *qp, const struct ib_uverbs_modify_qp *request);
void rdma_qp_query(const struct rdma_qp_object *qp, struct ib_uverbs_query_qp_resp *response);

#endif /* HCA_SIM_UVERBS_RDMA_H */
