/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rig.h"

#define QUEUE_DEPTH 16
#define ALLOCATION_SIZE (1 << 20)

struct rig rig;

static const uint8_t tcp_headers[RIG_HEADERS_SIZE] =
	"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x08\x00"
	"\x45\x00\x00\x56\x00\x01\x00\x00\x40\x06\x00\x00\xc6\x12\x00\x01\xc6\x12\x00\x02"
	"\x00\x01\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00\x50\x10\x20\x00\x00\x00\x00\x00";

/* The memory is shared, like DPDK's hugepages, so that another process can write the rings. */
static void *
allocate(size_t size, void *unused)
{
	void *memory = mmap(NULL, ALLOCATION_SIZE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	(void)unused;
	assert_true(size <= ALLOCATION_SIZE && memory != MAP_FAILED);
	return memory;
}

static void
release(void *memory, void *unused)
{
	(void)unused;
	munmap(memory, ALLOCATION_SIZE);
}

static void
create_cq(struct rig_cq *cq, int entries)
{
	struct mlx5dv_obj object = {.cq.out = &cq->ring};

	cq->verbs = ibv_create_cq(rig.context, entries - 1, NULL, NULL, 0);
	assert_non_null(cq->verbs);
	object.cq.in = cq->verbs;
	assert_int_equal(mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ), 0);
}

struct ibv_qp *
rig_create_qp(struct ibv_pd *pd)
{
	struct ibv_qp_init_attr attributes = {
		.send_cq = rig.send_cq.verbs,
		.recv_cq = rig.receive_cq.verbs,
		.cap = {.max_send_wr = QUEUE_DEPTH,
			.max_recv_wr = QUEUE_DEPTH,
			.max_send_sge = 1,
			.max_recv_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &attributes);

	assert_non_null(qp);
	return qp;
}

void
rig_restart(void)
{
	struct mlx5dv_obj object = {.qp = {.in = rig.qp, .out = &rig.rings}};
	const struct ibv_qp_attr attributes = {.port_num = 1};

	assert_int_equal(connection_bring_up(rig.qp, attributes, IBV_QPS_RESET, IBV_QPS_RTS), 0);
	assert_int_equal(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP), 0);
	rig.send_producer = 0;
	rig.receive_producer = 0;
}

int
rig_setup(void **state)
{
	struct mlx5dv_ctx_allocators allocators = {.alloc = allocate, .free = release};
	struct ibv_flow_attr everything = {.size = sizeof(everything), .priority = 1, .port = 1};

	(void)state;
	rig = (struct rig){.adapter = rig.adapter, .context = connection_open_device("mlx5_0")};
	assert_non_null(rig.context);
	assert_int_equal(
		mlx5dv_set_context_attr(rig.context, MLX5DV_CTX_ATTR_BUF_ALLOCATORS, &allocators),
		0);
	rig.pd = ibv_alloc_pd(rig.context);
	rig.buffer = allocate(RIG_BUFFER_SIZE, NULL);
	memset(rig.buffer, 0x5a, RIG_FRAME_SIZE);
	memcpy(rig.buffer, tcp_headers, sizeof(tcp_headers));
	rig.mr = ibv_reg_mr(rig.pd, rig.buffer, RIG_BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE);
	assert_non_null(rig.mr);
	create_cq(&rig.send_cq, QUEUE_DEPTH);
	create_cq(&rig.receive_cq, 2 * QUEUE_DEPTH);
	rig.qp = rig_create_qp(rig.pd);
	rig_restart();
	rig.flow = ibv_create_flow(rig.qp, &everything);
	assert_non_null(rig.flow);
	rig.pcie_to_device = hca_sim_count("pcie_to_device.0");
	rig.pcie_to_host = hca_sim_count("pcie_to_host.0");
	return 0;
}

/* Closing the device must take the objects with it, or the next test's frames go astray. */
int
rig_teardown(void **state)
{
	(void)state;
	return ibv_close_device(rig.context);
}

bool
rig_adapter_is(const char *name)
{
	return strcmp(rig.adapter, name) == 0;
}

void
rig_expect_pcie(long to_device, long to_host)
{
	assert_int_equal(hca_sim_count("pcie_to_device.0") - rig.pcie_to_device, to_device);
	assert_int_equal(hca_sim_count("pcie_to_host.0") - rig.pcie_to_host, to_host);
	rig.pcie_to_device += to_device;
	rig.pcie_to_host += to_host;
}

/* Step, and collect what the adapter says. */
static int
step(char *text, size_t size)
{
	int capture = memfd_create("stderr", 0);
	int saved = dup(STDERR_FILENO);
	int handled;

	dup2(capture, STDERR_FILENO);
	handled = hca_sim_step();
	dup2(saved, STDERR_FILENO);
	memset(text, 0, size);
	assert_true(pread(capture, text, size - 1, 0) >= 0 && hca_sim_present());
	close(saved);
	close(capture);
	return handled;
}

int
rig_step(void)
{
	char text[1000];
	int handled = step(text, sizeof(text));

	assert_string_equal(text, "");
	return handled;
}

void
rig_step_expecting_rule_of(const char *queue, uint32_t number, uint16_t wqe, const char *rule)
{
	char text[1000], start[100];

	step(text, sizeof(text));
	snprintf(start, sizeof(start), "hca-sim: rule broken: mlx5_0 %s %#x, WQE %u: ", queue,
		 number, wqe);
	/* A card reports on the host, so the test that booted the guest compares the two. */
	if (rig_is_in_guest()) {
		printf("expected: %s...%s\n", start, rule);
		return;
	}
	if (strstr(text, start) != text || strstr(text, rule) == NULL ||
	    strchr(text, '\n') != text + strlen(text) - 1)
		fail_msg("expected one line \"%s...%s...\", got \"%s\"", start, rule, text);
}

void
rig_step_expecting_rule(const char *queue, uint16_t wqe, const char *rule)
{
	bool of_wq = rig.wq != NULL && strcmp(queue, "RQ") == 0;

	rig_step_expecting_rule_of(queue, of_wq ? rig.wq->wq_num : rig.qp->qp_num, wqe, rule);
}

struct mlx5_wqe_data_seg *
rig_last_pointer(struct rig_wqe *wqe)
{
	return (struct mlx5_wqe_data_seg *)wqe->bytes + wqe->bytes[7] - 1;
}

struct rig_wqe
rig_wqe(uint8_t opcode, uint16_t header_size)
{
	struct rig_wqe wqe = {{0}};
	struct mlx5_wqe_eth_seg *ethernet = (struct mlx5_wqe_eth_seg *)(wqe.bytes + 16);
	uint8_t units = (30 + header_size + 15) / 16 + 1;

	mlx5dv_set_ctrl_seg((struct mlx5_wqe_ctrl_seg *)wqe.bytes, rig.send_producer, opcode, 0,
			    rig.qp->qp_num, MLX5_WQE_CTRL_CQ_UPDATE, units, 0, 0);
	ethernet->mss = htobe16(opcode == MLX5_OPCODE_TSO ? 1000 : 0);
	ethernet->inline_hdr_sz = htobe16(header_size);
	memcpy(wqe.bytes + 30, rig.buffer, header_size);
	mlx5dv_set_data_seg(rig_last_pointer(&wqe), RIG_FRAME_SIZE - header_size, rig.mr->lkey,
			    (uintptr_t)rig.buffer + header_size);
	return wqe;
}

static uint8_t *
send_block(uint16_t index)
{
	return (uint8_t *)rig.rings.sq.buf + index % rig.rings.sq.wqe_cnt * MLX5_SEND_WQE_BB;
}

void
rig_write(const struct rig_wqe *wqe)
{
	size_t size = wqe->bytes[7] % 64 * 16;
	size_t offset = 0;

	rig.last_wqe = send_block(rig.send_producer);
	do {
		memcpy(send_block(rig.send_producer++), wqe->bytes + offset, MLX5_SEND_WQE_BB);
		offset += MLX5_SEND_WQE_BB;
	} while (offset < size);
}

void
rig_write_record(void)
{
	rig.rings.dbrec[MLX5_SND_DBR] = htobe32(rig.send_producer);
}

void
rig_write_register(void)
{
	memcpy(rig.rings.bf.reg, rig.last_wqe, sizeof(uint64_t));
}

void
rig_post(const struct rig_wqe *wqe)
{
	rig_write(wqe);
	rig_write_record();
	rig_write_register();
}

void
rig_post_receive(uint32_t length, uint32_t lkey)
{
	struct mlx5_wqe_data_seg *ring = rig.rings.rq.buf;

	mlx5dv_set_data_seg(&ring[rig.receive_producer++ % rig.rings.rq.wqe_cnt], length, lkey,
			    (uintptr_t)rig.buffer + RIG_RECEIVE_OFFSET);
	rig.rings.dbrec[MLX5_RCV_DBR] = htobe32(rig.receive_producer);
}

const struct mlx5_cqe64 *
rig_poll(struct rig_cq *cq)
{
	struct mlx5_cqe64 *cqe =
		(struct mlx5_cqe64 *)cq->ring.buf + cq->consumer % cq->ring.cqe_cnt;

	if (mlx5dv_get_cqe_opcode(cqe) == MLX5_CQE_INVALID ||
	    mlx5dv_get_cqe_owner(cqe) != cq->consumer / cq->ring.cqe_cnt % 2)
		return NULL;
	cq->ring.dbrec[0] = htobe32(++cq->consumer);
	return cqe;
}

static const void *
expect(struct rig_cq *cq, uint8_t opcode, uint16_t wqe)
{
	static const struct mlx5_cqe64 none = {.op_own = MLX5_CQE_INVALID << 4};
	const struct mlx5_cqe64 *cqe = rig_poll(cq);

	if (cqe == NULL)
		cqe = &none;
	assert_int_equal(cqe->op_own >> 4, opcode);
	assert_int_equal(be16toh(cqe->wqe_counter), wqe);
	return cqe;
}

void
rig_expect_completion(struct rig_cq *cq, uint8_t opcode, uint16_t wqe)
{
	expect(cq, opcode, wqe);
}

void
rig_expect_error(struct rig_cq *cq, uint8_t syndrome, uint16_t wqe)
{
	const struct mlx5_err_cqe *cqe =
		expect(cq, cq == &rig.send_cq ? MLX5_CQE_REQ_ERR : MLX5_CQE_RESP_ERR, wqe);

	assert_int_equal(cqe->syndrome, syndrome);
}

bool
rig_is_in_guest(void)
{
	return getenv("HCA_TEST_IN_GUEST") != NULL;
}

void
rig_skip_in_guest(const char *reason)
{
	if (!rig_is_in_guest())
		return;
	print_message("%s\n", reason);
	skip();
}
