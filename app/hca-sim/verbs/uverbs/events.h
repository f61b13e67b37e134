/* SPDX-License-Identifier: BSD-3-Clause */

/* The descriptors on which a program waits: asynchronous events and completion channels. */

#ifndef HCA_SIM_EVENTS_H
#define HCA_SIM_EVENTS_H

#include <infiniband/verbs.h>

#include "verbs/uverbs/object.h"

/* Start to follow the port's link and presence. */
void events_init(struct context *context);
void events_close_all(struct context *context);

/* Each returns the program's descriptor, or a negative errno. */
int events_open(struct context *context);
int events_open_channel(struct context *context);

/* An asynchronous event of the object. */
void events_raise(struct object *object, enum ibv_event_type type);

/* Send the CQ's events to a channel. Returns 0, or -EBADF. */
int events_attach_cq(struct cq_object *cq, int fd);

/* Withdraw the CQ's unread events. Returns how many the program has read. */
uint32_t events_withdraw(const struct cq_object *cq);

/* Like object_destroy(), and says how many asynchronous events of the object were read. */
int events_destroy_object(const struct context *context, enum object_type type, uint32_t handle,
			  uint32_t *events_read);

#endif /* HCA_SIM_EVENTS_H */
