/* SPDX-License-Identifier: BSD-3-Clause */

/* The UAR pages that a program allocates one by one, for verbs' queues and for its own. */

#ifndef HCA_SIM_DEVX_UAR_H
#define HCA_SIM_DEVX_UAR_H

#include "verbs/uverbs/method.h"

extern const struct method uar_methods[];

/* The page of the UAR with this number, or NULL if the context has no such UAR. */
uint8_t *uar_page(const struct context *context, uint32_t number);

/* For struct firmware_host. */
struct doorbell uar_doorbell(struct function *function, uint32_t number);

/* Call when the context has no objects left. */
void uars_free_all(struct context *context);

#endif /* HCA_SIM_DEVX_UAR_H */
