/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that the kernel sends to the firmware for a context. */

#ifndef HCA_SIM_DEVX_FIRMWARE_H
#define HCA_SIM_DEVX_FIRMWARE_H

#include "firmware/object.h"
#include "verbs/devx/opcodes.h"
#include "verbs/uverbs/context.h"

/* Sends a command under the context's uid. Returns 0, or -EREMOTEIO if the firmware refuses. */
int firmware_send(const struct context *context, struct view in, struct view out);

/* The same for a command with a short answer. A refusal becomes the errno that Linux gives it. */
int firmware_call(const struct context *context, struct view in, uint32_t *number);

/* These two are for objects that take no parameters, and that only a number names. */
int firmware_create(const struct context *context, enum opcode opcode, uint32_t *number);
int firmware_destroy(const struct context *context, enum opcode opcode, uint32_t number);

/*
 * Gives the firmware a zeroed object for one that verbs make, so that DevX commands can name it.
 * The caller fills it in. Returns NULL at the firmware's limit.
 */
void *firmware_add(const struct context *context, enum fw_type type, size_t size);

#endif /* HCA_SIM_DEVX_FIRMWARE_H */
