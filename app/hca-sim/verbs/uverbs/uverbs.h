/* SPDX-License-Identifier: BSD-3-Clause */

/* The character devices /dev/infiniband/uverbsN, as the libc hooks see them. */

#ifndef HCA_SIM_UVERBS_H
#define HCA_SIM_UVERBS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

/*
 * Any thread may call these. They return negative errno values, and take no lock for a path or
 * descriptor that is not the adapter's.
 */

/* The port that a path names, or -1. */
int uverbs_port_of_path(const char *path);

void uverbs_stat_port(int port, struct stat *status);

/*
 * Returns a descriptor on which the kernel fails every write() with EPERM. The hook on write() then
 * calls uverbs_write().
 */
int uverbs_open(int port, int flags);

/* The context behind a descriptor or any duplicate of it, or NULL. Leaves errno alone. */
struct context *uverbs_context_of(int fd);

bool uverbs_in_use(void);

int uverbs_port_of_context(const struct context *context);

/* One of the context's descriptors has been closed. After the last, its objects go. */
void uverbs_closed(struct context *context);

ssize_t uverbs_write(struct context *context, const void *buffer, size_t length);
int uverbs_ioctl(struct context *context, void *argument);

/* Whether the page at this offset may be mapped. */
int uverbs_check_mmap(const struct context *context, off_t offset);

#endif /* HCA_SIM_UVERBS_H */
