/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for protection domains, memory regions and windows. */

#include "verbs/devx/firmware.h"
#include "verbs/mappings.h"
#include "verbs/uverbs/rdma.h"

#define ACCESS_NEEDING_LOCAL_WRITE (IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC)
#define ACCESS_KNOWN                                                                          \
	(IB_UVERBS_ACCESS_LOCAL_WRITE | ACCESS_NEEDING_LOCAL_WRITE |                          \
	 IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_MW_BIND | IB_UVERBS_ACCESS_HUGETLB | \
	 IB_UVERBS_ACCESS_ZERO_BASED | IB_UVERBS_ACCESS_OPTIONAL_RANGE)

struct mr_object {
	struct object object;
	struct mkey mkey;
};

static int
retire_pd(struct object *pd)
{
	return firmware_destroy(pd->context, DEALLOC_PD, object_number(pd));
}

/* The firmware makes the domain, so that DevX commands can name it. */
int
command_alloc_pd(const struct command *command)
{
	struct object *pd = object_create(command->context, OBJECT_PD, sizeof(*pd), 0);
	struct ib_uverbs_alloc_pd_resp *response = command->out;
	struct mlx5_ib_alloc_pd_resp *driver = command->driver_out;
	int ret;

	if (pd == NULL)
		return -ENOMEM;
	ret = firmware_create(command->context, ALLOC_PD, &driver->pdn);
	if (ret < 0) {
		object_free(pd);
		return ret;
	}
	pd->backing = fw_object_get(command->context->function, FW_PD, driver->pdn);
	pd->retire = retire_pd;
	response->pd_handle = pd->handle;
	return 0;
}

int
command_dealloc_pd(const struct command *command)
{
	const struct ib_uverbs_dealloc_pd *request = command->in;

	return object_destroy(command->context, OBJECT_PD, request->pd_handle);
}

static void
release_mr(struct object *object)
{
	struct mkey *mkey = &((struct mr_object *)object)->mkey;

	TRACE("lkey %#x: ended", mkey->key);
	memory_deregister(mkey);
}

/* Returns the object's handle, and gives the region its key. */
static int
add_mkey(struct object *pd, enum object_type type, struct mkey *mkey)
{
	struct mr_object *mr = object_create(pd->context, type, sizeof(*mr), 1);
	int ret;

	if (mr == NULL)
		return -ENOMEM;
	mr->mkey = *mkey;
	mr->mkey.domain = object_number(pd);
	ret = memory_register(&mr->mkey);
	if (ret < 0) {
		object_free(&mr->object);
		return ret;
	}
	mr->object.release = release_mr;
	object_use(&mr->object, pd);
	mkey->key = mr->mkey.key;
	return (int)mr->object.handle;
}

int
command_reg_mr(const struct command *command)
{
	const struct ib_uverbs_reg_mr *request = command->in;
	struct ib_uverbs_reg_mr_resp *response = command->out;
	struct object *pd = object_find(command->context, OBJECT_PD, request->pd_handle);
	bool writable = request->access_flags & IB_UVERBS_ACCESS_LOCAL_WRITE;
	struct mkey mkey = {
		.start = user_pointer(request->start),
		.length = request->length,
		.address = request->hca_va,
		.rights = ROCE_LOCAL_READ | (writable ? ROCE_LOCAL_WRITE : 0) |
			  remote_rights(request->access_flags),
		.bindable = request->access_flags & IB_UVERBS_ACCESS_MW_BIND,
	};
	int handle;

	if ((request->access_flags & IB_UVERBS_ACCESS_ON_DEMAND) &&
	    command->context->settings->linux_6_12)
		return -EOPNOTSUPP;
	if (pd == NULL || (request->access_flags & ~ACCESS_KNOWN) ||
	    (request->start - request->hca_va) % UAR_PAGE_SIZE != 0 ||
	    ((request->access_flags & ACCESS_NEEDING_LOCAL_WRITE) && !writable))
		return -EINVAL;
	/* A window may grant more than its region, so Linux pins those pages for writing too. */
	handle = mappings_check(mkey.start, mkey.length, writable || mkey.bindable);
	if (handle == 0)
		handle = add_mkey(pd, OBJECT_MR, &mkey);
	if (handle < 0)
		return handle;
	TRACE("lkey %#x: %llu bytes at %#llx, %s%s%s", mkey.key, request->length, request->hca_va,
	      writable ? "writable" : "read-only", mkey.bindable ? ", bindable" : "",
	      request->access_flags & IB_UVERBS_ACCESS_RELAXED_ORDERING ? ", relaxed" : "");
	response->mr_handle = handle;
	response->lkey = mkey.key;
	response->rkey = mkey.key;
	return 0;
}

int
command_dereg_mr(const struct command *command)
{
	const struct ib_uverbs_dereg_mr *request = command->in;

	return object_destroy(command->context, OBJECT_MR, request->mr_handle);
}

int
command_alloc_mw(const struct command *command)
{
	const struct ib_uverbs_alloc_mw *request = command->in;
	struct ib_uverbs_alloc_mw_resp *response = command->out;
	struct object *pd = object_find(command->context, OBJECT_PD, request->pd_handle);
	struct mkey window = memory_new_window(request->mw_type == IBV_MW_TYPE_1 ? MKEY_WINDOW_1
										 : MKEY_WINDOW_2);
	int handle;

	if (pd == NULL || (request->mw_type != IBV_MW_TYPE_1 && request->mw_type != IBV_MW_TYPE_2))
		return -EINVAL;
	handle = add_mkey(pd, OBJECT_WINDOW, &window);
	if (handle < 0)
		return handle;
	response->mw_handle = handle;
	response->rkey = window.key;
	return 0;
}

int
command_dealloc_mw(const struct command *command)
{
	const struct ib_uverbs_dealloc_mw *request = command->in;

	return object_destroy(command->context, OBJECT_WINDOW, request->mw_handle);
}
