/* SPDX-License-Identifier: BSD-3-Clause */

/* The adapter answers the real rdma-core as the kernel does. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

static void
send_through_the_library(void)
{
	struct ibv_sge out = {(uintptr_t)rig.buffer, RIG_FRAME_SIZE, rig.mr->lkey};
	struct ibv_send_wr send = {.sg_list = &out,
				   .num_sge = 1,
				   .opcode = IBV_WR_SEND,
				   .send_flags = IBV_SEND_SIGNALED | IBV_SEND_IP_CSUM};
	struct ibv_send_wr *bad;
	struct ibv_wc completion;

	assert_int_equal(ibv_post_send(rig.qp, &send, &bad), 0);
	rig_step();
	assert_int_equal(ibv_poll_cq(rig.send_cq.verbs, 1, &completion), 1);
	assert_int_equal(completion.status, IBV_WC_SUCCESS);
}

static void
library_data_path(void **state)
{
	struct ibv_sge in = {(uintptr_t)rig.buffer + RIG_RECEIVE_OFFSET, 2048, rig.mr->lkey};
	struct ibv_recv_wr receive = {.sg_list = &in, .num_sge = 1};
	struct ibv_recv_wr *bad;
	struct ibv_wc completion;

	(void)state;
	for (receive.wr_id = 0; receive.wr_id < 100; receive.wr_id++) {
		assert_int_equal(ibv_post_recv(rig.qp, &receive, &bad), 0);
		send_through_the_library();
		assert_int_equal(ibv_poll_cq(rig.receive_cq.verbs, 1, &completion), 1);
		assert_int_equal(completion.status, IBV_WC_SUCCESS);
		assert_int_equal(completion.wr_id, receive.wr_id);
		assert_int_equal(completion.byte_len, RIG_FRAME_SIZE);
		assert_true(completion.wc_flags & IBV_WC_IP_CSUM_OK);
	}
}

static void
registration_needs_mapped_memory(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	uint8_t *memory =
		mmap(NULL, 5 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)state;
	mprotect(memory + page, page, PROT_READ);
	mprotect(memory + 2 * page, page, PROT_NONE);
	munmap(memory + 4 * page, page);
	assert_null(ibv_reg_mr(rig.pd, memory + 3 * page, page + 1, 0));
	assert_int_equal(errno, EFAULT);
	assert_non_null(ibv_reg_mr(rig.pd, memory, 2 * page, 0));
	assert_null(ibv_reg_mr(rig.pd, memory, 2 * page + 1, 0));
	assert_non_null(ibv_reg_mr(rig.pd, memory, page, IBV_ACCESS_LOCAL_WRITE));
	assert_null(ibv_reg_mr(rig.pd, memory, page + 1, IBV_ACCESS_LOCAL_WRITE));
	assert_null(ibv_reg_mr(rig.pd, memory, 0, 0));
}

static void
objects_in_use_are_busy(void **state)
{
	(void)state;
	assert_int_equal(ibv_destroy_qp(rig.qp), EBUSY);
	assert_int_equal(ibv_destroy_flow(rig.flow), 0);
	assert_int_equal(ibv_destroy_cq(rig.send_cq.verbs), EBUSY);
	assert_int_equal(ibv_destroy_qp(rig.qp), 0);
	assert_int_equal(ibv_destroy_cq(rig.send_cq.verbs), 0);
	assert_int_equal(ibv_dealloc_pd(rig.pd), EBUSY);
	assert_int_equal(ibv_dereg_mr(rig.mr), 0);
	assert_int_equal(ibv_dealloc_pd(rig.pd), 0);
}

static void
states_come_in_order(void **state)
{
	struct ibv_qp *qp = rig_create_qp(rig.pd);
	struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_RTS, .port_num = 1};

	(void)state;
	assert_int_equal(ibv_modify_qp(qp, &attributes, IBV_QP_STATE), EINVAL);
	attributes.qp_state = IBV_QPS_INIT;
	assert_int_equal(ibv_modify_qp(qp, &attributes, IBV_QP_STATE), EINVAL);
	assert_int_equal(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | IBV_QP_PORT), 0);
}

static uint32_t
tag_of_next_frame(void)
{
	const struct mlx5_cqe64 *cqe;

	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	send_through_the_library();
	cqe = rig_poll(&rig.receive_cq);
	return cqe != NULL ? be32toh(cqe->sop_drop_qpn) : UINT32_MAX;
}

static void
rules_tag_and_multicast_rules_lose(void **state)
{
	struct __attribute__((packed)) {
		struct ibv_flow_attr attributes;
		struct ibv_flow_spec_eth eth;
		struct ibv_flow_spec_ipv4 ipv4;
		struct ibv_flow_spec_action_tag tag;
	} __attribute__((aligned(8))) rule = {
		{.size = sizeof(rule), .num_of_specs = 3, .port = 1},
		{.type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.eth), .mask.dst_mac = {1}},
		{.type = IBV_FLOW_SPEC_IPV4,
		 .size = sizeof(rule.ipv4),
		 .val.dst_ip = htobe32(0xc6120002),
		 .mask.dst_ip = UINT32_MAX},
		{.type = IBV_FLOW_SPEC_ACTION_TAG, .size = sizeof(rule.tag), .tag_id = 7},
	};

	(void)state;
	assert_non_null(ibv_create_flow(rig.qp, &rule.attributes));
	rule.eth.val.dst_mac[0] = 1;
	rule.tag.tag_id = 8;
	assert_non_null(ibv_create_flow(rig.qp, &rule.attributes));

	assert_int_equal(tag_of_next_frame(), 7);
	rig.buffer[33]++;
	assert_int_equal(tag_of_next_frame(), 0);
	rig.buffer[33]--;
	rig.buffer[0] |= 1;
	assert_int_equal(tag_of_next_frame(), 0);
	assert_int_equal(ibv_destroy_flow(rig.flow), 0);
	assert_int_equal(tag_of_next_frame(), 8);

	rule.attributes.priority = 16;
	assert_null(ibv_create_flow(rig.qp, &rule.attributes));
}

static long
out_of_buffer(void)
{
	char path[IBV_SYSFS_PATH_MAX + 64], text[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/out_of_buffer",
		 rig.context->device->ibdev_path);
	file = fopen(path, "r");
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtol(text, NULL, 10);
}

static void
drops_show_in_sysfs(void **state)
{
	long before = out_of_buffer();

	(void)state;
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	for (int i = 0; i < 4; i++)
		send_through_the_library();
	assert_int_equal(out_of_buffer(), before + 3);
}

static void
error_state_flushes_at_once_and_drops(void **state)
{
	struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_ERR};
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);
	long before = out_of_buffer();

	(void)state;
	rig_post(&wqe);
	rig_post_receive(RIG_FRAME_SIZE, rig.mr->lkey);
	assert_int_equal(ibv_modify_qp(rig.qp, &attributes, IBV_QP_STATE), 0);
	rig_expect_error(&rig.send_cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 0);
	rig_expect_error(&rig.receive_cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 0);

	rig.qp = rig_create_qp(rig.pd);
	rig_restart();
	wqe = rig_wqe(MLX5_OPCODE_SEND, 18);
	rig_post(&wqe);
	rig_step();
	assert_int_equal(out_of_buffer(), before + 1);
}

static void
thread_domain(void **state)
{
	struct ibv_td_init_attr none = {0};
	struct ibv_parent_domain_init_attr parent = {.pd = rig.pd,
						     .td = ibv_alloc_td(rig.context, &none)};

	(void)state;
	assert_int_equal(parent.td == NULL, rig_adapter_is("no_td_or_clock"));
	rig.qp = rig_create_qp(ibv_alloc_parent_domain(rig.context, &parent));
	rig_restart();
	send_through_the_library();
}

static void
queues_share_registers(void **state)
{
	(void)state;
	for (int i = 0; i < 20; i++) {
		rig.qp = rig_create_qp(rig.pd);
		rig_restart();
		send_through_the_library();
		send_through_the_library();
	}
}

static uint64_t
read_clock(void)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	return ibv_query_rt_values_ex(rig.context, &values) == 0 ? values.raw_clock.tv_nsec : 0;
}

static void
timestamps_follow_the_clock(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);
	const struct mlx5_cqe64 *cqe = rig.send_cq.ring.buf;
	uint64_t before = read_clock();

	(void)state;
	assert_int_equal(before == 0, rig_adapter_is("no_td_or_clock"));
	rig_post(&wqe);
	rig_step();
	if (before != 0)
		assert_in_range(be64toh(cqe->timestamp), before + 1, read_clock());
}

static void
context_outlives_a_duplicate(void **state)
{
	int fd = dup(rig.context->cmd_fd);
	struct ibv_context *imported = ibv_import_device(fd);

	(void)state;
	/* libmlx5 imports only contexts whose UAR pages are allocated by ioctl. */
	assert_int_equal(imported != NULL, rig_adapter_is("cx4") || rig_adapter_is("cx5"));
	/* A failed import closes the duplicate too. */
	if (imported != NULL)
		assert_int_equal(ibv_close_device(imported), 0);
	send_through_the_library();
}

static void
another_process_writes_the_rings(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);
	pid_t child = fork();

	(void)state;
	if (child == 0) {
		rig_post(&wqe);
		_exit(close(rig.context->cmd_fd));
	}
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_int_equal(rig_step(), 2);
	rig_expect_completion(&rig.send_cq, MLX5_CQE_REQ, 0);
}

/* As when a program calls rte_eal_cleanup() with its ports still running. */
static void
unmapped_rings_are_left_alone(void **state)
{
	struct rig_wqe wqe = rig_wqe(MLX5_OPCODE_SEND, 18);

	(void)state;
	rig_post(&wqe);
	assert_int_equal(munmap(rig.rings.sq.buf, MLX5_SEND_WQE_BB), 0);
	assert_int_equal(rig_step(), 0);
}

TEST_SUITE(verbs)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(library_data_path),
		RIG_TEST(registration_needs_mapped_memory),
		RIG_TEST(objects_in_use_are_busy),
		RIG_TEST(states_come_in_order),
		RIG_TEST(rules_tag_and_multicast_rules_lose),
		RIG_TEST(drops_show_in_sysfs),
		RIG_TEST(error_state_flushes_at_once_and_drops),
		RIG_TEST(thread_domain),
		RIG_TEST(queues_share_registers),
		RIG_TEST(timestamps_follow_the_clock),
		RIG_TEST(context_outlives_a_duplicate),
		RIG_TEST(another_process_writes_the_rings),
		RIG_TEST(unmapped_rings_are_left_alone),
	};

	rig.adapter = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
