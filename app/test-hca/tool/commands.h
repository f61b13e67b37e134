/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_HCA_COMMANDS_H
#define TEST_HCA_COMMANDS_H

#include "options.h"
#include "support/failure.h"

/* One subcommand. main() fills in its options and starts EAL before it calls run(). */
struct command {
	const char *name;
	const char *summary;
	const struct command_option *options;
	bool without_eal;
	/* Returns 0, or a negative errno after it has printed the cause. */
	int (*run)(void);
};

extern const struct command bench_command;
extern const struct command doctor_command;
extern const struct command habits_command;
extern const struct command loopback_command;
extern const struct command random_command;
extern const struct command rules_command;
extern const struct command selftest_command;
extern const struct command threads_command;

#endif
