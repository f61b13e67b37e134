/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "verbs/flow/flow.h"

struct flow_object {
	struct object object;
	struct fw_object *firmware[FLOW_MAX_PARENTS];
	unsigned int rule_count;
	struct rule rules[];
};

static void
release_flow(struct object *object)
{
	struct flow_object *flow = (struct flow_object *)object;

	for (unsigned int i = 0; i < flow->rule_count; i++)
		bypass_remove(&object->context->port->steering, &flow->rules[i]);
	for (unsigned int i = 0; i < FLOW_MAX_PARENTS; i++)
		if (flow->firmware[i] != NULL)
			flow->firmware[i]->users--;
}

static void
trace_rule(const struct flow_object *flow, const struct rule_request *request)
{
	TRACE("flow %u: priority=%u ip_version=%u protocol=%u tag=%u drop=%d", flow->object.handle,
	      request->table / 2, match_get(&request->value, MATCH_IP_VERSION, false),
	      match_get(&request->value, MATCH_IP_PROTOCOL, false), request->tag, request->drop);
}

int
flow_create(struct context *context, const struct rule_request *requests, unsigned int count,
	    const struct flow_parents *parents)
{
	struct flow_object *flow =
		object_create(context, OBJECT_FLOW, sizeof(*flow) + count * sizeof(flow->rules[0]),
			      FLOW_MAX_PARENTS);

	if (flow == NULL)
		return -ENOMEM;
	flow->object.release = release_flow;
	for (; flow->rule_count < count; flow->rule_count++) {
		const struct rule_request *request = &requests[flow->rule_count];
		int ret = bypass_add(&context->port->steering, request,
				     &flow->rules[flow->rule_count]);

		if (ret < 0) {
			object_free(&flow->object);
			return ret;
		}
		trace_rule(flow, request);
	}
	for (unsigned int i = 0; i < FLOW_MAX_PARENTS; i++) {
		if (parents->objects[i] != NULL)
			object_use(&flow->object, parents->objects[i]);
		flow->firmware[i] = parents->firmware[i];
		if (flow->firmware[i] != NULL)
			flow->firmware[i]->users++;
	}
	return (int)flow->object.handle;
}
