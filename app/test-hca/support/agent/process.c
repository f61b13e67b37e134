/* SPDX-License-Identifier: BSD-3-Clause */

/* What sets a primary process apart from its secondaries. */

#include <dlfcn.h>

#include <rte_errno.h>
#include <rte_pdump.h>
#include <rte_pmd_hca.h>

#include "agent.h"

/* dpdk-dumpcap needs this. */
static int
cmd_pdump_init(json_t *args, json_t *reply __rte_unused)
{
	unpack(args, "{}");
	return rte_pdump_init() == 0 ? 0 : -rte_errno;
}

/* The agent does not link net_hca, so this finds the copy that EAL has loaded. */
static int
cmd_rdma_qp_create(json_t *args, json_t *reply __rte_unused)
{
	const uint16_t port = unpack_port(args);
	void *driver = dlopen("librte_net_hca.so", RTLD_NOW | RTLD_NOLOAD);
	__typeof__(&rte_pmd_hca_qp_create) create;
	struct rte_pmd_hca_qp *qp;
	int ret;

	if (driver == NULL)
		return -ENOENT;
	create = (__typeof__(create))dlsym(driver, "rte_pmd_hca_qp_create");
	ret = create(port, &(struct rte_pmd_hca_qp_conf){0}, &qp);
	dlclose(driver);
	return ret;
}

static const struct command process_commands[] = {
	{"pdump_init", cmd_pdump_init},
	{"rdma_qp_create", cmd_rdma_qp_create},
};

AGENT_REGISTER(process_commands)
