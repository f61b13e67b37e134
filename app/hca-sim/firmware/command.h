/* SPDX-License-Identifier: BSD-3-Clause */

/* One command, as its handler sees it. */

#ifndef HCA_SIM_FIRMWARE_COMMAND_H
#define HCA_SIM_FIRMWARE_COMMAND_H

#include "firmware/function.h"

/* The statuses of Linux's mlx5/device.h. Linux turns each into an errno. */
enum fw_status {
	FW_OK = 0x00,
	FW_INT_ERR = 0x01,
	FW_BAD_OP = 0x02,
	FW_BAD_PARAM = 0x03,
	FW_BAD_SYS_STATE = 0x04,
	FW_BAD_RES = 0x05,
	FW_RES_BUSY = 0x06,
	FW_LIM = 0x08,
	FW_BAD_RES_STATE = 0x09,
	FW_BAD_INDEX = 0x0a,
	FW_NO_RES = 0x0f,
	FW_BAD_QP_STATE = 0x10,
	FW_BAD_SIZE_OUTS_CQES = 0x40,
	FW_BAD_INP_LEN = 0x50,
	FW_BAD_OUTP_LEN = 0x51,
};

/* Who sends a command, or owns an object. Any other uid is a user context's. */
#define UID_KERNEL 0
#define UID_SHARED 0xffff

/* Most commands name their object here, and most that create one answer here. */
#define COMMAND_OBJECT_NUMBER FIELD(0x48, 0x18)
#define COMMAND_HEAD_SIZE 16

struct fw_command {
	struct function *function;
	struct view in, out; /* The output starts as zeros. */
	const char *name;
	uint16_t opcode, uid, op_mod;
	enum fw_status status;
};

enum fw_handler_flag {
	FW_KERNEL_ONLY = 1 << 0,
	FW_BEFORE_INIT = 1 << 1, /* It is allowed between ENABLE_HCA and INIT_HCA too. */
	FW_WHILE_DISABLED = 1 << 2,
	FW_DESTROYS = 1 << 3, /* for the fault "command" */
};

struct fw_handler {
	uint16_t opcode;
	const char *name;
	/* Returns 0, or what fw_refuse() returned. A refused command changes nothing. */
	int (*run)(struct fw_command *command);
	uint32_t min_in, min_out; /* in bytes; at least COMMAND_HEAD_SIZE is always demanded */
	unsigned int flags;
};

/* Sets the command's status, and says why on stderr. Returns -EINVAL. */
int fw_refuse(struct fw_command *command, enum fw_status status, const char *format, ...)
	PRINTF_LIKE(3);

#endif /* HCA_SIM_FIRMWARE_COMMAND_H */
