/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/queues/cq.h"
#include "firmware/queues/doorbell.h"

#define QUEUE_NUMBER_BITS 0xffffffU

int
fw_doorbell_use(struct fw_command *command, uint32_t uar, struct doorbell *doorbell)
{
	if (fw_object_find(command, FW_UAR, uar) == NULL)
		return -EINVAL;
	*doorbell = command->function->host->doorbell(command->function, uar);
	doorbell->uar = uar;
	return 0;
}

static void
report_stray(const struct function *function, const char *kind, uint32_t number, uint32_t uar)
{
	struct queue_name name;

	queue_name_set(&name, function->port->index, kind, number);
	report_rule(&name, 0, "its doorbell was rung on UAR %u, which has no such queue", uar);
}

void
fw_doorbell_send(struct function *function, uint32_t uar, const uint8_t bytes[8])
{
	const uint32_t number = load_be32(bytes + 4) >> 8;
	struct sq *sq;

	LIST_FOREACH(sq, &function->port->send_queues, link) {
		if (sq->queue.number == number) {
			sq_ring(sq, uar, bytes);
			return;
		}
	}
	report_stray(function, "SQ", number, uar);
}

void
fw_doorbell_arm(struct function *function, uint32_t uar, const uint8_t bytes[8])
{
	const uint32_t number = load_be32(bytes + 4) & QUEUE_NUMBER_BITS;
	struct fw_cq *cq = fw_object_get(function, FW_CQ, number);

	if (cq == NULL || cq->uar != uar) {
		report_stray(function, "CQ", number, uar);
		return;
	}
	cq_arm(&cq->cq, load_be32(bytes));
	/* A round serves only the CQs that still have a queue. */
	cq_serve_events(&cq->cq);
}
