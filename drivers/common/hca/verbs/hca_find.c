/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/if.h>
#include <stdio.h>

#include <rte_string_fns.h>

#include "hca_log.h"
#include "linux/hca_sysfs.h"
#include "verbs/hca_find.h"
#include "verbs/hca_verbs.h"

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
		hca_sysfs_identify(all[i]->name, all[i]->ibdev_path, id);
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
