/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

#include "commands.h"
#include "options.h"

#define MAX_OPTIONS 32

static int
option_store(const struct command_option *option, const char *value)
{
	unsigned long number;
	char *end;

	if (option->flag != NULL) {
		*option->flag = true;
		return 0;
	}
	if (option->text != NULL) {
		*option->text = value;
		return 0;
	}
	number = strtoul(value, &end, 10);
	if (end == value || *end != '\0' || number < option->min || number > option->max)
		return fail(EINVAL, "--%s takes a number from %u to %u, not '%s'", option->name,
			    option->min, option->max, value);
	*option->number = number;
	return 0;
}

int
options_parse(const struct command_option *options, int argc, char **argv)
{
	struct option table[MAX_OPTIONS + 1] = {0};
	int index, ret;

	for (int i = 0; i < MAX_OPTIONS && options[i].name != NULL; i++) {
		table[i].name = options[i].name;
		table[i].has_arg = options[i].flag != NULL ? no_argument : required_argument;
		/* getopt notices an ambiguous abbreviation only if the values differ. */
		table[i].val = i;
	}

	for (int word = 1; (index = getopt_long(argc, argv, "+:", table, NULL)) != -1;
	     word = optind) {
		if (index == ':')
			return fail(EINVAL, "%s needs a value", argv[word]);
		if (index == '?')
			return fail(EINVAL, "unknown option '%s'; test-hca --help lists them",
				    argv[word]);
		ret = option_store(&options[index], optarg);
		if (ret < 0)
			return ret;
	}
	if (optind < argc)
		return fail(EINVAL, "unexpected '%s'; EAL's options go before the --",
			    argv[optind]);
	/* Make getopt start afresh for EAL. */
	optind = 0;
	return 0;
}

void
options_print(const struct command_option *options, FILE *out)
{
	for (const struct command_option *option = options; option->name != NULL; option++) {
		const char *value = option->number != NULL ? "N"
				    : option->text != NULL ? "NAME"
							   : "";
		char synopsis[32];

		snprintf(synopsis, sizeof(synopsis), "--%s %s", option->name, value);
		fprintf(out, "  %-18s %s", synopsis, option->help);
		if (option->number != NULL)
			fprintf(out, " (%u)", *option->number);
		fputc('\n', out);
	}
}
