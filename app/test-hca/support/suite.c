/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "suite.h"

static struct suite *suites, **last = &suites;

void
suite_register(struct suite *suite)
{
	*last = suite;
	last = &suite->next;
}

int
main(int argc, char **argv)
{
	for (const struct suite *suite = suites; argc > 1 && suite != NULL; suite = suite->next)
		if (strcmp(suite->name, argv[1]) == 0)
			return suite->run(argc - 1, argv + 1);

	fprintf(stderr, "Usage: %s SUITE [ARGUMENT...]\nThe suites are:", argv[0]);
	for (const struct suite *suite = suites; suite != NULL; suite = suite->next)
		fprintf(stderr, " %s", suite->name);
	fputs("\n'meson test' runs each one with the adapter that it needs.\n", stderr);
	return EXIT_FAILURE;
}
