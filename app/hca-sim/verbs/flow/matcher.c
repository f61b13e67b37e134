/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include <infiniband/verbs.h>

#include "firmware/flow/counter.h"
#include "firmware/flow/table.h"
#include "firmware/queues/tir.h"
#include "verbs/devx/handle.h"
#include "verbs/flow/flow.h"
#include "verbs/flow/flow_action.h"
#include "verbs/flow/matcher.h"

#define EVERY_SECTION UINT8_MAX
#define MAX_FLOW_ACTIONS 2
#define GROUP_BIT_47_16 0x01000000

/* Like Linux's, it only remembers: nothing is checked until a flow uses it. */
struct matcher_object {
	struct object object;
	union flow_match mask;
	uint8_t sections; /* match_criteria_enable */
	uint16_t priority;
	bool supported; /* It is for normal rules of the NIC's receive side. */
};

static int
read_match(struct ib_uverbs_ioctl_hdr *header, uint16_t id, union flow_match *match)
{
	size_t length = 0;
	const void *bytes = attribute_input(header, id, &length);

	if (bytes == NULL || length == 0 || length > MATCH_SIZE)
		return -EINVAL;
	match_load(match, bytes, length, EVERY_SECTION);
	return 0;
}

/* An attribute that is missing leaves the number as it is. */
static int
read_number(struct ib_uverbs_ioctl_hdr *header, uint16_t id, void *number, size_t size)
{
	size_t length = 0;
	const void *bytes = attribute_input(header, id, &length);

	if (bytes == NULL)
		return 0;
	if (length != size)
		return -EINVAL;
	memcpy(number, bytes, size);
	return 0;
}

/* Flags come in 32 or in 64 bits. */
static int
read_flags(struct ib_uverbs_ioctl_hdr *header, uint16_t id, uint32_t allowed, uint32_t *flags)
{
	uint64_t wide = 0;

	*flags = 0;
	if (read_number(header, id, &wide, sizeof(wide)) == 0)
		*flags = (uint32_t)wide;
	else if (read_number(header, id, flags, sizeof(*flags)) < 0)
		return -EINVAL;
	return (wide | *flags) & ~(uint64_t)allowed ? -EINVAL : 0;
}

/* Returns an enum mlx5_ib_uapi_flow_table_type, or -EINVAL. */
static int
read_table_type(struct ib_uverbs_ioctl_hdr *header)
{
	const uint64_t type = attribute_constant(header, MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE);
	uint32_t flags;

	if (attribute_find(header, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_FLAGS) == NULL)
		return type == MLX5_IB_UAPI_FLOW_TABLE_TYPE_FDB ||
				       type > MLX5_IB_UAPI_FLOW_TABLE_TYPE_RDMA_TX
			       ? -EINVAL
			       : (int)type;
	if (attribute_find(header, MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE) != NULL ||
	    read_flags(header, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_FLAGS, IBV_FLOW_ATTR_FLAGS_EGRESS,
		       &flags) < 0)
		return -EINVAL;
	return flags != 0 ? MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX
			  : MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX;
}

static int
read_matcher(struct ib_uverbs_ioctl_hdr *header, struct matcher_object *matcher)
{
	const struct ib_uverbs_attr *kind =
		attribute_find(header, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_TYPE);
	const int table_type = read_table_type(header);

	if (kind == NULL || table_type < 0 ||
	    attribute_find(header, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_CRITERIA) == NULL ||
	    read_match(header, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_MASK, &matcher->mask) < 0 ||
	    read_number(header, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_CRITERIA, &matcher->sections,
			sizeof(matcher->sections)) < 0)
		return -EINVAL;
	if (kind->attr_data.enum_data.elem_id != MLX5_IB_FLOW_TYPE_NORMAL)
		return 0;
	matcher->supported = table_type == MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX;
	return read_number(header, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_TYPE, &matcher->priority,
			   sizeof(matcher->priority));
}

static int
create_matcher(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct ib_uverbs_attr *handle =
		attribute_find(header, MLX5_IB_ATTR_FLOW_MATCHER_CREATE_HANDLE);
	struct matcher_object *matcher;

	if (handle == NULL)
		return -EINVAL;
	matcher = object_create(context, OBJECT_MATCHER, sizeof(*matcher), 0);
	if (matcher == NULL)
		return -ENOMEM;
	if (read_matcher(header, matcher) < 0) {
		object_free(&matcher->object);
		return -EINVAL;
	}
	handle->data = matcher->object.handle;
	return 0;
}

static int
destroy_matcher(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return attribute_destroy(context, header, MLX5_IB_ATTR_FLOW_MATCHER_DESTROY_HANDLE,
				 OBJECT_MATCHER);
}

static int
read_devx_destination(const struct devx_object *handle, struct rule *rule,
		      struct fw_object **parent)
{
	struct fw_tir *tir = devx_firmware_object(handle, FW_TIR);
	struct fw_flow_table *table = devx_firmware_object(handle, FW_FLOW_TABLE);

	if (tir != NULL) {
		rule->tir = &tir->tir;
		*parent = &tir->object;
	} else if (table != NULL) {
		rule->next = &table->table;
		*parent = &table->object;
	}
	return *parent != NULL ? 0 : -EINVAL;
}

/* A flow has at most one of a QP, a DevX object, a drop and the default miss. */
static int
read_destination(const struct context *context, struct ib_uverbs_ioctl_hdr *header,
		 struct rule_request *request, struct flow_parents *parents)
{
	const bool to_qp = attribute_find(header, MLX5_IB_ATTR_CREATE_FLOW_DEST_QP) != NULL;
	const bool to_devx = attribute_find(header, MLX5_IB_ATTR_CREATE_FLOW_DEST_DEVX) != NULL;
	struct object *qp;
	uint32_t flags;

	if (read_flags(header, MLX5_IB_ATTR_CREATE_FLOW_FLAGS,
		       MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DEFAULT_MISS |
			       MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP,
		       &flags) < 0 ||
	    to_qp + to_devx + __builtin_popcount(flags) > 1)
		return -EINVAL;
	request->drop = flags & MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP;
	if (flags & MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DEFAULT_MISS)
		request->sequel = RULE_GOES_PAST_BYPASS;
	if (to_devx)
		return read_devx_destination(attribute_object(context, header,
							      MLX5_IB_ATTR_CREATE_FLOW_DEST_DEVX,
							      OBJECT_DEVX),
					     &request->rule, &parents->firmware[0]);
	if (!to_qp)
		return 0;
	qp = attribute_object(context, header, MLX5_IB_ATTR_CREATE_FLOW_DEST_QP, OBJECT_QP);
	if (qp == NULL)
		return -EINVAL;
	parents->objects[1] = qp;
	request->rule.tir = qp_tir(qp);
	return 0;
}

static int
read_counter(const struct context *context, struct ib_uverbs_ioctl_hdr *header, struct rule *rule,
	     struct flow_parents *parents)
{
	uint32_t handle = 0, offset = 0;
	struct fw_counter_bulk *bulk;

	if (attribute_find(header, MLX5_IB_ATTR_CREATE_FLOW_ARR_COUNTERS_DEVX) == NULL)
		return 0;
	if (read_number(header, MLX5_IB_ATTR_CREATE_FLOW_ARR_COUNTERS_DEVX, &handle,
			sizeof(handle)) < 0 ||
	    read_number(header, MLX5_IB_ATTR_CREATE_FLOW_ARR_COUNTERS_DEVX_OFFSET, &offset,
			sizeof(offset)) < 0)
		return -EINVAL;
	bulk = devx_firmware_object(object_find(context, OBJECT_DEVX, handle), FW_FLOW_COUNTER);
	if (bulk == NULL || offset >= bulk->size)
		return -EINVAL;
	rule->counter = &bulk->counters[offset].counter;
	parents->firmware[1] = &bulk->object;
	return 0;
}

/* The actions take the last places among the parents. */
static int
read_actions(const struct context *context, struct ib_uverbs_ioctl_hdr *header,
	     struct rule_request *request, struct flow_parents *parents)
{
	size_t length = 0;
	const uint32_t *handles =
		attribute_input(header, MLX5_IB_ATTR_CREATE_FLOW_ARR_FLOW_ACTIONS, &length);

	if (length % sizeof(*handles) != 0 || length / sizeof(*handles) > MAX_FLOW_ACTIONS)
		return -EINVAL;
	for (size_t i = 0; i < length / sizeof(*handles); i++) {
		struct object *action = object_find(context, OBJECT_FLOW_ACTION, handles[i]);

		if (action == NULL || flow_action_apply(action, request) < 0)
			return -EINVAL;
		parents->objects[FLOW_MAX_PARENTS - 1 - i] = action;
	}
	return 0;
}

/* Linux asks that the mask look like a multicast address too, which a full IPv4 mask does not. */
static bool
is_multicast(const union flow_match *value, const union flow_match *mask)
{
	return (match_get(value, MATCH_DMAC_47_16, false) & GROUP_BIT_47_16) ||
	       (IN_MULTICAST(match_get(value, MATCH_DST_IP_31_0, false)) &&
		IN_MULTICAST(match_get(mask, MATCH_DST_IP_31_0, false)));
}

static int
apply_matcher(const struct matcher_object *matcher, const union flow_match *value,
	      struct rule_request *request)
{
	if (matcher->priority >= BYPASS_PRIORITIES)
		return -ENOMEM;
	if (!matcher->supported)
		return -EOPNOTSUPP;
	if (match_first_bit_outside(value, &matcher->mask) >= 0 ||
	    (matcher->sections & ~MATCH_ALL_SECTIONS))
		return -EINVAL;
	match_load(&request->mask, matcher->mask.bytes, MATCH_SIZE, matcher->sections);
	match_load(&request->value, value->bytes, MATCH_SIZE, matcher->sections);
	request->table = is_multicast(&request->value, &request->mask)
				 ? BYPASS_MULTICAST
				 : BYPASS_TABLE(matcher->priority, true);
	return 0;
}

static int
create_flow(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct ib_uverbs_attr *handle = attribute_find(header, MLX5_IB_ATTR_CREATE_FLOW_HANDLE);
	struct matcher_object *matcher =
		attribute_object(context, header, MLX5_IB_ATTR_CREATE_FLOW_MATCHER, OBJECT_MATCHER);
	struct rule_request request = {
		.has_tag = attribute_find(header, MLX5_IB_ATTR_CREATE_FLOW_TAG) != NULL};
	struct flow_parents parents = {0};
	union flow_match value;
	int ret;

	if (handle == NULL || matcher == NULL ||
	    read_match(header, MLX5_IB_ATTR_CREATE_FLOW_MATCH_VALUE, &value) < 0)
		return -EINVAL;
	if (!command_may_use_raw_packets())
		return -EPERM;
	if (read_destination(context, header, &request, &parents) < 0 ||
	    read_actions(context, header, &request, &parents) < 0 ||
	    read_counter(context, header, &request.rule, &parents) < 0 ||
	    read_number(header, MLX5_IB_ATTR_CREATE_FLOW_TAG, &request.tag, sizeof(request.tag)) <
		    0)
		return -EINVAL;
	parents.objects[0] = &matcher->object;
	ret = apply_matcher(matcher, &value, &request);
	if (ret == 0)
		ret = flow_create(context, &request, 1, &parents);
	if (ret < 0)
		return ret;
	handle->data = (uint64_t)ret;
	return 0;
}

static int
destroy_flow(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return attribute_destroy(context, header, MLX5_IB_ATTR_CREATE_FLOW_HANDLE, OBJECT_FLOW);
}

const struct method flow_methods[] = {
	{"FLOW_MATCHER_CREATE", create_matcher, MLX5_IB_OBJECT_FLOW_MATCHER,
	 MLX5_IB_METHOD_FLOW_MATCHER_CREATE},
	{"FLOW_MATCHER_DESTROY", destroy_matcher, MLX5_IB_OBJECT_FLOW_MATCHER,
	 MLX5_IB_METHOD_FLOW_MATCHER_DESTROY},
	{"CREATE_FLOW", create_flow, UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_CREATE_FLOW},
	{"DESTROY_FLOW", destroy_flow, UVERBS_OBJECT_FLOW, MLX5_IB_METHOD_DESTROY_FLOW},
	{0},
};
