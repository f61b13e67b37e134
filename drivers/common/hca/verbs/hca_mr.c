/* SPDX-License-Identifier: BSD-3-Clause */

#include "memory/hca_memory.h"
#include "verbs/hca_mr.h"
#include "verbs/hca_verbs.h"

static int
register_range(void *pd, uintptr_t start, size_t len, const char *what, void **handle,
	       uint32_t *lkey)
{
	struct ibv_mr *mr;

	if (pd == NULL)
		return hca_verbs_check(ENODEV, what);
	/* MW_BIND lets the application bind windows over the range. By itself it lets no peer in.
	 */
	mr = ibv_reg_mr(pd, (void *)start, len, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	if (mr == NULL)
		return hca_verbs_error(what);
	*handle = mr;
	*lkey = mr->lkey;
	return 0;
}

static void
deregister_range(void *handle)
{
	HCA_DESTROY(ibv_dereg_mr, handle);
}

const struct hca_registrar hca_mr_registrar = {register_range, deregister_range};
