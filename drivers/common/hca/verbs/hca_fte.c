/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/hca_counter.h"
#include "verbs/hca_fte.h"
#include "verbs/hca_match_specs.h"
#include "verbs/hca_rqt.h"
#include "verbs/hca_verbs.h"

struct flow_request {
	struct ibv_flow_attr attr;
	uint8_t specs[HCA_MATCH_SPECS_SIZE + 2 * sizeof(struct ibv_flow_spec)];
};

static void
append(struct flow_request *request, const void *spec, size_t size)
{
	memcpy((uint8_t *)request + request->attr.size, spec, size);
	request->attr.size += size;
	request->attr.num_of_specs++;
}

#define APPEND(request, kind, spec_type, ...)                                                    \
	append(request,                                                                          \
	       &(struct ibv_flow_spec_##kind){(enum ibv_flow_spec_type)(spec_type),              \
					      sizeof(struct ibv_flow_spec_##kind), __VA_ARGS__}, \
	       sizeof(struct ibv_flow_spec_##kind))

static int
create_flow(struct hca_fte *fte, const struct hca_match *match, const struct hca_action *action,
	    unsigned int priority)
{
	struct flow_request request = {
		.attr.type = IBV_FLOW_ATTR_NORMAL,
		.attr.size = sizeof(request.attr),
		.attr.priority = (uint16_t)priority,
		.attr.port = HCA_VERBS_PORT,
	};
	struct hca_counter *counter = action->counter;
	struct ibv_qp *qp;
	struct hca_match_specs specs;
	int ret = !hca_match_to_specs(match, &specs)
			  ? -ENOTSUP
			  : hca_rqt_find_tir(fte->rqt, action->hash_fields, &qp);

	if (ret == 0 && counter != NULL && counter->ftes == 0)
		ret = hca_counter_open(counter);
	if (ret != 0) {
		hca_counter_close_if_unused(counter);
		return ret;
	}
	/*
	 * The first specification is always an action, if only flow tag 0, which means none. The
	 * kernel ignores the priority of a flow whose first specification matches multicast.
	 */
	if (action->drop)
		APPEND(&request, action_drop, IBV_FLOW_SPEC_ACTION_DROP, );
	else
		APPEND(&request, action_tag, IBV_FLOW_SPEC_ACTION_TAG, action->tag);
	memcpy((uint8_t *)&request + request.attr.size, specs.bytes, specs.size);
	request.attr.size += specs.size;
	request.attr.num_of_specs += specs.count;
	if (counter != NULL)
		APPEND(&request, counter_action, IBV_FLOW_SPEC_ACTION_COUNT, counter->handle);
	fte->flow = ibv_create_flow(qp, &request.attr);
	if (fte->flow == NULL)
		ret = hca_verbs_error("create a flow");
	else if (counter != NULL)
		counter->ftes++;
	hca_counter_close_if_unused(counter);
	return ret;
}

int
hca_fte_create(struct hca_rqt *rqt, const struct hca_match *match, const struct hca_action *action,
	       unsigned int priority, struct hca_fte **created)
{
	struct hca_fte *fte = malloc(sizeof(*fte));
	int ret;

	if (fte == NULL)
		return -ENOMEM;
	*fte = (struct hca_fte){.rqt = rqt, .counter = action->counter};
	ret = create_flow(fte, match, action, priority);
	if (ret != 0) {
		free(fte);
		return ret;
	}
	hca_rqt_get(rqt);
	*created = fte;
	return 0;
}

int
hca_fte_destroy(struct hca_fte *fte, bool force)
{
	int ret;

	if (fte == NULL)
		return 0;
	hca_counter_save(fte->counter);
	ret = HCA_DESTROY_OR_KEEP(ibv_destroy_flow, fte->flow, force);
	if (ret != 0)
		return ret;
	if (fte->counter != NULL)
		fte->counter->ftes--;
	hca_counter_close_if_unused(fte->counter);
	hca_rqt_put(fte->rqt);
	free(fte);
	return 0;
}
