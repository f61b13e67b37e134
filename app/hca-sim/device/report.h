/* SPDX-License-Identifier: BSD-3-Clause */

/* What the adapter says on stderr: broken rules, refusals and the trace. */

#ifndef HCA_SIM_REPORT_H
#define HCA_SIM_REPORT_H

#include <stdbool.h>
#include <stdint.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

enum syndrome {
	SYNDROME_LENGTH = 0x01,
	SYNDROME_BAD_WQE = 0x02,
	SYNDROME_PROTECTION = 0x04,
	SYNDROME_FLUSHED = 0x05,
	SYNDROME_BIND = 0x06,
	SYNDROME_BAD_RESPONSE = 0x10,
	SYNDROME_ACCESS = 0x11,
	SYNDROME_REMOTE_INVALID_REQUEST = 0x12,
	SYNDROME_REMOTE_ACCESS = 0x13,
	SYNDROME_REMOTE_OPERATION = 0x14,
	SYNDROME_RETRIES_SPENT = 0x15,
	SYNDROME_RNR_RETRIES_SPENT = 0x16,
	SYNDROME_ABORTED = 0x22,
};

/* A broken rule, on its way from the check that found it to the queue that reports it. */
struct violation {
	enum syndrome syndrome;
	char rule[200];
};

/* A queue's name in reports, such as "mlx5_0 SQ 0x105". */
struct queue_name {
	char text[32];
};

extern bool report_tracing;

#define TRACE(...)                                    \
	do {                                          \
		if (report_tracing)                   \
			report("trace", __VA_ARGS__); \
	} while (0)

/* Returns -EINVAL, for the caller to pass up. */
int violation_set(struct violation *violation, enum syndrome syndrome, const char *format, ...)
	PRINTF_LIKE(3);

void queue_name_set(struct queue_name *name, unsigned int port, const char *kind, uint32_t number);

/* How often this process has reported under the topics that show a fault. */
struct report_totals {
	unsigned int broken_rules; /* "rule broken" */
	unsigned int refusals;	   /* "refused" */
	unsigned int leaks;	   /* "leak" */
	unsigned int errors;	   /* "error" */
};

extern struct report_totals report_totals;

void report(const char *topic, const char *format, ...) PRINTF_LIKE(2);

void report_rule(const struct queue_name *queue, uint16_t wqe, const char *format, ...)
	PRINTF_LIKE(3);

#endif /* HCA_SIM_REPORT_H */
