/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A umem is memory that the kernel has pinned for DevX. CREATE_UMEM lists its pages, by the
 * addresses that firmware_host.reach() takes: in a process, those of the process.
 */

#ifndef HCA_SIM_FIRMWARE_UMEM_H
#define HCA_SIM_FIRMWARE_UMEM_H

#include "device/pages.h"
#include "firmware/object.h"

struct fw_umem {
	struct fw_object object;
	struct page_list list;
	uint64_t page_offset; /* of its first byte */
};

/*
 * Finds a umem that holds `length` bytes at *offset, and makes the owner its user. The offset then
 * counts from the start of the first page. Returns NULL after refusing the command.
 */
const struct fw_umem *fw_umem_use(struct fw_command *command, struct fw_object *owner,
				  uint32_t number, uint64_t *offset, uint64_t length);

#endif /* HCA_SIM_FIRMWARE_UMEM_H */
