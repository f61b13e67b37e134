/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>
#include <time.h>

#include "support/connection.h"
#include "probe.h"

#define DEPTH 64
#define BUFFER_SIZE 2048
#define SOURCE_PORT_OFFSET 34
#define ETHERTYPE_OFFSET 12
#define TIMEOUT_S 60
/* A frame of this type follows each probe. Once it has arrived, no copy of the probe is to come. */
#define FENCE_TYPE 0x88b5
#define FENCE PROBE_QUEUES

struct probe probe;

static const uint8_t udp_headers[] =
	"\x02\x00\x00\x00\x77\x02\x02\x00\x00\x00\x77\x01\x08\x00"
	"\x45\x00\x00\x6d\x00\x01\x00\x00\x40\x11\x00\x00\xc6\x12\x00\x01\xc6\x12\x00\x02"
	"\x00\x00\x00\x09\x00\x59\x00\x00";

static struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq_ex *cq;
	struct ibv_qp *queues[PROBE_QUEUES + 1];
	uint8_t buffer[BUFFER_SIZE];
} receiver, sender;

static struct ibv_context *
open_with_devx(const char *name)
{
	struct mlx5dv_context_attr attributes = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	assert_non_null(devices);
	for (struct ibv_device **device = devices; *device != NULL; device++)
		if (strcmp(ibv_get_device_name(*device), name) == 0)
			context = mlx5dv_open_device(*device, &attributes);
	ibv_free_device_list(devices);
	return context;
}

static void
open_end(struct end *end, const char *name, unsigned int queues)
{
	struct ibv_cq_init_attr_ex cq = {.cqe = DEPTH * COUNT(end->queues),
					 .wc_flags =
						 IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_FLOW_TAG};

	end->context = open_with_devx(name);
	assert_non_null(end->context);
	end->pd = ibv_alloc_pd(end->context);
	assert_non_null(end->pd);
	end->mr = ibv_reg_mr(end->pd, end->buffer, sizeof(end->buffer), IBV_ACCESS_LOCAL_WRITE);
	end->cq = ibv_create_cq_ex(end->context, &cq);
	assert_true(end->mr != NULL && end->cq != NULL);
	for (unsigned int i = 0; i < queues; i++) {
		struct ibv_qp_init_attr attributes = {
			.send_cq = ibv_cq_ex_to_cq(end->cq),
			.recv_cq = ibv_cq_ex_to_cq(end->cq),
			.cap = {DEPTH, DEPTH, 1, 1, 0},
			.qp_type = IBV_QPT_RAW_PACKET,
			.sq_sig_all = 1,
		};

		end->queues[i] = ibv_create_qp(end->pd, &attributes);
		assert_non_null(end->queues[i]);
		assert_int_equal(connection_bring_up(end->queues[i],
						     (struct ibv_qp_attr){.port_num = 1},
						     IBV_QPS_RESET, IBV_QPS_RTS),
				 0);
	}
}

/* Only the completions matter, so all frames share one buffer. */
static void
post_receive(uint64_t queue)
{
	struct ibv_sge piece = {(uintptr_t)receiver.buffer, BUFFER_SIZE, receiver.mr->lkey};
	struct ibv_recv_wr request = {.wr_id = queue, .sg_list = &piece, .num_sge = 1}, *bad;

	assert_int_equal(ibv_post_recv(receiver.queues[queue], &request, &bad), 0);
}

int
probe_setup(void **state)
{
	struct {
		struct ibv_flow_attr attributes;
		struct ibv_flow_spec_eth eth;
	} fence = {
		{.num_of_specs = 1, .port = 1},
		{IBV_FLOW_SPEC_ETH, sizeof(fence.eth), .val.ether_type = htobe16(FENCE_TYPE),
		 .mask.ether_type = UINT16_MAX},
	};

	(void)state;
	open_end(&receiver, "mlx5_0", COUNT(receiver.queues));
	open_end(&sender, "mlx5_1", 1);
	for (unsigned int i = 0; i < DEPTH * COUNT(receiver.queues); i++)
		post_receive(i % COUNT(receiver.queues));
	assert_non_null(ibv_create_flow(receiver.queues[FENCE], &fence.attributes));
	probe.context = receiver.context;
	memcpy(probe.queues, receiver.queues, sizeof(probe.queues));
	return 0;
}

/* Closing a device takes its rules and all other objects with it. */
int
probe_teardown(void **state)
{
	(void)state;
	return ibv_close_device(sender.context) | ibv_close_device(receiver.context);
}

/* The caller ends the poll. */
static void
await_completion(struct ibv_cq_ex *cq)
{
	const time_t deadline = time(NULL) + TIMEOUT_S;
	int ret;

	while ((ret = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0})) == ENOENT)
		assert_true(time(NULL) < deadline);
	assert_int_equal(ret, 0);
	assert_int_equal(cq->status, IBV_WC_SUCCESS);
}

static void
send_buffer(void)
{
	struct ibv_sge piece = {(uintptr_t)sender.buffer, PROBE_SIZE, sender.mr->lkey};
	struct ibv_send_wr request = {.sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_SEND}, *bad;

	assert_int_equal(ibv_post_send(sender.queues[0], &request, &bad), 0);
	await_completion(sender.cq);
	ibv_end_poll(sender.cq);
}

/* The netdev's own frames, which a wide rule may take, have other sizes. */
static unsigned int
collect_copies(void)
{
	unsigned int queues = 0;
	uint64_t queue;

	probe.tag = 0;
	do {
		await_completion(receiver.cq);
		queue = receiver.cq->wr_id;
		if (queue != FENCE && ibv_wc_read_byte_len(receiver.cq) == PROBE_SIZE) {
			assert_false(queues & QUEUE(queue));
			queues |= QUEUE(queue);
			probe.tag = ibv_wc_read_flow_tag(receiver.cq);
		}
		ibv_end_poll(receiver.cq);
		post_receive(queue);
	} while (queue != FENCE);
	return queues;
}

static unsigned int
send_probe(uint16_t source_port, uint8_t group_bit)
{
	const uint16_t port = htobe16(source_port), type = htobe16(FENCE_TYPE);

	memcpy(sender.buffer, udp_headers, sizeof(udp_headers));
	memcpy(sender.buffer + SOURCE_PORT_OFFSET, &port, sizeof(port));
	sender.buffer[0] |= group_bit;
	send_buffer();
	memcpy(sender.buffer + ETHERTYPE_OFFSET, &type, sizeof(type));
	send_buffer();
	return collect_copies();
}

unsigned int
probe_send(uint16_t source_port)
{
	return send_probe(source_port, 0);
}

unsigned int
probe_send_multicast(uint16_t source_port)
{
	return send_probe(source_port, 1);
}
