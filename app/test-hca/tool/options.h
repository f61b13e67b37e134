/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_HCA_OPTIONS_H
#define TEST_HCA_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Exactly one of flag, text and number is set. A table ends with an entry that has no name. */
struct command_option {
	const char *name;
	const char *help;
	bool *flag;
	const char **text;
	uint32_t *number;
	uint32_t min, max;
};

/* Parses argv[1] onwards. Returns 0, or -EINVAL after it has printed the cause. */
int options_parse(const struct command_option *options, int argc, char **argv);

void options_print(const struct command_option *options, FILE *out);

#endif
