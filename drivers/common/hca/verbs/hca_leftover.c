/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "verbs/hca_device.h"
#include "verbs/hca_leftover.h"

struct hca_leftover {
	struct hca_leftover *next;
	hca_destructor *destroy;
	void *object;
};

void
hca_leftover_destroy(struct hca_device *device, hca_destructor *destroy, void *object)
{
	struct hca_leftover *leftover;

	if (destroy(object, false) == 0)
		return;
	leftover = malloc(sizeof(*leftover));
	if (leftover == NULL) {
		destroy(object, true);
		return;
	}
	*leftover = (struct hca_leftover){device->leftovers, destroy, object};
	device->leftovers = leftover;
}

void
hca_leftovers_sweep(struct hca_device *device, bool force)
{
	struct hca_leftover *rest = device->leftovers;

	device->leftovers = NULL;
	while (rest != NULL) {
		struct hca_leftover *leftover = rest;

		rest = leftover->next;
		if (leftover->destroy(leftover->object, force) == 0) {
			free(leftover);
		} else {
			leftover->next = device->leftovers;
			device->leftovers = leftover;
		}
	}
}
