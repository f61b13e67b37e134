/* SPDX-License-Identifier: BSD-3-Clause */

/* What the fuzz targets share. Each runs under libFuzzer, or under replay.c. */

#ifndef HCA_FUZZ_H
#define HCA_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void
require(int holds, const char *condition, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

#define REQUIRE(condition) require(!!(condition), #condition, __FILE__, __LINE__)

/* Allocates exactly `size` bytes, so that ASan sees any overrun. Zeros follow the given data. */
static inline void *
exact_copy(size_t size, const void *data, size_t given)
{
	void *copy = calloc(1, size != 0 ? size : 1);

	if (copy == NULL)
		abort();
	if (given != 0)
		memcpy(copy, data, given < size ? given : size);
	return copy;
}

#endif /* HCA_FUZZ_H */
