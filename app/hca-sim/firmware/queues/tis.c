/* SPDX-License-Identifier: BSD-3-Clause */

/* A TIS (transport interface send) ties SQs to a transport domain and a priority. */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/object.h"
#include "firmware/queues/options.h"

#define TIS_COMMAND_SIZE 192
#define QUERY_TIS_OUT_SIZE 176
#define IN_BITMASK FIELD(0x80, 0x40)
#define IN_CONTEXT FIELD(0x100, 0x500)
#define OUT_CONTEXT FIELD(0x80, 0x500)
#define TISC_PRIO FIELD(0xc, 0x4)
#define TISC_TRANSPORT_DOMAIN FIELD(0x128, 0x18)
#define MODIFY_PRIO 1

#define CAP_LOG_MAX_TIS FIELD(0x37b, 0x5)
#define LOG_MAX_TIS 16

/* The model's wire is never congested, so a priority changes nothing. */
struct fw_tis {
	struct fw_object object;
	uint32_t transport_domain;
	uint8_t priority;
};

static const struct fw_option unsupported[] = {
	{"tls_en", {0x1, 0x1}},
	{"lag_tx_port_affinity", {0x4, 0x4}},
	{"underlay_qpn", {0x148, 0x18}},
	{0},
};

static int
create_tis(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, IN_CONTEXT);
	struct fw_object *domain = fw_object_find(command, FW_TRANSPORT_DOMAIN,
						  ifc_get(context, TISC_TRANSPORT_DOMAIN));
	struct fw_tis *tis;

	if (domain == NULL || fw_refuse_options(command, context, unsupported) < 0)
		return -EINVAL;
	tis = fw_object_create(command, FW_TIS, sizeof(*tis), FW_ANY_NUMBER);
	if (tis == NULL)
		return -EINVAL;
	fw_object_use(&tis->object, domain);
	tis->transport_domain = domain->number;
	tis->priority = ifc_get(context, TISC_PRIO);
	return 0;
}

static int
modify_tis(struct fw_command *command)
{
	struct fw_tis *tis =
		fw_object_own(command, FW_TIS, ifc_get(command->in, COMMAND_OBJECT_NUMBER));

	if (tis == NULL)
		return -EINVAL;
	if (ifc_get(command->in, IN_BITMASK) != MODIFY_PRIO)
		return fw_refuse(command, FW_BAD_PARAM, "the bitmask must be prio");
	tis->priority = ifc_get(ifc_part(command->in, IN_CONTEXT), TISC_PRIO);
	return 0;
}

static int
destroy_tis(struct fw_command *command)
{
	return fw_object_destroy(command, FW_TIS, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
query_tis(struct fw_command *command)
{
	const struct fw_tis *tis =
		fw_object_own(command, FW_TIS, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
	const struct view context = ifc_part(command->out, OUT_CONTEXT);

	if (tis == NULL)
		return -EINVAL;
	ifc_set(context, TISC_PRIO, tis->priority);
	ifc_set(context, TISC_TRANSPORT_DOMAIN, tis->transport_domain);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type == CAP_GENERAL)
		ifc_set(page, CAP_LOG_MAX_TIS, LOG_MAX_TIS);
}

static const struct fw_handler handlers[] = {
	{0x912, "CREATE_TIS", create_tis, TIS_COMMAND_SIZE, 0, 0},
	{0x913, "MODIFY_TIS", modify_tis, TIS_COMMAND_SIZE, 0, 0},
	{0x914, "DESTROY_TIS", destroy_tis, 0, 0, FW_DESTROYS},
	{0x915, "QUERY_TIS", query_tis, 0, QUERY_TIS_OUT_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
