/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/queues/options.h"
#include "firmware/queues/rate.h"

#define SET_PP_RATE_LIMIT_SIZE 64
#define IN_RATE_LIMIT_INDEX FIELD(0x50, 0x10)
#define IN_RATE_LIMIT FIELD(0x80, 0x20)

#define CAP_GENERAL_QOS FIELD(0x21b, 0x1)
#define QOS_PACKET_PACING FIELD(0x0, 0x1)
#define QOS_PACKET_PACING_MAX_RATE FIELD(0x40, 0x20)
#define QOS_PACKET_PACING_MIN_RATE FIELD(0x60, 0x20)
#define QOS_PACKET_PACING_RATE_TABLE_SIZE FIELD(0x90, 0x10)

#define RATES 128

static uint32_t rates[WIRE_MAX_PORTS][RATES];

static const struct fw_option unsupported[] = {
	{"burst_upper_bound", {0xa0, 0x20}},
	{"typical_packet_size", {0xd0, 0x10}},
	{0},
};

int
fw_rate_find(struct fw_command *command, uint32_t index, uint32_t *rate)
{
	*rate = index < RATES ? rates[command->function->port->index][index] : 0;
	if (index != 0 && *rate == 0)
		return fw_refuse(command, FW_BAD_RES, "no rate has index %u", index);
	return 0;
}

static int
set_pp_rate_limit(struct fw_command *command)
{
	const struct port *port = command->function->port;
	const uint32_t index = ifc_get(command->in, IN_RATE_LIMIT_INDEX);
	const uint32_t rate = ifc_get(command->in, IN_RATE_LIMIT);

	if (!port->model->packet_pacing)
		return fw_refuse(command, FW_BAD_OP, "%s has no packet pacing", port->model->name);
	if (index == 0 || index >= RATES)
		return fw_refuse(command, FW_BAD_INDEX, "the index must be 1 to %u", RATES - 1);
	if (rate > MODEL_MAX_RATE_KBPS)
		return fw_refuse(command, FW_BAD_PARAM, "no rate exceeds %u kbit/s",
				 MODEL_MAX_RATE_KBPS);
	if (fw_refuse_options(command, command->in, unsupported) < 0)
		return -EINVAL;
	rates[port->index][index] = rate;
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (!function->port->model->packet_pacing)
		return;
	if (type == CAP_GENERAL)
		ifc_set(page, CAP_GENERAL_QOS, 1);
	if (type != CAP_QOS)
		return;
	ifc_set(page, QOS_PACKET_PACING, 1);
	ifc_set(page, QOS_PACKET_PACING_MAX_RATE, MODEL_MAX_RATE_KBPS);
	ifc_set(page, QOS_PACKET_PACING_MIN_RATE, 1);
	ifc_set(page, QOS_PACKET_PACING_RATE_TABLE_SIZE, RATES);
}

static void
reset(struct function *function)
{
	memset(rates[function->port->index], 0, sizeof(rates[0]));
}

static const struct fw_handler handlers[] = {
	{0x780, "SET_PP_RATE_LIMIT", set_pp_rate_limit, SET_PP_RATE_LIMIT_SIZE, 0, FW_KERNEL_ONLY},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe, .reset = reset)
