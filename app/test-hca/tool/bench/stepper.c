/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdatomic.h>

#include <rte_launch.h>
#include <rte_lcore.h>
#include <rte_pause.h>

#include "stepper.h"
#include "tool/commands.h"
#include "hca_sim.h"

enum order {
	ORDER_WAIT,
	ORDER_STEP,
	ORDER_END
};

/* The worker polls this, so it has a cache line to itself. */
static struct {
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic enum order order;
} mailbox;

static unsigned int worker = RTE_MAX_LCORE;

static int
follow_orders(void *unused __rte_unused)
{
	for (enum order order; (order = atomic_load(&mailbox.order)) != ORDER_END; rte_pause()) {
		if (order == ORDER_STEP) {
			hca_sim_step();
			atomic_store(&mailbox.order, ORDER_WAIT);
		}
	}
	return 0;
}

int
stepper_start(void)
{
	unsigned int lcore = rte_get_next_lcore(-1, true, false);

	if (lcore == RTE_MAX_LCORE || rte_eal_remote_launch(follow_orders, NULL, lcore) != 0)
		return fail(EINVAL, "--other-core needs a second lcore, as with -l 0-1");
	worker = lcore;
	return 0;
}

void
stepper_step(void)
{
	if (worker == RTE_MAX_LCORE) {
		hca_sim_step();
		return;
	}
	atomic_store(&mailbox.order, ORDER_STEP);
	while (atomic_load(&mailbox.order) != ORDER_WAIT)
		rte_pause();
}

void
stepper_stop(void)
{
	if (worker == RTE_MAX_LCORE)
		return;
	atomic_store(&mailbox.order, ORDER_END);
	rte_eal_wait_lcore(worker);
	worker = RTE_MAX_LCORE;
}
