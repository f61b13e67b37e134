/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <sys/ioctl.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <rte_common.h>

#include "hw/hca_wqe.h"
#include "verbs/hca_context.h"

static uint32_t
inline_bytes(uint8_t mode)
{
	switch (mode) {
	case MLX5_USER_INLINE_MODE_NONE:
		return 0;
	case MLX5_USER_INLINE_MODE_L2:
		return HCA_L2_INLINE;
	case MLX5_USER_INLINE_MODE_IP:
		return HCA_L3_INLINE;
	default:
		return HCA_L4_INLINE;
	}
}

/* ibv_import_device() sends the same command. */
int
hca_context_query(int command_fd, struct hca_context_limits *limits)
{
	struct mlx5_ib_alloc_ucontext_resp response = {0};
	union {
		struct ib_uverbs_ioctl_hdr header;
		uint8_t bytes[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(struct ib_uverbs_attr)];
	} command = {.bytes = {0}};

	command.header.length = sizeof(command);
	command.header.object_id = UVERBS_OBJECT_DEVICE;
	command.header.method_id = UVERBS_METHOD_QUERY_CONTEXT;
	command.header.driver_id = RDMA_DRIVER_MLX5;
	command.header.num_attrs = 1;
	command.header.attrs[0] = (struct ib_uverbs_attr){
		.attr_id = MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX,
		.len = sizeof(response),
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = (uintptr_t)&response,
	};
	if (ioctl(command_fd, RDMA_VERBS_IOCTL, &command) != 0)
		return errno == ENOTTY || errno == EPROTONOSUPPORT ? -ENOTSUP : -errno;
	limits->max_ring = RTE_MIN(response.max_send_wqebb, response.max_recv_wr);
	limits->min_inline = inline_bytes(response.eth_min_inline);
	return 0;
}
