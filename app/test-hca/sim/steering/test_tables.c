/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libmlx5's matchers, and the flow tables that a program makes by DevX. The offsets count 32-bit
 * words, and are from Linux's mlx5_ifc.h.
 */

#include <errno.h>
#include <string.h>

#include "probe.h"

#define MATCH_WORDS 128
#define MATCH_IP_PROTOCOL 4
#define MATCH_UDP_PORTS 7
#define MATCH_BTH_OPCODE 21
#define OUTER_AND_MISC 3

#define TABLE_ID 5
#define GROUP_CRITERIA_ENABLE 15
#define GROUP_CRITERIA 16
#define FTE_CONTEXT 16
#define FTE_VALUE (FTE_CONTEXT + 16)
#define FTE_LIST (FTE_CONTEXT + 192)

/* A set_action_in, without its data. */
#define SET_UDP_SPORT UINT64_C(0x100b001000000000)

enum {
	DROPS = 1 << 1,
	FORWARDS = 1 << 2,
	COUNTS = 1 << 3,
	DECAPS = 1 << 5,
};

enum {
	TO_TABLE = 1,
	TO_TIR = 2,
};

enum {
	BAD_PARAM = 3,
	BAD_RESOURCE = 5,
	BAD_INPUT_LENGTH = 0x50,
};

struct command {
	uint32_t words[256];
	size_t size;
};

struct object {
	struct mlx5dv_devx_obj *handle; /* NULL if it was refused */
	uint32_t number;
	uint8_t status;
};

static struct command
in_wire_order(struct command command)
{
	for (size_t i = 0; i < COUNT(command.words); i++)
		command.words[i] = htobe32(command.words[i]);
	return command;
}

static struct object
try_create(struct command command)
{
	const struct command in = in_wire_order(command);
	uint32_t out[4] = {0};
	struct mlx5dv_devx_obj *handle =
		mlx5dv_devx_obj_create(probe.context, in.words, in.size, out, sizeof(out));

	return (struct object){handle, be32toh(out[2]), be32toh(out[0]) >> 24};
}

static struct object
create(struct command command)
{
	const struct object object = try_create(command);

	assert_non_null(object.handle);
	return object;
}

static struct command
table(uint8_t level, const struct object *miss)
{
	return (struct command){{0x930 << 16, [6] = (miss != NULL) << 24 | level << 16 | 4,
				 [7] = miss != NULL ? miss->number : 0},
				64};
}

/* It matches the UDP source port. */
static struct command
group(struct object in, uint32_t first, uint32_t last, uint16_t mask)
{
	return (struct command){{0x933 << 16, [TABLE_ID] = in.number, [7] = first, [9] = last,
				 [GROUP_CRITERIA_ENABLE] = OUTER_AND_MISC,
				 [GROUP_CRITERIA + MATCH_UDP_PORTS] = (uint32_t)mask << 16},
				1024};
}

/* It counts, and then drops or goes on. */
static struct command
entry(struct object in, struct object of, uint32_t index, uint16_t port, struct object counter,
      const struct object *next)
{
	const uint32_t forwards = next != NULL;
	struct command command = {{0x936 << 16, [TABLE_ID] = in.number, [8] = index,
				   [FTE_CONTEXT + 1] = of.number,
				   [FTE_CONTEXT + 3] = COUNTS | (forwards ? FORWARDS : DROPS),
				   [FTE_CONTEXT + 4] = forwards, [FTE_CONTEXT + 5] = 1,
				   [FTE_VALUE + MATCH_UDP_PORTS] = (uint32_t)port << 16,
				   [FTE_LIST] = forwards ? 1 << 24 | next->number : 0},
				  4 * FTE_LIST + 8 * (forwards + 1)};

	command.words[FTE_LIST + 2 * forwards] = counter.number;
	return command;
}

static struct object
new_counter(void)
{
	return create((struct command){{0x939 << 16}, 16});
}

/* The packets since the last call. */
static uint32_t
take_count(struct object counter)
{
	const struct command in =
		in_wire_order((struct command){{0x93b << 16, [6] = 1U << 31, counter.number}, 32});
	uint32_t out[8];

	assert_int_equal(mlx5dv_devx_obj_query(counter.handle, in.words, in.size, out, sizeof(out)),
			 0);
	assert_int_equal(be32toh(out[7]), be32toh(out[5]) * PROBE_SIZE);
	return be32toh(out[5]);
}

union match {
	struct mlx5dv_flow_match_parameters parameters;
	uint8_t room[sizeof(struct mlx5dv_flow_match_parameters) + MATCH_WORDS * sizeof(uint32_t)];
};

static union match
udp_match(uint8_t protocol, uint16_t port, uint8_t bth_opcode)
{
	const uint32_t words[MATCH_WORDS] = {[MATCH_IP_PROTOCOL] =
						     htobe32((uint32_t)protocol << 24),
					     [MATCH_UDP_PORTS] = htobe32((uint32_t)port << 16),
					     [MATCH_BTH_OPCODE] = htobe32(bth_opcode)};
	union match match = {.parameters.match_sz = sizeof(words)};

	memcpy(match.room + sizeof(match.parameters), words, sizeof(words));
	return match;
}

static struct mlx5dv_flow_matcher *
new_matcher(uint16_t priority, uint16_t port_mask, uint8_t bth_opcode_mask)
{
	union match mask = udp_match(UINT8_MAX, port_mask, bth_opcode_mask);
	struct mlx5dv_flow_matcher_attr attributes = {.priority = priority,
						      .match_criteria_enable = OUTER_AND_MISC,
						      .match_mask = &mask.parameters};
	struct mlx5dv_flow_matcher *matcher =
		mlx5dv_create_flow_matcher(probe.context, &attributes);

	assert_non_null(matcher);
	return matcher;
}

static struct ibv_flow *
try_flow(struct mlx5dv_flow_matcher *matcher, uint16_t port, size_t count,
	 struct mlx5dv_flow_action_attr *actions)
{
	union match value = udp_match(17, port, 0);

	return mlx5dv_create_flow(matcher, &value.parameters, count, actions);
}

#define ACTIONS(...)                                              \
	COUNT(((struct mlx5dv_flow_action_attr[]){__VA_ARGS__})), \
		((struct mlx5dv_flow_action_attr[]){__VA_ARGS__})
#define ACTION(name, ...)                                      \
	{                                                      \
		.type = MLX5DV_FLOW_ACTION_##name, __VA_ARGS__ \
	}
#define TO_QUEUE(index) ACTION(DEST_IBV_QP, .qp = probe.queues[index])

static void
a_matcher_marks_counts_and_drops(void **state)
{
	struct mlx5dv_flow_matcher *exact = new_matcher(1, UINT16_MAX, 0);
	const struct object counter = new_counter();
	struct ibv_flow *flows[] = {
		try_flow(exact, 1, ACTIONS(TO_QUEUE(1), ACTION(TAG, .tag_value = 0xabcdef))),
		try_flow(exact, 2,
			 ACTIONS(ACTION(DROP), ACTION(COUNTERS_DEVX, .obj = counter.handle))),
		try_flow(exact, 3, ACTIONS(ACTION(DEFAULT_MISS))),
	};

	(void)state;
	assert_non_null(try_flow(new_matcher(2, 0, 0), 0, ACTIONS(TO_QUEUE(0))));
	assert_int_equal(probe_send(1), QUEUE(1));
	assert_int_equal(probe.tag, 0xabcdef);
	assert_int_equal(probe_send(2) | probe_send(2) | probe_send(3), 0);
	assert_int_equal(take_count(counter), 2);
	assert_int_equal(take_count(counter), 0);
	assert_int_equal(probe_send(4), QUEUE(0));
	assert_int_equal(mlx5dv_destroy_flow_matcher(exact), EBUSY);
	for (size_t i = 0; i < COUNT(flows); i++) {
		assert_non_null(flows[i]);
		assert_int_equal(ibv_destroy_flow(flows[i]), 0);
		assert_int_equal(probe_send(i + 1), QUEUE(0));
	}
	assert_int_equal(mlx5dv_destroy_flow_matcher(exact), 0);
	assert_int_equal(mlx5dv_devx_obj_destroy(counter.handle), 0);
}

static void
a_program_chains_its_own_tables(void **state)
{
	const struct object last = create(table(102, NULL)), spare = create(table(101, NULL));
	const struct object first = create(table(100, &spare));
	const struct object exact = create(group(first, 0, 3, UINT16_MAX));
	const struct object odd = create(group(first, 4, 4, 1));
	const struct object all_last = create(group(last, 0, 0, 0));
	const struct object all_spare = create(group(spare, 0, 0, 0));
	const struct object counters[] = {new_counter(), new_counter(), new_counter(),
					  new_counter()};
	const struct object seven = create(entry(first, exact, 2, 7, counters[0], &last));
	struct command change = entry(first, exact, 2, 7, counters[0], &spare);
	uint32_t out[4];

	(void)state;
	create(entry(first, odd, 4, 1, counters[1], NULL));
	create(entry(last, all_last, 0, 0, counters[2], NULL));
	create(entry(spare, all_spare, 0, 0, counters[3], NULL));
	assert_non_null(
		try_flow(new_matcher(1, 0, 0), 0, ACTIONS(ACTION(DEST_DEVX, .obj = first.handle))));
	assert_int_equal(probe_send(7) | probe_send(9) | probe_send(11) | probe_send(8), 0);
	assert_int_equal(take_count(counters[0]), 1);
	assert_int_equal(take_count(counters[1]), 2);
	assert_int_equal(take_count(counters[2]), 1);
	assert_int_equal(take_count(counters[3]), 1);

	change.words[1] = 1;	  /* op_mod */
	change.words[6] = 1 << 2; /* the destinations */
	change = in_wire_order(change);
	assert_int_equal(
		mlx5dv_devx_obj_modify(seven.handle, change.words, change.size, out, sizeof(out)),
		0);
	assert_int_equal(probe_send(7), 0);
	assert_true(take_count(counters[2]) == 0 && take_count(counters[3]) == 1);
	assert_int_equal(mlx5dv_devx_obj_destroy(seven.handle), 0);
	assert_int_equal(probe_send(7), 0);
	assert_true(take_count(counters[1]) == 1 && take_count(counters[3]) == 0);
}

static void
a_range_of_counters_is_read_at_once(void **state)
{
	struct object first = new_counter(), second;
	struct command query = {{0x93b << 16, [6] = 4}, 32};
	uint32_t out[4 + 4 * 4];

	(void)state;
	while (first.number % 4 != 0)
		first = new_counter();
	second = new_counter();
	assert_int_equal(second.number, first.number + 1);
	assert_non_null(
		try_flow(new_matcher(1, 0, 0), 0,
			 ACTIONS(ACTION(DROP), ACTION(COUNTERS_DEVX, .obj = second.handle))));
	assert_int_equal(probe_send(1), 0);
	query.words[7] = first.number;
	query = in_wire_order(query);
	assert_int_equal(
		mlx5dv_devx_obj_query(first.handle, query.words, query.size, out, sizeof(out)), 0);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(be32toh(out[4 + 4 * i + 1]), i == 1);
	assert_int_not_equal(
		mlx5dv_devx_obj_query(first.handle, query.words, query.size, out, sizeof(out) - 4),
		0);
}

/* It matches all, and leads to a TIR or a table. */
static struct command
only_entry(struct object in, uint8_t type, uint32_t number)
{
	return (struct command){{0x936 << 16, [TABLE_ID] = in.number,
				 [FTE_CONTEXT + 1] = create(group(in, 0, 0, 0)).number,
				 [FTE_CONTEXT + 3] = FORWARDS,
				 [FTE_CONTEXT + 4] = 1, [FTE_LIST] = (uint32_t)type << 24 | number},
				4 * FTE_LIST + 8};
}

static struct object
table_for_port(uint16_t port)
{
	const struct object own = create(table(100, NULL));

	assert_non_null(try_flow(new_matcher(1, UINT16_MAX, 0), port,
				 ACTIONS(ACTION(DEST_DEVX, .obj = own.handle))));
	return own;
}

static void
devx_reaches_the_queues_of_verbs(void **state)
{
	struct mlx5dv_qp qp = {.comp_mask = MLX5DV_QP_MASK_RAW_QP_HANDLES};
	struct ibv_wq *wq = ibv_create_wq(
		probe.context, &(struct ibv_wq_init_attr){.max_wr = 1,
							  .max_sge = 1,
							  .pd = probe.queues[0]->pd,
							  .cq = probe.queues[0]->recv_cq});
	struct object rqt;

	(void)state;
	assert_int_equal(
		mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {probe.queues[2], &qp}}, MLX5DV_OBJ_QP),
		0);
	create(only_entry(table_for_port(1), TO_TIR, qp.tirn));
	assert_int_equal(probe_send(1), QUEUE(2));

	assert_non_null(wq);
	rqt = create((struct command){{0x916 << 16, [13] = 1, [14] = 1, [68] = wq->wq_num}, 276});
	assert_int_equal(mlx5dv_devx_obj_destroy(rqt.handle), 0);
	assert_int_equal(ibv_destroy_wq(wq), 0);
}

static void
an_anchor_leads_back_to_the_kernel(void **state)
{
	struct mlx5dv_steering_anchor *anchor = mlx5dv_create_steering_anchor(
		probe.context, &(struct mlx5dv_steering_anchor_attr){.priority = 3});
	struct command back;

	(void)state;
	assert_non_null(anchor);
	back = only_entry(table_for_port(1), TO_TABLE, anchor->id);
	assert_int_equal(try_create(back).status, BAD_PARAM);
	back.words[6] = 1U << 31; /* ignore_flow_level */
	create(back);
	assert_non_null(try_flow(new_matcher(2, 0, 0), 0, ACTIONS(TO_QUEUE(0))));
	assert_non_null(try_flow(new_matcher(4, 0, 0), 0, ACTIONS(TO_QUEUE(1))));
	assert_int_equal(probe_send(1), QUEUE(1));
	assert_int_equal(probe_send(2), QUEUE(0));
	assert_int_equal(mlx5dv_destroy_steering_anchor(anchor), 0);
	assert_int_equal(probe_send(1), 0);
}

static struct ibv_flow_action *
rewrite_with(uint64_t step)
{
	struct ibv_flow_action *action;

	step = htobe64(step);
	action = mlx5dv_create_flow_action_modify_header(probe.context, sizeof(step), &step,
							 MLX5DV_FLOW_TABLE_TYPE_NIC_RX);
	assert_non_null(action);
	return action;
}

static void
later_tables_see_a_rewritten_frame(void **state)
{
	const struct object own = create(table(100, NULL)), counter = new_counter();
	struct ibv_flow_action *action = rewrite_with(SET_UDP_SPORT | 7);
	struct mlx5dv_flow_matcher *matcher = new_matcher(1, UINT16_MAX, 0);
	struct ibv_flow *flow = try_flow(matcher, 1,
					 ACTIONS(ACTION(IBV_FLOW_ACTION, .action = action),
						 ACTION(DEST_DEVX, .obj = own.handle)));

	(void)state;
	assert_non_null(flow);
	create(entry(own, create(group(own, 0, 0, UINT16_MAX)), 0, 7, counter, NULL));
	assert_int_equal(probe_send(1) | probe_send(7), 0);
	assert_int_equal(take_count(counter), 1);
	assert_null(try_flow(matcher, 1, ACTIONS(TO_QUEUE(0))));
	assert_int_equal(errno, EEXIST);
	assert_int_equal(ibv_destroy_flow_action(action), EBUSY);
	assert_int_equal(ibv_destroy_flow(flow), 0);
	assert_int_equal(ibv_destroy_flow_action(action), 0);
}

static void
counters_come_in_bulks(void **state)
{
	const struct object bulk = create((struct command){{0x939 << 16, [3] = 1}, 16});
	const struct object own = table_for_port(1), all = create(group(own, 0, 0, 0));
	struct object last = {bulk.handle, bulk.number + 127, 0};

	(void)state;
	assert_int_equal(try_create((struct command){{0x939 << 16, [3] = 3}, 16}).status,
			 BAD_PARAM);
	assert_int_equal(try_create(entry(own, all, 0, 0,
					  (struct object){.number = bulk.number + 128}, NULL))
				 .status,
			 BAD_RESOURCE);
	create(entry(own, all, 0, 0, last, NULL));
	assert_int_equal(probe_send(1), 0);
	assert_true(take_count(bulk) == 0 && take_count(last) == 1);
	assert_int_not_equal(mlx5dv_devx_obj_destroy(bulk.handle), 0);
}

#define ERROR_OF(flow) ((flow) == NULL ? errno : 0)

static void
bad_flows_are_refused(void **state)
{
	struct mlx5dv_flow_matcher *matcher = new_matcher(5, 0xff, 0);
	const struct object low = create(table(11, NULL)), counter = new_counter();
	uint64_t rewrite = htobe64(SET_UDP_SPORT), many[17] = {0};

	(void)state;
	assert_int_equal(ERROR_OF(try_flow(matcher, 0x100, ACTIONS(TO_QUEUE(0)))), EINVAL);
	assert_int_equal(
		ERROR_OF(try_flow(matcher, 1, ACTIONS(ACTION(DEST_DEVX, .obj = counter.handle)))),
		EINVAL);
	/* Priority 5 has level 11 too. */
	assert_int_equal(
		ERROR_OF(try_flow(matcher, 1, ACTIONS(ACTION(DEST_DEVX, .obj = low.handle)))),
		EINVAL);
	assert_int_equal(ERROR_OF(try_flow(new_matcher(16, 0, 0), 0, ACTIONS(TO_QUEUE(0)))),
			 ENOMEM);
	assert_int_equal(ERROR_OF(try_flow(new_matcher(0, 0, 1), 0, ACTIONS(TO_QUEUE(0)))), EINVAL);
	assert_int_equal(ERROR_OF(mlx5dv_create_flow_action_modify_header(
				 probe.context, sizeof(many), many, MLX5DV_FLOW_TABLE_TYPE_NIC_RX)),
			 EOPNOTSUPP);
	rewrite ^= htobe64(UINT64_C(3) << 60); /* It adds to the port. */
	assert_int_equal(
		ERROR_OF(mlx5dv_create_flow_action_modify_header(
			probe.context, sizeof(rewrite), &rewrite, MLX5DV_FLOW_TABLE_TYPE_NIC_RX)),
		EINVAL);
	assert_int_equal(ERROR_OF(mlx5dv_create_flow_action_packet_reformat(
				 probe.context, 0, NULL,
				 MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2,
				 MLX5DV_FLOW_TABLE_TYPE_NIC_TX)),
			 EOPNOTSUPP);
	assert_int_equal(probe_send(1), 0);
}

static uint8_t
status_with(struct command command, size_t word, uint32_t value)
{
	command.words[word] = value;
	return try_create(command).status;
}

static void
bad_commands_are_refused(void **state)
{
	const struct object next = create(table(101, NULL)), own = create(table(100, NULL));
	const struct object ports = create(group(own, 0, 3, UINT16_MAX)), counter = new_counter();
	const struct command spare = group(own, 4, 7, 0);
	struct command good = entry(own, ports, 0, 7, counter, &next);
	struct object made;

	(void)state;
	assert_int_equal(try_create(table(101, &next)).status, BAD_PARAM);
	assert_int_equal(status_with(table(1, NULL), 4, 1 << 24), BAD_PARAM);  /* for sending */
	assert_int_equal(status_with(table(1, NULL), 6, 1U << 31), BAD_PARAM); /* reformat_en */
	assert_int_equal(status_with(spare, 7, 3), BAD_PARAM);
	assert_int_equal(status_with(spare, 9, 16), BAD_PARAM);
	assert_int_equal(status_with(spare, GROUP_CRITERIA + MATCH_BTH_OPCODE, 1), BAD_PARAM);
	assert_int_equal(status_with(good, TABLE_ID, next.number), BAD_PARAM);
	assert_int_equal(status_with(good, FTE_CONTEXT + 3, COUNTS | FORWARDS | DECAPS), BAD_PARAM);
	assert_int_equal(status_with(good, FTE_CONTEXT + 3, COUNTS | FORWARDS | DROPS), BAD_PARAM);
	assert_int_equal(status_with(good, FTE_CONTEXT + 3, FORWARDS), BAD_PARAM);
	assert_int_equal(status_with(good, FTE_CONTEXT + 5, 2), BAD_INPUT_LENGTH);
	assert_int_equal(status_with(good, FTE_LIST, 1 << 24 | own.number), BAD_PARAM);
	assert_int_equal(status_with(good, FTE_LIST, 2 << 24 | 0xabcdef), BAD_RESOURCE);
	assert_int_equal(status_with(good, FTE_LIST + 2, 0xabcdef), BAD_RESOURCE);

	made = create(good);
	assert_int_not_equal(mlx5dv_devx_obj_destroy(counter.handle), 0);
	assert_int_not_equal(mlx5dv_devx_obj_destroy(next.handle), 0);
	assert_int_not_equal(mlx5dv_devx_obj_destroy(ports.handle), 0);
	assert_int_equal(mlx5dv_devx_obj_destroy(made.handle), 0);
	assert_int_equal(mlx5dv_devx_obj_destroy(counter.handle), 0);
	assert_int_equal(mlx5dv_devx_obj_destroy(next.handle), 0);
	assert_int_not_equal(mlx5dv_devx_obj_destroy(own.handle), 0);
	assert_int_equal(mlx5dv_devx_obj_destroy(ports.handle), 0);
	assert_int_equal(mlx5dv_devx_obj_destroy(own.handle), 0);
}

TEST_SUITE(flow_tables)
{
	const struct CMUnitTest tests[] = {
		PROBE_TEST(a_matcher_marks_counts_and_drops),
		PROBE_TEST(a_program_chains_its_own_tables),
		PROBE_TEST(a_range_of_counters_is_read_at_once),
		PROBE_TEST(devx_reaches_the_queues_of_verbs),
		PROBE_TEST(an_anchor_leads_back_to_the_kernel),
		PROBE_TEST(later_tables_see_a_rewritten_frame),
		PROBE_TEST(counters_come_in_bulks),
		PROBE_TEST(bad_flows_are_refused),
		PROBE_TEST(bad_commands_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
