/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>
#include <stdio.h>

#include <rte_errno.h>

#include "failure.h"

static _Thread_local char failure[1024];

const char *
last_failure(void)
{
	return failure;
}

int
fail(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(failure, sizeof(failure), format, args);
	va_end(args);
	fprintf(stderr, "test-hca: %s\n", failure);
	return -err;
}

int
report_call(int ret, const char *call)
{
	return ret < 0 ? fail(-ret, "%s: %s", call, rte_strerror(-ret)) : 0;
}
