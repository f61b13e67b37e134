/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the launcher's modules share. A function of theirs that returns int gives a negative errno
 * on failure, and has printed the reason by then.
 */

#ifndef HCA_SIM_LAUNCHER_H
#define HCA_SIM_LAUNCHER_H

#include <sys/types.h>

#include "wire/shared.h"

/* These are the exit statuses of env and timeout, which commands seldom use themselves. */
#define EXIT_LAUNCHER_FAILED 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_BY_SIGNAL 128 /* plus the signal's number */

/* Names inside the temporary folder. */
#define LIBRARY_NAME "libhca-sim.so"
#define SYSFS_NAME "sys"

#endif /* HCA_SIM_LAUNCHER_H */
