/* SPDX-License-Identifier: BSD-3-Clause */

/* Steering anchors: the way from a program's own tables back into Linux's. */

#ifndef HCA_SIM_ANCHOR_H
#define HCA_SIM_ANCHOR_H

#include "verbs/uverbs/method.h"

extern const struct method anchor_methods[];

#endif /* HCA_SIM_ANCHOR_H */
