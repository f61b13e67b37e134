/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/guest/initramfs.h"
#include "launcher/guest/layout.h"
#include "launcher/process/environment.h"
#include "launcher/report.h"

#define MODULES_MAX 128
#define CPIO_ALIGNMENT 4

/* The adapter's drivers come last, so that all their users are there when they probe. */
static const char *const wanted_modules[] = {
	"virtio_pci", "virtio_console", "9pnet_virtio", "9p",
	"overlay",    "rdma_ucm",	"mlx5_core",	"mlx5_ib",
};

struct archive {
	const struct image *image;
	int fd;
	unsigned int module_count;
	char modules[MODULES_MAX][NAME_MAX + 1];
};

static bool
pad(int fd)
{
	static const char zeros[CPIO_ALIGNMENT];

	return write(fd, zeros, -lseek(fd, 0, SEEK_CUR) & (CPIO_ALIGNMENT - 1)) >= 0;
}

/* The format is cpio's "newc". The caller writes the `size` bytes that follow. */
static bool
begin_entry(int fd, const char *name, unsigned int mode, size_t size)
{
	return pad(fd) &&
	       dprintf(fd, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s%c", 0, mode, 0, 1, 0,
		       size, 0, strlen(name) + 1, 0, name, '\0') > 0 &&
	       pad(fd);
}

static int
add_file(int archive_fd, const char *name, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	int ret = 0;

	if (fd < 0 || fstat(fd, &status) < 0 ||
	    !begin_entry(archive_fd, name, S_IFREG | 0755, status.st_size) ||
	    sendfile(archive_fd, fd, NULL, status.st_size) != status.st_size)
		ret = report_errno("cannot copy %s for the guest", path);
	if (fd >= 0)
		close(fd);
	return ret;
}

/* `relative` is a path as in modules.dep. */
static int
add_module(struct archive *archive, const char *relative)
{
	const char *file = basename(relative);
	char name[PATH_MAX];
	char path[2 * PATH_MAX];

	for (unsigned int i = 0; i < archive->module_count; i++) {
		if (strcmp(archive->modules[i], file) == 0)
			return 0;
	}
	if (archive->module_count == MODULES_MAX)
		return report_error(E2BIG, "the guest's kernel needs more than %d modules",
				    MODULES_MAX);
	snprintf(archive->modules[archive->module_count++], NAME_MAX + 1, "%s", file);
	snprintf(name, sizeof(name), INITRAMFS_MODULES "/%03u-%s", archive->module_count, file);
	snprintf(path, sizeof(path), "%s/%s", archive->image->modules, relative);
	return add_file(archive->fd, name, path);
}

/* Returns the line of modules.dep or modules.builtin that is about a module, to be freed. */
static char *
find_line(const struct image *image, const char *list, const char *module)
{
	char path[PATH_MAX + NAME_MAX];
	char suffix[NAME_MAX];
	char *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", image->modules, list);
	snprintf(suffix, sizeof(suffix), "/%s.ko", module);
	file = fopen(path, "re");
	if (file == NULL)
		return NULL;
	while (!found && getline(&line, &size, file) > 0)
		found = memmem(line, strcspn(line, ":"), suffix, strlen(suffix)) != NULL;
	fclose(file);
	if (found)
		return line;
	free(line);
	return NULL;
}

/* A line is "MODULE: DEPENDENCY...", and is loaded from its end. */
static int
add_line(struct archive *archive, char *line)
{
	char *paths[MODULES_MAX];
	unsigned int count = 0;
	int ret = 0;

	for (char *path = strtok(line, ": \n"); path != NULL && count < MODULES_MAX;
	     path = strtok(NULL, ": \n"))
		paths[count++] = path;
	while (count > 0 && ret == 0)
		ret = add_module(archive, paths[--count]);
	return ret;
}

static int
add_with_dependencies(struct archive *archive, const char *module)
{
	char *line = find_line(archive->image, "modules.dep", module);
	int ret = 0;

	if (line != NULL)
		ret = add_line(archive, line);
	else
		line = find_line(archive->image, "modules.builtin", module);
	if (line == NULL)
		return report_error(ENOENT,
				    "the kernel %s lacks the module %s: install the rest of its "
				    "modules, or give another with --kernel",
				    archive->image->kernel, module);
	free(line);
	return ret;
}

static int
fill(struct archive *archive)
{
	const char *folder = archive->image->modules;
	char init[PATH_MAX];
	int fd = archive->fd;
	int ret = environment_find_file(INIT_NAME, init);

	if (ret == 0)
		ret = add_file(fd, "init", init);
	if (ret < 0)
		return ret;
	if (!begin_entry(fd, INITRAMFS_MODULE_FOLDER, S_IFLNK | 0777, strlen(folder)) ||
	    dprintf(fd, "%s", folder) < 0 || !begin_entry(fd, INITRAMFS_MODULES, S_IFDIR | 0755, 0))
		return report_errno("cannot write the guest's initramfs");
	for (size_t i = 0; i < sizeof(wanted_modules) / sizeof(wanted_modules[0]) && ret == 0; i++)
		ret = add_with_dependencies(archive, wanted_modules[i]);
	if (ret == 0 && !begin_entry(fd, "TRAILER!!!", 0, 0))
		return report_errno("cannot write the guest's initramfs");
	return ret;
}

int
initramfs_create(const struct image *image)
{
	struct archive archive = {.image = image};
	int ret;

	archive.fd = memfd_create("hca-sim-initramfs", MFD_CLOEXEC);
	if (archive.fd < 0)
		return report_errno("cannot create the guest's initramfs");
	ret = fill(&archive);
	if (ret < 0)
		close(archive.fd);
	return ret < 0 ? ret : archive.fd;
}
