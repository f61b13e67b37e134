/* SPDX-License-Identifier: BSD-3-Clause */

/* Numbered UDP frames. A receiver can work out every byte from the label. */

#ifndef TEST_HCA_FRAME_H
#define TEST_HCA_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_ip.h>
#include <rte_mbuf.h>

#include "packet.h"

/* Lengths are without the frame check sequence. */
#define FRAME_MIN_LEN 60
#define FRAME_MAX_LEN 1514

struct frame_label {
	uint32_t sender;
	uint32_t sequence;
};

/* The addresses are from the range set aside for benchmarks (RFC 2544). */
#define FRAME_SOURCE_IP RTE_IPV4(198U, 18, 0, 1)
#define FRAME_DESTINATION_IP RTE_IPV4(198U, 18, 0, 2)
#define FRAME_DESTINATION_PORT 9

/* The IPv4 and UDP headers of these frames. A caller may change them, to send TCP or IPv6. */
struct packet_ip frame_ip(uint16_t source_port);

/* packet_put_ip() and packet_put_checksum(), for a frame of len bytes with our Ethernet header. */
void frame_put_headers(uint8_t *data, uint32_t len, const struct packet_ip *ip);
void frame_put_checksum(uint8_t *data, uint32_t len, const struct packet_ip *ip);

/* Writes a frame of any length from FRAME_MIN_LEN on. It has no UDP checksum. */
void frame_build(uint8_t *data, struct frame_label label, uint16_t len, uint16_t source_port);

/* Returns NULL if the pool is empty. */
struct rte_mbuf *frame_alloc(struct rte_mempool *pool, struct frame_label label, uint16_t len);

/* Returns false for a frame that is not one of ours. */
bool frame_read_label(const struct rte_mbuf *mbuf, struct frame_label *label);

bool frame_matches(const struct rte_mbuf *mbuf, struct frame_label label, uint16_t len);

#endif
