/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_HCA_LOCKSTEP_H
#define TEST_HCA_LOCKSTEP_H

#include <dlfcn.h>

/* Makes the software adapter do all posted work. Returns 0 if there was none. */
typedef int (*lockstep_fn)(void);

/* Returns NULL outside hca-sim. */
static inline lockstep_fn
lockstep_find(void)
{
	return (lockstep_fn)dlsym(RTLD_DEFAULT, "hca_sim_step");
}

#endif
