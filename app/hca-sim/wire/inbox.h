/* SPDX-License-Identifier: BSD-3-Clause */

/* Rings of frames in shared memory, with their locks and wake-ups. */

#ifndef HCA_SIM_WIRE_INBOX_H
#define HCA_SIM_WIRE_INBOX_H

#include "wire/shared.h"

void wire_lock(const struct wire_access *access, wire_lock_t *lock);
void wire_unlock(wire_lock_t *lock);

/* Give the processor away briefly, for another process to make progress. */
void wire_nap(void);

/* Wake one process, or all, from wire_wait(). If it is awake, its next wait returns at once. */
void wire_ring(struct wire_bell *bell);
void wire_wake_all(struct wire_shared *shared);

/*
 * Call with the inbox's lock held. Returns 0 if the frame fits, -EAGAIN if not, or -ETIMEDOUT if
 * the inbox has been full for so long that its reader must be stopped or stuck.
 */
int wire_inbox_check_room(struct wire_inbox *inbox, uint32_t length);

/* Add a frame that fits, release the lock and wake the reader. */
void wire_inbox_put_and_unlock(const struct wire_access *access, struct wire_inbox *inbox,
			       const void *frame, uint32_t length);

/* Only the inbox's reader may call these two. */
const uint8_t *wire_inbox_peek(const struct wire_access *access, struct wire_inbox *inbox,
			       uint32_t *length);
void wire_inbox_pop(const struct wire_access *access, struct wire_inbox *inbox);

static inline bool
wire_inbox_is_empty(const struct wire_inbox *inbox)
{
	return inbox->head == inbox->tail;
}

#endif /* HCA_SIM_WIRE_INBOX_H */
