/* SPDX-License-Identifier: BSD-3-Clause */

/* What the commands for SQs and RQs share. Their contexts begin alike, and end with a `wq`. */

#ifndef HCA_SIM_FIRMWARE_WQ_H
#define HCA_SIM_FIRMWARE_WQ_H

#include "firmware/queues/ring.h"

#define WQ_COMMAND_SIZE 272
#define WQ_COMMAND_MODIFY_BITMASK FIELD(0x80, 0x40)
#define WQ_COMMAND_CONTEXT FIELD(0x100, 0) /* an sqc or an rqc */
#define CONTEXT_WQ FIELD(0x180, 0)
#define WQ_WQ_TYPE FIELD(0x0, 0x4)
#define WQ_TYPE_CYCLIC 1

struct fw_wq {
	struct fw_object object;
	struct fw_ring ring;
	uint8_t context[240];
};

/*
 * Fills the queue from the command that creates it. `record_word` is its word in the doorbell
 * record. These three return 0, or refuse the command.
 */
int fw_wq_set_up(struct fw_command *command, struct fw_wq *wq, struct queue *queue,
		 unsigned int record_word);
/* Timestamps have one format, which the model's settings choose. */
int fw_wq_check_ts_format(struct fw_command *command);
/* Finds the state to which a modifying command leads. */
int fw_wq_next_state(struct fw_command *command, const struct queue *queue,
		     enum queue_state *state);

/* Answers a query. */
void fw_wq_describe(struct fw_command *command, struct fw_wq *wq, const struct queue *queue);

#endif /* HCA_SIM_FIRMWARE_WQ_H */
