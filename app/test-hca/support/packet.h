/* SPDX-License-Identifier: BSD-3-Clause */

/* Writes the headers of test packets, and puts bytes into mbufs. Numbers are in host order. */

#ifndef TEST_PACKET_H
#define TEST_PACKET_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_ether.h>
#include <rte_mbuf.h>

struct packet_ethernet {
	struct rte_ether_addr destination, source;
	uint8_t tags;
	uint16_t first_tci; /* Each later VLAN tag has the next number. */
	uint16_t type;
};

/* An IP header and, if the protocol is UDP or TCP, the header after it. The hop limit is 1. */
struct packet_ip {
	bool ipv6;
	uint8_t addresses[32]; /* the source and then the destination, as on the wire */
	uint16_t id;	       /* of IPv4 */
	uint8_t options; /* bytes of IPv4 options, or 8 for an IPv6 destination options header */
	uint8_t protocol;
	uint16_t source_port, destination_port;
	uint32_t tcp_sequence;
	uint8_t tcp_flags;
	uint8_t tcp_options; /* in bytes */
};

void packet_put_ethernet(uint8_t *out, const struct packet_ethernet *ethernet);

/*
 * Writes the headers of an IP packet of len bytes, and leaves its payload alone. Options are zeros.
 * IPv4's checksum is right, and that of UDP or TCP is zero.
 */
void packet_put_ip(uint8_t *out, uint32_t len, const struct packet_ip *ip);

/*
 * Fills in the UDP or TCP checksum, once packet_put_ip() has run and the payload is in place.
 * Returns where the checksum lies.
 */
uint8_t *packet_put_checksum(uint8_t *out, uint32_t len, const struct packet_ip *ip);

/*
 * Allocates a chain for len bytes, with at most `first` of them in its first mbuf and `later` in
 * each other. An empty packet has one mbuf. Returns NULL if the pool runs out.
 */
struct rte_mbuf *packet_alloc(struct rte_mempool *pool, uint32_t len, uint32_t first,
			      uint32_t later);

/* Copies pkt_len bytes into a chain. */
void packet_fill(struct rte_mbuf *chain, const void *bytes);

#endif /* TEST_PACKET_H */
