/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "verbs/devx/firmware.h"
#include "verbs/devx/umem.h"
#include "verbs/mappings.h"

#define PAGE_SIZE (1ULL << FUNCTION_LOG_PAGE_SIZE)
#define ACCESS_WRITING (IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE)
#define ACCESS_KNOWN \
	(ACCESS_WRITING | IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_RELAXED_ORDERING)

#define CREATE_UMEM_SIZE 48
#define UMEM_PAGE_OFFSET FIELD(0x120, 0x20)
#define UMEM_NUM_OF_MTT FIELD(0x140, 0x40)
#define MTT_READ 1
#define MTT_WRITE 2

static int
create(const struct context *context, uint64_t address, uint64_t length, bool writable,
       uint32_t *number)
{
	const uint64_t offset = address % PAGE_SIZE;
	const uint64_t pages = howmany(offset + length, PAGE_SIZE);
	struct view in = {.size = CREATE_UMEM_SIZE + pages * sizeof(uint64_t)};
	int ret;

	in.bytes = calloc(1, in.size);
	if (in.bytes == NULL)
		return -ENOMEM;
	ifc_set(in, HEADER_OPCODE, CREATE_UMEM);
	ifc_set(in, UMEM_PAGE_OFFSET, offset);
	ifc_set(in, UMEM_NUM_OF_MTT, pages);
	for (uint64_t i = 0; i < pages; i++) {
		const uint64_t mtt = htobe64((address - offset + i * PAGE_SIZE) | MTT_READ |
					     (writable ? MTT_WRITE : 0));

		memcpy(in.bytes + CREATE_UMEM_SIZE + i * sizeof(mtt), &mtt, sizeof(mtt));
	}
	ret = firmware_call(context, in, number);
	free(in.bytes);
	return ret;
}

static int
retire(struct object *object)
{
	return firmware_destroy(object->context, DESTROY_UMEM, object->backing->number);
}

static int
check_request(struct ib_uverbs_ioctl_hdr *header, uint32_t access)
{
	const struct ib_uverbs_attr *page_sizes =
		attribute_find(header, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP);

	if ((access & ~ACCESS_KNOWN) || (access & ACCESS_WRITING) == IB_UVERBS_ACCESS_REMOTE_WRITE)
		return -EINVAL;
	/* The model knows no larger pages in a process. */
	if (page_sizes != NULL && !(page_sizes->data & PAGE_SIZE))
		return -EINVAL;
	return attribute_find(header, MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD) != NULL ? -EOPNOTSUPP
										    : 0;
}

static int
register_umem(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct ib_uverbs_attr *handle = attribute_find(header, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE);
	const uint64_t address = attribute_constant(header, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
	const uint64_t length = attribute_constant(header, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
	const uint32_t access = attribute_constant32(header, MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS);
	struct object *umem;
	uint32_t number;
	int ret;

	if (handle == NULL || context->uid == UID_KERNEL)
		return -EINVAL;
	ret = check_request(header, access);
	if (ret == 0)
		ret = mappings_check(user_pointer(address), length, access & ACCESS_WRITING);
	if (ret < 0)
		return ret;
	umem = object_create(context, OBJECT_UMEM, sizeof(*umem), 0);
	if (umem == NULL)
		return -ENOMEM;
	ret = create(context, address, length, access & ACCESS_WRITING, &number);
	if (ret < 0) {
		object_free(umem);
		return ret;
	}
	umem->backing = fw_object_get(context->function, FW_UMEM, number);
	umem->retire = retire;
	handle->data = umem->handle;
	attribute_answer(header, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, &number, sizeof(number));
	return 0;
}

static int
deregister_umem(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return attribute_destroy(context, header, MLX5_IB_ATTR_DEVX_UMEM_DEREG_HANDLE, OBJECT_UMEM);
}

const struct method devx_umem_methods[] = {
	{"DEVX_UMEM_REG", register_umem, MLX5_IB_OBJECT_DEVX_UMEM, MLX5_IB_METHOD_DEVX_UMEM_REG},
	{"DEVX_UMEM_DEREG", deregister_umem, MLX5_IB_OBJECT_DEVX_UMEM,
	 MLX5_IB_METHOD_DEVX_UMEM_DEREG},
	{0},
};
