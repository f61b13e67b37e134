/* SPDX-License-Identifier: BSD-3-Clause */

/* mlx5's flow actions, which a matcher's flow can name: header modification and decapsulation. */

#ifndef HCA_SIM_FLOW_ACTION_H
#define HCA_SIM_FLOW_ACTION_H

#include "verbs/flow/bypass.h"
#include "verbs/uverbs/method.h"

extern const struct method flow_action_methods[];

/* Adds an OBJECT_FLOW_ACTION to the request. Returns 0, or -EINVAL if it has one of that kind. */
int flow_action_apply(const struct object *action, struct rule_request *request);

#endif /* HCA_SIM_FLOW_ACTION_H */
