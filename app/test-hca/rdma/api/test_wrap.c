/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every operation from every block of the smallest send ring. Each must have its effect, and no
 * other, on the memory of both ends. An argument chooses tests by a pattern.
 */

#include <rte_malloc.h>
#include <rte_vect.h>

#include "rig.h"

#define BLOCKS 32u
#define COUNTER_LAP 0x10000u
#define MTU 1024u
/* Each request of a burst has a slot of its own in both memories. */
#define SLOT_SIZE 2048u
#define MAX_BURST 5u
#define MEMORY_SIZE ((size_t)MAX_BURST * SLOT_SIZE)
/* Buffers lie this far apart, so that a driver that joined them would send wrong bytes. */
#define GAP 3u
#define PIECE 40u
#define MAX_TRIALS 256u

struct shape {
	uint32_t inlined;
	uint32_t segments, segment_size;
	uint32_t buffers, buffer_size;
	uint32_t more; /* like requests in the same burst */
};

struct trial {
	enum rte_pmd_hca_op op;
	struct shape shape;
	enum rte_pmd_hca_window_type window_type;
	uint32_t zero_based;
	struct rte_pmd_hca_region *window;
	uint32_t done; /* a bit for each block that it has started at */
};

static struct {
	enum rte_pmd_hca_transport transport;
	bool lossy;
	struct rig_pair pair;
	struct rte_pmd_hca_srq *near_srq; /* through which XRC reaches the near end's keys */
	struct rig_pair probe;		  /* of UC, which survives a closed window */
	uint8_t *memory[2];
	uint8_t expected[2][MEMORY_SIZE];
	struct rte_pmd_hca_region *exposed;
	uint32_t producer; /* in blocks, as the ring's WQEs add up */
	uint64_t id;
	struct trial trials[MAX_TRIALS];
	unsigned int trial_count;
} scene;

static uint64_t
noise(void)
{
	uint64_t value;

	rig_noise(&value, sizeof(value));
	return value;
}

static void
scramble(int side, size_t offset, size_t length)
{
	rig_noise(scene.memory[side] + offset, length);
	memcpy(scene.expected[side] + offset, scene.memory[side] + offset, length);
}

static void
check_memory(void)
{
	for (int side = NEAR; side <= FAR; side++)
		if (memcmp(scene.memory[side], scene.expected[side], MEMORY_SIZE) != 0)
			assert_memory_equal(scene.memory[side], scene.expected[side], MEMORY_SIZE);
	rig_check_guard(&scene.pair.near);
}

static void
step_over_wqe(void)
{
	const uint8_t *control =
		scene.pair.near.ring + (size_t)(scene.producer % BLOCKS) * RIG_BLOCK_SIZE;

	assert_int_equal(control[1] << 8 | control[2], scene.producer % COUNTER_LAP);
	scene.producer += (control[7] + 3u) / 4;
}

/* Posts a burst at the near end, and waits for it. */
static void
execute(struct rte_pmd_hca_request *requests, uint16_t count)
{
	for (unsigned int i = 0; i < count; i++) {
		requests[i] = rig_addressed(&scene.pair, requests[i]);
		requests[i].id = ++scene.id;
	}
	requests[count - 1].flags |= RTE_PMD_HCA_COMPLETE;
	if (rte_pmd_hca_qp_post(scene.pair.near.qp, requests, count) != count)
		fail_msg("op %u: %s", requests->op, rte_pmd_hca_qp_refusal(scene.pair.near.qp));
	for (int i = 0; i < count + (requests->op == RTE_PMD_HCA_READ_INVALIDATE); i++)
		step_over_wqe();
	rig_expect_completion(scene.pair.near.qp, scene.id, RTE_PMD_HCA_SUCCESS);
	/*
	 * An unreliable request completes before it arrives, so the adapter must finish its work.
	 */
	rig_settle();
}

static void
execute_on(struct rte_pmd_hca_qp *qp, struct rte_pmd_hca_request request)
{
	request.flags = RTE_PMD_HCA_COMPLETE;
	request.srq_number = scene.near_srq != NULL ? rte_pmd_hca_srq_number(scene.near_srq) : 0;
	rig_post(qp, request);
	rig_expect_completion(qp, request.id, RTE_PMD_HCA_SUCCESS);
	rig_settle();
}

static size_t
buffer_offset(const struct shape *shape, size_t slot, size_t n)
{
	return slot * SLOT_SIZE + n * (shape->buffer_size + GAP);
}

static void
lay_buffers(const struct shape *shape, int side, size_t slot, struct rte_pmd_hca_buffer *buffers)
{
	for (unsigned int i = 0; i < shape->buffers; i++)
		buffers[i] = (struct rte_pmd_hca_buffer){.addr = scene.memory[side] +
								 buffer_offset(shape, slot, i),
							 .length = shape->buffer_size};
}

static void
expect_in_buffers(const struct shape *shape, size_t slot, const uint8_t *bytes)
{
	for (size_t i = 0; i < shape->buffers; i++)
		memcpy(scene.expected[NEAR] + buffer_offset(shape, slot, i),
		       bytes + i * shape->buffer_size, shape->buffer_size);
}

static uint32_t
length_of(const struct shape *shape)
{
	return shape->inlined + shape->segments * shape->segment_size +
	       shape->buffers * shape->buffer_size;
}

static struct rte_pmd_hca_request
aimed(enum rte_pmd_hca_op op, size_t offset)
{
	return (struct rte_pmd_hca_request){.op = op,
					    .remote_address = (uintptr_t)scene.memory[FAR] + offset,
					    .key = rte_pmd_hca_region_key(scene.exposed)};
}

/* Windows. One that a send invalidates lies at the far end, and the others at the near end. */

static int
window_side(const struct trial *trial)
{
	return trial->op == RTE_PMD_HCA_SEND_INVALIDATE ? FAR : NEAR;
}

static uint64_t
window_start(const struct trial *trial)
{
	return trial->zero_based || trial->window_type == RTE_PMD_HCA_WINDOW_LIST
		       ? 0
		       : (uintptr_t)scene.memory[window_side(trial)];
}

static void
bind_window(const struct trial *trial, const struct shape *shape)
{
	struct rte_pmd_hca_buffer buffers[RTE_PMD_HCA_MAX_LIST];
	struct rte_pmd_hca_request request = {
		.op = RTE_PMD_HCA_BIND,
		.window = trial->window,
		.rights = PEER_RIGHTS | RTE_PMD_HCA_LOCAL_WRITE | trial->zero_based,
		.buffers = buffers,
		.buffer_count = (uint16_t)shape->buffers,
	};

	lay_buffers(shape, window_side(trial), 0, buffers);
	if (window_side(trial) == NEAR)
		execute(&request, 1);
	else
		execute_on(scene.pair.far.qp, request);
}

static void
invalidate_window(const struct trial *trial)
{
	execute(&(struct rte_pmd_hca_request){.op = RTE_PMD_HCA_INVALIDATE,
					      .key = rte_pmd_hca_region_key(trial->window)},
		1);
}

static void
write_through(struct rte_pmd_hca_qp *qp, const struct trial *trial, uint32_t key,
	      const uint8_t *bytes, uint32_t length)
{
	execute_on(qp, (struct rte_pmd_hca_request){.op = RTE_PMD_HCA_WRITE,
						    .key = key,
						    .remote_address = window_start(trial),
						    .inline_data = bytes,
						    .inline_length = length});
}

static void
expect_open(const struct trial *trial)
{
	/*
	 * A write through the probe pair must succeed too, or its failure later would prove
	 * nothing. A type 2 window refuses other queue pairs, and a lossy cable could lose the
	 * write.
	 */
	const bool by_probe = trial->window_type != RTE_PMD_HCA_WINDOW_2 && !scene.lossy;
	uint8_t bytes[RTE_PMD_HCA_MAX_LIST * PIECE];

	for (int probing = 0; probing <= by_probe; probing++) {
		rig_noise(bytes, sizeof(bytes));
		write_through((probing ? &scene.probe : &scene.pair)->far.qp, trial,
			      rte_pmd_hca_region_key(trial->window), bytes,
			      length_of(&trial->shape));
		expect_in_buffers(&trial->shape, 0, bytes);
		check_memory();
	}
}

/* A type 2 window always refuses the probe. The next bind proves it closed, by succeeding. */
static void
expect_closed(const struct trial *trial, uint32_t key)
{
	const uint64_t bytes = noise();

	write_through(window_side(trial) == NEAR ? scene.probe.far.qp : scene.probe.near.qp, trial,
		      key, (const uint8_t *)&bytes, sizeof(bytes));
	check_memory();
}

/* A trial that invalidates a window needs it bound beforehand, and binds it again afterwards. */
static void
prepare_window(const struct trial *trial)
{
	if (trial->window != NULL && (trial->op != RTE_PMD_HCA_BIND || trial->shape.buffers == 0))
		bind_window(trial, &(struct shape){.buffers = 1, .buffer_size = PIECE});
}

static void
try_bind(const struct trial *trial)
{
	const uint32_t old_key = rte_pmd_hca_region_key(trial->window);

	bind_window(trial, &trial->shape);
	expect_closed(trial, old_key);
	if (trial->shape.buffers == 0) {
		expect_closed(trial, rte_pmd_hca_region_key(trial->window));
		return;
	}
	expect_open(trial);
	if (trial->window_type == RTE_PMD_HCA_WINDOW_2)
		invalidate_window(trial);
}

/* Spreads the bytes over the inline data, the mbuf and the buffers. */
static void
load(struct rte_pmd_hca_request *request, const struct shape *shape, size_t slot,
     const uint8_t *bytes, struct rte_pmd_hca_buffer *buffers)
{
	const size_t in_mbuf = (size_t)shape->segments * shape->segment_size;

	request->inline_data = bytes;
	request->inline_length = shape->inlined;
	if (shape->segments != 0)
		request->mbuf =
			rig_mbuf(rig.pool, bytes + shape->inlined, in_mbuf, shape->segment_size);
	lay_buffers(shape, NEAR, slot, buffers);
	request->buffers = buffers;
	request->buffer_count = (uint16_t)shape->buffers;
	expect_in_buffers(shape, slot, bytes + shape->inlined + in_mbuf);
	memcpy(scene.memory[NEAR] + slot * SLOT_SIZE, scene.expected[NEAR] + slot * SLOT_SIZE,
	       SLOT_SIZE);
}

static bool
is_write(enum rte_pmd_hca_op op)
{
	return op == RTE_PMD_HCA_WRITE || op == RTE_PMD_HCA_WRITE_IMMEDIATE;
}

static void
expect_message(const struct rte_pmd_hca_request *request, const uint8_t *bytes, uint32_t length)
{
	const struct rte_pmd_hca_message message = rig_far_message(&scene.pair);

	assert_int_equal(message.status, RTE_PMD_HCA_SUCCESS);
	assert_int_equal(message.op, request->op);
	assert_int_equal(message.length, length);
	assert_int_equal(message.solicited, (request->flags & RTE_PMD_HCA_SOLICITED) != 0);
	if (request->op == RTE_PMD_HCA_SEND_INVALIDATE)
		assert_int_equal(message.immediate, request->key);
	else if (request->op != RTE_PMD_HCA_SEND)
		assert_int_equal(message.immediate, request->immediate);
	if (!is_write(request->op))
		rig_expect_bytes(message.mbuf, bytes, length);
	rte_pktmbuf_free(message.mbuf);
}

static void
try_send_or_write(const struct trial *trial)
{
	struct rte_pmd_hca_buffer buffers[MAX_BURST][RTE_PMD_HCA_MAX_BUFFERS];
	struct rte_pmd_hca_request requests[MAX_BURST] = {0};
	const uint32_t length = length_of(&trial->shape);
	const uint16_t count = 1 + trial->shape.more;
	uint8_t bytes[MAX_BURST][SLOT_SIZE];

	for (size_t i = 0; i < count; i++) {
		rig_noise(bytes[i], length);
		requests[i] = aimed(trial->op, i * SLOT_SIZE);
		requests[i].immediate = (uint32_t)noise();
		requests[i].flags = noise() & (RTE_PMD_HCA_SOLICITED | RTE_PMD_HCA_FENCE);
		if (trial->window != NULL)
			requests[i].key = rte_pmd_hca_region_key(trial->window);
		load(&requests[i], &trial->shape, i, bytes[i], buffers[i]);
		if (is_write(trial->op))
			memcpy(scene.expected[FAR] + i * SLOT_SIZE, bytes[i], length);
	}
	execute(requests, count);
	for (size_t i = 0; i < count && trial->op != RTE_PMD_HCA_WRITE; i++)
		expect_message(&requests[i], bytes[i], length);
}

static void
try_read(const struct trial *trial)
{
	struct rte_pmd_hca_buffer buffers[MAX_BURST][RTE_PMD_HCA_MAX_BUFFERS];
	struct rte_pmd_hca_request requests[MAX_BURST] = {0};
	const uint16_t count = 1 + trial->shape.more;

	for (size_t i = 0; i < count; i++) {
		scramble(FAR, i * SLOT_SIZE, length_of(&trial->shape));
		lay_buffers(&trial->shape, NEAR, i, buffers[i]);
		requests[i] = aimed(trial->op, i * SLOT_SIZE);
		requests[i].buffers = buffers[i];
		requests[i].buffer_count = (uint16_t)trial->shape.buffers;
		expect_in_buffers(&trial->shape, i, scene.expected[FAR] + i * SLOT_SIZE);
	}
	if (trial->shape.buffers == 0)
		requests->key = 0;
	if (trial->window != NULL) {
		buffers[0]->addr = (void *)window_start(trial);
		buffers[0]->key = rte_pmd_hca_region_key(trial->window);
	}
	execute(requests, count);
}

static uint64_t
add_in_fields(uint64_t left, uint64_t right, uint64_t boundaries)
{
	uint64_t sum = 0, carry = 0;

	for (unsigned int bit = 0; bit < 64; bit++) {
		const uint64_t column = (left >> bit & 1) + (right >> bit & 1) + carry;

		sum |= (column & 1) << bit;
		carry = boundaries >> bit & 1 ? 0 : column >> 1;
	}
	return sum;
}

static uint64_t
after_atomic(const struct rte_pmd_hca_request *request, uint64_t old, bool matches)
{
	const uint64_t value = request->atomic.value, mask = request->atomic.mask;

	switch (request->op) {
	case RTE_PMD_HCA_FETCH_ADD:
		return old + value;
	case RTE_PMD_HCA_MASKED_FETCH_ADD:
		return add_in_fields(old, value, mask);
	case RTE_PMD_HCA_COMPARE_SWAP:
		return matches ? value : old;
	default:
		return matches ? (old & ~mask) | (value & mask) : old;
	}
}

static void
try_atomic(const struct trial *trial)
{
	const uint32_t size = trial->shape.buffer_size;
	const bool matches = noise() % 4 != 0;
	struct rte_pmd_hca_request request = aimed(trial->op, size);
	struct rte_pmd_hca_buffer buffer;
	uint64_t old = 0, result;

	scramble(FAR, size, size);
	memcpy(&old, scene.memory[FAR] + size, size);
	lay_buffers(&trial->shape, NEAR, 0, &buffer);
	request.buffers = &buffer;
	request.buffer_count = 1;
	request.atomic.value = noise();
	request.atomic.mask = noise();
	request.atomic.compare_mask = noise() | 1;
	request.atomic.compare = old ^ !matches;
	if (trial->op == RTE_PMD_HCA_MASKED_COMPARE_SWAP)
		request.atomic.compare ^= ~request.atomic.compare_mask;
	result = after_atomic(&request, old, matches);
	memcpy(scene.expected[FAR] + size, &result, size);
	result = size == sizeof(uint32_t) ? rte_cpu_to_be_32((uint32_t)old) : old;
	memcpy(scene.expected[NEAR], &result, size);
	execute(&request, 1);
}

static void
run_trial(struct trial *trial)
{
	trial->done |= 1u << scene.producer % BLOCKS;
	if (trial->op <= RTE_PMD_HCA_WRITE_IMMEDIATE)
		try_send_or_write(trial);
	else if (trial->op <= RTE_PMD_HCA_READ_INVALIDATE)
		try_read(trial);
	else if (trial->op <= RTE_PMD_HCA_MASKED_FETCH_ADD)
		try_atomic(trial);
	else if (trial->op == RTE_PMD_HCA_BIND)
		try_bind(trial);
	else
		invalidate_window(trial);
	check_memory();
	if (trial->window != NULL && trial->op != RTE_PMD_HCA_BIND)
		expect_closed(trial, rte_pmd_hca_region_key(trial->window));
	prepare_window(trial);
}

static bool
transport_has(const struct trial *trial)
{
	switch (scene.transport) {
	case RTE_PMD_HCA_UD:
		return trial->op <= RTE_PMD_HCA_SEND_IMMEDIATE && length_of(&trial->shape) <= MTU;
	case RTE_PMD_HCA_UC:
		return trial->op <= RTE_PMD_HCA_SEND_IMMEDIATE || is_write(trial->op) ||
		       trial->op >= RTE_PMD_HCA_BIND;
	case RTE_PMD_HCA_XRC:
		return trial->op != RTE_PMD_HCA_MASKED_COMPARE_SWAP &&
		       trial->op != RTE_PMD_HCA_MASKED_FETCH_ADD &&
		       trial->window_type != RTE_PMD_HCA_WINDOW_2;
	default:
		return true;
	}
}

static void
add_with_window(enum rte_pmd_hca_op op, struct shape shape, enum rte_pmd_hca_window_type type,
		uint32_t zero_based)
{
	struct trial trial = {op, shape, type, zero_based, NULL, 0};

	if (!transport_has(&trial))
		return;
	if (type != 0)
		trial.window = rig_window(rig.ports[window_side(&trial)], type);
	prepare_window(&trial);
	assert_true(scene.trial_count < MAX_TRIALS);
	scene.trials[scene.trial_count++] = trial;
}

static void
add(enum rte_pmd_hca_op op, struct shape shape)
{
	add_with_window(op, shape, 0, 0);
}

static struct shape
in_buffers(uint32_t count, uint32_t size)
{
	return (struct shape){.buffers = count, .buffer_size = size};
}

static void
add_data_trials(const struct shape *shape)
{
	add(RTE_PMD_HCA_SEND, *shape);
	add(RTE_PMD_HCA_SEND_IMMEDIATE, *shape);
	add(RTE_PMD_HCA_WRITE, *shape);
	add(RTE_PMD_HCA_WRITE_IMMEDIATE, *shape);
	if (shape->inlined == 0 && shape->segments == 0)
		add(RTE_PMD_HCA_READ, *shape);
}

/* Adds bursts of like requests, which the end of the ring will cut in two. */
static void
add_runs(void)
{
	static const struct shape shapes[] = {
		{.buffers = 1, .buffer_size = 64, .more = 4},
		{.segments = 1, .segment_size = 64, .more = 4},
		{.inlined = 8, .more = 4},
		{.inlined = 150, .more = 4},
		{.inlined = RTE_PMD_HCA_MAX_INLINE, .more = 1},
	};

	for (size_t i = 0; i < COUNT(shapes); i++)
		add_data_trials(&shapes[i]);
}

static void
add_windows_and_atomics(void)
{
	const struct shape piece = in_buffers(1, PIECE);

	for (enum rte_pmd_hca_op op = RTE_PMD_HCA_COMPARE_SWAP; op < RTE_PMD_HCA_BIND; op++)
		add(op, in_buffers(1, sizeof(uint64_t)));
	add(RTE_PMD_HCA_MASKED_COMPARE_SWAP, in_buffers(1, sizeof(uint32_t)));
	add(RTE_PMD_HCA_MASKED_FETCH_ADD, in_buffers(1, sizeof(uint32_t)));
	add_with_window(RTE_PMD_HCA_BIND, piece, RTE_PMD_HCA_WINDOW_1, 0);
	add_with_window(RTE_PMD_HCA_BIND, in_buffers(0, 0), RTE_PMD_HCA_WINDOW_1, 0);
	add_with_window(RTE_PMD_HCA_BIND, piece, RTE_PMD_HCA_WINDOW_2, 0);
	add_with_window(RTE_PMD_HCA_BIND, piece, RTE_PMD_HCA_WINDOW_2, RTE_PMD_HCA_ZERO_BASED);
	for (uint32_t count = 1; count <= RTE_PMD_HCA_MAX_LIST; count++)
		add_with_window(RTE_PMD_HCA_BIND, in_buffers(count, PIECE), RTE_PMD_HCA_WINDOW_LIST,
				0);
	for (int type = RTE_PMD_HCA_WINDOW_2; type <= RTE_PMD_HCA_WINDOW_LIST; type++) {
		add_with_window(RTE_PMD_HCA_INVALIDATE, piece, type, 0);
		add_with_window(RTE_PMD_HCA_READ_INVALIDATE, piece, type, 0);
		add_with_window(RTE_PMD_HCA_SEND_INVALIDATE, piece, type, 0);
		add_with_window(RTE_PMD_HCA_SEND_INVALIDATE, (struct shape){.inlined = 200}, type,
				0);
	}
}

static void
add_everything(void)
{
	/* With its 4-byte count, inline data exactly fills a DS at 12, 28, 44... bytes. */
	static const uint32_t inline_sizes[] = {1,  12, 13, 28,	 29,  44,
						45, 60, 61, 124, 500, RTE_PMD_HCA_MAX_INLINE};
	static const struct shape shapes[] = {
		{0},
		{.buffers = 1, .buffer_size = MTU},
		{.buffers = 3, .buffer_size = 500},
		{.buffers = RTE_PMD_HCA_MAX_BUFFERS, .buffer_size = 7},
		{.segments = 1, .segment_size = 1},
		{.segments = RTE_PMD_HCA_MAX_BUFFERS, .segment_size = 9},
		{.inlined = 14, .buffers = 2, .buffer_size = 33},
		{.inlined = 50, .segments = 3, .segment_size = 20, .buffers = 4, .buffer_size = 5},
		/* The largest WQE. */
		{.inlined = RTE_PMD_HCA_MAX_INLINE - 3 * 16, .buffers = 3, .buffer_size = 11},
	};

	for (size_t i = 0; i < COUNT(inline_sizes); i++)
		add_data_trials(&(struct shape){.inlined = inline_sizes[i]});
	for (size_t i = 0; i < COUNT(shapes); i++)
		add_data_trials(&shapes[i]);
	add_runs();
	add_windows_and_atomics();
}

static void
open_scene(enum rte_pmd_hca_transport transport, uint16_t simd_bits, bool lossy)
{
	memset(&scene, 0, sizeof(scene));
	scene.transport = transport;
	scene.lossy = lossy;
	assert_int_equal(rte_vect_set_max_simd_bitwidth(simd_bits), 0);
	scene.pair = rig_pair_open((struct rte_pmd_hca_qp_conf){
		.transport = transport,
		.depth = 1,
		.ack_timeout_us = lossy ? 250 : 0,
		.masked_atomics = transport == RTE_PMD_HCA_RC,
	});
	assert_int_equal(scene.pair.near.blocks, BLOCKS);
	scene.probe = rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = RTE_PMD_HCA_UC});
	if (transport == RTE_PMD_HCA_XRC)
		assert_int_equal(
			rte_pmd_hca_srq_create(rig.ports[NEAR],
					       &(struct rte_pmd_hca_receive_conf){.pool = rig.pool},
					       true, &scene.near_srq),
			0);
	for (int side = NEAR; side <= FAR; side++) {
		scene.memory[side] = rte_malloc(NULL, MEMORY_SIZE, 0);
		assert_non_null(scene.memory[side]);
		scramble(side, 0, MEMORY_SIZE);
	}
	scene.exposed = rig_expose(rig.ports[FAR], scene.memory[FAR], MEMORY_SIZE, PEER_RIGHTS);
}

static void
close_scene(void)
{
	rig_expect_quiet(&scene.pair);
	rig_pair_close(&scene.pair);
	rig_pair_close(&scene.probe);
	assert_int_equal(rte_pmd_hca_srq_destroy(scene.near_srq), 0);
	assert_int_equal(rte_pmd_hca_region_destroy(scene.exposed), 0);
	for (unsigned int i = 0; i < scene.trial_count; i++)
		assert_int_equal(rte_pmd_hca_region_destroy(scene.trials[i].window), 0);
	rte_free(scene.memory[NEAR]);
	rte_free(scene.memory[FAR]);
}

static void
skip_block(void)
{
	run_trial(&(struct trial){.op = RTE_PMD_HCA_SEND});
}

static void
try_from_every_block(void)
{
	for (unsigned int left = scene.trial_count * BLOCKS; left != 0;) {
		const unsigned int before = left;

		for (unsigned int i = 0; i < scene.trial_count; i++) {
			if (scene.trials[i].done >> scene.producer % BLOCKS & 1)
				continue;
			run_trial(&scene.trials[i]);
			left--;
		}
		if (left == before)
			skip_block();
	}
}

static void
sweep(enum rte_pmd_hca_transport transport, uint16_t simd_bits, bool lossy)
{
	const long faults = rig_count("faults");

	open_scene(transport, simd_bits, lossy);
	add_everything();
	if (lossy)
		rig_fault("lose,rate=20,count=0");
	try_from_every_block();
	assert_int_equal(rig_count("faults") > faults, lossy);
	close_scene();
}

#define SWEEP(name, transport, simd_bits, lossy)                  \
	static void name(void **state __rte_unused)               \
	{                                                         \
		sweep(RTE_PMD_HCA_##transport, simd_bits, lossy); \
	}

/* UD and XRC have only the general path. */
SWEEP(test_rc, RC, RTE_VECT_SIMD_128, false)
SWEEP(test_rc_general_path, RC, RTE_VECT_SIMD_DISABLED, false)
SWEEP(test_uc, UC, RTE_VECT_SIMD_128, false)
SWEEP(test_uc_general_path, UC, RTE_VECT_SIMD_DISABLED, false)
SWEEP(test_ud, UD, RTE_VECT_SIMD_128, false)
SWEEP(test_xrc, XRC, RTE_VECT_SIMD_128, false)
SWEEP(test_rc_under_loss, RC, RTE_VECT_SIMD_128, true)
SWEEP(test_xrc_under_loss, XRC, RTE_VECT_SIMD_128, true)

static void
approach_counter_wrap(void)
{
	static const uint8_t bytes[RTE_PMD_HCA_MAX_INLINE];
	struct rte_pmd_hca_request requests[2];

	memset(scene.expected[FAR], 0, sizeof(bytes));
	while (scene.producer % COUNTER_LAP < COUNTER_LAP - BLOCKS) {
		requests[0] = aimed(RTE_PMD_HCA_WRITE, 0);
		requests[0].inline_data = bytes;
		requests[0].inline_length = sizeof(bytes);
		requests[1] = requests[0];
		execute(requests, COUNT(requests));
	}
	while (scene.producer % COUNTER_LAP != COUNTER_LAP - 1)
		skip_block();
}

/* The adapter's WQEBB counter has 16 bits and the driver's has 32. Both wrap in this test. */
static void
test_across_the_counters_wrap(void **state __rte_unused)
{
	static const uint16_t paths[] = {RTE_VECT_SIMD_128, RTE_VECT_SIMD_DISABLED};

	for (size_t path = 0; path < COUNT(paths); path++) {
		open_scene(RTE_PMD_HCA_RC, paths[path], false);
		add(RTE_PMD_HCA_SEND, (struct shape){.segments = 1, .segment_size = 9, .more = 4});
		add(RTE_PMD_HCA_READ, (struct shape){.buffers = 1, .buffer_size = 9, .more = 4});
		add(RTE_PMD_HCA_WRITE, (struct shape){.inlined = 150, .more = 4});
		add_with_window(RTE_PMD_HCA_BIND, in_buffers(1, PIECE), RTE_PMD_HCA_WINDOW_2, 0);
		add_with_window(RTE_PMD_HCA_READ_INVALIDATE, in_buffers(1, PIECE),
				RTE_PMD_HCA_WINDOW_LIST, 0);
		for (unsigned int i = 0; i < scene.trial_count; i++) {
			approach_counter_wrap();
			run_trial(&scene.trials[i]);
		}
		assert_int_equal(scene.producer / COUNTER_LAP, scene.trial_count);
		close_scene();
	}
}

TEST_SUITE(wrap)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_rc),
		RIG_TEST(test_rc_general_path),
		RIG_TEST(test_uc),
		RIG_TEST(test_uc_general_path),
		RIG_TEST(test_ud),
		RIG_TEST(test_xrc),
		RIG_TEST(test_rc_under_loss),
		RIG_TEST(test_xrc_under_loss),
		RIG_TEST(test_across_the_counters_wrap),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return RIG_RUN(tests);
}
