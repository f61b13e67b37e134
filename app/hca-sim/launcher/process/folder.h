/* SPDX-License-Identifier: BSD-3-Clause */

/* The temporary folder. */

#ifndef HCA_SIM_LAUNCHER_FOLDER_H
#define HCA_SIM_LAUNCHER_FOLDER_H

#include "launcher/launcher.h"

/* Make the temporary folder, and the process that removes it however the launcher ends. */
int folder_create(char folder[WIRE_PATH_MAX]);
/* Have the janitor also remove the socket that net_mlx5 leaves behind for this process. */
void folder_note_process(pid_t pid);
void folder_remove(void);

#endif /* HCA_SIM_LAUNCHER_FOLDER_H */
