/* SPDX-License-Identifier: BSD-3-Clause */

/* The descriptors from which a DevX program reads events, and the answers to its queries. */

#ifndef HCA_SIM_DEVX_CHANNELS_H
#define HCA_SIM_DEVX_CHANNELS_H

#include "verbs/devx/handle.h"
#include "verbs/uverbs/method.h"

enum channel_kind {
	CHANNEL_EVENTS,
	CHANNEL_ANSWERS,
};

struct channel;

extern const struct method devx_channel_methods[];

/* The channel whose descriptor the attribute holds, or NULL. */
struct channel *channel_find(const struct context *context, struct ib_uverbs_ioctl_hdr *header,
			     uint16_t id, enum channel_kind kind);

/* Returns 0, or -EAGAIN if too much is unread. */
int channel_post(struct channel *channel, const void *message, size_t size);

/* These two are for struct firmware_host. */
void channels_notify(struct function *function, uint32_t eqn, uint32_t cqn);
void channels_raise(struct function *function, uint8_t type, uint8_t subtype,
		    const uint8_t data[EVENT_DATA_SIZE]);

/* Tells the context's subscribers what its link has become. */
void channels_announce_link(const struct context *context);

/* Ends the subscriptions to an object. */
void channels_forget(const struct devx_object *object);

void channels_close_all(const struct context *context);

#endif /* HCA_SIM_DEVX_CHANNELS_H */
