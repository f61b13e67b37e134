/* SPDX-License-Identifier: BSD-3-Clause */

/* The adapter's counters, by the names of hca_sim_count(). */

#ifndef HCA_SIM_COUNTS_H
#define HCA_SIM_COUNTS_H

#include "wire/wire.h"

/* Returns the count, or -EINVAL for an unknown name. "objects" is the front end's to answer. */
long counts_read(const struct wire_adapter *adapter, const char *name);

#endif /* HCA_SIM_COUNTS_H */
