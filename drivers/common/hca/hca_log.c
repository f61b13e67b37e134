/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "hca_log.h"

RTE_LOG_REGISTER(hca_logtype, pmd.net.hca, NOTICE);

struct message {
	struct message *next;
	uint32_t level;
	char *text;
};

static _Thread_local struct {
	unsigned int depth;
	struct message *first, *last;
} held;

/* Returns false for want of memory. */
static __rte_format_printf(2, 0) bool keep(uint32_t level, const char *format, va_list args)
{
	struct message *message = calloc(1, sizeof(*message));

	if (message == NULL || vasprintf(&message->text, format, args) < 0) {
		free(message);
		return false;
	}
	message->level = level;
	*(held.first == NULL ? &held.first : &held.last->next) = message;
	held.last = message;
	return true;
}

void
hca_log(uint32_t level, const char *format, ...)
{
	va_list args;
	bool kept;

	if (!rte_log_can_log((uint32_t)hca_logtype, level))
		return;
	va_start(args, format);
	kept = held.depth != 0 && keep(level, format, args);
	va_end(args);
	if (kept)
		return;
	va_start(args, format);
	rte_vlog(level, (uint32_t)hca_logtype, format, args);
	va_end(args);
}

void
hca_log_hold(void)
{
	held.depth++;
}

void
hca_log_release(void)
{
	int error = errno;

	held.depth--;
	while (held.depth == 0 && held.first != NULL) {
		struct message *message = held.first;

		held.first = message->next;
		rte_log(message->level, (uint32_t)hca_logtype, "%s", message->text);
		free(message->text);
		free(message);
	}
	errno = error;
}
