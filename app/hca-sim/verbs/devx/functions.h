/* SPDX-License-Identifier: BSD-3-Clause */

/* Each port's firmware in this process, and a context's place in it. */

#ifndef HCA_SIM_DEVX_FUNCTIONS_H
#define HCA_SIM_DEVX_FUNCTIONS_H

#include "verbs/uverbs/context.h"

/* Gives the context its function, in the state in which Linux leaves one. Returns 0 or -ENOMEM. */
int function_attach(struct context *context);

/* The number of the one EQ for completions, which Linux would have made. */
uint32_t function_completion_eq(const struct context *context);

/* Gives the context a uid, with the calling thread's privileges. Returns 0 or a negative errno. */
int function_open_devx(struct context *context);

/* Call when the context has no objects left. */
void function_close_devx(struct context *context);

/* A kernel from before thread domains or ioctl methods is older than DevX too. */
static inline bool
context_offers_devx(const struct context *context)
{
	return !context_refuses(context, WIRE_REFUSE_DEVX | WIRE_REFUSE_TD | WIRE_REFUSE_IOCTL);
}

/* Makes a TIS in the transport domain of a context with DevX. */
int function_create_tis(const struct context *context, uint32_t *number);

#endif /* HCA_SIM_DEVX_FUNCTIONS_H */
