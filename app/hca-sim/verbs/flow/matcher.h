/* SPDX-License-Identifier: BSD-3-Clause */

/* mlx5's own ioctls for steering: matchers, and the flows that use them. */

#ifndef HCA_SIM_MATCHER_H
#define HCA_SIM_MATCHER_H

#include "verbs/uverbs/method.h"

extern const struct method flow_methods[];

#endif /* HCA_SIM_MATCHER_H */
