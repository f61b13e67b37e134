/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "rdma_rig.h"

#define ARENA_OFFSET (1 << 16)
#define ARENA_SIZE ((size_t)5 * RDMA_SIZE)
#define NEAR_OFFSET RDMA_SIZE
#define FAR_OFFSET ((size_t)3 * RDMA_SIZE)
#define CQ_ENTRIES 63
/* Linux passes an event on from a work queue. */
#define EVENT_PATIENCE_MS 20000

struct rdma rdma;
const union ibv_gid rdma_stranger = {{0xfe, 0x80, [11] = 0xff, 0xfe, [15] = 0x77}};

static uint8_t fresh[ARENA_SIZE];

void
rdma_refresh_memory(void)
{
	memcpy(rig.buffer + ARENA_OFFSET, fresh, sizeof(fresh));
}

void
rdma_expect_untouched(void)
{
	assert_memory_equal(rig.buffer + ARENA_OFFSET, fresh, sizeof(fresh));
}

void
rdma_expect_copy(uint32_t offset, uint32_t length)
{
	static uint8_t expected[ARENA_SIZE];

	memcpy(expected, fresh, sizeof(fresh));
	memcpy(expected + FAR_OFFSET + offset, fresh + NEAR_OFFSET, length);
	assert_memory_equal(rig.buffer + ARENA_OFFSET, expected, sizeof(expected));
}

struct ibv_mr *
rdma_register(struct ibv_pd *pd, void *start, size_t length, unsigned int rights)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, start, length, rights);

	assert_non_null(mr);
	return mr;
}

static void
set_up_end(struct rdma_end *end, size_t offset)
{
	end->memory = rig.buffer + ARENA_OFFSET + offset;
	end->mr = rdma_register(rig.pd, end->memory, RDMA_SIZE, RDMA_ALL_RIGHTS);
	end->cq = ibv_create_cq(rig.context, CQ_ENTRIES, NULL, rdma.channel, 0);
	assert_non_null(end->cq);
}

static struct ibv_ah_attr
own_address(void)
{
	return (struct ibv_ah_attr){.grh.dgid = rdma.gid, .is_global = 1, .port_num = 1};
}

int
rdma_setup(void **state)
{
	struct ibv_ah_attr address;

	if (rig_setup(state) != 0)
		return -1;
	memset(fresh, RDMA_UNTOUCHED, sizeof(fresh));
	for (size_t i = 0; i < RDMA_SIZE; i++)
		fresh[NEAR_OFFSET + i] = i % 199 + 1;
	rdma = (struct rdma){.raw = rig.qp, .channel = ibv_create_comp_channel(rig.context)};
	set_up_end(&rdma.near, NEAR_OFFSET);
	set_up_end(&rdma.far, FAR_OFFSET);
	assert_int_equal(ibv_query_gid(rig.context, 1, 0, &rdma.gid), 0);
	address = own_address();
	rdma.ah = ibv_create_ah(rig.pd, &address);
	assert_non_null(rdma.ah);
	rdma_open(IBV_QPT_RC);
	return 0;
}

int
rdma_teardown(void **state)
{
	assert_int_equal(hca_sim_fault("clear"), 0);
	assert_int_equal(hca_sim_fault("hostile,on=0"), 0);
	return rig_teardown(state);
}

struct ibv_xrcd *
rdma_open_xrcd(int fd)
{
	struct ibv_xrcd_init_attr attributes = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = fd,
		.oflags = O_CREAT,
	};
	struct ibv_xrcd *xrcd = ibv_open_xrcd(rig.context, &attributes);

	assert_non_null(xrcd);
	return xrcd;
}

struct ibv_srq *
rdma_create_srq(struct ibv_pd *pd, struct ibv_xrcd *xrcd)
{
	struct ibv_srq_init_attr_ex attributes = {
		.attr = {.max_wr = RDMA_DEPTH - 1, .max_sge = 1},
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     (xrcd != NULL ? IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ : 0),
		.srq_type = xrcd != NULL ? IBV_SRQT_XRC : IBV_SRQT_BASIC,
		.pd = pd,
		.xrcd = xrcd,
		.cq = rdma.far.cq,
	};
	struct ibv_srq *srq = ibv_create_srq_ex(rig.context, &attributes);

	assert_non_null(srq);
	return srq;
}

struct ibv_qp *
rdma_create_qp(enum ibv_qp_type type, const struct rdma_end *end)
{
	struct ibv_qp_init_attr_ex attributes = {
		.qp_type = type, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = rdma.xrcd};
	bool receives = type != IBV_QPT_XRC_SEND;
	struct ibv_qp *qp;

	if (type != IBV_QPT_XRC_RECV)
		attributes = (struct ibv_qp_init_attr_ex){
			.send_cq = end->cq,
			.recv_cq = receives ? end->cq : NULL,
			.srq = end == &rdma.far ? rdma.srq : NULL,
			.cap = {.max_send_wr = RDMA_DEPTH,
				.max_recv_wr = receives ? RDMA_DEPTH : 0,
				.max_send_sge = 2,
				.max_recv_sge = receives ? 2 : 0},
			.qp_type = type,
			.comp_mask = IBV_QP_INIT_ATTR_PD,
			.pd = rig.pd,
		};
	qp = ibv_create_qp_ex(rig.context, &attributes);
	assert_non_null(qp);
	return qp;
}

struct ibv_qp_attr
rdma_attributes(const struct ibv_qp *peer)
{
	return (struct ibv_qp_attr){
		.path_mtu = IBV_MTU_256,
		.qkey = RDMA_QKEY,
		.rq_psn = RDMA_PSN,
		.sq_psn = RDMA_PSN,
		.dest_qp_num = peer->qp_num,
		.qp_access_flags = RDMA_REMOTE_RIGHTS,
		.ah_attr = own_address(),
		.alt_ah_attr = own_address(),
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 1,
		.port_num = 1,
		.alt_port_num = 1,
		.retry_cnt = 7,
	};
}

void
rdma_bring_up(struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state state)
{
	assert_int_equal(connection_bring_up(qp, attributes, IBV_QPS_RESET, state), 0);
	if (qp == rig.qp)
		rig.send_producer = 0;
}

void
rdma_move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	assert_int_equal(ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE),
			 0);
}

struct ibv_qp_attr
rdma_query(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr created_as;
	struct ibv_qp_attr attributes;

	assert_int_equal(ibv_query_qp(qp, &attributes, IBV_QP_STATE, &created_as), 0);
	return attributes;
}

void
rdma_reconnect(void)
{
	rdma_bring_up(rdma.near.qp, rdma_attributes(rdma.far.qp), IBV_QPS_RTS);
	rdma_bring_up(rdma.far.qp, rdma_attributes(rdma.near.qp), IBV_QPS_RTS);
	rdma_refresh_memory();
}

void
rdma_open(enum ibv_qp_type type)
{
	struct mlx5dv_obj object = {.qp.out = &rig.rings};

	if (rdma.near.qp != NULL)
		assert_int_equal(ibv_destroy_qp(rdma.near.qp), 0);
	if (rdma.far.qp != NULL)
		assert_int_equal(ibv_destroy_qp(rdma.far.qp), 0);
	if (rdma.xrcd != NULL) {
		assert_int_equal(ibv_destroy_srq(rdma.srq), 0);
		rdma.srq = NULL;
		rdma.xrcd = NULL;
	}
	if (type == IBV_QPT_XRC_SEND) {
		rdma.xrcd = rdma_open_xrcd(-1);
		rdma.srq = rdma_create_srq(rig.pd, rdma.xrcd);
		assert_int_equal(ibv_get_srq_num(rdma.srq, &rdma.srqn), 0);
	}
	rdma.near.qp = rdma_create_qp(type, &rdma.near);
	rdma.far.qp = rdma_create_qp(type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : type, &rdma.far);
	rig.qp = object.qp.in = rdma.near.qp;
	assert_int_equal(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP), 0);
	rdma_reconnect();
}

static bool
is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

void
rdma_aim(struct ibv_send_wr *request, const void *address, uint32_t rkey)
{
	if (is_atomic(request->opcode)) {
		request->wr.atomic.remote_addr = (uintptr_t)address;
		request->wr.atomic.rkey = rkey;
	} else {
		request->wr.rdma.remote_addr = (uintptr_t)address;
		request->wr.rdma.rkey = rkey;
	}
}

struct ibv_send_wr
rdma_request(enum ibv_wr_opcode opcode, uint32_t length)
{
	struct ibv_send_wr request = {.sg_list = &rdma.sge,
				      .num_sge = length != 0,
				      .opcode = opcode,
				      .send_flags = IBV_SEND_SIGNALED,
				      .imm_data = htobe32(RDMA_IMMEDIATE),
				      .qp_type.xrc.remote_srqn = rdma.srqn};

	rdma.sge = (struct ibv_sge){(uintptr_t)rdma.near.memory, length, rdma.near.mr->lkey};
	if (rig.qp->qp_type == IBV_QPT_UD) {
		request.wr.ud.ah = rdma.ah;
		request.wr.ud.remote_qpn = rdma.far.qp->qp_num;
		request.wr.ud.remote_qkey = RDMA_QKEY;
		return request;
	}
	/* With this operand, both a compare-and-swap and an add would change untouched memory. */
	if (is_atomic(opcode))
		memset(&request.wr.atomic.compare_add, RDMA_UNTOUCHED, sizeof(uint64_t));
	rdma_aim(&request, rdma.far.memory, rdma.far.mr->rkey);
	return request;
}

void
rdma_post(const struct rdma_end *end, struct ibv_send_wr request)
{
	struct ibv_send_wr *refused;

	assert_int_equal(ibv_post_send(end->qp, &request, &refused), 0);
}

struct ibv_wc
rdma_run(struct ibv_send_wr request, enum ibv_wc_status status)
{
	rdma_post(&rdma.near, request);
	rig_step();
	return rdma_expect(&rdma.near, status);
}

void
rdma_receive_into(uint64_t id, struct ibv_sge sge)
{
	struct ibv_recv_wr request = {.wr_id = id, .sg_list = &sge, .num_sge = 1}, *refused;

	assert_int_equal(rdma.srq != NULL ? ibv_post_srq_recv(rdma.srq, &request, &refused)
					  : ibv_post_recv(rdma.far.qp, &request, &refused),
			 0);
}

void
rdma_receive(uint32_t offset, uint32_t length)
{
	rdma_receive_into(offset, (struct ibv_sge){(uintptr_t)rdma.far.memory + offset, length,
						   rdma.far.mr->lkey});
}

struct ibv_wc
rdma_expect(const struct rdma_end *end, enum ibv_wc_status status)
{
	struct ibv_wc completion;

	assert_int_equal(ibv_poll_cq(end->cq, 1, &completion), 1);
	assert_string_equal(ibv_wc_status_str(completion.status), ibv_wc_status_str(status));
	return completion;
}

void
rdma_expect_nothing(const struct rdma_end *end)
{
	struct ibv_wc completion;

	assert_int_equal(ibv_poll_cq(end->cq, 1, &completion), 0);
}

bool
rdma_is_readable(int fd)
{
	return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

void
rdma_expect_event(enum ibv_event_type type, const void *element)
{
	struct ibv_async_event event;

	assert_int_equal(poll(&(struct pollfd){.fd = rig.context->async_fd, .events = POLLIN}, 1,
			      rig_is_in_guest() ? EVENT_PATIENCE_MS : 0),
			 1);
	assert_int_equal(ibv_get_async_event(rig.context, &event), 0);
	ibv_ack_async_event(&event);
	assert_string_equal(ibv_event_type_str(event.event_type), ibv_event_type_str(type));
	if (element != NULL)
		assert_ptr_equal(event.element.qp, element);
}

long
rdma_counter(const char *name)
{
	char path[IBV_SYSFS_PATH_MAX + 100], text[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/%s", rig.context->device->ibdev_path,
		 name);
	file = fopen(path, "re");
	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtol(text, NULL, 10);
}
