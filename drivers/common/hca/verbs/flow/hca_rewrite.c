/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>

#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/hca_leftover.h"
#include "verbs/flow/hca_rewrite.h"
#include "verbs/hca_verbs.h"

/* flow_table_properties_nic_receive */
#define CAP_DECAP HCA_IFC(0x208, 0x1)
#define CAP_MAX_MODIFY_HEADER_ACTIONS HCA_IFC(0x230, 0x8)

#define ALLOC_MODIFY_HEADER_CONTEXT 0x940
#define NUM_OF_ACTIONS HCA_IFC(0x78, 0x8)
#define MODIFY_HEADER_ID HCA_IFC(0x40, 0x20)

/* set_action_in and add_action_in */
#define ACTION_TYPE HCA_IFC(0x0, 0x4)
#define ACTION_TYPE_SET 1
#define ACTION_TYPE_ADD 2
#define ACTION_FIELD HCA_IFC(0x4, 0xc)
#define ACTION_OFFSET HCA_IFC(0x13, 0x5)
#define ACTION_LENGTH HCA_IFC(0x1b, 0x5) /* 0 means 32 */
#define ACTION_DATA HCA_IFC(0x20, 0x20)

/* The adapter's objects are made when an FTE first needs them. */
struct hca_rewrite {
	struct hca_rewrite_plan plan; /* first, as the key of the tree */
	LIST_ENTRY(hca_rewrite) next;
	struct hca_device *device;
	unsigned int refs;
	struct ibv_flow_action *decap, *modify; /* for matchers */
	struct mlx5dv_devx_obj *header;		/* for DevX tables */
	uint32_t header_id;
};

int
hca_rewrite_probe(struct hca_device *device)
{
	uint8_t page[HCA_CAP_PAGE_SIZE] = {0};
	int ret = device->caps.devx ? hca_devx_query_caps(device, HCA_CAP_FLOW_TABLE, page) : 0;

	device->caps.decap = hca_ifc_get(page, CAP_DECAP);
	device->caps.max_rewrite_steps = (uint8_t)hca_ifc_get(page, CAP_MAX_MODIFY_HEADER_ACTIONS);
	return ret;
}

static int
compare_plans(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct hca_rewrite_plan));
}

struct hca_rewrite *
hca_rewrite_find(struct hca_device *device, const struct hca_rewrite_plan *plan)
{
	struct hca_rewrite **found = tfind(plan, &device->rewrites.tree, compare_plans);
	struct hca_rewrite *rewrite;

	if (found != NULL)
		return hca_rewrite_get(*found);
	rewrite = malloc(sizeof(*rewrite));
	if (rewrite == NULL)
		return NULL;
	*rewrite = (struct hca_rewrite){.plan = *plan, .device = device, .refs = 1};
	if (tsearch(rewrite, &device->rewrites.tree, compare_plans) == NULL) {
		free(rewrite);
		return NULL;
	}
	LIST_INSERT_HEAD(&device->rewrites.all, rewrite, next);
	return rewrite;
}

struct hca_rewrite *
hca_rewrite_get(struct hca_rewrite *rewrite)
{
	if (rewrite != NULL)
		rewrite->refs++;
	return rewrite;
}

static int
destroy_flow_action(void *object, bool force)
{
	struct ibv_flow_action *action = object;

	return HCA_DESTROY_OR_KEEP(ibv_destroy_flow_action, action, force);
}

static void
detach(struct hca_rewrite *rewrite)
{
	hca_leftover_destroy(rewrite->device, destroy_flow_action, rewrite->decap);
	hca_leftover_destroy(rewrite->device, destroy_flow_action, rewrite->modify);
	hca_leftover_destroy(rewrite->device, hca_devx_destroy, rewrite->header);
	rewrite->decap = rewrite->modify = NULL;
	rewrite->header = NULL;
}

void
hca_rewrite_put(struct hca_rewrite *rewrite)
{
	if (rewrite == NULL || --rewrite->refs != 0)
		return;
	detach(rewrite);
	tdelete(rewrite, &rewrite->device->rewrites.tree, compare_plans);
	LIST_REMOVE(rewrite, next);
	free(rewrite);
}

void
hca_rewrites_detach(struct hca_device *device)
{
	struct hca_rewrite *rewrite;

	LIST_FOREACH(rewrite, &device->rewrites.all, next)
		detach(rewrite);
}

const struct hca_rewrite_plan *
hca_rewrite_plan(const struct hca_rewrite *rewrite)
{
	return &rewrite->plan;
}

/* The actions start zeroed. Returns their size. */
static size_t
write_steps(const struct hca_rewrite_plan *plan, uint64_t actions[HCA_REWRITE_MAX_STEPS])
{
	for (unsigned int i = 0; i < plan->count; i++) {
		const struct hca_rewrite_step *step = &plan->steps[i];

		hca_ifc_set(&actions[i], ACTION_TYPE,
			    step->add ? ACTION_TYPE_ADD : ACTION_TYPE_SET);
		hca_ifc_set(&actions[i], ACTION_FIELD, step->field);
		hca_ifc_set(&actions[i], ACTION_OFFSET, step->offset);
		hca_ifc_set(&actions[i], ACTION_LENGTH, step->length);
		hca_ifc_set(&actions[i], ACTION_DATA, step->value);
	}
	return plan->count * sizeof(*actions);
}

static int
make_flow_actions(struct hca_rewrite *rewrite)
{
	struct ibv_context *context = rewrite->device->context;
	uint64_t steps[HCA_REWRITE_MAX_STEPS] = {0};

	if (rewrite->plan.decap && rewrite->decap == NULL) {
		rewrite->decap = mlx5dv_create_flow_action_packet_reformat(
			context, 0, NULL, MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2,
			MLX5DV_FLOW_TABLE_TYPE_NIC_RX);
		if (rewrite->decap == NULL)
			return hca_verbs_error("create a decapsulation");
	}
	if (rewrite->plan.count != 0 && rewrite->modify == NULL) {
		rewrite->modify = mlx5dv_create_flow_action_modify_header(
			context, write_steps(&rewrite->plan, steps), steps,
			MLX5DV_FLOW_TABLE_TYPE_NIC_RX);
		if (rewrite->modify == NULL)
			return hca_verbs_error("create a header rewrite");
	}
	return 0;
}

int
hca_rewrite_flow_actions(struct hca_rewrite *rewrite, struct mlx5dv_flow_action_attr *actions)
{
	const int ret = make_flow_actions(rewrite);
	struct ibv_flow_action *const made[] = {rewrite->decap, rewrite->modify};
	int count = 0;

	if (ret != 0)
		return ret;
	for (size_t i = 0; i < RTE_DIM(made); i++)
		if (made[i] != NULL)
			actions[count++] = (struct mlx5dv_flow_action_attr){
				.type = MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION, .action = made[i]};
	return count;
}

/* The table type stays 0, which is NIC Rx. */
static int
make_header(struct hca_rewrite *rewrite)
{
	struct {
		uint8_t head[16];
		uint64_t actions[HCA_REWRITE_MAX_STEPS];
	} in = {0};
	uint8_t out[16] = {0};
	const size_t size = sizeof(in.head) + write_steps(&rewrite->plan, in.actions);

	hca_ifc_set(&in, HCA_IFC_OPCODE, ALLOC_MODIFY_HEADER_CONTEXT);
	hca_ifc_set(&in, NUM_OF_ACTIONS, rewrite->plan.count);
	rewrite->header =
		mlx5dv_devx_obj_create(rewrite->device->context, &in, size, out, sizeof(out));
	if (rewrite->header == NULL)
		return hca_devx_error(out, "create a header rewrite");
	rewrite->header_id = hca_ifc_get(out, MODIFY_HEADER_ID);
	return 0;
}

int
hca_rewrite_header_id(struct hca_rewrite *rewrite, uint32_t *id)
{
	const int ret = rewrite->header == NULL ? make_header(rewrite) : 0;

	*id = rewrite->header_id;
	return ret;
}
