/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults from the command line. */

#ifndef HCA_SIM_LAUNCHER_FAULTS_H
#define HCA_SIM_LAUNCHER_FAULTS_H

#include "launcher/launcher.h"
#include "launcher/options.h"

/* Arm what the command line asks for. Call before the ports are made. */
int faults_arm(const struct options *options, struct wire_shared *shared);
/* Add a fault to a running adapter. */
int faults_send(const struct wire_adapter *adapter, const char *text);

#endif /* HCA_SIM_LAUNCHER_FAULTS_H */
