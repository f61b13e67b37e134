/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds the guest's kernel and its modules. */

#ifndef HCA_SIM_LAUNCHER_GUEST_IMAGE_H
#define HCA_SIM_LAUNCHER_GUEST_IMAGE_H

#include <limits.h>

#include "launcher/options.h"

struct image {
	char kernel[PATH_MAX];
	char modules[PATH_MAX]; /* the folder with modules.dep */
};

int image_find(const struct guest_options *options, struct image *image);

#endif /* HCA_SIM_LAUNCHER_GUEST_IMAGE_H */
