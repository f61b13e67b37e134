/* SPDX-License-Identifier: BSD-3-Clause */

/* The sysfs tree in which rdma-core and DPDK find the adapter. */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/linux/sysfs.h"
#include "launcher/report.h"
#include "wire/counters.h"

#define VENDOR_ID 0x15b3
#define DEVICE_ID_CX4 0x1013
#define DEVICE_ID_CX5 0x1017
#define FIRST_PF_BUS 0x90
#define UVERBS_MAJOR 231
#define FIRST_UVERBS_MINOR 192
#define NO_RESOURCE "0x0000000000000000 0x0000000000000000 0x0000000000000000\n"
#define GID_TEXT_SIZE sizeof("0000:0000:0000:0000:0000:0000:0000:0000")

/* Writes below a current folder. After a failure it does nothing, and keeps the error. */
struct tree {
	const char *root;
	char folder[2 * WIRE_PATH_MAX];
	int error;
};

__attribute__((format(printf, 2, 3))) static void
enter(struct tree *tree, const char *format, ...)
{
	int length = snprintf(tree->folder, sizeof(tree->folder), "%s/", tree->root);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(tree->folder + length, sizeof(tree->folder) - length, format, arguments);
	va_end(arguments);
}

/* Gives the entry's full path, and makes the folders that lead to it. */
static bool
prepare(struct tree *tree, const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s", tree->folder, name);
	for (char *slash = path + strlen(tree->root); slash != NULL && tree->error == 0;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0755) < 0 && errno != EEXIST)
			tree->error = report_errno("cannot create %s", path);
		*slash = '/';
	}
	return tree->error == 0;
}

__attribute__((format(printf, 3, 4))) static void
put_file(struct tree *tree, const char *name, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	int fd;

	if (!prepare(tree, name, path))
		return;
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	va_start(arguments, format);
	if (fd < 0 || vdprintf(fd, format, arguments) < 0)
		tree->error = report_errno("cannot write %s", path);
	va_end(arguments);
	if (fd >= 0)
		close(fd);
}

/* The target is relative to the tree's root. */
static void
put_link(struct tree *tree, const char *name, const char *target)
{
	char destination[PATH_MAX];
	char path[PATH_MAX];

	snprintf(destination, sizeof(destination), "%s/%s", tree->root, target);
	if (prepare(tree, name, path) && symlink(destination, path) < 0)
		tree->error = report_errno("cannot create %s", path);
}

/*
 * A VF's physical function is not listed on the PCI bus, so that no program probes it. The VF's
 * device ID is one above its own.
 */
static void
put_physical_function(struct tree *tree, int id, unsigned int port, const char *vf_folder)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "devices/" WIRE_PCI_ADDRESS, FIRST_PF_BUS + port);
	enter(tree, "%s", folder);
	put_file(tree, "vendor", "0x%04x\n", VENDOR_ID);
	put_file(tree, "device", "0x%04x\n", id);
	put_file(tree, "sriov_numvfs", "1\n");
	put_link(tree, "virtfn0", vf_folder);
	enter(tree, "%s", vf_folder);
	put_link(tree, "physfn", folder);
}

static void
put_pci_device(struct tree *tree, const struct wire_adapter *adapter, unsigned int port,
	       const char *pci_folder)
{
	int id = adapter->settings.model == WIRE_MODEL_CX4 ? DEVICE_ID_CX4 : DEVICE_ID_CX5;

	if (adapter->settings.vf) {
		put_physical_function(tree, id, port, pci_folder);
		id++;
	}
	enter(tree, "%s", pci_folder);
	put_file(tree, "vendor", "0x%04x\n", VENDOR_ID);
	put_file(tree, "device", "0x%04x\n", id);
	put_file(tree, "subsystem_vendor", "0x%04x\n", VENDOR_ID);
	put_file(tree, "subsystem_device", "0x0001\n");
	put_file(tree, "class", "0x020000\n");
	put_file(tree, "numa_node", "0\n");
	put_file(tree, "resource",
		 NO_RESOURCE NO_RESOURCE NO_RESOURCE NO_RESOURCE NO_RESOURCE NO_RESOURCE);
	put_file(tree, "modalias", "pci:v%08Xd%08Xsv%08Xsd00000001bc02sc00i00\n", VENDOR_ID, id,
		 VENDOR_ID);
	put_file(tree, "uevent", "DRIVER=mlx5_core\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n",
		 VENDOR_ID, id, strrchr(pci_folder, '/') + 1);
	put_link(tree, "driver", "bus/pci/drivers/mlx5_core");

	enter(tree, "%s/net/hca%u", pci_folder, port);
	put_file(tree, "dev_port", "0\n");
	put_file(tree, "dev_id", "0x0\n");
	put_file(tree, "ifindex", "%u\n", adapter->ports[port].ifindex);

	enter(tree, "bus/pci/drivers/mlx5_core");
	put_link(tree, strrchr(pci_folder, '/') + 1, pci_folder);
}

static void
format_gid(const uint8_t gid[WIRE_GID_LEN], char text[GID_TEXT_SIZE])
{
	for (int i = 0; i < WIRE_GID_LEN; i += 2)
		text += sprintf(text, "%s%02x%02x", i > 0 ? ":" : "", gid[i], gid[i + 1]);
}

/*
 * In Linux, reading the type of an empty GID entry fails. A plain file cannot do that, so it holds
 * a valid type, which rdma-core accepts too.
 */
static void
put_empty_gid_table(struct tree *tree, unsigned int port)
{
	char zeros[GID_TEXT_SIZE];

	format_gid((uint8_t[WIRE_GID_LEN]){0}, zeros);
	enter(tree, WIRE_IBDEV_FOLDER "/ports/1", port);
	for (unsigned int index = 0; index < WIRE_GIDS; index++) {
		char name[32];

		snprintf(name, sizeof(name), "gids/%u", index);
		put_file(tree, name, "%s\n", zeros);
		snprintf(name, sizeof(name), "gid_attrs/types/%u", index);
		put_file(tree, name, "RoCE v2\n");
		snprintf(name, sizeof(name), "gid_attrs/ndevs/%u", index);
		put_file(tree, name, "\n");
	}
}

static void
put_counters(struct tree *tree, const struct wire_settings *settings, unsigned int port)
{
	enter(tree, WIRE_COUNTERS_FOLDER, port);
	put_file(tree, WIRE_OUT_OF_BUFFER_NAME, "%u\n", wire_shown_count(settings, 0));
	for (int counter = 0; counter < WIRE_RDMA_COUNTERS; counter++)
		put_file(tree, wire_rdma_counter_names[counter], "%u\n",
			 wire_shown_count(settings, 0));
}

static void
put_verbs_device(struct tree *tree, const struct wire_adapter *adapter, unsigned int port,
		 const char *pci_folder)
{
	const struct wire_port *state = &adapter->ports[port];
	char guid[sizeof("0000:0000:0000:0000")];
	char folder[128], link[64];

	snprintf(guid, sizeof(guid), "%04x:%04x:%04x:%04x", (uint16_t)(state->guid >> 48),
		 (uint16_t)(state->guid >> 32), (uint16_t)(state->guid >> 16),
		 (uint16_t)state->guid);

	enter(tree, "class/infiniband_verbs/uverbs%u", port);
	put_file(tree, "ibdev", "mlx5_%u\n", port);
	put_file(tree, "dev", "%u:%u\n", state->uverbs_major, state->uverbs_minor);
	put_file(tree, "abi_version", "1\n");
	put_link(tree, "device", pci_folder);

	/* As in Linux, the class has only a link. UCX follows it to find the PCI device. */
	snprintf(folder, sizeof(folder), "%s/infiniband/mlx5_%u", pci_folder, port);
	snprintf(link, sizeof(link), WIRE_IBDEV_FOLDER, port);
	enter(tree, ".");
	put_link(tree, link, folder);

	enter(tree, "%s", folder);
	put_link(tree, "device", pci_folder);
	put_file(tree, "node_type", "1: CA\n");
	put_file(tree, "node_guid", "%s\n", guid);
	put_file(tree, "sys_image_guid", "%s\n", guid);
	put_file(tree, "board_id", "hca-sim\n");
	put_file(tree, "ports/1/link_layer", "%s\n",
		 adapter->settings.infiniband ? "InfiniBand" : "Ethernet");
	put_file(tree, "ports/1/pkeys/0", "0xffff\n");
	put_empty_gid_table(tree, port);
	if ((adapter->settings.refuse & WIRE_REFUSE_HW_COUNTERS) == 0)
		put_counters(tree, &adapter->settings, port);
}

int
sysfs_create(struct wire_shared *shared)
{
	struct wire_adapter *adapter = &shared->adapter;
	struct tree tree = {.root = adapter->sysfs_path};

	if (snprintf(adapter->sysfs_path, WIRE_PATH_MAX, "%s/" SYSFS_NAME, shared->folder) >=
	    WIRE_PATH_MAX)
		return report_error(ENAMETOOLONG, "the path %s is too long", shared->folder);
	enter(&tree, "class/infiniband_verbs");
	put_file(&tree, "abi_version", "6\n");
	for (unsigned int port = 0; port < adapter->settings.port_count; port++) {
		struct wire_port *state = &adapter->ports[port];
		char pci_folder[64];

		snprintf(state->uverbs_path, sizeof(state->uverbs_path),
			 "/dev/infiniband/uverbs%hhu", (unsigned char)port);
		state->uverbs_major = UVERBS_MAJOR;
		state->uverbs_minor = FIRST_UVERBS_MINOR + port;
		state->guid = wire_guid_of_mac(state->mac);
		snprintf(pci_folder, sizeof(pci_folder), "bus/pci/devices/" WIRE_PCI_ADDRESS,
			 WIRE_FIRST_PCI_BUS + port);
		put_pci_device(&tree, adapter, port, pci_folder);
		put_verbs_device(&tree, adapter, port, pci_folder);
	}
	return tree.error;
}

/* The file is replaced atomically, so that a reader never finds a part of a line. */
static void
replace_line(const struct wire_adapter *adapter, unsigned int port, const char *folder,
	     unsigned int index, const char *line)
{
	struct tree tree = {.root = adapter->sysfs_path};
	char draft[PATH_MAX], path[PATH_MAX];

	enter(&tree, ".");
	put_file(&tree, "draft", "%s\n", line);
	snprintf(draft, sizeof(draft), "%s/draft", tree.root);
	snprintf(path, sizeof(path), "%s/" WIRE_IBDEV_FOLDER "/ports/1/%s/%u", tree.root, port,
		 folder, index);
	if (tree.error == 0 && rename(draft, path) < 0)
		report_errno("cannot write %s", path);
}

void
sysfs_set_gid(const struct wire_adapter *adapter, unsigned int port, unsigned int index,
	      const uint8_t gid[WIRE_GID_LEN], const char *interface)
{
	char text[GID_TEXT_SIZE];

	format_gid(gid, text);
	replace_line(adapter, port, "gid_attrs/ndevs", index, interface);
	replace_line(adapter, port, "gids", index, text);
}
