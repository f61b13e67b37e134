/* SPDX-License-Identifier: BSD-3-Clause */

#include "memory/hca_memory.h"
#include "verbs/hca_mr.h"
#include "verbs/hca_verbs.h"

static int
register_range(void *pd, uintptr_t start, size_t len, unsigned int access, const char *what,
	       void **handle, uint32_t *lkey)
{
	struct ibv_mr *mr;

	if (pd == NULL)
		return hca_verbs_check(ENODEV, what);
	mr = ibv_reg_mr(pd, (void *)start, len, IBV_ACCESS_LOCAL_WRITE | access);
	if (mr == NULL)
		return hca_verbs_error(what);
	*handle = mr;
	*lkey = mr->lkey;
	return 0;
}

/* Like net_mlx5, leave out Haswell and Broadwell, on which relaxed ordering is slow. */
static bool
gains_from_relaxed_ordering(void)
{
#ifdef RTE_ARCH_X86_64
	return !__builtin_cpu_is("haswell") && !__builtin_cpu_is("broadwell");
#else
	return true;
#endif
}

/* A packet is read only after its CQE, which never passes the data, so the data needs no order. */
static int
register_for_ethernet(void *pd, uintptr_t start, size_t len, const char *what, void **handle,
		      uint32_t *lkey)
{
	return register_range(pd, start, len,
			      gains_from_relaxed_ordering() ? IBV_ACCESS_RELAXED_ORDERING : 0, what,
			      handle, lkey);
}

/* MW_BIND lets the application bind windows over the range. By itself it lets no peer in. */
static int
register_for_rdma(void *pd, uintptr_t start, size_t len, const char *what, void **handle,
		  uint32_t *lkey)
{
	return register_range(pd, start, len, IBV_ACCESS_MW_BIND, what, handle, lkey);
}

static int
deregister_range(void *handle)
{
	return HCA_TRY_DESTROY(ibv_dereg_mr, handle);
}

const struct hca_registrar hca_ethernet_registrar = {register_for_ethernet, deregister_range};
const struct hca_registrar hca_rdma_registrar = {register_for_rdma, deregister_range};
