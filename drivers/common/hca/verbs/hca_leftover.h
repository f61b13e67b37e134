/* SPDX-License-Identifier: BSD-3-Clause */

/* Unused objects that the adapter refused to destroy. They do no harm, and are tried again. */

#ifndef HCA_LEFTOVER_H
#define HCA_LEFTOVER_H

#include <stdbool.h>

struct hca_device;

/* Returns 0 once the object is gone. With force it lets go of whatever the adapter keeps. */
typedef int hca_destructor(void *object, bool force);

/* Destroys the object now, or else in a later sweep. */
void hca_leftover_destroy(struct hca_device *device, hca_destructor *destroy, void *object);
/* Force is for a device about to be closed, which ends all its objects. */
void hca_leftovers_sweep(struct hca_device *device, bool force);

#endif /* HCA_LEFTOVER_H */
