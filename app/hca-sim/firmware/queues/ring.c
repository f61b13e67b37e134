/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>

#include "firmware/queues/ring.h"
#include "firmware/queues/umem.h"

#define WQ_PAGE_OFFSET FIELD(0x2b, 0x5)
#define WQ_DBR_ADDR FIELD(0x80, 0x40)
#define WQ_LOG_WQ_PG_SZ FIELD(0x113, 0x5)
#define WQ_DBR_UMEM_VALID FIELD(0x120, 0x1)
#define WQ_WQ_UMEM_VALID FIELD(0x121, 0x1)
#define WQ_DBR_UMEM_ID FIELD(0x140, 0x20)
#define WQ_WQ_UMEM_ID FIELD(0x160, 0x20)
#define WQ_WQ_UMEM_OFFSET FIELD(0x180, 0x40)
#define WQ_PAS FIELD(0x600, 0)

#define LOG_OFFSET_STEPS 6
#define SMALL_PAGE (UINT64_C(1) << FUNCTION_LOG_PAGE_SIZE)

struct fw_ring_place
fw_wq_place(struct view wq)
{
	return (struct fw_ring_place){
		.pas = ifc_part(wq, WQ_PAS),
		.log_page_size = ifc_get(wq, WQ_LOG_WQ_PG_SZ),
		.page_offset = ifc_get(wq, WQ_PAGE_OFFSET),
		.umem_valid = ifc_get(wq, WQ_WQ_UMEM_VALID),
		.umem_id = ifc_get(wq, WQ_WQ_UMEM_ID),
		.umem_offset = ifc_get(wq, WQ_WQ_UMEM_OFFSET),
		.dbr_addr = ifc_get(wq, WQ_DBR_ADDR),
		.dbr_umem_valid = ifc_get(wq, WQ_DBR_UMEM_VALID),
		.dbr_umem_id = ifc_get(wq, WQ_DBR_UMEM_ID),
	};
}

static int
map_record(struct fw_command *command, struct fw_object *owner, const struct fw_ring_place *place,
	   struct fw_ring *ring)
{
	uint64_t address = place->dbr_addr;
	uint32_t length = RECORD_SIZE;

	if (place->dbr_umem_valid) {
		const struct fw_umem *umem =
			fw_umem_use(command, owner, place->dbr_umem_id, &address, length);

		if (umem == NULL)
			return -EINVAL;
		address = pages_find(&umem->list, address, &length);
	}
	if (address != 0 && address % sizeof(*ring->record) == 0 && length == RECORD_SIZE)
		ring->record = (_Atomic uint32_t *)command->function->host->reach(address, length);
	if (ring->record == NULL)
		return fw_refuse(command, FW_BAD_PARAM,
				 "the doorbell record at %#" PRIx64
				 " is not aligned, or not in the host's memory",
				 address);
	return 0;
}

/*
 * Only the ring's own 4 KiB pages are joined. Linux may name a far larger page that holds them, and
 * the rest of that need not exist.
 */
static int
join(struct fw_command *command, const struct page_list *list, uint64_t offset, size_t length,
     struct fw_ring *ring)
{
	const uint64_t start = offset - offset % SMALL_PAGE;
	struct page_list small = {0};
	bool present = true;

	if (pages_alloc(&small, pages_needed(FUNCTION_LOG_PAGE_SIZE, offset - start, length)) < 0)
		return fw_refuse(command, FW_NO_RES, "there is no room for a ring of %zu bytes",
				 length);
	for (uint32_t i = 0; i < small.count && present; i++) {
		uint32_t size = SMALL_PAGE;

		small.addresses[i] = pages_find(list, start + i * SMALL_PAGE, &size);
		present = small.addresses[i] != 0;
	}
	if (present)
		ring->joined = command->function->host->join_pages(small.addresses, small.count,
								   FUNCTION_LOG_PAGE_SIZE);
	ring->joined_length = small.count * SMALL_PAGE;
	pages_free(&small);
	if (ring->joined == NULL)
		return fw_refuse(command, FW_BAD_PARAM,
				 "a page of the ring is not in the host's memory");
	ring->bytes = ring->joined + (offset - start);
	return 0;
}

static int
map_listed(struct fw_command *command, const struct fw_ring_place *place, size_t length,
	   struct fw_ring *ring)
{
	struct page_list list = {.log_size = FUNCTION_LOG_PAGE_SIZE + place->log_page_size};
	const uint64_t offset = (uint64_t)place->page_offset << (list.log_size - LOG_OFFSET_STEPS);
	const uint64_t count = pages_needed(list.log_size, offset, length);
	int ret;

	if (count > place->pas.size / PAGE_ENTRY_SIZE)
		return fw_refuse(command, FW_BAD_INP_LEN,
				 "a ring of %zu bytes needs %" PRIu64 " pages, and %zu are listed",
				 length, count, place->pas.size / PAGE_ENTRY_SIZE);
	if (pages_alloc(&list, count) < 0)
		return fw_refuse(command, FW_NO_RES, "there is no room for a ring of %zu bytes",
				 length);
	pages_load(&list, 0, place->pas.bytes, count);
	ret = join(command, &list, offset, length, ring);
	pages_free(&list);
	return ret;
}

int
fw_ring_map(struct fw_command *command, struct fw_object *owner, const struct fw_ring_place *place,
	    size_t length, struct fw_ring *ring)
{
	uint64_t offset = place->umem_offset;
	const struct fw_umem *umem;

	*ring = (struct fw_ring){0};
	if (map_record(command, owner, place, ring) < 0)
		return -EINVAL;
	if (length == 0)
		return 0;
	if (!place->umem_valid)
		return map_listed(command, place, length, ring);
	umem = fw_umem_use(command, owner, place->umem_id, &offset, length);
	return umem != NULL ? join(command, &umem->list, offset, length, ring) : -EINVAL;
}

void
fw_ring_unmap(const struct function *function, struct fw_ring *ring)
{
	if (ring->joined != NULL)
		function->host->release_pages(ring->joined, ring->joined_length);
	*ring = (struct fw_ring){0};
}
