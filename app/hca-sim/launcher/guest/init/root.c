/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "launcher/guest/init/root.h"
#include "launcher/guest/layout.h"
#include "launcher/report.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct mount_point {
	const char *path;
	const char *type;
	const char *source;
	const char *options;
	unsigned long flags;
};

/* An overlay lets the guest add to the host's folders. It also remembers which files are absent. */
static const struct mount_point layers[] = {
	{"/host", "9p", HOST_ROOT_TAG,
	 "trans=virtio,version=9p2000.L,cache=loose,msize=512000,noxattr", MS_RDONLY},
	{"/changes", "tmpfs", "tmpfs", "mode=755", 0},
	{.path = "/changes/files"},
	{.path = "/changes/work"},
	{"/new", "overlay", "overlay",
	 "lowerdir=/host,upperdir=/changes/files,workdir=/changes/work", MS_NOATIME},
};

static const struct mount_point guests_own[] = {
	{"/proc", "proc", "proc", NULL, 0},
	{"/sys", "sysfs", "sysfs", NULL, 0},
	{"/dev", "devtmpfs", "devtmpfs", NULL, 0},
	{"/dev/pts", "devpts", "devpts", "ptmxmode=666", 0},
	{"/dev/shm", "tmpfs", "tmpfs", NULL, 0},
	{"/dev/hugepages", "hugetlbfs", "hugetlbfs", "mode=1777", 0},
	/* As mounts of their own, these stay writable when the root ceases to be. */
	{.path = "/tmp", .source = "/tmp", .flags = MS_BIND},
	{.path = "/var/tmp", .source = "/var/tmp", .flags = MS_BIND},
	{.path = "/run", .source = "/run", .flags = MS_BIND},
	/* What the host has in these would pass for the guest's own state. */
	{"/run/dpdk", "tmpfs", "tmpfs", "mode=755", 0},
	{"/run/netns", "tmpfs", "tmpfs", "mode=755", 0},
};

static const char *const links[][2] = {
	{"/dev/fd", "/proc/self/fd"},
	{"/dev/stdin", "/proc/self/fd/0"},
	{"/dev/stdout", "/proc/self/fd/1"},
	{"/dev/stderr", "/proc/self/fd/2"},
};

static int
mount_all(const struct mount_point *points, size_t count)
{
	for (const struct mount_point *point = points; point < points + count; point++) {
		if (mkdir(point->path, 0755) < 0 && errno != EEXIST)
			return report_errno("cannot create %s", point->path);
		if (point->source != NULL && mount(point->source, point->path, point->type,
						   point->flags, point->options) < 0)
			return report_errno("cannot mount %s", point->path);
	}
	return 0;
}

int
root_mount_proc(void)
{
	return mount_all(guests_own, 1);
}

/* With the modules where modprobe looks, the kernel loads what a program needs, such as veth. */
static int
link_modules(const char *folder)
{
	char path[PATH_MAX];
	struct utsname kernel;

	uname(&kernel);
	snprintf(path, sizeof(path), "/lib/modules/%s", kernel.release);
	if ((mkdir("/lib/modules", 0755) < 0 && errno != EEXIST) ||
	    (symlink(folder, path) < 0 && errno != EEXIST))
		return report_errno("cannot create %s", path);
	return 0;
}

int
root_switch_to_host(void)
{
	char modules[PATH_MAX] = "";
	int ret;

	if (readlink("/" INITRAMFS_MODULE_FOLDER, modules, sizeof(modules) - 1) < 0)
		return report_errno("cannot read /" INITRAMFS_MODULE_FOLDER);
	ret = mount_all(layers, COUNT(layers));
	if (ret < 0)
		return ret;
	if (chdir("/new") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
		return report_errno("cannot make the host's files the root");
	ret = mount_all(guests_own, COUNT(guests_own));
	if (ret == 0)
		ret = link_modules(modules);
	if (ret < 0)
		return ret;
	for (size_t i = 0; i < COUNT(links); i++) {
		if (symlink(links[i][1], links[i][0]) < 0)
			return report_errno("cannot create %s", links[i][0]);
	}
	if (mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) < 0)
		return report_errno("cannot make the root read-only");
	return 0;
}
