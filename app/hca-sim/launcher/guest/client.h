/* SPDX-License-Identifier: BSD-3-Clause */

/* The host's end of a command in the guest: its request, streams, terminal and signals. */

#ifndef HCA_SIM_LAUNCHER_GUEST_CLIENT_H
#define HCA_SIM_LAUNCHER_GUEST_CLIENT_H

/*
 * Runs the command through a new session, and closes that. Returns the exit status; -EPIPE, without
 * a message, if the guest ended first; or another negative errno. Signals stay blocked afterwards.
 */
int client_run(int session_fd, char **command);

#endif /* HCA_SIM_LAUNCHER_GUEST_CLIENT_H */
