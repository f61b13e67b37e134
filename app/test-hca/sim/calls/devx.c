/* SPDX-License-Identifier: BSD-3-Clause */

/* DevX. Opcodes, and the offsets and widths of fields in bits, are from Linux's mlx5_ifc.h. */

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "calls.h"
#include "support/connection.h"

#define COMMAND_SIZE 512
#define NUMBER 0x48, 24
#define PATIENCE_MS 10000
#define COOKIE 0x1122334455667788

/* Where the rings and their records lie in the umem. */
#define CQ_RING 0
#define SQ_RING PAGE
#define CQ_RECORD (2 * PAGE)
#define SQ_RECORD (2 * PAGE + 64)
#define PAYLOAD (3 * PAGE)
#define LOG_RING_SIZE 4

enum opcode {
	QUERY_HCA_CAP = 0x100,
	TEARDOWN_HCA = 0x103,
	CREATE_MKEY = 0x200,
	CREATE_CQ = 0x400,
	DESTROY_CQ = 0x401,
	CREATE_DCT = 0x710,
	QUERY_VPORT_STATE = 0x750,
	ALLOC_PD = 0x800,
	ALLOC_UAR = 0x802,
	ACCESS_REG = 0x805,
	ALLOC_TRANSPORT_DOMAIN = 0x816,
	QUERY_LAG = 0x842,
	CREATE_SQ = 0x904,
	MODIFY_SQ = 0x905,
	QUERY_SQ = 0x907,
	CREATE_TIS = 0x912,
	CREATE_FLOW_TABLE = 0x930,
	CREATE_FLOW_GROUP = 0x933,
	SET_FLOW_TABLE_ENTRY = 0x936,
	ALLOC_FLOW_COUNTER = 0x939,
	QUERY_FLOW_COUNTER = 0x93b,
};

static uint8_t in[2 * COMMAND_SIZE], out[COMMAND_SIZE];

static void
put(unsigned int offset, unsigned int width, uint64_t value)
{
	for (unsigned int bit = offset + width; bit-- > offset; value >>= 1)
		in[bit / 8] = (in[bit / 8] & ~(0x80 >> bit % 8)) | (value & 1) << (7 - bit % 8);
}

static uint32_t
get(unsigned int offset, unsigned int width)
{
	uint32_t value = 0;

	for (unsigned int bit = offset; bit < offset + width; bit++)
		value = value << 1 | (out[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

static void
begin(enum opcode opcode)
{
	memset(in, 0, sizeof(in));
	memset(out, 0, sizeof(out));
	put(0, 16, opcode);
}

/* The firmware's own refusal comes with a status in the output. */
static void
say_answer(const char *name, int status)
{
	char label[100];

	say_status(name, status);
	snprintf(label, sizeof(label), "%s, status", name);
	if (status == EREMOTEIO)
		say_value(label, out[0]);
}

static struct mlx5dv_devx_obj *
create(struct ibv_context *context)
{
	return mlx5dv_devx_obj_create(context, in, sizeof(in), out, sizeof(out));
}

static void
try_create(const char *name, struct ibv_context *context)
{
	say_answer(name, create(context) != NULL ? 0 : errno);
}

static void
try_general(const char *name, struct ibv_context *context, enum opcode opcode)
{
	begin(opcode);
	say_answer(name, mlx5dv_devx_general_cmd(context, in, sizeof(in), out, sizeof(out)));
}

static void
try_query(const char *name, struct mlx5dv_devx_obj *object)
{
	say_answer(name, mlx5dv_devx_obj_query(object, in, sizeof(in), out, sizeof(out)));
}

static void
try_modify(const char *name, struct mlx5dv_devx_obj *object)
{
	say_answer(name, mlx5dv_devx_obj_modify(object, in, sizeof(in), out, sizeof(out)));
}

static uint32_t
number_of_pd(struct ibv_pd *pd)
{
	struct mlx5dv_pd dv = {0};

	mlx5dv_init_obj(&(struct mlx5dv_obj){.pd = {pd, &dv}}, MLX5DV_OBJ_PD);
	return dv.pdn;
}

static void
begin_tis(struct ibv_context *context)
{
	uint32_t domain;

	begin(ALLOC_TRANSPORT_DOMAIN);
	need("a transport domain", create(context));
	domain = get(NUMBER);
	begin(CREATE_TIS);
	put(0x228, 24, domain);
}

void
call_devx_general(const struct base *base)
{
	struct ibv_context *context = base->context, *other;
	uint32_t eqn;

	try_general("capabilities", context, QUERY_HCA_CAP);
	try_general("vport state", context, QUERY_VPORT_STATE);
	say_value("it is up", get(0x7c, 4));
	try_general("what the firmware lacks", context, QUERY_LAG);
	try_general("a register", context, ACCESS_REG);
	try_general("a teardown", context, TEARDOWN_HCA);
	try_general("an object without a handle", context, ALLOC_PD);
	begin(QUERY_HCA_CAP);
	say_status("a short input", mlx5dv_devx_general_cmd(context, in, 15, out, sizeof(out)));
	say_status("a short output", mlx5dv_devx_general_cmd(context, in, sizeof(in), out, 15));
	try_create("a query for an object", context);
	begin(ALLOC_UAR);
	try_create("a UAR for an object", context);
	begin(CREATE_DCT);
	try_create("an object that the firmware lacks", context);
	begin(ALLOC_PD);
	put(0x10, 16, 0x7777);
	try_create("another's uid, which is replaced", context);
	put(0x20, 16, 1);
	try_create("a tunnel to another function", context);
	say_status("EQ 0", mlx5dv_devx_query_eqn(context, 0, &eqn));
	say_status("EQ 1000", mlx5dv_devx_query_eqn(context, 1000, &eqn));

	other = need("a context", connection_open_device("mlx5_0"));
	begin_tis(context);
	try_create("a TIS in another context's domain", other);
	try_create("a TIS", context);
	ibv_close_device(other);
}

static void
begin_mkey(uint32_t pd, uint32_t umem, const void *start, uint64_t length)
{
	begin(CREATE_MKEY);
	put(0x94, 4, 0xd); /* local rights, and pages */
	put(0xa0, 24, 0xffffff);
	put(0xe8, 24, pd);
	put(0x100, 64, (uintptr_t)start);
	put(0x140, 64, length);
	put(0x25a, 6, 12);
	put(0x320, 32, umem);
}

void
call_devx_memory(const struct base *base)
{
	const int write = IBV_ACCESS_LOCAL_WRITE;
	struct ibv_context *context = base->context;
	struct ibv_pd *pd = need("a PD", ibv_alloc_pd(context));
	struct mlx5dv_devx_umem *umem =
		need("a umem", mlx5dv_devx_umem_reg(context, base->memory, 2 * PAGE, write));
	struct mlx5dv_devx_obj *mkey;

	say_made("an odd range", mlx5dv_devx_umem_reg(context, base->memory + 7, PAGE, write));
	say_made("no bytes", mlx5dv_devx_umem_reg(context, base->memory, 0, write));
	say_made("address 0", mlx5dv_devx_umem_reg(context, NULL, PAGE, 0));
	say_made("read-only", mlx5dv_devx_umem_reg(context, base->read_only, PAGE, 0));
	say_made("read-only, to write",
		 mlx5dv_devx_umem_reg(context, base->read_only, PAGE, write));
	say_made("remote write alone",
		 mlx5dv_devx_umem_reg(context, base->memory, PAGE, IBV_ACCESS_REMOTE_WRITE));
	say_made("atomics", mlx5dv_devx_umem_reg(context, base->memory, PAGE,
						 write | IBV_ACCESS_REMOTE_ATOMIC));
	begin_mkey(number_of_pd(pd), umem->umem_id, base->memory, 3 * PAGE);
	try_create("a key beyond its umem", context);
	begin_mkey(number_of_pd(pd), 0xfffff0, base->memory, PAGE);
	try_create("a key without a umem", context);
	begin_mkey(number_of_pd(pd), umem->umem_id, base->memory, 2 * PAGE);
	put(0x96, 2, 0);
	try_create("a key for physical addresses", context);
	put(0x96, 2, 1);
	say_made("a short command", mlx5dv_devx_obj_create(context, in, 64, out, sizeof(out)));
	mkey = need("a key in verbs' PD", create(context));
	say_status("free its PD", ibv_dealloc_pd(pd));
	say_status("free its umem", mlx5dv_devx_umem_dereg(umem));
	say_status("destroy the key", mlx5dv_devx_obj_destroy(mkey));
	say_status("free the PD", ibv_dealloc_pd(pd));
	say_status("free the umem", mlx5dv_devx_umem_dereg(umem));
}

/* A CQ and an SQ, whose frames lie in an MR that verbs made. */
struct sender {
	struct ibv_context *context;
	uint8_t *memory;
	struct ibv_mr *mr;
	struct mlx5dv_devx_uar *uar;
	struct mlx5dv_devx_obj *cq, *sq;
	uint32_t pdn, umem, eqn, cqn, sqn;
	uint16_t sent;
};

static void
begin_cq(const struct sender *sender)
{
	begin(CREATE_CQ);
	put(0xa0, 32, sender->umem);
	put(0xe3, 5, LOG_RING_SIZE);
	put(0xe8, 24, sender->uar->page_id);
	put(0x120, 32, sender->eqn);
	put(0x240, 64, CQ_RECORD);
	put(0x280, 64, CQ_RING);
	put(0x2c0, 32, sender->umem);
}

/* Makes the CQ, and leaves the command for the SQ ready. */
static void
prepare(struct sender *sender, struct ibv_pd *pd, uint8_t *memory)
{
	const int write = IBV_ACCESS_LOCAL_WRITE;
	struct ibv_context *context = pd->context;
	const struct mlx5dv_devx_umem *umem =
		need("a umem", mlx5dv_devx_umem_reg(context, memory, PAYLOAD, write));
	uint32_t tis;

	*sender = (struct sender){
		.context = context,
		.memory = memory,
		.mr = need("an MR", ibv_reg_mr(pd, memory + PAYLOAD, PAGE, 0)),
		.uar = need("a UAR", mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_NC)),
		.pdn = number_of_pd(pd),
		.umem = umem->umem_id,
	};
	memset(memory + CQ_RING, 0xff, PAGE);
	mlx5dv_devx_query_eqn(context, 0, &sender->eqn);
	begin_cq(sender);
	sender->cq = need("a CQ", create(context));
	sender->cqn = get(NUMBER);
	begin_tis(context);
	need("a TIS", create(context));
	tis = get(NUMBER);
	begin(CREATE_SQ);
	put(0x148, 24, sender->cqn);
	put(0x200, 16, 1);
	put(0x268, 24, tis);
	put(0x280, 4, 1); /* cyclic */
	put(0x2c8, 24, sender->pdn);
	put(0x2e8, 24, sender->uar->page_id);
	put(0x300, 64, SQ_RECORD);
	put(0x38c, 4, 6);
	put(0x39b, 5, LOG_RING_SIZE);
	put(0x3c0, 32, sender->umem);
	put(0x3e0, 32, sender->umem);
	put(0x400, 64, SQ_RING);
}

static void
begin_move(uint32_t sqn, uint8_t from, uint8_t to)
{
	begin(MODIFY_SQ);
	put(0x40, 4, from);
	put(NUMBER, sqn);
	put(0x108, 4, to);
}

static void
store(void *address, const void *eight_bytes)
{
	uint64_t value;

	memcpy(&value, eight_bytes, sizeof(value));
	__sync_synchronize();
	*(volatile uint64_t *)address = value;
	__sync_synchronize();
}

/* Arms the CQ, sends a frame, and waits for the event to reach the eventfd. */
static void
send_frame(const char *name, struct sender *sender, int signal)
{
	const uint32_t arm[2] = {htobe32((uint32_t)sender->sent << 28 | sender->sent),
				 htobe32(sender->cqn)};
	uint8_t *wqe = sender->memory + SQ_RING + (size_t)sender->sent * MLX5_SEND_WQE_BB;
	const struct mlx5_cqe64 *cqe = (void *)(sender->memory + CQ_RING);
	struct mlx5_wqe_data_seg pointer;
	struct mlx5_wqe_ctrl_seg control = {0};
	eventfd_t count = 0;

	((volatile uint32_t *)(sender->memory + CQ_RECORD))[1] = arm[0];
	store((uint8_t *)sender->uar->base_addr + MLX5_CQ_DOORBELL, arm);
	mlx5dv_set_ctrl_seg(&control, sender->sent, MLX5_OPCODE_SEND, 0, sender->sqn,
			    MLX5_WQE_CTRL_CQ_UPDATE, 3, 0, 0);
	mlx5dv_set_data_seg(&pointer, 60, sender->mr->lkey, (uintptr_t)sender->mr->addr);
	memcpy(wqe, &control, sizeof(control));
	memcpy(wqe + 32, &pointer, sizeof(pointer));
	__sync_synchronize();
	((volatile uint32_t *)(sender->memory + SQ_RECORD))[1] = htobe32(sender->sent + 1);
	store(sender->uar->reg_addr, wqe);
	if (poll(&(struct pollfd){.fd = signal, .events = POLLIN}, 1, PATIENCE_MS) == 1)
		eventfd_read(signal, &count);
	say_value(name, count << 8 | cqe[sender->sent++].op_own);
}

static struct mlx5dv_devx_event_channel *
subscribe(const struct sender *sender, int flags)
{
	struct mlx5dv_devx_event_channel *channel =
		need("a channel", mlx5dv_devx_create_event_channel(sender->context, flags));
	uint16_t completion = 0;

	fcntl(channel->fd, F_SETFL, O_NONBLOCK);
	mlx5dv_devx_subscribe_devx_event(channel, sender->cq, sizeof(completion), &completion,
					 COOKIE);
	return channel;
}

static void
read_event(const char *name, struct mlx5dv_devx_event_channel *channel, uint32_t cqn)
{
	uint64_t event[16] = {0};
	ssize_t size = mlx5dv_devx_get_event(channel, (void *)event, sizeof(event));

	if (size < 0)
		say_status(name, -1);
	else if (event[0] != COOKIE || (size > 8 && be64toh(event[8]) >> 32 != cqn))
		say_status(name, EBADMSG);
	else
		say_value(name, size);
}

static void
call_events(struct sender *sender)
{
	struct mlx5dv_devx_event_channel *full = subscribe(sender, 0);
	struct mlx5dv_devx_event_channel *brief =
		subscribe(sender, MLX5DV_DEVX_CREATE_EVENT_CHANNEL_FLAGS_OMIT_EV_DATA);
	const int signal = eventfd(0, 0);
	uint16_t types[17] = {9};

	say_made("a channel with an unknown flag",
		 mlx5dv_devx_create_event_channel(sender->context, 2));
	say_status("the port's events", mlx5dv_devx_subscribe_devx_event(full, NULL, 2, types, 0));
	say_status("those of a CQ",
		   mlx5dv_devx_subscribe_devx_event(full, sender->cq, 2, types, 0));
	types[0] = 0;
	say_status("completions of no CQ",
		   mlx5dv_devx_subscribe_devx_event(full, NULL, 2, types, 0));
	say_status("too many types",
		   mlx5dv_devx_subscribe_devx_event(full, sender->cq, sizeof(types), types, 0));
	say_status("a closed eventfd",
		   mlx5dv_devx_subscribe_devx_event_fd(full, 999, sender->cq, 0));
	say_status("an eventfd", mlx5dv_devx_subscribe_devx_event_fd(full, signal, sender->cq, 0));
	read_event("no event yet", full, sender->cqn);
	send_frame("first signal and CQE", sender, signal);
	send_frame("second signal and CQE", sender, signal);
	/* A command comes between, so that the event has reached every subscriber. */
	try_general("any command", sender->context, QUERY_VPORT_STATE);
	read_event("first event", full, sender->cqn);
	read_event("second event", full, sender->cqn);
	read_event("third event", full, sender->cqn);
	read_event("first brief event", brief, sender->cqn);
	read_event("second brief event", brief, sender->cqn);
	mlx5dv_devx_destroy_event_channel(full);
}

static void
call_without_privilege(uint8_t *memory)
{
	struct ibv_context *context;
	struct sender sender;

	allow_raw_packets(false);
	context = need("a context", connection_open_device("mlx5_0"));
	allow_raw_packets(true);
	prepare(&sender, need("a PD", ibv_alloc_pd(context)), memory);
	try_create("an SQ, if opened without CAP_NET_RAW", context);
	ibv_close_device(context);
}

void
call_devx_queues(const struct base *base)
{
	struct sender sender;

	prepare(&sender, base->pd, base->memory);
	sender.sq = need("an SQ", create(base->context));
	sender.sqn = get(NUMBER);
	put(0x400, 64, PAYLOAD);
	try_create("a ring beyond its umem", base->context);
	begin_cq(&sender);
	put(0x120, 32, 0xff);
	try_create("a CQ without an EQ", base->context);
	begin_move(sender.sqn + 1, 0, 1);
	try_modify("move another SQ", sender.sq);
	begin_move(sender.sqn, 1, 1);
	try_modify("move from a wrong state", sender.sq);
	begin_move(sender.sqn, 0, 1);
	try_modify("move by the CQ's handle", sender.cq);
	try_query("move by a query", sender.sq);
	try_modify("move", sender.sq);
	begin(QUERY_SQ);
	put(NUMBER, sender.sqn);
	try_modify("query by a modification", sender.sq);
	try_query("query", sender.sq);
	say_value("its state", get(0x108, 4));
	begin(DESTROY_CQ);
	put(NUMBER, sender.cqn);
	try_modify("destroy by a modification", sender.cq);
	call_events(&sender);
	call_without_privilege(base->memory + MEMORY_SIZE / 2);
}

static void
query_later(struct ibv_context *context, struct mlx5dv_devx_obj *counter)
{
	struct mlx5dv_devx_cmd_comp *channel =
		need("a channel", mlx5dv_devx_create_cmd_comp(context));
	uint64_t answer[8] = {0};

	say_status("query it later",
		   mlx5dv_devx_obj_query_async(counter, in, 32, 32, COOKIE, channel));
	poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, PATIENCE_MS);
	say_value("bytes of the answer", read(channel->fd, answer, sizeof(answer)));
	say_value("its ID", answer[0]);
	say_value("its status", answer[1]);
	mlx5dv_devx_destroy_cmd_comp(channel);
}

void
call_devx_flows(const struct base *base)
{
	struct ibv_context *context = base->context;
	struct mlx5dv_devx_obj *counter, *table, *group, *entry;
	uint32_t number, table_id;

	begin(ALLOC_FLOW_COUNTER);
	counter = need("a counter", create(context));
	number = get(0x40, 32);
	begin(QUERY_FLOW_COUNTER);
	put(0xe0, 32, number + 1);
	try_query("query another counter", counter);
	put(0xe0, 32, number);
	try_query("query a counter", counter);
	query_later(context, counter);

	begin(CREATE_FLOW_TABLE);
	put(0xc8, 8, 60);
	put(0xd8, 8, 2);
	table = need("a table", create(context));
	table_id = get(NUMBER);
	begin(CREATE_FLOW_GROUP);
	put(0xa8, 24, table_id);
	group = need("a group", create(context));
	number = get(NUMBER);
	begin(SET_FLOW_TABLE_ENTRY);
	put(0xa8, 24, table_id);
	put(0x220, 32, number);
	put(0x270, 16, 2); /* drop */
	entry = need("an entry", create(context));
	try_create("an entry in its place", context);
	try_modify("make it by a modification", entry);
	say_status("destroy a group in use", mlx5dv_devx_obj_destroy(group));
	say_status("destroy a table in use", mlx5dv_devx_obj_destroy(table));
	say_status("destroy the entry", mlx5dv_devx_obj_destroy(entry));
	try_create("a new entry", context);
}
