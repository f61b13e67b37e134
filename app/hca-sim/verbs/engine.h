/* SPDX-License-Identifier: BSD-3-Clause */

/* What drives the device: its lock, its clock, and its thread or hca_sim_step(). */

#ifndef HCA_SIM_ENGINE_H
#define HCA_SIM_ENGINE_H

#include <stddef.h>
#include <sys/queue.h>

#include "wire/wire.h"

/* An open context. */
struct engine_client {
	_Atomic uint64_t *clock; /* where the program reads a big-endian count of nanoseconds */
	void (*watch_port)(struct engine_client *client); /* called around each round */
	LIST_ENTRY(engine_client) link;
};

#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* One lock guards the device, the verbs objects and the wire. A thread may take it again. */
void engine_lock(void);
void engine_unlock(void);

/*
 * Connect to the launcher, if not done yet. Returns NULL and sets errno on failure. Call with the
 * lock held.
 */
const struct wire_adapter *engine_adapter(void);

/* The device runs while a context is open. Call these with the lock held. */
int engine_add_context(struct engine_client *client);
void engine_remove_context(struct engine_client *client);

/* Let every context see what has become of its port. Call with the lock held. */
void engine_watch_ports(void);

/* Run one round, in either mode. Returns the number of WQEs and frames handled. */
int engine_step(void);

/*
 * The program is about to unmap the range. A card would keep using the pinned pages, but the model
 * cannot, so it stops using them.
 */
void engine_forget_memory(const void *start, size_t length);

/* Arm the fault that the text names, or say what is wrong with it. Call with the lock held. */
int engine_add_fault(const char *text);

#endif /* HCA_SIM_ENGINE_H */
