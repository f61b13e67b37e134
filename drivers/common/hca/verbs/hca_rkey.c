/* SPDX-License-Identifier: BSD-3-Clause */

/* The only keys that give peers any right. */

#include <sys/mman.h>
#include <unistd.h>

#include "verbs/hca_qp.h"
#include "verbs/hca_verbs.h"

/* Once anyone has called ibv_fork_init(), as net_mlx5 does, libibverbs calls a hole ENOMEM. */
static bool
is_unmapped(void *addr, size_t len)
{
	void *page = RTE_PTR_ALIGN_FLOOR(addr, (uintptr_t)sysconf(_SC_PAGESIZE));

	return msync(page, RTE_PTR_DIFF(addr, page) + len, MS_ASYNC) != 0;
}

int
hca_remote_key_expose(const struct hca_device *device, struct hca_remote_key *key, void *addr,
		      size_t len, uint32_t rights)
{
	unsigned int access = (rights & HCA_REMOTE_READ ? IBV_ACCESS_REMOTE_READ : 0) |
			      (rights & HCA_REMOTE_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0) |
			      (rights & HCA_REMOTE_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0);

	/* Any writing needs local write. For either flag Linux wants pages that can be written. */
	if ((rights & ~HCA_REMOTE_READ) != 0)
		access |= IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;
	key->mr = ibv_reg_mr(device->pd, addr, len, access);
	if (key->mr == NULL && (errno == EFAULT || is_unmapped(addr, len))) {
		HCA_LOG(ERR, "cannot expose %zu bytes at %p; map them all, with those rights", len,
			addr);
		return -EFAULT;
	}
	if (key->mr == NULL)
		return hca_verbs_error("expose memory");
	key->key = key->mr->rkey;
	return 0;
}

int
hca_remote_key_window(const struct hca_device *device, struct hca_remote_key *key,
		      bool peer_may_invalidate)
{
	key->mw = ibv_alloc_mw(device->pd, peer_may_invalidate ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1);
	if (key->mw == NULL)
		return hca_verbs_error("create a memory window");
	key->key = key->mw->rkey;
	return 0;
}

int
hca_remote_key_destroy(const struct hca_remote_key *key)
{
	return hca_verbs_check(key->mr != NULL ? ibv_dereg_mr(key->mr) : ibv_dealloc_mw(key->mw),
			       "take a region away from the peers");
}

void
hca_remote_key_drop(struct hca_remote_key *key)
{
	HCA_DESTROY(ibv_dereg_mr, key->mr);
	HCA_DESTROY(ibv_dealloc_mw, key->mw);
}
