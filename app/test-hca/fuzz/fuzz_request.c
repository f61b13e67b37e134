/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input is an RDMA send WQE. Each transport parses it. A change of key is applied to a free
 * window and to a bound one, which must then lead only to memory that its rights allow.
 */

#include <errno.h>

#include "fuzz.h"
#include "device/rdma/request.h"

#define DOMAIN 1
#define QUEUE 7
#define REGION_SIZE 256
#define WRITING (ROCE_LOCAL_WRITE | ROCE_REMOTE_WRITE | ROCE_REMOTE_ATOMIC)

enum {
	WRITABLE,
	READ_ONLY,
	WINDOW,
	UNBINDABLE,
	FOREIGN,
	REGIONS
};

static uint8_t memory[REGIONS][REGION_SIZE];
static struct mkey regions[REGIONS];

/* Region i has the key 0x200 + 0x101 * i, and the address 0x1000 * (i + 1). */
static void
register_regions(void)
{
	for (size_t i = 0; i < REGIONS; i++) {
		regions[i] = (struct mkey){
			.kind = i == WINDOW ? MKEY_WINDOW_2 : MKEY_REGION,
			.start = memory[i],
			.length = REGION_SIZE,
			.address = 0x1000 * (i + 1),
			.domain = DOMAIN + (i == FOREIGN),
			.rights = ROCE_LOCAL_READ | (i == READ_ONLY ? 0 : ROCE_LOCAL_WRITE),
			.bindable = i != UNBINDABLE && i != WINDOW,
		};
		REQUIRE(memory_register(&regions[i]) == 0);
	}
}

static void
check_fault(int ret, const struct violation *fault)
{
	REQUIRE(ret == -EINVAL);
	REQUIRE(fault->syndrome == SYNDROME_BAD_WQE || fault->syndrome == SYNDROME_LENGTH ||
		fault->syndrome == SYNDROME_BIND);
	REQUIRE(fault->rule[0] != '\0' && strlen(fault->rule) < sizeof(fault->rule) - 1);
}

static bool
lies_in(const uint8_t *start, size_t length, const uint8_t *area, size_t size)
{
	return (uintptr_t)start >= (uintptr_t)area &&
	       (uintptr_t)start + length <= (uintptr_t)area + size;
}

static void
walk_window(enum roce_right right)
{
	const struct mkey *window = &regions[WINDOW];
	struct access access = {
		{window->address, window->length, window->key}, DOMAIN, QUEUE, right};
	bool open = !window->free && (window->rights & right) &&
		    (window->queue_number == QUEUE || window->queue_number == ANY_QUEUE);
	uint32_t piece = 0;
	struct violation fault;

	for (; access.pointer.length != 0; access.pointer.length -= piece) {
		const uint8_t *start = memory_map(&access, &piece, &fault);

		REQUIRE((start != NULL) == open);
		if (start == NULL)
			return;
		REQUIRE(piece != 0 && piece <= access.pointer.length);
		REQUIRE(lies_in(start, piece, memory[WRITABLE], REGION_SIZE) ||
			(!(right & WRITING) &&
			 lies_in(start, piece, memory[READ_ONLY], REGION_SIZE)));
		access.pointer.address += piece;
	}
	access.pointer.length = 1;
	REQUIRE(memory_map(&access, &piece, &fault) == NULL);
}

static void
check_change(const struct umr *change, bool free)
{
	struct mkey *window = &regions[WINDOW];
	struct violation fault = {0};
	int ret;

	*window = (struct mkey){
		.kind = MKEY_WINDOW_2,
		.length = REGION_SIZE,
		.domain = DOMAIN,
		.key = 0x402,
		.rights = ROCE_LOCAL_READ | ROCE_REMOTE_READ,
		.free = free,
		.queue_number = free ? ANY_QUEUE : QUEUE,
		.entries = {{regions[READ_ONLY].address, REGION_SIZE, regions[READ_ONLY].key}},
	};
	ret = umr_apply(change, DOMAIN, QUEUE, &fault);
	if (ret != 0) {
		check_fault(ret, &fault);
		REQUIRE(window->free == free && window->length == REGION_SIZE);
	}
	REQUIRE(memory_find(window->key) == window);
	for (uint32_t right = ROCE_LOCAL_READ; right <= ROCE_REMOTE_ATOMIC; right *= 2)
		walk_window(right);
}

static void
check_transport(const uint8_t *bytes, enum roce_transport transport)
{
	const size_t size = (size_t)wqe_read_control(bytes).ds * DS_SIZE;
	struct request request;
	const struct roce_request *work = &request.work;
	struct violation fault = {0};
	int ret = request_parse(bytes, transport, &request, &fault);
	uint64_t length;

	if (ret != 0) {
		check_fault(ret, &fault);
		return;
	}
	if (request.wqe.control.opcode == WQE_UMR) {
		check_change(&request.umr, true);
		check_change(&request.umr, false);
		return;
	}
	REQUIRE(work->segment_count < request.wqe.control.ds);
	REQUIRE(work->inline_length == 0 ||
		(work->operation < ROCE_OP_READ &&
		 lies_in(work->inline_data, work->inline_length, bytes, size)));
	length = work->inline_length;
	for (uint32_t i = 0; i < work->segment_count; i++)
		length += work->segments[i].length;
	REQUIRE(length == request.wqe.length && length <= MODEL_MAX_MESSAGE);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *bytes = exact_copy(DS_SIZE, data, size);
	const struct wqe_control control = wqe_read_control(bytes);

	free(bytes);
	if (regions[WRITABLE].key == 0)
		register_regions();
	bytes = exact_copy((size_t)wqebb_count(&control) * WQEBB_SIZE, data, size);
	check_transport(bytes, ROCE_RC);
	check_transport(bytes, ROCE_UC);
	check_transport(bytes, ROCE_UD);
	check_transport(bytes, ROCE_XRC);
	free(bytes);
	return 0;
}
