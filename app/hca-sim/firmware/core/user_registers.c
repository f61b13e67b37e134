/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The one register that DevX may read. Without it, net_mlx5 takes a clock of 1 GHz for real time.
 * Linux does not use the command, so its fields are from DPDK's mlx5_prm.h.
 */

#include "firmware/dispatch.h"

#define IN_REGISTER_ID FIELD(0x50, 0x10)
#define OP_MOD_READ 1
#define REGISTER_MTUTC 0x9055
#define OUT_MTUTC_TIME_STAMP_MODE FIELD(0x80, 0x2)
#define OUT_MTUTC_SIZE 44

#define HCA_CAP_ACCESS_REGISTER_USER FIELD(0xd2, 0x1)

static int
access_register_user(struct fw_command *command)
{
	if (ifc_get(command->in, IN_REGISTER_ID) != REGISTER_MTUTC ||
	    command->op_mod != OP_MOD_READ)
		return fw_refuse(command, FW_BAD_PARAM, "a user can only read MTUTC");
	ifc_set(command->out, OUT_MTUTC_TIME_STAMP_MODE,
		command->function->port->model->real_time_stamps);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type == CAP_GENERAL)
		ifc_set(page, HCA_CAP_ACCESS_REGISTER_USER, 1);
}

static const struct fw_handler handlers[] = {
	{0xb0c, "ACCESS_REGISTER_USER", access_register_user, .min_out = OUT_MTUTC_SIZE},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
