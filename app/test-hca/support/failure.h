/* SPDX-License-Identifier: BSD-3-Clause */

/* How the support library and test-hca report a failure, and pass it on to their callers. */

#ifndef TEST_FAILURE_H
#define TEST_FAILURE_H

/* Prints a message on standard error, and returns -err. */
int fail(int err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The message of this thread's last fail(). */
const char *last_failure(void);

/* Returns from the caller if the call fails. The call has already printed why. */
#define TRY(call)                     \
	do {                          \
		int tried = (call);   \
		if (tried < 0)        \
			return tried; \
	} while (0)

/* Like TRY(), for a call to DPDK, which prints nothing: it prints the call and its error. */
#define MUST(call) TRY(report_call(call, #call))

int report_call(int ret, const char *call);

#endif /* TEST_FAILURE_H */
