/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "verbs/mappings.h"

int
mappings_check(const void *start, uint64_t length, bool writable)
{
	uint64_t next = (uintptr_t)start;
	uint64_t end = next + length;
	size_t line_size = 0;
	char *line = NULL;
	FILE *maps;

	if (end <= next)
		return -EINVAL;
	maps = fopen("/proc/self/maps", "re");
	if (maps == NULL)
		return -errno;
	/* Lines start "low-high rw", in order of address. */
	while (next < end && getline(&line, &line_size, maps) > 0) {
		char *rest;
		uint64_t low = strtoull(line, &rest, 16);
		uint64_t high = strtoull(rest + 1, &rest, 16);

		if (high <= next)
			continue;
		if (low > next || rest[1] != 'r' || (writable && rest[2] != 'w'))
			break;
		next = high;
	}
	free(line);
	fclose(maps);
	return next >= end ? 0 : -EFAULT;
}
