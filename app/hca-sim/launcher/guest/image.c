/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "launcher/guest/image.h"
#include "launcher/report.h"

#define DEFAULT_SERIES "6.1"
#define CURE                                                                               \
	"install the package linux-image-amd64, run devtools/setup.sh guest in net_hca's " \
	"source, or give --kernel"

/* ROOT/boot/vmlinuz-VERSION has its modules in ROOT/lib/modules/VERSION. */
static bool
find_modules(const char *kernel, struct image *image)
{
	char folder[PATH_MAX];
	const char *version;
	char *list;
	bool found;

	if (realpath(kernel, image->kernel) == NULL)
		return false;
	version = strchr(strrchr(image->kernel, '/'), '-');
	memcpy(folder, image->kernel, sizeof(folder));
	if (version == NULL ||
	    asprintf(&list, "%s/../lib/modules/%s/modules.dep", dirname(folder), version + 1) < 0)
		return false;
	found = access(list, R_OK) == 0 && realpath(dirname(list), image->modules) != NULL;
	free(list);
	return found;
}

static int
by_version(const void *one, const void *other)
{
	return strverscmp(*(char *const *)one, *(char *const *)other);
}

/* Takes the newest kernel in ROOT/boot whose version matches the pattern. */
static bool
search(const char *root, const char *version, struct image *image)
{
	char pattern[2 * PATH_MAX + NAME_MAX];
	size_t length = 0;
	bool found = false;
	glob_t kernels;

	for (; *root != '\0' && length < (size_t)2 * PATH_MAX; root++) {
		if (*root != '/')
			pattern[length++] = '\\';
		pattern[length++] = *root;
	}
	/* An unpacked vmlinux boots faster, so it comes first. */
	for (const char *kind = "xz"; *kind != '\0' && !found; kind++) {
		snprintf(pattern + length, sizeof(pattern) - length, "/boot/vmlinu%c-%s", *kind,
			 version);
		if (glob(pattern, GLOB_NOSORT, NULL, &kernels) != 0)
			continue;
		qsort(kernels.gl_pathv, kernels.gl_pathc, sizeof(char *), by_version);
		for (size_t i = kernels.gl_pathc; i > 0 && !found; i--)
			found = find_modules(kernels.gl_pathv[i - 1], image);
		globfree(&kernels);
	}
	return found;
}

/* devtools/lib/guest-kernels.sh fills the cache. */
static bool
search_cache(const char *series, struct image *image)
{
	const char *cache = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	char root[PATH_MAX];

	if (cache != NULL && cache[0] != '\0')
		snprintf(root, sizeof(root), "%s/hca-sim/linux-%s", cache, series);
	else
		snprintf(root, sizeof(root), "%s/.cache/hca-sim/linux-%s", home == NULL ? "" : home,
			 series);
	return search(root, "*", image);
}

static int
find_named(const char *path, struct image *image)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return report_errno("cannot read the --kernel '%s'", path);
	if (S_ISDIR(status.st_mode) ? search(path, "*", image) : find_modules(path, image))
		return 0;
	return report_error(ENOENT,
			    "--kernel '%s' is no kernel with modules: give ROOT or "
			    "ROOT/boot/vmlinuz-VERSION, where ROOT/lib/modules/VERSION has the "
			    "modules.dep that depmod makes",
			    path);
}

static int
find_series(const char *series, struct image *image)
{
	char version[32];

	snprintf(version, sizeof(version), "%s.*", series);
	if (search_cache(series, image) || search("", version, image))
		return 0;
	return report_error(ENOENT,
			    "there is no Linux %s for the guest: install it, run devtools/setup.sh "
			    "guest in net_hca's source, or give --kernel in place of --linux",
			    series);
}

static int
find_any(struct image *image)
{
	struct utsname host;

	if (search_cache(DEFAULT_SERIES, image) ||
	    (uname(&host) == 0 && search("", host.release, image)) || search("", "*", image))
		return 0;
	return report_error(ENOENT, "/boot has no kernel with modules for the guest: " CURE);
}

int
image_find(const struct guest_options *options, struct image *image)
{
	int ret;

	if (options->kernel_path != NULL)
		ret = find_named(options->kernel_path, image);
	else if (options->series != NULL)
		ret = find_series(options->series, image);
	else
		ret = find_any(image);
	if (ret == 0 && access(image->kernel, R_OK) < 0)
		return report_error(errno, "cannot read %s: %s; make it readable, or give --kernel",
				    image->kernel, strerror(errno));
	return ret;
}
