/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's end of a command: it starts and supervises it, and carries its streams. */

#ifndef HCA_SIM_LAUNCHER_GUEST_INIT_SESSION_H
#define HCA_SIM_LAUNCHER_GUEST_INIT_SESSION_H

/* For a process of its own. If the host leaves first, the command's processes are killed. */
void session_serve(int session_fd);

#endif /* HCA_SIM_LAUNCHER_GUEST_INIT_SESSION_H */
