/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>
#include <stdlib.h>

#include "verbs/devx/firmware.h"
#include "verbs/devx/uar.h"

/* Its handle is its index in the context's dynamic pages. */
struct uar {
	struct context *context;
	uint32_t handle;
	const struct fw_object *backing;
	LIST_ENTRY(uar) link;
};

static LIST_HEAD(, uar) uars;

static void
forget_in_child(void)
{
	LIST_INIT(&uars);
}

__attribute__((constructor)) static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

static const struct uar *
find(const struct function *function, uint32_t number)
{
	const struct uar *uar;

	LIST_FOREACH(uar, &uars, link)
		if (uar->context->function == function && uar->backing->number == number)
			break;
	return uar;
}

static uint8_t *
page_of(const struct uar *uar)
{
	return context_page(uar->context, CONTEXT_FIRST_DYNAMIC_PAGE + uar->handle);
}

uint8_t *
uar_page(const struct context *context, uint32_t number)
{
	const struct uar *uar = find(context->function, number);

	return uar != NULL && uar->context == context ? page_of(uar) : NULL;
}

struct doorbell
uar_doorbell(struct function *function, uint32_t number)
{
	const struct uar *uar = find(function, number);

	return (struct doorbell){.views = {uar != NULL ? page_of(uar) : NULL}};
}

static int
add(struct context *context, struct uar *uar)
{
	const int index = table_add(&context->dynamic_pages, uar);
	uint32_t number;
	int ret;

	if (index < 0)
		return index;
	ret = index < CONTEXT_DYNAMIC_PAGES ? firmware_create(context, ALLOC_UAR, &number)
					    : -ENOMEM;
	if (ret < 0) {
		table_remove(&context->dynamic_pages, index);
		return ret;
	}
	*uar = (struct uar){.context = context,
			    .handle = index,
			    .backing = fw_object_get(context->function, FW_UAR, number)};
	LIST_INSERT_HEAD(&uars, uar, link);
	return 0;
}

static int
allocate(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct ib_uverbs_attr *handle = attribute_find(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);
	const uint32_t length = UAR_PAGE_SIZE;
	struct uar *uar;
	uint64_t offset;
	int ret;

	if (handle == NULL)
		return -EINVAL;
	uar = malloc(sizeof(*uar));
	ret = uar != NULL ? add(context, uar) : -ENOMEM;
	if (ret < 0) {
		free(uar);
		return ret;
	}
	handle->data = uar->handle;
	offset = page_of(uar) - context->pages;
	attribute_answer(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
	attribute_answer(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length, sizeof(length));
	attribute_answer(header, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &uar->backing->number,
			 sizeof(uar->backing->number));
	return 0;
}

static void
release(struct uar *uar)
{
	firmware_destroy(uar->context, DEALLOC_UAR, uar->backing->number);
	table_remove(&uar->context->dynamic_pages, uar->handle);
	LIST_REMOVE(uar, link);
	free(uar);
}

static int
destroy(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	const struct ib_uverbs_attr *handle =
		attribute_find(header, MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE);
	struct uar *uar =
		handle != NULL ? table_get(&context->dynamic_pages, (uint32_t)handle->data) : NULL;

	if (uar == NULL)
		return -EINVAL;
	release(uar);
	return 0;
}

void
uars_free_all(struct context *context)
{
	for (uint32_t handle = 0; handle < context->dynamic_pages.used; handle++) {
		struct uar *uar = table_get(&context->dynamic_pages, handle);

		if (uar != NULL)
			release(uar);
	}
	free(context->dynamic_pages.slots);
}

const struct method uar_methods[] = {
	{"UAR_ALLOC", allocate, MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC},
	{"UAR_DESTROY", destroy, MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY},
	{0},
};
