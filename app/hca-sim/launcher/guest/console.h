/* SPDX-License-Identifier: BSD-3-Clause */

/* Records the kernel's console, and reports the lines that fail a run. */

#ifndef HCA_SIM_LAUNCHER_GUEST_CONSOLE_H
#define HCA_SIM_LAUNCHER_GUEST_CONSOLE_H

#include <stdbool.h>

/* Records in `path`, or if that is NULL in the launcher's temporary folder. */
int console_open(const char *path, const char *folder);
/* Takes all that the socket holds. Returns false at its end. */
bool console_read(int fd);
unsigned int console_complaints(void);
/* Saves the record from the removal of the temporary folder, and says where it is. */
void console_keep(void);

#endif /* HCA_SIM_LAUNCHER_GUEST_CONSOLE_H */
