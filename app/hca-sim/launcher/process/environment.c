/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/process/environment.h"
#include "launcher/report.h"

int
environment_find_file(const char *name, char path[PATH_MAX])
{
	char launcher[PATH_MAX];

	if (realpath("/proc/self/exe", launcher) == NULL)
		return report_errno("cannot find this program's path in /proc");
	snprintf(path, PATH_MAX, "%s/%s", dirname(launcher), name);
	if (access(path, F_OK) < 0)
		snprintf(path, PATH_MAX, "%s/%s", INSTALLED_LIBRARY_DIR, name);
	if (access(path, R_OK) < 0)
		return report_error(errno,
				    "cannot read %s: %s; install it, or keep it beside hca-sim",
				    path, strerror(errno));
	return 0;
}

/* The library is preloaded through a link, because LD_PRELOAD cannot hold a space or a colon. */
int
environment_link_library(const char *folder)
{
	char link[WIRE_PATH_MAX + sizeof(LIBRARY_NAME)];
	char library[PATH_MAX];
	int ret = environment_find_file(LIBRARY_NAME, library);

	if (ret < 0)
		return ret;
	snprintf(link, sizeof(link), "%s/" LIBRARY_NAME, folder);
	if (symlink(library, link) < 0)
		return report_errno("cannot create %s", link);
	return 0;
}

__attribute__((format(printf, 2, 3))) static int
set(const char *name, const char *format, ...)
{
	va_list arguments;
	char *value;
	int ret;

	va_start(arguments, format);
	ret = vasprintf(&value, format, arguments);
	va_end(arguments);
	if (ret >= 0) {
		ret = setenv(name, value, 1);
		free(value);
	}
	return ret < 0 ? report_errno("cannot set %s", name) : 0;
}

int
environment_set(const struct wire_shared *shared, pid_t launcher)
{
	const char *preload = getenv("LD_PRELOAD");
	const char *sysfs = shared->adapter.sysfs_path;
	int ret;

	if (preload == NULL)
		preload = "";
	/* The user's own preloads come first, because a sanitizer's runtime insists on that. */
	ret = set("LD_PRELOAD", "%s%s%s/" LIBRARY_NAME, preload, preload[0] == '\0' ? "" : ":",
		  shared->folder);
	if (ret == 0)
		ret = set(WIRE_ENV_PID, "%d", launcher);
	if (ret == 0)
		ret = set("SYSFS_PATH", "%s", sysfs);
	if (ret == 0)
		ret = set("SYSFS_PCI_DEVICES", "%s/bus/pci/devices", sysfs);
	/* DPDK's runtime files then vanish with the adapter, and two adapters never share them. */
	if (ret == 0 && getenv("RUNTIME_DIRECTORY") == NULL)
		ret = set("RUNTIME_DIRECTORY", "%s", shared->folder);
	return ret;
}
