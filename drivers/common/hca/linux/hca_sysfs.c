/* SPDX-License-Identifier: BSD-3-Clause */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_memory.h>
#include <rte_string_fns.h>

#include "linux/hca_sysfs.h"

/* It avoids stdio, whose buffers would map and unmap memory, and so interrupt the polling cores. */
static int
read_line(const struct hca_identity *id, const char *file, char *text, size_t size)
{
	char path[PATH_MAX];
	ssize_t len;
	int fd, error;

	snprintf(path, sizeof(path), "%s/%s", id->sysfs, file);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	len = read(fd, text, size - 1);
	error = len < 0 ? errno : ENODATA;
	close(fd);
	if (len <= 0)
		return -error;
	text[len] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return 0;
}

int
hca_sysfs_read_missed(const struct hca_identity *id, uint32_t *count)
{
	char text[32];
	int ret = read_line(id, "ports/1/hw_counters/out_of_buffer", text, sizeof(text));

	if (ret == 0)
		*count = (uint32_t)strtoull(text, NULL, 10);
	return ret;
}

static unsigned int
find_netdev(const struct hca_identity *id)
{
	char path[PATH_MAX], name[IF_NAMESIZE + 1];
	unsigned int ifindex = 0;
	struct dirent *entry;
	DIR *dir;

	if (read_line(id, "ports/1/gid_attrs/ndevs/0", name, sizeof(name)) == 0)
		return if_nametoindex(name);
	snprintf(path, sizeof(path), "%s/device/net", id->sysfs);
	dir = opendir(path);
	if (dir == NULL)
		return 0;
	/* Representors share the folder, and are created after the port's own netdev. */
	while ((entry = readdir(dir)) != NULL) {
		unsigned int found = entry->d_name[0] == '.' ? 0 : if_nametoindex(entry->d_name);

		if (found != 0 && (ifindex == 0 || found < ifindex))
			ifindex = found;
	}
	closedir(dir);
	return ifindex;
}

void
hca_sysfs_identify(const char *ibdev, const char *folder, struct hca_identity *id)
{
	char path[PATH_MAX], real[PATH_MAX], text[32];
	struct stat link;

	*id = (struct hca_identity){.numa_node = SOCKET_ID_ANY};
	rte_strlcpy(id->ibdev, ibdev, sizeof(id->ibdev));
	rte_strlcpy(id->sysfs, folder, sizeof(id->sysfs));
	snprintf(path, sizeof(path), "%s/device", id->sysfs);
	id->has_pci = realpath(path, real) != NULL &&
		      rte_pci_addr_parse(strrchr(real, '/') + 1, &id->pci) == 0;
	snprintf(path, sizeof(path), "%s/device/physfn", id->sysfs);
	id->is_vf =
		lstat(path, &link) == 0 || read_line(id, "device/sfnum", text, sizeof(text)) == 0;
	if (read_line(id, "device/numa_node", text, sizeof(text)) == 0)
		id->numa_node = (int)strtol(text, NULL, 10);
	id->ifindex = find_netdev(id);
}
