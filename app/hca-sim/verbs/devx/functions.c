/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>

#include "firmware/dispatch.h"
#include "verbs/devx/channels.h"
#include "verbs/devx/firmware.h"
#include "verbs/devx/functions.h"
#include "verbs/devx/uar.h"
#include "verbs/mappings.h"

#define CREATE_UCTX_SIZE 64
#define CREATE_UCTX_RAW_TX FIELD(0x9f, 0x01)
#define CREATE_TIS_SIZE 192
#define CREATE_TIS_TRANSPORT_DOMAIN FIELD(0x228, 0x18)

static struct function functions[WIRE_MAX_PORTS];
static uint32_t completion_eqs[WIRE_MAX_PORTS];

static void
forget_in_child(void)
{
	memset(functions, 0, sizeof(functions));
}

__attribute__((constructor)) static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

/* A DMA address is a pointer. A program can name memory only by a umem, which was checked. */
static uint8_t *
reach(uint64_t address, uint64_t length)
{
	return address + length >= address ? user_pointer(address) : NULL;
}

/* The pages of a umem are side by side already, but the program may have unmapped them since. */
static uint8_t *
join_pages(const uint64_t *addresses, size_t count, unsigned int log_size)
{
	for (size_t i = 1; i < count; i++)
		if (addresses[i] != addresses[0] + (i << log_size))
			return NULL;
	if (count == 0 || mappings_check(user_pointer(addresses[0]), count << log_size, false) < 0)
		return NULL;
	return user_pointer(addresses[0]);
}

static void
keep_pages(uint8_t *joined, size_t length) /* NOLINT(readability-non-const-parameter): a table's */
{
	(void)joined;
	(void)length;
}

static const struct firmware_host host = {
	.reach = reach,
	.join_pages = join_pages,
	.release_pages = keep_pages,
	.doorbell = uar_doorbell,
	.new_qp_number = wire_new_rdma_number,
	.notify = channels_notify,
	.raise = channels_raise,
};

int
function_attach(struct context *context)
{
	struct function *function = &functions[context->port->index];
	struct fw_command command = {.function = function, .name = "CREATE_EQ"};
	const struct fw_object *eq;

	context->function = function;
	if (function->state == FUNCTION_INITIALISED)
		return 0;
	*function = (struct function){
		.host = &host,
		.settings = context->settings,
		.wire_port = context->wire_port,
		.port = context->port,
	};
	function_init(function);
	/* Events go straight to channels, so the EQ is a number without a ring. */
	eq = fw_object_create(&command, FW_EQ, sizeof(*eq), FW_ANY_NUMBER);
	if (eq == NULL)
		return -ENOMEM;
	completion_eqs[context->port->index] = eq->number;
	function->roce_enabled = !context->settings->infiniband;
	function->state = FUNCTION_INITIALISED;
	return 0;
}

uint32_t
function_completion_eq(const struct context *context)
{
	return completion_eqs[context->port->index];
}

int
function_open_devx(struct context *context)
{
	uint8_t in[CREATE_UCTX_SIZE] = {0};
	uint32_t uid;
	int ret;

	if (!context_offers_devx(context))
		return -EINVAL;
	ifc_set(VIEW_OF(in), HEADER_OPCODE, CREATE_UCTX);
	ifc_set(VIEW_OF(in), CREATE_UCTX_RAW_TX, command_may_use_raw_packets());
	ret = firmware_call(context, VIEW_OF(in), &uid);
	if (ret < 0)
		return ret;
	context->uid = (uint16_t)uid;
	ret = firmware_create(context, ALLOC_TRANSPORT_DOMAIN, &context->transport_domain);
	if (ret < 0)
		function_close_devx(context);
	return ret;
}

int
function_create_tis(const struct context *context, uint32_t *number)
{
	uint8_t in[CREATE_TIS_SIZE] = {0};

	ifc_set(VIEW_OF(in), HEADER_OPCODE, CREATE_TIS);
	ifc_set(VIEW_OF(in), CREATE_TIS_TRANSPORT_DOMAIN, context->transport_domain);
	return firmware_call(context, VIEW_OF(in), number);
}

void
function_close_devx(struct context *context)
{
	const uint16_t uid = context->uid;

	if (context->transport_domain != 0)
		firmware_destroy(context, DEALLOC_TRANSPORT_DOMAIN, context->transport_domain);
	context->transport_domain = 0;
	context->uid = UID_KERNEL;
	if (uid != UID_KERNEL)
		firmware_destroy(context, DESTROY_UCTX, uid);
}
