/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>
#include <stdio.h>

#include "flow/hca_flow_error.h"

int
hca_flow_refuse(struct rte_flow_error *error, int code, enum rte_flow_error_type type,
		const void *cause, const char *format, ...)
{
	static _Thread_local char message[HCA_FLOW_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	rte_flow_error_set(error, code, type, cause, message);
	return -code;
}

int
hca_flow_fail(struct rte_flow_error *error, int ret)
{
	const char *message = "the operation failed; the log says why";

	if (ret == -ENOSPC)
		message = "a table of the adapter is full; destroy rules, or use another priority";
	else if (ret == -ENOMEM)
		message = "no memory for the rule, in the process or in the adapter; destroy rules";
	rte_flow_error_set(error, -ret, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, message);
	return ret;
}
