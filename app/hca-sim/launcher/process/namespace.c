/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/process/namespace.h"
#include "launcher/report.h"

static int
write_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int ret = 0;

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		ret = report_errno("cannot set up the user namespace through %s", path);
	if (fd >= 0)
		close(fd);
	return ret;
}

static int
map_to_itself(const char *path, unsigned int id)
{
	char line[32];

	snprintf(line, sizeof(line), "%u %u 1", id, id);
	return write_setting(path, line);
}

/*
 * Let the command keep the capabilities that the user namespace gave. Mapping the user to root
 * would do so too, but tcpdump and others then try to switch to a user who is not mapped.
 */
static int
keep_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets) < 0)
		return report_errno("cannot read the capabilities");
	for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++)
		sets[i].inheritable = sets[i].permitted;
	if (syscall(SYS_capset, &header, sets) < 0)
		return report_errno("cannot set the capabilities");
	for (int capability = 0; prctl(PR_CAPBSET_READ, capability, 0, 0, 0) >= 0; capability++) {
		if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) < 0)
			return report_errno("cannot pass capability %d on", capability);
	}
	return 0;
}

int
namespace_create(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();
	int ret;

	if (unshare(CLONE_NEWNET) == 0)
		return 0;
	if (errno != EPERM || unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0)
		return report_error(
			errno,
			"cannot create a network namespace: %s; run as root, or allow user "
			"namespaces (sysctl user.max_user_namespaces, "
			"kernel.unprivileged_userns_clone, "
			"kernel.apparmor_restrict_unprivileged_userns)",
			strerror(errno));
	ret = write_setting("/proc/self/setgroups", "deny");
	if (ret == 0)
		ret = map_to_itself("/proc/self/uid_map", uid);
	if (ret == 0)
		ret = map_to_itself("/proc/self/gid_map", gid);
	return ret < 0 ? ret : keep_capabilities();
}

static int
enter(pid_t pid, const char *kind)
{
	char path[64];
	int ret;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, kind);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	ret = setns(fd, 0) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

int
namespace_enter(pid_t pid)
{
	int ret = enter(pid, "net");

	if (ret == -EPERM && enter(pid, "user") == 0) {
		ret = keep_capabilities();
		if (ret < 0)
			return ret;
		ret = enter(pid, "net");
	}
	if (ret < 0)
		return report_error(-ret,
				    "cannot enter the namespace of process %d: %s; "
				    "run as the user who started it, or as root",
				    pid, strerror(-ret));
	return 0;
}
