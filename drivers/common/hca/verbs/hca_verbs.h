/* SPDX-License-Identifier: BSD-3-Clause */

/* Conventions for calling verbs, private to this folder. */

#ifndef HCA_VERBS_H
#define HCA_VERBS_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#include <rte_bitops.h>

/* ConnectX shows each port as a device of its own. */
#define HCA_VERBS_PORT 1

struct hca_sq_handle {
	struct ibv_qp *qp;
	struct ibv_cq *cq;
};

/* It counts references, because an RQT may still name a queue that its owner has let go. */
struct hca_rq_handle {
	struct hca_device *device;
	struct ibv_wq *wq;
	struct ibv_cq *cq;
	unsigned int refs;
	unsigned int lro_size;
	uint32_t events; /* that its channel has delivered */
};

/* Logs the failure of a verb that set errno, with its likely cure. Returns negative errno. */
int hca_verbs_error(const char *what);

/* For verbs that return errno. */
static inline int
hca_verbs_check(int ret, const char *what)
{
	if (ret == 0)
		return 0;
	if (ret > 0)
		errno = ret;
	return hca_verbs_error(what);
}

/* It tries twice, because a firmware command can fail in passing. Gives 0 or negative errno. */
#define HCA_TRY_DESTROY(verb, object) (verb(object) == 0 ? 0 : hca_verbs_check(verb(object), #verb))

/* For when nobody can act on a failure. Closing the device takes away what is left. */
#define HCA_DESTROY(verb, object)                            \
	do {                                                 \
		if ((object) != NULL)                        \
			(void)HCA_TRY_DESTROY(verb, object); \
		(object) = NULL;                             \
	} while (0)

/* For a caller that can try again later. A refused object stays, unless force lets go of it. */
#define HCA_DESTROY_OR_KEEP(verb, object, force)                                    \
	__extension__({                                                             \
		int refusal = (object) != NULL ? HCA_TRY_DESTROY(verb, object) : 0; \
                                                                                    \
		if (refusal == 0 || (force))                                        \
			(object) = NULL;                                            \
		(object) != NULL ? refusal : 0;                                     \
	})

#endif /* HCA_VERBS_H */
