/* SPDX-License-Identifier: BSD-3-Clause */

/* Two RDMA queue pairs that talk to each other on the port of rig.h. No timer runs. */

#ifndef TEST_RDMA_RIG_H
#define TEST_RDMA_RIG_H

#include <string.h>

#include "sim/rings/rig.h"

#define RDMA_SIZE 4096
#define RDMA_MTU 256
#define RDMA_DEPTH 8
#define RDMA_PSN 0xfffffe
#define RDMA_QKEY 0x11223344
#define RDMA_IMMEDIATE 0x01020304
#define RDMA_UNTOUCHED 0xee
#define RDMA_REMOTE_RIGHTS \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define RDMA_ALL_RIGHTS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | RDMA_REMOTE_RIGHTS)
#define RDMA_TEST(name) cmocka_unit_test_setup_teardown(name, rdma_setup, rdma_teardown)

struct rdma_end {
	struct ibv_qp *qp;
	struct ibv_cq *cq; /* of both queues */
	uint8_t *memory;   /* RDMA_SIZE bytes, with as many unregistered ones on each side */
	struct ibv_mr *mr;
};

extern struct rdma {
	struct rdma_end near; /* sends; no byte of its memory is RDMA_UNTOUCHED */
	struct rdma_end far;  /* its memory is all RDMA_UNTOUCHED */
	struct ibv_qp *raw;   /* rig.qp becomes the near one */
	struct ibv_comp_channel *channel;
	struct ibv_ah *ah;
	union ibv_gid gid;
	struct ibv_xrcd *xrcd;
	struct ibv_srq *srq; /* if set, rdma_open() gives it to the far end */
	uint32_t srqn;
	struct ibv_sge sge; /* of the last rdma_request() */
} rdma;

/* A link-local GID that no port has. */
extern const union ibv_gid rdma_stranger;

int rdma_setup(void **state);
int rdma_teardown(void **state);

struct ibv_mr *rdma_register(struct ibv_pd *pd, void *start, size_t length, unsigned int rights);
struct ibv_xrcd *rdma_open_xrcd(int fd);

/* Creates an SRQ. If xrcd is not NULL, it is in that XRC domain and completes on the far CQ. */
struct ibv_srq *rdma_create_srq(struct ibv_pd *pd, struct ibv_xrcd *xrcd);
struct ibv_qp *rdma_create_qp(enum ibv_qp_type type, const struct rdma_end *end);

struct ibv_qp_attr rdma_attributes(const struct ibv_qp *peer);

/* Takes the queue pair to RESET, and from there up to the state. */
void rdma_bring_up(struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state state);
void rdma_move(struct ibv_qp *qp, enum ibv_qp_state state);
struct ibv_qp_attr rdma_query(struct ibv_qp *qp);

/*
 * Creates both ends anew, in RTS, with fresh memory. With IBV_QPT_XRC_SEND, the far end is
 * IBV_QPT_XRC_RECV.
 */
void rdma_open(enum ibv_qp_type type);
void rdma_reconnect(void);

/* Returns a signalled request between the starts of the two ends' memory. */
struct ibv_send_wr rdma_request(enum ibv_wr_opcode opcode, uint32_t length);
void rdma_aim(struct ibv_send_wr *request, const void *address, uint32_t rkey);
void rdma_post(const struct rdma_end *end, struct ibv_send_wr request);

/* Post at the near end, step, and demand the status. */
struct ibv_wc rdma_run(struct ibv_send_wr request, enum ibv_wc_status status);

/* Posts a receive at the far end. The offset into its memory is also the request's id. */
void rdma_receive(uint32_t offset, uint32_t length);
void rdma_receive_into(uint64_t id, struct ibv_sge sge);

struct ibv_wc rdma_expect(const struct rdma_end *end, enum ibv_wc_status status);
void rdma_expect_nothing(const struct rdma_end *end);
void rdma_expect_event(enum ibv_event_type type, const void *element);
bool rdma_is_readable(int fd);

/*
 * Checks that the far memory holds the near one's first bytes at offset, and is otherwise
 * untouched.
 */
void rdma_expect_copy(uint32_t offset, uint32_t length);

/* Neither end's memory has changed, nor what surrounds it. */
void rdma_expect_untouched(void);
void rdma_refresh_memory(void);

/* A file of the port's hw_counters. */
long rdma_counter(const char *name);

/* rdma_wqe.c: WQEs that the test writes itself, for rig_post(). Each addition raises DS. */
struct rig_wqe rdma_wqe(uint8_t opcode, uint8_t opmod);
void rdma_add(struct rig_wqe *wqe, const void *segment, size_t size);
void rdma_add_remote(struct rig_wqe *wqe, const void *address, uint32_t rkey);
void rdma_add_pointer(struct rig_wqe *wqe, const void *address, uint32_t length, uint32_t lkey);
void rdma_add_inline(struct rig_wqe *wqe, const void *data, uint32_t length);

/* A masked atomic on the far memory's first word, whose result goes to the near memory. */
struct rig_wqe rdma_masked(uint8_t opcode, size_t size, const uint64_t operands[4]);

/* A UMR. Every field that the mask leaves out holds ones. */
struct rig_wqe rdma_umr(uint32_t key, uint8_t flags, uint64_t mask,
			struct mlx5_wqe_mkey_context_seg context, const struct ibv_sge *entries,
			size_t count);

/* Gives the window the entries, the tag of the key, and every right. */
struct rig_wqe rdma_list(uint32_t key, const struct ibv_sge *entries, size_t count);

/* Post, step, and demand the status. */
struct ibv_wc rdma_run_wqe(struct rig_wqe wqe, enum ibv_wc_status status);

#endif /* TEST_RDMA_RIG_H */
