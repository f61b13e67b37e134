/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>

#include "firmware/dispatch.h"
#include "firmware/queues/umem.h"

#define CREATE_UMEM_SIZE 48
#define IN_UMEM FIELD(0x80, 0)
#define UMEM_ATS FIELD(0x80, 0x1)
#define UMEM_LOG_PAGE_SIZE FIELD(0x9b, 0x5)
#define UMEM_PAGE_OFFSET FIELD(0xa0, 0x20)
#define UMEM_NUM_OF_MTT FIELD(0xc0, 0x40)
#define UMEM_MTT FIELD(0x100, 0)

#define CAP_LOG_MAX_UMEM FIELD(0x46b, 0x5)
#define LOG_MAX_UMEM 16

const struct fw_umem *
fw_umem_use(struct fw_command *command, struct fw_object *owner, uint32_t number, uint64_t *offset,
	    uint64_t length)
{
	struct fw_umem *umem = fw_object_find(command, FW_UMEM, number);

	if (umem == NULL)
		return NULL;
	if (*offset > UINT64_MAX - umem->page_offset ||
	    pages_needed(umem->list.log_size, *offset + umem->page_offset, MAX(length, 1)) >
		    umem->list.count) {
		fw_refuse(command, FW_BAD_PARAM,
			  "%" PRIu64 " bytes at offset %" PRIu64 " lie outside umem %#x", length,
			  *offset, number);
		return NULL;
	}
	*offset += umem->page_offset;
	fw_object_use(owner, &umem->object);
	return umem;
}

static void
release_umem(struct fw_object *object)
{
	pages_free(&((struct fw_umem *)object)->list);
}

static int
create_umem(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, IN_UMEM);
	const struct view mtt = ifc_part(context, UMEM_MTT);
	const uint8_t log_size = FUNCTION_LOG_PAGE_SIZE + ifc_get(context, UMEM_LOG_PAGE_SIZE);
	const uint64_t count = ifc_get(context, UMEM_NUM_OF_MTT);
	const uint64_t offset = ifc_get(context, UMEM_PAGE_OFFSET);
	struct fw_umem *umem;

	if (count > mtt.size / PAGE_ENTRY_SIZE)
		return fw_refuse(command, FW_BAD_INP_LEN, "it lists %zu of its %" PRIu64 " pages",
				 mtt.size / PAGE_ENTRY_SIZE, count);
	if (count == 0 || offset >> log_size != 0)
		return fw_refuse(command, FW_BAD_PARAM, "a umem must start in its first page");
	if (ifc_get(context, UMEM_ATS))
		return fw_refuse(command, FW_BAD_PARAM, "the model does not offer ats");
	umem = fw_object_create(command, FW_UMEM, sizeof(*umem), FW_ANY_NUMBER);
	if (umem == NULL)
		return -EINVAL;
	if (pages_alloc(&umem->list, count) < 0) {
		fw_object_free(&umem->object);
		return fw_refuse(command, FW_NO_RES, "there is no room for %" PRIu64 " more pages",
				 count);
	}
	umem->object.release = release_umem;
	umem->list.log_size = log_size;
	umem->page_offset = offset;
	pages_load(&umem->list, 0, mtt.bytes, count);
	return 0;
}

static int
destroy_umem(struct fw_command *command)
{
	return fw_object_destroy(command, FW_UMEM, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type == CAP_GENERAL)
		ifc_set(page, CAP_LOG_MAX_UMEM, LOG_MAX_UMEM);
}

static const struct fw_handler handlers[] = {
	{0xa08, "CREATE_UMEM", create_umem, CREATE_UMEM_SIZE, 0, 0},
	{0xa0a, "DESTROY_UMEM", destroy_umem, 0, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
