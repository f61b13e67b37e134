/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * UMR (user-mode memory registration) WQEs. A program's bind a memory window, give it a list, or
 * invalidate it. The kernel's also give a key its pages, which is how Linux registers memory.
 */

#ifndef HCA_SIM_UMR_H
#define HCA_SIM_UMR_H

#include "device/queues/wqe.h"

/* A UMR WQE, decoded. Only the fields in the mask count. */
struct umr {
	uint64_t mask;
	uint32_t key;
	uint8_t flags;

	bool free, remote_invalidate;
	uint8_t tag, log_page_size;
	uint32_t rights, domain, queue_number;
	uint64_t address, length;

	/* New entries for the key's list, which lie in the WQE or behind a pointer. */
	uint64_t list_offset; /* in bytes, like the size */
	uint32_t list_size;
	struct pointer list_pointer;
	uint8_t inline_list[WINDOW_ENTRIES * DS_SIZE];
};

/* Each returns 0, or -EINVAL and a violation. The parser has no state, and follows no key. */
int umr_parse(const uint8_t *bytes, const struct wqe_control *control, struct umr *umr,
	      struct violation *violation);
int umr_apply(const struct umr *umr, uint32_t domain, uint32_t queue_number,
	      struct violation *violation);
/* On a QP of the kernel's, which may change every key of its port, and a key's domain too. */
int umr_apply_privileged(const struct umr *umr, unsigned int port, uint32_t domain,
			 struct violation *violation);

/* For a peer's send with invalidate. Returns whether it was allowed. */
bool window_invalidate(uint32_t key, uint32_t domain, uint32_t queue_number);

#endif /* HCA_SIM_UMR_H */
