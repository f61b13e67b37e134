/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "hca_port.h"
#include "rte_pmd_hca.h"
#include "rdma/hca_rdma.h"
#include "rdma/hca_rdma_port.h"
#include "rdma/hca_rdma_region.h"
#include "verbs/hca_rkey.h"

static int
keep(struct hca_port *port, struct rte_pmd_hca_region *made, struct rte_pmd_hca_region **region)
{
	*region = malloc(sizeof(**region));
	if (*region == NULL) {
		hca_rkey_drop(&made->rkey);
		return -ENOMEM;
	}
	**region = *made;
	(*region)->port = port;
	LIST_INSERT_HEAD(&port->rdma.regions, *region, next);
	return 0;
}

HCA_EXPORT int
rte_pmd_hca_expose(uint16_t port_id, void *addr, size_t length, uint32_t rights,
		   struct rte_pmd_hca_region **region)
{
	struct rte_pmd_hca_region made = {0};
	struct hca_port *port;
	int ret = hca_rdma_find_port(port_id, &port);

	if (ret != 0)
		return ret;
	if (region == NULL || length == 0 || length > UINTPTR_MAX - (uintptr_t)addr)
		return hca_rdma_invalid(
			"exposing needs a range of at least one byte, and a place for the region");
	if ((rights & ~(uint32_t)HCA_ALL_RIGHTS) != 0)
		return hca_rdma_invalid(
			"0x%x are no rights of an exposed range; only a window can be "
			"zero-based",
			rights);
	HCA_LOCK(&port->lock);
	ret = hca_rkey_expose(&port->device, &made.rkey, addr, length, rights);
	return ret != 0 ? ret : keep(port, &made, region);
}

HCA_EXPORT int
rte_pmd_hca_window_create(uint16_t port_id, enum rte_pmd_hca_window_type type,
			  struct rte_pmd_hca_region **window)
{
	struct rte_pmd_hca_region made = {.window_type = type};
	struct hca_port *port;
	int ret = hca_rdma_find_port(port_id, &port);

	if (ret != 0)
		return ret;
	if (window == NULL || type < RTE_PMD_HCA_WINDOW_1 || type > RTE_PMD_HCA_WINDOW_LIST)
		return hca_rdma_invalid(
			"a window needs one of the three types, and a place for it");
	HCA_LOCK(&port->lock);
	ret = hca_rkey_window(&port->device, &made.rkey, type != RTE_PMD_HCA_WINDOW_1);
	return ret != 0 ? ret : keep(port, &made, window);
}

HCA_EXPORT uint32_t
rte_pmd_hca_region_key(const struct rte_pmd_hca_region *region)
{
	return region->rkey.value;
}

static void
forget(struct rte_pmd_hca_region *region)
{
	LIST_REMOVE(region, next);
	hca_rdma_leave(region->port);
	free(region);
}

void
hca_rdma_drop_region(struct rte_pmd_hca_region *region)
{
	hca_rkey_drop(&region->rkey);
	forget(region);
}

HCA_EXPORT int
rte_pmd_hca_region_destroy(struct rte_pmd_hca_region *region)
{
	int ret;

	if (region == NULL)
		return 0;
	HCA_LOCK(&region->port->lock);
	ret = hca_rkey_destroy(&region->rkey);
	if (ret == 0)
		forget(region);
	return ret;
}
