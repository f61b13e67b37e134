/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "firmware/command.h"

int
fw_refuse(struct fw_command *command, enum fw_status status, const char *format, ...)
{
	char reason[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	report("refused", "mlx5_%u %s (opcode %#x, op_mod %#x): %s", command->function->port->index,
	       command->name, command->opcode, command->op_mod, reason);
	command->status = status;
	return -EINVAL;
}
