/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds an adapter by any of its names, and reads what sysfs says of it. */

#include <dirent.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_memory.h>
#include <rte_string_fns.h>

#include "verbs/hca_device.h"
#include "verbs/hca_verbs.h"

/* Without stdio, whose buffers would map and unmap memory under the polling cores. */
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
hca_device_read_missed(const struct hca_device *device, uint32_t *count)
{
	char text[32];
	int ret = read_line(&device->id, "ports/1/hw_counters/out_of_buffer", text, sizeof(text));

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

static void
identify(const struct ibv_device *verbs, struct hca_identity *id)
{
	char path[PATH_MAX], real[PATH_MAX], text[32];
	struct stat link;

	*id = (struct hca_identity){.numa_node = SOCKET_ID_ANY};
	rte_strlcpy(id->ibdev, verbs->name, sizeof(id->ibdev));
	rte_strlcpy(id->sysfs, verbs->ibdev_path, sizeof(id->sysfs));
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

static bool
is_named(const struct hca_identity *id, enum hca_name_kind kind, const char *name)
{
	struct rte_pci_addr pci;

	switch (kind) {
	case HCA_BY_IBDEV:
		return strcmp(id->ibdev, name) == 0;
	case HCA_BY_IFACE:
		return id->ifindex != 0 && id->ifindex == if_nametoindex(name);
	default:
		return id->has_pci && rte_pci_addr_parse(name, &pci) == 0 &&
		       rte_pci_addr_cmp(&pci, &id->pci) == 0;
	}
}

static void
append_names(const struct hca_identity *id, char *list, size_t size)
{
	char pci[PCI_PRI_STR_SIZE] = "none", iface[IF_NAMESIZE], names[160];

	if (id->has_pci)
		rte_pci_device_name(&id->pci, pci, sizeof(pci));
	snprintf(names, sizeof(names), "%sibdev=%s (iface=%s, pci=%s)", *list != '\0' ? ", " : "",
		 id->ibdev, if_indextoname(id->ifindex, iface) != NULL ? iface : "none", pci);
	rte_strlcat(list, names, size);
}

int
hca_device_find(enum hca_name_kind kind, const char *name, struct hca_identity *id)
{
	struct ibv_device **all = ibv_get_device_list(NULL);
	char others[1024] = "";
	bool found = false;

	for (size_t i = 0; all != NULL && all[i] != NULL && !found; i++) {
		if (!mlx5dv_is_supported(all[i]))
			continue;
		identify(all[i], id);
		found = is_named(id, kind, name);
		append_names(id, others, sizeof(others));
	}
	if (all != NULL)
		ibv_free_device_list(all);
	if (found)
		return 0;
	if (*others != '\0')
		HCA_LOG(ERR, "no such adapter: '%s'; use one of %s", name, others);
	else
		HCA_LOG(ERR,
			"no such adapter: '%s', and verbs shows no ConnectX at all; leave the card "
			"bound to mlx5_core, run 'modprobe mlx5_ib', and in a container pass "
			"/dev/infiniband in",
			name);
	return -ENODEV;
}
