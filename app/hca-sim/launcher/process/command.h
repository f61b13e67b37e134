/* SPDX-License-Identifier: BSD-3-Clause */

/* Running and supervising the command. */

#ifndef HCA_SIM_LAUNCHER_COMMAND_H
#define HCA_SIM_LAUNCHER_COMMAND_H

#include <sys/signalfd.h>

#include "launcher/launcher.h"

/* Hold signals back until command_start(), so that none interrupts the set-up. */
void command_block_signals(void);
/* Returns a signalfd of the signals that are held back. */
int command_open_signals(void);
/* Whether the signal asks a program to end. */
bool command_is_ending_signal(int number);
/* Whether we were started with the signal ignored, as by nohup. */
bool command_is_ignored_signal(int number);
/* Whether the terminal sent the signal to our whole process group. */
bool command_is_from_terminal(const struct signalfd_siginfo *info);
/*
 * Has a child call run(), which returns an exit status. Returns a descriptor that is readable when
 * command_supervise() has work.
 */
int command_start(int (*run)(char **command), char **command);
/* Signal the command and the descendants that it has left. */
void command_pass_signal(int number, bool from_terminal);
/* Pass signals on and reap. Returns false once the last descendant is gone. */
bool command_supervise(void);
int command_exit_status(void);
/* Replace this process. Returns an exit status if that fails. */
int command_exec(char **command);

#endif /* HCA_SIM_LAUNCHER_COMMAND_H */
