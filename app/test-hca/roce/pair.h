/* SPDX-License-Identifier: BSD-3-Clause */

/* Two queue pairs on simulated time, each with a small host that records what it is told. */

#ifndef TEST_ROCE_PAIR_H
#define TEST_ROCE_PAIR_H

#include "support/check.h"
#include "roce_qp.h"

#define MEMORY_SIZE (1 << 20)
#define PAGE 1000 /* map() hands out no more at once */
#define LOG_SIZE 1024
#define KEY 0x245
#define WINDOW_KEY 0x800014d
#define DOMAIN 3
#define SRQN 0x778899
#define MTU 256
#define DEPTH 32
#define FIRST_PSN 0xfffffe
#define PSN(n) ((FIRST_PSN + (n)) & ROCE_24_BITS)
#define TIMEOUT_NS 4194304 /* code 10 */

#define TEST(name) static void name(void **state __attribute__((unused)))

struct node {
	struct roce_qp *qp;
	struct roce_attributes attributes;
	struct roce_host host;
	uint64_t base; /* the address of memory[0] */
	uint32_t key, window_key, domain;
	unsigned int rights;
	struct roce_segment receives[LOG_SIZE];
	unsigned int posted, taken, requests;
	bool unusable;
	struct roce_completion sent[LOG_SIZE], received[LOG_SIZE];
	unsigned int sent_count, received_count, executed;
	unsigned int events[ROCE_EVENT_ACCESS_ERROR + 1];
	uint8_t frame[ROCE_MAX_FRAME];
	size_t frame_length;
	struct roce_packet packet; /* the last that it sent */
	_Alignas(8) uint8_t memory[MEMORY_SIZE];
};

/* In most tests, a is the requester and b the responder. */
extern struct node a, b;
extern uint64_t now;

/* Both in RESET, with attributes that a test may change before it connects them. */
void pair_create(enum roce_transport transport);
void pair_connect(void);
void pair_start(enum roce_transport transport);
int pair_destroy(void **state);

/* Between the same offset on both sides, unless the request has buffers or an address. */
void post_request(struct node *node, struct roce_request request, uint32_t offset, uint32_t length);
void post(enum roce_operation operation, uint32_t length);
void post_receive(struct node *node, uint32_t offset, uint32_t length);

/* Whether the node has a frame to send. It is left in node->frame and node->packet. */
bool pull(struct node *node);
/* Hand the peer the packet that was pulled last. */
void pass(const struct node *from);
/* Exchange frames until both are silent. Time stands still. */
void settle(void);
/* Hand a node a packet as if from its peer. */
void inject(struct node *to, struct roce_packet packet);

#define INJECT(to, ...) inject(to, (struct roce_packet){__VA_ARGS__})
#define ANSWER(code, n) INJECT(&a, .opcode = ROCE_ACKNOWLEDGE, .syndrome = (code), .psn = PSN(n))

#define EXPECT(node, code, n)                                  \
	do {                                                   \
		assert_true(pull(node));                       \
		assert_int_equal((node)->packet.opcode, code); \
		assert_int_equal((node)->packet.psn, PSN(n));  \
	} while (0)

#define EXPECT_ANSWER(code, n)                             \
	do {                                               \
		EXPECT(&b, ROCE_ACKNOWLEDGE, n);           \
		assert_int_equal(b.packet.syndrome, code); \
	} while (0)

#endif /* TEST_ROCE_PAIR_H */
