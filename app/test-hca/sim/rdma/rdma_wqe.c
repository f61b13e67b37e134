/* SPDX-License-Identifier: BSD-3-Clause */

/* RDMA WQEs, written with the structures of mlx5dv.h. */

#include <sys/param.h>

#include "rdma_rig.h"

#define UNIT 16
#define UNITS_BYTE 7
#define MASK(name) MLX5_WQE_UMR_CTRL_MKEY_MASK_##name
#define RIGHT(name) MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_##name

struct rig_wqe
rdma_wqe(uint8_t opcode, uint8_t opmod)
{
	struct rig_wqe wqe = {{0}};

	mlx5dv_set_ctrl_seg((struct mlx5_wqe_ctrl_seg *)wqe.bytes, rig.send_producer, opcode, opmod,
			    rig.qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE | MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE, 1, 0,
			    htobe32(RDMA_IMMEDIATE));
	return wqe;
}

void
rdma_add(struct rig_wqe *wqe, const void *segment, size_t size)
{
	memcpy(wqe->bytes + (size_t)wqe->bytes[UNITS_BYTE] * UNIT, segment, size);
	wqe->bytes[UNITS_BYTE] += howmany(size, UNIT);
}

void
rdma_add_remote(struct rig_wqe *wqe, const void *address, uint32_t rkey)
{
	const struct mlx5_wqe_raddr_seg remote = {htobe64((uintptr_t)address), htobe32(rkey), 0};

	rdma_add(wqe, &remote, sizeof(remote));
}

void
rdma_add_pointer(struct rig_wqe *wqe, const void *address, uint32_t length, uint32_t lkey)
{
	struct mlx5_wqe_data_seg pointer;

	mlx5dv_set_data_seg(&pointer, length, lkey, (uintptr_t)address);
	rdma_add(wqe, &pointer, sizeof(pointer));
}

void
rdma_add_inline(struct rig_wqe *wqe, const void *data, uint32_t length)
{
	uint32_t segment[sizeof(wqe->bytes) / sizeof(uint32_t)] = {
		htobe32(length | MLX5_INLINE_SEG)};

	memcpy(segment + 1, data, length);
	rdma_add(wqe, segment, sizeof(segment[0]) + length);
}

struct rig_wqe
rdma_masked(uint8_t opcode, size_t size, const uint64_t operands[4])
{
	struct rig_wqe wqe = rdma_wqe(opcode, size == sizeof(uint32_t) ? 0x08 : 0x09);
	size_t count = opcode == MLX5_OPCODE_ATOMIC_MASKED_CS ? 4 : 2;
	uint8_t segment[4 * sizeof(uint64_t)];

	for (size_t i = 0; i < count * size; i++)
		segment[i] = operands[i / size] >> 8 * (size - 1 - i % size);
	rdma_add_remote(&wqe, rdma.far.memory, rdma.far.mr->rkey);
	rdma_add(&wqe, segment, count * size);
	rdma_add_pointer(&wqe, rdma.near.memory, size, rdma.near.mr->lkey);
	return wqe;
}

struct rig_wqe
rdma_umr(uint32_t key, uint8_t flags, uint64_t mask, struct mlx5_wqe_mkey_context_seg context,
	 const struct ibv_sge *entries, size_t count)
{
	const struct mlx5_wqe_umr_ctrl_seg control = {.flags = flags,
						      .klm_octowords = htobe16(roundup(count, 4)),
						      .mkey_mask = htobe64(mask)};
	struct rig_wqe wqe = rdma_wqe(MLX5_OPCODE_UMR, 0);

	((struct mlx5_wqe_ctrl_seg *)wqe.bytes)->imm = htobe32(key);
	context.free |= mask & MASK(FREE) ? 0 : 0xff;
	context.len |= mask & MASK(LEN) ? 0 : UINT64_MAX;
	context.start_addr |= mask & MASK(START_ADDR) ? 0 : UINT64_MAX;
	context.qpn_mkey |=
		htobe32((mask & MASK(MKEY) ? 0 : 0xff) | (mask & MASK(QPN) ? 0 : 0xffffff00));
	context.access_flags |= (mask & MASK(ACCESS_LOCAL_WRITE) ? 0 : RIGHT(LOCAL_WRITE)) |
				(mask & MASK(ACCESS_REMOTE_READ) ? 0 : RIGHT(REMOTE_READ)) |
				(mask & MASK(ACCESS_REMOTE_WRITE) ? 0 : RIGHT(REMOTE_WRITE)) |
				(mask & MASK(ACCESS_ATOMIC) ? 0 : RIGHT(ATOMIC));
	rdma_add(&wqe, &control, sizeof(control));
	rdma_add(&wqe, &context, sizeof(context));
	for (size_t i = 0; i < roundup(count, 4); i++) {
		struct mlx5_wqe_data_seg entry = {0};

		if (i < count)
			mlx5dv_set_data_seg(&entry, entries[i].length, entries[i].lkey,
					    entries[i].addr);
		rdma_add(&wqe, &entry, sizeof(entry));
	}
	return wqe;
}

struct rig_wqe
rdma_list(uint32_t key, const struct ibv_sge *entries, size_t count)
{
	struct mlx5_wqe_mkey_context_seg context = {
		.access_flags = RIGHT(LOCAL_WRITE) | RIGHT(REMOTE_READ) | RIGHT(REMOTE_WRITE) |
				RIGHT(ATOMIC),
		.qpn_mkey = htobe32(key & 0xff),
	};
	uint64_t length = 0;

	for (size_t i = 0; i < count; i++)
		length += entries[i].length;
	context.len = htobe64(length);
	return rdma_umr(key, MLX5_WQE_UMR_CTRL_FLAG_INLINE,
			MASK(LEN) | MASK(MKEY) | MASK(FREE) | MASK(ACCESS_LOCAL_WRITE) |
				MASK(ACCESS_REMOTE_READ) | MASK(ACCESS_REMOTE_WRITE) |
				MASK(ACCESS_ATOMIC),
			context, entries, count);
}

struct ibv_wc
rdma_run_wqe(struct rig_wqe wqe, enum ibv_wc_status status)
{
	rig_post(&wqe);
	rig_step();
	return rdma_expect(&rdma.near, status);
}
