/* SPDX-License-Identifier: BSD-3-Clause */

/* What memory the process has mapped, which is what the kernel would let a card use. */

#ifndef HCA_SIM_MAPPINGS_H
#define HCA_SIM_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>

/* Returns 0 if the kernel could pin the range, or else a negative errno. */
int mappings_check(const void *start, uint64_t length, bool writable);

#endif /* HCA_SIM_MAPPINGS_H */
