/* SPDX-License-Identifier: BSD-3-Clause */

/* UMR (user-mode memory registration) WQEs, which bind a memory window, give it a list, or
 * invalidate it. */

#ifndef HCA_SIM_UMR_H
#define HCA_SIM_UMR_H

#include "device/queues/wqe.h"

/* A UMR WQE, decoded. Only the fields in the mask count. */
struct umr {
	uint64_t mask;
	uint32_t key;
	uint8_t flags;
	uint8_t entry_count;
	struct mkey wanted;
};

/* Each returns 0, or -EINVAL and a violation. The parser has no state, and follows no key. */
int umr_parse(const uint8_t *bytes, const struct wqe_control *control, struct umr *umr,
	      struct violation *violation);
int umr_apply(const struct umr *umr, uint32_t domain, uint32_t queue_number,
	      struct violation *violation);
/* On the kernel's UMR QP, which may change every key of its port, and a key's domain too. */
int umr_apply_privileged(const struct umr *umr, unsigned int port, uint32_t domain,
			 struct violation *violation);

/* For a peer's send with invalidate. Returns whether it was allowed. */
bool window_invalidate(uint32_t key, uint32_t domain, uint32_t queue_number);

#endif /* HCA_SIM_UMR_H */
