/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/report.h"

#define MESSAGE_MAX 400

bool report_tracing;
struct report_totals report_totals;

int
violation_set(struct violation *violation, enum syndrome syndrome, const char *format, ...)
{
	va_list arguments;

	violation->syndrome = syndrome;
	va_start(arguments, format);
	vsnprintf(violation->rule, sizeof(violation->rule), format, arguments);
	va_end(arguments);
	return -EINVAL;
}

void
queue_name_set(struct queue_name *name, unsigned int port, const char *kind, uint32_t number)
{
	snprintf(name->text, sizeof(name->text), "mlx5_%u %s %#x", port, kind, number);
}

void
report(const char *topic, const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	report_totals.broken_rules += strcmp(topic, "rule broken") == 0;
	report_totals.refusals += strcmp(topic, "refused") == 0;
	report_totals.leaks += strcmp(topic, "leak") == 0;
	report_totals.errors += strcmp(topic, "error") == 0;
	/* dprintf() writes the line at once, and takes none of the program's stdio locks. */
	dprintf(STDERR_FILENO, "hca-sim: %s: %s\n", topic, message);
}

void
report_rule(const struct queue_name *queue, uint16_t wqe, const char *format, ...)
{
	char rule[MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(rule, sizeof(rule), format, arguments);
	va_end(arguments);
	report("rule broken", "%s, WQE %u: %s", queue->text, wqe, rule);
}
