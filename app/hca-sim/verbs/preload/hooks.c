/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Everything that the library exports: the libc calls by which rdma-core reaches the kernel,
 * those that ask about a netdev, and the hca_sim_ calls. Calls that do not concern the adapter go
 * on to the next library.
 */

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/netlink.h>
#include <linux/sockios.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "device/counts.h"
#include "verbs/engine.h"
#include "verbs/preload/netdev.h"
#include "verbs/uverbs/object.h"
#include "verbs/uverbs/uverbs.h"

static_assert(sizeof(long) == 8, "one hook serves a call and its 64-bit variant");

#define EXPORT __attribute__((visibility("default")))

/* Hooks take libc's names in the object file only, as its headers rename and inline some. */
#define HOOK(name) __asm__(#name) EXPORT
#define ALSO_HOOK(name, hook) \
	extern __typeof__(hook_##hook) hook_##name HOOK(name) __attribute__((alias(#hook)))

/* The function that a hook hides. Other libraries' constructors may call before ours. */
#define NEXT(name)                                      \
	__extension__({                                 \
		static void *_Atomic next;              \
		if (next == NULL)                       \
			next = dlsym(RTLD_NEXT, #name); \
		(__typeof__(&hook_##name))next;         \
	})

int hook_open(const char *path, int flags, ...) HOOK(open);
int hook_close(int fd) HOOK(close);
ssize_t hook_write(int fd, const void *buffer, size_t length) HOOK(write);
int hook_ioctl(int fd, unsigned long request, ...) HOOK(ioctl);
int hook_access(const char *path, int mode) HOOK(access);
int hook_stat(const char *path, struct stat *status) HOOK(stat);
int hook_fstat(int fd, struct stat *status) HOOK(fstat);
int hook_xstat(int version, const char *path, struct stat *status) HOOK(__xstat);
int hook_fxstat(int version, int fd, struct stat *status) HOOK(__fxstat);
void *hook_mmap(void *start, size_t length, int protection, int flags, int fd, off_t offset)
	HOOK(mmap);
int hook_munmap(void *start, size_t length) HOOK(munmap);
int hook_socket(int domain, int type, int protocol) HOOK(socket);
ssize_t hook_send(int fd, const void *data, size_t length, int flags) HOOK(send);
ssize_t hook_sendto(int fd, const void *data, size_t length, int flags, const struct sockaddr *to,
		    socklen_t to_size) HOOK(sendto);
ssize_t hook_sendmsg(int fd, const struct msghdr *message, int flags) HOOK(sendmsg);
ssize_t hook_recv(int fd, void *data, size_t size, int flags) HOOK(recv);
ssize_t hook_recvfrom(int fd, void *data, size_t size, int flags, struct sockaddr *from,
		      socklen_t *from_size) HOOK(recvfrom);
ssize_t hook_recvmsg(int fd, struct msghdr *message, int flags) HOOK(recvmsg);
ALSO_HOOK(open64, open);
ALSO_HOOK(stat64, stat);
ALSO_HOOK(fstat64, fstat);
ALSO_HOOK(mmap64, mmap);
EXPORT int hca_sim_step(void);
EXPORT int hca_sim_fault(const char *spec);
EXPORT long hca_sim_count(const char *name);

static ssize_t
as_libc_result(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

int
hook_open(const char *path, int flags, ...)
{
	int port = uverbs_port_of_path(path);
	va_list arguments;
	mode_t mode = 0;

	if (port >= 0)
		return (int)as_libc_result(uverbs_open(port, flags));
	if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) {
		va_start(arguments, flags);
		mode = va_arg(arguments, mode_t);
		va_end(arguments);
	}
	netdev_prepare_file(path);
	return NEXT(open)(path, flags, mode);
}

int
hook_close(int fd)
{
	struct context *context = uverbs_context_of(fd);
	int ret = NEXT(close)(fd);

	if (context != NULL)
		uverbs_closed(context);
	return ret;
}

ssize_t
hook_write(int fd, const void *buffer, size_t length)
{
	ssize_t ret = NEXT(write)(fd, buffer, length);
	struct context *context;

	/*
	 * A write to a uverbs descriptor always fails with EPERM. Looking for a context only after
	 * that failure keeps the program's other writes fast.
	 */
	if (ret >= 0 || errno != EPERM)
		return ret;
	context = uverbs_context_of(fd);
	return context != NULL ? as_libc_result(uverbs_write(context, buffer, length)) : ret;
}

int
hook_ioctl(int fd, unsigned long request, ...)
{
	struct context *context = request == RDMA_VERBS_IOCTL ? uverbs_context_of(fd) : NULL;
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (context != NULL)
		return (int)as_libc_result(uverbs_ioctl(context, argument));
	if ((request == SIOCETHTOOL || request == SIOCSIFMTU) && argument != NULL) {
		struct ifreq copy;

		/* The ifreq is copied, as it may be unaligned. Neither request changes it. */
		memcpy(&copy, argument, sizeof(copy));
		return (int)as_libc_result(request == SIOCETHTOOL ? netdev_ethtool(fd, &copy)
								  : netdev_set_mtu(fd, &copy));
	}
	return NEXT(ioctl)(fd, request, argument);
}

/* UCX passes over a device whose file it may not read and write. */
int
hook_access(const char *path, int mode)
{
	if (uverbs_port_of_path(path) < 0)
		return NEXT(access)(path, mode);
	return mode & X_OK ? (int)as_libc_result(-EACCES) : 0;
}

/* Which of stat() and __xstat() libc has depends on its age. fstatat() works with both. */
int
hook_stat(const char *path, struct stat *status)
{
	int port = uverbs_port_of_path(path);

	if (port < 0)
		return fstatat(AT_FDCWD, path, status, 0);
	uverbs_stat_port(port, status);
	return 0;
}

int
hook_fstat(int fd, struct stat *status)
{
	const struct context *context = uverbs_context_of(fd);

	if (fd < 0)
		return (int)as_libc_result(-EBADF);
	if (context == NULL)
		return fstatat(fd, "", status, AT_EMPTY_PATH);
	uverbs_stat_port(uverbs_port_of_context(context), status);
	return 0;
}

int
hook_xstat(int version, const char *path, struct stat *status)
{
	(void)version;
	return hook_stat(path, status);
}

int
hook_fxstat(int version, int fd, struct stat *status)
{
	(void)version;
	return hook_fstat(fd, status);
}

void *
hook_mmap(void *start, size_t length, int protection, int flags, int fd, off_t offset)
{
	const struct context *context = flags & MAP_ANONYMOUS ? NULL : uverbs_context_of(fd);

	if (context != NULL && as_libc_result(uverbs_check_mmap(context, offset)) < 0)
		return MAP_FAILED;
	/* DPDK frees hugepages by mapping over them with MAP_FIXED. */
	if ((flags & MAP_FIXED) && uverbs_in_use())
		engine_forget_memory(start, length);
	return NEXT(mmap)(start, length, protection, flags, fd, offset);
}

int
hook_munmap(void *start, size_t length)
{
	if (uverbs_in_use())
		engine_forget_memory(start, length);
	return NEXT(munmap)(start, length);
}

static bool
hides_netlink(int protocol)
{
	/* RDMA netlink is hidden, because only then does libibverbs look for devices in sysfs. */
	if (protocol == NETLINK_RDMA)
		return true;
	/* Without generic netlink, ethtool falls back on SIOCETHTOOL. Other programs keep it. */
	return protocol == NETLINK_GENERIC && strcmp(program_invocation_short_name, "ethtool") == 0;
}

int
hook_socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && hides_netlink(protocol) && getenv(WIRE_ENV_PID) != NULL)
		return (int)as_libc_result(-EPROTONOSUPPORT);
	return NEXT(socket)(domain, type, protocol);
}

ssize_t
hook_send(int fd, const void *data, size_t length, int flags)
{
	return hook_sendto(fd, data, length, flags, NULL, 0);
}

ssize_t
hook_sendto(int fd, const void *data, size_t length, int flags, const struct sockaddr *to,
	    socklen_t to_size)
{
	ssize_t sent;

	if (netdev_asks_too_much(fd, data, length))
		return as_libc_result(-EINVAL);
	sent = NEXT(sendto)(fd, data, length, flags, to, to_size);
	if (sent > 0)
		netdev_note_sent(fd, data, length);
	return sent;
}

ssize_t
hook_sendmsg(int fd, const struct msghdr *message, int flags)
{
	ssize_t sent;

	if (message != NULL && message->msg_iovlen > 0 &&
	    netdev_asks_too_much(fd, message->msg_iov->iov_base, message->msg_iov->iov_len))
		return as_libc_result(-EINVAL);
	sent = NEXT(sendmsg)(fd, message, flags);
	if (sent > 0 && message != NULL)
		netdev_note_sent(fd, message->msg_iov->iov_base, message->msg_iov->iov_len);
	return sent;
}

ssize_t
hook_recv(int fd, void *data, size_t size, int flags)
{
	return hook_recvfrom(fd, data, size, flags, NULL, NULL);
}

ssize_t
hook_recvfrom(int fd, void *data, size_t size, int flags, struct sockaddr *from,
	      socklen_t *from_size)
{
	ssize_t length = NEXT(recvfrom)(fd, data, size, flags, from, from_size);

	if (length > 0)
		netdev_edit_received(fd, data, MIN((size_t)length, size));
	return length;
}

ssize_t
hook_recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t length = NEXT(recvmsg)(fd, message, flags);

	if (length > 0 && message->msg_iovlen > 0)
		netdev_edit_received(fd, message->msg_iov->iov_base,
				     MIN((size_t)length, message->msg_iov->iov_len));
	return length;
}

int
hca_sim_step(void)
{
	return engine_step();
}

int
hca_sim_fault(const char *spec)
{
	int ret;

	if (spec == NULL)
		return -EINVAL;
	engine_lock();
	ret = engine_add_fault(spec);
	engine_unlock();
	return ret;
}

static long
count(const char *name)
{
	if (engine_adapter() == NULL)
		return -errno;
	if (strcmp(name, "objects") == 0)
		return objects_count();
	return counts_read(engine_adapter(), name);
}

long
hca_sim_count(const char *name)
{
	long ret;

	if (name == NULL)
		return -EINVAL;
	engine_lock();
	ret = count(name);
	engine_unlock();
	return ret;
}
