/* SPDX-License-Identifier: BSD-3-Clause */

/* Every access to the host's memory. No pointer outlives the call that obtained it. */

#include <string.h>

#include "roce_private.h"

static uint8_t *
map(const struct roce_qp *qp, const struct roce_access *access, uint32_t *contiguous)
{
	uint8_t *start;

	/* A range that wraps is refused here, so that the host's own check cannot overflow. */
	if (access->range.length - 1 > UINT64_MAX - access->range.address)
		return NULL;
	*contiguous = access->range.length;
	start = qp->config.host->map(qp->config.context, access, contiguous);
	return *contiguous != 0 ? start : NULL;
}

bool
roce_may_access(const struct roce_qp *qp, const struct roce_access *access)
{
	uint32_t contiguous;

	return access->range.length == 0 || map(qp, access, &contiguous) != NULL;
}

/* Copy to the range if the access asks for a right to write, and otherwise from it. */
static bool
copy_range(const struct roce_qp *qp, struct roce_access *access, uint8_t *data, uint32_t length)
{
	while (length > 0) {
		uint32_t step;
		uint8_t *memory = map(qp, access, &step);

		if (memory == NULL)
			return false;
		step = MIN(step, length);
		if (access->right & (ROCE_LOCAL_WRITE | ROCE_REMOTE_WRITE))
			memcpy(memory, data, step);
		else
			memcpy(data, memory, step);
		access->range.address += step;
		access->range.length -= step;
		data += step;
		length -= step;
	}
	return true;
}

static bool
copy_list(const struct roce_qp *qp, const struct buffers *buffers, uint32_t offset, uint8_t *data,
	  uint32_t length)
{
	for (uint32_t i = 0; i < buffers->count && length > 0; i++) {
		struct roce_access access = {buffers->segments[i], buffers->domain, buffers->right};
		uint32_t step;

		if (offset >= access.range.length) {
			offset -= access.range.length;
			continue;
		}
		access.range.address += offset;
		access.range.length -= offset;
		step = MIN(access.range.length, length);
		if (!copy_range(qp, &access, data, step))
			return false;
		offset = 0;
		data += step;
		length -= step;
	}
	return length == 0;
}

uint64_t
roce_total_length(const struct roce_segment *segments, uint32_t count)
{
	uint64_t length = 0;

	for (uint32_t i = 0; i < count; i++)
		length += segments[i].length;
	return length;
}

bool
roce_gather(const struct roce_qp *qp, const struct buffers *from, uint32_t offset, void *to,
	    uint32_t length)
{
	return copy_list(qp, from, offset, to, length);
}

bool
roce_scatter(const struct roce_qp *qp, const struct buffers *to, uint32_t offset, const void *from,
	     uint32_t length)
{
	return copy_list(qp, to, offset, (void *)from, length);
}

bool
roce_read_range(const struct roce_qp *qp, struct roce_access *from, void *to, uint32_t length)
{
	return copy_range(qp, from, to, length);
}

bool
roce_write_range(const struct roce_qp *qp, struct roce_access *to, const void *from,
		 uint32_t length)
{
	return copy_range(qp, to, (void *)from, length);
}

static uint64_t
atomic_result(uint32_t traits, struct roce_operands with, uint64_t old)
{
	if (traits & ROCE_IS_ADDITION) {
		uint64_t boundary = traits & ROCE_HAS_MASKS ? with.swap_mask : 0;

		/*
		 * A masked add must not carry out of a boundary bit. So those bits are cleared for
		 * the sum, and then added in with XOR.
		 */
		return ((old & ~boundary) + (with.swap & ~boundary)) ^
		       ((old ^ with.swap) & boundary);
	}
	if (!(traits & ROCE_HAS_MASKS))
		with.swap_mask = with.compare_mask = UINT64_MAX;
	if (traits & ROCE_IS_32_BIT)
		with.compare_mask &= UINT32_MAX;
	if ((old ^ with.compare) & with.compare_mask)
		return old;
	return (old & ~with.swap_mask) | (with.swap & with.swap_mask);
}

/* The CPU's atomic instructions make the operation atomic for other QPs and for the program. */
bool
roce_execute_atomic(const struct roce_qp *qp, const struct roce_packet *packet, uint32_t domain,
		    uint64_t *original)
{
	uint32_t traits = roce_opcode_traits(packet->opcode);
	uint32_t size = atomic_size(traits), contiguous;
	struct roce_access access = {
		{packet->address, size, packet->rkey}, domain, ROCE_REMOTE_ATOMIC};
	void *target = map(qp, &access, &contiguous);
	uint64_t guess;

	if (target == NULL || contiguous < size || (uintptr_t)target % size != 0)
		return false;
	*original = 0;
	do {
		uint64_t result;

		guess = *original;
		result = atomic_result(traits, packet->operands, guess);
		if (size == sizeof(uint32_t))
			*original = __sync_val_compare_and_swap((uint32_t *)target, (uint32_t)guess,
								(uint32_t)result);
		else
			*original = __sync_val_compare_and_swap((uint64_t *)target, guess, result);
	} while (*original != guess);
	return true;
}
