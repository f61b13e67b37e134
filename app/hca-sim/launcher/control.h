/* SPDX-License-Identifier: BSD-3-Clause */

/* The verbs of --control. */

#ifndef HCA_SIM_LAUNCHER_CONTROL_H
#define HCA_SIM_LAUNCHER_CONTROL_H

#include "launcher/launcher.h"

/* `words` is a verb and its arguments, ended by NULL. */
int control_run(const struct wire_adapter *adapter, char **words);

#endif /* HCA_SIM_LAUNCHER_CONTROL_H */
