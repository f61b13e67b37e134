/* SPDX-License-Identifier: BSD-3-Clause */

/* A raw queue pair on a looped port in lock-step, whose rings the test writes itself. */

#ifndef TEST_RIG_H
#define TEST_RIG_H

#include <stdbool.h>

#include <infiniband/mlx5dv.h>

#include "support/check.h"
#include "support/connection.h"
#include "hca_sim.h"

#define RIG_BUFFER_SIZE (1 << 19)
#define RIG_FRAME_SIZE 100
#define RIG_HEADERS_SIZE 54
#define RIG_RECEIVE_OFFSET 4096
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

struct rig_cq {
	struct ibv_cq *verbs;
	struct mlx5dv_cq ring;
	uint32_t consumer;
};

extern struct rig {
	const char *adapter; /* the name that meson.build gives to hca-sim's options */
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	uint8_t *buffer; /* starts with a TCP frame */
	struct rig_cq send_cq;
	struct rig_cq receive_cq;
	struct ibv_qp *qp;
	struct ibv_flow *flow; /* takes every frame */
	struct mlx5dv_qp rings;
	uint16_t send_producer;
	uint16_t receive_producer;
	uint8_t *last_wqe;
	long pcie_to_device;
	long pcie_to_host;
	struct ibv_wq *wq; /* if a test sets it, the RQ that rules name */
} rig;

/* A WQE before it is copied into the ring. Most tests take a good one and corrupt a field. */
struct rig_wqe {
	uint8_t bytes[1024];
};

int rig_setup(void **state);
int rig_teardown(void **state);

bool rig_adapter_is(const char *name);
int rig_step(void);

/* Demand that so many bytes have crossed port 0's bus since the last call or the set-up. */
void rig_expect_pcie(long to_device, long to_host);

struct ibv_qp *rig_create_qp(struct ibv_pd *pd);

/* Takes the queue pair through RESET to RTS, which puts the rings back at their start. */
void rig_restart(void);

/* A signalled WQE for the buffer's frame: the header inline, the rest by pointer. */
struct rig_wqe rig_wqe(uint8_t opcode, uint16_t header_size);
struct mlx5_wqe_data_seg *rig_last_pointer(struct rig_wqe *wqe);

/* Sending writes the WQE, the doorbell record and the doorbell register. rig_post() does all. */
void rig_write(const struct rig_wqe *wqe);
void rig_write_record(void);
void rig_write_register(void);
void rig_post(const struct rig_wqe *wqe);

void rig_post_receive(uint32_t length, uint32_t lkey);

/* The next completion, or NULL. */
const struct mlx5_cqe64 *rig_poll(struct rig_cq *cq);

void rig_expect_completion(struct rig_cq *cq, uint8_t opcode, uint16_t wqe);
void rig_expect_error(struct rig_cq *cq, uint8_t syndrome, uint16_t wqe);

/* Step, and demand one line on stderr that names the queue ("SQ" or "RQ"), WQE and rule. */
void rig_step_expecting_rule(const char *queue, uint16_t wqe, const char *rule);
void rig_step_expecting_rule_of(const char *queue, uint32_t number, uint16_t wqe, const char *rule);

bool rig_is_in_guest(void);
void rig_skip_in_guest(const char *reason);

#endif /* TEST_RIG_H */
