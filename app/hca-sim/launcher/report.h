/* SPDX-License-Identifier: BSD-3-Clause */

/* Messages to the user. */

#ifndef HCA_SIM_LAUNCHER_REPORT_H
#define HCA_SIM_LAUNCHER_REPORT_H

#include "launcher/launcher.h"

/* Print a line and return -error. report_errno() adds errno's text and returns -errno. */
int report_error(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));
int report_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report_drops(const struct wire_shared *shared);

#endif /* HCA_SIM_LAUNCHER_REPORT_H */
