/* SPDX-License-Identifier: BSD-3-Clause */

/* test-hca: checks and benchmarks that use only DPDK's public API, so any driver can run them. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_eal.h>
#include <rte_errno.h>

#include "commands.h"

#define EXIT_USAGE 2

static const struct command *const commands[] = {
	&doctor_command, &selftest_command, &loopback_command, &bench_command,
	&rules_command,	 &random_command,   &threads_command,  &habits_command};

static void
usage(FILE *out)
{
	fputs("Usage: test-hca COMMAND [EAL options] [-- options]\n", out);
	for (size_t i = 0; i < RTE_DIM(commands); i++) {
		fprintf(out, "\n%s: %s\n", commands[i]->name, commands[i]->summary);
		options_print(commands[i]->options, out);
	}
}

static const struct command *
command_find(const char *name)
{
	for (size_t i = 0; i < RTE_DIM(commands); i++)
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i];
	fail(EINVAL, "unknown command '%s'", name);
	return NULL;
}

static bool
wants_help(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
			return true;
	return false;
}

int
main(int argc, char **argv)
{
	const struct command *command;
	int dashes = 2;
	int ret;

	if (wants_help(argc, argv)) {
		usage(stdout);
		return EXIT_SUCCESS;
	}
	command = argc > 1 ? command_find(argv[1]) : NULL;
	if (command == NULL) {
		usage(stderr);
		return EXIT_USAGE;
	}

	if (command->without_eal) {
		if (argc > 2) {
			fail(EINVAL, "%s takes no arguments", command->name);
			return EXIT_USAGE;
		}
		return command->run() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	}

	/* Our options come first, so that a slip is reported before any device is opened. */
	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	if (dashes < argc && options_parse(command->options, argc - dashes, argv + dashes) < 0)
		return EXIT_USAGE;

	argv[1] = argv[0];
	if (rte_eal_init(dashes - 1, argv + 1) < 0) {
		fail(rte_errno, "EAL did not start; its messages above give the cause");
		return EXIT_FAILURE;
	}
	ret = command->run();
	rte_eal_cleanup();
	return ret < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
