/* SPDX-License-Identifier: BSD-3-Clause */

/* Running and supervising the command. */

#ifndef HCA_SIM_LAUNCHER_COMMAND_H
#define HCA_SIM_LAUNCHER_COMMAND_H

#include "launcher/launcher.h"

/* Hold signals back until command_start(), so that none interrupts the set-up. */
void command_block_signals(void);
/* Returns a descriptor that is readable when command_supervise() has work. */
int command_start(char **command);
/* Pass signals on and reap. Returns false once the last descendant is gone. */
bool command_supervise(void);
int command_exit_status(void);
/* Replace this process. Returns an exit status if that fails. */
int command_exec(char **command);

#endif /* HCA_SIM_LAUNCHER_COMMAND_H */
