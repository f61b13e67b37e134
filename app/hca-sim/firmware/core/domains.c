/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/core/domains.h"
#include "firmware/dispatch.h"
#include "firmware/object.h"

#define CREATE_UCTX_CAP FIELD(0x80, 0x20)
#define CREATE_UCTX_IN_SIZE 64
#define DESTROY_UCTX_UID FIELD(0x50, 0x10)
#define UCTX_CAP_RAW_TX 1U

#define HCA_CAP_UAR_SZ FIELD(0x24a, 0x6)
#define HCA_CAP_BF FIELD(0x260, 0x1)
#define HCA_CAP_LOG_BF_REG_SIZE FIELD(0x26b, 0x5)
#define HCA_CAP_LOG_MAX_TRANSPORT_DOMAIN FIELD(0x323, 0x5)
#define HCA_CAP_LOG_MAX_PD FIELD(0x32b, 0x5)
#define HCA_CAP_LOG_MAX_UCTX FIELD(0x463, 0x5)
#define HCA_CAP_UCTX_CAP FIELD(0x6a0, 0x20)

#define LOG_UAR_MEGABYTES 5
#define LOG_BLUEFLAME_SIZE 9
#define LOG_MAX_DOMAINS 16
#define LOG_MAX_USER_CONTEXTS 15

struct user_context {
	struct fw_object object;
	bool raw_tx;
};

bool
fw_may_send_raw(const struct fw_command *command)
{
	const struct user_context *context =
		fw_object_get(command->function, FW_UCTX, command->uid);

	return context == NULL || context->raw_tx;
}

static int
create_uctx(struct fw_command *command)
{
	const uint64_t rights = ifc_get(command->in, CREATE_UCTX_CAP);
	struct user_context *context;

	if (command->function->settings->refuse & WIRE_REFUSE_DEVX)
		return fw_refuse(command, FW_BAD_OP, "--refuse devx has taken user contexts away");
	if (rights & ~(uint64_t)UCTX_CAP_RAW_TX)
		return fw_refuse(command, FW_BAD_PARAM,
				 "a user context can have no right but raw Tx");
	context = fw_object_create(command, FW_UCTX, sizeof(*context), FW_ANY_NUMBER);
	if (context == NULL)
		return -EINVAL;
	context->raw_tx = rights != 0;
	return 0;
}

static int
destroy_uctx(struct fw_command *command)
{
	const uint16_t uid = (uint16_t)ifc_get(command->in, DESTROY_UCTX_UID);
	const struct fw_object *object;

	if (fw_object_own(command, FW_UCTX, uid) == NULL)
		return -EINVAL;
	TAILQ_FOREACH(object, &command->function->objects, link)
		if (object->uid == uid)
			return fw_refuse(command, FW_BAD_RES_STATE, "uid %#x still owns %s %#x",
					 uid, fw_type_name(object->type), object->number);
	return fw_object_destroy(command, FW_UCTX, uid);
}

static int
allocate(struct fw_command *command, enum fw_type type)
{
	if (fw_object_create(command, type, sizeof(struct fw_object), FW_ANY_NUMBER) == NULL)
		return -EINVAL;
	return 0;
}

static int
deallocate(struct fw_command *command, enum fw_type type)
{
	return fw_object_destroy(command, type,
				 (uint32_t)ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
alloc_uar(struct fw_command *command)
{
	return allocate(command, FW_UAR);
}

static int
dealloc_uar(struct fw_command *command)
{
	return deallocate(command, FW_UAR);
}

static int
alloc_pd(struct fw_command *command)
{
	return allocate(command, FW_PD);
}

static int
dealloc_pd(struct fw_command *command)
{
	return deallocate(command, FW_PD);
}

static int
alloc_transport_domain(struct fw_command *command)
{
	return allocate(command, FW_TRANSPORT_DOMAIN);
}

static int
dealloc_transport_domain(struct fw_command *command)
{
	return deallocate(command, FW_TRANSPORT_DOMAIN);
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, HCA_CAP_UAR_SZ, LOG_UAR_MEGABYTES);
	ifc_set(page, HCA_CAP_BF, 1);
	ifc_set(page, HCA_CAP_LOG_BF_REG_SIZE, LOG_BLUEFLAME_SIZE);
	ifc_set(page, HCA_CAP_LOG_MAX_TRANSPORT_DOMAIN, LOG_MAX_DOMAINS);
	ifc_set(page, HCA_CAP_LOG_MAX_PD, LOG_MAX_DOMAINS);
	if (!(function->settings->refuse & WIRE_REFUSE_DEVX)) {
		ifc_set(page, HCA_CAP_LOG_MAX_UCTX, LOG_MAX_USER_CONTEXTS);
		ifc_set(page, HCA_CAP_UCTX_CAP, UCTX_CAP_RAW_TX);
	}
}

static const struct fw_handler handlers[] = {
	{0x800, "ALLOC_PD", alloc_pd, .flags = 0},
	{0x801, "DEALLOC_PD", dealloc_pd, .flags = FW_DESTROYS},
	{0x802, "ALLOC_UAR", alloc_uar, .flags = 0},
	{0x803, "DEALLOC_UAR", dealloc_uar, .flags = FW_DESTROYS},
	{0x816, "ALLOC_TRANSPORT_DOMAIN", alloc_transport_domain, .flags = 0},
	{0x817, "DEALLOC_TRANSPORT_DOMAIN", dealloc_transport_domain, .flags = FW_DESTROYS},
	{0xa04, "CREATE_UCTX", create_uctx, .min_in = CREATE_UCTX_IN_SIZE, .flags = FW_KERNEL_ONLY},
	{0xa06, "DESTROY_UCTX", destroy_uctx, .flags = FW_KERNEL_ONLY | FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
