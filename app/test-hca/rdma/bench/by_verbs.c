/* SPDX-License-Identifier: BSD-3-Clause */

/* The two ways to post through libmlx5, each with one of the two ways to poll. */

#include "bench.h"
#include "support/connection.h"

#define PORT 1
#define PSN 0x123456
#define ALL_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

static struct verbs_end near;
static struct ibv_qp_ex *qp_ex;
static struct ibv_send_wr requests[MAX_BURST];
static struct ibv_sge buffers[MAX_BURST];

void
verbs_open(struct verbs_end *end, const char *device, void *memory,
	   struct rte_pmd_hca_endpoint *own)
{
	struct ibv_cq_init_attr_ex cq = {.cqe = DEPTH,
					 .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
					 .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED};
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_RC,
		.cap = {DEPTH, DEPTH, 1, 1, MESSAGE_SIZE},
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags =
			IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ,
	};

	end->context = connection_open_device(device);
	REQUIRE(end->context != NULL);
	end->pd = ibv_alloc_pd(end->context);
	end->td = ibv_alloc_td(end->context, &(struct ibv_td_init_attr){0});
	REQUIRE(end->pd != NULL && end->td != NULL);
	end->parent = ibv_alloc_parent_domain(
		end->context, &(struct ibv_parent_domain_init_attr){.pd = end->pd, .td = end->td});
	end->cq = ibv_create_cq_ex(end->context, &cq);
	end->mr = ibv_reg_mr(end->pd, memory, MEMORY_SIZE, ALL_ACCESS);
	REQUIRE(end->parent != NULL && end->cq != NULL && end->mr != NULL);
	qp.pd = end->parent;
	qp.send_cq = qp.recv_cq = ibv_cq_ex_to_cq(end->cq);
	end->qp = ibv_create_qp_ex(end->context, &qp);
	REQUIRE(end->qp != NULL);
	*own = (struct rte_pmd_hca_endpoint){.qpn = rte_cpu_to_be_32(end->qp->qp_num),
					     .sender_qpn = rte_cpu_to_be_32(end->qp->qp_num),
					     .psn = RTE_BE32(PSN),
					     .mtu = RTE_BE16(1024),
					     .max_reads = 16};
	REQUIRE(ibv_query_gid(end->context, PORT, 0, (union ibv_gid *)own->gid) == 0);
}

void
verbs_connect(const struct verbs_end *end, const struct rte_pmd_hca_endpoint *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = ALL_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = rte_be_to_cpu_32(peer->qpn),
		.rq_psn = rte_be_to_cpu_32(peer->psn),
		.sq_psn = PSN,
		.max_rd_atomic = peer->max_reads,
		.max_dest_rd_atomic = 16,
		.timeout = 20,
		.ah_attr = {.is_global = 1, .port_num = PORT, .grh.hop_limit = 1},
	};

	memcpy(attr.ah_attr.grh.dgid.raw, peer->gid, sizeof(peer->gid));
	REQUIRE(connection_bring_up(end->qp, attr, IBV_QPS_INIT, IBV_QPS_RTS) == 0);
}

void
verbs_close(const struct verbs_end *end)
{
	REQUIRE(ibv_destroy_qp(end->qp) == 0 && ibv_dereg_mr(end->mr) == 0 &&
		ibv_destroy_cq(ibv_cq_ex_to_cq(end->cq)) == 0 && ibv_dealloc_pd(end->parent) == 0 &&
		ibv_dealloc_td(end->td) == 0 && ibv_dealloc_pd(end->pd) == 0 &&
		ibv_close_device(end->context) == 0);
}

static void
open_queue(const struct work *work, struct rte_pmd_hca_endpoint *own)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[WRITE] = IBV_WR_RDMA_WRITE, [SEND] = IBV_WR_SEND, [READ] = IBV_WR_RDMA_READ};

	verbs_open(&near, "mlx5_0", work->local, own);
	qp_ex = ibv_qp_to_qp_ex(near.qp);
	for (unsigned int i = 0; i < work->burst; i++) {
		const bool last = i + 1 == work->burst;

		buffers[i] = (struct ibv_sge){.length = MESSAGE_SIZE, .lkey = near.mr->lkey};
		requests[i] = (struct ibv_send_wr){
			.next = last ? NULL : &requests[i + 1],
			.sg_list = &buffers[i],
			.num_sge = 1,
			.opcode = opcodes[work->operation],
			.send_flags = (last ? IBV_SEND_SIGNALED : 0) |
				      (work->inlined ? IBV_SEND_INLINE : 0),
			.wr.rdma.rkey = work->rkey,
		};
	}
}

static void
connect_queue(const struct rte_pmd_hca_endpoint *peer)
{
	verbs_connect(&near, peer);
}

static void
close_queue(void)
{
	verbs_close(&near);
}

static __rte_always_inline void
fill(const struct work work, uint64_t first, const bool remote)
{
	for (size_t i = 0; i < work.burst; i++) {
		requests[i].wr_id = first + i;
		buffers[i].addr = (uintptr_t)work.local + i * MESSAGE_SIZE;
		if (remote)
			requests[i].wr.rdma.remote_addr = work.remote + i * MESSAGE_SIZE;
	}
}

static COUNTED bool
counted_post_list(const struct work *work, uint64_t first)
{
	struct ibv_send_wr *refused;

	work->operation != SEND ? fill(*work, first, true) : fill(*work, first, false);
	return ibv_post_send(near.qp, requests, &refused) == 0;
}

static __rte_always_inline void
call_one(struct ibv_qp_ex *qp, const struct work *work, uint64_t first, size_t i, uint32_t lkey,
	 const enum operation operation, const bool inlined)
{
	uint8_t *local = work->local + i * MESSAGE_SIZE;

	qp->wr_id = first + i;
	if (operation == WRITE)
		ibv_wr_rdma_write(qp, work->rkey, work->remote + i * MESSAGE_SIZE);
	else if (operation == READ)
		ibv_wr_rdma_read(qp, work->rkey, work->remote + i * MESSAGE_SIZE);
	else
		ibv_wr_send(qp);
	if (inlined)
		ibv_wr_set_inline_data(qp, local, MESSAGE_SIZE);
	else
		ibv_wr_set_sge(qp, lkey, (uintptr_t)local, MESSAGE_SIZE);
}

static __rte_always_inline bool
call_all(const struct work work, uint64_t first, const enum operation operation, const bool inlined)
{
	struct ibv_qp_ex *qp = qp_ex;
	const uint32_t lkey = near.mr->lkey;

	ibv_wr_start(qp);
	qp->wr_flags = 0;
	for (size_t i = 0; i < work.burst - 1; i++)
		call_one(qp, &work, first, i, lkey, operation, inlined);
	qp->wr_flags = IBV_SEND_SIGNALED;
	call_one(qp, &work, first, work.burst - 1, lkey, operation, inlined);
	return ibv_wr_complete(qp) == 0;
}

static COUNTED bool
counted_post_calls(const struct work *work, uint64_t first)
{
	if (work->operation == READ)
		return call_all(*work, first, READ, false);
	if (work->operation == WRITE)
		return work->inlined ? call_all(*work, first, WRITE, true)
				     : call_all(*work, first, WRITE, false);
	return work->inlined ? call_all(*work, first, SEND, true)
			     : call_all(*work, first, SEND, false);
}

static COUNTED uint64_t
counted_complete_array(void)
{
	struct ibv_wc done;

	if (ibv_poll_cq(ibv_cq_ex_to_cq(near.cq), 1, &done) != 1 || done.status != IBV_WC_SUCCESS)
		return UINT64_MAX;
	return done.wr_id;
}

static COUNTED uint64_t
counted_complete_calls(void)
{
	struct ibv_cq_ex *cq = near.cq;
	uint64_t id;

	if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}) != 0)
		return UINT64_MAX;
	id = cq->status == IBV_WC_SUCCESS ? cq->wr_id : UINT64_MAX;
	ibv_end_poll(cq);
	return id;
}

const struct contender by_post_send = {"ibv_post_send",	       open_queue,
				       connect_queue,	       counted_post_list,
				       counted_complete_array, close_queue};
const struct contender by_wr_calls = {
	"ibv_wr",   open_queue, connect_queue, counted_post_calls, counted_complete_calls,
	close_queue};
