/* SPDX-License-Identifier: BSD-3-Clause */

/* How a command tells where a ring and its doorbell record lie: by addresses, or in umems. */

#ifndef HCA_SIM_FIRMWARE_RING_H
#define HCA_SIM_FIRMWARE_RING_H

#include "firmware/object.h"

/* A record has two words: an RQ's and an SQ's index, or a CQ's index and its request to arm. */
#define RECORD_SIZE 8

/* The fields of a command, as they stand in it. */
struct fw_ring_place {
	struct view pas;
	uint32_t log_page_size; /* less FUNCTION_LOG_PAGE_SIZE */
	uint32_t page_offset;	/* in 64ths of a page */

	bool umem_valid; /* These three replace those above. */
	uint32_t umem_id;
	uint64_t umem_offset;

	uint64_t dbr_addr; /* an offset, if the record is in a umem */
	bool dbr_umem_valid;
	uint32_t dbr_umem_id;
};

struct fw_ring {
	uint8_t *bytes;
	_Atomic uint32_t *record; /* the first word */
	uint8_t *joined;
	size_t joined_length;
};

/* Reads a `wq` context, with the page list that follows it. */
struct fw_ring_place fw_wq_place(struct view wq);

/*
 * Maps the record and `length` bytes of ring, which may be 0. The owner becomes a user of the
 * umems. Returns 0, or refuses the command.
 */
int fw_ring_map(struct fw_command *command, struct fw_object *owner,
		const struct fw_ring_place *place, size_t length, struct fw_ring *ring);

/* It does nothing to a zeroed ring. */
void fw_ring_unmap(const struct function *function, struct fw_ring *ring);

#endif /* HCA_SIM_FIRMWARE_RING_H */
